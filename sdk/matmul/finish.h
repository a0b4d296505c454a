/* How a tile of a product begins and ends, whatever B is made of. Private to sdk/matmul. */
#ifndef PLAIT_SDK_MATMUL_FINISH_H
#define PLAIT_SDK_MATMUL_FINISH_H

#include "sdk/matmul/tile.h"

enum { PANEL = PLAIT_TILE_COLUMNS };

VEC_INLINE void find_rows(const float **a, int rows, const plait_product *p, int64_t row) {
    a[0] = p->a + row * p->a_stride;
    VEC_UNROLL
    for (int r = 1; r < rows; r++)
        a[r] = a[r - 1] + p->a_stride;
}

VEC_INLINE void finish(plait_sums *tile, int rows, int vectors, int lanes, const plait_product *p,
                       int64_t row, int64_t column) {
    if (p->bias)
        plait_tile_add(tile, rows, vectors, lanes, p->bias + column, 0);
    if (p->addend)
        plait_tile_add(tile, rows, vectors, lanes, p->addend + row * p->addend_stride + column,
                       p->addend_stride);
    if (p->clamps)
        plait_tile_clamp(tile, rows, vectors, p->low, p->high);
    plait_tile_store(tile, rows, vectors, lanes, p->c + row * p->c_stride + column, p->c_stride);
}

/* The rarer kinds of tile share this, which saves much code. */
static __attribute__((noinline)) void
finish_edge(const plait_sums *tile, int rows, const plait_product *p, int64_t row, int64_t column) {
    int columns = (int)PLAIT_MIN(PANEL, p->columns - column);
    for (int r = 0; r < rows; r++)
        for (int j = 0; j < columns; j += VEC_LANES) {
            plait_sums one;
            one.at[0][0] = tile->at[r][j / VEC_LANES];
            finish(&one, 1, 1, PLAIT_MIN(VEC_LANES, columns - j), p, row + r, column + j);
        }
}

VEC_INLINE void finish_apart(const plait_sums *tile, int rows, int vectors, const plait_product *p,
                             int64_t row, int64_t column) {
    plait_sums copy;
    plait_tile_store(tile, rows, vectors, VEC_LANES, (float *)copy.at, PANEL);
    finish_edge(&copy, rows, p, row, column);
}

#endif
