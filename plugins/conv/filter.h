/* The gradient of a convolution's weights: for each tap, a product of the result's gradient and the
 * input, summed over the pixels. It is written straight in ONNX's order.
 *
 * A part takes its positions, which are pixels or Winograd's tiles, a chunk at a time. It packs the
 * chunk's gradients, then its inputs a block of columns at a time, and multiplies the two. */
#ifndef CONV_FILTER_H
#define CONV_FILTER_H

#include "plugins/conv/layer.h"

typedef enum {
    FILTER_TAPS,     /* a product for each tap, with a column for each input channel */
    FILTER_PATCHES,  /* for a few channels: one product, with a column for each tap of each */
    FILTER_WINOGRAD, /* a product for each of its points */
    FILTER_DEPTHWISE /* no product, and nothing is packed */
} filter_method;

/* The pixels that a depthwise part takes at once. */
enum { FILTER_NEIGHBOURS = 8 };

typedef struct {
    conv_layer layer;
    filter_method method;
    int64_t positions, points, columns; /* the last in one group */
    int64_t depth, block_columns;       /* the most in a chunk, and in a block */

    /* Packed gradients go by vectors of channels, points, positions and lanes. Packed inputs go by
     * panels, points, positions and columns, except that a patch's panels lie side by side. */
    struct {
        int64_t vector_stride, point_stride;
    } gradients;
    struct {
        int64_t panel_stride, point_stride, position_stride;
    } inputs;
    /* Where things start in a part's scratch, in floats. The gradients come first. */
    int64_t inputs_at, sums_at, zeros_at, table_at, scratch_floats;
} filter_plan;

typedef struct {
    const filter_plan *plan;
    conv_image x;
    const float *dy;
    int64_t dy_stride; /* between pixels */
    conv_span positions, outputs, columns;
    float *dw, *db; /* whole tensors; db may be NULL */
    bool adds_dw, adds_db;
    float *scratch;
} filter_part;

typedef void filter_kernel(const filter_part *part);
PLAIT_SIMD_DECLARE(filter_kernel, conv_filter_gradient);

/* For simd/filter.c. Packing gradients also adds them to db. `group` has the outputs. */
typedef void filter_pointer(const filter_part *part, conv_span chunk);
typedef void filter_gradient_packer(const filter_part *part, conv_span chunk, conv_span outputs);
typedef void filter_input_packer(const filter_part *part, conv_span chunk, int64_t group,
                                 conv_span columns);
PLAIT_SIMD_DECLARE(filter_pointer, conv_point_at_chunk);
PLAIT_SIMD_DECLARE(filter_gradient_packer, conv_pack_gradients);
PLAIT_SIMD_DECLARE(filter_input_packer, conv_pack_inputs);

/* For each tap, `depth` pointers to the chunk's inputs: see simd/table.h. */
static inline const float **filter_table(const filter_part *part) {
    return (const float **)(part->scratch + part->plan->table_at);
}

static inline int64_t filter_taps(const filter_plan *plan) {
    return plan->layer.y.kernel * plan->layer.x.kernel;
}

#endif
