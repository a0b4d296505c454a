/* Runs plait.ChannelMoments and plait.BatchNormalizationGradient on images. Each piece of the
 * pixels has sums of its own, which are then joined in order, as doubles. */
#include "plugins/conv/norm.h"

#include <math.h>

#include "plugins/conv/kinds.h"
#include "plugins/conv/operator.h"
#include "plugins/conv/tail.h"

/* The gradient's inputs, and its outputs. */
enum { DY, X, SCALE, MEAN, VARIANCE, INPUTS };
enum { DX, DSCALE, DBIAS, OUTPUTS };

enum {
    PIECE_FLOATS = 32 << 10, /* at least, to be worth a task */
    PIECE_PIXELS = 64,       /* at least, to be worth joining */
    COEFFICIENTS = 3
};

typedef struct {
    plait_kernel_base base;
    const plait_node *node;
    bool is_gradient;
    int32_t inputs[INPUTS], outputs[OUTPUTS]; /* of the claimed node; an output may be missing */
} kernel;

/* The scratch has the coefficients of dx, and then two sums for each piece. */
typedef struct {
    int64_t pixels, channels, pieces;
    int64_t strides[2]; /* of dy and x */
    int64_t vector_floats;
} prepared;

/* ---- Compiling */

/* The node itself, or the only one in its body. */
static const plait_node *inner_node(const plait_node *node) {
    plait_graph *body = host->node_body(node);
    if (!body)
        return node;
    return host->graph_first(body) == host->graph_last(body) ? host->graph_first(body) : NULL;
}

static bool accepts(const plait_claim *claim) {
    return conv_is_norm(inner_node(claim->node));
}

static void find_ports(kernel *k, const plait_node *claimed) {
    plait_graph *body = host->node_body(claimed);
    for (int32_t i = 0; i < INPUTS; i++) {
        k->inputs[i] = k->is_gradient ? i : 0;
        if (body)
            host->value_producer(host->node_input(k->node, k->inputs[i]), &k->inputs[i]);
    }
    for (int32_t i = 0; i < OUTPUTS; i++)
        k->outputs[i] = CONV_NO_INPUT;
    for (int32_t i = 0; i < host->node_output_count(claimed); i++) {
        int32_t own = i;
        if (body)
            host->value_producer(host->graph_output(body, i), &own);
        k->outputs[own] = i;
    }
}

static plait_status compile(plait_claim *claim) {
    kernel *k = claim->kernel;
    k->node = inner_node(claim->node);
    k->is_gradient = !plait_is_op(k->node, "plait.ChannelMoments");
    find_ports(k, claim->node);
    plait_order order = plait_channels_last(plait_input_type(k->node, 0)->rank);
    for (int32_t i = DY; i <= X; i++) {
        claim->inputs[k->inputs[i]]->flags |= PLAIT_PORT_STRIDED;
        claim->inputs[k->inputs[i]]->order = order;
    }
    if (k->is_gradient && k->outputs[DX] != CONV_NO_INPUT) {
        claim->outputs[k->outputs[DX]]->order = order;
        claim->outputs[k->outputs[DX]]->in_place = 1U << k->inputs[DY];
    }
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    const plait_tensor *x = call->inputs[k->inputs[X]];
    conv_layer layer = {.channels = x->dims[1],
                        .y.output = x->rank == 4 ? x->dims[2] : 1,
                        .x.output = x->dims[x->rank - 1]};
    prepared *p = call->prepared;
    *p = (prepared){.pixels = x->dims[0] * layer.y.output * layer.x.output,
                    .channels = layer.channels,
                    .vector_floats = plait_round_up(layer.channels, PLAIT_LINE_FLOATS)};
    for (int32_t i = DY; i <= X && p->pixels > 0; i++) {
        plait_image_strides strides = plait_image_strides_of(call->inputs[k->inputs[i]], x->rank);
        call->refused_input = k->inputs[i];
        if (!conv_pixel_stride(strides, &layer, x->dims[0], &p->strides[i]))
            return PLAIT_DECLINED;
    }
    int64_t piece = PLAIT_MAX(PIECE_FLOATS / p->channels, PIECE_PIXELS);
    p->pieces = plait_ceil_div(p->pixels, piece);
    p->pieces = p->pieces > 1 ? plait_round_up(p->pieces, call->threads) : p->pieces;
    p->pieces = PLAIT_MIN(p->pieces, p->pixels);
    call->scratch_bytes = (COEFFICIENTS + 2 * p->pieces) * p->vector_floats * sizeof(float);
    return PLAIT_OK;
}

/* ---- Running */

static const float *input(const plait_run *run, int32_t index) {
    return run->inputs[((const kernel *)run->kernel)->inputs[index]]->data;
}

