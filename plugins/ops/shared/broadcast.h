/* Before opset 7, a binary operator's second input lay along the axes of its first from the
 * attribute `axis` on, if the attribute `broadcast` said so. */
#ifndef PLAIT_OPS_BROADCAST_H
#define PLAIT_OPS_BROADCAST_H

#include "sdk/op/op.h"

plait_status broadcast_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                               plait_value **results);

#endif
