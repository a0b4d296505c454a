/* A matrix made of its CSR arrays, which is how the reader gives a sparse initializer or input.
 *
 * Both operators write it out in full. CSR's result is typed as sparse, which keeps other passes
 * from folding or packing it; the `sparse` pass leaves CSRToDense where a dense copy is needed. */
#include "plugins/ops/shared/lines.h"
#include "sdk/sparse/csr.h"

static plait_status dense_shape(const plait_shape *call) {
    return plait_csr_type(call, call->outputs[0]);
}

static plait_status sparse_shape(const plait_shape *call) {
    call->outputs[0]->storage = PLAIT_CSR;
    return dense_shape(call);
}

static void write_row(const void *job, int64_t row, plait_wide *scratch) {
    const plait_run *run = job;
    const plait_csr matrix = plait_csr_of(run->inputs);
    plait_dtype dtype = matrix.data->dtype;
    int32_t prim = dtype == PLAIT_BOOL ? PLAIT_PRIM_OR : PLAIT_PRIM_ADD;
    int64_t end = plait_csr_start(&matrix, row + 1);
    for (int64_t entry = plait_csr_start(&matrix, row); entry < end; entry++) {
        char *place =
            plait_element(run->outputs[0], row * matrix.columns + plait_csr_column(&matrix, entry));
        plait_wide sum, term;
        plait_wide_load(&sum, dtype, place, 1, 1);
        plait_wide_load(&term, dtype, plait_element(matrix.data, entry), 1, 1);
        if (sum.u != 0) /* adding would lose the sign of a lone -0 */
            plait_wide_apply(prim, dtype, &term, &sum, &term, 1);
        plait_wide_store(place, 1, dtype, &term, 1);
    }
}

static plait_status write_out(const plait_run *run) {
    const plait_csr matrix = plait_csr_of(run->inputs);
    PLAIT_TRY(plait_csr_check(&matrix, 0, matrix.rows));
    fill(run->outputs[0], &(uint64_t){0});
    return for_each_line(matrix.rows, matrix.columns, 0, write_row, run);
}

const plait_op sparse_ops[] = {
    PLAIT_OP("CSR", 4, 4, PLAIT_ON_CSR, .shape = sparse_shape, .run = write_out),
    PLAIT_OP("CSRToDense", 4, 4, PLAIT_ON_CSR, .shape = dense_shape, .run = write_out),
    {0},
};
