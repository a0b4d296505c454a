/* Operators that show all of a tensor's elements under another shape. */
#include <inttypes.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

static plait_status keep_elements(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    if (in->n_contents >= 0 && contents_room(out) == in->n_contents) {
        out->n_contents = in->n_contents;
        memcpy(out->contents, in->contents, sizeof out->contents);
    }
    return PLAIT_OK;
}

/* ---- Identity */

static plait_status identity_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    if (in->kind != PLAIT_TENSOR) {
        *call->outputs[0] = plait_list_type(in->kind, in->item_dtype, in->item_rank);
        return PLAIT_OK;
    }
    plait_copy_shape(call->outputs[0], in);
    return keep_elements(call);
}

static void identity_reverse(const plait_reverse *call) {
    if (call->outputs[0]->kind == PLAIT_TENSOR)
        reverse_type(call);
}

/* ---- Reshape */

UPGRADE(reshape_upgrade, 5) {
    draft_move_ints(d, "shape", 1);
    return draft_finish(d, results);
}

static plait_status cannot_reshape(const plait_type *in, const plait_sizes *shape) {
    plait_text wanted = {""};
    for (int32_t i = 0; i < shape->count; i++)
        if (plait_dim_is_number(shape->at[i]))
            plait_text_add(&wanted, "%s%" PRId64, i ? "," : "", shape->at[i]);
        else
            plait_text_add(&wanted, "%s?", i ? "," : "");
    return PLAIT_FAIL("%s cannot be reshaped to [%s]", plait_type_text(in).text, wanted.text);
}

/* Sizes that both sides have are struck out first. What is left is simpler if it is symbolic, and
 * settles the open size even when the batch is empty. */
static plait_dim open_size(plait_graph *graph, plait_type in, plait_type out, int32_t open) {
    out.dims[open] = 1;
    for (int32_t i = 0; i < in.rank; i++)
        for (int32_t j = 0; j < out.rank; j++)
            if (plait_dim_same(in.dims[i], out.dims[j]))
                in.dims[i] = out.dims[j] = 1;
    return DIM(DIV, plait_dim_product(graph, &in, 0, in.rank),
               plait_dim_product(graph, &out, 0, out.rank));
}

static plait_status reshape_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    plait_sizes shape;
    PLAIT_TRY(plait_read_sizes(call, 1, &shape));
    PLAIT_TRY(plait_set_rank(out, shape.count));
    int32_t open = -1;
    for (int32_t axis = 0; axis < shape.count; axis++) {
        plait_dim size = shape.at[axis];
        bool copies = size == 0 && !plait_attr_int(call->node, "allowzero");
        if (size == -1 && open < 0)
            open = axis;
        else if ((plait_dim_is_number(size) && size < 0) ||
                 (copies && in->rank >= 0 && axis >= in->rank))
            return cannot_reshape(in, &shape);
        else if (copies)
            out->dims[axis] = dim_of(in, axis);
        else if (never_negative(call->graph, size))
            out->dims[axis] = size;
    }
    if (in->rank < 0 || out->rank < 0)
        return keep_elements(call);
    if (open >= 0)
        out->dims[open] = open_size(call->graph, *in, *out, open);
    plait_dim before = plait_dim_product(call->graph, in, 0, in->rank);
    plait_dim after = plait_dim_product(call->graph, out, 0, out->rank);
    if (plait_dim_differs(before, after) ||
        (shape.known && plait_dim_is_number(before) && !plait_dim_is_number(after)))
        return cannot_reshape(in, &shape);
    return keep_elements(call);
}

/* ---- Flatten, Squeeze and Unsqueeze */

static plait_status flatten_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(plait_set_rank(out, 2));
    if (in->rank >= 0) {
        int32_t axis = in->rank;
        if (plait_attr_int(call->node, "axis") != in->rank)
            PLAIT_TRY(need_axis_attr(call, &axis));
        out->dims[0] = plait_dim_product(call->graph, in, 0, axis);
        out->dims[1] = plait_dim_product(call->graph, in, axis, in->rank);
    }
    return keep_elements(call);
}

UPGRADE(axes_upgrade, 13) {
    draft_move_ints(d, "axes", 1);
    return draft_finish(d, results);
}

/* Without axes, all of size 1 go, so that a symbolic size leaves the rank open. */
static plait_status squeeze_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    plait_sizes axes;
    PLAIT_TRY(plait_read_sizes(call, 1, &axes));
    if (in->rank < 0 || axes.count < 0)
        return keep_elements(call);
    if (!axes.known) {
        PLAIT_TRY(plait_need_rank(call, 0, axes.count, PLAIT_MAX_RANK));
        PLAIT_TRY(plait_set_rank(out, in->rank - axes.count));
        return keep_elements(call);
    }
    uint32_t mask;
    PLAIT_TRY(plait_axes_mask(&axes, in->rank, &mask));
    int32_t rank = 0;
    for (int32_t axis = 0; axis < in->rank; axis++) {
        if (!mask && !plait_dim_is_number(in->dims[axis]))
            return keep_elements(call);
        if (mask ? !(mask >> axis & 1) : in->dims[axis] != 1)
            out->dims[rank++] = in->dims[axis];
        else if (plait_dim_differs(in->dims[axis], 1))
            return PLAIT_FAIL("axis %d of %s does not have size 1", axis, plait_type_text(in).text);
    }
    out->rank = rank;
    return keep_elements(call);
}

