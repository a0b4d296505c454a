/* Control flow. */
#include "plugins/ops/shared/rules.h"

static plait_graph *branch(const plait_node *node, bool condition) {
    return plait_attr_graph(node, condition ? "then_branch" : "else_branch");
}

static const plait_type *result_type(const plait_node *node, bool condition, int32_t index) {
    return host->value_type(host->graph_output(branch(node, condition), index));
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
static plait_status if_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_BOOL_SET));
    PLAIT_TRY(plait_need_scalar(call, 0));
    PLAIT_TRY(check_branch(call, true));
    PLAIT_TRY(check_branch(call, false));
    const plait_type *condition = call->inputs[0];
    plait_dim known = condition->n_contents == 1 ? condition->contents[0] : PLAIT_DIM_UNKNOWN;
    for (int32_t i = 0; i < call->n_outputs; i++) {
        const plait_type *a = result_type(call->node, known != false, i);
        const plait_type *b = result_type(call->node, known == true, i);
        plait_type *out = call->outputs[i];
        if (a->dtype && b->dtype && a->dtype != b->dtype)
            return PLAIT_FAIL("the branches give %s and %s as output %d", plait_type_text(a).text,
                              plait_type_text(b).text, i);
        out->dtype = a->dtype ? a->dtype : b->dtype;
        PLAIT_TRY(plait_set_rank(out, a->rank == b->rank ? a->rank : -1));
        for (int32_t axis = 0; axis < out->rank; axis++)
            if (a->dims[axis] == b->dims[axis])
                out->dims[axis] = a->dims[axis];
    }
    return PLAIT_OK;
}

static plait_status if_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_tensor **results = PLAIT_NEW(&arena, const plait_tensor *, run->n_outputs);
    if (!results || !run->call_graph)
        return results ? PLAIT_DECLINED : PLAIT_FAILED;
    if (plait_tensor_count(run->inputs[0]) != 1)
        return PLAIT_FAIL("the condition is %s, but must have one element",
                          plait_tensor_text(run->inputs[0]).text);
    bool condition = plait_load_int(PLAIT_BOOL, run->inputs[0]->data, 0);
    PLAIT_TRY(run->call_graph(run, branch(run->node, condition), run->inputs + 1, results));
    for (int32_t i = 0; i < run->n_outputs; i++) {
        PLAIT_TRY(run->allocate_output(run, i, results[i]->rank, results[i]->dims));
        plait_copy(run->outputs[i], results[i]);
    }
    return PLAIT_OK;
}

const plait_op control_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("If", 1, 1, PLAIT_VARIADIC, .flags = PLAIT_OP_SIZES_ITSELF,
                          .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(GRAPH, "then_branch"),
                                               PLAIT_REQUIRED(GRAPH, "else_branch")),
                          .shape = if_shape, .run = if_run),
    {0},
};
