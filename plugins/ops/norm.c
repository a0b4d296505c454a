/* Normalisations by mean and variance. The variance is always that of the centred values, which
 * does not cancel when the mean is large. Statistics are kept in at least f32, whatever stash_type
 * allows. */
#include <inttypes.h>
#include <math.h>

#include "plugins/ops/shared/compose.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/rules.h"
#include "plugins/ops/shared/upgrade.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE };

/* ---- The kernel */

typedef struct {
    double mean, variance;
} moments;

typedef struct normalisation normalisation;
struct normalisation {
    const plait_run *run;
    plait_tensor x, scale, bias, y; /* of one shape, with whole lines last; bias may lack data */
    int64_t length;
    double epsilon;
    moments (*moments_of)(const normalisation *n, int64_t line, const plait_wide *values);
};

static double mean_square(const plait_wide *values, int64_t length, double centre) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += (values[i].f - centre) * (values[i].f - centre);
    return sum / (double)length;
}

static moments centred_moments(const normalisation *n, int64_t line, const plait_wide *values) {
    double sum = 0;
    for (int64_t i = 0; i < n->length; i++)
        sum += values[i].f;
    double mean = sum / (double)n->length;
    return (moments){mean, mean_square(values, n->length, mean)};
}

static void normalise_line(const void *job, int64_t line, plait_wide *values) {
    const normalisation *n = job;
    plait_wide *operand = values + n->length;
    plait_wide_read(values, &n->x, line * n->length, n->length);
    moments m = n->moments_of(n, line, values);
    double factor = 1 / sqrt(m.variance + n->epsilon);
    plait_wide_read(operand, &n->scale, line * n->length, n->length);
    for (int64_t i = 0; i < n->length; i++)
        values[i].f = (values[i].f - m.mean) * factor * operand[i].f;
    if (n->bias.data) {
        plait_wide_read(operand, &n->bias, line * n->length, n->length);
        plait_wide_apply(PLAIT_PRIM_ADD, PLAIT_F64, values, values, operand, n->length);
    }
    plait_wide_write(&n->y, line * n->length, values, n->length);
}

static plait_status normalise(const plait_run *run, normalisation *n, int64_t lines) {
    n->run = run;
    n->length = plait_tensor_count(&n->x) / lines;
    n->epsilon = plait_attr_float(run->node, "epsilon");
    return for_each_line(lines, n->length, 2 * n->length + 1, normalise_line, n);
}

static void store_statistic(const plait_run *run, int32_t output, int64_t line, double value) {
    const plait_tensor *tensor = plait_run_output(run, output);
    if (tensor)
        plait_store_double(tensor->dtype, tensor->data, line, value);
}

/* ---- Pieces of expansions */

static plait_value *inverse_deviation(plait_builder b, plait_value *variance) {
    plait_value *epsilon = number_like(b, variance, plait_attr_float(b.origin, "epsilon"));
    return MAKE(Reciprocal, MAKE(Sqrt, MAKE(Add, variance, epsilon)));
}

/* Stores the mean and the inverse deviation along the axes. */
static plait_value *standardised(plait_builder b, plait_value *x, plait_value *axes,
                                 plait_value **statistics) {
    statistics[0] = MAKE(ReduceMean, x, axes);
    plait_value *centred = MAKE(Sub, x, statistics[0]);
    statistics[1] = inverse_deviation(b, MAKE(ReduceMean, MAKE(Mul, centred, centred), axes));
    return MAKE(Mul, centred, statistics[1]);
}

/* An input of the node, in the dtype of x, and with so many axes after its own. */
static plait_value *operand(plait_builder b, int32_t index, const plait_value *x,
                            int32_t trailing) {
    return with_trailing_axes(b, cast_to(b, host->node_input(b.origin, index), dtype_of(x)),
                              trailing);
}

static plait_value *scaled_and_biased(plait_builder b, plait_value *x, int32_t trailing) {
    x = MAKE(Mul, x, operand(b, SCALE, x, trailing));
    return host->node_input(b.origin, BIAS) ? MAKE(Add, x, operand(b, BIAS, x, trailing)) : x;
}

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

/* ---- InstanceNormalization and GroupNormalization */

