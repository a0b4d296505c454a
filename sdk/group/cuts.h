/* Which sets of nodes can each become one node: no path may leave a set and come back, by itself or
 * through sets that were taken before, and a set lies in one phase and on one device.
 *
 *     plait_cuts *cuts = plait_cuts_create(&arena, graph);
 *     ...
 *     if (plait_cuts_take(cuts, nodes, count) && host->may_rewrite(nodes[0], "attention"))
 *         host->group_create(nodes, count, "attention", NULL);
 *
 * Each search is bounded, which keeps a pass linear in the graph; one that runs out answers no. */
#ifndef PLAIT_SDK_CUTS_H
#define PLAIT_SDK_CUTS_H

#include "sdk/base/arena.h"

typedef struct plait_cuts plait_cuts;

/* Nodes that lie next to each other. */
typedef struct plait_nodes {
    plait_node *const *at;
    int32_t count;
} plait_nodes;

/* Records the graph's edges as they are now. It stays true while edits add no dependency, except by
 * merging a set that was taken. NULL on failure. */
plait_cuts *plait_cuts_create(plait_arena *arena, plait_graph *graph);

/* Takes all of the nodes, which may come in any order and need not touch, or none. */
bool plait_cuts_take(plait_cuts *cuts, plait_node *const *nodes, int32_t count);

/* Whether a node was recorded, is still in the graph, and is neither taken nor a group. */
bool plait_cuts_is_free(const plait_cuts *cuts, const plait_node *node);

typedef plait_status plait_rewrite_fn(void *state, plait_cuts *cuts, plait_node *node);
/* A whole pass: records the graph, and offers each node in turn that is still free. Gives OK if any
 * call did, UNCHANGED if none did, and FAILED as soon as one does. */
plait_status plait_cuts_rewrite(plait_graph *graph, plait_rewrite_fn *rewrite, void *state);

/* ---- The graph as it was recorded. A neighbour appears once, however many edges lead to it. */

plait_nodes plait_cuts_nodes(const plait_cuts *cuts); /* in the graph's order, as are users */
plait_nodes plait_cuts_producers(const plait_cuts *cuts, const plait_node *node);
plait_nodes plait_cuts_users(const plait_cuts *cuts, const plait_node *node);

/* ---- Building a set step by step. One set is open at a time, and it is always fit to be taken. */

/* Drops the open set, and opens one with as many of these nodes as fit together. */
void plait_cuts_open(plait_cuts *cuts, plait_node *const *nodes, int32_t count);
/* Whether the node was added. */
bool plait_cuts_add(plait_cuts *cuts, const plait_node *node);
bool plait_cuts_holds(const plait_cuts *cuts, const plait_node *node);
/* Takes the open set. */
void plait_cuts_close(plait_cuts *cuts);

#endif
