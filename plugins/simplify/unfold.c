/* Rules that put a node's own parts in its place, where the other rules and passes can see them. */
#include "plugins/simplify/rules.h"
#include "sdk/op/plain.h"

/* An operator that is defined only in terms of others is those others. While a request for
 * gradients is open, it waits, and so does an operator whose own gradient is better than its
 * expansion's. */
plait_status expansion(simplifier *s, plait_node *node) {
    const plait_op *op = host->node_op(node);
    bool waits = s->awaits_gradients && (op->gradient || plait_is_op(node, "plait.Gradient"));
    if (!op->expand || plait_has_plain_form(op) || waits || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value **results = PLAIT_NEW(s->arena, plait_value *, host->node_output_count(node));
    PLAIT_TRY(results ? op->expand(node, results) : PLAIT_FAILED);
    return finish(s, node, results);
}

/* A branch on its way into the graph around it. */
typedef struct inlining {
    simplifier *s;
    plait_node *holder;
    plait_value **copies; /* by the index of each of the branch's values */
} inlining;

static plait_value *copy_of(inlining *in, const plait_value *value) {
    plait_value **copy = value ? &in->copies[host->value_index(value)] : NULL;
    if (copy && !*copy)
        *copy = host->graph_share_weight(in->s->graph, value);
    return copy ? *copy : NULL;
}

static plait_status copy_node(inlining *in, const plait_node *node) {
    plait_value **inputs = PLAIT_NEW(in->s->arena, plait_value *, host->node_input_count(node));
    if (!inputs)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        inputs[i] = copy_of(in, host->node_input(node, i));
    plait_node_spec spec = {.size = sizeof spec,
                            .domain = host->node_op(node)->domain,
                            .op = host->node_op(node)->name,
                            .name = host->node_name(node),
                            .inputs = inputs,
                            .n_inputs = host->node_input_count(node),
                            .n_outputs = host->node_output_count(node),
                            .attrs = host->node_attrs(node),
                            .origin = in->holder};
    const plait_node *copy = host->node_create(in->s->graph, &spec);
    for (int32_t i = 0; copy && i < spec.n_outputs; i++)
        in->copies[host->value_index(host->node_output(node, i))] = host->node_output(copy, i);
    return copy ? PLAIT_OK : PLAIT_FAILED;
}

static bool is_flat(plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph)
        if (holds_graphs(node))
            return false;
    return true;
}

/* An If whose condition is a constant is the branch that it takes. */
plait_status taken_branch(simplifier *s, plait_node *node) {
    double condition;
    if (!plait_constant_scalar(host->node_input(node, 0), &condition))
        return PLAIT_DECLINED;
    plait_graph *branch = plait_attr_graph(node, condition != 0 ? "then_branch" : "else_branch");
    if (!is_flat(branch) || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    inlining in = {s, node, PLAIT_NEW(s->arena, plait_value *, host->graph_value_limit(branch))};
    plait_value **results = PLAIT_NEW(s->arena, plait_value *, host->node_output_count(node));
    if (!in.copies || !results)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < host->graph_input_count(branch); i++)
        in.copies[host->value_index(host->graph_input(branch, i))] = host->node_input(node, 1 + i);
    PLAIT_EACH_NODE (inner, branch)
        PLAIT_TRY(copy_node(&in, inner));
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        results[i] = copy_of(&in, host->graph_output(branch, i));
    return finish(s, node, results);
}
