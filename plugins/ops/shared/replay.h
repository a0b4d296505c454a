/* The gradient of a node with nested graphs is another such node. Its graphs compute the forward
 * ones again, and ask for their gradients. The pass answers those requests when it comes to them.
 */
#ifndef PLAIT_OPS_REPLAY_H
#define PLAIT_OPS_REPLAY_H

#include "sdk/op/op.h"

/* Fails if the node's graphs would give other numbers when they run again. */
plait_status need_repeatable(const plait_node *node);
/* For a new graph of the node that differentiates this one. Its graph is NULL on failure. */
plait_builder backward_graph(plait_node *node);
/* Replaces so many values from asked[1] on with their gradients, given those of the results, of
 * which any may be NULL. asked[0] is room for the request's own use. */
plait_status ask_gradients(plait_builder b, plait_value *const *results, plait_value *const *grads,
                           int32_t n_results, plait_value **asked, int32_t n_asked);

#endif
