/* Converting between floats and panels of half floats, and multiplying a few rows by those. */
#include <string.h>

#include "sdk/matmul/finish.h"
#include "sdk/matmul/kernels.h"
#include "sdk/simd/halves.h"

VEC_INLINE vec widen(const uint16_t *from, bool is_f16) {
    return is_f16 ? vec_load_f16(from, VEC_LANES) : vec_load_bf16(from, VEC_LANES);
}

/* ---- Converting */

/* Right only for numbers that fit. Adding 0.5 lines up a subnormal one's bits at the float's end.
 */
VEC_INLINE void narrow_vector(uint16_t *to, vec x, bool is_f16) {
    uvec bits = (uvec)x >> 16;
    if (is_f16) {
        vec size = vec_abs(x);
        uvec normal = ((uvec)size >> 13) - (112 << 10), subnormal = (uvec)(size + 0.5F);
        bits = (bits & 0x8000) |
               ((uvec)vec_select(size < 0x1p-14F, (vec)subnormal, (vec)normal) & 0x7fff);
    }
    hvec halves = __builtin_convertvector(bits, hvec);
    memcpy(to, &halves, sizeof halves);
}

/* A number fits if it comes back with the same bits. */
VEC_INLINE bool piece_fits(const char *floats, int64_t count, bool is_f16) {
    uvec changed = {0};
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        vec x;
        uint16_t halves[VEC_LANES];
        memcpy(&x, floats + i * sizeof(float), sizeof x);
        narrow_vector(halves, x, is_f16);
        changed |=
            (uvec)x ^ (is_f16 ? (uvec)vec_load_f16(halves, VEC_LANES) : (uvec)x & 0xffff0000);
    }
    uint32_t any = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        any |= changed[lane];
    return any == 0;
}

static bool fit(const void *floats, int64_t count, plait_dtype dtype) {
    enum { PIECE = 256 };
    const char *next = floats;
    for (; count >= PIECE; count -= PIECE, next += PIECE * sizeof(float))
        if (!(dtype == PLAIT_F16 ? piece_fits(next, PIECE, true) : piece_fits(next, PIECE, false)))
            return false;
    char rest[PIECE * sizeof(float)] = {0};
    memcpy(rest, next, count * sizeof(float));
    return piece_fits(rest, PIECE, dtype == PLAIT_F16);
}

static void narrow(uint16_t *to, const float *from, int64_t count, plait_dtype dtype) {
    for (int64_t i = 0; i < count; i += VEC_LANES)
        narrow_vector(to + i, vec_load(from + i), dtype == PLAIT_F16);
}

/* ---- Multiplying */

/* Adds element k of each row of A times row k of a panel, and leaves that row in `copy`, if there
 * is one. */
VEC_INLINE void step(plait_sums *tile, int rows, const float *const *a, int64_t k,
                     const uint16_t *panel, bool is_f16, float *copy) {
    vec row[PLAIT_TILE_VECTORS];
    VEC_UNROLL
    for (int v = 0; v < PLAIT_TILE_VECTORS; v++) {
        row[v] = widen(panel + k * PANEL + v * VEC_LANES, is_f16);
        if (copy)
            vec_store(copy + k * PANEL + v * VEC_LANES, row[v]);
    }
    plait_tile_step(tile, rows, PLAIT_TILE_VECTORS, a, k, (const float *)row);
}

/* From `column` on, so many panels go side by side. Gives the column at which too few are left. */
VEC_INLINE int64_t multiply_panels(int rows, int panels, bool is_f16, const plait_product *p,
                                   const uint16_t *b, int64_t column, float *copy) {
    const float *a[PLAIT_TILE_ROWS];
    find_rows(a, rows, p, 0);
    const int64_t depth = p->depth;
    for (; column + (panels - 1) * PANEL < p->columns; column += panels * PANEL) {
        plait_sums tiles[4] = {0};
        for (int64_t k = 0; k < depth; k++) {
            VEC_UNROLL
            for (int i = 0; i < panels; i++)
                step(&tiles[i], rows, a, k, b + (column + i * PANEL) * depth, is_f16, copy);
        }
        VEC_UNROLL
        for (int i = 0; i < panels; i++)
            finish_apart(&tiles[i], rows, PLAIT_TILE_VECTORS, p, 0, column + i * PANEL);
    }
    return column;
}

/* With few rows, one panel's sums would wait for each other, and one stream for the memory. */
VEC_INLINE void multiply_rows(int rows, bool is_f16, const plait_product *p, const uint16_t *b,
                              float *copy) {
    int64_t column = rows <= 2 ? multiply_panels(rows, 4 / rows, is_f16, p, b, 0, NULL) : 0;
    multiply_panels(rows, 1, is_f16, p, b, column, copy);
}

static void multiply_few_rows(const plait_product *p, const uint16_t *b, plait_dtype dtype,
                              float *copy) {
    if (dtype == PLAIT_F16)
        PLAIT_TILE_DISPATCH_ROWS(multiply_rows, p->rows, true, p, b, copy);
    else
        PLAIT_TILE_DISPATCH_ROWS(multiply_rows, p->rows, false, p, b, copy);
}

const plait_half_kernels PLAIT_SIMD(plait_halves) = {
    .fit = fit,
    .narrow = narrow,
    .multiply_few_rows = multiply_few_rows,
};
