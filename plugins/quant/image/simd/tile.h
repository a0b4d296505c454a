/* The register tile that the kernels share: a few pixels by one panel. */
#ifndef PLAIT_QUANT_TILE_H
#define PLAIT_QUANT_TILE_H

#include "plugins/quant/image/simd/staging.h"

enum { TILE_ROWS = 4, TILE_VECTORS = 2, TILE_COLUMNS = TILE_VECTORS * VEC_LANES };
/* A product of quads takes so long to come out that it needs twice the sums under way. */
enum { TALL_ROWS = VEC_LANES == 16 ? 2 * TILE_ROWS : TILE_ROWS };
#define STEP_BYTES ((int64_t)sizeof(ivec[TILE_VECTORS]))

/* All of it must be constant wherever a tile is used, or that will not stay in registers. */
typedef struct {
    dot_method method;
    int rows, vectors;
} tile_shape;

typedef struct {
    ivec at[TALL_ROWS][TILE_VECTORS];
} tile;

VEC_INLINE ivec add_products(dot_method method, ivec sums, ivec inputs, ivec weights) {
    return method == BY_PAIRS   ? ivec_add_pair_products(sums, inputs, weights)
           : method == BY_QUADS ? ivec_add_quad_products(sums, inputs, weights)
                                : ivec_add_halves(sums, svec_byte_products(inputs, weights));
}

/* Adds the products of four bytes of each row, from `offset` on, and one step of a panel. */
VEC_INLINE void tile_step(tile *t, tile_shape shape, const char *const *row, int64_t offset,
                          const char *step) {
    ivec weights[TILE_VECTORS];
    VEC_UNROLL
    for (int v = 0; v < shape.vectors; v++)
        weights[v] = ivec_load(step + v * sizeof(ivec));
    VEC_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        ivec inputs = ivec_repeat(row[r] + offset);
        VEC_UNROLL
        for (int v = 0; v < shape.vectors; v++)
            t->at[r][v] = add_products(shape.method, t->at[r][v], inputs, weights[v]);
    }
}

VEC_INLINE tile tile_load(tile_shape shape, const int32_t *from, int64_t stride) {
    tile t = {0};
    VEC_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        VEC_UNROLL
        for (int v = 0; v < shape.vectors; v++)
            t.at[r][v] = ivec_load(from + r * stride + v * VEC_LANES);
    }
    return t;
}

VEC_INLINE void tile_store(const tile *t, tile_shape shape, int32_t *to, int64_t stride) {
    VEC_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        VEC_UNROLL
        for (int v = 0; v < shape.vectors; v++)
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
