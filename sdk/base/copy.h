/* Copying between layouts in the CPU's memory. */
#ifndef PLAIT_SDK_COPY_H
#define PLAIT_SDK_COPY_H

#include "sdk/base/tensor.h"

/* `from` has `to`'s dtype, broadcasts to its shape, and may be unaligned. The two are the very same
 * elements, or else do not overlap. A large copy is threaded, unless the caller is itself
 * a task. */
void plait_copy(const plait_tensor *to, const plait_tensor *from);

#endif
