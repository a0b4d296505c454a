/* InstanceNormalization and GroupNormalization, which are differentiated through their expansions.
 */
#include <inttypes.h>

#include "plugins/ops/shared/normalise.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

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
    if (!knows_inputs(node) || in->rank == PLAIT_MAX_RANK)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    int64_t groups = plait_attr_int(node, "num_groups");
    plait_value *input = host->node_input(node, X);
    plait_value *width = plait_dim_is_number(in->dims[1])
                             ? INTS(in->dims[1] / groups)
                             : MAKE(Div, sizes_between(b, input, 1, 2), INTS(groups));
    plait_value *shape = JOIN(sizes_between(b, input, 0, 1), INTS(groups), width,
                              sizes_between(b, input, 2, in->rank));
    plait_value *x = reshaped(b, widened(b, input), shape);
    plait_value *y = standardised(b, x, axes_between(b, 2, in->rank + 1), (plait_value *[2]){0});
    y = reshaped(b, y, sizes_between(b, input, 0, in->rank));
    return give(b, results, 0, scaled_and_biased(b, y, in->rank - 2));
}

const plait_op channel_norm_ops[] = {
    PLAIT_OP("InstanceNormalization", 3, 3, .attrs = PLAIT_ATTRS(EPSILON), .shape = instance_shape,
             .reverse = reverse_type, .run = instance_run, .expand = instance_expand),
    PLAIT_OP("GroupNormalization", 3, 3,
             .attrs = PLAIT_ATTRS(EPSILON, PLAIT_REQUIRED(INT, "num_groups"),
                                  PLAIT_INT("stash_type", 1)),
             .upgrade = group_upgrade, .shape = group_shape, .reverse = reverse_type,
             .run = group_run, .expand = group_expand),
    {0},
};