/* Every input but the first has one element for each channel. */
static plait_status channel_shape(const plait_shape *call) {
    PLAIT_TRY(keep_shape(call, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 2, PLAIT_MAX_RANK));
    for (int32_t index = SCALE; index < call->n_inputs; index++) {
        PLAIT_TRY(plait_need_dtype(call, index, PLAIT_FLOAT_SET));
        PLAIT_TRY(plait_need_rank(call, index, 1, 1));
        if (plait_dim_differs(dim_of(call->inputs[X], 1), dim_of(call->inputs[index], 0)))
            return plait_conflict(call, X, index, "differ in their channels");
    }
    return PLAIT_OK;
}

static normalisation by_channel(const plait_run *run) {
    return (normalisation){.x = *run->inputs[X],
                           .scale = per_channel(run->inputs[SCALE], run->inputs[X]),
                           .bias = per_channel(run->inputs[BIAS], run->inputs[X]),
                           .y = *run->outputs[0],
                           .moments_of = centred_moments};
}

static plait_status instance_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_rank(call, X, 3, PLAIT_MAX_RANK));
    return channel_shape(call);
}

static plait_status instance_run(const plait_run *run) {
    normalisation n = by_channel(run);
    return normalise(run, &n, plait_tensor_span(&n.x, 0, 2));
}

static plait_status instance_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    int32_t rank = plait_input_type(node, X)->rank;
    plait_value *x = widened(b, host->node_input(node, X));
    plait_value *y = standardised(b, x, axes_between(b, 2, rank), (plait_value *[2]){0});
    return give(b, results, 0, scaled_and_biased(b, y, rank - 2));
}

/* The scale and the bias used to have one element for each group. */
static plait_status group_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                  plait_value **results) {
    const plait_attr *groups = plait_attr_find(old->attrs, "num_groups");
    if (opset >= 21 || !groups)
        return PLAIT_DECLINED;
    draft d;
    PLAIT_TRY(draft_start(&d, graph, old));
    plait_builder b = d.builder;
    plait_value *count = INTS(groups->i);
    plait_value *shape = JOIN(count, MAKE(Div, sizes_between(b, d.inputs[X], 1, 2), count));
    for (int32_t index = SCALE; index <= BIAS; index++) {
        plait_value *spread = MAKE(Expand, with_trailing_axes(b, d.inputs[index], 1), shape);
        d.inputs[index] = MAKE(Reshape, spread, INTS(-1));
    }
    return draft_finish(&d, results);
}

static plait_status group_shape(const plait_shape *call) {
    int64_t groups = plait_attr_int(call->node, "num_groups");
    PLAIT_TRY(channel_shape(call));
    plait_dim channels = dim_of(call->inputs[X], 1);
    if (groups < 1 || (plait_dim_is_number(channels) && channels % groups))
        return PLAIT_FAIL("the channels of %s do not split into %" PRId64 " groups",
                          plait_type_text(call->inputs[X]).text, groups);
    return PLAIT_OK;
}

static plait_status group_run(const plait_run *run) {
    normalisation n = by_channel(run);
    return normalise(run, &n, n.x.dims[0] * plait_attr_int(run->node, "num_groups"));
}

static plait_status group_expand(plait_node *node, plait_value **results) {
    const plait_type *in = plait_input_type(node, X);
    if (!knows_inputs(node) || in->rank == PLAIT_MAX_RANK || !plait_dim_is_number(in->dims[1]))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    int64_t groups = plait_attr_int(node, "num_groups");
    plait_value *input = host->node_input(node, X);
    plait_value *shape = JOIN(sizes_between(b, input, 0, 1), INTS(groups, in->dims[1] / groups),
                              sizes_between(b, input, 2, in->rank));
    plait_value *x = reshaped(b, widened(b, input), shape);
    plait_value *y = standardised(b, x, axes_between(b, 2, in->rank + 1), (plait_value *[2]){0});
    y = reshaped(b, y, sizes_between(b, input, 0, in->rank));
    return give(b, results, 0, scaled_and_biased(b, y, in->rank - 2));
}

/* ---- BatchNormalization */

static plait_status batch_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                  plait_value **results) {
    if (opset >= 14)
        return PLAIT_DECLINED;
    if (old->n_outputs > 1)
        return PLAIT_FAIL("training outputs are supported from opset 14");
    draft d;
    PLAIT_TRY(draft_start(&d, graph, old));
    draft_take(&d, "is_test", PLAIT_ATTR_INT);
    draft_take(&d, "spatial", PLAIT_ATTR_INT);
    return draft_finish(&d, results);
}

