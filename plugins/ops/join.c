/* Operators that place whole tensors in a larger one. They work by copies between views, so any
 * layout serves. */
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

/* ---- Concat */

static plait_status concat_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_type *out = call->outputs[0];
    int32_t ranked = -1;
    for (int32_t i = call->n_inputs - 1; i >= 0; i--)
        if (call->inputs[i]->rank >= 0)
            ranked = i;
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_ANY_SET));
    if (ranked < 0)
        return PLAIT_OK;
    int32_t joined;
    plait_copy_shape(out, call->inputs[ranked]);
    PLAIT_TRY(plait_check_axis(plait_attr_int(call->node, "axis"), out->rank, &joined));
    out->dims[joined] = 0;
    for (int32_t i = 0; i < call->n_inputs; i++) {
        const plait_type *in = call->inputs[i];
        if (in->rank >= 0 && in->rank != out->rank)
            return plait_conflict(call, ranked, i, "differ in rank");
        for (int32_t axis = 0; axis < out->rank; axis++) {
            plait_dim size = dim_of(in, axis);
            if (axis != joined && plait_dim_differs(out->dims[axis], size))
                return plait_conflict(call, ranked, i, "differ off the axis that joins them");
            out->dims[axis] = axis == joined ? DIM(ADD, out->dims[axis], size)
                                             : plait_dim_merge(out->dims[axis], size);
        }
    }
    move_contents(call, call->n_inputs);
    return PLAIT_OK;
}

static void concat_reverse(const plait_reverse *call) {
    const plait_type *out = call->outputs[0];
    int32_t joined = plait_axis(plait_attr_int(call->node, "axis"), out->rank);
    reverse_dtypes(call);
    for (int32_t i = 0; i < call->n_inputs; i++) {
        learn_rank(call->inputs[i], out->rank);
        for (int32_t axis = 0; axis < out->rank; axis++)
            if (axis != joined)
                learn_dim(call->inputs[i], axis, out->dims[axis]);
    }
}

static plait_status concat_run(const plait_run *run) {
    int32_t axis = axis_attr(run);
    int64_t first = 0;
    for (int32_t i = 0; i < run->n_inputs; i++) {
        plait_tensor part =
            plait_narrowed(run->outputs[0], axis, first, run->inputs[i]->dims[axis]);
        plait_copy(&part, run->inputs[i]);
        first += part.dims[axis];
    }
    return PLAIT_OK;
}

/* The sizes of the inputs along the axis: a constant, if it can be. */
static plait_value *joined_sizes(plait_builder b, plait_arena *arena, int64_t axis) {
    int32_t count = host->node_input_count(b.origin), n_fixed = 0;
    int64_t *numbers = PLAIT_NEW(arena, int64_t, count);
    plait_value **sizes = PLAIT_NEW(arena, plait_value *, count);
    if (!numbers || !sizes)
        return NULL;
    for (int32_t i = 0; i < count; i++) {
        numbers[i] = dim_of(plait_input_type(b.origin, i), (int32_t)axis);
        n_fixed += plait_dim_is_number(numbers[i]);
    }
    if (n_fixed == count)
        return plait_build_ints(b, numbers, count);
    for (int32_t i = 0; i < count; i++)
        sizes[i] = size_along(b, host->node_input(b.origin, i), axis);
    return plait_build(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 0)), sizes, count);
}

