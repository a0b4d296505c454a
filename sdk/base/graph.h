/* Short ways to ask what a graph holds. A function that takes a value or node also takes NULL, and
 * then answers no, so that questions can be chained into patterns. */
#ifndef PLAIT_SDK_GRAPH_H
#define PLAIT_SDK_GRAPH_H

#include "sdk/base/attr.h"
#include "sdk/base/tensor.h"

#define PLAIT_EACH_NODE(node, graph)                                                               \
    for (plait_node * (node) = host->graph_first(graph); (node); (node) = host->node_next(node))
#define PLAIT_EACH_NODE_BACKWARDS(node, graph)                                                     \
    for (plait_node * (node) = host->graph_last(graph); (node); (node) = host->node_prev(node))

/* NULL for an input that is left out. */
const plait_type *plait_input_type(const plait_node *node, int32_t index);
const plait_type *plait_output_type(const plait_node *node, int32_t index);

/* Of "DOMAIN.Name", or of "Name" in ONNX's own domain: returns the name, and stores the domain. */
const char *plait_split_op_name(const char *op, plait_text *domain);
/* Whether the node is that operator: "Add", or "plait.SumTo". */
bool plait_is_op(const plait_node *node, const char *name);
/* The value's producer, if that is the named operator. */
plait_node *plait_made_by(const plait_value *value, const char *name);
/* The one node that reads the value, unless the value is also an output of the graph. */
plait_node *plait_only_user(const plait_value *value);
bool plait_is_used(const plait_value *value);

/* Whether it has, or will have, a backward pass: some node is not of the forward phase. */
bool plait_graph_trains(plait_graph *graph);

bool plait_is_constant(const plait_value *value);
/* Whether it is a constant of one element, whatever its rank. */
bool plait_constant_scalar(const plait_value *value, double *number);
/* Whether it is an integer constant of at most `capacity` elements. Returns their count, or -1. */
int32_t plait_constant_ints(const plait_value *value, int64_t *numbers, int32_t capacity);

#endif