static plait_status unsqueeze_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    plait_sizes axes;
    PLAIT_TRY(plait_read_sizes(call, 1, &axes));
    if (in->rank >= 0 && axes.count >= 0)
        PLAIT_TRY(plait_set_rank(out, in->rank + axes.count));
    if (in->rank >= 0 && axes.known) {
        uint32_t mask;
        PLAIT_TRY(plait_axes_mask(&axes, out->rank, &mask));
        for (int32_t axis = 0, old = 0; axis < out->rank; axis++)
            out->dims[axis] = mask >> axis & 1 ? 1 : in->dims[old++];
    }
    return keep_elements(call);
}

/* ---- Transpose */

/* Passes look for the permutation, so the default one is spelt out. */
static plait_status transpose_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                      plait_value **results) {
    draft d;
    PLAIT_TRY(draft_start(&d, graph, old));
    int32_t rank = rank_of(d.inputs[0]);
    if (rank < 1 || plait_attr_find(old->attrs, "perm"))
        return PLAIT_DECLINED;
    int64_t perm[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++)
        perm[axis] = rank - 1 - axis;
    draft_set_attr(&d, (plait_attr)PLAIT_INTS("perm", perm, rank));
    return draft_finish(&d, results);
}

static int32_t source_axis(plait_ints perm, int32_t rank, int32_t axis) {
    return perm.count ? (int32_t)perm.at[axis] : rank - 1 - axis;
}

static plait_status transpose_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    plait_ints perm = plait_attr_ints(call->node, "perm");
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ANY_SET));
    PLAIT_TRY(plait_set_rank(out, perm.count ? perm.count : in->rank));
    PLAIT_TRY(plait_need_rank(call, 0, out->rank, out->rank));
    uint32_t seen = 0;
    for (int32_t i = 0; i < perm.count; i++) {
        if (perm.at[i] < 0 || perm.at[i] >= perm.count || seen >> perm.at[i] & 1)
            return PLAIT_FAIL("perm is not a permutation of the %d axes", perm.count);
        seen |= 1U << perm.at[i];
    }
    for (int32_t axis = 0; axis < out->rank; axis++)
        out->dims[axis] = dim_of(in, source_axis(perm, out->rank, axis));
    move_contents(call, 1);
    return PLAIT_OK;
}

static void transpose_reverse(const plait_reverse *call) {
    const plait_type *out = call->outputs[0];
    plait_ints perm = plait_attr_ints(call->node, "perm");
    reverse_dtype(call);
    learn_rank(call->inputs[0], out->rank);
    for (int32_t axis = 0; axis < out->rank; axis++)
        learn_dim(call->inputs[0], source_axis(perm, out->rank, axis), out->dims[axis]);
}

static plait_status transpose_view(plait_view *call) {
    const plait_tensor *in = call->inputs[0];
    plait_ints perm = plait_attr_ints(call->node, "perm");
    for (int32_t axis = 0; axis < in->rank; axis++)
        call->output->strides[axis] = in->strides[source_axis(perm, in->rank, axis)];
    return PLAIT_OK;
}

GRADIENT(transpose_gradient) {
    plait_ints perm = plait_attr_ints(b.origin, "perm");
    int64_t inverse[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < perm.count; axis++)
        inverse[perm.at[axis]] = axis;
    return perm.count ? transposed(b, dy, inverse, perm.count) : MAKE(Transpose, dy);
}

/* ---- Expand */

static plait_status expand_shape(const plait_shape *call) {
    plait_type wanted = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    PLAIT_TRY(read_shape(call, 1, &wanted));
    wanted.dtype = call->inputs[0]->dtype;
    if (!plait_broadcast_shapes(call->graph, call->outputs[0], &wanted))
        return PLAIT_FAIL("%s does not broadcast with %s", plait_type_text(call->inputs[0]).text,
                          plait_type_text(&wanted).text);
    move_contents(call, 1);
    return PLAIT_OK;
}

static plait_status expand_view(plait_view *call) {
    plait_tensor view = plait_broadcast(call->inputs[0], call->output->rank, call->output->dims);
    memcpy(call->output->strides, view.strides, sizeof view.strides);
    return PLAIT_OK;
}

GRADIENT(expand_gradient) {
    return plait_sum_to(b, dy, x);
}

#define RESHAPING(name, fewest, most, ...)                                                         \
    PLAIT_OP(name, fewest, most, .flags = PLAIT_OP_RESHAPES, .view = reshape_view,                 \
             .gradient = reshape_gradient, __VA_ARGS__)

const plait_op reshape_ops[] = {
    RESHAPING("Identity", 1, 1, .shape = identity_shape, .reverse = identity_reverse),
    RESHAPING("Reshape", 2, 2, .size_inputs = 2, .attrs = PLAIT_ATTRS(PLAIT_INT("allowzero", 0)),
              .upgrade = reshape_upgrade, .shape = reshape_shape, .reverse = reverse_dtype),
    RESHAPING("Flatten", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 1)), .shape = flatten_shape,
              .reverse = reverse_dtype),
    RESHAPING("Squeeze", 1, 2, .size_inputs = 2, .upgrade = axes_upgrade, .shape = squeeze_shape,
              .reverse = reverse_dtype),
    RESHAPING("Unsqueeze", 2, 2, .size_inputs = 2, .upgrade = axes_upgrade,
              .shape = unsqueeze_shape, .reverse = reverse_dtype),
    PLAIT_OP("Transpose", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(INTS, "perm")),
             .upgrade = transpose_upgrade, .shape = transpose_shape, .reverse = transpose_reverse,
             .view = transpose_view, .gradient = transpose_gradient),
    PLAIT_OP("Expand", 2, 2, .size_inputs = 2, .shape = expand_shape, .reverse = reverse_dtype,
             .view = expand_view, .gradient = expand_gradient),
    {0},
};
