/* Normalisations along axes that the node names, or among neighbouring channels. */
#include <math.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/normalise.h"
#include "sdk/op/rules.h"

/* ---- LayerNormalization and RMSNormalization */

static plait_status layer_shape(const plait_shape *call) {
    int32_t first;
    PLAIT_TRY(keep_shape(call, PLAIT_FLOAT_SET));
    PLAIT_TRY(need_axis_attr(call, &first));
    for (int32_t index = SCALE; index <= BIAS; index++) {
        PLAIT_TRY(plait_need_dtype(call, index, PLAIT_FLOAT_SET));
        PLAIT_TRY(plait_need_broadcast(call, index, call->inputs[X]));
    }
    for (int32_t i = 1; i < call->n_outputs; i++) {
        plait_type *statistic = call->outputs[i];
        PLAIT_TRY(
            need_dtype_attr(call->node, "stash_type", PLAIT_COMPUTABLE_SET, &statistic->dtype));
        plait_copy_shape(statistic, call->inputs[X]);
        for (int32_t axis = first; axis < statistic->rank; axis++)
            statistic->dims[axis] = 1;
    }
    return PLAIT_OK;
}

static plait_status rms_shape(const plait_shape *call) {
    PLAIT_TRY(layer_shape(call));
    call->outputs[0]->dtype = call->inputs[SCALE]->dtype;
    return PLAIT_OK;
}

static moments layer_moments(const normalisation *n, int64_t line, const plait_wide *values) {
    moments m = centred_moments(n, line, values);
    store_statistic(n->run, 1, line, m.mean);
    store_statistic(n->run, 2, line, 1 / sqrt(m.variance + n->epsilon));
    return m;
}

static moments rms_moments(const normalisation *n, int64_t line, const plait_wide *values) {
    return (moments){0, mean_square(values, n->length, 0)};
}

static plait_status layer_run(const plait_run *run) {
    const plait_tensor *x = run->inputs[X];
    normalisation n = {.x = *x,
                       .scale = plait_broadcast(run->inputs[SCALE], x->rank, x->dims),
                       .y = *run->outputs[0],
                       .moments_of = plait_is_op(run->node, "RMSNormalization") ? rms_moments
                                                                                : layer_moments};
    if (plait_run_input(run, BIAS))
        n.bias = plait_broadcast(run->inputs[BIAS], x->rank, x->dims);
    return normalise(run, &n, plait_tensor_span(x, 0, axis_attr(run)));
}

static plait_value *layer_axes(plait_builder b) {
    int32_t rank = plait_input_type(b.origin, X)->rank;
    return axes_between(b, plait_axis(plait_attr_int(b.origin, "axis"), rank), rank);
}

static plait_status layer_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *statistics[2];
    plait_value *x = widened(b, host->node_input(node, X));
    plait_value *y = scaled_and_biased(b, standardised(b, x, layer_axes(b), statistics), 0);
    PLAIT_TRY(give(b, results, 1, statistics[0]));
    PLAIT_TRY(give(b, results, 2, statistics[1]));
    return give(b, results, 0, y);
}

static plait_status rms_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = widened(b, host->node_input(node, X));
    plait_value *squares = MAKE(Mul, x, x);
    plait_value *factor = inverse_deviation(b, MAKE(ReduceMean, squares, layer_axes(b)));
    return give(b, results, 0, scaled_and_biased(b, MAKE(Mul, x, factor), 0));
}

/* The statistics are computed again: that costs little in a loop that holds a whole line, and the
 * forward pass then stores nothing for it. */
static plait_status layer_gradient(plait_node *node, plait_value *const *output_grads,
                                   const bool *wanted, plait_value **input_grads) {
    for (int32_t i = 1; i < host->node_output_count(node); i++)
        if (output_grads[i])
            return PLAIT_DECLINED;
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_backward(node);
    bool is_centred = !plait_is_op(node, "RMSNormalization");
    plait_value *x = widened(b, host->node_input(node, X)), *axes = layer_axes(b);
    plait_value *dy = plait_cast_to(b, output_grads[0], dtype_of(x));
    if (is_centred)
        x = MAKE(Sub, x, MAKE(ReduceMean, x, axes));
    plait_value *factor = inverse_deviation(b, MAKE(ReduceMean, MAKE(Mul, x, x), axes));
    plait_value *standard = MAKE(Mul, x, factor);
    plait_value *scaled = MAKE(Mul, dy, norm_operand(b, SCALE, x, 0));
    plait_value *along = MAKE(Mul, standard, MAKE(ReduceMean, MAKE(Mul, scaled, standard), axes));
    if (is_centred)
        along = MAKE(Add, along, MAKE(ReduceMean, scaled, axes));
    input_grads[X] = MAKE(Mul, MAKE(Sub, scaled, along), factor);
    input_grads[SCALE] = plait_sum_to(b, MAKE(Mul, dy, standard), host->node_input(node, SCALE));
    if (host->node_input(node, BIAS))
        input_grads[BIAS] = plait_sum_to(b, dy, host->node_input(node, BIAS));
    return PLAIT_OK;
}

