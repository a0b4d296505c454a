#include "plugins/onnx/changes.h"

#include <string.h>

#include "plugins/onnx/proto.h"
#include "sdk/base/graph.h"

/* `item` is NULL if making it failed. */
static plait_status remember(plait_arena *arena, plait_map *map, const char *name,
                             const void *item) {
    return item ? put_named(arena, map, name, (void *)item) : PLAIT_FAILED;
}

static plait_status list_value(plait_arena *arena, const plait_value *value, changes *c) {
    return value ? remember(arena, &c->types, host->value_name(value), host->value_type(value))
                 : PLAIT_OK;
}

static plait_status list_graph(plait_arena *arena, plait_graph *graph, changes *c) {
    PLAIT_EACH_NODE (node, graph) {
        for (int32_t i = 0; i < host->node_input_count(node); i++)
            PLAIT_TRY(list_value(arena, host->node_input(node, i), c));
        for (int32_t i = 0; i < host->node_output_count(node); i++)
            PLAIT_TRY(list_value(arena, host->node_output(node, i), c));
        if (host->node_output_count(node) > 0)
            PLAIT_TRY(
                remember(arena, &c->nodes, host->value_name(host->node_output(node, 0)), node));
    }
    for (int32_t i = 0; i < host->graph_output_count(graph); i++)
        PLAIT_TRY(remember(arena, &c->types, host->graph_output_name(graph, i),
                           host->value_type(host->graph_output(graph, i))));
    return PLAIT_OK;
}

plait_status list_changes(plait_arena *arena, plait_graph *graph, const plait_new_weight *weights,
                          changes *c) {
    *c = (changes){0};
    PLAIT_TRY(list_graph(arena, graph, c));
    PLAIT_EACH_ROW (plait_new_weight, weight, weights)
        PLAIT_TRY(PLAIT_PUSH(arena, c->replacements, (replacement){weight}));
    for (int32_t i = 0; i < c->replacements.count; i++) {
        const plait_new_weight *weight = c->replacements.at[i].weight;
        plait_type type = plait_type_of(weight->tensor);
        if (get_named(&c->by_name, weight->name))
            return PLAIT_FAIL("two new weights are named '%s'", weight->name);
        PLAIT_TRY(remember(arena, &c->by_name, weight->name, &c->replacements.at[i]));
        PLAIT_TRY(remember(arena, &c->types, weight->name,
                           plait_arena_copy(arena, &type, 1, sizeof type)));
    }
    return PLAIT_OK;
}

replacement *claim(changes *c, span name) {
    replacement *found = plait_map_get(&c->by_name, name.at, name.length);
    if (found && !c->is_surveyed)
        found->places++;
    return found;
}

void end_survey(changes *c) {
    for (int32_t i = 0; i < c->replacements.count; i++)
        if (c->replacements.at[i].places == 0)
            c->replacements.at[i].is_added = c->resizes = true;
    c->is_surveyed = true;
}

const char *parted_input(changes *c, const plait_node *node, int32_t index) {
    const plait_value *input = node && c->is_surveyed ? host->node_input(node, index) : NULL;
    const char *name = input ? host->value_name(input) : "";
    replacement *found = get_named(&c->by_name, name);
    if (!input || !found || found->places > 0)
        return NULL;
    found->uses = host->value_use_count(input);
    found->uses_found++;
    return name;
}

plait_status check_changes(const changes *c) {
    for (int32_t i = 0; i < c->replacements.count; i++) {
        const replacement *r = &c->replacements.at[i];
        if (r->places > 1)
            return PLAIT_FAIL("the file has more than one weight named '%s'", r->weight->name);
        if (r->places == 0 && (r->uses == 0 || r->uses_found != r->uses))
            return PLAIT_FAIL("the file has no weight named '%s', and no place for it",
                              r->weight->name);
    }
    return PLAIT_OK;
}
