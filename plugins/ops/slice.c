/* Operators that show a part of a tensor. */
#include <inttypes.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

/* ---- Slice */

enum { DATA, STARTS, ENDS, AXES, STEPS, WHOLE };

/* Past any size, and far from overflow. */
#define FAR (INT64_C(1) << 50)

typedef struct {
    plait_dim first, count;
    int64_t step;
} range;

UPGRADE(slice_upgrade, 10) {
    draft_move_ints(d, "starts", STARTS);
    draft_move_ints(d, "ends", ENDS);
    draft_move_ints(d, "axes", AXES);
    return draft_finish(d, results);
}

/* Counts a negative index from the end, and brings it between `low` and `high`. */
static plait_dim clamp_index(plait_graph *graph, plait_dim index, plait_dim size, plait_dim low,
                             plait_dim high) {
    if (!plait_dim_is_number(index))
        return never_negative(graph, index) ? DIM(MIN, index, high) : PLAIT_DIM_UNKNOWN;
    if (index >= 0)
        return index >= FAR ? high : DIM(MIN, index, high);
    return DIM(MIN, index <= -FAR ? low : DIM(MAX, DIM(ADD, size, index), low), high);
}

static range slice_axis(plait_graph *graph, plait_dim size, plait_dim start, plait_dim end,
                        plait_dim step) {
    if (!plait_dim_is_number(step))
        return (range){.count = PLAIT_DIM_UNKNOWN};
    step = PLAIT_MAX(-FAR, PLAIT_MIN(step, FAR));
    plait_dim high = step > 0 ? size : DIM(SUB, size, 1);
    start = clamp_index(graph, start, size, 0, high);
    end = clamp_index(graph, end, size, step > 0 ? 0 : -1, high);
    plait_dim span = DIM(MAX, step > 0 ? DIM(SUB, end, start) : DIM(SUB, start, end), 0);
    int64_t length = step > 0 ? step : -step;
    return (range){start, DIM(DIV, DIM(ADD, span, length - 1), length), step};
}

static int32_t sliced_axis(const plait_sizes *lists, int32_t i, int32_t rank) {
    return lists[AXES].count ? plait_axis(lists[AXES].at[i], rank) : i;
}

static range slice_range(plait_graph *graph, const plait_sizes *lists, int32_t i, plait_dim size) {
    return slice_axis(graph, size, lists[STARTS].at[i], lists[ENDS].at[i],
                      lists[STEPS].count ? lists[STEPS].at[i] : 1);
}

static plait_status slice_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    plait_sizes lists[STEPS + 1];
    bool counted = true;
    for (int32_t index = STARTS; index <= STEPS; index++) {
        PLAIT_TRY(plait_read_sizes(call, index, &lists[index]));
        counted &= lists[index].count >= 0;
        if (counted && plait_shape_input(call, index) && lists[index].count != lists[STARTS].count)
            return plait_conflict(call, STARTS, index, "differ in length");
    }
    if (out->rank < 0 || !counted || !lists[AXES].known)
        return plait_set_rank(out, out->rank);
    uint32_t mask;
    PLAIT_TRY(plait_axes_mask(&lists[AXES], out->rank, &mask));
    PLAIT_TRY(plait_need_rank(call, DATA, lists[STARTS].count, PLAIT_MAX_RANK));
    for (int32_t i = 0; i < lists[STARTS].count; i++) {
        if (lists[STEPS].count && lists[STEPS].at[i] == 0)
            return PLAIT_FAIL("a step is 0");
        plait_dim *size = &out->dims[sliced_axis(lists, i, out->rank)];
        *size = slice_range(call->graph, lists, i, *size).count;
    }
    move_contents(call, 1);
    return PLAIT_OK;
}

static plait_status slice_view(plait_view *call) {
    const plait_tensor *in = call->inputs[DATA];
    plait_sizes lists[STEPS + 1];
    for (int32_t index = STARTS; index <= STEPS; index++)
        lists[index] = plait_sizes_of(index < call->n_inputs ? call->inputs[index] : NULL);
    memcpy(call->output->strides, in->strides, sizeof in->strides);
    call->offset = 0;
    for (int32_t i = 0; i < lists[STARTS].count; i++) {
        int32_t axis = sliced_axis(lists, i, in->rank);
        range taken = slice_range(NULL, lists, i, in->dims[axis]);
        if (taken.count > 0)
            call->offset += taken.first * in->strides[axis];
        if (taken.count > 1)
            call->output->strides[axis] *= taken.step;
    }
    return PLAIT_OK;
}

