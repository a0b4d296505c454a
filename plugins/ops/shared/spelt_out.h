/* ONNX defines some operators by graphs of others, and tools write those graphs in their place.
 * Where one loses precision that the operator keeps, it is read as the operator that it spells out.
 */
#ifndef PLAIT_OPS_SPELT_OUT_H
#define PLAIT_OPS_SPELT_OUT_H

#include "sdk/op/op.h"

/* An upgrade for the Sub that ends the definition of LogSoftmax. It declines any other. */
plait_status spelt_out_log_softmax(plait_graph *graph, const plait_node_spec *sub, int32_t opset,
                                   plait_value **results);

#endif
