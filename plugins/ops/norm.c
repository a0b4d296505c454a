/* Normalisations along axes that the node names. */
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
        PLAIT_TRY(need_dtype_attr(call->node, "stash_type", &statistic->dtype));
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
    plait_value *dy = cast_to(b, output_grads[0], dtype_of(x));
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
    {0},
};
