/* Reading by index, and its gradient. The data is only ever copied, so a table may stay where it is
 * mapped. */
#include <stdlib.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/indices.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"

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
    copy_bytes(g->output + block * g->block_bytes,
               (const char *)g->data->data + offset * g->item_bytes, g->block_bytes);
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

static int64_t slice_source(const gathering *g, int64_t block) {
    int64_t size = g->data->dims[g->axis];
    return (block / g->group * size + index_at(g->indices, block % g->group, size)) *
           (g->block_bytes / g->item_bytes);
}

static plait_status plan_slices(const plait_run *run, gathering *g) {
    int32_t axis = axis_attr(run);
    *g = gathering_of(run, axis, axis + 1);
    g->group = plait_tensor_count(g->indices);
    return check_indices(g->indices, &g->data->dims[axis], 1);
}

static plait_status gather_run(const plait_run *run) {
    gathering g;
    PLAIT_TRY(plan_slices(run, &g));
    int64_t length = blocks_in_part(&g);
    return for_each_line(plait_tensor_span(g.data, 0, g.axis) * plait_ceil_div(g.group, length),
                         length * g.block_bytes / g.item_bytes, 0, gather_part, &g);
}

/* ---- GatherElements */

static plait_status gather_elements_shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    plait_copy_shape(call->outputs[0], call->inputs[1]);
    return need_element_indices(call);
}

static void gather_batch(const void *job, int64_t batch, plait_wide *scratch) {
    const gathering g = *(const gathering *)job;
    const char *data = g.data->data;
    int64_t offsets[OFFSET_BATCH], first = batch * OFFSET_BATCH;
    int64_t count = PLAIT_MIN(OFFSET_BATCH, g.group - first);
    element_offsets(offsets, g.data, g.axis, g.indices, first, count);
    for (int64_t i = 0; i < count; i++)
        copy_bytes(g.output + (first + i) * g.item_bytes, data + offsets[i] * g.item_bytes,
                   g.item_bytes);
}

static int64_t element_source(const gathering *g, int64_t element) {
    int64_t offset = 0;
    element_offsets(&offset, g->data, g->axis, g->indices, element, 1);
    return offset;
}

static plait_status plan_elements(const plait_run *run, gathering *g) {
    *g = gathering_of(run, axis_attr(run), run->inputs[0]->rank);
    g->group = plait_tensor_count(g->indices);
    return check_indices(g->indices, &g->data->dims[g->axis], 1);
}

static plait_status gather_elements_run(const plait_run *run) {
    gathering g;
    PLAIT_TRY(plan_elements(run, &g));
    return for_each_line(plait_ceil_div(g.group, OFFSET_BATCH), OFFSET_BATCH, 0, gather_batch, &g);
}

/* ---- GatherND */

static plait_status gather_nd_shape(const plait_shape *call) {
    int64_t batch_rank = plait_attr_int(call->node, "batch_dims");
    PLAIT_TRY(need_int_attr(call->node, "batch_dims", 0, PLAIT_MAX_RANK - 1));
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    PLAIT_TRY(plait_need_rank(call, 0, (int32_t)batch_rank + 1, PLAIT_MAX_RANK));
    PLAIT_TRY(picked_by_tuples(call, batch_rank, call->outputs[0]));
    for (int32_t axis = 0; axis < batch_rank; axis++)
        if (plait_dim_differs(dim_of(call->inputs[0], axis), dim_of(call->inputs[1], axis)))
            return plait_conflict(call, 0, 1, "differ in their batch axes");
    return PLAIT_OK;
}

static int64_t tuple_source(const gathering *g, int64_t tuple) {
    int64_t batch = tuple / g->group * plait_tensor_span(g->data, g->axis, g->data->rank);
    return batch + tuple_offset(g->data, g->axis, g->indices, tuple);
}

static void gather_tuple(const void *job, int64_t tuple, plait_wide *scratch) {
    copy_block(job, tuple, tuple_source(job, tuple));
}

static plait_status plan_tuples(const plait_run *run, gathering *g) {
    const plait_tensor *indices = run->inputs[1];
    int32_t first = (int32_t)plait_attr_int(run->node, "batch_dims");
    int32_t length = (int32_t)indices->dims[indices->rank - 1];
    *g = gathering_of(run, first, first + length);
    g->group = plait_tensor_span(indices, first, indices->rank - 1);
    return check_indices(indices, &g->data->dims[first], length);
}

static plait_status gather_nd_run(const plait_run *run) {
    gathering g;
    PLAIT_TRY(plan_tuples(run, &g));
    return for_each_line(plait_tensor_span(g.indices, 0, g.indices->rank - 1),
                         g.block_bytes / g.item_bytes, 0, gather_tuple, &g);
}

/* ---- Gradients: dx = <Operator>Gradient(dy, indices, the shape of x)
 *
 * Each block of dy goes back to where it was read. Those that meet are summed in the order of the
 * indices, so the result does not depend on the threads. */

