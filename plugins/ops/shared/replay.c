#include "plugins/ops/shared/replay.h"

#include "sdk/op/compose.h"
#include "sdk/op/gradient.h"
#include "sdk/op/nested.h"

/* Outside training, a Dropout is so only in name. */
static bool is_impure(const plait_node *node) {
    if (!plait_is_op(node, "Dropout"))
        return host->node_op(node)->flags & PLAIT_OP_IMPURE;
    return host->node_input(node, 2) && !is_number(host->node_input(node, 2), 0);
}

plait_status need_repeatable(const plait_node *node) {
    if (is_impure(node))
        return PLAIT_FAIL("its gradient runs its graph again, where %s would give other numbers",
                          host->node_op(node)->name);
    PLAIT_EACH_GRAPH (graph, node)
        PLAIT_EACH_NODE (inner, graph)
            PLAIT_TRY(need_repeatable(inner));
    return PLAIT_OK;
}

plait_builder backward_graph(plait_node *node) {
    return (plait_builder){host->graph_create(host->node_graph(node)), NULL, host->node_name(node),
                           PLAIT_BACKWARD, host->node_id(node)};
}

/* They are the gradients of the sum of each result times its own. That has the result's shape if
 * the graph runs at all, though its type may be that of another branch. */
plait_status ask_gradients(plait_builder b, plait_value *const *results, plait_value *const *grads,
                           int32_t n_results, plait_value **asked, int32_t n_asked) {
    asked[0] = plait_build_scalar(b, PLAIT_F64, 0);
    for (int32_t i = 0; i < n_results; i++)
        if (grads[i]) {
            plait_value *terms = MAKE(Mul, results[i], plait_reshape_like(b, grads[i], results[i]));
            plait_value *sum =
                PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), terms);
            asked[0] = MAKE(Add, asked[0], plait_cast_to(b, sum, PLAIT_F64));
        }
    const plait_node *request =
        plait_build_node(b, "plait.Gradient", NULL, asked, 1 + n_asked, n_asked);
    for (int32_t i = 0; request && i < n_asked; i++)
        asked[1 + i] = host->node_output(request, i);
    return request ? PLAIT_OK : PLAIT_FAILED;
}
