/* Normalisations with a scale and a bias for each channel. */
#include <inttypes.h>

#include "plugins/ops/shared/compose.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/normalise.h"
#include "plugins/ops/shared/rules.h"
#include "plugins/ops/shared/upgrade.h"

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
UPGRADE(group_upgrade, 21) {
    const plait_attr *groups = plait_attr_find(d->attrs, "num_groups");
    if (!groups)
        return PLAIT_DECLINED;
    plait_builder b = d->builder;
    plait_value *count = INTS(groups->i);
    plait_value *shape = JOIN(count, MAKE(Div, sizes_between(b, d->inputs[X], 1, 2), count));
    for (int32_t index = SCALE; index <= BIAS; index++) {
        plait_value *spread = MAKE(Expand, with_trailing_axes(b, d->inputs[index], 1), shape);
        d->inputs[index] = MAKE(Reshape, spread, INTS(-1));
    }
    return draft_finish(d, results);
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

UPGRADE(batch_upgrade, 14) {
    if (d->spec.n_outputs > 1)
        return PLAIT_FAIL("training outputs are supported from opset 14");
    draft_take(d, "is_test", PLAIT_ATTR_INT);
    draft_take(d, "spatial", PLAIT_ATTR_INT);
    return draft_finish(d, results);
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
    plait_value *factor = inverse_deviation(b, norm_operand(b, VARIANCE, x, 0));
    factor = with_trailing_axes(b, MAKE(Mul, factor, norm_operand(b, SCALE, x, 0)), trailing);
    plait_value *y = MAKE(Mul, MAKE(Sub, x, norm_operand(b, MEAN, x, trailing)), factor);
    return give(b, results, 0, MAKE(Add, y, norm_operand(b, BIAS, x, trailing)));
}

const plait_op channel_norm_ops[] = {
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
    {0},
};