static plait_status concat_gradient(plait_node *node, plait_value *const *output_grads,
                                    const bool *wanted, plait_value **input_grads) {
    PLAIT_SCOPED_ARENA(arena);
    plait_builder b = plait_builder_backward(node);
    int32_t count = host->node_input_count(node);
    plait_value *inputs[] = {output_grads[0],
                             joined_sizes(b, &arena, plait_attr_int(node, "axis"))};
    const plait_node *split =
        inputs[1] ? plait_build_node(b, "Split", host->node_attrs(node), inputs, 2, count) : NULL;
    for (int32_t i = 0; split && i < count; i++)
        input_grads[i] = host->node_output(split, i);
    return split ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Margins, for Pad and Tile */

static plait_status copy_or_clear(const void *unused, const plait_tensor *to,
                                  const plait_tensor *from) {
    if (from)
        plait_copy(to, from);
    else
        fill_blank(to);
    return PLAIT_OK;
}

static plait_status surround(const plait_run *run, const plait_margins *margins,
                             const plait_tensor *constant) {
    return plait_surround(margins, run->outputs[0], run->inputs[0], constant,
                          (plait_copier){copy_or_clear});
}

/* ---- Pad */

enum { PADS = 1, PAD_VALUE, PAD_AXES };

UPGRADE(pad_upgrade, 11) {
    draft_move_ints(d, "pads", PADS);
    plait_attr value = draft_take(d, "value", PLAIT_ATTR_FLOAT);
    if (value.size)
        draft_set_input(d, PAD_VALUE, number_like(d->builder, d->inputs[0], value.f));
    return draft_finish(d, results);
}

static plait_status pad_axis(const plait_shape *call, int32_t axis, plait_dim before,
                             plait_dim after) {
    plait_graph *graph = call->graph;
    plait_dim size = call->inputs[0]->dims[axis];
    plait_dim padded = DIM(ADD, DIM(ADD, size, before), after);
    plait_dim kept = DIM(ADD, DIM(ADD, size, DIM(MIN, before, 0)), DIM(MIN, after, 0));
    call->outputs[0]->dims[axis] = padded;
    if (!plait_dim_is_number(padded))
        return PLAIT_OK;
    if (padded < 0)
        return PLAIT_FAIL("the pads take more than all of axis %d of %s", axis,
                          plait_type_text(call->inputs[0]).text);
    if (padded > 0 && plait_dim_is_number(kept) && kept <= 0 &&
        choice_of(call->node, "mode", PLAIT_PAD_MODES) != PLAIT_PAD_CONSTANT)
        return PLAIT_FAIL("nothing is left of axis %d to fill the pads from", axis);
    return PLAIT_OK;
}

static plait_status pad_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    const plait_type *value = plait_shape_input(call, PAD_VALUE);
    plait_sizes pads, axes;
    PLAIT_TRY(need_choice(call->node, "mode", PLAIT_PAD_MODES));
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    PLAIT_TRY(plait_need_scalar(call, PAD_VALUE));
    if (value && value->dtype && out->dtype && value->dtype != out->dtype)
        return plait_conflict(call, 0, PAD_VALUE, "differ in dtype");
    PLAIT_TRY(plait_read_sizes(call, PADS, &pads));
    PLAIT_TRY(plait_read_sizes(call, PAD_AXES, &axes));
    if (out->rank < 0 || pads.count < 0 || !axes.known)
        return plait_set_rank(out, out->rank);
    uint32_t mask;
    PLAIT_TRY(plait_axes_mask(&axes, out->rank, &mask));
    int32_t count = plait_shape_input(call, PAD_AXES) ? axes.count : out->rank;
    if (pads.count != 2 * count)
        return PLAIT_FAIL("there are %d pads for %d axes", pads.count, count);
    for (int32_t i = 0; i < count; i++) {
        int32_t axis = axes.count ? plait_axis(axes.at[i], out->rank) : i;
        PLAIT_TRY(pad_axis(call, axis, pads.at[i], pads.at[count + i]));
    }
    return PLAIT_OK;
}

static plait_status pad_run(const plait_run *run) {
    plait_margins margins = plait_margins_of(run->node, run->inputs, run->n_inputs);
    return surround(run, &margins, plait_run_input(run, PAD_VALUE));
}

/* What constant pads surround, as a view if it can be. */
static plait_value *unpadded(plait_builder b, plait_value *x) {
    plait_value *pads = host->node_input(b.origin, PADS),
                *axes = host->node_input(b.origin, PAD_AXES);
    int64_t numbers[PLAIT_MAX_CONTENTS];
    int32_t count = plait_constant_ints(pads, numbers, PLAIT_COUNT(numbers)) / 2;
    bool is_view = count > 0;
    for (int32_t i = 0; i < 2 * count; i++) {
        is_view &= numbers[i] >= 0;
        if (i >= count)
            numbers[i] = numbers[i] > 0 ? -numbers[i] : INT64_MAX;
    }
    if (!is_view)
        return MAKE(Pad, x, MAKE(Neg, pads), NULL, axes);
    return MAKE(Slice, x, plait_build_ints(b, numbers, count),
                plait_build_ints(b, numbers + count, count), axes);
}

