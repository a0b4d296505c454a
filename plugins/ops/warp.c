/* Operators that move an image's pixels, each in terms of others. */
#include <inttypes.h>

#include "plugins/ops/shared/gradients.h"
#include "sdk/op/rules.h"
#include "sdk/op/window.h"

/* 0, 1, ... below the one element of `count`, in the dtype, and followed by axes of size 1. */
static plait_value *counting(plait_builder b, plait_value *count, plait_dtype dtype,
                             int32_t trailing) {
    plait_value *all =
        MAKE(Range, number_like(b, count, 0), MAKE(Squeeze, count), number_like(b, count, 1));
    return with_trailing_axes(b, plait_cast_to(b, all, dtype), trailing);
}

/* Where pixels lie between -1 and 1, which are the image's edges or its outermost pixels. */
static plait_value *normalised(plait_builder b, plait_value *pixels, plait_value *size,
                               bool aligns_corners) {
    size = plait_cast_to(b, size, dtype_of(pixels));
    plait_value *one = number_like(b, size, 1), *last = MAKE(Sub, size, one);
    return MAKE(Div, MAKE(Sub, MAKE(Add, pixels, pixels), last),
                MAKE(Max, aligns_corners ? last : size, one));
}

/* ---- CenterCropPad */

static plait_status crop_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0], wanted = PLAIT_UNKNOWN_TYPE;
    plait_ints listed = plait_attr_ints(call->node, "axes");
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    PLAIT_TRY(plait_need_rank(call, 1, 1, 1));
    PLAIT_TRY(read_shape(call, 1, &wanted));
    if (out->rank < 0)
        return PLAIT_OK;
    int32_t count = plait_attr_of(call->node, "axes") ? listed.count : out->rank;
    if (count > out->rank || (wanted.rank >= 0 && wanted.rank != count))
        return plait_conflict(call, 0, 1, "do not fit: there must be one size for each axis named");
    for (int32_t i = 0, axis; i < count; i++) {
        PLAIT_TRY(plait_check_axis(listed.count ? listed.at[i] : i, out->rank, &axis));
        out->dims[axis] = dim_of(&wanted, i);
    }
    return PLAIT_OK;
}

/* Div rounds towards 0, so an odd pixel is added, or cut, at the end. */
static plait_status crop_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_ints listed = plait_attr_ints(node, "axes");
    plait_value *x = host->node_input(node, 0), *sizes = MAKE(Shape, x), *axes = NULL;
    if (plait_attr_of(node, "axes")) {
        axes = plait_build_ints(b, listed.at, listed.count);
        sizes = MAKE(Gather, sizes, axes);
    }
    plait_value *growth = MAKE(Sub, plait_cast_to(b, host->node_input(node, 1), PLAIT_I64), sizes);
    plait_value *before = MAKE(Div, growth, INTS(2));
    results[0] = MAKE(Pad, x, JOIN(before, MAKE(Sub, growth, before)), NULL, axes);
    return host->graph_status(b.graph);
}

/* ---- AffineGrid */

enum { THETA, SIZE };

static plait_status affine_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0], image = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(plait_share_dtype(call, THETA, THETA + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, THETA, 3, 3));
    PLAIT_TRY(read_shape(call, SIZE, &image));
    plait_dim axes = image.rank >= 0 ? image.rank - 2 : dim_of(call->inputs[THETA], 1);
    if (!plait_dim_is_number(axes))
        return PLAIT_OK;
    if (axes != 2 && axes != 3)
        return PLAIT_FAIL("the grid must have 2 or 3 axes, not %" PRId64, axes);
    PLAIT_TRY(need_shape(call, THETA, SHAPE(dim_of(&image, 0), axes, axes + 1)));
    out->rank = (int32_t)axes + 2;
    out->dims[0] = dim_of(call->inputs[THETA], 0);
    for (int32_t axis = 0; axis < axes; axis++)
        out->dims[1 + axis] = dim_of(&image, 2 + axis);
    out->dims[1 + axes] = axes;
    return PLAIT_OK;
}

