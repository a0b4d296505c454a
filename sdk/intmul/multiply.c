/* The integer product's register tiles, and the loops around them.
 *
 * The tiles multiply A, as unsigned bytes, by B as it is stored. A sum starts at what makes up for
 * that and for the zero points za and zb, with all taken in those same terms:
 *
 *     sum of (a - za) (b - zb)  =  sum of a b  -  za * (sum of b)  -  zb * (sum of (a - za)) */
#include <string.h>

#include "sdk/intmul/panel.h"
#include "sdk/matmul/tile.h"

enum { ROWS = PLAIT_TILE_ROWS, MOST_PREFETCHES = 32 };
enum { FEW_ROWS = 3 /* they wait for memory */, PREFETCH_BYTES = 2048 };
enum { LEAST_RUN_ROWS = 4 /* fewer do not pay for planning them */, MEASURED_STEPS = 8 };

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
    int64_t energy;         /* see energy_of */
} operand;

/* The extra line keeps rows out of each other's cache sets. */
static int64_t staged_stride(int64_t depth) {
    return plait_round_up(depth, PLAIT_CACHE_LINE) | PLAIT_CACHE_LINE;
}

static int64_t room_for_a(int64_t rows, int64_t depth) {
    return 3 * rows * staged_stride(depth) + plait_round_up(rows * (int64_t)sizeof(uint32_t), 64);
}

static int64_t room_for(int64_t rows, int64_t depth) {
    return room_for_a(rows, depth) +
           plait_round_up(plait_ceil_div(steps_of(depth), SHORTEST_RUN) * STEP_BYTES, 64);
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

    int64_t run;    /* in steps, or 0 */
    int32_t centre; /* with runs, what is taken off A */
    const svec *run_starts;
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
    for (int64_t step = 0; step < t.steps; step++, t.b += STEP_BYTES) {
        if (rows <= FEW_ROWS)
            __builtin_prefetch(t.b + PREFETCH_BYTES);
        add_step(rows, method, sums, a, step, t.b);
    }
    VEC_FOR (r, rows)
        VEC_FOR (v, VECTORS)
            ivec_store(sums_at(&t, r, v), sums[r][v]);
}

/* The registers hold a run's sums, in 16 bits. They wrap on the way, but end in range. */
VEC_INLINE void multiply_runs(int rows, tile t) {
    const uint8_t *a[ROWS];
    VEC_FOR (r, rows)
        a[r] = t.a.data + r * t.a.stride;
    for (int64_t step = 0; step < t.steps; t.run_starts += VECTORS) {
        svec sums[ROWS][VECTORS];
        VEC_FOR (r, rows)
            VEC_FOR (v, VECTORS)
                sums[r][v] = t.run_starts[v];
        int64_t end = PLAIT_MIN(step + t.run, t.steps);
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
                ivec_store(sums_at(&t, r, v), (ivec)((uvec)ivec_sum_halves(sums[r][v]) +
                                                     (uvec)ivec_load(sums_at(&t, r, v))));
    }
}

VEC_INLINE void multiply_bytes(int rows, tile t, const panel *b) {
    if (t.run)
        multiply_runs(rows, t);
    else
        multiply_steps(rows, BY_BYTES, t);
    const spill *spills = (const spill *)(t.b + t.steps * STEP_BYTES);
    for (const spill *end = spills + b->n_spills; spills < end; spills++) {
        spill s = *spills;
        VEC_FOR (r, rows)
            ((uint32_t *)sums_at(&t, r, 0))[s.column] +=
                s.excess * (t.a.data[r * t.a.stride + s.row] - t.centre);
    }
}

__attribute__((noinline)) static void multiply_tile(int rows, const panel *b, const tile *t) {
    if (VEC_LANES == 16 && b->method == BY_QUADS)
        PLAIT_TILE_DISPATCH_ROWS(multiply_steps, rows, BY_QUADS, *t);
    else if (VEC_MULTIPLIES_BYTES && b->method == BY_BYTES)
        PLAIT_TILE_DISPATCH_ROWS(multiply_bytes, rows, *t, b);
    else
        PLAIT_TILE_DISPATCH_ROWS(multiply_steps, rows, BY_PAIRS, *t);
}

/* ---- Runs */

