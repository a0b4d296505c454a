/* cuBLAS is column-major, where a row-major matrix reads as its transpose. So it is asked for
 * Y' = B' A', and the bias, which it adds to each column, lands on Y's rows. */
#include "plugins/cublas/lt.h"

#define LT_FUNCTIONS(X)                                                                            \
    X(cublasLtCreate)                                                                              \
    X(cublasLtDestroy)                                                                             \
    X(cublasLtGetStatusString)                                                                     \
    X(cublasLtMatmul)                                                                              \
    X(cublasLtMatmulAlgoGetHeuristic)                                                              \
    X(cublasLtMatmulDescCreate)                                                                    \
    X(cublasLtMatmulDescDestroy)                                                                   \
    X(cublasLtMatmulDescSetAttribute)                                                              \
    X(cublasLtMatmulPreferenceCreate)                                                              \
    X(cublasLtMatmulPreferenceDestroy)                                                             \
    X(cublasLtMatmulPreferenceSetAttribute)                                                        \
    X(cublasLtMatrixLayoutCreate)                                                                  \
    X(cublasLtMatrixLayoutDestroy)                                                                 \
    X(cublasLtMatrixLayoutSetAttribute)

static struct { LT_FUNCTIONS(PLAIT_FUNCTION_FIELD) } lt;

PLAIT_LIBRARY(library, "libcublasLt.so." PLAIT_QUOTED(CUBLAS_VER_MAJOR), lt, LT_FUNCTIONS);

/* The fastest kernels need no more. Claiming more would let the choice of a kernel, and so the last
 * bits of a result, depend on where an arena happens to lie. */
enum { WIDE_ALIGNMENT = 16 };

static plait_status lt_status(cublasStatus_t status, const char *function) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return PLAIT_OK;
    plait_set_error("%s failed: %s", function, lt.cublasLtGetStatusString(status));
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? PLAIT_DECLINED : PLAIT_FAILED;
}

