/* Tensors in memory: sizes, layouts and broadcasting. */
#ifndef PLAIT_SDK_TENSOR_H
#define PLAIT_SDK_TENSOR_H

#include "sdk/base/type.h"

/* Row-major, on the CPU. */
plait_tensor plait_tensor_make(plait_dtype dtype, int32_t rank, const int64_t *dims, void *data);

/* The product of the sizes of axes from `first` up to, but without, `end`. */
static inline int64_t plait_tensor_span(const plait_tensor *tensor, int32_t first, int32_t end) {
    int64_t count = 1;
    for (int32_t axis = first; axis < end; axis++)
        count *= tensor->dims[axis];
    return count;
}

static inline int64_t plait_tensor_count(const plait_tensor *tensor) {
    return plait_tensor_span(tensor, 0, tensor->rank);
}

static inline size_t plait_tensor_bytes(const plait_tensor *tensor) {
    return plait_tensor_count(tensor) * plait_dtype_bytes(tensor->dtype);
}

/* For sizes from outside: fails if the dtype or rank is not Plait's, a size is negative, or the
 * sizes other than 0 multiply to more than 2^48 bytes. After it, the products above are safe. */
plait_status plait_check_sizes(plait_dtype dtype, int32_t rank, const int64_t *dims);

bool plait_same_dims(const plait_tensor *a, const plait_tensor *b);
/* The same dims, and the same strides wherever they matter. */
bool plait_same_layout(const plait_tensor *a, const plait_tensor *b);

/* `axes` lists them from outermost to innermost. */
plait_order plait_order_make(int32_t rank, const int32_t *axes);
/* The axis that is `position` from the outermost. */
static inline int32_t plait_order_axis(plait_order order, int32_t position) {
    return order == PLAIT_ROW_MAJOR ? position : (int32_t)(order >> 4 * position & 15);
}
/* Axis 1 innermost, the others in order. */
plait_order plait_channels_last(int32_t rank);
/* The axes by falling stride. Those of size 1 or stride 0 keep their place. */
plait_order plait_order_of(const plait_tensor *tensor);
/* Sets the strides of a dense tensor. */
void plait_set_order(plait_tensor *tensor, plait_order order);
bool plait_has_order(const plait_tensor *tensor, plait_order order);

/* A view with the given sizes, to which the tensor's must broadcast. */
plait_tensor plait_broadcast(const plait_tensor *tensor, int32_t rank, const int64_t *dims);
/* Gives `to` the strides that show `from`'s elements in the same row-major order, if any do. */
bool plait_reshape(const plait_tensor *from, plait_tensor *to);

/* For messages: "float32[2,3]". */
plait_text plait_tensor_text(const plait_tensor *tensor);

#endif
