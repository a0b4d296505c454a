#include "plugins/ops/shared/product.h"

#include <string.h>

#include "plugins/ops/shared/doubles.h"
#include "plugins/ops/shared/lines.h"

enum { ROWS = 128, COLUMNS = 144, DEPTH = 64 };

/* The address of an element of one of the stack's matrices. */
static char *corner(const plait_tensor *t, int64_t matrix, int64_t row, int64_t column) {
    int64_t offset = row * t->strides[t->rank - 2] + column * t->strides[t->rank - 1];
    for (int32_t axis = t->rank - 3; axis >= 0; axis--) {
        offset += matrix % t->dims[axis] * t->strides[axis];
        matrix /= t->dims[axis];
    }
    return plait_element(t, offset);
}

/* An integer is scaled exactly by a whole number, and as a double by any other. */
static void scale(plait_dtype dtype, plait_wide *row, int64_t count, double factor) {
    plait_wide whole;
    plait_store_double(PLAIT_I64, &whole, 0, factor);
    if (!plait_is_float(dtype) && (double)whole.i == factor) {
        for (int64_t j = 0; j < count; j++)
            row[j].u *= whole.u;
        return;
    }
    if (!plait_is_float(dtype))
        plait_wide_cast(PLAIT_F64, dtype, row, count);
    for (int64_t j = 0; factor != 1 && j < count; j++)
        row[j].f *= factor;
    if (!plait_is_float(dtype))
        plait_wide_cast(dtype, PLAIT_F64, row, count);
}

/* A part of one of y's matrices. Its sums are padded to whole tiles. */
typedef struct {
    int64_t matrix, row, column;
    int64_t rows, columns, padded_rows, padded_columns;
} block;

static block block_at(const plait_tensor *y, int64_t index) {
    int64_t height = y->dims[y->rank - 2], width = y->dims[y->rank - 1];
    int64_t across = plait_ceil_div(width, COLUMNS), down = plait_ceil_div(height, ROWS);
    block at = {index / across / down, index / across % down * ROWS, index % across * COLUMNS};
    at.rows = PLAIT_MIN(ROWS, height - at.row);
    at.columns = PLAIT_MIN(COLUMNS, width - at.column);
    at.padded_rows = plait_round_up(at.rows, TILE_ROWS);
    at.padded_columns = plait_round_up(at.columns, TILE_COLUMNS);
    return at;
}

static void load_padded(plait_wide *to, int64_t padded, plait_dtype dtype, const char *from,
                        int64_t stride, int64_t count) {
    plait_wide_load(to, dtype, from, stride, count);
    if (count < padded)
        memset(to + count, 0, (padded - count) * sizeof *to);
}

static void add_integer_products(plait_wide *sums, const plait_wide *left, int64_t rows,
                                 const plait_wide *right, int64_t columns, int64_t depth) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = 0; k < depth; k++)
            add_outer_product(PLAIT_I64, sums + i * columns, left++, 1, right + k * columns,
                              columns);
}

/* The operands' panels lie after the sums. */
static plait_status sum_block(const product *p, block at, plait_wide *sums, meter *m) {
    plait_dtype dtype = p->y.dtype;
    int32_t down = p->y.rank - 2, across = p->y.rank - 1;
    int64_t rows = at.padded_rows, columns = at.padded_columns;
    int64_t item = (int64_t)plait_dtype_bytes(dtype);
    int64_t a_step = p->a.strides[down] * item, b_step = p->b.strides[down] * item;
    plait_wide *left = sums + rows * columns, *right = left + DEPTH * rows;
    memset(sums, 0, rows * columns * sizeof *sums);
    for (int64_t first = 0; first < p->a.dims[across]; first += DEPTH) {
        int64_t depth = PLAIT_MIN(DEPTH, p->a.dims[across] - first);
        const char *a = corner(&p->a, at.matrix, at.row, first);
        const char *b = corner(&p->b, at.matrix, first, at.column);
        for (int64_t i = 0; i < rows; i++)
            load_padded(left + i * depth, depth, dtype, i < at.rows ? a + i * a_step : a,
                        p->a.strides[across], i < at.rows ? depth : 0);
        for (int64_t k = 0; k < depth; k++)
            load_padded(right + k * columns, columns, dtype, b + k * b_step, p->b.strides[across],
                        at.columns);
        if (plait_is_float(dtype))
            PLAIT_SIMD_CHOOSE(add_products)(sums, left, rows, right, columns, depth);
        else
            add_integer_products(sums, left, at.rows, right, columns, depth);
        PLAIT_TRY(spend(m, at.rows * at.columns * depth));
    }
    return PLAIT_OK;
}

static plait_status multiply_block(const void *job, int64_t index, plait_wide *sums, meter *m) {
    const product *p = job;
    plait_dtype dtype = p->y.dtype;
    block at = block_at(&p->y, index);
    plait_wide terms[COLUMNS];
    PLAIT_TRY(sum_block(p, at, sums, m));
    for (int64_t row = at.row; row < at.row + at.rows; row++, sums += at.padded_columns) {
        scale(dtype, sums, at.columns, p->alpha);
        if (p->c.data) {
            plait_wide_load(terms, dtype, corner(&p->c, at.matrix, row, at.column),
                            p->c.strides[p->c.rank - 1], at.columns);
            scale(dtype, terms, at.columns, p->beta);
            plait_wide_apply(PLAIT_PRIM_ADD, dtype, sums, sums, terms, at.columns);
        }
        plait_wide_store(corner(&p->y, at.matrix, row, at.column), 1, dtype, sums, at.columns);
    }
    return PLAIT_OK;
}

plait_status multiply(const plait_run *run, const product *p) {
    int32_t rank = p->y.rank;
    int64_t blocks = plait_tensor_span(&p->y, 0, rank - 2) *
                     plait_ceil_div(p->y.dims[rank - 2], ROWS) *
                     plait_ceil_div(p->y.dims[rank - 1], COLUMNS);
    block first = block_at(&p->y, 0);
    int64_t sums = first.padded_rows * first.padded_columns;
    return for_each_costly_line(run, blocks, p->a.dims[rank - 1] * COLUMNS,
                                sums + DEPTH * (first.padded_rows + first.padded_columns),
                                multiply_block, p);
}
