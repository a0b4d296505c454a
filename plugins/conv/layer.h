/* A layer is one sliding window over channels-last pixels: a convolution, a pool, a norm or a copy.
 * This is all that the kernels in simd/ know. They see no graph and no thread, and compute the box
 * of results that they are asked for.
 *
 * A 1-D layer is one row high. All strides count floats. */
#ifndef CONV_LAYER_H
#define CONV_LAYER_H

#include "sdk/matmul/matmul.h"
#include "sdk/op/window.h"
#include "sdk/simd/isa.h"

typedef enum {
    CONV_COPY,      /* from any layout, with zeros in the padding */
    CONV_DENSE,     /* a convolution in any number of groups */
    CONV_WINOGRAD,  /* the same for 3x3, with one group, no stride and no dilation */
    CONV_DEPTHWISE, /* one group for each channel */
    CONV_NORM,      /* a batch norm by given statistics, which are not all constant */
    CONV_MAX,
    CONV_AVERAGE
} conv_kind;

/* How a dense layer's weights are packed, and so multiplied. simd/lanewise.c has the last two. */
typedef enum {
    CONV_PANELS,   /* a vector holds outputs of one group */
    CONV_DOTS,     /* for a few outputs in one group */
    CONV_DIAGONALS /* for groups that divide a vector, with as many outputs as inputs */
} conv_form;

typedef struct {
    conv_kind kind;
    conv_form form;
    int64_t in_channels, channels, groups;
    plait_window_axis y, x;
    /* It is a strided ConvTranspose, or the gradient of a pool or of a strided convolution:
     * tap k of input i feeds output i * stride + k * dilation - pad_before. */
    bool is_transposed;
    bool is_line;        /* a dense one that goes by Winograd's method in one dimension: line.h */
    bool counts_padding; /* in an average */
    const float *weights;
    float epsilon; /* of a norm */
    bool clamps;   /* its results, last of all */
    float low, high;
    float gate_low, gate_high; /* see conv_part; either may be NaN, for none */
} conv_layer;

/* From `first` up to, but without, `end`. */
typedef struct {
    int64_t first, end;
} conv_span;

/* Rows are numbered through the whole batch. A box has every column, or else only one row, so its
 * pixels follow each other in the result. */
typedef struct {
    conv_span rows, columns, channels;
} conv_box;

/* A layer's input: a whole tensor, or a ring that holds the latest rows of a piece of one image. */
typedef struct {
    float *data;
    int64_t image_stride, row_stride, pixel_stride;
    int64_t channel_stride;                         /* only a copy takes one other than 1 */
    int64_t first_row, first_column, first_channel; /* of what `data` points to */
    int64_t ring_rows;                              /* 0 for a tensor */
} conv_image;

/* `out`, `bias`, `addend` and `gate` point to the box's first element. A pool has none of the last
 * three, and each may be NULL. A result becomes 0 where its gate is at or beyond one of the layer's
 * bounds for that, as the gradient of Relu and Clip does. */
typedef struct {
    const conv_layer *layer;
    conv_image in;
    conv_image pooled; /* for the gradient of a maximum: what it was taken of */
    conv_box box;
    float *out;
    int64_t out_stride;
    const float *bias;
    const float *scale, *mean, *variance; /* of a norm, from the box's first channel too */
    const float *addend, *gate;
    int64_t addend_stride, gate_stride;
    uintptr_t next_input; /* roughly where the next strip of a line will read, to be fetched */
    void *scratch;
} conv_part;

static inline int64_t conv_length(conv_span span) {
    return span.end - span.first;
}

/* One of `count` nearly equal parts of the numbers below `whole`. */
static inline conv_span conv_share(int64_t whole, int64_t index, int64_t count) {
    int64_t each = whole / count;
    int64_t spare = whole % count;
    return (conv_span){index * each + PLAIT_MIN(index, spare),
                       (index + 1) * each + PLAIT_MIN(index + 1, spare)};
}

/* An axis along which each output reads the input in its own place. */
static inline plait_window_axis conv_same_axis(int64_t length) {
    return (plait_window_axis){
        .stride = 1, .dilation = 1, .kernel = 1, .input = length, .output = length};
}

/* The input under the first tap of an output, which may lie in the padding. */
static inline int64_t conv_origin(const plait_window_axis *axis, int64_t output) {
    return output * axis->stride - axis->pad_before;
}

