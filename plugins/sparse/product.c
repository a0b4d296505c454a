/* Operators on CSR arrays (see sdk/sparse/csr.h):
 *
 *     y                     = SparseMatMul(ARRAYS, dense, total)
 *     data, indices, indptr = TransposeCSR(ARRAYS)
 *
 * The product is MatMul's, in which a zero times an infinity is NaN. `total`, the sum of the dense
 * matrix, tells at a glance that it has no such element. */
#include <math.h>
#include <string.h>

#include "plugins/sparse/simd.h"
#include "plugins/sparse/sparse.h"
#include "sdk/op/tasks.h"

/* ---- SparseMatMul */

/* A task takes a panel of columns, which then stays in cache for the next rows. */
enum { PANEL = 128, TASK_PRODUCTS = 1 << 16 };

static plait_status product_shape(const plait_shape *call) {
    plait_type matrix = PLAIT_UNKNOWN_TYPE, *result = call->outputs[0];
    const plait_type *dense = call->inputs[DENSE];
    PLAIT_TRY(plait_csr_type(call, &matrix));
    PLAIT_TRY(plait_share_dtype(call, DENSE, TOTAL + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, DENSE, 2, 2));
    PLAIT_TRY(plait_need_scalar(call, TOTAL));
    if ((matrix.dtype && dense->dtype && matrix.dtype != dense->dtype) ||
        (dense->rank == 2 && plait_dim_differs(matrix.dims[1], dense->dims[0])))
        return PLAIT_FAIL("the sparse %s and %s cannot be multiplied",
                          plait_type_text(&matrix).text, plait_type_text(dense).text);
    plait_copy_shape(result, &matrix);
    result->dims[1] = dense->rank == 2 ? dense->dims[1] : PLAIT_DIM_UNKNOWN;
    return PLAIT_OK;
}

static int64_t product_flops(const plait_shape *call) {
    return host->dim_apply(call->graph, PLAIT_DIM_MUL, 2 * call->inputs[PLAIT_CSR_DATA]->dims[0],
                           call->outputs[0]->dims[1]);
}

static bool has_entry(const plait_csr *matrix, int64_t row, int64_t column) {
    int64_t end = plait_csr_start(matrix, row + 1);
    for (int64_t entry = plait_csr_start(matrix, row); entry < end; entry++)
        if (plait_csr_column(matrix, entry) == column)
            return true;
    return false;
}

/* Adds the terms of the zeros that are not stored, where they are NaN. */
static plait_status add_absent_terms(const plait_run *run, const plait_csr *matrix, tile part) {
    const plait_tensor *dense = run->inputs[DENSE], *result = run->outputs[0];
    int64_t width = dense->dims[1];
    if (isfinite(plait_number_at(run->inputs[TOTAL], 0)))
        return PLAIT_OK;
    int64_t entries =
        plait_csr_start(matrix, part.end_row) - plait_csr_start(matrix, part.first_row);
    meter m = {run};
    for (int64_t k = 0; k < matrix->columns; k++)
        for (int64_t column = part.first_column; column < part.end_column; column++) {
            if (isfinite(plait_number_at(dense, k * width + column)))
                continue;
            for (int64_t row = part.first_row; row < part.end_row; row++)
                if (!isnan(plait_number_at(result, row * width + column)) &&
                    !has_entry(matrix, row, k))
                    plait_store_double(result->dtype, result->data, row * width + column, NAN);
            PLAIT_TRY(spend(&m, part.end_row - part.first_row + entries));
        }
    return PLAIT_OK;
}

static plait_status multiply_plainly(const plait_run *run) {
    const plait_csr matrix = plait_csr_of(run->inputs);
    const plait_tensor *dense = run->inputs[DENSE], *result = run->outputs[0];
    int64_t width = dense->dims[1];
    PLAIT_TRY(plait_csr_check(&matrix, 0, matrix.rows));
    meter m = {run};
    for (int64_t at = 0; at < matrix.rows * width; at++) {
        double sum = 0;
        int64_t first = plait_csr_start(&matrix, at / width),
                end = plait_csr_start(&matrix, at / width + 1);
        PLAIT_TRY(spend(&m, end - first));
        for (int64_t entry = first; entry < end; entry++)
            sum += plait_number_at(matrix.data, entry) *
                   plait_number_at(dense, plait_csr_column(&matrix, entry) * width + at % width);
        plait_store_double(result->dtype, result->data, at, sum);
    }
    return add_absent_terms(run, &matrix, (tile){.end_row = matrix.rows, .end_column = width});
}

