#include "sdk/base/walk.h"

#include <string.h>

static void reorder(int32_t rank, int64_t *values, plait_order order) {
    int64_t original[PLAIT_MAX_RANK];
    memcpy(original, values, rank * sizeof *values);
    for (int32_t position = 0; position < rank; position++)
        values[position] = original[plait_order_axis(order, position)];
}

int32_t plait_merge_axes(int32_t rank, int64_t *dims, plait_order order, int32_t n_operands,
                         int64_t (*strides)[PLAIT_MAX_RANK]) {
    reorder(rank, dims, order);
    for (int32_t k = 0; k < n_operands; k++)
        reorder(rank, strides[k], order);

    int32_t merged = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        if (dims[axis] == 1)
            continue;
        bool joins = merged > 0;
        for (int32_t k = 0; joins && k < n_operands; k++)
            joins = strides[k][merged - 1] == strides[k][axis] * dims[axis];
        if (joins)
            dims[merged - 1] *= dims[axis];
        else
            dims[merged++] = dims[axis];
        for (int32_t k = 0; k < n_operands; k++)
            strides[k][merged - 1] = strides[k][axis];
    }
    if (merged > 0)
        return merged;
    dims[0] = 1;
    for (int32_t k = 0; k < n_operands; k++)
        strides[k][0] = 0;
    return 1;
}

void plait_walk_start(plait_walk *walk, int32_t n_operands, const plait_tensor *const *tensors) {
    const plait_tensor *first = tensors[0];
    *walk = (plait_walk){.n_operands = n_operands};
    memcpy(walk->dims, first->dims, sizeof walk->dims);
    for (int32_t k = 0; k < n_operands; k++) {
        plait_tensor view = plait_broadcast(tensors[k], first->rank, first->dims);
        for (int32_t axis = 0; axis < view.rank; axis++)
            walk->strides[k][axis] = view.strides[axis] * (int64_t)plait_dtype_bytes(view.dtype);
        walk->at[k] = view.data;
    }
    walk->rank =
        plait_merge_axes(first->rank, walk->dims, PLAIT_ROW_MAJOR, n_operands, walk->strides);
    walk->length = walk->dims[walk->rank - 1];
    walk->rows_left = walk->length ? plait_tensor_count(first) / walk->length : 0;
    for (int32_t k = 0; k < n_operands; k++)
        walk->step[k] = walk->strides[k][walk->rank - 1];
}

static void move_to(plait_walk *walk, int32_t axis, int64_t index) {
    for (int32_t k = 0; k < walk->n_operands; k++)
        walk->at[k] += (index - walk->index[axis]) * walk->strides[k][axis];
    walk->index[axis] = index;
}

void plait_walk_next(plait_walk *walk) {
    walk->rows_left--;
    int32_t axis = walk->rank - 2;
    for (; axis >= 0 && walk->index[axis] + 1 == walk->dims[axis]; axis--)
        move_to(walk, axis, 0);
    if (axis >= 0)
        move_to(walk, axis, walk->index[axis] + 1);
}

void plait_walk_skip(plait_walk *walk, int64_t rows) {
    walk->rows_left -= rows;
    for (int32_t axis = walk->rank - 2; axis >= 0 && rows > 0; axis--) {
        move_to(walk, axis, rows % walk->dims[axis]);
        rows /= walk->dims[axis];
    }
}
