/* A product of half floats computes in float32 and rounds once, so it is one of float32 between
 * casts. */
#include "plugins/gemm/pass.h"
#include "plugins/gemm/product.h"
#include "sdk/op/compose.h"

enum { MOST_USES = 16 };

/* Siblings share the cast of their input, so that they can still be merged. */
static plait_value *shared_widening(plait_builder b, plait_value *x, int32_t first_new) {
    for (int32_t use = 0;
         x && !plait_is_weight(x) && use < PLAIT_MIN(host->value_use_count(x), MOST_USES); use++) {
        plait_node *user = host->value_user(x, use, NULL);
        if (plait_is_op(user, "Cast") && plait_output_type(user, 0)->dtype == PLAIT_F32 &&
            host->node_index(user) >= first_new &&
            host->node_phase(user) == host->node_phase(b.origin))
            return host->node_output(user, 0);
    }
    return widened(b, x);
}

plait_status widen_products(plait_graph *graph) {
    plait_status result = PLAIT_UNCHANGED;
    int32_t first_new = host->graph_node_limit(graph);
    for (plait_node *node = host->graph_first(graph), *next; node; node = next) {
        next = host->node_next(node);
        const plait_type *type = plait_output_type(node, 0);
        if (!(plait_is_op(node, "MatMul") || plait_is_op(node, "Gemm")) ||
            !plait_is_half(type->dtype) || type->device > PLAIT_CPU ||
            !host->may_rewrite(node, "widen"))
            continue;
        plait_builder b = plait_builder_at(node);
        plait_value *inputs[3], *y;
        for (int32_t i = 0; i < PLAIT_COUNT(inputs); i++)
            inputs[i] = shared_widening(b, host->node_input(node, i), first_new);
        PLAIT_TRY(give(b, &y, 0,
                       plait_build(b, host->node_op(node)->name, host->node_attrs(node), inputs,
                                   host->node_input_count(node))));
        PLAIT_TRY(plait_replace_node(node, &y));
        result = PLAIT_OK;
    }
    return result;
}
