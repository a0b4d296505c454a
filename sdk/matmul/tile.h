/* The register tile of a matrix product, in pieces that a SIMD source (see sdk/simd/isa.h) puts its
 * own loops around: clear a tile, accumulate any number of times, and store it.
 *
 * A tile's `rows` and `vectors` must be constants where it is used, or it will not stay in
 * registers. PLAIT_TILE_DISPATCH makes constants of them. */
#ifndef PLAIT_SDK_MATMUL_TILE_H
#define PLAIT_SDK_MATMUL_TILE_H

#include "sdk/matmul/matmul.h"
#include "sdk/simd/vec.h"

/* Three quarters of the registers hold sums. The rest hold a row of B and an element of A. */
#define PLAIT_TILE_VECTORS (VEC_REGISTERS / 8)
enum { PLAIT_TILE_COLUMNS = PLAIT_TILE_VECTORS * VEC_LANES };

/* The sums of a tile. Zero is a clear one. */
typedef struct plait_sums {
    vec at[PLAIT_TILE_ROWS][PLAIT_TILE_VECTORS];
} plait_sums;

/* Memory to fetch while multiplying: for each PLAIT_TILE_STEPS of depth, the line at `at` is asked
 * for, and `at` moves on by `step` bytes. Any address will do. At most four tiles then fetch a
 * panel. */
enum { PLAIT_TILE_UNROLLED = 4, PLAIT_TILE_STEPS = PLAIT_TILE_COLUMNS < 64 ? 4 : 1 };
typedef struct plait_ahead {
    uintptr_t at, step;
} plait_ahead;

VEC_INLINE void plait_tile_fetch(plait_ahead *ahead) {
    __builtin_prefetch((const void *)ahead->at, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
    ahead->at += ahead->step;
}

/* Left to itself, gcc moves sums from register to register in an unrolled loop, until it has to
 * spill some. Naming the instruction keeps each where it is. */
VEC_INLINE vec plait_tile_fma(vec a, vec b, vec sum) {
#if defined(VEC_X86) && defined(__FMA__)
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
}

/* Adds the product of element k of each row of A, and one row of a panel. */
VEC_INLINE void plait_tile_step(plait_sums *tile, int rows, int vectors, const float *const *a,
                                int64_t k, const float *b) {
    vec row[PLAIT_TILE_VECTORS];
    VEC_UNROLL
    for (int v = 0; v < vectors; v++)
        row[v] = vec_load(b + v * VEC_LANES);
    VEC_UNROLL
    for (int r = 0; r < rows; r++) {
        vec element = vec_splat(a[r][k]);
        VEC_UNROLL
        for (int v = 0; v < vectors; v++)
            tile->at[r][v] = plait_tile_fma(element, row[v], tile->at[r][v]);
    }
}

/* `a` has a pointer for each row. The rows of the panel `b` lie `b_stride` apart. */
VEC_INLINE void plait_tile_accumulate(plait_sums *tile, int rows, int vectors,
                                      const float *const *a, const float *b, int64_t b_stride,
                                      int64_t depth, plait_ahead *ahead) {
    int64_t k = 0;
    for (; k + PLAIT_TILE_UNROLLED <= depth; k += PLAIT_TILE_UNROLLED) {
        VEC_UNROLL
        for (int step = 0; step < PLAIT_TILE_UNROLLED; step++, b += b_stride) {
            if (step % PLAIT_TILE_STEPS == 0)
                plait_tile_fetch(ahead);
            plait_tile_step(tile, rows, vectors, a, k + step, b);
        }
    }
#pragma GCC unroll 1
    for (; k < depth; k++, b += b_stride)
        plait_tile_step(tile, rows, vectors, a, k, b);
}

/* Vector v of a row whose last vector, of `vectors`, has only `lanes` lanes. */
VEC_INLINE vec plait_tile_load(const float *row, int v, int vectors, int lanes) {
    const float *from = row + v * VEC_LANES;
    return v < vectors - 1 || lanes == VEC_LANES ? vec_load(from) : vec_load_part(from, lanes);
}

/* With a stride of 0, this adds a bias. */
VEC_INLINE void plait_tile_add(plait_sums *tile, int rows, int vectors, int lanes,
                               const float *addend, int64_t stride) {
    VEC_UNROLL
    for (int r = 0; r < rows; r++) {
        VEC_UNROLL
        for (int v = 0; v < vectors; v++)
            tile->at[r][v] += plait_tile_load(addend + r * stride, v, vectors, lanes);
    }
}

/* A NaN stays. The bounds are not NaN. */
VEC_INLINE void plait_tile_clamp(plait_sums *tile, int rows, int vectors, float low, float high) {
    VEC_UNROLL
    for (int r = 0; r < rows; r++) {
        VEC_UNROLL
        for (int v = 0; v < vectors; v++)
            tile->at[r][v] =
                vec_lesser(vec_splat(high), vec_greater(vec_splat(low), tile->at[r][v]));
    }
}

VEC_INLINE void plait_tile_store(const plait_sums *tile, int rows, int vectors, int lanes, float *c,
                                 int64_t stride) {
    VEC_UNROLL
    for (int r = 0; r < rows; r++) {
        VEC_UNROLL
        for (int v = 0; v < vectors; v++)
            if (v < vectors - 1 || lanes == VEC_LANES)
                vec_store(c + r * stride + v * VEC_LANES, tile->at[r][v]);
            else
                vec_store_part(c + r * stride + v * VEC_LANES, tile->at[r][v], lanes);
    }
}

/* The rows of the next tile, when so many are left. A tile of under four rows would wait for its
 * own sums, so the last tiles share their rows evenly. */
VEC_INLINE int plait_tile_rows(int64_t left) {
    if (left > 3 * PLAIT_TILE_ROWS)
        return PLAIT_TILE_ROWS;
    if (left > 2 * PLAIT_TILE_ROWS)
        return ((int)left + 2) / 3;
    return left > PLAIT_TILE_ROWS ? ((int)left + 1) / 2 : (int)left;
}

/* Calls function(rows, vectors, ...) with constants for the first two. */
#define PLAIT_TILE_DISPATCH(function, rows, vectors, ...)                                          \
    do {                                                                                           \
        if ((vectors) == PLAIT_TILE_VECTORS)                                                       \
            PLAIT_TILE_DISPATCH_ROWS(function, rows, PLAIT_TILE_VECTORS, __VA_ARGS__);             \
        else if (PLAIT_TILE_VECTORS > 2 && (vectors) == 3)                                         \
            PLAIT_TILE_DISPATCH_ROWS(function, rows, PLAIT_TILE_VECTORS - 1, __VA_ARGS__);         \
        else if (PLAIT_TILE_VECTORS > 2 && (vectors) == 2)                                         \
            PLAIT_TILE_DISPATCH_ROWS(function, rows, 2, __VA_ARGS__);                              \
        else                                                                                       \
            PLAIT_TILE_DISPATCH_ROWS(function, rows, 1, __VA_ARGS__);                              \
    } while (0)
#define PLAIT_TILE_DISPATCH_ROWS(function, rows, ...)                                              \
    ((rows) == 6   ? function(6, __VA_ARGS__)                                                      \
     : (rows) == 5 ? function(5, __VA_ARGS__)                                                      \
     : (rows) == 4 ? function(4, __VA_ARGS__)                                                      \
     : (rows) == 3 ? function(3, __VA_ARGS__)                                                      \
     : (rows) == 2 ? function(2, __VA_ARGS__)                                                      \
                   : function(1, __VA_ARGS__))

#endif
