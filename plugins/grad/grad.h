/* What the files of the pass share. */
#ifndef PLAIT_GRAD_H
#define PLAIT_GRAD_H

#include "sdk/base/map.h"
#include "sdk/op/compose.h"

static inline const plait_type *type_of(const plait_value *value) {
    return host->value_type(value);
}

/* ---- captures.c */

/* NULL unless the value is a parameter. Several values may stand for one, and share its name. */
const char *parameter_name(const plait_value *value);
/* `wanted` holds the names. */
plait_status capture_parameters(plait_graph *graph, const plait_map *wanted);

/* ---- expression.c */

/* The gradient rule of any operator that has a scalar expression. */
plait_status expression_gradient(plait_node *node, plait_value *const *output_grads,
                                 const bool *wanted, plait_value **input_grads);

/* ---- sums.c */

/* A contribution that is zero but for a run of indices along one axis. */
typedef struct piece {
    plait_value *value; /* of that run alone */
    int32_t axis, arrival;
    int64_t first, end;
} piece;

/* The contributions to one value's gradient. Zero is an empty sum. */
typedef struct gradient_sum {
    plait_value *so_far;
    PLAIT_ARRAY(piece) pieces; /* not yet in it */
} gradient_sum;

plait_status sum_add(plait_arena *arena, plait_builder b, gradient_sum *sum, plait_value *term);
/* Stores the whole sum, which has x's type, or NULL for an empty one. */
plait_status sum_total(plait_builder b, gradient_sum *sum, const plait_value *x,
                       plait_value **total);

/* ---- groups.c */

typedef PLAIT_ARRAY(plait_node *) node_list;

/* The nodes from index `first_new` on that stand just before `node`, in the graph's order. */
plait_status list_new_nodes(plait_arena *arena, const plait_node *node, int32_t first_new,
                            node_list *nodes);

/* A group whose nodes have been put back in the graph. */
typedef struct open_group {
    const plait_attr *attrs;
    node_list members;
} open_group;

/* Also stores the values that stand for its outputs, where those are read by a node. */
plait_status group_open(plait_arena *arena, plait_node *group, open_group *opened,
                        plait_value **results);
/* Makes it a group again, with a further output for each inner value that is now read outside it.
 * One that has lost a member stays open. */
plait_status group_close(plait_arena *arena, const open_group *opened);

#endif
