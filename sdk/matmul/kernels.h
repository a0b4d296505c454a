/* The part of the product that is compiled for each instruction set. Private to sdk/matmul. */
#ifndef PLAIT_SDK_MATMUL_KERNELS_H
#define PLAIT_SDK_MATMUL_KERNELS_H

#include "sdk/matmul/matmul.h"
#include "sdk/simd/isa.h"

typedef struct plait_matmul_kernels {
    int64_t panel_columns, lanes;
    /* Takes one panel after another past all the rows, over the whole depth. Of the last it reads
     * only the vectors that hold columns. */
    void (*multiply_block)(const plait_product *block);
    /* For a B whose columns are contiguous, and lie `b_stride` apart. */
    void (*multiply_by_dots)(const plait_product *product, const float *b, int64_t b_stride);
    void (*pack)(float *packed, const plait_matrix *matrix);
    /* As multiply_block, but it first fills each of the block's panels from `b`. They may all be
     * one, with a panel_stride of 0. */
    void (*pack_and_multiply)(const plait_product *block, const plait_matrix *b);
    /* The sizes are those of `to`, which has room for its rows rounded up to whole vectors. */
    void (*transpose)(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                      int64_t rows, int64_t columns);
} plait_matmul_kernels;

PLAIT_SIMD_DECLARE(const plait_matmul_kernels, plait_matmul);

/* The dtype is PLAIT_F16 or PLAIT_BF16. `narrow` takes whole rows of panels. */
typedef struct plait_half_kernels {
    bool (*fit)(const void *floats, int64_t count, plait_dtype dtype);
    void (*narrow)(uint16_t *to, const float *from, int64_t count, plait_dtype dtype);
    /* From one to PLAIT_TILE_ROWS. A B of one panel is also left in `copy` as floats, unless that
     * is NULL. */
    void (*multiply_few_rows)(const plait_product *product, const uint16_t *b, plait_dtype dtype,
                              float *copy);
} plait_half_kernels;

PLAIT_SIMD_DECLARE(const plait_half_kernels, plait_halves);

#endif
