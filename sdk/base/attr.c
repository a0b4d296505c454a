#include "sdk/base/attr.h"

#include <string.h>

#include "sdk/base/tensor.h"

const plait_attr *plait_attr_find(const plait_attr *table, const char *name) {
    PLAIT_EACH_ROW (plait_attr, attr, table)
        if (strcmp(attr->name, name) == 0)
            return attr;
    return NULL;
}

const plait_attr *plait_attr_of(const plait_node *node, const char *name) {
    return plait_attr_find(host->node_attrs(node), name);
}

static const plait_attr *or_empty(const plait_node *node, const char *name) {
    static const plait_attr empty;
    const plait_attr *attr = plait_attr_of(node, name);
    return attr ? attr : &empty;
}

int64_t plait_attr_int(const plait_node *node, const char *name) {
    return or_empty(node, name)->i;
}

double plait_attr_float(const plait_node *node, const char *name) {
    return or_empty(node, name)->f;
}

const char *plait_attr_string(const plait_node *node, const char *name) {
    const char *text = or_empty(node, name)->data;
    return text ? text : "";
}

plait_ints plait_attr_ints(const plait_node *node, const char *name) {
    const plait_attr *attr = or_empty(node, name);
    return (plait_ints){attr->data, (int32_t)attr->count};
}

plait_graph *plait_attr_graph(const plait_node *node, const char *name) {
    return (plait_graph *)or_empty(node, name)->data;
}

static bool same_bytes(const void *a, const void *b, size_t length) {
    return length == 0 || memcmp(a, b, length) == 0;
}

static bool same_strings(const char *const *a, const char *const *b, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (strcmp(a[i], b[i]) != 0)
            return false;
    return true;
}

static bool same_tensor(const plait_tensor *a, const plait_tensor *b) {
    return a->dtype == b->dtype && plait_same_dims(a, b) &&
           same_bytes(a->data, b->data, plait_tensor_bytes(a));
}

static bool same_attr(const plait_attr *a, const plait_attr *b) {
    if (!b || a->kind != b->kind || a->count != b->count)
        return false;
    switch (a->kind) {
    case PLAIT_ATTR_INT:
        return a->i == b->i;
    case PLAIT_ATTR_FLOAT:
        return same_bytes(&a->f, &b->f, sizeof a->f);
    case PLAIT_ATTR_STRING:
        return strcmp(a->data, b->data) == 0;
    case PLAIT_ATTR_INTS:
        return same_bytes(a->data, b->data, a->count * sizeof(int64_t));
    case PLAIT_ATTR_FLOATS:
        return same_bytes(a->data, b->data, a->count * sizeof(float));
    case PLAIT_ATTR_STRINGS:
        return same_strings(a->data, b->data, a->count);
    case PLAIT_ATTR_TENSOR:
        return same_tensor(a->data, b->data);
    default:
        return false;
    }
}

static bool all_found_in(const plait_node *node, const plait_node *other) {
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node))
        if (!same_attr(attr, plait_attr_of(other, attr->name)))
            return false;
    return true;
}

bool plait_same_attrs(const plait_node *a, const plait_node *b) {
    return all_found_in(a, b) && all_found_in(b, a);
}