static plait_status pad_gradient(plait_node *node, plait_value *const *output_grads,
                                 const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *x = host->node_input(node, 0), *dy = output_grads[0];
    plait_value *pads = host->node_input(node, PADS), *axes = host->node_input(node, PAD_AXES);
    plait_value *value = host->node_input(node, PAD_VALUE);
    bool is_constant = choice_of(node, "mode", PLAIT_PAD_MODES) == PLAIT_PAD_CONSTANT;
    if (wanted[0] && is_constant)
        input_grads[0] = unpadded(b, dy);
    else if (wanted[0])
        input_grads[0] = scattered_back(
            b, dy,
            PLAIT_BUILD(b, "Pad", host->node_attrs(node), positions_in(b, x), pads, NULL, axes));
    if (value && wanted[PAD_VALUE] && is_constant) {
        plait_value *all = plait_expand_like(b, plait_build_scalar(b, PLAIT_BOOL, 1), x);
        plait_value *inside = MAKE(Pad, all, pads, NULL, axes);
        plait_value *margins = MAKE(Where, inside, number_like(b, dy, 0), dy);
        input_grads[PAD_VALUE] = plait_reshape_like(b, MAKE(ReduceSum, margins), value);
    }
    return PLAIT_OK;
}

/* ---- Tile */

static plait_status tile_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    PLAIT_TRY(read_shape(call, 1, out));
    if (out->rank < 0)
        return plait_set_rank(out, in->rank);
    PLAIT_TRY(plait_need_rank(call, 0, out->rank, out->rank));
    for (int32_t axis = 0; axis < out->rank; axis++)
        out->dims[axis] = DIM(MUL, out->dims[axis], dim_of(in, axis));
    move_contents(call, 1);
    return PLAIT_OK;
}

static plait_status tile_run(const plait_run *run) {
    return surround(run, &(plait_margins){PLAIT_PAD_WRAP}, NULL);
}

/* Each axis in turn is parted in two, and the copies are summed. */
GRADIENT(tile_gradient) {
    int32_t rank = rank_of(x);
    plait_value *repeats = host->node_input(b.origin, 1);
    if (rank < 0 || rank == PLAIT_MAX_RANK)
        return scattered_back(b, dy, MAKE(Tile, positions_in(b, x), repeats));
    for (int32_t axis = 0; axis < rank; axis++) {
        if (same_size(x, axis, y, axis))
            continue;
        plait_value *copies = plait_cast_to(b, MAKE(Gather, repeats, INTS(axis)), PLAIT_I64);
        plait_value *parted = JOIN(sizes_between(b, x, 0, axis), copies, size_along(b, x, axis),
                                   sizes_between(b, y, axis + 1, rank));
        dy = PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)),
                         reshaped(b, dy, parted), INTS(axis));
    }
    return dy;
}

const plait_op join_ops[] = {
    PLAIT_OP("Concat", 1, PLAIT_VARIADIC, .flags = PLAIT_OP_ANY_STRIDES | PLAIT_OP_JOINS,
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "axis")), .shape = concat_shape,
             .reverse = concat_reverse, .run = concat_run, .gradient = concat_gradient),
    PLAIT_OP("Pad", 2, 4, .flags = PLAIT_OP_ANY_STRIDES, .size_inputs = 1 << PADS | 1 << PAD_AXES,
             .attrs = PLAIT_ATTRS(PLAIT_STRING("mode", "constant")), .upgrade = pad_upgrade,
             .shape = pad_shape, .reverse = reverse_dtype, .run = pad_run,
             .gradient = pad_gradient),
    PLAIT_OP("Tile", 2, 2, .flags = PLAIT_OP_ANY_STRIDES, .size_inputs = 2, .shape = tile_shape,
             .reverse = reverse_dtype, .run = tile_run, .gradient = tile_gradient),
    {0},
};
