/* One call of cuBLASLt, in row-major terms: Y = alpha A B + beta C + bias, for a batch of them. */
#ifndef PLAIT_CUBLAS_LT_H
#define PLAIT_CUBLAS_LT_H

#include <cublasLt.h>

#include "plugins/cublas/cublas.h"

enum { LT_A, LT_B, LT_Y, LT_OPERANDS };

/* A grid's third axis ends here, and with it some of the library's kernels. */
enum { LT_MOST_BATCH = 65535 };

typedef struct {
    int64_t rows, columns;
    bool by_columns; /* its columns lie unbroken, not its rows. Never so for Y. */
    int64_t leading; /* from one of those to the next */
    int64_t batch_stride;
} lt_matrix;

typedef struct {
    plait_dtype dtype;
    int32_t batch;
    lt_matrix matrices[LT_OPERANDS]; /* C lies as Y does */
    bool has_bias;                   /* a dense row */
} lt_problem;

/* Addresses are unknown until the run, so there is an algorithm for each case. */
enum { LT_ALIGNED, LT_UNALIGNED, LT_CASES };

/* Zero holds nothing. */
typedef struct {
    lt_problem problem;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[LT_OPERANDS];
    cublasLtMatmulAlgo_t algorithms[LT_CASES];
    size_t workspace_bytes;
} lt_plan;

typedef struct {
    void *matrices[LT_OPERANDS];
    const void *c; /* may be Y; not read if beta is 0 */
    const void *bias;
    double alpha, beta;
    void *workspace;
    CUstream stream;
} lt_call;

plait_status lt_open(library_state *state);
void lt_close(library_state *state);

/* Replaces what the plan held. Declines, with the error set, if the library has no algorithm. */
plait_status lt_plan_for(const library_state *state, const lt_problem *problem, lt_plan *plan);
void lt_release(lt_plan *plan);
plait_status lt_run(const library_state *state, const lt_plan *plan, const lt_call *call);

#endif
