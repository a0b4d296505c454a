/* A CSR matrix as the first four inputs of a node, with SciPy's names and meanings:
 *
 *     data      [count]      the entries, row by row; two in one place add up
 *     indices   [count]      the column of each, in any order within a row
 *     indptr    [rows + 1]   where each row starts
 *     shape     [2]          rows and columns
 *
 * The last three are int32 or int64. The attribute `sizes` has what the model declares of the
 * shape, with -1 for a size that is open. */
#ifndef PLAIT_SDK_CSR_H
#define PLAIT_SDK_CSR_H

#include "sdk/op/op.h"

enum { PLAIT_CSR_DATA, PLAIT_CSR_INDICES, PLAIT_CSR_INDPTR, PLAIT_CSR_SHAPE, PLAIT_CSR_ARRAYS };

/* What follows a sparse input's name in those of its arrays. */
extern const char *const plait_csr_suffixes[PLAIT_CSR_ARRAYS];

/* The fields of such an operator. */
#define PLAIT_ON_CSR                                                                               \
    .domain = "plait", .size_inputs = 1 << PLAIT_CSR_SHAPE,                                        \
    .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(INTS, "sizes"))

/* For a shape rule: checks the arrays' types, and gives the matrix's dtype and shape. */
plait_status plait_csr_type(const plait_shape *call, plait_type *matrix);

typedef struct plait_csr {
    const plait_tensor *data, *indices, *indptr;
    int64_t rows, columns;
} plait_csr;

plait_csr plait_csr_of(const plait_tensor *const *inputs);
/* A kernel calls this for the rows from `first` up to, but without, `end`, before it reads them. */
plait_status plait_csr_check(const plait_csr *matrix, int64_t first, int64_t end);

static inline int64_t plait_csr_integer(const plait_tensor *array, int64_t position) {
    return array->dtype == PLAIT_I64 ? ((const int64_t *)array->data)[position]
                                     : ((const int32_t *)array->data)[position];
}

static inline int64_t plait_csr_start(const plait_csr *matrix, int64_t row) {
    return plait_csr_integer(matrix->indptr, row);
}

static inline int64_t plait_csr_column(const plait_csr *matrix, int64_t entry) {
    return plait_csr_integer(matrix->indices, entry);
}

#endif