/* Theta's columns are for the axes from the last to the first, and then the shift. Each
 * coordinate is computed as a plane of its own, whose rows are long. */
static plait_status affine_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_dim rank = plait_output_type(node, 0)->rank;
    if (rank < 0)
        rank = host->dim_pin(host->node_graph(node), plait_input_type(node, SIZE)->dims[0]);
    if (rank != 4 && rank != 5)
        return PLAIT_DECLINED;
    int32_t axes = (int32_t)rank - 2;
    plait_builder b = plait_builder_at(node);
    plait_value *theta = widened(b, host->node_input(node, THETA));
    theta = MAKE(Unsqueeze, theta, axes_between(b, 2, 2 + axes));
    plait_value *grid = at_index(b, theta, axes, -1);
    for (int32_t axis = 0; axis < axes; axis++) {
        plait_value *size = MAKE(Gather, host->node_input(node, SIZE), INTS(2 + axis));
        plait_value *places = normalised(b, counting(b, size, dtype_of(theta), axes - 1 - axis),
                                         size, plait_attr_int(node, "align_corners"));
        grid = MAKE(Add, grid, MAKE(Mul, at_index(b, theta, axes - 1 - axis, -1), places));
    }
    const int64_t *perm = axes == 2 ? (int64_t[]){0, 2, 3, 1} : (int64_t[]){0, 2, 3, 4, 1};
    return give(b, results, 0, transposed(b, grid, perm, axes + 2));
}

/* ---- DeformConv. GridSample reads what each tap sees, and a Conv of one tap sums over them. */

enum { X, W, OFFSET, BIAS, MASK };

static plait_status deform_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *x = call->inputs[X], *w = call->inputs[W];
    int64_t groups = plait_attr_int(call->node, "group");
    int64_t offset_groups = plait_attr_int(call->node, "offset_group");
    PLAIT_TRY(plait_share_dtype(call, X, MASK + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 3, PLAIT_MAX_RANK - 1));
    PLAIT_TRY(plait_need_rank(call, W, 3, PLAIT_MAX_RANK - 1));
    PLAIT_TRY(need_int_attr(call->node, "group", 1, INT32_MAX));
    PLAIT_TRY(need_int_attr(call->node, "offset_group", 1, INT32_MAX));
    if (plait_dim_differs(dim_of(x, 1), DIM(MUL, dim_of(w, 1), groups)))
        return plait_conflict(call, X, W, "differ in their input channels");
    if (plait_dim_is_number(dim_of(x, 1)) && dim_of(x, 1) % offset_groups)
        return PLAIT_FAIL("the channels of %s do not split into %" PRId64 " groups of offsets",
                          plait_type_text(x).text, offset_groups);
    PLAIT_TRY(window_shape(call, w, dim_of(w, 0)));
    if (w->rank < 0)
        return PLAIT_OK;
    plait_type per_tap = *call->outputs[0];
    per_tap.dims[1] = DIM(MUL, plait_dim_product(graph, w, 2, w->rank), offset_groups);
    PLAIT_TRY(need_shape(call, MASK, &per_tap));
    per_tap.dims[1] = DIM(MUL, per_tap.dims[1], w->rank - 2);
    return need_shape(call, OFFSET, &per_tap);
}

/* From offsets of [images, taps, axes, outputs...], a grid of [images, taps, outputs..., axes]. It
 * is in doubles, so that normalising it loses nothing. */