/* The greatest sum of squares in one 16-bit lane of any MEASURED_STEPS steps, over 16. */
VEC_INLINE usvec with_energy(usvec most, usvec bytes, uint16_t centre) {
    usvec even = (bytes & 0xff) - centre, odd = (bytes >> 8) - centre;
    usvec sums = (even * even >> 4) + (odd * odd >> 4);
    sums += (usvec)VEC_SWAPPED((ivec)sums, 1);
    sums += (usvec)VEC_SWAPPED((ivec)sums, 2);
    sums += (usvec)VEC_SWAPPED((ivec)sums, 4);
    return usvec_greater(most, sums);
}

/* No less than the greatest such sum, for the levels less the centre. */
static int64_t energy_of(const plait_int_product *p, rows_of_a a, uint8_t centre) {
    usvec most = {0};
    for (int64_t row = 0; row < p->rows; row++, a.data += a.stride) {
        int64_t k = 0;
        for (; k + (int64_t)sizeof most <= p->depth; k += sizeof most)
            most = with_energy(most, (usvec)ivec_load(a.data + k), centre);
        if (k < p->depth) {
            usvec rest = (usvec){0} + (uint16_t)(centre * 0x101);
            memcpy(&rest, a.data + k, p->depth - k);
            most = with_energy(most, rest, centre);
        }
    }
    int64_t energy = 0;
    for (int lane = 0; lane < 2 * VEC_LANES; lane++)
        energy = PLAIT_MAX(energy, most[lane]);
    return 16 * (energy + 2 * MEASURED_STEPS);
}

/* Gives the tile the longest runs that are safe, if any are. Their sums start at minus what levels
 * at the centre would add. */
static void plan_runs(tile *t, operand *a, const panel *b) {
    const plait_int_product *p = a->product;
    uint8_t centre = (uint8_t)zero_of_row(p, 0);
    if (!a->energy)
        a->energy = energy_of(p, t->a, centre);
    for (int i = 0; i < RUN_SIZES; i++)
        if (a->energy * plait_ceil_div(SHORTEST_RUN << i, MEASURED_STEPS) * b->energies[i] <=
            INT16_MAX * INT16_MAX)
            t->run = SHORTEST_RUN << i;
    if (!t->run)
        return;
    svec *starts = (svec *)(a->room + room_for_a(p->rows, p->depth));
    t->run_starts = starts;
    t->centre = centre;
    ivec centres = (ivec)((uvec){0} + centre * 0x01010101U);
    for (int64_t step = 0; step < t->steps; starts += VECTORS) {
        svec sums[VECTORS] = {0};
        for (int64_t end = PLAIT_MIN(step + t->run, t->steps); step < end; step++)
            VEC_FOR (v, VECTORS)
                sums[v] = svec_add_byte_products(
                    sums[v], centres, ivec_load(t->b + step * STEP_BYTES + v * sizeof(ivec)));
        VEC_FOR (v, VECTORS)
            starts[v] = (svec) - (usvec)sums[v];
    }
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
    if (VEC_MULTIPLIES_BYTES && b->method == BY_BYTES && p->rows >= LEAST_RUN_ROWS)
        plan_runs(&t, a, b);
    /* More than one tile fetch the next panel between them. */
    uintptr_t next = (uintptr_t)b + panel_bytes(p->depth);
    int64_t lines = p->rows > ROWS ? panel_bytes(p->depth) / PLAIT_CACHE_LINE : 0;
    lines = PLAIT_MIN(plait_ceil_div(lines * ROWS, p->rows), MOST_PREFETCHES);
    for (int64_t row = 0; row < p->rows;) {
        int rows = plait_tile_rows(p->rows - row);
        for (int r = 0; r < rows; r++, row++)
            VEC_FOR (v, VECTORS) {
                if (row == 0 || p->a_zero.stride)
                    start[v] = (uvec)ivec_load(b->totals + v * VEC_LANES) *
                               (t.centre - zero_of_row(p, row));
                ivec_store(sums_at(&t, r, v),
                           (ivec)(totals ? start[v] - zeros[v] * totals[row] : start[v]));
            }
        for (int64_t i = 0; i < lines; i++, next += PLAIT_CACHE_LINE)
            __builtin_prefetch((const void *)next, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        multiply_tile(rows, b, &t);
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
