/* A new node's attributes: checked against its operator's, completed with defaults, and copied. */
#include <string.h>

#include "kernel/graph/graph.h"
#include "sdk/base/deep.h"

static const char *kind_name(int32_t kind) {
    static const char *const kinds[] = {
        "nothing",          "an integer",        "a float",  "a string", "a list of integers",
        "a list of floats", "a list of strings", "a tensor", "a graph"};
    return kinds[kind > 0 && kind < PLAIT_COUNT(kinds) ? kind : 0];
}

static bool is_list(int32_t kind) {
    return kind == PLAIT_ATTR_INTS || kind == PLAIT_ATTR_FLOATS || kind == PLAIT_ATTR_STRINGS;
}

static const void *copy_strings(plait_arena *arena, const char *const *strings, int64_t count) {
    const char **copy = PLAIT_NEW(arena, const char *, count);
    for (int64_t i = 0; copy && i < count; i++)
        if (!(copy[i] = plait_arena_string(arena, strings[i])))
            return NULL;
    return copy;
}

static const void *copy_tensor(plait_arena *arena, const plait_tensor *tensor) {
    if (plait_check_sizes(tensor->dtype, tensor->rank, tensor->dims) != PLAIT_OK)
        return NULL;
    plait_tensor given = plait_tensor_make(tensor->dtype, tensor->rank, tensor->dims, tensor->data);
    void *data = plait_arena_allocate(arena, 1, plait_deep_bytes(&given));
    if (!data)
        return NULL;
    plait_tensor copy = plait_deep_copy(&given, data);
    return plait_arena_copy(arena, &copy, 1, sizeof copy);
}

static const void *take_graph(plait_node *node, plait_graph *graph) {
    if (!graph || graph->family != node->graph->family || graph->depth == 0)
        plait_set_error("its graph was not made for this one");
    else if (graph->owner && !graph->owner->removed)
        plait_set_error("its graph belongs to another node");
    else if (graph->inputs.count < node->n_captures)
        plait_set_error("its graph has fewer inputs than the node passes in");
    else {
        graph->owner = node;
        return graph;
    }
    return NULL;
}

static const void *copy_data(plait_node *node, const plait_attr *attr) {
    plait_arena *arena = graph_arena(node->graph);
    switch (attr->kind) {
    case PLAIT_ATTR_STRING:
        return plait_arena_string(arena, attr->data);
    case PLAIT_ATTR_INTS:
        return plait_arena_copy(arena, attr->data, attr->count, sizeof(int64_t));
    case PLAIT_ATTR_FLOATS:
        return plait_arena_copy(arena, attr->data, attr->count, sizeof(float));
    case PLAIT_ATTR_STRINGS:
        return copy_strings(arena, attr->data, attr->count);
    case PLAIT_ATTR_TENSOR:
        return copy_tensor(arena, attr->data);
    default:
        return take_graph(node, attr_graph(attr));
    }
}

/* An empty list has no kind of its own, so it takes the declared one. */
static plait_status copy_attr(plait_node *node, const plait_attr *attr, int32_t kind,
                              plait_attr *copy) {
    if (attr->kind != kind && !(is_list(kind) && is_list(attr->kind) && attr->count == 0))
        return PLAIT_FAIL("attribute '%s' is %s, but must be %s", attr->name, kind_name(attr->kind),
                          kind_name(kind));
    *copy = (plait_attr){.size = sizeof *copy,
                         .kind = kind,
                         .name = plait_arena_string(graph_arena(node->graph), attr->name),
                         .i = kind == PLAIT_ATTR_INT ? attr->i : 0,
                         .f = kind == PLAIT_ATTR_FLOAT ? attr->f : 0,
                         .count = is_list(kind) ? attr->count : 0};
    bool scalar = kind == PLAIT_ATTR_INT || kind == PLAIT_ATTR_FLOAT;
    if (!copy->name || (!scalar && !(copy->data = copy_data(node, attr))))
        return PLAIT_FAIL_IN("attribute '%s'", attr->name);
    return PLAIT_OK;
}

static int32_t count_rows(const plait_attr *table) {
    int32_t count = 0;
    PLAIT_EACH_ROW (plait_attr, attr, table)
        count++;
    return count;
}

plait_status node_set_attrs(plait_node *node, const plait_attr *given) {
    const plait_attr *declared = node->op->attrs;
    int32_t room = count_rows(declared) + count_rows(given);
    if (room == 0)
        return PLAIT_OK;
    plait_attr *next = PLAIT_NEW(graph_arena(node->graph), plait_attr, room + 1);
    if (!(node->attrs = next))
        return PLAIT_FAILED;

    PLAIT_EACH_ROW (plait_attr, wanted, declared) {
        const plait_attr *attr = plait_attr_find(given, wanted->name);
        if (!attr && wanted->presence == PLAIT_ATTR_REQUIRED)
            return PLAIT_FAIL("attribute '%s' is missing", wanted->name);
        if (attr || wanted->presence == PLAIT_ATTR_DEFAULTED)
            PLAIT_TRY(copy_attr(node, attr ? attr : wanted, wanted->kind, next++));
    }
    PLAIT_EACH_ROW (plait_attr, attr, given) {
        if (plait_attr_find(declared, attr->name))
            continue;
        if (node->op != &group_op) /* a group carries whatever its provider wants */
            return PLAIT_FAIL("it takes no attribute '%s'", attr->name);
        PLAIT_TRY(copy_attr(node, attr, attr->kind, next++));
    }
    return PLAIT_OK;
}
