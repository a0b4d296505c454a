/* An integer convolution with today's sizes, as the kernels in simd/ see it.
 *
 * A task takes a box of one image's results. It first stages the inputs that the box reads: as
 * 16-bit numbers, channels-last, less their zero point, and with the padding written out. Products
 * of those cannot saturate, and no kernel has an edge to mind. */
#ifndef PLAIT_QUANT_LAYER_H
#define PLAIT_QUANT_LAYER_H

#include "sdk/base/tensor.h"
#include "sdk/simd/isa.h"

typedef struct {
    int64_t first, end;
} span;

static inline int64_t span_length(span s) {
    return s.end - s.first;
}

/* Piece `index` of so many, whose lengths differ by at most one. */
static inline span span_piece(int64_t length, int64_t pieces, int64_t index) {
    int64_t least = length / pieces, longer = length % pieces;
    int64_t first = index * least + PLAIT_MIN(index, longer);
    return (span){first, first + least + (index < longer)};
}

/* With its top bit flipped, a signed byte is the unsigned one that lies 128 higher. Kernels work on
 * those alone. */
static inline uint8_t flip_of(plait_dtype dtype) {
    return dtype == PLAIT_I8 ? 0x80 : 0;
}

/* In elements. A 1-D image is a single row. */
typedef struct {
    int64_t image, row, pixel, channel;
} image_strides;

typedef struct {
    int64_t input, output, kernel, stride, dilation, pad;
} image_axis;

/* Of a tensor that broadcasts to an image of that rank. */
image_strides image_strides_of(const plait_tensor *tensor, int32_t rank);
/* `weight` is NULL for a pool. */
void image_axes_of(const plait_node *node, const plait_tensor *input, const plait_tensor *weight,
                   image_axis *y, image_axis *x);
/* Leaves an output's strides as they are offered, unless its channels would lie apart. */
void image_keep_channels_last(plait_tensor *output);

/* ---- Weights */

/* Of one output channel's weights, less their zero point. */
typedef struct {
    int32_t all, negative;
} weight_sums;

/* The weights of a group lie in panels of up to two vectors of output channels. A panel is a list
 * of steps, and each step holds two consecutive weights of each of those channels. Steps go through
 * the window's runs: stretches of inputs that follow each other once staged.
 *
 * A depthwise layer has panels of two vectors too, but each step is for two taps. */
typedef struct {
    bool is_depthwise;
    bool suits_winograd;
    int64_t groups, group_inputs, group_outputs;
    int64_t runs, run_length, steps;
    int64_t lanes, group_panels; /* a depthwise layer's panels count as one group's */
    const int16_t *panels;
    const weight_sums *sums;
} packed_weights;

static inline int64_t panel_count(const packed_weights *w) {
    return w->is_depthwise ? w->group_panels : w->groups * w->group_panels;
}

/* The output channels of a panel. */
static inline span panel_channels(const packed_weights *w, int64_t panel) {
    int64_t width = w->is_depthwise ? w->groups : w->group_outputs;
    int64_t start = panel / w->group_panels * width, first = panel % w->group_panels * 2 * w->lanes;
    return (span){start + first, start + PLAIT_MIN(first + 2 * w->lanes, width)};
}

/* How many numbers one step of a panel takes up. */
static inline int64_t step_size(const packed_weights *w) {
    return 4 * w->lanes;
}

/* ---- Tasks */

typedef struct {
    packed_weights weights;
    image_axis y, x;
    image_strides input;
    uint8_t flip;
} image_layer;

typedef struct image_box image_box;
struct image_box {
    const image_layer *layer;
    const uint8_t *input; /* the image's first byte */
    int32_t zero_point;   /* flipped */
    span rows, columns, panels;
    char *scratch;
    /* Takes the sums of some of the box's pixels, which are counted row by row. */
    void (*emit)(const image_box *box, span pixels, span channels, const int32_t *sums,
                 int64_t stride);
};

/* The output channels of some panels, and the input channels that they read. */
static inline span output_channels(const packed_weights *w, span panels) {
    return (span){panel_channels(w, panels.first).first, panel_channels(w, panels.end - 1).end};
}

static inline span input_channels(const packed_weights *w, span panels) {
    span outputs = output_channels(w, panels);
    return (span){outputs.first / w->group_outputs * w->group_inputs,
                  plait_ceil_div(outputs.end, w->group_outputs) * w->group_inputs};
}

typedef struct {
    /* Enough for any box of at most these sizes. */
    size_t (*scratch_bytes)(const image_layer *layer, int64_t rows, int64_t columns,
                            int64_t input_channels);
    void (*run)(const image_box *box);
} image_kernel;

PLAIT_SIMD_DECLARE(const image_kernel, image_dense);
PLAIT_SIMD_DECLARE(const image_kernel, image_depthwise);
PLAIT_SIMD_DECLARE(const image_kernel, image_winograd);
/* The sums in one vector. */
PLAIT_SIMD_DECLARE(const int64_t, image_lanes);

enum {
    WINOGRAD_SIDE = 4,
    /* Winograd's method gives each sum modulo this. */
    WINOGRAD_MODULUS = 1 << 26
};

#endif
