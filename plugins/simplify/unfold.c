/* Rules that put a node's own parts in its place, where the other rules and passes can see them. */
#include "plugins/simplify/rules.h"
#include "sdk/op/nested.h"
#include "sdk/op/plain.h"

/* An operator that is defined only in terms of others is those others. One with a gradient rule of
 * its own waits until that has been used. */
plait_status expansion(simplifier *s, plait_node *node) {
    const plait_op *op = host->node_op(node);
    bool waits = s->awaits_gradients && op->gradient;
    waits |= host->node_phase(node) == PLAIT_UPDATE;
    if (!op->expand || plait_has_plain_form(node) || waits || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value **results = PLAIT_NEW(s->arena, plait_value *, host->node_output_count(node));
    PLAIT_TRY(results ? op->expand(node, results) : PLAIT_FAILED);
    return finish(s, node, results);
}

/* An If whose condition is a constant is the branch that it takes. */
plait_status taken_branch(simplifier *s, plait_node *node) {
    double condition;
    if (!plait_constant_scalar(host->node_input(node, 0), &condition))
        return PLAIT_DECLINED;
    plait_graph *branch = plait_attr_graph(node, condition != 0 ? "then_branch" : "else_branch");
    int32_t n_captures = host->node_capture_count(node);
    plait_value **inputs = PLAIT_NEW(s->arena, plait_value *, n_captures);
    plait_value **results = PLAIT_NEW(s->arena, plait_value *, host->node_output_count(node));
    if (!inputs || !results)
        return PLAIT_FAILED;
    if (!may_rewrite(s, node))
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < n_captures; i++)
        inputs[i] = host->node_input(node, 1 + i);
    PLAIT_TRY(plait_build_graph(plait_builder_at(node), branch, inputs, results));
    return finish(s, node, results);
}
