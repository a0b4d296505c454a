#include "plugins/ops/shared/indices.h"

#include <inttypes.h>

#include "sdk/op/rules.h"

/* By sign bits alone, which any processor takes a vector at a time. */
static bool all_within(const int64_t *indices, int64_t count, uint64_t size) {
    uint64_t signs = 0;
    for (int64_t i = 0; i < count; i++)
        signs |= (size + indices[i]) | (size - 1 - indices[i]);
    return signs >> 63 == 0;
}

plait_status check_indices(const plait_tensor *indices, const int64_t *sizes, int64_t n_sizes) {
    int64_t count = plait_tensor_count(indices);
    if (n_sizes == 1 && indices->dtype == PLAIT_I64 && all_within(indices->data, count, *sizes))
        return PLAIT_OK;
    for (int64_t k = 0; k < n_sizes; k++)
        for (int64_t position = k, size = sizes[k]; position < count; position += n_sizes) {
            int64_t index = index_at(indices, position, 0);
            if ((uint64_t)index + size >= 2 * (uint64_t)size)
                return PLAIT_FAIL("index %" PRId64 " is out of range for an axis of size %" PRId64,
                                  index, size);
        }
    return PLAIT_OK;
}

int64_t tuple_offset(const plait_tensor *data, int32_t first, const plait_tensor *indices,
                     int64_t tuple) {
    int64_t length = indices->dims[indices->rank - 1];
    int64_t offset = 0;
    for (int64_t k = 0; k < length; k++)
        offset +=
            index_at(indices, tuple * length + k, data->dims[first + k]) * data->strides[first + k];
    return offset;
}

/* Where an element lies in `data` if its index along the axis is taken as 0. */
static int64_t offset_across(const plait_tensor *data, int32_t axis, const plait_tensor *indices,
                             int64_t position) {
    int64_t offset = 0;
    for (int32_t other = indices->rank - 1; other > 0; other--) {
        if (other != axis)
            offset += position % indices->dims[other] * data->strides[other];
        position /= indices->dims[other];
    }
    return axis == 0 ? offset : offset + position * data->strides[0];
}

void element_offsets(int64_t *restrict offsets, const plait_tensor *data, int32_t axis,
                     const plait_tensor *indices, int64_t first, int64_t count) {
    int32_t last = data->rank - 1;
    int64_t width = indices->dims[last], size = data->dims[axis], stride = data->strides[axis];
    int64_t step = axis == last ? 0 : data->strides[last];
    for (int64_t i = 0, end = width - first % width; i < count; end += width)
        for (int64_t at = offset_across(data, axis, indices, first + i); i < PLAIT_MIN(end, count);
             i++, at += step)
            offsets[i] = at + index_at(indices, first + i, size) * stride;
}

plait_status need_element_indices(const plait_shape *call) {
    const plait_type *data = call->inputs[0];
    const plait_type *indices = call->inputs[1];
    int32_t axis;
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(need_axis_attr(call, &axis));
    if (data->rank < 0 || indices->rank < 0)
        return PLAIT_OK;
    if (data->rank != indices->rank)
        return plait_conflict(call, 0, 1, "differ in rank");
    for (int32_t other = 0; other < data->rank; other++)
        if (other != axis && plait_dim_differs(indices->dims[other], data->dims[other]) &&
            indices->dims[other] > data->dims[other])
            return plait_conflict(call, 0, 1, "do not fit: the indices reach past the data");
    return PLAIT_OK;
}

plait_status picked_by_tuples(const plait_shape *call, int64_t first, plait_type *picked) {
    const plait_type *data = call->inputs[0];
    const plait_type *indices = call->inputs[1];
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_rank(call, 1, (int32_t)first + 1, PLAIT_MAX_RANK));
    plait_dim length = dim_of(indices, -1);
    if (data->rank < 0 || !plait_dim_is_number(length))
        return PLAIT_OK;
    if (length > data->rank - first)
        return plait_conflict(call, 0, 1, "do not fit: the index tuples are too long");
    int32_t outer = indices->rank - 1;
    PLAIT_TRY(plait_set_rank(picked, outer + data->rank - first - length));
    for (int32_t axis = 0; axis < picked->rank; axis++)
        picked->dims[axis] =
            axis < outer ? indices->dims[axis] : data->dims[axis - outer + first + length];
    return PLAIT_OK;
}
