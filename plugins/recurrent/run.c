/* A run of a layer: see layer.h. */
#include <string.h>

#include "plugins/recurrent/gates.h"
#include "plugins/recurrent/layer.h"
#include "sdk/op/op.h"
#include "sdk/provider/nodes.h"

enum { W, R };

typedef struct {
    const plait_run *run;
    const layer *l;
    const gate_kernels *kernels;
    float *scratch;
    const float *weights[2];
    const plait_tensor *lengths;
    plait_tensor x, y; /* time first; y has no data if nothing reads it */

    /* A turn counts a direction's steps. The stretches that the tasks have in hand start here. */
    int64_t stepped, projected;
    /* What they do next, if the threads meet after each step. */
    int64_t turn;
    int32_t phase;
} sweep;

/* A task's share of one direction. Its rows are samples. */
typedef struct {
    int32_t direction;
    int64_t row, rows, unit, units;
} part;

static int64_t part_count(const layer *l, int64_t units) {
    return l->r.n_directions * plait_ceil_div(l->batch, l->part_samples) *
           plait_ceil_div(l->padded, units);
}

static part part_at(const layer *l, int64_t units, int64_t index) {
    int64_t across = plait_ceil_div(l->padded, units);
    int64_t down = plait_ceil_div(l->batch, l->part_samples);
    part p = {(int32_t)(index / across / down), .row = index / across % down * l->part_samples,
              .unit = index % across * units};
    p.rows = PLAIT_MIN(l->part_samples, l->batch - p.row);
    p.units = PLAIT_MIN(units, l->padded - p.unit);
    return p;
}

/* ---- Where things lie */

static int64_t time_of(const sweep *s, int32_t direction, int64_t turn) {
    return plait_runs_backwards(&s->l->r, direction) ? s->l->steps - 1 - turn : turn;
}

static int64_t stretch_end(const layer *l, int64_t first_turn) {
    return PLAIT_MIN(first_turn + l->stretch, l->steps);
}

/* In an array that has so many padded rows for each direction. */
static float *row_at(const sweep *s, int64_t offset, int64_t rows, part p, int64_t row) {
    return s->scratch + offset + (p.direction * rows + row) * s->l->padded + p.unit;
}

static float *state_at(const sweep *s, int64_t offset, part p) {
    return row_at(s, offset, s->l->batch, p, p.row);
}

static float *bias_at(const sweep *s, part p, int64_t gate) {
    return row_at(s, s->l->at.bias, s->l->r.cell + 1, p, gate);
}

static float *peepholes_at(const sweep *s, part p, int64_t gate) {
    return row_at(s, s->l->at.peepholes, 3, p, gate);
}

/* A part's samples lie together, turn after turn, so that no other core touches their memory. */
static float *gates_at(const sweep *s, part p, int64_t turn) {
    const layer *l = s->l;
    int64_t row = p.row * l->ring + turn % l->ring * p.rows;
    return row_at(s, l->at.gates, l->ring * l->batch * l->r.cell, p, row * l->r.cell);
}

/* The part's product of `a`, whose rows are of states or of inputs, with one gate of a weight. */
static plait_product gate_product(const sweep *s, part p, int32_t weight, int64_t gate,
                                  const float *a) {
    const layer *l = s->l;
    int64_t depth = weight == W ? l->input : l->hidden;
    int64_t column = ((int64_t)p.direction * l->r.cell + gate) * l->padded + p.unit;
    return (plait_product){.rows = p.rows,
                           .columns = p.units,
                           .depth = depth,
                           .a = a,
                           .a_stride = weight == W ? l->input : l->padded,
                           .b = plait_packed_panels(s->weights[weight] + column * depth, depth),
                           .c_stride = l->r.cell * l->padded,
                           .addend_stride = l->r.cell * l->padded};
}

/* Of so many gates, how many make one product: whole ones lie side by side. */
static int64_t gates_together(const layer *l, part p, int64_t count) {
    return p.units == l->padded ? count : 1;
}

/* ---- The inputs of a stretch */

