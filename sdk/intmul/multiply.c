/* The integer product's register tiles, and the loops around them.
 *
 * The tiles multiply A, as unsigned bytes, by B as it is stored. A sum starts at what makes up for
 * that and for the zero points za and zb, with all taken in those same terms:
 *
 *     sum of (a - za) (b - zb)  =  sum of a b  -  za * (sum of b)  -  zb * (sum of (a - za)) */
#include <string.h>

#include "sdk/intmul/panel.h"
#include "sdk/matmul/tile.h"

enum { ROWS = PLAIT_TILE_ROWS, FEW_ROWS = 2, MOST_PREFETCHES = 32 };

/* ---- A, in the forms that the panels need. Each is made when the first asks for it. */

typedef struct {
    const uint8_t *data;
    int64_t stride; /* in bytes */
} rows_of_a;

typedef struct {
    const plait_int_product *product;
    char *room;
    rows_of_a bytes, pairs;
    const uint32_t *totals; /* of each row, less its zero point */
} operand;

/* The extra line keeps rows out of each other's cache sets. */
static int64_t staged_stride(int64_t depth) {
    return plait_round_up(depth, PLAIT_CACHE_LINE) | PLAIT_CACHE_LINE;
}

static int64_t room_for(int64_t rows, int64_t depth) {
    return 3 * rows * staged_stride(depth) + plait_round_up(rows * (int64_t)sizeof(uint32_t), 64);
}

VEC_INLINE uint8_t flip_of(const plait_int_product *p) {
    return p->a_dtype == PLAIT_I8 ? 0x80 : 0;
}

VEC_INLINE uint32_t zero_of_row(const plait_int_product *p, int64_t row) {
    const uint8_t *given = p->a_zero.data;
    return (given ? given[row * p->a_zero.stride] : 0) ^ flip_of(p);
}

#define DEFINE_STAGE(name, Element)                                                                \
    static rows_of_a name(const plait_int_product *p, void *room) {                                \
        int64_t depth = p->depth, stride = staged_stride(depth);                                   \
        uint8_t flip = flip_of(p);                                                                 \
        for (int64_t row = 0; row < p->rows; row++) {                                              \
            const uint8_t *restrict from = (const uint8_t *)p->a + row * p->a_stride;              \
            __typeof__(Element) *restrict to = (__typeof__(to))room + row * stride;                \
            for (int64_t k = 0; k < depth; k++)                                                    \
                to[k] = from[k] ^ flip;                                                            \
            for (int64_t k = depth; k % QUAD; k++)                                                 \
                to[k] = 0;                                                                         \
        }                                                                                          \
        return (rows_of_a){room, stride * sizeof(Element)};                                        \
    }
DEFINE_STAGE(stage_bytes, uint8_t)
DEFINE_STAGE(stage_pairs, uint16_t)

static rows_of_a rows_for(operand *a, panel_method method) {
    const plait_int_product *p = a->product;
    if (method == BY_PAIRS && !a->pairs.data)
        a->pairs = stage_pairs(p, a->room);
    if (method != BY_PAIRS && !a->bytes.data)
        a->bytes = p->a_dtype == PLAIT_U8 && p->depth % QUAD == 0
                       ? (rows_of_a){p->a, p->a_stride}
                       : stage_bytes(p, a->room + 2 * p->rows * staged_stride(p->depth));
    return method == BY_PAIRS ? a->pairs : a->bytes;
}

static const uint32_t *row_totals(operand *a) {
    const plait_int_product *p = a->product;
    uint32_t *totals = (uint32_t *)(a->room + 3 * p->rows * staged_stride(p->depth));
    uint8_t flip = flip_of(p);
    for (int64_t row = 0; !a->totals && row < p->rows; row++) {
        const uint8_t *from = (const uint8_t *)p->a + row * p->a_stride;
        uint32_t total = 0;
        for (int64_t k = 0; k < p->depth; k++)
            total += from[k] ^ flip;
        totals[row] = total - zero_of_row(p, row) * (uint32_t)p->depth;
    }
    return a->totals = totals;
}