/* Whether the slice is the same block in every run. If so, stores the pads that surround it. */
static bool is_block(const plait_node *node, int64_t *pads) {
    const plait_type *in = plait_input_type(node, DATA);
    plait_sizes lists[STEPS + 1] = {0};
    for (int32_t index = STARTS; index < host->node_input_count(node); index++) {
        const plait_value *list = host->node_input(node, index);
        lists[index].count =
            list ? plait_constant_ints(list, lists[index].at, PLAIT_MAX_CONTENTS) : 0;
        if (lists[index].count < 0)
            return false;
    }
    for (int32_t i = 0; in->rank > 0 && i < lists[STARTS].count; i++) {
        int32_t axis = sliced_axis(lists, i, in->rank);
        range taken = slice_range(host->node_graph(node), lists, i, in->dims[axis]);
        if (taken.step == 1 && plait_dim_same(taken.count, in->dims[axis]))
            continue;
        if (!plait_dim_is_number(in->dims[axis]) || !plait_dim_is_number(taken.count) ||
            (taken.step != 1 && taken.count != 1))
            return false;
        pads[axis] = taken.first;
        pads[in->rank + axis] = in->dims[axis] - taken.first - taken.count;
    }
    return in->rank > 0;
}

/* The pass lays the pads of several blocks end to end. */
GRADIENT(slice_gradient) {
    int64_t pads[2 * PLAIT_MAX_RANK] = {0};
    if (is_block(b.origin, pads))
        return MAKE(Pad, dy, plait_build_ints(b, pads, 2 * rank_of(x)));
    plait_value *inputs[] = {[DATA] = dy, [WHOLE] = plait_shape_of(b, x)};
    for (int32_t index = STARTS; index <= STEPS; index++)
        inputs[index] = host->node_input(b.origin, index);
    return plait_build(b, "plait.SliceGradient", NULL, inputs, PLAIT_COUNT(inputs));
}

/* ---- SliceGradient(dy, starts, ends, axes, steps, shape) puts dy in that slice of zeros. */

static plait_status unslice_shape(const plait_shape *call) {
    return shape_from_forward(call, WHOLE, slice_shape);
}

static plait_status unslice_run(const plait_run *run) {
    const plait_tensor *inputs[STEPS + 1] = {run->outputs[0]};
    for (int32_t index = STARTS; index <= STEPS; index++)
        inputs[index] = run->inputs[index];
    plait_tensor part = *run->inputs[DATA];
    plait_view view = {
        .size = sizeof view, .n_inputs = STEPS + 1, .inputs = inputs, .output = &part};
    PLAIT_TRY(slice_view(&view));
    part.data = plait_element(run->outputs[0], view.offset);
    fill(run->outputs[0], &(uint64_t){0});
    plait_copy(&part, run->inputs[DATA]);
    return PLAIT_OK;
}

GRADIENT(unslice_gradient) {
    return MAKE(Slice, dy, host->node_input(b.origin, STARTS), host->node_input(b.origin, ENDS),
                host->node_input(b.origin, AXES), host->node_input(b.origin, STEPS));
}

/* ---- Split */

UPGRADE(split_upgrade, 18) {
    draft_move_ints(d, "split", 1);
    if (!d->inputs[1])
        draft_set_attr(d, (plait_attr)PLAIT_INT("num_outputs", d->spec.n_outputs));
    return draft_finish(d, results);
}

/* Equal pieces, rounded up, of which the last takes what is left. */
static plait_dim even_piece(plait_graph *graph, plait_dim size, int32_t index, int32_t count) {
    plait_dim piece = DIM(DIV, DIM(ADD, size, count - 1), count);
    return index < count - 1 ? piece : DIM(SUB, size, DIM(MUL, piece, count - 1));
}

/* There may be more pieces than a plait_sizes holds. */
static plait_dim given_piece(const plait_shape *call, int32_t index) {
    const plait_tensor *data = call->data ? call->data[1] : NULL;
    if (!data)
        return index < call->inputs[1]->n_contents ? call->inputs[1]->contents[index]
                                                   : PLAIT_DIM_UNKNOWN;
    int64_t size = plait_integer_at(data, index * data->strides[0]);
    return PLAIT_MAX(size, -FAR);
}

