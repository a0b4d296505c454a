/* Elements of any dtype in one of two forms, so that a plain kernel is written once: every float as
 * a double, and every integer or bool as 64 bits. */
#ifndef PLAIT_SDK_WIDE_H
#define PLAIT_SDK_WIDE_H

#include "sdk/base/tensor.h"

typedef union plait_wide {
    double f;
    int64_t i;
    uint64_t u;
} plait_wide;

/* The address of the element that lies `offset` elements from the tensor's data. */
static inline char *plait_element(const plait_tensor *tensor, int64_t offset) {
    return (char *)tensor->data + offset * (int64_t)plait_dtype_bytes(tensor->dtype);
}

/* Both move `count` aligned elements that lie `stride` elements apart. Storing rounds or wraps. */
void plait_wide_load(plait_wide *to, plait_dtype dtype, const void *from, int64_t stride,
                     int64_t count);
void plait_wide_store(void *to, int64_t stride, plait_dtype dtype, const plait_wide *from,
                      int64_t count);

/* The same for elements `first` and onwards, in row-major order, of a tensor with any strides. */
void plait_wide_read(plait_wide *to, const plait_tensor *from, int64_t first, int64_t count);
void plait_wide_write(const plait_tensor *to, int64_t first, const plait_wide *from, int64_t count);

/* Rounds or wraps each element to one that the dtype can hold. */
void plait_wide_round(plait_dtype dtype, plait_wide *elements, int64_t count);
/* As PLAIT_PRIM_CAST. */
void plait_wide_cast(plait_dtype to, plait_dtype from, plait_wide *elements, int64_t count);

/* Applies a primitive from PLAIT_PRIM_ADD on to operands of `dtype`, and does not round. `out` may
 * be either operand. A primitive of one operand ignores `b`. */
void plait_wide_apply(int32_t prim, plait_dtype dtype, plait_wide *out, const plait_wide *a,
                      const plait_wide *b, int64_t count);

#endif
