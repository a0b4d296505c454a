/* The plain kernel of every reduction. */
#ifndef PLAIT_OPS_FOLD_H
#define PLAIT_OPS_FOLD_H

#include "sdk/op/op.h"

/* Both tensors may have any strides, so the input may be a huge view of few elements. Floats are
 * folded as doubles. */
plait_status fold_tensor(const plait_run *run, const plait_tensor *output,
                         const plait_tensor *input, const plait_reduction *how);

/* The element that the primitive leaves any other as it is. */
plait_wide neutral_element(int32_t prim, plait_dtype dtype);

#endif
