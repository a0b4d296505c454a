/* Expands softmax, normalisations and their like, if all that they become can be fused. */
#include "sdk/base/build.h"
#include "sdk/fuse/choose.h"

static bool is_worth_expanding(const plait_fusion *how, const plait_node *node) {
    const plait_op *op = host->node_op(node);
    const plait_type *input = plait_input_type(node, 0);
    if (!op->expand || op->flags & PLAIT_OP_IMPURE || !input || !plait_may_fuse(how->rules, node) ||
        plait_is_op(node, "plait.Gradient"))
        return false;
    if (op->expr)
        return how->expands_all && host->node_input_count(node) > how->rules->most_inputs;
    return how->expands_all ||
           (plait_is_float(input->dtype) && plait_is_used(host->node_output(node, 0)) &&
            plait_same_shape(input, plait_output_type(node, 0)));
}

/* The new nodes stand just before the one that they were made from. */
static bool is_fusable_expansion(const plait_fusion *how, const plait_node *node,
                                 int32_t first_new) {
    for (const plait_node *part = host->node_prev(node);
         part && host->node_index(part) >= first_new; part = host->node_prev(part)) {
        plait_role role = plait_role_of(how->rules, part);
        bool is_free = host->node_op(part)->view || plait_is_shape_arithmetic(part);
        if (role == PLAIT_ROLE_FOLD ? !how->fuses_rows : role == PLAIT_ROLE_NONE && !is_free)
            return false;
    }
    return true;
}

static plait_status pass_on_device(const plait_node *node, int32_t first_new) {
    plait_type placed = PLAIT_UNKNOWN_TYPE;
    placed.device = plait_output_type(node, 0)->device;
    for (const plait_node *part = host->node_prev(node);
         placed.device && part && host->node_index(part) >= first_new; part = host->node_prev(part))
        for (int32_t k = 0; !plait_is_shape_arithmetic(part) && k < host->node_output_count(part);
             k++)
            PLAIT_TRY(host->value_refine(host->node_output(part, k), &placed));
    return PLAIT_OK;
}

static plait_status try_expansion(const plait_fusion *how, plait_arena *arena, plait_node *node) {
    int32_t n_outputs = host->node_output_count(node);
    int32_t first_new = host->graph_node_limit(host->node_graph(node));
    plait_value **results = PLAIT_NEW(arena, plait_value *, n_outputs);
    plait_status status = results ? host->node_op(node)->expand(node, results) : PLAIT_FAILED;
    if (status != PLAIT_OK)
        return status == PLAIT_DECLINED ? PLAIT_UNCHANGED : status;
    PLAIT_TRY(host->graph_status(host->node_graph(node)));

    bool expands = is_fusable_expansion(how, node, first_new) && host->may_rewrite(node, "expand");
    if (expands) {
        PLAIT_TRY(pass_on_device(node, first_new));
        PLAIT_TRY(plait_replace_node(node, results));
    }
    for (int32_t k = 0; k < n_outputs; k++) {
        plait_node *maker = results[k] ? host->value_producer(results[k], NULL) : NULL;
        if (maker && host->node_graph(maker))
            PLAIT_TRY(plait_prune(maker));
    }
    return expands ? PLAIT_OK : PLAIT_UNCHANGED;
}

plait_status plait_expand_for_fusion(const plait_fusion *how, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    plait_status result = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, graph) {
        plait_status status =
            is_worth_expanding(how, node) ? try_expansion(how, &arena, node) : result;
        PLAIT_TRY(status);
        result = PLAIT_MIN(result, status);
    }
    return result;
}
