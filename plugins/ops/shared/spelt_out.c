#include "plugins/ops/shared/spelt_out.h"

/* What the named operator made the value of, or NULL. */
static plait_value *operand_of(const plait_value *value, const char *op, int32_t index) {
    const plait_node *node = value ? plait_made_by(value, op) : NULL;
    return node ? host->node_input(node, index) : NULL;
}

/* The same for a reduction that keeps the one axis that it folds. */
static plait_value *reduced_along(const plait_value *value, const char *op, int64_t *axis) {
    const plait_value *axes = operand_of(value, op, 1);
    bool fits = axes && plait_constant_ints(axes, axis, 1) == 1 &&
                plait_attr_int(host->value_producer(value, NULL), "keepdims");
    return fits ? operand_of(value, op, 0) : NULL;
}

/* shifted - Log(ReduceSum(Exp(shifted))), where shifted = x - ReduceMax(x). The sum swallows the
 * small terms, so the greatest element comes out as 0. */
plait_status spelt_out_log_softmax(plait_graph *graph, const plait_node_spec *sub, int32_t opset,
                                   plait_value **results) {
    if (sub->n_inputs != 2 || sub->n_outputs != 1 || (sub->attrs && sub->attrs->size))
        return PLAIT_DECLINED;
    int64_t max_axis, sum_axis;
    plait_value *shifted = sub->inputs[0], *x = operand_of(shifted, "Sub", 0);
    plait_value *powers =
        reduced_along(operand_of(sub->inputs[1], "Log", 0), "ReduceSum", &sum_axis);
    if (!x || !powers || operand_of(powers, "Exp", 0) != shifted ||
        reduced_along(operand_of(shifted, "Sub", 1), "ReduceMax", &max_axis) != x ||
        max_axis != sum_axis)
        return PLAIT_DECLINED;
    plait_builder b = {graph, sub->origin, sub->name};
    results[0] = PLAIT_BUILD(b, "LogSoftmax", PLAIT_ATTRS(PLAIT_INT("axis", sum_axis)), x);
    return host->graph_status(graph);
}