/* ---- Tiles. Each adds its products to what C holds. */

typedef struct {
    rows_of_a a;
    const uint8_t *b;
    int64_t steps;
    int32_t *c;
    int64_t c_stride;
} tile;

VEC_INLINE int32_t *sums_at(const tile *t, int r, int v) {
    return t->c + r * t->c_stride + v * VEC_LANES;
}

/* Adds a step's quads to sums in 32 bits. */
VEC_INLINE void add_step(int rows, panel_method method, ivec sums[][VECTORS],
                         const uint8_t *const *a, int64_t step, const uint8_t *b) {
    int halves = method == BY_PAIRS ? 2 : 1;
    VEC_UNROLL
    for (int half = 0; half < halves; half++) {
        ivec weights[VECTORS];
        VEC_FOR (v, VECTORS) {
            /* From one byte earlier, the even bytes come as odd ones, which take one shift less. */
            weights[v] = ivec_load(b + v * sizeof(ivec) - (method == BY_PAIRS && half == 0));
            if (method == BY_PAIRS)
                weights[v] = (ivec)svec_odd_bytes(weights[v]);
        }
        VEC_FOR (r, rows) {
            ivec x = ivec_repeat(a[r] + (halves * step + half) * QUAD);
            VEC_FOR (v, VECTORS)
                sums[r][v] = method == BY_PAIRS ? ivec_add_pair_products(sums[r][v], x, weights[v])
                             : method == BY_QUADS
                                 ? ivec_add_quad_products(sums[r][v], x, weights[v])
                                 : ivec_add_halves(sums[r][v], svec_byte_products(x, weights[v]));
        }
    }
}

VEC_INLINE void multiply_steps(int rows, panel_method method, tile t) {
    const uint8_t *a[ROWS];
    ivec sums[ROWS][VECTORS];
    VEC_FOR (r, rows) {
        a[r] = t.a.data + r * t.a.stride;
        VEC_FOR (v, VECTORS)
            sums[r][v] = ivec_load(sums_at(&t, r, v));
    }
#pragma GCC unroll 1
    for (int64_t step = 0; step < t.steps; step++, t.b += STEP_BYTES)
        add_step(rows, method, sums, a, step, t.b);
    VEC_FOR (r, rows)
        VEC_FOR (v, VECTORS)
            ivec_store(sums_at(&t, r, v), sums[r][v]);
}

/* The registers hold a run's sums, in 16 bits. A few rows would gain nothing by that, since they
 * wait for B, and the end of each run would come as a surprise. */
VEC_INLINE void multiply_runs(int rows, tile t) {
    if (rows <= FEW_ROWS) {
        multiply_steps(rows, BY_RUNS, t);
        return;
    }
    const uint8_t *a[ROWS], *lengths = t.b + t.steps * STEP_BYTES;
    VEC_FOR (r, rows)
        a[r] = t.a.data + r * t.a.stride;
    for (int64_t step = 0; step < t.steps;) {
        svec sums[ROWS][VECTORS] = {0};
        int64_t end = step + *lengths++;
#pragma GCC unroll 1
        do {
            ivec weights[VECTORS];
            VEC_FOR (v, VECTORS)
                weights[v] = ivec_load(t.b + v * sizeof(ivec));
            VEC_FOR (r, rows) {
                ivec x = ivec_repeat(a[r] + step * QUAD);
                VEC_FOR (v, VECTORS)
                    sums[r][v] = svec_add_byte_products(sums[r][v], x, weights[v]);
            }
            t.b += STEP_BYTES;
        } while (++step < end);
        VEC_FOR (r, rows)
            VEC_FOR (v, VECTORS)
                ivec_store(sums_at(&t, r, v),
                           ivec_add_halves(ivec_load(sums_at(&t, r, v)), sums[r][v]));
    }
}