static void gather_inputs(const sweep *s, part p, float *rows) {
    const plait_tensor *x = &s->x;
    for (int64_t turn = s->projected; s->l->input > 0 && turn < stretch_end(s->l, s->projected);
         turn++)
        for (int64_t sample = p.row; sample < p.row + p.rows; sample++, rows += s->l->input) {
            int64_t offset = time_of(s, p.direction, turn) * x->strides[0] + sample * x->strides[1];
            convert_row(rows, PLAIT_F32, plait_element(x, offset), x->dtype, s->l->input);
        }
}

static void project(void *arg, int64_t index, int32_t worker) {
    const sweep *s = arg;
    const layer *l = s->l;
    part p = part_at(l, l->projected_units, index);
    float *x = plait_worker_scratch(s->run, worker);
    gather_inputs(s, p, x);
    int64_t together = gates_together(l, p, l->r.cell);
    for (int64_t gate = 0; gate < l->r.cell; gate += together) {
        plait_product product = gate_product(s, p, W, gate, x);
        product.rows *= stretch_end(l, s->projected) - s->projected;
        product.columns *= together;
        product.c = gates_at(s, p, s->projected) + gate * l->padded;
        product.bias = bias_at(s, p, gate);
        plait_multiply(&product);
    }
}

/* ---- A step */

/* A GRU that resets its state before it multiplies it needs all of that first. */
static int32_t phase_count(const plait_recurrence *r) {
    return r->cell == PLAIT_CELL_GRU && !r->linear_before_reset ? 2 : 1;
}

/* All gates but a GRU's last add the product of the state to that of the input. */
static void multiply_state(const sweep *s, part p, const cells *block) {
    const layer *l = s->l;
    int64_t count = l->r.cell == PLAIT_CELL_GRU ? GRU_HIDDEN : l->r.cell;
    int64_t together = gates_together(l, p, count);
    for (int64_t gate = 0; gate < count; gate += together) {
        plait_product product = gate_product(s, p, R, gate, block->h - p.unit);
        product.columns *= together;
        product.addend = product.c = block->gates + gate * l->padded;
        if (gate + together < l->r.cell)
            product.next_b = product.b.data + together * l->padded * l->hidden;
        plait_multiply(&product);
    }
    if (!l->r.linear_before_reset)
        return;
    plait_product product = gate_product(s, p, R, GRU_HIDDEN, block->h - p.unit);
    product.c = block->c;
    product.c_stride = l->padded;
    product.bias = bias_at(s, p, l->r.cell);
    plait_multiply(&product);
}

static void multiply_reset_state(const sweep *s, part p, const cells *block) {
    plait_product product = gate_product(s, p, R, GRU_HIDDEN, block->c - p.unit);
    product.addend = product.c = block->gates + GRU_HIDDEN * s->l->padded;
    plait_multiply(&product);
}

static void apply_gates(const sweep *s, const cells *block, int32_t phase) {
    const plait_recurrence *r = &s->l->r;
    if (r->cell != PLAIT_CELL_GRU)
        (r->cell == PLAIT_CELL_LSTM ? s->kernels->lstm : s->kernels->rnn)(block);
    if (r->cell == PLAIT_CELL_GRU && phase == 0)
        s->kernels->gru_reset(block);
    if (r->cell == PLAIT_CELL_GRU && phase + 1 == phase_count(r))
        s->kernels->gru_update(block);
}

/* Past its end, a sample keeps its state and gives zeros. */
static void end_step(const sweep *s, part p, int64_t time, const cells *block, bool is_past) {
    if (is_past)
        memcpy(block->next_h, block->h, p.units * sizeof(float));
    if (!s->y.data)
        return;
    const int64_t *strides = s->y.strides;
    int64_t count = PLAIT_MIN(p.units, s->l->hidden - p.unit);
    void *y = plait_element(&s->y, time * strides[0] + p.direction * strides[1] +
                                       p.row * strides[2] + p.unit);
    if (is_past)
        memset(y, 0, count * plait_dtype_bytes(s->y.dtype));
    else
        convert_row(y, s->y.dtype, block->next_h, PLAIT_F32, count);
}

