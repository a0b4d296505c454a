/* The kernels of a batch norm in training, on a matrix with a row for each pixel. */
#ifndef CONV_NORM_H
#define CONV_NORM_H

#include "plugins/conv/layer.h"

/* Vectors have a float for each channel. Those that are not the caller's own tensors, which is all
 * but `mean`, have room for whole vectors of any width. */
typedef struct {
    conv_span pixels;
    int64_t channels;
    const float *x, *dy;
    int64_t x_stride, dy_stride;
    const float *mean;
    float *first, *second; /* two results */
    const float *shift, *slope, *factor;
    float *dx; /* dense */
} norm_part;

typedef void norm_kernel(const norm_part *part);
/* The mean of x, and the sum of its squared differences from that. */
PLAIT_SIMD_DECLARE(norm_kernel, conv_moments);
/* The sums of dy, and of dy * (x - mean). */
PLAIT_SIMD_DECLARE(norm_kernel, conv_norm_sums);
/* dx = (dy - shift - (x - mean) * slope) * factor, or dy * factor if there is no slope. */
PLAIT_SIMD_DECLARE(norm_kernel, conv_norm_gradient);

#endif
