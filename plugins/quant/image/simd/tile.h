/* The register tile that the dense kernel and Winograd's share: a few pixels by one panel. */
#ifndef PLAIT_QUANT_TILE_H
#define PLAIT_QUANT_TILE_H

#include "plugins/quant/image/simd/staging.h"

enum { TILE_ROWS = 4, TILE_VECTORS = 2, TILE_COLUMNS = TILE_VECTORS * VEC_LANES };

/* `rows` and `vectors` must be constants wherever one is used. Zero is a clear one. */
typedef struct {
    ivec at[TILE_ROWS][TILE_VECTORS];
} tile;

/* Adds the products of two numbers of each row, from `offset` on, and one step of a panel. */
VEC_INLINE void tile_step(tile *t, int rows, int vectors, const int16_t *const *row, int64_t offset,
                          const int16_t *step) {
    ivec weights[TILE_VECTORS];
    VEC_UNROLL
    for (int v = 0; v < vectors; v++)
        weights[v] = ivec_load(step + v * USVEC_LANES);
    VEC_UNROLL
    for (int r = 0; r < rows; r++) {
        ivec pair = ivec_repeat(row[r] + offset);
        VEC_UNROLL
        for (int v = 0; v < vectors; v++)
            t->at[r][v] = ivec_add_pair_products(t->at[r][v], pair, weights[v]);
    }
}

VEC_INLINE void tile_store(const tile *t, int rows, int vectors, int32_t *to, int64_t stride) {
    VEC_UNROLL
    for (int r = 0; r < rows; r++) {
        VEC_UNROLL
        for (int v = 0; v < vectors; v++)
            ivec_store(to + r * stride + v * VEC_LANES, t->at[r][v]);
    }
}

/* Weights that are needed later, and fetched meanwhile at an even pace. Any address will do. */
typedef struct {
    uintptr_t at, pace;
} lookahead;

VEC_INLINE void fetch_ahead(lookahead *ahead) {
    __builtin_prefetch((const void *)ahead->at, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
    ahead->at += ahead->pace;
}

#endif
