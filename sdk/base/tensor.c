#include "sdk/base/tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_TENSOR (INT64_C(1) << 48)

plait_tensor plait_tensor_make(plait_dtype dtype, int32_t rank, const int64_t *dims, void *data) {
    plait_tensor tensor = {
        .size = sizeof tensor, .dtype = dtype, .device = PLAIT_CPU, .rank = rank, .data = data};
    for (int32_t axis = 0; axis < rank; axis++)
        tensor.dims[axis] = dims[axis];
    plait_set_order(&tensor, PLAIT_ROW_MAJOR);
    return tensor;
}

plait_status plait_check_sizes(plait_dtype dtype, int32_t rank, const int64_t *dims) {
    int64_t bytes = (int64_t)plait_dtype_bytes(dtype);
    if (!bytes)
        return PLAIT_FAIL("dtype number %d is not supported", dtype);
    if (rank < 0 || rank > PLAIT_MAX_RANK)
        return PLAIT_FAIL("rank %d is past the limit of %d", rank, PLAIT_MAX_RANK);
    for (int32_t axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return PLAIT_FAIL("axis %d has the negative size %" PRId64, axis, dims[axis]);
        if (__builtin_mul_overflow(bytes, PLAIT_MAX(dims[axis], 1), &bytes) ||
            bytes > LARGEST_TENSOR)
            return PLAIT_FAIL("a tensor is past the limit of 2^48 bytes");
    }
    return PLAIT_OK;
}

bool plait_same_dims(const plait_tensor *a, const plait_tensor *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

bool plait_same_layout(const plait_tensor *a, const plait_tensor *b) {
    if (!plait_same_dims(a, b))
        return false;
    for (int32_t axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

plait_order plait_order_make(int32_t rank, const int32_t *axes) {
    plait_order order = 0;
    bool row_major = true;
    for (int32_t position = 0; position < rank; position++) {
        order |= (plait_order)axes[position] << 4 * position;
        row_major &= axes[position] == position;
    }
    return row_major ? PLAIT_ROW_MAJOR : order;
}

plait_order plait_channels_last(int32_t rank) {
    int32_t axes[PLAIT_MAX_RANK] = {0};
    for (int32_t position = 1; position < rank; position++)
        axes[position] = position + 1 < rank ? position + 1 : 1;
    return plait_order_make(rank, axes);
}

static bool moves(const plait_tensor *tensor, int32_t axis) {
    return tensor->dims[axis] > 1 && tensor->strides[axis] != 0;
}

plait_order plait_order_of(const plait_tensor *tensor) {
    int32_t axes[PLAIT_MAX_RANK];
    for (int32_t i = 0; i < tensor->rank; i++)
        axes[i] = i;
    for (int32_t i = 0; i < tensor->rank; i++)
        for (int32_t j = i + 1; j < tensor->rank; j++)
            if (moves(tensor, i) && moves(tensor, j) &&
                llabs(tensor->strides[axes[j]]) > llabs(tensor->strides[axes[i]])) {
                int32_t outer = axes[j];
                axes[j] = axes[i];
                axes[i] = outer;
            }
    return plait_order_make(tensor->rank, axes);
}

void plait_set_order(plait_tensor *tensor, plait_order order) {
    int64_t stride = 1;
    for (int32_t position = tensor->rank - 1; position >= 0; position--) {
        int32_t axis = plait_order_axis(order, position);
        tensor->strides[axis] = stride;
        stride *= PLAIT_MAX(tensor->dims[axis], 1);
    }
}

bool plait_has_order(const plait_tensor *tensor, plait_order order) {
    int64_t stride = 1;
    for (int32_t position = tensor->rank - 1; position >= 0; position--) {
        int32_t axis = plait_order_axis(order, position);
        if (tensor->dims[axis] > 1 && tensor->strides[axis] != stride)
            return plait_tensor_count(tensor) == 0;
        stride *= tensor->dims[axis];
    }
    return true;
}

plait_tensor plait_broadcast(const plait_tensor *tensor, int32_t rank, const int64_t *dims) {
    plait_tensor view = *tensor;
    view.rank = rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        int32_t own = axis - (rank - tensor->rank);
        view.dims[axis] = dims[axis];
        view.strides[axis] = own >= 0 && tensor->dims[own] != 1 ? tensor->strides[own] : 0;
    }
    return view;
}

/* From the inside out, each new axis takes its elements from a run of old axes that are one
 * evenly spaced line. */
bool plait_reshape(const plait_tensor *from, plait_tensor *to) {
    if (plait_tensor_count(from) == 0) {
        plait_set_order(to, PLAIT_ROW_MAJOR);
        return true;
    }
    int32_t old = from->rank;
    int64_t left = 1;
    int64_t stride = 1;
    for (int32_t axis = to->rank - 1; axis >= 0; axis--) {
        while (left % to->dims[axis] != 0) {
            if (--old < 0)
                return false;
            if (from->dims[old] == 1)
                continue;
            if (left == 1)
                stride = from->strides[old];
            else if (from->strides[old] != stride * left)
                return false;
            left *= from->dims[old];
        }
        to->strides[axis] = stride;
        stride *= to->dims[axis];
        left /= to->dims[axis];
    }
    return true;
}

plait_text plait_tensor_text(const plait_tensor *tensor) {
    plait_type type = plait_type_of(tensor);
    return plait_type_text(&type);
}
