/* Finds nodes that compute what an earlier one already has. */
#include <string.h>

#include "plugins/simplify/rules.h"

/* Exporters repeat axes, shapes and scalars at each use. Larger constants go by identity. */
enum { SMALL_BYTES = 8 * PLAIT_MAX_CONTENTS };

/* A small tensor's type and elements, as a key. */
typedef struct small_key {
    plait_dtype dtype;
    int32_t rank;
    char bytes[sizeof(plait_dim[PLAIT_MAX_RANK]) + SMALL_BYTES];
} small_key;

static void **small_slot(simplifier *s, plait_map *map, const plait_type *type,
                         const void *elements, size_t length) {
    small_key key = {type->dtype, type->rank};
    size_t dims_length = type->rank * sizeof(plait_dim);
    memcpy(key.bytes, type->dims, dims_length);
    if (length > 0)
        memcpy(key.bytes + dims_length, elements, length);
    return plait_map_slot(s->arena, map, &key, offsetof(small_key, bytes) + dims_length + length);
}

/* A number that two inputs share only if they hold the same bits. */
static plait_status identify(simplifier *s, plait_value *value, uint64_t *identity) {
    *identity = (uintptr_t)value;
    if (!plait_is_constant(value))
        return PLAIT_OK;
    const plait_type *type = host->value_type(value);
    size_t length = element_count(type) * plait_dtype_bytes(type->dtype);
    if (length > SMALL_BYTES || plait_is_pointer(type->dtype))
        return PLAIT_OK;
    const plait_tensor *tensor = host->value_constant(value);
    void **first = tensor ? small_slot(s, &s->constants, type, tensor->data, length) : NULL;
    if (!first)
        return PLAIT_FAILED;
    if (!*first)
        *first = value;
    *identity = (uintptr_t)*first;
    return PLAIT_OK;
}

/* Nodes that it cannot tell apart are told apart by plait_same_attrs. */
static uint64_t hash_attrs(const plait_node *node) {
    uint64_t hash = 0;
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node)) {
        hash = plait_hash(attr->name, strlen(attr->name), hash + attr->i);
        if (attr->kind == PLAIT_ATTR_FLOAT)
            hash = plait_hash(&attr->f, sizeof attr->f, hash);
        else if (attr->kind == PLAIT_ATTR_STRING)
            hash = plait_hash(attr->data, strlen(attr->data), hash);
        else if (attr->kind == PLAIT_ATTR_INTS)
            hash = plait_hash(attr->data, attr->count * sizeof(int64_t), hash);
        else if (attr->kind == PLAIT_ATTR_TENSOR)
            hash = plait_hash(((const plait_tensor *)attr->data)->data,
                              plait_tensor_bytes(attr->data), hash);
    }
    return hash;
}

/* Where the first node that looks like this one is kept. NULL on failure. */
static void **expression_slot(simplifier *s, const plait_node *node) {
    enum { OP, ATTRS, PHASE, OUTPUTS, INPUTS };
    int32_t n_inputs = host->node_input_count(node);
    uint64_t *key = PLAIT_NEW(s->arena, uint64_t, INPUTS + n_inputs);
    if (!key)
        return NULL;
    key[OP] = (uintptr_t)host->node_op(node);
    key[ATTRS] = hash_attrs(node);
    key[PHASE] = host->node_phase(node);
    key[OUTPUTS] = host->node_output_count(node);
    uint64_t *inputs = key + INPUTS;
    for (int32_t i = 0; i < n_inputs; i++)
        if (identify(s, host->node_input(node, i), &inputs[i]) != PLAIT_OK)
            return NULL;
    if (host->node_op(node)->flags & PLAIT_OP_COMMUTATIVE && n_inputs == 2) {
        uint64_t lesser = PLAIT_MIN(inputs[0], inputs[1]);
        inputs[1] = PLAIT_MAX(inputs[0], inputs[1]);
        inputs[0] = lesser;
    }
    return plait_map_slot(s->arena, &s->expressions, key, (INPUTS + n_inputs) * sizeof *key);
}

/* The same pure operator, with the same attributes, on the same inputs. */
plait_status common_subexpression(simplifier *s, plait_node *node) {
    void **slot = expression_slot(s, node);
    if (!slot)
        return PLAIT_FAILED;
    const plait_node *twin = *slot;
    if (!twin || twin == node || !host->node_graph(twin) || !plait_same_attrs(twin, node)) {
        *slot = node;
        return PLAIT_DECLINED;
    }
    plait_value **results = PLAIT_NEW(s->arena, plait_value *, host->node_output_count(node));
    if (!results)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        results[i] = host->node_output(twin, i);
    return may_rewrite(s, node) ? finish(s, node, results) : PLAIT_DECLINED;
}

static bool contents_are_named(const plait_type *type) {
    for (int32_t i = 0; i < type->n_contents; i++)
        if (type->contents[i] == PLAIT_DIM_UNKNOWN)
            return false;
    return type->n_contents >= 0 && plait_type_is_fixed(type);
}

/* Two shape computations whose elements are the same numbers and symbols, wherever they came from.
 * A tensor that only the second one measured is then free to be fused. */
plait_status same_contents(simplifier *s, plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    if (host->node_output_count(node) != 1 || !contents_are_named(type))
        return PLAIT_DECLINED;
    void **slot =
        small_slot(s, &s->contents, type, type->contents, type->n_contents * sizeof(plait_dim));
    if (!slot)
        return PLAIT_FAILED;
    const plait_node *twin = *slot;
    if (twin && twin != node && host->node_graph(twin) &&
        host->node_phase(twin) <= host->node_phase(node))
        return bypass(s, node, host->node_output(twin, 0));
    *slot = node;
    return PLAIT_DECLINED;
}