__attribute__((noinline)) static void multiply_tile(int rows, panel_method method, const tile *t) {
    if (VEC_LANES == 16 && method == BY_QUADS)
        PLAIT_TILE_DISPATCH_ROWS(multiply_steps, rows, BY_QUADS, *t);
    else if (VEC_MULTIPLIES_BYTES && method == BY_RUNS)
        PLAIT_TILE_DISPATCH_ROWS(multiply_runs, rows, *t);
    else
        PLAIT_TILE_DISPATCH_ROWS(multiply_steps, rows, BY_PAIRS, *t);
}

/* ---- Panels */

/* B's zero points, less the shifts. Tells whether any is not 0. */
static bool zeros_of_columns(uvec *zeros, const plait_int_product *p, const panel *b,
                             int64_t column) {
    uint8_t given[COLUMNS] = {0};
    const uint8_t *from = p->b_zero.data;
    if (from && p->b_zero.stride == 0)
        memset(given, *from, COLUMNS);
    else if (from)
        for (int64_t j = 0; j < PLAIT_MIN(p->columns - column, COLUMNS); j++)
            given[j] = from[(column + j) * p->b_zero.stride];
    ivec any = {0};
    VEC_FOR (v, VECTORS) {
        zeros[v] = (uvec)(ivec_load_bytes(given + v * VEC_LANES, VEC_LANES, b->is_signed) -
                          ivec_load_bytes(b->shifts + v * VEC_LANES, VEC_LANES, false));
        any |= zeros[v] != 0;
    }
    return ivec_any(any);
}

static void multiply_panel(operand *a, const panel *b, int64_t column) {
    const plait_int_product *p = a->product;
    uvec zeros[VECTORS], start[VECTORS];
    const uint32_t *totals = zeros_of_columns(zeros, p, b, column) ? row_totals(a) : NULL;
    tile t = {rows_for(a, b->method), (const uint8_t *)(b + 1), steps_of(p->depth), p->c + column,
              p->c_stride};
    /* The next panel is fetched bit by bit, unless it is read so fast that the processor does. */
    uintptr_t next = (uintptr_t)b + panel_bytes(p->depth);
    int64_t lines = p->rows > ROWS ? panel_bytes(p->depth) / PLAIT_CACHE_LINE : 0;
    lines = PLAIT_MIN(plait_ceil_div(lines * ROWS, p->rows), MOST_PREFETCHES);
    for (int64_t row = 0; row < p->rows;) {
        int rows = plait_tile_rows(p->rows - row);
        for (int r = 0; r < rows; r++, row++)
            VEC_FOR (v, VECTORS) {
                if (row == 0 || p->a_zero.stride)
                    start[v] = (uvec)ivec_load(b->totals + v * VEC_LANES) * -zero_of_row(p, row);
                ivec_store(sums_at(&t, r, v),
                           (ivec)(totals ? start[v] - zeros[v] * totals[row] : start[v]));
            }
        for (int64_t i = 0; i < lines; i++, next += PLAIT_CACHE_LINE)
            __builtin_prefetch((const void *)next, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        multiply_tile(rows, b->method, &t);
        t.a.data += rows * t.a.stride;
        t.c += rows * t.c_stride;
    }
}

static void multiply(const plait_int_product *p, void *room) {
    operand a = {.product = p, .room = room};
    const char *b = p->b;
    for (int64_t j = 0; p->rows > 0 && j < p->columns; j += COLUMNS, b += panel_bytes(p->depth))
        multiply_panel(&a, (const panel *)b, j);
}

const plait_intmul_kernels PLAIT_SIMD(plait_intmul_table) = {.columns = COLUMNS,
                                                             .panel_bytes = panel_bytes,
                                                             .pack = PLAIT_SIMD(plait_intmul_pack),
                                                             .room = room_for,
                                                             .multiply = multiply};
