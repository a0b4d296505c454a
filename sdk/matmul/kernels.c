/* Multiplying a block that fits the cache, and packing panels. */
#include "sdk/matmul/kernels.h"

#include <string.h>

#include "sdk/matmul/finish.h"

enum { LEAST_FULL_ROWS = 4, ROWS_AHEAD = 16 };

/* ---- Multiplying */

static const float *panel_at(const plait_product *p, int64_t column) {
    return p->b.data + column / PANEL * p->b.panel_stride;
}

VEC_INLINE void multiply_full_tile(int rows, const plait_product *p, int64_t row, int64_t column,
                                   plait_ahead *ahead) {
    const float *a[PLAIT_TILE_ROWS];
    find_rows(a, rows, p, row);
    for (int r = 0; p->addend && r < rows; r++)
        __builtin_prefetch(p->addend + (row + r) * p->addend_stride + column);
    plait_sums tile = {0};
    plait_tile_accumulate(&tile, rows, PLAIT_TILE_VECTORS, a, panel_at(p, column), p->b.row_stride,
                          p->depth, ahead);
    finish(&tile, rows, PLAIT_TILE_VECTORS, VEC_LANES, p, row, column);
}

/* Most of all work is done here, so it has the registers to itself. It leaves fewer rows than
 * LEAST_FULL_ROWS, and says where they start. */
static __attribute__((noinline)) int64_t multiply_full_tiles(const plait_product *p, int64_t row,
                                                             int64_t end, int64_t column,
                                                             plait_ahead ahead) {
    for (int rows; (rows = plait_tile_rows(end - row)) >= LEAST_FULL_ROWS; row += rows)
        if (rows == 6)
            multiply_full_tile(6, p, row, column, &ahead);
        else if (rows == 5)
            multiply_full_tile(5, p, row, column, &ahead);
        else
            multiply_full_tile(4, p, row, column, &ahead);
    return row;
}

VEC_INLINE void multiply_edge_tile(int rows, int vectors, const plait_product *p, int64_t row,
                                   int64_t column) {
    const float *a[PLAIT_TILE_ROWS];
    find_rows(a, rows, p, row);
    plait_sums tile = {0};
    const float *b = panel_at(p, column);
    for (int64_t k = 0; k < p->depth; k++, b += p->b.row_stride)
        plait_tile_step(&tile, rows, vectors, a, k, b);
    finish_apart(&tile, rows, vectors, p, row, column);
}

static __attribute__((noinline)) void multiply_edge_tiles(const plait_product *p, int64_t row,
                                                          int64_t end, int64_t column) {
    int64_t vectors = plait_ceil_div(PLAIT_MIN(PANEL, p->columns - column), VEC_LANES);
    for (int rows; (rows = plait_tile_rows(end - row)) > 0; row += rows)
        PLAIT_TILE_DISPATCH(multiply_edge_tile, rows, vectors, p, row, column);
}

/* The rows from `row` up to `end`, by the panel that starts at `column`. */
static void multiply_panel(const plait_product *p, int64_t row, int64_t end, int64_t column,
                           plait_ahead ahead) {
    if (column + PANEL <= p->columns)
        row = multiply_full_tiles(p, row, end, column, ahead);
    if (row < end)
        multiply_edge_tiles(p, row, end, column);
}

static plait_ahead fetching_nothing(const plait_product *p) {
    return (plait_ahead){(uintptr_t)p->b.data, 0};
}

/* Fetching the next panel is spread over all the tiles of this one, so that weights stream from
 * memory at an even pace. */
static uintptr_t even_pace(const plait_product *p) {
    int64_t step = plait_ceil_div(PLAIT_TILE_STEPS * PANEL * sizeof(float),
                                  plait_ceil_div(p->rows, PLAIT_TILE_ROWS));
    return PLAIT_MIN(step, PLAIT_CACHE_LINE);
}

/* With so few rows, one panel's sums would wait for each other. Several go side by side. */
VEC_INLINE int64_t multiply_few_rows(int rows, int panels, const plait_product *p) {
    const float *a[PLAIT_TILE_ROWS];
    find_rows(a, rows, p, 0);
    int64_t column = 0;
    for (; column + panels * PANEL <= p->columns; column += panels * PANEL) {
        plait_sums tiles[4] = {0};
        const float *b = panel_at(p, column);
        for (int64_t k = 0; k < p->depth; k++, b += p->b.row_stride) {
            VEC_UNROLL
            for (int i = 0; i < panels; i++)
                plait_tile_step(&tiles[i], rows, PLAIT_TILE_VECTORS, a, k,
                                b + i * p->b.panel_stride);
        }
        VEC_UNROLL
        for (int i = 0; i < panels; i++)
            finish_apart(&tiles[i], rows, PLAIT_TILE_VECTORS, p, 0, column + i * PANEL);
    }
    return column;
}