static float *output(const plait_run *run, int32_t index) {
    int32_t place = ((const kernel *)run->kernel)->outputs[index];
    return place == CONV_NO_INPUT ? NULL : run->outputs[place]->data;
}

static void store(const plait_run *run, int32_t index, int64_t channel, double value) {
    float *vector = output(run, index);
    if (vector)
        vector[channel] = (float)value;
}

static float *scratch_vector(const plait_run *run, int64_t index) {
    return (float *)run->scratch + index * ((const prepared *)run->prepared)->vector_floats;
}

static float *piece_sums(const plait_run *run, int64_t piece, int32_t which) {
    return scratch_vector(run, COEFFICIENTS + 2 * piece + which);
}

typedef struct {
    const plait_run *run;
    norm_kernel *kernel;
    norm_part part;
} job;

static void run_piece(void *arg, int64_t piece, int32_t worker) {
    const job *j = arg;
    const prepared *p = j->run->prepared;
    norm_part part = j->part;
    part.pixels = conv_share(p->pixels, piece, p->pieces);
    part.first = piece_sums(j->run, piece, 0);
    part.second = piece_sums(j->run, piece, 1);
    j->kernel(&part);
}

/* A running mean turns an infinity into a NaN, which a plain sum does not. */
static double plain_mean(const plait_run *run, int64_t c) {
    const prepared *p = run->prepared;
    double sum = 0;
    for (int64_t pixel = 0; pixel < p->pixels; pixel++)
        sum += input(run, X)[pixel * p->strides[X] + c];
    return sum / (double)p->pixels;
}

static void join_moments(const plait_run *run, int64_t c) {
    const prepared *p = run->prepared;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < p->pieces; i++)
        sum += (double)conv_length(conv_share(p->pixels, i, p->pieces)) * piece_sums(run, i, 0)[c];
    double mean = sum / (double)p->pixels;
    for (int64_t i = 0; i < p->pieces; i++) {
        double step = piece_sums(run, i, 0)[c] - mean;
        squares += piece_sums(run, i, 1)[c] +
                   (double)conv_length(conv_share(p->pixels, i, p->pieces)) * step * step;
    }
    store(run, 0, c, isnan(mean) ? plain_mean(run, c) : mean);
    store(run, 1, c, squares / (double)p->pixels);
}

static void join_sums(const plait_run *run, double epsilon, int64_t c) {
    const prepared *p = run->prepared;
    double plain = 0, weighted = 0;
    for (int64_t i = 0; i < p->pieces; i++) {
        plain += piece_sums(run, i, 0)[c];
        weighted += piece_sums(run, i, 1)[c];
    }
    double inverse = 1 / sqrt(input(run, VARIANCE)[c] + epsilon);
    store(run, DSCALE, c, p->pixels ? weighted * inverse : 0); /* no pixels have a NaN variance */
    store(run, DBIAS, c, plain);
    scratch_vector(run, 0)[c] = (float)(inverse * input(run, SCALE)[c]);
    scratch_vector(run, 1)[c] = (float)(plain / (double)p->pixels);
    scratch_vector(run, 2)[c] = (float)(weighted * inverse * inverse / (double)p->pixels);
}

static plait_status run_norm(const plait_run *run) {
    const kernel *k = run->kernel;
    const prepared *p = run->prepared;
    job j = {run,
             k->is_gradient ? PLAIT_SIMD_CHOOSE(conv_norm_sums) : PLAIT_SIMD_CHOOSE(conv_moments),
             {.channels = p->channels,
              .x = input(run, X),
              .dy = input(run, DY),
              .x_stride = p->strides[X],
              .dy_stride = p->strides[DY],
              .mean = input(run, MEAN),
              .dx = output(run, DX),
              .factor = scratch_vector(run, 0),
              .shift = scratch_vector(run, 1),
              .slope = plait_attr_int(k->node, "training_mode") ? scratch_vector(run, 2) : NULL}};
    host->parallel_for(p->pieces, run_piece, &j);
    double epsilon = plait_attr_float(k->node, "epsilon");
    for (int64_t c = 0; c < p->channels; c++)
        if (k->is_gradient)
            join_sums(run, epsilon, c);
        else
            join_moments(run, c);
    j.kernel = PLAIT_SIMD_CHOOSE(conv_norm_gradient);
    if (k->is_gradient && j.part.dx)
        host->parallel_for(p->pieces, run_piece, &j);
    return PLAIT_OK;
}

const plait_kind conv_norms = {
    .kernel_bytes = sizeof(kernel),
    .prepared_bytes = sizeof(prepared),
    .accepts = accepts,
    .compile = compile,
    .prepare = prepare,
    .run = run_norm,
};
