#include "sdk/sparse/csr.h"

#include <inttypes.h>

const char *const plait_csr_suffixes[] = {".data", ".indices", ".indptr", ".shape"};

static plait_dim length_of(const plait_shape *call, int32_t array) {
    return call->inputs[array]->rank == 1 ? call->inputs[array]->dims[0] : PLAIT_DIM_UNKNOWN;
}

static plait_status read_dims(const plait_shape *call, plait_type *matrix) {
    plait_sizes shape;
    plait_ints declared = plait_attr_ints(call->node, "sizes");
    PLAIT_TRY(plait_read_sizes(call, PLAIT_CSR_SHAPE, &shape));
    if ((shape.count >= 0 && shape.count != 2) || (declared.count > 0 && declared.count != 2))
        return PLAIT_FAIL("a sparse matrix's shape has two sizes");
    PLAIT_TRY(plait_set_rank(matrix, 2));
    for (int32_t axis = 0; axis < 2; axis++) {
        plait_dim given = shape.count == 2 ? shape.at[axis] : PLAIT_DIM_UNKNOWN;
        plait_dim fixed = declared.count > 0 && declared.at[axis] >= 0 ? declared.at[axis] : given;
        if (plait_dim_is_number(given) && given < 0)
            return PLAIT_FAIL("the sparse matrix has the negative size %" PRId64, given);
        if (plait_dim_differs(given, fixed))
            return PLAIT_FAIL("the sparse matrix has %" PRId64 " %s, but the model takes %" PRId64,
                              given, axis ? "columns" : "rows", fixed);
        matrix->dims[axis] = fixed;
    }
    return PLAIT_OK;
}

plait_status plait_csr_type(const plait_shape *call, plait_type *matrix) {
    for (int32_t array = 0; array < PLAIT_CSR_SHAPE; array++) {
        PLAIT_TRY(plait_need_rank(call, array, 1, 1));
        PLAIT_TRY(plait_need_dtype(
            call, array, array == PLAIT_CSR_DATA ? PLAIT_COMPUTABLE_SET : PLAIT_INDEX_SET));
    }
    if (plait_dim_differs(length_of(call, PLAIT_CSR_DATA), length_of(call, PLAIT_CSR_INDICES)))
        return plait_conflict(call, PLAIT_CSR_DATA, PLAIT_CSR_INDICES,
                              "do not fit as a sparse matrix's data and indices");
    if (length_of(call, PLAIT_CSR_INDPTR) == 0)
        return PLAIT_FAIL("the sparse matrix's indptr is empty");
    PLAIT_TRY(read_dims(call, matrix));
    plait_dim rows =
        host->dim_apply(call->graph, PLAIT_DIM_SUB, length_of(call, PLAIT_CSR_INDPTR), 1);
    if (plait_dim_differs(rows, matrix->dims[0]))
        return PLAIT_FAIL("the sparse matrix has %" PRId64 " rows, but its indptr is for %" PRId64,
                          matrix->dims[0], rows);
    matrix->dims[0] = plait_dim_merge(rows, matrix->dims[0]);
    matrix->dtype = call->inputs[PLAIT_CSR_DATA]->dtype;
    return PLAIT_OK;
}

plait_csr plait_csr_of(const plait_tensor *const *inputs) {
    const plait_tensor *shape = inputs[PLAIT_CSR_SHAPE];
    return (plait_csr){.data = inputs[PLAIT_CSR_DATA],
                       .indices = inputs[PLAIT_CSR_INDICES],
                       .indptr = inputs[PLAIT_CSR_INDPTR],
                       .rows = inputs[PLAIT_CSR_INDPTR]->dims[0] - 1,
                       .columns = plait_load_int(shape->dtype, shape->data, 1)};
}

/* Without a branch, so that it vectorises: a product by one column costs little more than this. */
static bool fit_as_int32(const plait_csr *matrix, int64_t first, int64_t end) {
    if (matrix->indices->dtype != PLAIT_I32 || matrix->columns > INT32_MAX)
        return false;
    const uint32_t *indices = matrix->indices->data;
    uint32_t columns = (uint32_t)matrix->columns, strays = 0;
    for (int64_t entry = first; entry < end; entry++)
        strays |= indices[entry] >= columns;
    return !strays;
}

plait_status plait_csr_check(const plait_csr *matrix, int64_t first, int64_t end) {
    int64_t count = matrix->data->dims[0], least = 0;
    for (int64_t row = first; row <= end; row++) {
        int64_t start = plait_csr_start(matrix, row);
        if (start < least || start > (row == 0 ? 0 : count) ||
            (row == matrix->rows && start != count))
            return PLAIT_FAIL("the sparse matrix's indptr must rise from 0 to %" PRId64
                              ", but holds %" PRId64 " at position %" PRId64,
                              count, start, row);
        least = start;
    }
    if (fit_as_int32(matrix, plait_csr_start(matrix, first), least))
        return PLAIT_OK;
    for (int64_t entry = plait_csr_start(matrix, first); entry < least; entry++)
        if ((uint64_t)plait_csr_column(matrix, entry) >= (uint64_t)matrix->columns)
            return PLAIT_FAIL("the sparse matrix has %" PRId64
                              " columns, but an entry in column %" PRId64,
                              matrix->columns, plait_csr_column(matrix, entry));
    return PLAIT_OK;
}
