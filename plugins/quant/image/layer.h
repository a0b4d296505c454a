/* An integer convolution with today's sizes, as the kernels in simd/ see it.
 *
 * A task takes a box of one image's results. It first stages the inputs that the box reads:
 * channels-last, and with the padding written out, so that no kernel has an edge to mind. */
#ifndef PLAIT_QUANT_LAYER_H
#define PLAIT_QUANT_LAYER_H

#include "sdk/base/tensor.h"
#include "sdk/provider/image.h"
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

typedef struct {
    int64_t input, output, kernel, stride, dilation, pad;
} image_axis;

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

/* How the four bytes in a lane of inputs are multiplied by those in a lane of weights. Weights have
 * always lost their zero point. */
typedef enum {
    BY_PAIRS, /* of 16-bit numbers. Inputs lose their zero point as they are staged */
    BY_QUADS, /* of bytes, with VNNI */
    /* Of bytes, by an instruction that sums two products in 16 bits. Where two weights are too
     * heavy for that, the second is moved to a further step of the panel: a rest. */
    BY_LIGHT_QUADS
} dot_method;

/* The weights of a group lie in panels of up to two vectors of output channels. A panel is a list
 * of steps, and each step has a lane of consecutive weights for each of those channels. Steps go
 * through the window's runs: stretches of inputs that follow each other once staged.
 *
 * A depthwise layer has such panels too, but each step is for two taps. */
typedef struct {
    dot_method method;
    bool is_depthwise, suits_winograd;
    int64_t groups, group_inputs, group_outputs;
    int64_t runs, run_length, steps;
    int64_t lanes, group_panels; /* a depthwise layer's panels count as one group's */

    /* These belong to the model's store, and only packing writes them. */
    char *panels;
    weight_sums *sums;
    span *rests; /* for each panel, its places in the next two */
    char *rest_steps;
    int64_t *origins; /* the step that a rest was taken from */
} packed_weights;

/* Of a weight, or a staged input. */
static inline int64_t number_bytes(const packed_weights *w) {
    return w->method == BY_PAIRS ? 2 : 1;
}

static inline int64_t step_depth(const packed_weights *w) {
    return (int64_t)sizeof(int32_t) / number_bytes(w);
}

static inline int64_t step_bytes(const packed_weights *w) {
    return 2 * w->lanes * (int64_t)sizeof(int32_t);
}

static inline char *panel_steps(const packed_weights *w, int64_t panel) {
    return w->panels + panel * w->steps * step_bytes(w);
}

static inline int64_t panel_count(const packed_weights *w) {
    return w->is_depthwise ? w->group_panels : w->groups * w->group_panels;
}

/* The output channels of a panel. */
static inline span panel_channels(const packed_weights *w, int64_t panel) {
    int64_t width = w->is_depthwise ? w->groups : w->group_outputs;
    int64_t start = panel / w->group_panels * width, first = panel % w->group_panels * 2 * w->lanes;
    return (span){start + first, start + PLAIT_MIN(first + 2 * w->lanes, width)};
}

/* ---- Tasks */

typedef struct {
    packed_weights weights;
    image_axis y, x;
    plait_image_strides input;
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

typedef struct {
    int64_t lanes; /* the sums in one vector */
    dot_method fastest;
} image_processor;

typedef image_processor image_processor_fn(void);
PLAIT_SIMD_DECLARE(image_processor_fn, image_this_processor);

enum {
    WINOGRAD_SIDE = 4,
    /* Winograd's method gives each sum modulo this. */
    WINOGRAD_MODULUS = 1 << 26
};

#endif