#define LT(function, ...) lt_status(lt.function(__VA_ARGS__), #function)
/* The library checks the size, so `type` is the one that its header gives for the attribute. */
#define LT_SET(kind, object, attribute, type, value)                                               \
    LT(cublasLt##kind##SetAttribute, object, CUBLASLT_##attribute, &(type){value}, sizeof(type))

plait_status lt_open(library_state *state) {
    if (state->lt)
        return PLAIT_OK;
    if (plait_library_open(&library) != PLAIT_OK)
        return PLAIT_FAIL_IN("there is no usable cuBLASLt");
    return LT(cublasLtCreate, &state->lt);
}

void lt_close(library_state *state) {
    if (state->lt)
        lt.cublasLtDestroy(state->lt);
}

/* ---- Planning */

static cudaDataType_t data_type(plait_dtype dtype) {
    return dtype == PLAIT_F16    ? CUDA_R_16F
           : dtype == PLAIT_BF16 ? CUDA_R_16BF
           : dtype == PLAIT_F32  ? CUDA_R_32F
                                 : CUDA_R_64F;
}

static plait_status describe_matrix(lt_plan *plan, int32_t which) {
    const lt_problem *p = &plan->problem;
    const lt_matrix *m = &p->matrices[which];
    PLAIT_TRY(LT(cublasLtMatrixLayoutCreate, &plan->layouts[which], data_type(p->dtype),
                 m->by_columns ? m->rows : m->columns, m->by_columns ? m->columns : m->rows,
                 m->leading));
    if (p->batch == 1)
        return PLAIT_OK;
    cublasLtMatrixLayout_t layout = plan->layouts[which];
    PLAIT_TRY(LT_SET(MatrixLayout, layout, MATRIX_LAYOUT_BATCH_COUNT, int32_t, p->batch));
    return LT_SET(MatrixLayout, layout, MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t,
                  m->batch_stride);
}

static plait_status describe_operation(const library_state *state, lt_plan *plan) {
    const lt_problem *p = &plan->problem;
    cublasComputeType_t compute = p->dtype == PLAIT_F64 ? CUBLAS_COMPUTE_64F
                                  : p->dtype == PLAIT_F32 && state->allows_tf32
                                      ? CUBLAS_COMPUTE_32F_FAST_TF32
                                      : CUBLAS_COMPUTE_32F;
    PLAIT_TRY(LT(cublasLtMatmulDescCreate, &plan->operation, compute,
                 p->dtype == PLAIT_F64 ? CUDA_R_64F : CUDA_R_32F));
    PLAIT_TRY(LT_SET(MatmulDesc, plan->operation, MATMUL_DESC_TRANSA, int32_t,
                     p->matrices[LT_B].by_columns ? CUBLAS_OP_T : CUBLAS_OP_N));
    PLAIT_TRY(LT_SET(MatmulDesc, plan->operation, MATMUL_DESC_TRANSB, int32_t,
                     p->matrices[LT_A].by_columns ? CUBLAS_OP_T : CUBLAS_OP_N));
    return LT_SET(MatmulDesc, plan->operation, MATMUL_DESC_EPILOGUE, uint32_t,
                  p->has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT);
}

static plait_status set_bias(const lt_plan *plan, uintptr_t address) {
    if (!plan->problem.has_bias)
        return PLAIT_OK;
    return LT_SET(MatmulDesc, plan->operation, MATMUL_DESC_BIAS_POINTER, uintptr_t, address);
}

/* The search learns the bias's alignment from its address, which it never reads. */
static plait_status choose(const library_state *state, lt_plan *plan, int32_t which,
                           cublasLtMatmulPreference_t wish, uint32_t alignment) {
    PLAIT_TRY(
        LT_SET(MatmulPreference, wish, MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, uint32_t, alignment));
    PLAIT_TRY(
        LT_SET(MatmulPreference, wish, MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, uint32_t, alignment));
    PLAIT_TRY(
        LT_SET(MatmulPreference, wish, MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, uint32_t, alignment));
    PLAIT_TRY(
        LT_SET(MatmulPreference, wish, MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, uint32_t, alignment));
    PLAIT_TRY(set_bias(plan, alignment));
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    const cublasLtMatrixLayout_t *layouts = plan->layouts;
    PLAIT_TRY(LT(cublasLtMatmulAlgoGetHeuristic, state->lt, plan->operation, layouts[LT_B],
                 layouts[LT_A], layouts[LT_Y], layouts[LT_Y], wish, 1, &best, &found));
    PLAIT_TRY(lt_status(found ? best.state : CUBLAS_STATUS_NOT_SUPPORTED, "cuBLASLt's search"));
    plan->algorithms[which] = best.algo;
    plan->workspace_bytes = PLAIT_MAX(plan->workspace_bytes, best.workspaceSize);
    return PLAIT_OK;
}

/* Of the ways to split a long sum, this one keeps the parts in float and joins them in one order.
 */
static plait_status choose_both(const library_state *state, lt_plan *plan,
                                cublasLtMatmulPreference_t wish) {
    PLAIT_TRY(LT_SET(MatmulPreference, wish, MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
                     CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    PLAIT_TRY(LT_SET(MatmulPreference, wish, MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t,
                     state->most_workspace));
    PLAIT_TRY(choose(state, plan, LT_ALIGNED, wish, WIDE_ALIGNMENT));
    return choose(state, plan, LT_UNALIGNED, wish, plait_dtype_bytes(plan->problem.dtype));
}

plait_status lt_plan_for(const library_state *state, const lt_problem *problem, lt_plan *plan) {
    lt_release(plan);
    plan->problem = *problem;
    PLAIT_TRY(describe_operation(state, plan));
    for (int32_t i = 0; i < LT_OPERANDS; i++)
        PLAIT_TRY(describe_matrix(plan, i));
    cublasLtMatmulPreference_t wish;
    PLAIT_TRY(LT(cublasLtMatmulPreferenceCreate, &wish));
    plait_status status = choose_both(state, plan, wish);
    lt.cublasLtMatmulPreferenceDestroy(wish);
    return status;
}

void lt_release(lt_plan *plan) {
    if (plan->operation)
        lt.cublasLtMatmulDescDestroy(plan->operation);
    for (int32_t i = 0; i < LT_OPERANDS; i++)
        if (plan->layouts[i])
            lt.cublasLtMatrixLayoutDestroy(plan->layouts[i]);
    *plan = (lt_plan){0};
}

/* ---- Running */

static bool is_aligned(const lt_problem *p, const lt_call *call) {
    uintptr_t bits = (uintptr_t)call->c | (uintptr_t)call->bias;
    for (int32_t i = 0; i < LT_OPERANDS; i++)
        bits |= (uintptr_t)call->matrices[i] |
                p->matrices[i].batch_stride * plait_dtype_bytes(p->dtype);
    return bits % WIDE_ALIGNMENT == 0;
}

plait_status lt_run(const library_state *state, const lt_plan *plan, const lt_call *call) {
    factor alpha = factor_of(plan->problem.dtype, call->alpha);
    factor beta = factor_of(plan->problem.dtype, call->beta);
    const cublasLtMatrixLayout_t *layouts = plan->layouts;
    int32_t which = is_aligned(&plan->problem, call) ? LT_ALIGNED : LT_UNALIGNED;
    PLAIT_TRY(set_bias(plan, (uintptr_t)call->bias));
    return LT(cublasLtMatmul, state->lt, plan->operation, &alpha, call->matrices[LT_B],
              layouts[LT_B], call->matrices[LT_A], layouts[LT_A], &beta, call->c, layouts[LT_Y],
              call->matrices[LT_Y], layouts[LT_Y], &plan->algorithms[which], call->workspace,
              plan->workspace_bytes, call->stream);
}
