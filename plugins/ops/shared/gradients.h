/* Gradient rules that several families share, and pieces for others. */
#ifndef PLAIT_OPS_GRADIENTS_H
#define PLAIT_OPS_GRADIENTS_H

#include "sdk/op/compose.h"

/* Defines the rule of an operator that is differentiable in input 0 alone. The block that follows
 * returns that gradient, from the builder `b`, input 0 `x`, output 0 `y` and its gradient `dy`. */
#define GRADIENT(name)                                                                             \
    static plait_value *name##_of(plait_builder b, plait_value *x, plait_value *y,                 \
                                  plait_value *dy);                                                \
    static plait_status name(plait_node *node, plait_value *const *output_grads,                   \
                             const bool *wanted, plait_value **input_grads) {                      \
        if (wanted[0] && output_grads[0])                                                          \
            input_grads[0] = name##_of(plait_builder_backward(node), host->node_input(node, 0),    \
                                       host->node_output(node, 0), output_grads[0]);               \
        return PLAIT_OK;                                                                           \
    }                                                                                              \
    static plait_value *name##_of(plait_builder b, plait_value *x, plait_value *y, plait_value *dy)

/* The rule of an operator that is flat wherever it is continuous. */
plait_status no_gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                         plait_value **input_grads);
/* The rule of an operator whose output is input 0's elements in the same order. */
plait_status reshape_gradient(plait_node *node, plait_value *const *output_grads,
                              const bool *wanted, plait_value **input_grads);

/* The shape rule of an operator that takes a forward operator's inputs, but dy for input 0, and
 * then that input's shape at `last`. It checks them by the forward rule. */
plait_status shape_from_forward(const plait_shape *call, int32_t last,
                                plait_status (*forward)(const plait_shape *call));
/* The same for one that takes all of the forward inputs and then dy, and has an output like each of
 * the first. */
plait_status shapes_from_forward(const plait_shape *call,
                                 plait_status (*forward)(const plait_shape *call));
/* The shape rule of an operator whose input 0 is the gradient of what the `forward` rule makes of
 * the image and the weight, which may be NULL. Output 0 has the shape of `like`. */
plait_status window_gradient_shape(const plait_shape *call,
                                   plait_status (*forward)(const plait_shape *call),
                                   const plait_type *image, const plait_type *weight,
                                   const plait_type *like);

/* 0, 1, ... in x's shape. A node that only copies elements, run on these, says where each is from.
 */
plait_value *positions_in(plait_builder b, plait_value *x);
/* The gradient of input 0 of such a node, given what it made of the positions. */
plait_value *scattered_back(plait_builder b, plait_value *dy, plait_value *sources);

/* dy where x lies strictly between two numbers or is NaN, and 0 elsewhere. */
plait_value *passed_between(plait_builder b, plait_value *x, double low, double high,
                            plait_value *dy);
/* Where x is the minimum or the maximum y that it was a candidate for. A NaN always is. */
plait_value *attains(plait_builder b, plait_value *x, plait_value *y);

/* A factor's gradient is the product of the others, which is no quotient if it is 0 itself. So the
 * zeros are counted apart, in one factor or in a whole product. */
typedef struct {
    plait_value *others, *zeros;
} factors;

factors factors_of(plait_builder b, plait_value *x);
plait_value *product_without(plait_builder b, factors all, factors one);

/* The vector of all axes but 1. */
plait_value *axes_but_channels(plait_builder b, int32_t rank);

/* How many elements x has, as a vector. */
plait_value *element_count(plait_builder b, plait_value *x);
/* The size of an axis, which may count from the end, as a vector. The rank may be unknown. */
plait_value *size_along(plait_builder b, plait_value *x, int64_t axis);

#endif
