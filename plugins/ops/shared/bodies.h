/* The types inside nested graphs.
 *
 * The host gives a graph the types of its captures. Those of its other inputs must hold for every
 * call, though a loop feeds them with its own results. So they are found by trial: the shape rules
 * are run on the side, from the types of the first call, until the results fit the inputs. */
#ifndef PLAIT_OPS_BODIES_H
#define PLAIT_OPS_BODIES_H

#include "sdk/op/op.h"

/* How an operator uses its graphs. Input i of a graph comes from input i of the node. */
typedef struct nesting {
    const char *op;
    /* Gives the types of the first call's inputs, captures aside. NULL if there are none. */
    plait_status (*enter)(const plait_shape *call, plait_type *inputs);
    /* Gives the node's outputs from the results of each of its graphs, one after another. */
    plait_status (*leave)(const plait_shape *call, const plait_type *results);
    /* So many results from `first_result` on are the next call's inputs from `first_input` on. */
    int32_t (*n_carried)(const plait_node *node);
    int32_t first_result, first_input;
} nesting;

extern const nesting if_nesting, loop_nesting, scan_nesting, sequence_map_nesting;

static inline int32_t own_input_count(const plait_node *node) {
    return host->node_input_count(node) - host->node_capture_count(node);
}

/* Checks that the attribute `body` takes the node's inputs, and has so many results. */
plait_status need_body(const plait_shape *call, int32_t n_results);
/* The end of a shape rule: `leave`, with what is known of the results. */
plait_status leave_graphs(const plait_shape *call, const nesting *form);
/* Keeps of `type` what also holds of `other`. Fails if they differ in kind or dtype. */
plait_status join_types(plait_type *type, const plait_type *other);

/* An upgrade that changes nothing, but gives the body's inputs their types. */
plait_status settle_body(plait_graph *graph, const plait_node_spec *spec, int32_t opset,
                         plait_value **results);
/* What the results of the body would be for today's inputs, as far as that can be told without
 * running it. NULL on failure. */
const plait_type *foreseen_results(plait_arena *arena, const plait_run *run);

#endif
