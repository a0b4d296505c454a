/* Reading by index. The data is only ever copied, so a table may stay where it is mapped. */
#include <inttypes.h>
#include <string.h>

#include "plugins/ops/shared/contents.h"
#include "plugins/ops/shared/indices.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/rules.h"

/* The output is a list of blocks, each a copy of a block of the data. */
typedef struct {
    const plait_tensor *data, *indices;
    char *output;
    int32_t axis;
    int64_t item_bytes, block_bytes;
    int64_t group; /* the blocks that share their indices before the axis */
} gathering;

static gathering gathering_of(const plait_run *run, int32_t axis, int32_t first_in_block) {
    const plait_tensor *data = run->inputs[0];
    int64_t item = (int64_t)plait_dtype_bytes(data->dtype);
    return (gathering){.data = data,
                       .indices = run->inputs[1],
                       .output = run->outputs[0]->data,
                       .axis = axis,
                       .item_bytes = item,
                       .block_bytes = item * plait_tensor_span(data, first_in_block, data->rank)};
}

static inline void copy_block(const gathering *g, int64_t block, int64_t offset) {
    char *to = g->output + block * g->block_bytes;
    const char *from = (const char *)g->data->data + offset * g->item_bytes;
    if (g->block_bytes == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, g->block_bytes);
}

/* ---- Gather */

enum { PART_BYTES = 16 << 10 };

static plait_status gather_shape(const plait_shape *call) {
    const plait_type *data = call->inputs[0];
    const plait_type *indices = call->inputs[1];
    plait_type *out = call->outputs[0];
    int32_t picked;
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(need_axis_attr(call, &picked));
    if (data->rank < 0 || indices->rank < 0)
        return PLAIT_OK;
    PLAIT_TRY(plait_set_rank(out, data->rank + indices->rank - 1));
    for (int32_t axis = 0; axis < out->rank; axis++)
        out->dims[axis] = axis < picked                   ? data->dims[axis]
                          : axis < picked + indices->rank ? indices->dims[axis - picked]
                                                          : data->dims[axis - indices->rank + 1];
    move_contents(call, 1);
    return PLAIT_OK;
}

static int64_t blocks_in_part(const gathering *g) {
    return PLAIT_MIN(g->group, plait_ceil_div(PART_BYTES, g->block_bytes));
}

static void gather_part(const void *job, int64_t part, plait_wide *scratch) {
    const gathering g = *(const gathering *)job;
    int64_t length = blocks_in_part(&g);
    int64_t parts = plait_ceil_div(g.group, length);
    int64_t outer = part / parts;
    int64_t first = part % parts * length;
    int64_t size = g.data->dims[g.axis];
    int64_t stride = g.block_bytes / g.item_bytes;
    for (int64_t i = first; i < PLAIT_MIN(first + length, g.group); i++)
        copy_block(&g, outer * g.group + i, (outer * size + index_at(g.indices, i, size)) * stride);
}

static plait_status gather_run(const plait_run *run) {
    int32_t axis = axis_attr(run);
    gathering g = gathering_of(run, axis, axis + 1);
    g.group = plait_tensor_count(g.indices);
    PLAIT_TRY(check_indices(g.indices, &g.data->dims[axis], 1));
    int64_t length = blocks_in_part(&g);
    return for_each_line(plait_tensor_span(g.data, 0, axis) * plait_ceil_div(g.group, length),
                         length * g.block_bytes / g.item_bytes, 0, gather_part, &g);
}

/* ---- GatherElements */

static plait_status gather_elements_shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    plait_copy_shape(call->outputs[0], call->inputs[1]);
    return need_element_indices(call);
}

static void gather_row(const void *job, int64_t row, plait_wide *scratch) {
    const gathering g = *(const gathering *)job;
    int64_t first = row * g.group;
    int64_t size = g.data->dims[g.axis];
    int64_t stride = g.data->strides[g.axis];
    int64_t step = g.axis < g.data->rank - 1;
    int64_t corner = element_offset(g.data, g.axis, g.indices, first) -
                     index_at(g.indices, first, size) * stride;
    for (int64_t i = 0; i < g.group; i++)
        copy_block(&g, first + i,
                   corner + i * step + index_at(g.indices, first + i, size) * stride);
}

static plait_status gather_elements_run(const plait_run *run) {
    int32_t rank = run->inputs[0]->rank;
    gathering g = gathering_of(run, axis_attr(run), rank);
    g.group = g.indices->dims[rank - 1];
    PLAIT_TRY(check_indices(g.indices, &g.data->dims[g.axis], 1));
    return for_each_line(plait_tensor_span(g.indices, 0, rank - 1), g.group, 0, gather_row, &g);
}

/* ---- GatherND */

static plait_status gather_nd_shape(const plait_shape *call) {
    int64_t batch_rank = plait_attr_int(call->node, "batch_dims");
    if (batch_rank < 0 || batch_rank >= PLAIT_MAX_RANK)
        return PLAIT_FAIL("batch_dims is %" PRId64 ", which is out of range", batch_rank);
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    PLAIT_TRY(plait_need_rank(call, 0, (int32_t)batch_rank + 1, PLAIT_MAX_RANK));
    PLAIT_TRY(picked_by_tuples(call, batch_rank, call->outputs[0]));
    for (int32_t axis = 0; axis < batch_rank; axis++)
        if (plait_dim_differs(dim_of(call->inputs[0], axis), dim_of(call->inputs[1], axis)))
            return plait_conflict(call, 0, 1, "differ in their batch axes");
    return PLAIT_OK;
}

static void gather_tuple(const void *job, int64_t tuple, plait_wide *scratch) {
    const gathering *g = job;
    int64_t batch = tuple / g->group * plait_tensor_span(g->data, g->axis, g->data->rank);
    copy_block(g, tuple, batch + tuple_offset(g->data, g->axis, g->indices, tuple));
}

static plait_status gather_nd_run(const plait_run *run) {
    const plait_tensor *indices = run->inputs[1];
    int32_t first = (int32_t)plait_attr_int(run->node, "batch_dims");
    int32_t length = (int32_t)indices->dims[indices->rank - 1];
    gathering g = gathering_of(run, first, first + length);
    g.group = plait_tensor_span(indices, first, indices->rank - 1);
    PLAIT_TRY(check_indices(indices, &g.data->dims[first], length));
    return for_each_line(plait_tensor_span(indices, 0, indices->rank - 1),
                         g.block_bytes / g.item_bytes, 0, gather_tuple, &g);
}

#define GATHER(name, attr, ...)                                                                    \
    PLAIT_OP(name, 2, 2, .flags = PLAIT_OP_LOOKS_UP, .attrs = PLAIT_ATTRS(PLAIT_INT(attr, 0)),     \
             .reverse = reverse_dtype, __VA_ARGS__)

const plait_op gather_ops[] = {
    GATHER("Gather", "axis", .shape = gather_shape, .run = gather_run),
    GATHER("GatherElements", "axis", .shape = gather_elements_shape, .run = gather_elements_run),
    GATHER("GatherND", "batch_dims", .shape = gather_nd_shape, .run = gather_nd_run),
    {0},
};