static void multiply_block(const plait_product *p) {
    int64_t column = p->rows == 1   ? multiply_few_rows(1, 4, p)
                     : p->rows == 2 ? multiply_few_rows(2, 2, p)
                                    : 0;
    uintptr_t step = even_pace(p);
    for (; column < p->columns; column += PANEL) {
        const float *next = column + PANEL < p->columns ? panel_at(p, column + PANEL) : p->next_b;
        plait_ahead ahead = fetching_nothing(p);
        if (next && p->b.row_stride == PANEL)
            ahead = (plait_ahead){(uintptr_t)next, step};
        multiply_panel(p, 0, p->rows, column, ahead);
    }
}

/* Lane j is the dot product of `a` with column j. Past `count`, the last column is repeated. */
VEC_INLINE vec dots(const float *a, const float *b, int64_t b_stride, int count, int64_t depth) {
    const float *columns[VEC_LANES];
    vec sums[VEC_LANES];
    VEC_UNROLL
    for (int j = 0; j < VEC_LANES; j++) {
        columns[j] = b + PLAIT_MIN(j, count - 1) * b_stride;
        sums[j] = vec_zero();
    }
    int64_t k = 0;
    for (; k + VEC_LANES <= depth; k += VEC_LANES) {
        VEC_UNROLL
        for (int j = 0; j < VEC_LANES; j++)
            sums[j] = vec_fma(vec_load(a + k), vec_load(columns[j] + k), sums[j]);
    }
    if (k < depth) {
        int rest = (int)(depth - k);
        VEC_UNROLL
        for (int j = 0; j < VEC_LANES; j++)
            sums[j] =
                vec_fma(vec_load_part(a + k, rest), vec_load_part(columns[j] + k, rest), sums[j]);
    }
    vec_transpose(sums);
    VEC_UNROLL
    for (int j = 1; j < VEC_LANES; j++)
        sums[0] += sums[j];
    return sums[0];
}

static void multiply_by_dots(const plait_product *p, const float *b, int64_t b_stride) {
    for (int64_t column = 0; column < p->columns; column += VEC_LANES) {
        int count = (int)PLAIT_MIN(VEC_LANES, p->columns - column);
        for (int64_t row = 0; row < p->rows; row++) {
            plait_sums one;
            one.at[0][0] =
                dots(p->a + row * p->a_stride, b + column * b_stride, b_stride, count, p->depth);
            finish(&one, 1, 1, count, p, row, column);
        }
    }
}

/* ---- Packing. The source may be unaligned, so it is read as bytes. */

static const char *element_at(const plait_matrix *m, int64_t row, int64_t column) {
    return (const char *)m->data +
           (row * m->row_stride + column * m->column_stride) * (int64_t)sizeof(float);
}

/* Each of these packs the rows from `first` up to `end` of the panel that starts at `column`. */
static void pack_elements(float *panel, const plait_matrix *m, int64_t first, int64_t end,
                          int64_t column) {
    int64_t columns = PLAIT_MIN(PANEL, m->columns - column);
    for (int64_t k = first; k < end; k++) {
        memset(panel + k * PANEL, 0, PANEL * sizeof(float));
        if (m->column_stride == 1)
            memcpy(panel + k * PANEL, element_at(m, k, column), columns * sizeof(float));
        for (int64_t j = 0; m->column_stride != 1 && j < columns; j++)
            memcpy(panel + k * PANEL + j, element_at(m, k, column + j), sizeof(float));
    }
}

static void pack_rows(float *panel, const plait_matrix *m, int64_t first, int64_t end,
                      int64_t column) {
    const plait_matrix from = *m;
    for (int64_t k = first; k < end; k++) {
        VEC_UNROLL
        for (int j = 0; j < PANEL; j += VEC_LANES) {
            vec part;
            memcpy(&part, element_at(&from, k, column + j), sizeof part);
            vec_store(panel + k * PANEL + j, part);
        }
    }
}

static void pack_transposed(float *panel, const plait_matrix *m, int64_t first, int64_t end,
                            int64_t column) {
    const plait_matrix from = *m;
    int64_t k = first;
    for (; k + VEC_LANES <= end; k += VEC_LANES)
        for (int j = 0; j < PANEL; j += VEC_LANES) {
            vec square[VEC_LANES];
            VEC_UNROLL
            for (int i = 0; i < VEC_LANES; i++) {
                vec part = vec_zero();
                if (column + j + i < from.columns)
                    memcpy(&part, element_at(&from, k, column + j + i), sizeof part);
                square[i] = part;
            }
            vec_transpose(square);
            VEC_UNROLL
            for (int i = 0; i < VEC_LANES; i++)
                vec_store(panel + (k + i) * PANEL + j, square[i]);
        }
    pack_elements(panel, m, k, end, column);
}

