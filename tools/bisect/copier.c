#include "tools/bisect/copier.h"

plait_value *plait_borrow_constant(plait_graph *graph, const char *name,
                                   const plait_tensor *tensor) {
    return tensor ? host->graph_add_constant(graph, name, tensor, PLAIT_DATA_BORROW) : NULL;
}

plait_status plait_copier_start(plait_copier *c, plait_arena *arena, plait_graph *to,
                                plait_graph *from) {
    *c = (plait_copier){arena, to, PLAIT_NEW(arena, plait_value *, host->graph_value_limit(from))};
    return c->graph && c->images ? PLAIT_OK : PLAIT_FAILED;
}

plait_value *plait_copy_of(plait_copier *c, const plait_value *value) {
    plait_value **image = &c->images[host->value_index(value)];
    if (!*image)
        *image =
            plait_borrow_constant(c->graph, host->value_name(value), host->value_constant(value));
    return *image;
}

/* Symbols are one model's own. */
static plait_type without_symbols(plait_type type) {
    type.n_contents = -1;
    for (int32_t axis = 0; axis < type.rank; axis++)
        type.dims[axis] =
            plait_dim_is_number(type.dims[axis]) ? type.dims[axis] : PLAIT_DIM_UNKNOWN;
    return type;
}

static plait_graph *copy_nested(const plait_copier *outer, plait_graph *from) {
    plait_copier c;
    if (plait_copier_start(&c, outer->arena, host->graph_create(outer->graph), from) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0; i < host->graph_input_count(from); i++) {
        const plait_value *input = host->graph_input(from, i);
        plait_type type = without_symbols(*host->value_type(input));
        c.images[host->value_index(input)] =
            host->graph_add_input(c.graph, host->value_name(input), &type);
    }
    PLAIT_EACH_NODE (node, from)
        if (plait_copy_node(&c, node) != PLAIT_OK)
            return NULL;
    for (int32_t i = 0; i < host->graph_output_count(from); i++)
        host->graph_add_output(c.graph, host->graph_output_name(from, i),
                               plait_copy_of(&c, host->graph_output(from, i)), NULL);
    return host->graph_status(c.graph) == PLAIT_OK ? c.graph : NULL;
}

plait_status plait_copy_node(plait_copier *c, const plait_node *node) {
    PLAIT_ARRAY(plait_value *) inputs = {0};
    PLAIT_ARRAY(plait_attr) attrs = {0};
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        PLAIT_TRY(PLAIT_PUSH(c->arena, inputs, input ? plait_copy_of(c, input) : NULL));
    }
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node)) {
        plait_attr copy = *attr;
        if (attr->kind == PLAIT_ATTR_GRAPH &&
            !(copy.data = copy_nested(c, (plait_graph *)attr->data)))
            return PLAIT_FAILED;
        PLAIT_TRY(PLAIT_PUSH(c->arena, attrs, copy));
    }
    PLAIT_TRY(PLAIT_PUSH(c->arena, attrs, (plait_attr){0}));
    plait_node_spec spec = {.size = sizeof spec,
                            .domain = host->node_op(node)->domain,
                            .op = host->node_op(node)->name,
                            .name = host->node_name(node),
                            .inputs = inputs.at,
                            .n_inputs = inputs.count,
                            .n_outputs = host->node_output_count(node),
                            .attrs = attrs.at,
                            .n_captures = host->node_capture_count(node)};
    const plait_node *copy = host->node_create(c->graph, &spec);
    for (int32_t i = 0; copy && i < spec.n_outputs; i++) {
        const plait_value *output = host->node_output(node, i);
        c->images[host->value_index(output)] = host->node_output(copy, i);
        PLAIT_TRY(host->value_set_name(host->node_output(copy, i), host->value_name(output)));
    }
    return copy ? PLAIT_OK : PLAIT_FAILED;
}
