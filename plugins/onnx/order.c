/* Checks that each name has one definition, finds what nested graphs take from outside, and sorts
 * the nodes. A file that is in order keeps its order. */
#include <string.h>

#include "plugins/onnx/reader.h"

typedef struct visit {
    node_proto *node;
    enum { UNSEEN, OPEN, PLACED } state;
    int32_t next_name; /* among its inputs, then its captures */
} visit;

typedef struct sorter {
    plait_arena *arena;
    graph_proto *graph;
    plait_map definitions; /* from a name to the visit of its node */
    visit given;           /* stands for the node of an input or initializer */
    int32_t n_placed;
    PLAIT_ARRAY(visit *) open;

    /* Where names from outside go: the node that holds this graph, or NULL. */
    node_proto *holder;
    plait_map *captured;
} sorter;

static plait_status sort_nodes(sorter *s);

/* An initializer may also be listed as an input. */
static plait_status define(sorter *s, const char *name, visit *by) {
    void **definition = plait_map_slot(s->arena, &s->definitions, name, strlen(name));
    if (!definition)
        return PLAIT_FAILED;
    if (*definition && by != &s->given && name[0])
        return PLAIT_FAIL("the value '%s' is defined twice", name);
    *definition = by;
    return PLAIT_OK;
}

static plait_status capture(sorter *s, const char *name) {
    if (!s->holder)
        return PLAIT_FAIL("the value '%s' is used, but nothing defines it", name);
    void **seen = plait_map_slot(s->arena, s->captured, name, strlen(name));
    if (!seen)
        return PLAIT_FAILED;
    if (*seen)
        return PLAIT_OK;
    *seen = s->holder;
    return PLAIT_PUSH(s->arena, s->holder->captures, name);
}

/* Sees to it that the value comes before whatever is open. */
static plait_status need(sorter *s, const char *name) {
    visit *definition = plait_map_get(&s->definitions, name, strlen(name));
    if (!definition)
        return capture(s, name);
    if (definition->state == OPEN)
        return PLAIT_FAIL("the graph has a cycle: the value '%s' depends on itself", name);
    if (definition->state == PLACED)
        return PLAIT_OK;
    definition->state = OPEN;
    return PLAIT_PUSH(s->arena, s->open, definition);
}

/* Depth first, on a stack of its own, since a graph may be very deep. */
static plait_status place(sorter *s, visit *first) {
    first->state = OPEN;
    PLAIT_TRY(PLAIT_PUSH(s->arena, s->open, first));
    while (s->open.count > 0) {
        visit *top = s->open.at[s->open.count - 1];
        string_list inputs = top->node->inputs, captures = top->node->captures;
        int32_t i = top->next_name++;
        if (i < inputs.count + captures.count) {
            const char *name = i < inputs.count ? inputs.at[i] : captures.at[i - inputs.count];
            PLAIT_TRY(name[0] ? need(s, name) : PLAIT_OK);
        } else {
            top->state = PLACED;
            s->graph->nodes.at[s->n_placed++] = top->node;
            s->open.count--;
        }
    }
    return PLAIT_OK;
}

static plait_status sort_nested(plait_arena *arena, node_proto *node) {
    plait_map captured = {0};
    for (int32_t i = 0; i < node->attrs.count; i++) {
        graph_proto *nested = node->attrs.at[i]->graph;
        if (nested)
            PLAIT_TRY(sort_nodes(
                &(sorter){.arena = arena, .graph = nested, .holder = node, .captured = &captured}));
    }
    return PLAIT_OK;
}

static plait_status sort_nodes(sorter *s) {
    const graph_proto *graph = s->graph;
    visit *visits = PLAIT_NEW(s->arena, visit, graph->nodes.count);
    if (!visits)
        return PLAIT_FAILED;
    s->given.state = PLACED;
    for (int32_t i = 0; i < graph->inputs.count; i++)
        PLAIT_TRY(define(s, graph->inputs.at[i]->name, &s->given));
    for (int32_t i = 0; i < graph->initializers.count; i++)
        PLAIT_TRY(define(s, graph->initializers.at[i]->name, &s->given));
    for (int32_t i = 0; i < graph->nodes.count; i++) {
        node_proto *node = visits[i].node = graph->nodes.at[i];
        PLAIT_TRY(sort_nested(s->arena, node));
        for (int32_t k = 0; k < node->outputs.count; k++)
            PLAIT_TRY(define(s, node->outputs.at[k], &visits[i]));
    }
    for (int32_t i = 0; i < graph->nodes.count; i++)
        if (visits[i].state == UNSEEN)
            PLAIT_TRY(place(s, &visits[i]));
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        if (!graph->outputs.at[i]->name[0])
            return PLAIT_FAIL("output %d of a graph has no name", i);
        PLAIT_TRY(need(s, graph->outputs.at[i]->name));
    }
    return PLAIT_OK;
}

plait_status order_graph(plait_arena *arena, graph_proto *graph) {
    return sort_nodes(&(sorter){.arena = arena, .graph = graph});
}
