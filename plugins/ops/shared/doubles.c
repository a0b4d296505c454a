/* No product is fused with its sum, so every instruction set gives the same bits. */
#include "plugins/ops/shared/doubles.h"

#include "sdk/simd/vec.h"

typedef double doubles __attribute__((vector_size(sizeof(vec)), aligned(8), may_alias));

enum { LANES = VEC_LANES / 2, TILE_VECTORS = 2 };

static void add_tile(plait_wide *sums, const plait_wide *left, const plait_wide *right,
                     int64_t columns, int64_t depth) {
    doubles tile[TILE_ROWS * TILE_VECTORS];
    VEC_UNROLL
    for (int64_t t = 0; t < PLAIT_COUNT(tile); t++)
        tile[t] = ((doubles *)(sums + t / TILE_VECTORS * columns))[t % TILE_VECTORS];
    for (int64_t k = 0; k < depth; k++, right += columns) {
        VEC_UNROLL
        for (int64_t t = 0; t < PLAIT_COUNT(tile); t++)
            tile[t] +=
                left[t / TILE_VECTORS * depth + k].f * ((const doubles *)right)[t % TILE_VECTORS];
    }
    VEC_UNROLL
    for (int64_t t = 0; t < PLAIT_COUNT(tile); t++)
        ((doubles *)(sums + t / TILE_VECTORS * columns))[t % TILE_VECTORS] = tile[t];
}

void PLAIT_SIMD(add_products)(plait_wide *sums, const plait_wide *left, int64_t rows,
                              const plait_wide *right, int64_t columns, int64_t depth) {
    for (int64_t j = 0; j < columns; j += (int64_t)TILE_VECTORS * LANES)
        for (int64_t i = 0; i < rows; i += TILE_ROWS)
            add_tile(sums + i * columns + j, left + i * depth, right + j, columns, depth);
}
