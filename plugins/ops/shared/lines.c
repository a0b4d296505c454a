#include "plugins/ops/shared/lines.h"

#include <string.h>

plait_tensor with_axes_last(const plait_tensor *tensor, uint32_t mask) {
    plait_tensor view = *tensor;
    int32_t position = 0;
    for (uint32_t last = 0; last <= 1; last++)
        for (int32_t axis = 0; axis < tensor->rank; axis++)
            if ((mask >> axis & 1) == last) {
                view.dims[position] = tensor->dims[axis];
                view.strides[position++] = tensor->strides[axis];
            }
    return view;
}

plait_tensor indexed(const plait_tensor *tensor, int32_t axis, int64_t index) {
    plait_tensor slice = plait_narrowed(tensor, axis, index, PLAIT_MIN(tensor->dims[axis], 1));
    plait_tensor view = with_axes_last(&slice, 1U << axis);
    view.rank--;
    return view;
}

plait_tensor per_channel(const plait_tensor *vector, const plait_tensor *like) {
    plait_tensor view = plait_tensor_make(vector->dtype, like->rank, like->dims, vector->data);
    for (int32_t axis = 0; axis < view.rank; axis++)
        view.strides[axis] = axis == 1 ? vector->strides[0] : 0;
    return view;
}

void fill(const plait_tensor *tensor, const void *element) {
    plait_tensor scalar = plait_tensor_make(tensor->dtype, 0, NULL, (void *)element);
    plait_copy(tensor, &scalar);
}

void add_outer_product(plait_dtype dtype, plait_wide *restrict sums, const plait_wide *left,
                       int64_t rows, const plait_wide *right, int64_t columns) {
    for (int64_t i = 0; i < rows; i++, sums += columns)
        if (plait_is_float(dtype))
            for (int64_t j = 0; j < columns; j++)
                sums[j].f += left[i].f * right[j].f;
        else
            for (int64_t j = 0; j < columns; j++)
                sums[j].u += left[i].u * right[j].u;
}

/* Short lines are read and written several at a time. The input may be a huge view of few elements.
 */
typedef struct {
    const plait_run *run;
    plait_tensor input, output;
    along_fn fn;
    int64_t lines, per_batch;
} line_map;

static plait_status map_batch(const void *job, int64_t batch, plait_wide *scratch, meter *m) {
    const line_map *map = job;
    int64_t read = map->input.dims[map->input.rank - 1];
    int64_t written = map->output.dims[map->output.rank - 1];
    int64_t first = batch * map->per_batch;
    int64_t count = PLAIT_MIN(map->per_batch, map->lines - first);
    plait_wide *all = scratch + 2 * read;
    plait_wide_read(all, &map->input, first * read, count * read);
    for (int64_t i = 0; i < count; i++) {
        memcpy(scratch, all + i * read, read * sizeof *all);
        map->fn(map->run, scratch, read);
        memcpy(all + i * written, scratch, written * sizeof *all);
    }
    plait_wide_write(&map->output, first * written, all, count * written);
    return spend(m, count * read);
}

plait_status map_lines(const plait_run *run, const plait_tensor *output, int32_t axis,
                       along_fn fn) {
    enum { BATCH_ELEMENTS = 1024 };
    int64_t length = run->inputs[0]->dims[axis];
    line_map map = {.run = run,
                    .input = with_axes_last(run->inputs[0], 1U << axis),
                    .output = with_axes_last(output, 1U << axis),
                    .fn = fn,
                    .lines = plait_tensor_count(run->inputs[0]) / length,
                    .per_batch = plait_ceil_div(BATCH_ELEMENTS, length)};
    return for_each_costly_line(run, plait_ceil_div(map.lines, map.per_batch),
                                map.per_batch * length, (2 + map.per_batch) * length, map_batch,
                                &map);
}

int32_t axis_attr(const plait_run *run) {
    return plait_axis(plait_attr_int(run->node, "axis"), run->inputs[0]->rank);
}
