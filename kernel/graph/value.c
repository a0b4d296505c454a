/* Values: their names, the weights that they stand for, and replacing one with another. */
#include "kernel/graph/graph.h"

plait_value *value_create(plait_graph *graph, const char *name) {
    if (graph->family->failed)
        return NULL;
    plait_value *value = graph_made(graph, graph_allocate(graph, sizeof *value));
    if (!value)
        return NULL;
    value->graph = graph;
    value->index = graph->value_limit++;
    value->type = PLAIT_UNKNOWN_TYPE;
    return value_set_name(value, name) == PLAIT_OK ? value : NULL;
}

plait_status value_set_name(plait_value *value, const char *name) {
    const char *copy = name && *name ? plait_arena_string(graph_arena(value->graph), name) : "";
    if (!copy)
        return graph_record(value->graph, PLAIT_FAILED);
    value->name = copy;
    return PLAIT_OK;
}

plait_status value_hold(plait_value *value, weight *w) {
    if (value->weight == w)
        return PLAIT_UNCHANGED;
    if (!value->weight)
        PLAIT_TRY(PLAIT_PUSH(graph_arena(value->graph), value->graph->family->holders, value));
    weight_release(value->weight);
    value->weight = weight_retain(w);
    plait_tensor tensor = weight_unaligned(w);
    value->type = plait_type_of(&tensor);
    if (!w->is_parameter)
        type_carry(&value->type, &tensor);
    return PLAIT_OK;
}

plait_status value_make_parameter(plait_value *value) {
    PLAIT_TRY(graph_status(value->graph));
    if (value_role(value) == PLAIT_PARAMETER)
        return PLAIT_UNCHANGED;
    if (!value->weight || value->weight->is_source || !value->graph->family->is_source)
        return graph_record(value->graph,
                            PLAIT_FAIL("'%s' cannot become a parameter", value->name));
    value->type.n_contents = -1;
    value->graph->family->has_new_parameters = true;
    return graph_record(value->graph, weight_make_parameter(value->weight));
}

void value_discard(plait_value *value) {
    if (!value || value_role(value) != PLAIT_CONSTANT || value->uses.count > 0 ||
        value->times_output > 0 || value->is_input)
        return;
    /* The graph as it was read still holds a weight from the file, but needs no copy of it. */
    if (value->weight->borrowed)
        weight_trim(value->weight);
    weight_release(value->weight);
    value->weight = NULL;
}

int32_t value_role(const plait_value *value) {
    if (value->weight)
        return value->weight->is_parameter ? PLAIT_PARAMETER : PLAIT_CONSTANT;
    return value->is_input ? PLAIT_INPUT : PLAIT_COMPUTED;
}

const plait_tensor *value_constant(const plait_value *value) {
    return value_role(value) == PLAIT_CONSTANT ? weight_aligned(value->weight) : NULL;
}

static void move_outputs(plait_value *old, plait_value *value) {
    plait_graph *graph = old->graph;
    for (int32_t i = 0; old->times_output > 0 && i < graph->outputs.count; i++)
        if (graph->outputs.at[i].value == old) {
            graph->outputs.at[i].value = value;
            old->times_output--;
            value->times_output++;
        }
}

static plait_status replace(plait_value *old, plait_value *value) {
    if (!value || value->graph != old->graph)
        return PLAIT_FAIL("'%s' can be replaced only by a value of its own graph", old->name);
    if (value_refine(value, &old->type) == PLAIT_FAILED)
        return PLAIT_FAIL_IN("replacing '%s'", old->name);
    /* Downwards, because a use that goes is filled by the last one. */
    for (int32_t i = old->uses.count - 1; i >= 0; i--)
        if (old->uses.at[i].node != value->producer)
            PLAIT_TRY(node_set_input(old->uses.at[i].node, old->uses.at[i].position, value));
    move_outputs(old, value);
    if (!*value->name)
        value->name = old->name;
    if (value->producer && old->producer)
        PLAIT_TRY(node_add_sources(value->producer, old->producer->sources));
    return PLAIT_OK;
}

plait_status value_replace(plait_value *old, plait_value *value) {
    PLAIT_TRY(graph_status(old->graph));
    return old == value ? PLAIT_OK : graph_record(old->graph, replace(old, value));
}
