/* If, and its gradient. */
#include "plugins/ops/shared/bodies.h"
#include "plugins/ops/shared/replay.h"
#include "sdk/op/nested.h"
#include "sdk/op/rules.h"

static plait_graph *branch(const plait_node *node, bool condition) {
    return plait_attr_graph(node, condition ? "then_branch" : "else_branch");
}

static plait_status check_branch(const plait_shape *call, bool condition) {
    const plait_graph *graph = branch(call->node, condition);
    const char *name = condition ? "then_branch" : "else_branch";
    if (host->graph_input_count(graph) != call->n_inputs - 1)
        return PLAIT_FAIL("%s has inputs of its own", name);
    if (host->graph_output_count(graph) != call->n_outputs)
        return PLAIT_FAIL("it has %d outputs, but %s has %d", call->n_outputs, name,
                          host->graph_output_count(graph));
    return PLAIT_OK;
}

/* An output has what the two branches agree on, or what the one has that is known to be taken. */
static plait_status if_leave(const plait_shape *call, const plait_type *results) {
    const plait_type *condition = call->inputs[0], *then = results;
    const plait_type *otherwise = results + call->n_outputs;
    plait_dim known = condition->n_contents == 1 ? condition->contents[0] : PLAIT_DIM_UNKNOWN;
    for (int32_t i = 0; i < call->n_outputs; i++) {
        *call->outputs[i] = known != false ? then[i] : otherwise[i];
        if (join_types(call->outputs[i], known == true ? &then[i] : &otherwise[i]) != PLAIT_OK)
            return PLAIT_FAIL_IN("output %d of the branches", i);
    }
    return PLAIT_OK;
}

const nesting if_nesting = {"If", .leave = if_leave};

static plait_status if_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_BOOL_SET));
    PLAIT_TRY(plait_need_scalar(call, 0));
    PLAIT_TRY(check_branch(call, true));
    PLAIT_TRY(check_branch(call, false));
    return leave_graphs(call, &if_nesting);
}

static plait_status if_run(const plait_run *run) {
    if (!run->call_graph)
        return PLAIT_DECLINED;
    bool condition = plait_load_int(PLAIT_BOOL, run->inputs[0]->data, 0);
    return run->call_graph(run, branch(run->node, condition), run->inputs + 1, NULL);
}

/* ---- The gradient: see replay.h */

typedef struct {
    plait_arena *arena;
    plait_builder b;
    plait_value *const *output_grads;
    const bool *wanted;
    PLAIT_ARRAY(plait_value *) inputs; /* the forward node's, then the outputs' gradients */
} backward_if;

/* NULL on failure. */
static plait_graph *backward_branch(const backward_if *g, bool condition) {
    plait_node *node = g->b.origin;
    int32_t n_forward = host->node_input_count(node), n_results = host->node_output_count(node);
    plait_builder b = backward_graph(node);
    plait_value **inputs = PLAIT_NEW(g->arena, plait_value *, g->inputs.count);
    plait_value **results = PLAIT_NEW(g->arena, plait_value *, n_results);
    plait_value **grads = PLAIT_NEW(g->arena, plait_value *, n_results);
    plait_value **asked = PLAIT_NEW(g->arena, plait_value *, n_forward);
    if (!b.graph || !inputs || !results || !grads || !asked)
        return NULL;
    int32_t n_wanted = 0;
    for (int32_t i = 1; i < g->inputs.count; i++) {
        inputs[i] = host->graph_add_input(b.graph, NULL, host->value_type(g->inputs.at[i]));
        if (i < n_forward && g->wanted[i])
            asked[++n_wanted] = inputs[i];
    }
    if (plait_build_graph(b, branch(node, condition), inputs + 1, results) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0, next = n_forward; i < n_results; i++) {
        grads[i] = g->output_grads[i] ? inputs[next++] : NULL;
        /* What reads this result could not take it, so no run that comes this far took the branch.
         */
        if (grads[i] &&
            plait_shapes_differ(host->value_type(grads[i]), host->value_type(results[i])))
            grads[i] = NULL;
    }
    if (ask_gradients(b, results, grads, n_results, asked, n_wanted) != PLAIT_OK)
        return NULL;
    for (int32_t i = 1; i <= n_wanted; i++)
        host->graph_add_output(b.graph, NULL, asked[i], NULL);
    return b.graph;
}

static plait_status if_gradient(plait_node *node, plait_value *const *output_grads,
                                const bool *wanted, plait_value **input_grads) {
    PLAIT_TRY(need_repeatable(node));
    PLAIT_SCOPED_ARENA(arena);
    backward_if g = {&arena, plait_builder_backward(node), output_grads, wanted};
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        PLAIT_TRY(PLAIT_PUSH(&arena, g.inputs, host->node_input(node, i)));
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (output_grads[i])
            PLAIT_TRY(PLAIT_PUSH(&arena, g.inputs, output_grads[i]));
    plait_graph *then = backward_branch(&g, true), *otherwise = backward_branch(&g, false);
    if (!then || !otherwise)
        return PLAIT_FAILED;
    plait_node_spec spec = {.size = sizeof spec,
                            .op = "If",
                            .inputs = g.inputs.at,
                            .n_inputs = g.inputs.count,
                            .n_outputs = host->graph_output_count(then),
                            .attrs =
                                PLAIT_ATTRS(PLAIT_ATTR(GRAPH, "then_branch", .data = then),
                                            PLAIT_ATTR(GRAPH, "else_branch", .data = otherwise)),
                            .n_captures = g.inputs.count - 1,
                            .origin = node,
                            .phase = PLAIT_BACKWARD,
                            .forward_id = g.b.forward_id};
    const plait_node *backward = host->node_create(g.b.graph, &spec);
    for (int32_t i = 1, k = 0; backward && i < host->node_input_count(node); i++)
        input_grads[i] = wanted[i] ? host->node_output(backward, k++) : NULL;
    return PLAIT_OK;
}

const plait_op control_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("If", 1, 1, PLAIT_VARIADIC, .flags = PLAIT_OP_SIZES_ITSELF,
                          .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(GRAPH, "then_branch"),
                                               PLAIT_REQUIRED(GRAPH, "else_branch")),
                          .shape = if_shape, .run = if_run, .gradient = if_gradient),
    {0},
};
