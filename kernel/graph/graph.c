/* A graph's life, and its inputs, outputs and constants. */
#include "kernel/graph/graph.h"

#include <string.h>

plait_graph *graph_create_root(module *m) {
    plait_arena arena = {0};
    graph_family *family = PLAIT_NEW(&arena, graph_family, 1);
    plait_graph *graph = family ? PLAIT_NEW(&arena, plait_graph, 1) : NULL;
    if (!graph) {
        plait_arena_free(&arena);
        return NULL;
    }
    *family = (graph_family){.arena = arena, .module = m, .symbols.arena = &family->arena};
    graph->family = family;
    return graph;
}

void graph_destroy(plait_graph *root) {
    if (!root)
        return;
    graph_family *family = root->family;
    for (int32_t i = 0; i < family->holders.count; i++)
        weight_release(family->holders.at[i]->weight);
    plait_arena_free(&family->nodes);
    plait_arena arena = family->arena;
    plait_arena_free(&arena);
}

plait_graph *graph_create(plait_graph *parent) {
    parent->family->has_nested_graphs = true;
    if (parent->family->failed)
        return NULL;
    if (parent->depth == MAX_NESTING) {
        graph_record(parent, PLAIT_FAIL("graphs are nested past the limit of %d", MAX_NESTING));
        return NULL;
    }
    plait_graph *graph = graph_allocate(parent, sizeof *graph);
    if (graph)
        *graph = (plait_graph){.family = parent->family, .depth = parent->depth + 1};
    return graph_made(parent, graph);
}

plait_status graph_status(const plait_graph *graph) {
    return graph->family->failed ? PLAIT_FAILED : PLAIT_OK;
}

plait_status graph_record(plait_graph *graph, plait_status status) {
    graph->family->failed |= status == PLAIT_FAILED;
    graph->family->is_verified = false;
    return status;
}

void *graph_made(plait_graph *graph, void *result) {
    graph_record(graph, result ? PLAIT_OK : PLAIT_FAILED);
    return result;
}

void *graph_allocate(plait_graph *graph, size_t bytes) {
    return plait_arena_allocate(graph_arena(graph), 1, bytes);
}

static plait_status make_input(plait_value *value, const plait_type *type) {
    plait_graph *graph = value->graph;
    if (type && type_accept(type, &value->type) != PLAIT_OK)
        return PLAIT_FAIL_IN("input '%s'", value->name);
    type_name_unknowns(graph, &value->type);
    value->is_input = true;
    value->position = graph->inputs.count;
    return PLAIT_PUSH(graph_arena(graph), graph->inputs, value);
}

plait_value *graph_add_input(plait_graph *graph, const char *name, const plait_type *type) {
    plait_value *value = value_create(graph, name);
    return value && graph_record(graph, make_input(value, type)) == PLAIT_OK ? value : NULL;
}

static plait_status add_output(plait_graph *graph, const char *name, plait_value *value,
                               const plait_type *declared) {
    if (!value || value->graph != graph)
        return PLAIT_FAIL("output '%s' is not a value of its graph", name);
    plait_arena *arena = graph_arena(graph);
    plait_type *kept = declared ? PLAIT_NEW(arena, plait_type, 1) : NULL;
    graph_result result = {plait_arena_string(arena, name), value, kept};
    if (!result.name || (declared && (!kept || type_accept(declared, kept) != PLAIT_OK)))
        return PLAIT_FAIL_IN("output '%s'", name);
    PLAIT_TRY(PLAIT_PUSH(arena, graph->outputs, result));
    graph_result *place = &graph->outputs.at[graph_result_count(graph) - 1];
    memmove(place + 1, place, graph->n_updates * sizeof *place);
    *place = result;
    value->times_output++;
    return PLAIT_OK;
}

plait_status graph_add_output(plait_graph *graph, const char *name, plait_value *value,
                              const plait_type *declared) {
    PLAIT_TRY(graph_status(graph));
    return graph_record(graph, add_output(graph, name ? name : "", value, declared));
}

plait_status graph_remove_output(plait_graph *graph, int32_t index) {
    PLAIT_TRY(graph_status(graph));
    if (index < 0 || index >= graph->outputs.count || !graph->family->is_source)
        return graph_record(graph, PLAIT_FAIL("output %d cannot be removed", index + 1));
    graph_result *gone = &graph->outputs.at[index];
    gone->value->times_output--;
    if (gone->updates) {
        gone->updates->is_updated = false;
        graph->n_updates--;
    }
    memmove(gone, gone + 1, (--graph->outputs.count - index) * sizeof *gone);
    return PLAIT_OK;
}

static plait_status add_update(plait_graph *graph, plait_value *parameter, plait_value *value) {
    if (!parameter || parameter->graph != graph || value_role(parameter) != PLAIT_PARAMETER ||
        graph->depth > 0)
        return PLAIT_FAIL("only a parameter of the model's own graph can be updated");
    if (parameter->is_updated)
        return PLAIT_FAIL("'%s' is updated twice", parameter->name);
    if (!value || value->graph != graph)
        return PLAIT_FAIL("the update of '%s' is not a value of its graph", parameter->name);
    graph_result result = {.name = parameter->name, .value = value, .updates = parameter};
    PLAIT_TRY(PLAIT_PUSH(graph_arena(graph), graph->outputs, result));
    parameter->is_updated = true;
    value->times_output++;
    graph->n_updates++;
    return PLAIT_OK;
}

plait_status graph_add_update(plait_graph *graph, plait_value *parameter, plait_value *value) {
    PLAIT_TRY(graph_status(graph));
    return graph_record(graph, add_update(graph, parameter, value));
}

static plait_value *add_weight(plait_graph *graph, const char *name, weight *w) {
    plait_value *value = value_create(graph, name);
    return value && graph_record(graph, value_hold(value, w)) == PLAIT_OK ? value : NULL;
}

plait_value *graph_add_constant(plait_graph *graph, const char *name, const plait_tensor *tensor,
                                int32_t data_mode) {
    weight *w = graph_made(graph, weight_create(graph->family->module, tensor, data_mode));
    plait_value *value = w ? add_weight(graph, name, w) : NULL;
    weight_release(w);
    return value;
}

plait_value *graph_share_weight(plait_graph *graph, const plait_value *value) {
    if (value && value->weight)
        return add_weight(graph, value->name, value->weight);
    if (!graph->family->failed)
        graph_record(graph, PLAIT_FAIL("only a constant or a parameter can be shared"));
    return NULL;
}

static bool is_alive(const plait_graph *graph) {
    for (; graph->owner; graph = graph->owner->graph)
        if (graph->owner->removed)
            return false;
    return graph->depth == 0;
}

void graph_collect_weights(plait_graph *root) {
    graph_family *family = root->family;
    int32_t kept = 0;
    for (int32_t i = 0; i < family->holders.count; i++) {
        plait_value *value = family->holders.at[i];
        bool used = value->uses.count > 0 || value->times_output > 0 || value->is_input ||
                    value->is_updated;
        if (used && is_alive(value->graph)) {
            family->holders.at[kept++] = value;
        } else {
            weight_release(value->weight);
            value->weight = NULL;
        }
    }
    family->holders.count = kept;
}