/* The inputs from a window's first tap to its last. */
static inline int64_t conv_extent(const plait_window_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* The taps that fall on inputs from 0 up to `limit`, of a window whose first is at `origin`. */
static inline conv_span conv_taps(const plait_window_axis *axis, int64_t origin, int64_t limit) {
    conv_span taps = {0, axis->kernel};
    if (origin < 0)
        taps.first = PLAIT_MIN(plait_ceil_div(-origin, axis->dilation), axis->kernel);
    if (origin + conv_extent(axis) > limit)
        taps.end = PLAIT_MAX(plait_ceil_div(limit - origin, axis->dilation), taps.first);
    return taps;
}

/* The taps along one axis that an average is divided by, on an input of that length. */
static inline int64_t conv_counted_taps(const conv_layer *layer, const plait_window_axis *axis,
                                        int64_t origin, int64_t length) {
    if (!layer->counts_padding)
        return conv_length(conv_taps(axis, origin, length));
    return conv_length(
        conv_taps(axis, origin + axis->pad_before, axis->pad_before + length + axis->pad_after));
}

/* In a transposed layer without dilation, an output is fed only by taps that lie a stride apart.
 * Those from tap `phase` on are a phase, and this is their place once taps are sorted by phase. */
static inline conv_span conv_phase_taps(const plait_window_axis *axis, int64_t phase) {
    return conv_share(axis->kernel, phase, axis->stride);
}

/* The place of column in->first_column in row y of image n. */
static inline float *conv_row(const conv_image *in, int64_t n, int64_t y, int64_t channel) {
    int64_t row = in->ring_rows ? (y - in->first_row) % in->ring_rows : y;
    return in->data + n * in->image_stride + row * in->row_stride +
           (channel - in->first_channel) * in->channel_stride;
}

/* The cost of one multiply-add in a product. Other costs are rough cycles on the same scale. */
#define CONV_PRODUCT_CYCLES (1.0 / 16)

/* ---- The kernels. A box's channels start at a multiple of the panels' width; or, in groups, at a
 * whole group and a whole vector. Dots, which fit one vector, so have them all. */

typedef void conv_kernel(const conv_part *part);
PLAIT_SIMD_DECLARE(conv_kernel, conv_copy);
PLAIT_SIMD_DECLARE(conv_kernel, conv_dense);
PLAIT_SIMD_DECLARE(conv_kernel, conv_dots);
PLAIT_SIMD_DECLARE(conv_kernel, conv_diagonals);
PLAIT_SIMD_DECLARE(conv_kernel, conv_depthwise);
PLAIT_SIMD_DECLARE(conv_kernel, conv_fold); /* pools, and any depthwise layer, but more slowly */
PLAIT_SIMD_DECLARE(conv_kernel, conv_normalise); /* its scratch has room for one pixel */
PLAIT_SIMD_DECLARE(conv_kernel, conv_phases);    /* a transposed dense layer */
PLAIT_SIMD_DECLARE(conv_kernel, conv_spread);    /* any other transposed one */

/* A dense layer's scratch: a pointer for each tap of each pixel, a tile's worth more, and zeros for
 * the padding. */
static inline int64_t conv_dense_scratch_bytes(const conv_layer *layer, int64_t pixels) {
    return (layer->y.kernel * layer->x.kernel * pixels + PLAIT_TILE_ROWS) *
               (int64_t)sizeof(float *) +
           layer->x.kernel * layer->in_channels * (int64_t)sizeof(float);
}

/* The most pixels of one phase in a box of so many rows and columns. */
static inline int64_t conv_phase_pixels(const conv_layer *layer, int64_t rows, int64_t columns) {
    int64_t images = plait_ceil_div(rows, layer->y.output) + 1;
    return PLAIT_MIN(rows / layer->y.stride + images, rows) *
           plait_ceil_div(columns, layer->x.stride);
}

/* The most windows of a transposed layer that meet so many results in a row. */
static inline int64_t conv_windows_over(const plait_window_axis *axis, int64_t results) {
    return PLAIT_MIN(plait_ceil_div(results - 1 + conv_extent(axis), axis->stride), axis->input);
}

/* A tap that feeds some results of a transposed channelwise layer: see simd/spread.c. */
typedef struct {
    const float *line;  /* of the input */
    const float *other; /* the tap's weights, or the notes on that line */
    int64_t window;     /* in the line, for the first of the results */
    int32_t tap;
} conv_source;

#endif
