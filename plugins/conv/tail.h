/* The pointwise nodes that follow a layer. A bias, a residual, and a clamp or its gradient are left
 * to the layer's kernel, which has the sums in registers. Any other tail goes over each box just
 * after it. */
#ifndef CONV_TAIL_H
#define CONV_TAIL_H

#include "plugins/conv/layer.h"
#include "sdk/loop/epilogue.h"
#include "sdk/provider/image.h"

enum { CONV_MOST_OPERANDS = 16, CONV_NO_INPUT = -1 };

typedef struct {
    bool exists;
    plait_epilogue epilogue;
    /* For each operand that is read: which input of the group it is, or none for the layer's own
     * result. */
    int32_t inputs[CONV_MOST_OPERANDS];
    bool is_simple;
    plait_simple_epilogue simple;
    int32_t addend, gate; /* of a simple one: inputs of the group, or none */
    float gate_low, gate_high;
} conv_tail;

/* A tail with today's sizes and strides. */
typedef struct {
    const conv_tail *tail; /* NULL if the kernel leaves nothing to do */
    plait_image_strides strides[CONV_MOST_OPERANDS];
    int64_t even_pixels;  /* runs of this many pixels are evenly spaced in every operand */
    int32_t addend, gate; /* the inputs that the kernel reads, or none */
    int64_t addend_stride, gate_stride;
} conv_bound_tail;

/* A tensor's strides, and no data. */
conv_image conv_image_of(const plait_tensor *tensor);

/* The stride from each pixel of a layer's result to the next, if it is the same all through the
 * batch, and the channels lie side by side. */
bool conv_pixel_stride(plait_image_strides strides, const conv_layer *layer, int64_t batch,
                       int64_t *stride);

/* For a pointwise node that has only one input with the shape of its result, and that in float32:
 * which input it is. Otherwise CONV_NO_INPUT. */
int32_t conv_image_input(const plait_node *node);

/* `nodes` lead from `start` to the last one's output. Gives OK, DECLINED or FAILED. */
plait_status conv_compile_tail(plait_arena *arena, plait_node *const *nodes, int32_t count,
                               const plait_value *start, conv_tail *tail);

/* `rank` is that of the layer's result. The bounds that the kernel needs are set in the layer. */
conv_bound_tail conv_bind_tail(const conv_tail *tail, const plait_tensor *const *inputs,
                               int32_t rank, int64_t batch, conv_layer *layer);

/* Overwrites results of a layer, for pixels numbered through the whole batch. `out` points to the
 * first of them. */
void conv_apply_tail(const conv_bound_tail *bound, const plait_tensor *const *inputs,
                     const conv_layer *layer, conv_span pixels, conv_span channels, float *out,
                     int64_t out_stride, void *scratch);

#endif
