#include "sdk/provider/nodes.h"

int32_t plait_port_of(const plait_node *node, const plait_value *value) {
    const plait_graph *body = host->node_body(node);
    for (int32_t i = 0; value && i < host->node_input_count(node); i++)
        if (value == (body ? host->graph_input(body, i) : host->node_input(node, i)))
            return i;
    return PLAIT_NO_PORT;
}

plait_node *plait_first_inside(plait_node *node) {
    plait_graph *body = host->node_body(node);
    return body ? host->graph_first(body) : node;
}

bool plait_is_weight(const plait_value *value) {
    return host->value_role(value) == PLAIT_CONSTANT || host->value_role(value) == PLAIT_PARAMETER;
}

bool plait_is_dense_float(const plait_type *type) {
    return type->kind == PLAIT_TENSOR && type->dtype == PLAIT_F32 && type->rank >= 0 &&
           type->storage <= PLAIT_DENSE;
}

bool plait_attr_is_ones(const plait_node *node, const char *name) {
    plait_ints list = plait_attr_ints(node, name);
    for (int32_t i = 0; i < list.count; i++)
        if (list.at[i] != 1)
            return false;
    return true;
}
