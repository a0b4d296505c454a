/* Tensors whose elements point elsewhere: strings, and lists of tensors. */
#ifndef PLAIT_SDK_DEEP_H
#define PLAIT_SDK_DEEP_H

#include "sdk/base/tensor.h"

/* The room for a row-major copy of a CPU tensor of any dtype, with all that it points to. */
size_t plait_deep_bytes(const plait_tensor *tensor);
/* Makes that copy in `memory`, which is aligned to 16 bytes, and where its data then starts. */
plait_tensor plait_deep_copy(const plait_tensor *tensor, void *memory);

/* What a tensor of dtype PLAIT_LIST holds. */
static inline const plait_list *plait_list_of(const plait_tensor *tensor) {
    return *(const plait_list *const *)tensor->data;
}

#endif