static plait_value *deformed_grid(plait_builder b, const plait_window *window,
                                  plait_value *offsets) {
    plait_value *x = host->node_input(b.origin, X), *w = host->node_input(b.origin, W);
    plait_value *taps = counting(b, size_along(b, offsets, 1), PLAIT_I64, window->rank);
    plait_value *parts[PLAIT_MAX_RANK];
    for (int32_t later = 0; later < window->rank; later++) {
        int32_t axis = window->rank - 1 - later;
        const plait_window_axis *a = &window->axes[axis];
        plait_value *kernel = size_along(b, w, 2 + axis);
        plait_value *outputs = counting(b, size_along(b, offsets, 3 + axis), PLAIT_I64, later);
        plait_value *starts = MAKE(Sub, MAKE(Mul, outputs, INTS(a->stride)), INTS(a->pad_before));
        plait_value *pixels =
            MAKE(Add, starts, MAKE(Mul, MAKE(Mod, taps, kernel), INTS(a->dilation)));
        pixels = MAKE(Add, plait_cast_to(b, pixels, PLAIT_F64),
                      plait_cast_to(b, at_index(b, offsets, axis, 2), PLAIT_F64));
        pixels = normalised(b, pixels, size_along(b, x, 2 + axis), false);
        parts[later] = with_trailing_axes(b, pixels, 1);
        taps = MAKE(Div, taps, kernel);
    }
    return plait_build(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", -1)), parts, window->rank);
}

/* Each group of offsets is an image of its own, and its taps lie above one another. */
static plait_status deform_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_window window;
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    PLAIT_TRY(plait_window_resolve(b.graph, node, plait_input_type(node, X),
                                   plait_input_type(node, W), &window));
    plait_value *x = widened(b, host->node_input(node, X)), *w = host->node_input(node, W);
    plait_value *offsets = host->node_input(node, OFFSET), *mask = host->node_input(node, MASK);
    int32_t rank = window.rank + 2;
    plait_value *groups = INTS(plait_attr_int(node, "offset_group")), *axes = INTS(window.rank);
    plait_value *batch = size_along(b, x, 0), *channels = size_along(b, x, 1);
    plait_value *images = MAKE(Mul, batch, groups), *outputs = sizes_between(b, offsets, 2, rank);
    plait_value *taps = MAKE(ReduceProd, sizes_between(b, w, 2, rank));
    plait_value *stacked =
        JOIN(MAKE(Mul, taps, size_along(b, offsets, 2)), sizes_between(b, offsets, 3, rank));

    offsets = reshaped(b, offsets, JOIN(images, taps, axes, outputs));
    plait_value *grid =
        reshaped(b, deformed_grid(b, &window, offsets), JOIN(images, stacked, axes));
    x = reshaped(b, x, JOIN(images, MAKE(Div, channels, groups), sizes_between(b, x, 2, rank)));
    plait_value *seen = MAKE(GridSample, x, grid);
    if (mask)
        seen = MAKE(Mul, seen, reshaped(b, widened(b, mask), JOIN(images, INTS(1), stacked)));
    seen = reshaped(b, seen, JOIN(batch, MAKE(Mul, channels, taps), outputs));
    w = with_trailing_axes(b, MAKE(Flatten, widened(b, w)), window.rank);
    plait_value *bias = host->node_input(node, BIAS);
    return give(b, results, 0,
                PLAIT_BUILD(b, "Conv", PLAIT_ATTRS(*plait_attr_of(node, "group")), seen, w,
                            widened(b, bias)));
}

const plait_op warp_ops[] = {
    PLAIT_OP("CenterCropPad", 2, 2, .size_inputs = 2,
             .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(INTS, "axes")), .shape = crop_shape,
             .reverse = reverse_dtype, .expand = crop_expand),
    PLAIT_OP("AffineGrid", 2, 2, .size_inputs = 1 << SIZE,
             .attrs = PLAIT_ATTRS(PLAIT_INT("align_corners", 0)), .shape = affine_shape,
             .reverse = reverse_dtype, .expand = affine_expand),
    PLAIT_OP("DeformConv", 3, 5,
             .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(INTS, "dilations"), PLAIT_OMITTABLE(INTS, "pads"),
                                  PLAIT_OMITTABLE(INTS, "strides"),
                                  PLAIT_OMITTABLE(INTS, "kernel_shape"), PLAIT_INT("group", 1),
                                  PLAIT_INT("offset_group", 1)),
             .shape = deform_shape, .reverse = reverse_dtypes, .expand = deform_expand),
    {0},
};
