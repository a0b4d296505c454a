/* Operators that put back into an image what a sliding window took from it. */
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"
#include "sdk/op/window.h"

/* ---- MaxUnpool */

enum { POOLED, PLACES, OUTPUT_SHAPE };

/* An axis of n elements becomes n * stride + extra. */
typedef struct {
    int64_t stride[PLAIT_MAX_RANK], extra[PLAIT_MAX_RANK];
} growth;

static plait_status read_growth(const plait_node *node, int32_t rank, growth *g) {
    /* An image that any window fits in, so that only the attributes are checked. */
    plait_type image = {.rank = rank};
    plait_window window;
    for (int32_t axis = 0; axis < rank; axis++)
        image.dims[axis] = INT32_MAX;
    if (plait_attr_ints(node, "kernel_shape").count == 0)
        return PLAIT_FAIL("kernel_shape is empty");
    PLAIT_TRY(plait_window_resolve(NULL, node, &image, NULL, &window));
    *g = (growth){.stride = {1, 1}};
    for (int32_t axis = 2; axis < rank; axis++) {
        const plait_window_axis *a = &window.axes[axis - 2];
        g->stride[axis] = a->stride;
        g->extra[axis] = a->kernel - a->stride - a->pad_before - a->pad_after;
    }
    return PLAIT_OK;
}

static plait_status unpool_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[POOLED];
    plait_type *out = call->outputs[0];
    growth g;
    PLAIT_TRY(keep_shape(call, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, POOLED, 3, PLAIT_MAX_RANK));
    PLAIT_TRY(plait_need_dtype(call, PLACES, PLAIT_ONLY(PLAIT_I64)));
    PLAIT_TRY(need_shape(call, PLACES, in));
    if (in->rank < 0)
        return PLAIT_OK;
    PLAIT_TRY(read_growth(call->node, in->rank, &g));
    if (plait_shape_input(call, OUTPUT_SHAPE)) {
        PLAIT_TRY(read_shape(call, OUTPUT_SHAPE, out));
        learn_rank(out, in->rank);
        return out->rank == in->rank
                   ? PLAIT_OK
                   : plait_conflict(call, POOLED, OUTPUT_SHAPE, "do not fit as data and shape");
    }
    for (int32_t axis = 2; axis < in->rank; axis++) {
        out->dims[axis] = DIM(ADD, DIM(MUL, in->dims[axis], g.stride[axis]), g.extra[axis]);
        if (plait_dim_is_number(out->dims[axis]) && out->dims[axis] < 0)
            return PLAIT_FAIL("the padding leaves no output along axis %d", axis);
    }
    return PLAIT_OK;
}

static plait_status unpool_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, POOLED), *shape = host->node_input(node, OUTPUT_SHAPE);
    growth g;
    PLAIT_TRY(read_growth(node, rank_of(x), &g));
    if (!shape)
        shape = MAKE(Add, MAKE(Mul, MAKE(Shape, x), plait_build_ints(b, g.stride, rank_of(x))),
                     plait_build_ints(b, g.extra, rank_of(x)));
    plait_value *flat = INTS(-1), *places = host->node_input(node, PLACES);
    plait_value *zeros = MAKE(Expand, number_like(b, x, 0), MAKE(ReduceProd, shape));
    plait_value *y =
        MAKE(ScatterElements, zeros, MAKE(Reshape, places, flat), MAKE(Reshape, x, flat));
    return give(b, results, 0, reshaped(b, y, shape));
}

/* ---- Col2Im, and its gradient plait.Im2Col */

enum { COLUMNS, IMAGE_SHAPE, BLOCK_SHAPE, COLUMNS_SHAPE };

/* Puts a batch and channels before the spatial axes. */
static plait_status add_leading_axes(plait_type *type) {
    plait_type spatial = *type;
    PLAIT_TRY(plait_set_rank(type, spatial.rank + 2));
    memcpy(type->dims + 2, spatial.dims, spatial.rank * sizeof *spatial.dims);
    return PLAIT_OK;
}

static plait_status col2im_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[COLUMNS];
    plait_type *out = call->outputs[0], block = PLAIT_UNKNOWN_TYPE;
    plait_window window;
    PLAIT_TRY(plait_share_dtype(call, COLUMNS, COLUMNS + 1, PLAIT_COMPUTABLE_SET));
    PLAIT_TRY(plait_need_rank(call, COLUMNS, 3, 3));
    PLAIT_TRY(read_shape(call, IMAGE_SHAPE, out));
    PLAIT_TRY(read_shape(call, BLOCK_SHAPE, &block));
    learn_rank(out, block.rank);
    learn_rank(&block, out->rank);
    if (out->rank < 0)
        return PLAIT_OK;
    plait_dim taps = plait_dim_product(graph, &block, 0, block.rank), blocks = 1;
    PLAIT_TRY(add_leading_axes(out));
    PLAIT_TRY(add_leading_axes(&block));
    PLAIT_TRY(plait_window_resolve(graph, call->node, out, &block, &window));
    for (int32_t axis = 0; axis < window.rank; axis++)
        blocks = DIM(MUL, blocks, window.axes[axis].output);
    out->dims[0] = dim_of(in, 0);
    out->dims[1] = DIM(DIV, dim_of(in, 1), taps);
    return need_shape(call, COLUMNS, SHAPE(out->dims[0], DIM(MUL, out->dims[1], taps), blocks));
}

