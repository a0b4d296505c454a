/* Each activation takes a pass of its own over the block, so that no vector waits for another. */
#include "plugins/recurrent/gates.h"

#include <math.h>

#include "sdk/simd/math.h"

#define EACH_VECTOR(j, block)                                                                      \
    for (int64_t(j) = 0, end_ = (block)->units; (j) < end_; (j) += VEC_LANES)

static void activate(const cells *block, int32_t which, float *x) {
    plait_activation activation = block->activations[which];
    if (activation.kind == PLAIT_ACTIVATE_SIGMOID)
        EACH_VECTOR (j, block)
            vec_store(x + j, vec_sigmoid(vec_load(x + j)));
    else if (activation.kind == PLAIT_ACTIVATE_TANH)
        EACH_VECTOR (j, block)
            vec_store(x + j, vec_tanh(vec_load(x + j)));
    else if (activation.kind == PLAIT_ACTIVATE_RELU)
        EACH_VECTOR (j, block)
            vec_store(x + j, vec_greater(vec_zero(), vec_load(x + j)));
    else
        for (int64_t j = 0; j < block->units; j++)
            x[j] = (float)plait_activate(activation, x[j]);
}

static float *gate_at(const cells *block, int64_t gate) {
    return block->gates + gate * block->gate_stride;
}

static const float *open_gate(const cells *block, int64_t gate, int32_t activation) {
    float *x = gate_at(block, gate), clip = block->r->clip;
    if (clip < INFINITY)
        EACH_VECTOR (j, block)
            vec_store(x + j, vec_clamp(vec_load(x + j), -clip, clip));
    activate(block, activation, x);
    return x;
}

static void rnn(const cells *block) {
    const float *h = open_gate(block, 0, 0);
    EACH_VECTOR (j, block)
        vec_store(block->next_h + j, vec_load(h + j));
}

static const float *open_peeping_gate(const cells *block, int64_t gate) {
    float *x = gate_at(block, gate);
    if (block->peepholes)
        EACH_VECTOR (j, block)
            vec_store(x + j, vec_fma(vec_load(block->peepholes + gate * block->gate_stride + j),
                                     vec_load(block->c + j), vec_load(x + j)));
    return open_gate(block, gate, 0);
}

static void lstm(const cells *block) {
    enum { INPUT, OUTPUT, FORGET, CELL };
    float *c = block->c, *h = block->next_h;
    const float *input = open_peeping_gate(block, INPUT), *news = open_gate(block, CELL, 1);
    const float *forget = block->r->couples_gates ? NULL : open_peeping_gate(block, FORGET);
    EACH_VECTOR (j, block) {
        vec kept = forget ? vec_load(forget + j) : 1 - vec_load(input + j);
        vec cell = vec_fma(kept, vec_load(c + j), vec_load(input + j) * vec_load(news + j));
        vec_store(c + j, cell);
        vec_store(h + j, cell);
    }
    const float *output = open_peeping_gate(block, OUTPUT);
    activate(block, 2, h);
    EACH_VECTOR (j, block)
        vec_store(h + j, vec_load(output + j) * vec_load(h + j));
}

static void gru_reset(const cells *block) {
    const float *reset = open_gate(block, GRU_RESET, 0);
    float *c = block->c, *x = gate_at(block, GRU_HIDDEN);
    if (block->r->linear_before_reset)
        EACH_VECTOR (j, block)
            vec_store(x + j, vec_fma(vec_load(reset + j), vec_load(c + j), vec_load(x + j)));
    else
        EACH_VECTOR (j, block)
            vec_store(c + j, vec_load(reset + j) * vec_load(block->h + j));
}

static void gru_update(const cells *block) {
    const float *update = open_gate(block, GRU_UPDATE, 0), *news = open_gate(block, GRU_HIDDEN, 1);
    EACH_VECTOR (j, block) {
        vec kept = vec_load(update + j);
        vec_store(block->next_h + j,
                  vec_fma(kept, vec_load(block->h + j), (1 - kept) * vec_load(news + j)));
    }
}

const gate_kernels PLAIT_SIMD(recurrent_gates) = {rnn, lstm, gru_reset, gru_update};
