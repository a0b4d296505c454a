/* Rules that put off dequantising, so that fewer bytes move and the next operator meets the levels.
 */
#include "plugins/qdq/rules.h"
#include "sdk/op/nested.h"

enum { MOST_INPUTS = 5 };

/* Where the quantised axis is in the node's result. PER_TENSOR if it does not stay whole. */
static int32_t axis_after(const plait_node *node, const quantised *q) {
    int32_t rank = rank_of(q->levels);
    if (plait_is_op(node, "Gather")) {
        int32_t gathered = plait_axis(plait_attr_int(node, "axis"), rank);
        int32_t moved = q->axis + (q->axis > gathered ? rank_of(host->node_input(node, 1)) - 1 : 0);
        return q->axis == gathered ? PER_TENSOR : moved;
    }
    if (!plait_is_op(node, "Transpose"))
        return plait_is_op(node, "Identity") ? q->axis : PER_TENSOR;
    plait_ints perm = plait_attr_ints(node, "perm");
    for (int32_t axis = 0; axis < perm.count; axis++)
        if (plait_axis(perm.at[axis], rank) == q->axis)
            return axis;
    return rank - 1 - q->axis;
}

/* The node again, on another first input. */
static plait_value *moved(plait_builder b, plait_value *x) {
    plait_value *inputs[MOST_INPUTS] = {x};
    int32_t count = host->node_input_count(b.origin);
    for (int32_t i = 1; i < count; i++)
        inputs[i] = host->node_input(b.origin, i);
    plait_node *node = x ? plait_build_like(b, b.origin, inputs, count) : NULL;
    return node ? host->node_output(node, 0) : NULL;
}

/* An operator that only moves elements can move their levels, if each keeps its scale. */
plait_status moved_levels(site s) {
    plait_value *x = host->node_input(s.node, 0);
    quantised q;
    if (!is_dequantised(x, &q) || !knows_inputs(s.node))
        return PLAIT_DECLINED;
    int32_t axis = q.axis == PER_TENSOR ? PER_TENSOR : axis_after(s.node, &q);
    if ((q.axis != PER_TENSOR && axis == PER_TENSOR) || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    q.axis = axis;
    q.levels = moved(b, q.levels);
    if (q.block) {
        q.scale = moved(b, q.scale);
        q.zero_point = moved(b, q.zero_point);
    }
    return plait_replace_node(s.node, &(plait_value *){dequantised(b, &q, dtype_of(x))});
}

/* A table with a scale for each row gives up those with the rows. */
plait_status gathered_rows(site s) {
    plait_value *x = host->node_input(s.node, 0), *indices = host->node_input(s.node, 1);
    quantised q;
    if (!is_dequantised(x, &q) || q.block ||
        q.axis != plait_axis(plait_attr_int(s.node, "axis"), rank_of(x)) || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    plait_value *result = plait_cast_to(b, moved(b, q.levels), PLAIT_F32);
    plait_value *parameters[] = {q.zero_point, q.scale};
    for (int32_t i = !q.zero_point; i < 2; i++) {
        plait_value *own = plait_cast_to(b, MAKE(Gather, parameters[i], indices), PLAIT_F32);
        own = with_trailing_axes(b, own, rank_of(x) - 1 - q.axis);
        result = PLAIT_BUILD(b, i ? "Mul" : "Sub", NULL, result, own);
    }
    return plait_replace_node(s.node, &(plait_value *){plait_cast_to(b, result, dtype_of(x))});
}

static bool read_grid(const quantised *q, double *scale, double *zero_point) {
    *zero_point = 0;
    return dtype_of(q->scale) == PLAIT_F32 && plait_constant_scalar(q->scale, scale) &&
           (!q->zero_point || plait_constant_scalar(q->zero_point, zero_point));
}

/* Integers come back from float32 as they were, under a scale that is far from its limits. */
plait_status round_trip(site s) {
    plait_value *x = host->node_input(s.node, 0);
    quantised from, to;
    double scales[2], zero_points[2];
    if (!is_dequantised(x, &from) || !read_quantised(s.node, &to) || dtype_of(x) != PLAIT_F32 ||
        plait_attr_int(s.node, "precision") || !plait_is_integer(dtype_of(to.levels)) ||
        dtype_of(from.levels) != dtype_of(to.levels) ||
        !read_grid(&from, &scales[0], &zero_points[0]) ||
        !read_grid(&to, &scales[1], &zero_points[1]))
        return PLAIT_DECLINED;
    bool is_same = scales[0] == scales[1] && zero_points[0] == zero_points[1];
    if (!is_same || scales[0] < 0x1p-100 || scales[0] > 0x1p100 || !may_rewrite(s))
        return PLAIT_DECLINED;
    return plait_replace_node(s.node, &from.levels);
}