typedef struct {
    const char *forward, *gradient;
    plait_status (*shape)(const plait_shape *call);
    plait_status (*plan)(const plait_run *run, gathering *g);
    int64_t (*source)(const gathering *g, int64_t block); /* an offset in the data */
} gatherer;

static const gatherer *gatherer_of(const plait_node *node) {
    static const gatherer all[] = {
        {"Gather", "plait.GatherGradient", gather_shape, plan_slices, slice_source},
        {"GatherElements", "plait.GatherElementsGradient", gather_elements_shape, plan_elements,
         element_source},
        {"GatherND", "plait.GatherNDGradient", gather_nd_shape, plan_tuples, tuple_source}};
    const gatherer *kind = all;
    while (!plait_is_op(node, kind->forward) && !plait_is_op(node, kind->gradient))
        kind++;
    return kind;
}

static plait_status gather_gradient(plait_node *node, plait_value *const *output_grads,
                                    const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    input_grads[0] =
        PLAIT_BUILD(b, gatherer_of(node)->gradient, host->node_attrs(node), output_grads[0],
                    host->node_input(node, 1), plait_shape_of(b, host->node_input(node, 0)));
    return host->graph_status(b.graph);
}

static plait_status gradient_shape(const plait_shape *call) {
    plait_type *dx = call->outputs[0];
    PLAIT_TRY(shape_from_forward(call, 2, gatherer_of(call->node)->shape));
    bool picks_rows = plait_is_op(call->node, "plait.GatherGradient") && dx->rank > 0 &&
                      plait_axis(plait_attr_int(call->node, "axis"), dx->rank) == 0;
    dx->storage = picks_rows ? PLAIT_ROW_SPARSE : PLAIT_DENSE;
    return PLAIT_OK;
}

typedef struct {
    int64_t source, block;
} journey;

typedef struct {
    const plait_tensor *dy, *dx;
    journey *journeys; /* by source, and then by block */
    int64_t count, width;
} homecoming;

static int compare_journeys(const void *left, const void *right) {
    const journey *a = left, *b = right;
    return a->source != b->source ? (a->source > b->source) - (a->source < b->source)
                                  : (a->block > b->block) - (a->block < b->block);
}

/* The first journey to a place does the work of them all. */
static void sum_arrivals(const void *job, int64_t first, plait_wide *scratch) {
    const homecoming *h = job;
    int64_t source = h->journeys[first].source;
    if (first > 0 && h->journeys[first - 1].source == source)
        return;
    plait_wide *sums = memset(scratch, 0, h->width * sizeof *sums), *terms = scratch + h->width;
    for (int64_t i = first; i < h->count && h->journeys[i].source == source; i++) {
        plait_wide_load(terms, h->dy->dtype, plait_element(h->dy, h->journeys[i].block * h->width),
                        1, h->width);
        plait_wide_apply(PLAIT_PRIM_ADD, PLAIT_F64, sums, sums, terms, h->width);
    }
    plait_wide_store(plait_element(h->dx, source), 1, h->dx->dtype, sums, h->width);
}

static plait_status gradient_run(const plait_run *run) {
    const gatherer *kind = gatherer_of(run->node);
    homecoming h = {.dy = run->inputs[0], .dx = run->outputs[0]};
    plait_run forward = *run;
    forward.inputs = (const plait_tensor *[]){h.dx, run->inputs[1]};
    gathering g;
    PLAIT_TRY(kind->plan(&forward, &g));
    fill(h.dx, &(uint64_t){0});
    h.width = g.block_bytes / g.item_bytes;
    h.count = plait_tensor_count(h.dy) / h.width;
    if (!(h.journeys = host->allocate(h.count * sizeof *h.journeys)))
        return PLAIT_FAILED;
    for (int64_t block = 0; block < h.count; block++)
        h.journeys[block] = (journey){kind->source(&g, block), block};
    qsort(h.journeys, h.count, sizeof *h.journeys, compare_journeys);
    plait_status status = for_each_line(h.count, h.width, 2 * h.width, sum_arrivals, &h);
    host->free(h.journeys);
    return status;
}

#define GATHER(name, attr, ...)                                                                    \
    PLAIT_OP(name, 2, 2, .flags = PLAIT_OP_LOOKS_UP, .attrs = PLAIT_ATTRS(PLAIT_INT(attr, 0)),     \
             .reverse = reverse_dtype, .gradient = gather_gradient, __VA_ARGS__),                  \
        PLAIT_OP(name "Gradient", 3, 3, .domain = "plait", .size_inputs = 1 << 2,                  \
                 .attrs = PLAIT_ATTRS(PLAIT_INT(attr, 0)), .shape = gradient_shape,                \
                 .run = gradient_run)

const plait_op gather_ops[] = {
    GATHER("Gather", "axis", .shape = gather_shape, .run = gather_run),
    GATHER("GatherElements", "axis", .shape = gather_elements_shape, .run = gather_elements_run),
    GATHER("GatherND", "batch_dims", .shape = gather_nd_shape, .run = gather_nd_run),
    {0},
};
