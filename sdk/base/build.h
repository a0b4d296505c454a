/* Adding nodes and constants. After a failure each of these gives NULL and the graph stays failed,
 * so calls can be nested and checked once, with host->graph_status or plait_replace_node. */
#ifndef PLAIT_SDK_BUILD_H
#define PLAIT_SDK_BUILD_H

#include "sdk/base/graph.h"

/* Where new nodes go, and the node that they stand for. */
typedef struct plait_builder {
    plait_graph *graph;
    plait_node *origin; /* may be NULL */
    const char *name;   /* for the nodes, if there is no origin; may be NULL */
    int32_t phase;      /* if not PLAIT_FORWARD, it and forward_id replace those of the origin */
    int64_t forward_id;
} plait_builder;

static inline plait_builder plait_builder_at(plait_node *origin) {
    return (plait_builder){.graph = host->node_graph(origin), .origin = origin};
}

/* The one output of a new node: PLAIT_BUILD(b, "Add", NULL, x, y). An operator outside ONNX's
 * domain is named with its own, as in "plait.SumTo". `attrs` is a table or NULL. */
#define PLAIT_BUILD(builder, op, attrs, ...)                                                       \
    plait_build(builder, op, attrs, (plait_value *[]){__VA_ARGS__},                                \
                (int32_t)(sizeof((plait_value *[]){__VA_ARGS__}) / sizeof(plait_value *)))

plait_value *plait_build(plait_builder builder, const char *op, const plait_attr *attrs,
                         plait_value *const *inputs, int32_t n_inputs);
plait_node *plait_build_node(plait_builder builder, const char *op, const plait_attr *attrs,
                             plait_value *const *inputs, int32_t n_inputs, int32_t n_outputs);
plait_value *plait_build_scalar(plait_builder builder, plait_dtype dtype, double number);
/* An int64 vector. */
plait_value *plait_build_ints(plait_builder builder, const int64_t *numbers, int32_t count);

/* Sends the users of each output to its result, where that is not NULL, and prunes the node. */
plait_status plait_replace_node(plait_node *node, plait_value *const *results);
/* Removes the node if it is pure and nothing uses it, and so on through what fed it. */
plait_status plait_prune(plait_node *node);

#endif
