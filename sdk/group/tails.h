/* For a pass that grows a tail of pointwise nodes after a product or a layer. `nodes` are those of
 * the chain so far, of which there are a few dozen at most. Each has one output. */
#ifndef PLAIT_SDK_TAILS_H
#define PLAIT_SDK_TAILS_H

#include "sdk/base/graph.h"

/* Whether the chain can end here: each result but the last is read, and only within the chain. */
bool plait_tail_is_closed(plait_node *const *nodes, int32_t count);
/* The inputs of `user` that an epilogue would have to read: those from outside the chain, without
 * constants of one element. */
int32_t plait_tail_operands(plait_node *const *nodes, int32_t count, const plait_node *user);

#endif
