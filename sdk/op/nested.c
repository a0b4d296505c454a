#include "sdk/op/nested.h"

/* NULL on failure. */
static plait_graph *copy_graph(plait_builder outer, plait_graph *from, int32_t n_more_inputs) {
    PLAIT_SCOPED_ARENA(arena);
    plait_builder b = {host->graph_create(outer.graph), .phase = outer.phase,
                       .forward_id = outer.forward_id};
    int32_t n_inputs = host->graph_input_count(from), n_outputs = host->graph_output_count(from);
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, n_inputs);
    plait_value **results = PLAIT_NEW(&arena, plait_value *, n_outputs);
    if (!b.graph || !inputs || !results)
        return NULL;
    for (int32_t i = 0; i < n_inputs; i++) {
        const plait_value *input = host->graph_input(from, i);
        inputs[i] =
            host->graph_add_input(b.graph, host->value_name(input), host->value_type(input));
    }
    for (int32_t i = 0; i < n_more_inputs; i++)
        host->graph_add_input(b.graph, NULL, NULL);
    if (plait_build_graph(b, from, inputs, results) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0; i < n_outputs; i++)
        host->graph_add_output(b.graph, host->graph_output_name(from, i), results[i], NULL);
    return b.graph;
}

plait_node *plait_build_like(plait_builder b, const plait_node *node, plait_value *const *inputs,
                             int32_t n_inputs) {
    PLAIT_SCOPED_ARENA(arena);
    PLAIT_ARRAY(plait_attr) attrs = {0};
    int32_t n_more = n_inputs - host->node_input_count(node);
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node)) {
        plait_attr copy = *attr;
        if ((attr->kind == PLAIT_ATTR_GRAPH &&
             !(copy.data = copy_graph(b, (plait_graph *)attr->data, n_more))) ||
            PLAIT_PUSH(&arena, attrs, copy) != PLAIT_OK)
            return NULL;
    }
    if (PLAIT_PUSH(&arena, attrs, (plait_attr){0}) != PLAIT_OK)
        return NULL;
    plait_node_spec spec = {.size = sizeof spec,
                            .domain = host->node_op(node)->domain,
                            .op = host->node_op(node)->name,
                            .name = host->node_name(node),
                            .inputs = inputs,
                            .n_inputs = n_inputs,
                            .n_outputs = host->node_output_count(node),
                            .attrs = attrs.at,
                            .n_captures = host->node_capture_count(node) + n_more,
                            .origin = b.origin,
                            .phase = b.phase ? b.phase : host->node_phase(node),
                            .forward_id = b.phase ? b.forward_id : host->node_forward_id(node)};
    return host->node_create(b.graph, &spec);
}

/* `copies` goes by the index of each value. One that is not yet there is a weight. */
static plait_value *copy_of(plait_builder b, plait_value **copies, const plait_value *value) {
    plait_value **copy = value ? &copies[host->value_index(value)] : NULL;
    if (copy && !*copy)
        *copy = host->graph_share_weight(b.graph, value);
    return copy ? *copy : NULL;
}

plait_status plait_build_graph(plait_builder b, plait_graph *from, plait_value *const *inputs,
                               plait_value **results) {
    PLAIT_SCOPED_ARENA(arena);
    plait_value **copies = PLAIT_NEW(&arena, plait_value *, host->graph_value_limit(from));
    if (!copies)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < host->graph_input_count(from); i++)
        copies[host->value_index(host->graph_input(from, i))] = inputs[i];
    PLAIT_EACH_NODE (node, from) {
        int32_t count = host->node_input_count(node);
        plait_value **operands = PLAIT_NEW(&arena, plait_value *, count);
        for (int32_t i = 0; operands && i < count; i++)
            operands[i] = copy_of(b, copies, host->node_input(node, i));
        const plait_node *copy = operands ? plait_build_like(b, node, operands, count) : NULL;
        if (!copy)
            return PLAIT_FAILED;
        for (int32_t i = 0; i < host->node_output_count(node); i++)
            copies[host->value_index(host->node_output(node, i))] = host->node_output(copy, i);
    }
    for (int32_t i = 0; i < host->graph_output_count(from); i++)
        results[i] = copy_of(b, copies, host->graph_output(from, i));
    return host->graph_status(b.graph);
}
