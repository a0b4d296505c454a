/* A CSR matrix times a dense one, for each instruction set. */
#ifndef PLAIT_SPARSE_SIMD_H
#define PLAIT_SPARSE_SIMD_H

#include "sdk/simd/isa.h"
#include "sdk/sparse/csr.h"

/* A part of the result, each range without its end. */
typedef struct tile {
    int64_t first_row, end_row, first_column, end_column;
} tile;

/* `dense` and `result` are row-major, with rows of `width`. The tile's rows have been checked. */
typedef void multiply_fn(const plait_csr *matrix, const float *dense, float *result, int64_t width,
                         tile part);

PLAIT_SIMD_DECLARE(multiply_fn, multiply);

#endif