/* ---- MeanVarianceNormalization */

static plait_status mean_variance_shape(const plait_shape *call) {
    return keep_shape(call, PLAIT_FLOAT_SET);
}

static plait_status mean_variance_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_ints list = plait_attr_ints(node, "axes");
    plait_value *axes = plait_build_ints(b, list.at, list.count);
    plait_value *x = widened(b, host->node_input(node, X));
    plait_value *centred = MAKE(Sub, x, MAKE(ReduceMean, x, axes));
    plait_value *deviation = MAKE(Sqrt, MAKE(ReduceMean, MAKE(Mul, centred, centred), axes));
    plait_value *epsilon = number_like(b, x, plait_attr_float(node, "epsilon"));
    return give(b, results, 0, MAKE(Div, centred, MAKE(Add, deviation, epsilon)));
}

/* ---- LpNormalization */

static plait_status lp_shape(const plait_shape *call) {
    PLAIT_TRY(need_int_attr(call->node, "p", 1, 2));
    PLAIT_TRY(need_axis_attr(call, &(int32_t){0}));
    return keep_shape(call, PLAIT_FLOAT_SET);
}

/* A line of zeros stays one. */
static void lp_line(const plait_run *run, plait_wide *line, int64_t length) {
    bool squares = plait_attr_int(run->node, "p") == 2;
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += squares ? line[i].f * line[i].f : fabs(line[i].f);
    double norm = squares ? sqrt(sum) : sum;
    for (int64_t i = 0; i < length && norm != 0; i++)
        line[i].f /= norm;
}

static plait_status lp_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], axis_attr(run), lp_line);
}

/* A line of zeros has a gradient of zeros. */
GRADIENT(lp_gradient) {
    plait_value *axes = INTS(plait_attr_int(b.origin, "axis"));
    bool squares = plait_attr_int(b.origin, "p") == 2;
    x = widened(b, x);
    y = widened(b, y);
    dy = widened(b, dy);
    plait_value *norm = PLAIT_BUILD(b, squares ? "ReduceL2" : "ReduceL1", NULL, x, axes);
    plait_value *along = MAKE(ReduceSum, MAKE(Mul, dy, y), axes), *zero = number_like(b, x, 0);
    plait_value *across = MAKE(Sub, dy, MAKE(Mul, squares ? y : MAKE(Sign, x), along));
    return MAKE(Where, MAKE(Equal, norm, zero), zero, MAKE(Div, across, norm));
}

/* ---- LRN */

static plait_status lrn_shape(const plait_shape *call) {
    PLAIT_TRY(need_int_attr(call->node, "size", 1, INT64_MAX));
    PLAIT_TRY(plait_need_rank(call, 0, 2, PLAIT_MAX_RANK));
    return keep_shape(call, PLAIT_FLOAT_SET);
}

static double square_at(const plait_wide *line, int64_t length, int64_t i) {
    return i >= 0 && i < length ? line[i].f * line[i].f : 0;
}

/* The channels are cut into runs as long as a window. Each window is then the tail of one run and
 * the head of the next, so the time does not grow with the size, and nothing is subtracted. */
static void lrn_line(const plait_run *run, plait_wide *line, int64_t length) {
    int64_t size = plait_attr_int(run->node, "size");
    double weight = plait_attr_float(run->node, "alpha") / (double)size;
    double beta = plait_attr_float(run->node, "beta");
    double bias = plait_attr_float(run->node, "bias");
    int64_t below = PLAIT_MIN((size - 1) / 2, length), above = PLAIT_MIN(size / 2, length);
    int64_t width = below + 1 + above;
    plait_wide *tails = line + length;
    for (int64_t first = 0; first < length; first += width) {
        double tail = 0;
        for (int64_t i = first + width - 1; i >= first; i--) {
            tail += square_at(line, length, i - below);
            tails[PLAIT_MIN(i, length - 1)].f = tail;
        }
    }
    for (int64_t first = 0; first < length; first += width) {
        double head = 0;
        for (int64_t i = first; i < PLAIT_MIN(first + width, length); i++) {
            line[i].f /= pow(bias + weight * (tails[i].f + head), beta);
            head += square_at(line, length, i + above + 1);
        }
    }
}

