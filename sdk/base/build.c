#include "sdk/base/build.h"

#include "sdk/base/arena.h"

plait_node *plait_build_node(plait_builder builder, const char *op, const plait_attr *attrs,
                             plait_value *const *inputs, int32_t n_inputs, int32_t n_outputs) {
    plait_text domain;
    const char *name = plait_split_op_name(op, &domain);
    plait_node_spec spec = {.size = sizeof spec,
                            .domain = domain.text,
                            .op = name,
                            .name = builder.name,
                            .inputs = inputs,
                            .n_inputs = n_inputs,
                            .n_outputs = n_outputs,
                            .attrs = attrs,
                            .origin = builder.origin,
                            .phase = builder.phase,
                            .forward_id = builder.forward_id};
    return host->node_create(builder.graph, &spec);
}

plait_value *plait_build(plait_builder builder, const char *op, const plait_attr *attrs,
                         plait_value *const *inputs, int32_t n_inputs) {
    plait_node *node = plait_build_node(builder, op, attrs, inputs, n_inputs, 1);
    return node ? host->node_output(node, 0) : NULL;
}

plait_value *plait_build_scalar(plait_builder builder, plait_dtype dtype, double number) {
    if (plait_is_pointer(dtype)) /* no number is a string or a list: its reader will refuse it */
        dtype = PLAIT_F64;
    uint64_t element = 0;
    plait_store_double(dtype, &element, 0, number);
    plait_tensor tensor = plait_tensor_make(dtype, 0, NULL, &element);
    return host->graph_add_constant(builder.graph, NULL, &tensor, PLAIT_DATA_COPY);
}

plait_value *plait_build_ints(plait_builder builder, const int64_t *numbers, int32_t count) {
    plait_tensor tensor = plait_tensor_make(PLAIT_I64, 1, &(int64_t){count}, (void *)numbers);
    return host->graph_add_constant(builder.graph, NULL, &tensor, PLAIT_DATA_COPY);
}

static plait_status prune(plait_node *node, bool is_replaced);

plait_status plait_replace_node(plait_node *node, plait_value *const *results) {
    PLAIT_TRY(host->graph_status(host->node_graph(node)));
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (results[i])
            PLAIT_TRY(host->value_replace(host->node_output(node, i), results[i]));
    return prune(node, true);
}

/* An impure node's effect is needed, unless what replaced it has taken that over. */
static bool is_dead(const plait_node *node, bool is_replaced) {
    if (!node || !host->node_graph(node) ||
        (!is_replaced && host->node_op(node)->flags & PLAIT_OP_IMPURE))
        return false;
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (plait_is_used(host->node_output(node, i)))
            return false;
    return true;
}

static plait_status prune(plait_node *node, bool is_replaced) {
    PLAIT_SCOPED_ARENA(arena);
    PLAIT_ARRAY(plait_node *) suspects = {0};
    PLAIT_TRY(PLAIT_PUSH(&arena, suspects, node));
    while (suspects.count > 0) {
        plait_node *suspect = suspects.at[--suspects.count];
        if (!is_dead(suspect, is_replaced && suspect == node))
            continue;
        for (int32_t i = 0; i < host->node_input_count(suspect); i++) {
            const plait_value *input = host->node_input(suspect, i);
            if (input)
                PLAIT_TRY(PLAIT_PUSH(&arena, suspects, host->value_producer(input, NULL)));
        }
        PLAIT_TRY(host->node_remove(suspect));
    }
    return PLAIT_OK;
}

plait_status plait_prune(plait_node *node) {
    return prune(node, false);
}