static void step_block(const sweep *s, part p, int64_t turn, int32_t phase) {
    const layer *l = s->l;
    int64_t time = time_of(s, p.direction, turn);
    bool peeps = plait_run_input(s->run, PLAIT_RNN_PEEPHOLES);
    cells block = {.r = &l->r,
                   .activations = l->r.activations[p.direction],
                   .units = p.units,
                   .gate_stride = l->padded,
                   .gates = gates_at(s, p, turn),
                   .peepholes = peeps ? peepholes_at(s, p, 0) : NULL,
                   .h = state_at(s, l->at.h[turn % 2], p),
                   .c = state_at(s, l->at.c, p),
                   .next_h = state_at(s, l->at.h[(turn + 1) % 2], p)};
    (phase == 0 ? multiply_state : multiply_reset_state)(s, p, &block);
    for (int64_t end = p.row + p.rows; p.row < end; p.row++) {
        bool is_past = time >= plait_length_of(s->lengths, p.row, l->steps);
        if (!is_past)
            apply_gates(s, &block, phase);
        if (phase + 1 == phase_count(&l->r))
            end_step(s, p, time, &block, is_past);
        block.gates += l->r.cell * l->padded;
        block.h += l->padded;
        block.c += l->padded;
        block.next_h += l->padded;
    }
}

/* Every other step goes backwards, and so starts with the weights that are still in the cache. */
static void step_part(const sweep *s, part p, int64_t turn, int32_t phase) {
    int64_t n_blocks = plait_ceil_div(p.units, s->l->block_units);
    for (int64_t i = 0; i < n_blocks; i++) {
        int64_t skipped = (turn % 2 ? n_blocks - 1 - i : i) * s->l->block_units;
        part block = p;
        block.unit += skipped;
        block.units = PLAIT_MIN(s->l->block_units, p.units - skipped);
        step_block(s, block, turn, phase);
    }
}

static void one_step(void *arg, int64_t index, int32_t worker) {
    const sweep *s = arg;
    step_part(s, part_at(s->l, s->l->part_units, index), s->turn, s->phase);
}

static void all_steps(void *arg, int64_t index, int32_t worker) {
    const sweep *s = arg;
    part p = part_at(s->l, s->l->part_units, index);
    for (int64_t turn = s->stepped; turn < stretch_end(s->l, s->stepped); turn++)
        for (int32_t phase = 0; phase < phase_count(&s->l->r); phase++)
            step_part(s, p, turn, phase);
}

static void step_or_project(void *arg, int64_t index, int32_t worker) {
    const layer *l = ((const sweep *)arg)->l;
    int64_t n_parts = part_count(l, l->part_units);
    if (index < n_parts)
        all_steps(arg, index, worker);
    else
        project(arg, index - n_parts, worker);
}

static void run_stretch(sweep *s) {
    const layer *l = s->l;
    int64_t n_parts = part_count(l, l->part_units), n_products = part_count(l, l->projected_units);
    if (s->stepped == 0 || l->ring == l->stretch)
        host->parallel_for(n_products, project, s);
    s->projected = stretch_end(l, s->stepped);
    if (l->part_units >= l->padded) {
        bool works_ahead = l->ring > l->stretch && s->projected < l->steps;
        host->parallel_for(n_parts + (works_ahead ? n_products : 0), step_or_project, s);
        return;
    }
    for (s->turn = s->stepped; s->turn < s->projected; s->turn++)
        for (s->phase = 0; s->phase < phase_count(&l->r); s->phase++)
            host->parallel_for(n_parts, one_step, s);
}

/* ---- Before and after */

/* Pads the hidden size's worth of elements at `offset`. Those of a missing tensor are zeros. */
static void load_row(const layer *l, float *row, const plait_tensor *from, int64_t offset) {
    memset(row, 0, l->padded * sizeof *row);
    if (from)
        convert_row(row, PLAIT_F32, plait_element(from, offset), from->dtype, l->hidden);
}

