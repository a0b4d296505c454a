#include "sdk/base/graph.h"

#include <string.h>

static const plait_type *type_of(const plait_value *value) {
    return value ? host->value_type(value) : NULL;
}

const plait_type *plait_input_type(const plait_node *node, int32_t index) {
    return node ? type_of(host->node_input(node, index)) : NULL;
}

const plait_type *plait_output_type(const plait_node *node, int32_t index) {
    return node ? type_of(host->node_output(node, index)) : NULL;
}

const char *plait_split_op_name(const char *op, plait_text *domain) {
    const char *dot = strrchr(op, '.');
    domain->text[0] = '\0';
    if (dot)
        plait_text_add(domain, "%.*s", (int)(dot - op), op);
    return dot ? dot + 1 : op;
}

bool plait_is_op(const plait_node *node, const char *name) {
    const plait_op *op = node ? host->node_op(node) : NULL;
    size_t length = op && op->domain ? strlen(op->domain) : 0;
    if (length && (strncmp(name, op->domain, length) != 0 || name[length++] != '.'))
        return false;
    return op && strcmp(op->name, name + length) == 0;
}

plait_node *plait_made_by(const plait_value *value, const char *name) {
    plait_node *producer = value ? host->value_producer(value, NULL) : NULL;
    return plait_is_op(producer, name) ? producer : NULL;
}

plait_node *plait_only_user(const plait_value *value) {
    if (!value || host->value_is_output(value) || host->value_use_count(value) == 0)
        return NULL;
    plait_node *user = host->value_user(value, 0, NULL);
    for (int32_t use = 1; use < host->value_use_count(value); use++)
        if (host->value_user(value, use, NULL) != user)
            return NULL;
    return user;
}

bool plait_is_used(const plait_value *value) {
    return value && (host->value_use_count(value) > 0 || host->value_is_output(value));
}

bool plait_graph_trains(plait_graph *graph) {
    PLAIT_EACH_NODE_BACKWARDS (node, graph)
        if (host->node_phase(node) != PLAIT_FORWARD)
            return true;
    return false;
}

bool plait_is_constant(const plait_value *value) {
    return value && host->value_role(value) == PLAIT_CONSTANT;
}

/* Looks at the size first, since asking for a large constant's data may copy it. */
static const plait_tensor *small_constant(const plait_value *value, int64_t most) {
    if (!plait_is_constant(value))
        return NULL;
    const plait_type *type = host->value_type(value);
    return plait_dim_product(NULL, type, 0, type->rank) <= most ? host->value_constant(value)
                                                                : NULL;
}

bool plait_constant_scalar(const plait_value *value, double *number) {
    const plait_tensor *tensor = small_constant(value, 1);
    if (!tensor || plait_tensor_count(tensor) != 1)
        return false;
    *number = plait_load_double(tensor->dtype, tensor->data, 0);
    return true;
}

int32_t plait_constant_ints(const plait_value *value, int64_t *numbers, int32_t capacity) {
    const plait_tensor *tensor = small_constant(value, capacity);
    if (!tensor || !plait_is_integer(tensor->dtype))
        return -1;
    int32_t count = (int32_t)plait_tensor_count(tensor);
    for (int32_t i = 0; i < count; i++)
        numbers[i] = plait_load_int(tensor->dtype, tensor->data, i);
    return count;
}
