/* Plait's operators are ONNX's newest, and a file should be for the oldest opset that holds it. */
#ifndef PLAIT_ONNX_OPSET_H
#define PLAIT_ONNX_OPSET_H

#include "sdk/base/graph.h"

/* The last in which one of Plait's operators took another form. Later ones have only added. */
enum { OLDEST_WRITTEN_OPSET = 21 };

/* An attribute that has its default is left out, since older opsets may lack it. */
bool attr_is_default(const plait_node *node, const plait_attr *attr);
/* The oldest opset, from that one on, that has the node. */
int32_t opset_of(const plait_node *node);
int32_t ir_version_of(int32_t opset);

/* A node of a formula. Its operands are letters: x and y for the inputs, 1 for that number, and a,
 * b and so on for the results of the earlier nodes. */
typedef struct formula_node {
    const char *op, *operands;
} formula_node;

enum { MOST_FORMULA_NODES = 10 };

/* For an operator that ONNX Runtime does not run yet: the same from older ones, or else NULL. The
 * first node takes the attributes, the last gives the result, and one with no `op` follows. */
const formula_node *formula_for(const plait_node *node);

/* These give ONNX's word where Plait has another. The first is NULL for an operator that ONNX
 * lacks, and the second on failure. */
const char *standard_op_name(const plait_node *node);
const char *standard_attr_string(const plait_node *node, const plait_attr *attr);

#endif
