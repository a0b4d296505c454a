/* The kernels that make bytes out of sums, and other bytes out of bytes. */
#ifndef PLAIT_QUANT_BYTES_H
#define PLAIT_QUANT_BYTES_H

#include "plugins/quant/image/layer.h"

/* How a quotient becomes a level: it is clamped, rounded, and moved by the zero point. */
typedef struct {
    float low, high;
    int32_t zero_point;
} rounding;

/* A sum's quotient is (sum + bias) * scale + offset. Each array has a number for each channel, and
 * SCALING_SLACK more. */
enum { SCALING_SLACK = 32 };
typedef struct {
    int32_t *bias;
    float *scale, *offset;
    rounding to;
} scaling;

/* With a and b less their zero points, the quotient is a * of[0] + b * of[1] + a * b * of_both. */
typedef struct {
    uint8_t flip[2];
    int32_t zero_point[2]; /* flipped */
    float of[2], of_both;
    rounding to;
} blending;

/* One that is written has a column stride of 1. It may lie exactly over one that is read. */
typedef struct {
    uint8_t *data;
    int64_t row_stride, column_stride;
} byte_tile;

/* One image of a pool, whose channels lie next to each other. */
typedef struct {
    const uint8_t *data;
    plait_image_strides strides;
    image_axis y, x;
    uint8_t flip;
} pooled_image;

typedef struct {
    /* The rows of `sums` may be read up to a whole number of vectors. */
    void (*scale)(const scaling *how, int64_t rows, span channels, const int32_t *sums,
                  int64_t stride, byte_tile to);
    void (*blend)(const blending *how, int64_t rows, int64_t columns, byte_tile a, byte_tile b,
                  byte_tile to);
    void (*look_up)(const uint8_t *table, int64_t rows, int64_t columns, byte_tile from,
                    byte_tile to);
    /* Writes one row of a MaxPool's results. */
    void (*pool_row)(const pooled_image *image, int64_t row, int64_t channels, byte_tile to);
    /* Adds each channel's flipped bytes, over the whole image, to its total. */
    void (*total)(const pooled_image *image, span channels, int64_t *totals);
} byte_kernels;

PLAIT_SIMD_DECLARE(const byte_kernels, image_byte_kernels);

#endif
