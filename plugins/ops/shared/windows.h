/* What the gradients of convolutions, pools and channel norms share. */
#ifndef PLAIT_OPS_WINDOWS_H
#define PLAIT_OPS_WINDOWS_H

#include "sdk/op/op.h"

/* The shape rule of a gradient operator, whose input 0 is the gradient of what the `forward` rule
 * makes of the image and the weight, which may be NULL. Output 0 has the shape of `like`. */
plait_status window_gradient_shape(const plait_shape *call,
                                   plait_status (*forward)(const plait_shape *call),
                                   const plait_type *image, const plait_type *weight,
                                   const plait_type *like);

/* The vector of all axes but 1. */
plait_value *axes_but_channels(plait_builder b, int32_t rank);

#endif