static plait_status im2col_shape(const plait_shape *call) {
    return shape_from_forward(call, COLUMNS_SHAPE, col2im_shape);
}

typedef struct {
    const plait_tensor *image, *columns;
    int64_t pixels, entries; /* of one channel */
    int64_t *places;         /* each entry's pixel; one past the last for the padding */
} folding;

static int64_t pixel_under(const plait_window *window, int64_t tap, int64_t block, int64_t pixels) {
    int64_t pixel = 0, stride = 1;
    for (int32_t axis = window->rank - 1; axis >= 0; axis--) {
        const plait_window_axis *a = &window->axes[axis];
        int64_t at = block % a->output * a->stride + tap % a->kernel * a->dilation - a->pad_before;
        if (at < 0 || at >= a->input)
            return pixels;
        pixel += at * stride;
        stride *= a->input;
        block /= a->output;
        tap /= a->kernel;
    }
    return pixel;
}

static void fold_channel(const void *job, int64_t channel, plait_wide *sums) {
    const folding f = *(const folding *)job;
    plait_wide *entries = sums + f.pixels + 1;
    bool is_float = plait_is_float(f.image->dtype);
    memset(sums, 0, (f.pixels + 1) * sizeof *sums);
    plait_wide_read(entries, f.columns, channel * f.entries, f.entries);
    for (int64_t i = 0; i < f.entries; i++)
        if (is_float)
            sums[f.places[i]].f += entries[i].f;
        else
            sums[f.places[i]].u += entries[i].u;
    if (f.image->dtype == PLAIT_BOOL)
        plait_wide_cast(PLAIT_BOOL, PLAIT_I64, sums, f.pixels);
    plait_wide_write(f.image, channel * f.pixels, sums, f.pixels);
}

static void unfold_channel(const void *job, int64_t channel, plait_wide *pixels) {
    const folding f = *(const folding *)job;
    plait_wide *entries = pixels + f.pixels + 1;
    if (f.pixels > 0)
        plait_wide_read(pixels, f.image, channel * f.pixels, f.pixels);
    pixels[f.pixels].u = 0;
    for (int64_t i = 0; i < f.entries; i++)
        entries[i] = pixels[f.places[i]];
    plait_wide_write(f.columns, channel * f.entries, entries, f.entries);
}

static plait_status for_each_channel(const plait_run *run, const plait_tensor *image,
                                     const plait_tensor *columns, line_fn fn) {
    PLAIT_SCOPED_ARENA(arena);
    plait_tensor block = *image;
    memcpy(block.dims + 2, plait_sizes_of(run->inputs[BLOCK_SHAPE]).at,
           (block.rank - 2) * sizeof *block.dims);
    plait_window window = plait_window_of(run->node, image, &block);
    int64_t blocks = columns->dims[2];
    folding f = {image, columns, plait_tensor_span(image, 2, image->rank),
                 columns->dims[1] / image->dims[1] * blocks};
    if (!(f.places = PLAIT_NEW(&arena, int64_t, f.entries)))
        return PLAIT_FAILED;
    for (int64_t i = 0; i < f.entries; i++)
        f.places[i] = pixel_under(&window, i / blocks, i % blocks, f.pixels);
    int64_t scratch = f.pixels + 1 + f.entries;
    return for_each_line(plait_tensor_span(image, 0, 2), scratch, scratch, fn, &f);
}

static plait_status col2im_run(const plait_run *run) {
    return for_each_channel(run, run->outputs[0], run->inputs[0], fold_channel);
}

static plait_status im2col_run(const plait_run *run) {
    return for_each_channel(run, run->inputs[0], run->outputs[0], unfold_channel);
}

GRADIENT(col2im_gradient) {
    return PLAIT_BUILD(b, "plait.Im2Col", host->node_attrs(b.origin), dy,
                       host->node_input(b.origin, IMAGE_SHAPE),
                       host->node_input(b.origin, BLOCK_SHAPE), plait_shape_of(b, x));
}

#define STEP_ATTRS PLAIT_OMITTABLE(INTS, "pads"), PLAIT_OMITTABLE(INTS, "strides")
#define BLOCK_ATTRS PLAIT_ATTRS(STEP_ATTRS, PLAIT_OMITTABLE(INTS, "dilations"))

enum { BLOCK_SIZES = 1 << IMAGE_SHAPE | 1 << BLOCK_SHAPE };

const plait_op unwindow_ops[] = {
    PLAIT_OP("MaxUnpool", 2, 3, .size_inputs = 1 << OUTPUT_SHAPE,
             .attrs = PLAIT_ATTRS(STEP_ATTRS, PLAIT_REQUIRED(INTS, "kernel_shape")),
             .shape = unpool_shape, .reverse = reverse_dtype, .expand = unpool_expand),
    PLAIT_OP("Col2Im", 3, 3, .size_inputs = BLOCK_SIZES, .attrs = BLOCK_ATTRS,
             .shape = col2im_shape, .reverse = reverse_dtype, .run = col2im_run,
             .gradient = col2im_gradient),
    PLAIT_OP("Im2Col", 4, 4, .domain = "plait", .size_inputs = BLOCK_SIZES | 1 << COLUMNS_SHAPE,
             .attrs = BLOCK_ATTRS, .shape = im2col_shape, .run = im2col_run),
    {0},
};
