/* The list of a graph's nodes. Edits may leave it out of order; it is sorted when next
 * asked for. */
#include "kernel/graph/graph.h"

enum { DONE, WAITING, OPEN };

void node_link(plait_node *node, plait_node *anchor) {
    plait_graph *graph = node->graph;
    node->next = anchor;
    node->prev = anchor ? anchor->prev : graph->last;
    *(node->prev ? &node->prev->next : &graph->first) = node;
    *(anchor ? &anchor->prev : &graph->last) = node;
    graph->unsorted |= anchor != NULL;
}

/* The node keeps its own links, so that a walk can go on from it. */
void node_unlink(plait_node *node) {
    *(node->prev ? &node->prev->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->prev : &node->graph->last) = node->prev;
}

void node_move_last(plait_node *node) {
    node_unlink(node);
    node_link(node, NULL);
    node->graph->unsorted = true;
    node->graph->family->is_verified = false;
}

static plait_node *next_producer(plait_node *node) {
    while (node->cursor < node->n_inputs) {
        const plait_value *input = node->inputs[node->cursor++].value;
        if (input && input->producer && input->producer->mark != DONE)
            return input->producer;
    }
    return NULL;
}

static plait_node *open_node(plait_node *node, plait_node *parent) {
    node->mark = OPEN;
    node->cursor = 0;
    node->parent = parent;
    return node;
}

/* Keeps the given order, but for pulling each producer before its first user. Even with a cycle,
 * every node is placed. */
static plait_status sort(plait_node *const *nodes, int32_t count, plait_node **sorted) {
    plait_status status = PLAIT_OK;
    for (int32_t i = 0; i < count; i++)
        nodes[i]->mark = WAITING;
    for (int32_t i = 0; i < count; i++)
        for (plait_node *node = nodes[i]->mark ? open_node(nodes[i], NULL) : NULL; node;) {
            plait_node *producer = next_producer(node);
            if (!producer) {
                node->mark = DONE;
                *sorted++ = node;
                node = node->parent;
            } else if (producer->mark == OPEN) {
                status = PLAIT_FAIL("the graph has a cycle through %s", node_text(producer).text);
            } else {
                node = open_node(producer, node);
            }
        }
    return status;
}

plait_node **nodes_sorted(plait_arena *arena, plait_node *const *nodes, int32_t count) {
    plait_node **sorted = PLAIT_NEW(arena, plait_node *, count);
    return sorted && sort(nodes, count, sorted) == PLAIT_OK ? sorted : NULL;
}

plait_status graph_sort(plait_graph *graph) {
    PLAIT_TRY(graph_status(graph));
    if (!graph->unsorted)
        return PLAIT_OK;
    PLAIT_SCOPED_ARENA(arena);
    plait_node **nodes = PLAIT_NEW(&arena, plait_node *, graph->node_limit);
    int32_t count = 0;
    for (plait_node *node = graph->first; nodes && node; node = node->next)
        nodes[count++] = node;
    plait_node **sorted = nodes ? nodes_sorted(&arena, nodes, count) : NULL;
    if (!sorted)
        return graph_record(graph, PLAIT_FAILED);
    graph->first = graph->last = NULL;
    for (int32_t i = 0; i < count; i++)
        node_link(sorted[i], NULL);
    graph->unsorted = false;
    return PLAIT_OK;
}

plait_node *graph_first(plait_graph *graph) {
    return graph_sort(graph) == PLAIT_OK ? graph->first : NULL;
}

plait_node *graph_last(plait_graph *graph) {
    return graph_sort(graph) == PLAIT_OK ? graph->last : NULL;
}

plait_node *node_next(const plait_node *node) {
    plait_node *next = node->next;
    while (next && next->removed)
        next = next->next;
    return next;
}

plait_node *node_prev(const plait_node *node) {
    plait_node *prev = node->prev;
    while (prev && prev->removed)
        prev = prev->prev;
    return prev;
}