static int64_t rows_in_tile(const plait_tensor *const *inputs) {
    int64_t rows = inputs[PLAIT_CSR_INDPTR]->dims[0] - 1, width = inputs[DENSE]->dims[1];
    int64_t per_row = inputs[PLAIT_CSR_DATA]->dims[0] / rows + 1;
    return plait_ceil_div(TASK_PRODUCTS, per_row * PLAIT_MIN(plait_round_up(width, 8), PANEL));
}

static int64_t tiles_in_panel(const plait_tensor *const *inputs) {
    return plait_ceil_div(inputs[PLAIT_CSR_INDPTR]->dims[0] - 1, rows_in_tile(inputs));
}

int64_t count_product_tasks(const plait_tensor *const *inputs) {
    return tiles_in_panel(inputs) * plait_ceil_div(inputs[DENSE]->dims[1], PANEL);
}

plait_status multiply_tile(const plait_run *run, int64_t task) {
    const plait_csr matrix = plait_csr_of(run->inputs);
    int64_t width = run->inputs[DENSE]->dims[1], rows = rows_in_tile(run->inputs);
    tile part = {.first_row = task % tiles_in_panel(run->inputs) * rows,
                 .first_column = task / tiles_in_panel(run->inputs) * PANEL};
    part.end_row = PLAIT_MIN(part.first_row + rows, matrix.rows);
    part.end_column = PLAIT_MIN(part.first_column + PANEL, width);
    PLAIT_TRY(plait_csr_check(&matrix, part.first_row, part.end_row));
    PLAIT_SIMD_CHOOSE(multiply)
    (&matrix, run->inputs[DENSE]->data, run->outputs[0]->data, width, part);
    return add_absent_terms(run, &matrix, part);
}

/* ---- TransposeCSR */

static plait_status transpose_shape(const plait_shape *call) {
    plait_type matrix = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(plait_csr_type(call, &matrix));
    if (call->n_outputs != PLAIT_CSR_SHAPE)
        return PLAIT_FAIL("it has three outputs");
    for (int32_t array = 0; array < PLAIT_CSR_SHAPE; array++) {
        call->outputs[array]->dtype = array == PLAIT_CSR_DATA ? matrix.dtype : PLAIT_I64;
        plait_copy_shape(call->outputs[array], call->inputs[PLAIT_CSR_DATA]);
    }
    /* By the declared size alone, since a dtype must be the same in every run. */
    plait_ints sizes = plait_attr_ints(call->node, "sizes");
    if (sizes.count > 0 && sizes.at[0] >= 0 && sizes.at[0] <= INT32_MAX)
        call->outputs[PLAIT_CSR_INDICES]->dtype = PLAIT_I32;
    call->outputs[PLAIT_CSR_INDPTR]->rank = 1;
    call->outputs[PLAIT_CSR_INDPTR]->dims[0] =
        host->dim_apply(call->graph, PLAIT_DIM_ADD, matrix.dims[1], 1);
    return PLAIT_OK;
}

/* A counting sort. Each column's end is found first, and falls to its start as it is filled. */
static plait_status transpose(const plait_run *run) {
    const plait_csr matrix = plait_csr_of(run->inputs);
    const plait_tensor *data = run->outputs[PLAIT_CSR_DATA];
    const plait_tensor *indices = run->outputs[PLAIT_CSR_INDICES];
    int64_t *indptr = run->outputs[PLAIT_CSR_INDPTR]->data;
    int64_t entry = data->dims[0], bytes = (int64_t)plait_dtype_bytes(data->dtype);
    PLAIT_TRY(plait_csr_check(&matrix, 0, matrix.rows));
    memset(indptr, 0, (matrix.columns + 1) * sizeof *indptr);
    for (int64_t i = 0; i < entry; i++)
        indptr[plait_csr_column(&matrix, i)]++;
    for (int64_t column = 0; column < matrix.columns; column++)
        indptr[column + 1] += indptr[column];
    for (int64_t row = matrix.rows - 1; row >= 0; row--)
        while (entry > plait_csr_start(&matrix, row)) {
            int64_t place = --indptr[plait_csr_column(&matrix, --entry)];
            plait_store_int(indices->dtype, indices->data, place, row);
            memcpy((char *)data->data + place * bytes, (char *)matrix.data->data + entry * bytes,
                   bytes);
        }
    return PLAIT_OK;
}

const plait_op product_ops[] = {
    PLAIT_OP("SparseMatMul", 6, 6, PLAIT_ON_CSR, .shape = product_shape, .run = multiply_plainly,
             .gradient = product_gradient, .flops = product_flops),
    PLAIT_OP_WITH_OUTPUTS("TransposeCSR", 4, 4, 3, PLAIT_ON_CSR, .shape = transpose_shape,
                          .run = transpose),
    {0},
};