static void pack_panel(float *panel, const plait_matrix *m, int64_t first, int64_t end,
                       int64_t column) {
    if (m->column_stride == 1 && column + PANEL <= m->columns)
        pack_rows(panel, m, first, end, column);
    else if (m->row_stride == 1)
        pack_transposed(panel, m, first, end, column);
    else
        pack_elements(panel, m, first, end, column);
}

/* A row-major source is read in bands of a few rows, each from end to end. */
static void pack(float *packed, const plait_matrix *m) {
    int64_t band = m->column_stride == 1 ? 8 : m->rows;
    for (int64_t first = 0; first < m->rows; first += band) {
        int64_t end = PLAIT_MIN(first + band, m->rows);
        for (int64_t column = 0; column < m->columns; column += PANEL)
            pack_panel(packed + column * m->rows, m, first, end, column);
    }
}

static void transpose(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                      int64_t rows, int64_t columns) {
    int64_t whole_columns = columns - columns % VEC_LANES;
    for (int64_t k = 0; k < whole_columns; k += VEC_LANES)
        for (int64_t row = 0; row < rows; row += VEC_LANES) {
            int lanes = (int)PLAIT_MIN(VEC_LANES, rows - row);
            vec square[VEC_LANES];
            VEC_UNROLL
            for (int i = 0; i < VEC_LANES; i++) {
                const float *piece = from + (k + i) * from_stride + row;
                __builtin_prefetch(piece + ROWS_AHEAD * from_stride);
                square[i] = vec_load_lanes(piece, lanes);
            }
            vec_transpose(square);
            VEC_UNROLL
            for (int i = 0; i < VEC_LANES; i++)
                vec_store(to + (row + i) * to_stride + k, square[i]);
        }
    for (int64_t k = whole_columns; k < columns; k++)
        for (int64_t row = 0; row < rows; row++)
            to[row * to_stride + k] = from[k * from_stride + row];
}

/* ---- Packing on the way */

/* The next panel's source has a piece in each row of B, and a tile can fetch a line from every
 * PLAIT_TILE_STEPS of depth. So a few tiles do that, and are spread among the others. */
static void multiply_fetching_rows(const plait_product *p, int64_t column, uintptr_t next,
                                   int64_t row_bytes) {
    enum { LINES = (PANEL * sizeof(float) + PLAIT_CACHE_LINE - 1) / PLAIT_CACHE_LINE };
    enum { TURNS = LINES * PLAIT_TILE_STEPS };
    int64_t share = p->rows / (TURNS * PLAIT_TILE_ROWS) * PLAIT_TILE_ROWS;
    for (int64_t turn = 0, row = 0; turn < TURNS; turn++) {
        int64_t first = turn / LINES * (p->depth / PLAIT_TILE_STEPS);
        plait_ahead ahead = {next + first * row_bytes + turn % LINES * PLAIT_CACHE_LINE, row_bytes};
        int64_t fetched = row + plait_tile_rows(p->rows - row);
        int64_t end = turn == TURNS - 1 ? p->rows : PLAIT_MAX(fetched, row + share);
        multiply_panel(p, row, fetched, column, ahead);
        multiply_panel(p, fetched, end, column, fetching_nothing(p));
        row = end;
    }
}

static void pack_and_multiply(const plait_product *p, const plait_matrix *b) {
    for (int64_t column = 0; column < p->columns; column += PANEL) {
        pack_panel((float *)panel_at(p, column), b, 0, p->depth, column);
        uintptr_t next = (uintptr_t)b->data + (column + PANEL) * b->column_stride * sizeof(float);
        if (b->column_stride == 1)
            multiply_fetching_rows(p, column, next, b->row_stride * (int64_t)sizeof(float));
        else if (b->row_stride == 1 && b->column_stride == p->depth)
            multiply_panel(p, 0, p->rows, column, (plait_ahead){next, even_pace(p)});
        else
            multiply_panel(p, 0, p->rows, column, fetching_nothing(p));
    }
}

const plait_matmul_kernels PLAIT_SIMD(plait_matmul) = {
    .panel_columns = PANEL,
    .lanes = VEC_LANES,
    .multiply_block = multiply_block,
    .multiply_by_dots = multiply_by_dots,
    .pack = pack,
    .pack_and_multiply = pack_and_multiply,
    .transpose = transpose,
};