static plait_status lrn_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], 1, lrn_line);
}

/* For each channel, the sum of x from `before` channels below it to `after` above. */
static plait_value *neighbour_sums(plait_builder b, plait_value *x, int64_t before, int64_t after) {
    plait_value *channels = INTS(1), *sum = NULL;
    plait_value *padded = MAKE(Pad, x, INTS(before, after), NULL, channels);
    for (int64_t first = 0; first <= before + after; first++) {
        int64_t end = first < before + after ? first - before - after : INT64_MAX;
        plait_value *shifted = MAKE(Slice, padded, INTS(first), INTS(end), channels);
        sum = sum ? MAKE(Add, sum, shifted) : shifted;
    }
    return sum;
}

static plait_status lrn_gradient(plait_node *node, plait_value *const *output_grads,
                                 const bool *wanted, plait_value **input_grads) {
    enum { LARGEST_SIZE = 1024 }; /* each channel of the window is a node */
    int64_t size = plait_attr_int(node, "size"), below = (size - 1) / 2, above = size / 2;
    if (size > LARGEST_SIZE)
        return PLAIT_FAIL("its gradient takes a size of at most %d", LARGEST_SIZE);
    plait_builder b = plait_builder_backward(node);
    plait_value *x = widened(b, host->node_input(node, 0)), *dy = widened(b, output_grads[0]);
    double weight = plait_attr_float(node, "alpha") / (double)size;
    double beta = plait_attr_float(node, "beta");
    plait_value *squares = neighbour_sums(b, MAKE(Mul, x, x), below, above);
    plait_value *base = MAKE(Add, MAKE(Mul, squares, number_like(b, x, weight)),
                             number_like(b, x, plait_attr_float(node, "bias")));
    plait_value *direct = MAKE(Mul, dy, MAKE(Pow, base, number_like(b, x, -beta)));
    plait_value *others = neighbour_sums(b, MAKE(Div, MAKE(Mul, direct, x), base), above, below);
    plait_value *factor = MAKE(Mul, x, number_like(b, x, 2 * weight * beta));
    input_grads[0] = MAKE(Sub, direct, MAKE(Mul, factor, others));
    return PLAIT_OK;
}

#define LAYER_ATTRS PLAIT_ATTRS(PLAIT_INT("axis", -1), EPSILON, PLAIT_INT("stash_type", 1))

static const int64_t all_but_channels[] = {0, 2, 3};

const plait_op norm_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("LayerNormalization", 2, 3, 3, .attrs = LAYER_ATTRS, .shape = layer_shape,
                          .reverse = reverse_type, .run = layer_run, .expand = layer_expand,
                          .gradient = layer_gradient),
    PLAIT_OP("RMSNormalization", 2, 2, .attrs = LAYER_ATTRS, .shape = rms_shape,
             .reverse = reverse_shape, .run = layer_run, .expand = rms_expand,
             .gradient = layer_gradient),
    PLAIT_OP("MeanVarianceNormalization", 1, 1,
             .attrs =
                 PLAIT_ATTRS(PLAIT_INTS("axes", all_but_channels, 3), PLAIT_FLOAT("epsilon", 1e-9)),
             .shape = mean_variance_shape, .reverse = reverse_type, .expand = mean_variance_expand),
    PLAIT_OP("LpNormalization", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_INT("p", 2)), .shape = lp_shape,
             .reverse = reverse_type, .run = lp_run, .gradient = lp_gradient),
    PLAIT_OP("LRN", 1, 1, .flags = PLAIT_OP_ANY_STRIDES,
             .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 1e-4), PLAIT_FLOAT("beta", 0.75),
                                  PLAIT_FLOAT("bias", 1), PLAIT_REQUIRED(INT, "size")),
             .shape = lrn_shape, .reverse = reverse_type, .run = lrn_run, .gradient = lrn_gradient),
    {0},
};