static plait_status check_split(const plait_shape *call) {
    const plait_type *sizes = plait_shape_input(call, 1);
    PLAIT_TRY(need_tensor(call, 1, PLAIT_INDEX_SET, 1));
    plait_dim count = sizes ? dim_of(sizes, 0)
                      : plait_attr_of(call->node, "num_outputs")
                          ? plait_attr_int(call->node, "num_outputs")
                          : call->n_outputs;
    if (plait_dim_differs(count, call->n_outputs))
        return PLAIT_FAIL("it asks for %" PRId64 " pieces, but has %d outputs", count,
                          call->n_outputs);
    return PLAIT_OK;
}

static plait_status split_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[0];
    int32_t axis;
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_ANY_SET));
    PLAIT_TRY(need_axis_attr(call, &axis));
    PLAIT_TRY(check_split(call));
    plait_dim total = 0;
    for (int32_t i = 0; i < call->n_outputs; i++) {
        plait_type *out = call->outputs[i];
        out->dtype = in->dtype;
        plait_copy_shape(out, in);
        if (axis < 0)
            continue;
        plait_dim piece = plait_shape_input(call, 1)
                              ? given_piece(call, i)
                              : even_piece(graph, in->dims[axis], i, call->n_outputs);
        if (plait_dim_is_number(piece) && (piece < 0 || piece >= FAR))
            return PLAIT_FAIL("piece %d of %s would have size %" PRId64, i,
                              plait_type_text(in).text, piece);
        out->dims[axis] = piece;
        total = DIM(ADD, total, piece);
    }
    if (axis >= 0 && plait_dim_differs(total, in->dims[axis]))
        return PLAIT_FAIL("the pieces add up to %" PRId64 " along axis %d of %s", total, axis,
                          plait_type_text(in).text);
    move_contents(call, 1);
    return PLAIT_OK;
}

static plait_status split_view(plait_view *call) {
    const plait_tensor *in = call->inputs[0];
    const plait_tensor *sizes = call->n_inputs > 1 ? call->inputs[1] : NULL;
    int32_t axis = plait_axis(plait_attr_int(call->node, "axis"), in->rank);
    int64_t first = sizes ? 0 : call->index * plait_ceil_div(in->dims[axis], call->n_outputs);
    for (int32_t i = 0; sizes && i < call->index; i++)
        first += plait_integer_at(sizes, i * sizes->strides[0]);
    memcpy(call->output->strides, in->strides, sizeof in->strides);
    call->offset = first * in->strides[axis];
    return PLAIT_OK;
}

static plait_status split_gradient(plait_node *node, plait_value *const *output_grads,
                                   const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    PLAIT_SCOPED_ARENA(arena);
    int32_t count = host->node_output_count(node);
    plait_value **parts = PLAIT_NEW(&arena, plait_value *, count);
    if (!parts)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++)
        parts[i] =
            output_grads[i] ? output_grads[i] : plait_filled_like(b, host->node_output(node, i), 0);
    const plait_attr *attrs = PLAIT_ATTRS(PLAIT_INT("axis", plait_attr_int(node, "axis")));
    input_grads[0] = plait_build(b, "Concat", attrs, parts, count);
    return PLAIT_OK;
}

#define SLICE_LISTS (1 << STARTS | 1 << ENDS | 1 << AXES | 1 << STEPS)

const plait_op slice_ops[] = {
    PLAIT_OP("Slice", 3, 5, .size_inputs = SLICE_LISTS, .upgrade = slice_upgrade,
             .shape = slice_shape, .reverse = reverse_dtype, .view = slice_view,
             .gradient = slice_gradient),
    PLAIT_OP("SliceGradient", 3, 6, .domain = "plait", .flags = PLAIT_OP_ANY_STRIDES,
             .size_inputs = SLICE_LISTS | 1 << WHOLE, .shape = unslice_shape,
             .reverse = reverse_dtype, .run = unslice_run, .gradient = unslice_gradient),
    PLAIT_OP_WITH_OUTPUTS(
        "Split", 1, 2, PLAIT_VARIADIC, .size_inputs = 2,
        .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 0), PLAIT_OMITTABLE(INT, "num_outputs")),
        .upgrade = split_upgrade, .shape = split_shape, .reverse = reverse_dtype,
        .view = split_view, .gradient = split_gradient),
    {0},
};
