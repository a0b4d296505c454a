/* Copying nodes from one model to another, which borrows its constants and so must not
 * outlive it. */
#ifndef PLAIT_TOOLS_BISECT_COPIER_H
#define PLAIT_TOOLS_BISECT_COPIER_H

#include "sdk/base/arena.h"
#include "sdk/base/graph.h"

typedef struct plait_copier {
    plait_arena *arena;
    plait_graph *graph;
    plait_value **images; /* by the originals' value_index */
} plait_copier;

/* `to` is NULL if making it failed. */
plait_status plait_copier_start(plait_copier *c, plait_arena *arena, plait_graph *to,
                                plait_graph *from);
/* Its inputs are constants, or have their images. */
plait_status plait_copy_node(plait_copier *c, const plait_node *node);
plait_value *plait_copy_of(plait_copier *c, const plait_value *value);

/* `tensor` is NULL if fetching it failed. */
plait_value *plait_borrow_constant(plait_graph *graph, const char *name,
                                   const plait_tensor *tensor);

#endif
