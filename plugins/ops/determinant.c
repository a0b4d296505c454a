/* Det, and the matrix of cofactors that is its gradient. Both come from Gaussian elimination. */
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

static plait_status cofactors_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    PLAIT_TRY(plait_need_rank(call, 0, 2, PLAIT_MAX_RANK));
    if (plait_dim_differs(dim_of(in, -2), dim_of(in, -1)))
        return PLAIT_FAIL("the matrices of %s are not square", plait_type_text(in).text);
    return keep_shape(call, PLAIT_FLOAT_SET);
}

static plait_status det_shape(const plait_shape *call) {
    PLAIT_TRY(cofactors_shape(call));
    if (call->outputs[0]->rank >= 0)
        call->outputs[0]->rank -= 2;
    return PLAIT_OK;
}

static void subtract_row(plait_wide *restrict row, const plait_wide *restrict other, double factor,
                         int64_t first, int64_t end) {
    for (int64_t j = first; j < end; j++)
        row[j].f -= factor * other[j].f;
}

/* Makes the first n columns of n rows triangular, and stores their determinant. `stand_in` takes
 * the place of a pivot that is 0. The product has a wider range, so that only the whole overflows.
 */
static plait_status eliminate(plait_wide *rows, int64_t n, int64_t width, double stand_in,
                              long double *determinant, meter *m) {
    *determinant = 1;
    for (int64_t k = 0; k < n; k++) {
        plait_wide *top = rows + k * width, *best = top, *end = rows + n * width;
        for (plait_wide *row = top; row < end; row += width)
            best = fabs(row[k].f) > fabs(best[k].f) || isnan(row[k].f) ? row : best;
        for (int64_t j = k; best != top && j < width; j++) {
            plait_wide held = top[j];
            top[j] = best[j];
            best[j] = held;
        }
        top[k].f = top[k].f == 0 ? stand_in : top[k].f;
        *determinant *= best == top ? top[k].f : -top[k].f;
        for (plait_wide *row = top + width; top[k].f != 0 && row < end; row += width) {
            subtract_row(row, top, row[k].f / top[k].f, k + 1, width);
            PLAIT_TRY(spend(m, width - k));
        }
    }
    return PLAIT_OK;
}

static int64_t order_of(const plait_run *run) {
    return run->inputs[0]->dims[run->inputs[0]->rank - 1];
}

static plait_status det_matrix(const void *job, int64_t matrix, plait_wide *rows, meter *m) {
    const plait_run *run = job;
    int64_t n = order_of(run);
    long double determinant;
    plait_wide_read(rows, run->inputs[0], matrix * n * n, n * n);
    PLAIT_TRY(eliminate(rows, n, n, 0, &determinant, m));
    plait_store_double(run->outputs[0]->dtype, run->outputs[0]->data, matrix, (double)determinant);
    return PLAIT_OK;
}

/* The inverse, transposed, times the determinant. A singular matrix is moved by less than its
 * rounding, which the two then cancel. */
static plait_status cofactors_matrix(const void *job, int64_t matrix, plait_wide *rows, meter *m) {
    const plait_run *run = job;
    int64_t n = order_of(run), width = 2 * n;
    plait_wide *result = rows + n * width;
    double largest = 0;
    plait_wide_read(result, run->inputs[0], matrix * n * n, n * n);
    for (int64_t i = 0; i < n * n; i++) {
        rows[i / n * width + i % n] = result[i];
        rows[i / n * width + i % n + n].f = i / n == i % n;
        largest = fmax(largest, fabs(result[i].f));
    }
    long double determinant;
    PLAIT_TRY(eliminate(rows, n, width, fmax(largest * 0x1p-60, 0x1p-500), &determinant, m));
    for (int64_t k = n - 1; k >= 0; k--) {
        const plait_wide *row = rows + k * width;
        for (int64_t i = 0; i < k; i++)
            subtract_row(rows + i * width, row, rows[i * width + k].f / row[k].f, n, width);
        for (int64_t j = 0; j < n; j++)
            result[j * n + k].f = (double)(determinant / row[k].f * row[n + j].f);
        PLAIT_TRY(spend(m, k * n));
    }
    plait_wide_write(run->outputs[0], matrix * n * n, result, n * n);
    return PLAIT_OK;
}

static plait_status for_each_matrix(const plait_run *run, int64_t copies, costly_line_fn fn) {
    const plait_tensor *x = run->inputs[0];
    int64_t elements = plait_tensor_span(x, x->rank - 2, x->rank);
    return for_each_costly_line(run, plait_tensor_span(x, 0, x->rank - 2), 8 * elements,
                                copies * elements, fn, run);
}

static plait_status det_run(const plait_run *run) {
    return for_each_matrix(run, 1, det_matrix);
}

static plait_status cofactors_run(const plait_run *run) {
    return for_each_matrix(run, 3, cofactors_matrix);
}

GRADIENT(det_gradient) {
    return MAKE(Mul, with_trailing_axes(b, widened(b, dy), 2),
                PLAIT_BUILD(b, "plait.Cofactors", NULL, widened(b, x)));
}

const plait_op determinant_ops[] = {
    PLAIT_OP("Det", 1, 1, .shape = det_shape, .reverse = reverse_dtype, .run = det_run,
             .gradient = det_gradient),
    PLAIT_OP("Cofactors", 1, 1, .domain = "plait", .shape = cofactors_shape, .run = cofactors_run),
    {0},
};
