/* Plait's operators are ONNX's newest, and a file should be for the oldest opset that holds it. */
#ifndef PLAIT_ONNX_OPSET_H
#define PLAIT_ONNX_OPSET_H

#include "sdk/base/graph.h"

/* From here on ONNX has only added: no operator that Plait has changed its form or meaning. */
enum { OLDEST_WRITTEN_OPSET = 21 };

/* An attribute that has its default is left out, since older opsets may lack it. */
bool attr_is_default(const plait_node *node, const plait_attr *attr);
/* The oldest opset, from that one on, that has the node. */
int32_t opset_of(const plait_node *node);
int32_t ir_version_of(int32_t opset);

/* These give ONNX's word where Plait has kept an older one. The second is NULL on failure. */
const char *standard_op_name(const plait_node *node);
const char *standard_attr_string(const plait_node *node, const plait_attr *attr);

#endif