static plait_status batch_shape(const plait_shape *call) {
    PLAIT_TRY(channel_shape(call));
    if (call->n_outputs > 1 && !plait_attr_int(call->node, "training_mode"))
        return PLAIT_FAIL("it has running statistics as outputs, but training_mode is 0");
    for (int32_t i = 1; i < call->n_outputs; i++) {
        call->outputs[i]->dtype = call->inputs[MEAN + i - 1]->dtype;
        plait_copy_shape(call->outputs[i], call->inputs[MEAN + i - 1]);
    }
    return PLAIT_OK;
}

static moments batch_moments(const normalisation *n, int64_t channel, const plait_wide *values) {
    const plait_tensor *mean = n->run->inputs[MEAN], *variance = n->run->inputs[VARIANCE];
    moments running = {plait_load_double(mean->dtype, mean->data, channel),
                       plait_load_double(variance->dtype, variance->data, channel)};
    if (!plait_attr_int(n->run->node, "training_mode"))
        return running;
    moments m = centred_moments(n, channel, values);
    double kept = plait_attr_float(n->run->node, "momentum");
    store_statistic(n->run, 1, channel, running.mean * kept + m.mean * (1 - kept));
    store_statistic(n->run, 2, channel, running.variance * kept + m.variance * (1 - kept));
    return m;
}

static plait_status batch_run(const plait_run *run) {
    normalisation n = by_channel(run);
    plait_tensor *views[] = {&n.x, &n.scale, &n.bias, &n.y};
    for (int32_t i = 0; i < PLAIT_COUNT(views); i++)
        *views[i] = with_axes_last(views[i], ~2U);
    n.moments_of = batch_moments;
    return normalise(run, &n, n.x.dims[0]);
}

static plait_status batch_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node) || plait_attr_int(node, "training_mode"))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = widened(b, host->node_input(node, X));
    int32_t trailing = rank_of(x) - 2;
    plait_value *factor = inverse_deviation(b, operand(b, VARIANCE, x, 0));
    factor = with_trailing_axes(b, MAKE(Mul, factor, operand(b, SCALE, x, 0)), trailing);
    plait_value *y = MAKE(Mul, MAKE(Sub, x, operand(b, MEAN, x, trailing)), factor);
    return give(b, results, 0, MAKE(Add, y, operand(b, BIAS, x, trailing)));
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

#define EPSILON PLAIT_FLOAT("epsilon", 1e-5)
#define LAYER_ATTRS PLAIT_ATTRS(PLAIT_INT("axis", -1), EPSILON, PLAIT_INT("stash_type", 1))

static const int64_t all_but_channels[] = {0, 2, 3};

const plait_op norm_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("LayerNormalization", 2, 3, 3, .attrs = LAYER_ATTRS, .shape = layer_shape,
                          .reverse = reverse_type, .run = layer_run, .expand = layer_expand),
    PLAIT_OP("RMSNormalization", 2, 2, .attrs = LAYER_ATTRS, .shape = rms_shape,
             .reverse = reverse_shape, .run = layer_run, .expand = rms_expand),
    PLAIT_OP("InstanceNormalization", 3, 3, .attrs = PLAIT_ATTRS(EPSILON), .shape = instance_shape,
             .reverse = reverse_type, .run = instance_run, .expand = instance_expand),
    PLAIT_OP("GroupNormalization", 3, 3,
             .attrs = PLAIT_ATTRS(EPSILON, PLAIT_REQUIRED(INT, "num_groups"),
                                  PLAIT_INT("stash_type", 1)),
             .upgrade = group_upgrade, .shape = group_shape, .reverse = reverse_type,
             .run = group_run, .expand = group_expand),
    PLAIT_OP_WITH_OUTPUTS(
        "BatchNormalization", 5, 5, 3,
        .attrs = PLAIT_ATTRS(EPSILON, PLAIT_FLOAT("momentum", 0.9), PLAIT_INT("training_mode", 0)),
        .upgrade = batch_upgrade, .shape = batch_shape, .reverse = reverse_type, .run = batch_run,
        .expand = batch_expand),
    PLAIT_OP("MeanVarianceNormalization", 1, 1,
             .attrs =
                 PLAIT_ATTRS(PLAIT_INTS("axes", all_but_channels, 3), PLAIT_FLOAT("epsilon", 1e-9)),
             .shape = mean_variance_shape, .reverse = reverse_type, .expand = mean_variance_expand),
    {0},
};
