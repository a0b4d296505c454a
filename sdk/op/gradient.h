/* Pieces for gradient rules: see docs/gradients.md.
 *
 *     static plait_status gradient(plait_node *node, plait_value *const *output_grads,
 *                                  const bool *wanted, plait_value **input_grads) {
 *         plait_builder b = plait_builder_backward(node);
 *         plait_value *x = host->node_input(node, 0), *w = host->node_input(node, 1);
 *         if (wanted[0])
 *             input_grads[0] = plait_sum_to(b, PLAIT_BUILD(b, "Mul", NULL, output_grads[0], w), x);
 *         ...
 *         return PLAIT_OK;
 *     }
 *
 * A rule is called only if an output has a gradient and an input is wanted. It gives each gradient
 * its input's shape, and any float dtype. The caller checks the graph for failure, and drops what
 * was built in vain. As in sdk/base/build.h, each function here takes the NULL of a failure. */
#ifndef PLAIT_SDK_GRADIENT_H
#define PLAIT_SDK_GRADIENT_H

#include "sdk/base/build.h"

/* For the nodes that differentiate this one. */
static inline plait_builder plait_builder_backward(plait_node *node) {
    return (plait_builder){.graph = host->node_graph(node),
                           .origin = node,
                           .phase = PLAIT_BACKWARD,
                           .forward_id = host->node_id(node)};
}

/* The sizes of x, as an int64 vector. Where it can, it takes them from constants and the graph's
 * inputs, so that x may still vanish into a fused group. */
plait_value *plait_shape_of(plait_builder b, plait_value *x);

/* These give a value of x's shape, and add no node to one that has it already. */
plait_value *plait_reshape_like(plait_builder b, plait_value *value, plait_value *x);
plait_value *plait_expand_like(plait_builder b, plait_value *value, plait_value *x);
/* Undoes a broadcast of x, by summing. */
plait_value *plait_sum_to(plait_builder b, plait_value *value, plait_value *x);

/* One number, seen in x's dtype and shape. */
plait_value *plait_filled_like(plait_builder b, plait_value *x, double number);

/* Transposes each matrix of a stack, whose rank is known. */
plait_value *plait_swap_last_axes(plait_builder b, plait_value *x);

/* Adds no node if the value has that dtype already. */
plait_value *plait_cast_to(plait_builder b, plait_value *value, plait_dtype dtype);

/* For messages: "Add node 'layer1/add'". */
plait_text plait_node_text(const plait_node *node);

#endif
