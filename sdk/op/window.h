/* The geometry of Conv, ConvTranspose and the pools, with defaults, auto_pad, ceil_mode,
 * output_padding and output_shape all worked into plain numbers.
 *
 * Along one axis, tap k of output o reads input    o * stride + k * dilation - pad_before.
 * In ConvTranspose, tap k of input i feeds output  i * stride + k * dilation - pad_before. */
#ifndef PLAIT_SDK_WINDOW_H
#define PLAIT_SDK_WINDOW_H

#include "sdk/base/graph.h"

typedef struct plait_window_axis {
    int64_t stride, dilation;
    plait_dim kernel, input, output;
    /* ConvTranspose's pad_after has the output padding taken off, so it may be negative. */
    plait_dim pad_before, pad_after;
    /* How far ceil_mode lets the last window reach past pad_after. No average counts that part. */
    plait_dim overhang;
} plait_window_axis;

typedef struct plait_window {
    int32_t rank; /* axes[0] is the tensors' axis 2 */
    plait_window_axis axes[PLAIT_MAX_RANK - 2];
} plait_window;

/* For a kernel, whose tensors have passed the shape rule: every field is a number. `weight` is NULL
 * for a pool. A global pool has no kernel_shape, and its window is the whole input. */
plait_window plait_window_of(const plait_node *node, const plait_tensor *input,
                             const plait_tensor *weight);

/* For a shape rule or a pass. Checks the attributes; whatever depends on a symbolic size is
 * symbolic. Declines if the input's rank is unknown. */
plait_status plait_window_resolve(plait_graph *graph, const plait_node *node,
                                  const plait_type *input, const plait_type *weight,
                                  plait_window *window);

#endif