static void load_vectors(const sweep *s, part p) {
    const layer *l = s->l;
    const plait_tensor *bias = plait_run_input(s->run, PLAIT_RNN_B);
    int64_t n_gates = l->r.cell, first = p.direction * 2 * n_gates;
    float *recurrent = bias_at(s, p, n_gates);
    for (int64_t gate = 0; gate < n_gates; gate++) {
        float *sum = bias_at(s, p, gate);
        load_row(l, sum, bias, (first + gate) * l->hidden);
        load_row(l, recurrent, bias, (first + n_gates + gate) * l->hidden);
        for (int64_t j = 0; !(l->r.linear_before_reset && gate == GRU_HIDDEN) && j < l->hidden; j++)
            sum[j] += recurrent[j];
    }
    for (int64_t gate = 0; gate < 3; gate++)
        load_row(l, peepholes_at(s, p, gate), plait_run_input(s->run, PLAIT_RNN_PEEPHOLES),
                 (p.direction * 3 + gate) * l->hidden);
}

static int64_t state_offset(const layer *l, part p) {
    return l->hidden * (l->r.is_batch_first ? p.row * l->r.n_directions + p.direction
                                            : p.direction * l->batch + p.row);
}

/* A sample with no steps ends with zeros, so it starts with them. */
static void load_state(const sweep *s, part p, int32_t input, int64_t offset) {
    bool has_steps = plait_length_of(s->lengths, p.row, s->l->steps) > 0;
    load_row(s->l, state_at(s, offset, p), has_steps ? plait_run_input(s->run, input) : NULL,
             state_offset(s->l, p));
}

static void store_state(const sweep *s, part p, int32_t output, int64_t offset) {
    const plait_tensor *to = plait_run_output(s->run, output);
    if (to && s->run->requests[output] != PLAIT_SKIP)
        convert_row(plait_element(to, state_offset(s->l, p)), to->dtype, state_at(s, offset, p),
                    PLAIT_F32, s->l->hidden);
}

static plait_status load_inputs(sweep *s) {
    const layer *l = s->l;
    for (int32_t i = W; i <= R; i++) {
        s->weights[i] = l->packed[i] ? l->packed[i] : s->scratch + l->at.weights[i];
        if (!l->packed[i])
            PLAIT_TRY(pack_weight((void *)&l->r, s->run->inputs[PLAIT_RNN_W + i],
                                  s->scratch + l->at.weights[i]));
    }
    for (part p = {0}; p.direction < l->r.n_directions; p.direction++) {
        load_vectors(s, p);
        for (p.row = 0; p.row < l->batch; p.row++) {
            load_state(s, p, PLAIT_RNN_INITIAL_H, l->at.h[0]);
            load_state(s, p, PLAIT_RNN_INITIAL_C, l->at.c);
        }
    }
    return PLAIT_OK;
}

plait_status run_layer(const plait_run *run) {
    const layer *l = run->prepared;
    sweep s = {.run = run,
               .l = l,
               .kernels = PLAIT_SIMD_CHOOSE(recurrent_gates),
               .scratch = run->scratch,
               .lengths = plait_run_input(run, PLAIT_RNN_LENGTHS),
               .x = plait_time_first(&l->r, run->inputs[PLAIT_RNN_X]),
               .y = plait_time_first(&l->r, run->outputs[PLAIT_RNN_Y])};
    if (run->requests[PLAIT_RNN_Y] == PLAIT_SKIP)
        s.y.data = NULL;
    PLAIT_TRY(plait_check_lengths(s.lengths, l->steps));
    PLAIT_TRY(load_inputs(&s));
    for (; s.stepped < l->steps; s.stepped = s.projected) {
        if (run->cancelled(run))
            return PLAIT_FAIL("the run was cancelled");
        run_stretch(&s);
    }
    for (part p = {0}; p.direction < l->r.n_directions; p.direction++)
        for (p.row = 0; p.row < l->batch; p.row++) {
            store_state(&s, p, PLAIT_RNN_Y_H, l->at.h[l->steps % 2]);
            store_state(&s, p, PLAIT_RNN_Y_C, l->at.c);
        }
    return PLAIT_OK;
}
