/* A stand-in for cuBLASLt: strided batches of column-major products, with a bias or no epilogue.
 *
 * Its algorithms hold the caller to the alignment and workspace that it promised. A long sum takes
 * workspace, and a batch of doubles has no bias, so that callers meet both cases. */
#include <cublasLt.h>
#include <stdlib.h>

#include "tests/standin/numbers.h"

#define REFUSE(status, ...) (standin_refuse(0, __VA_ARGS__), CUBLAS_STATUS_##status)
#define ENTER                                                                                      \
    __attribute__((cleanup(standin_leave))) CUresult entered_ = standin_enter(__func__);           \
    if (entered_)                                                                                  \
    return CUBLAS_STATUS_NOT_INITIALIZED

enum { A, B, C, D, OPERANDS };

typedef struct {
    plait_dtype dtype;
    int64_t rows, columns, leading, batch_stride;
    int32_t batch;
} layout;

typedef struct {
    cublasComputeType_t compute;
    cudaDataType_t scale;
    int32_t transposes[2];
    uint32_t epilogue;
    const void *bias;
} operation;

typedef struct {
    uint64_t workspace;
    uint32_t reductions, alignments[OPERANDS];
} preference;

typedef struct {
    size_t workspace, bias_alignment;
    uint32_t alignments[OPERANDS];
    uint32_t epilogue;
} algorithm;

typedef struct {
    operation operation;
    layout layouts[OPERANDS];
    algorithm algorithm;
    const void *data[OPERANDS];
    void *workspace;
    double alpha, beta;
} product;

/* ---- Descriptors */

static cublasStatus_t create(void *handle, const void *contents, size_t bytes) {
    void *made = malloc(bytes);
    memcpy(handle, &made, sizeof made);
    return made && memcpy(made, contents, bytes) ? CUBLAS_STATUS_SUCCESS
                                                 : CUBLAS_STATUS_ALLOC_FAILED;
}

static cublasStatus_t destroy(void *handle) {
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t set(void *field, size_t field_bytes, const void *value, size_t bytes) {
    if (bytes != field_bytes)
        return REFUSE(INVALID_VALUE, "an attribute of %zu bytes is given %zu", field_bytes, bytes);
    memcpy(field, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

#define ATTRIBUTE(name, field)                                                                     \
    if (attribute == CUBLASLT_##name)                                                              \
    return set(&(field), sizeof(field), value, bytes)

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return "refused by the stand-in";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    ENTER;
    return standin_forbid_in_capture(__func__) ? CUBLAS_STATUS_NOT_INITIALIZED
                                               : create(handle, "", 1);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
    ENTER;
    return destroy(handle);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *made, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
    plait_dtype dtype = type == CUDA_R_16F    ? PLAIT_F16
                        : type == CUDA_R_16BF ? PLAIT_BF16
                        : type == CUDA_R_32F  ? PLAIT_F32
                        : type == CUDA_R_64F  ? PLAIT_F64
                                              : PLAIT_DTYPE_UNKNOWN;
    return create(made, &(layout){dtype, rows, columns, leading, .batch = 1}, sizeof(layout));
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void *value, size_t bytes) {
    layout *l = (layout *)handle;
    ATTRIBUTE(MATRIX_LAYOUT_BATCH_COUNT, l->batch);
    ATTRIBUTE(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, l->batch_stride);
    return REFUSE(NOT_SUPPORTED, "a layout's attribute %d is not imitated", attribute);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
    return destroy(handle);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *made, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
    operation o = {compute, scale, .epilogue = CUBLASLT_EPILOGUE_DEFAULT};
    return create(made, &o, sizeof o);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes) {
    operation *o = (operation *)handle;
    ATTRIBUTE(MATMUL_DESC_TRANSA, o->transposes[A]);
    ATTRIBUTE(MATMUL_DESC_TRANSB, o->transposes[B]);
    ATTRIBUTE(MATMUL_DESC_EPILOGUE, o->epilogue);
    ATTRIBUTE(MATMUL_DESC_BIAS_POINTER, o->bias);
    return REFUSE(NOT_SUPPORTED, "an operation's attribute %d is not imitated", attribute);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
    return destroy(handle);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *made) {
    preference p = {0, CUBLASLT_REDUCTION_SCHEME_MASK, {256, 256, 256, 256}};
    return create(made, &p, sizeof p);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t bytes) {
    preference *p = (preference *)handle;
    ATTRIBUTE(MATMUL_PREF_MAX_WORKSPACE_BYTES, p->workspace);
    ATTRIBUTE(MATMUL_PREF_REDUCTION_SCHEME_MASK, p->reductions);
    ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, p->alignments[A]);
    ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, p->alignments[B]);
    ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, p->alignments[C]);
    ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, p->alignments[D]);
    return REFUSE(NOT_SUPPORTED, "a preference's attribute %d is not imitated", attribute);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
    return destroy(handle);
}

/* ---- Checking */

/* Of op(A) or op(B): its rows for axis 0, and its columns for axis 1. */
static int64_t extent(const product *p, int which, int axis) {
    return axis == p->operation.transposes[which] ? p->layouts[which].rows
                                                  : p->layouts[which].columns;
}

static bool types_agree(const product *p) {
    const operation *o = &p->operation;
    plait_dtype dtype = p->layouts[D].dtype;
    if (dtype == PLAIT_F64)
        return o->compute == CUBLAS_COMPUTE_64F && o->scale == CUDA_R_64F;
    return dtype && o->scale == CUDA_R_32F &&
           (o->compute == CUBLAS_COMPUTE_32F ||
            (o->compute == CUBLAS_COMPUTE_32F_FAST_TF32 && dtype == PLAIT_F32));
}

static cublasStatus_t describe(product *p, cublasLtMatmulDesc_t described,
                               const cublasLtMatrixLayout_t *layouts) {
    p->operation = *(operation *)described;
    const layout *d = (layout *)layouts[D];
    for (int k = 0; k < OPERANDS; k++) {
        const layout *l = memcpy(&p->layouts[k], layouts[k], sizeof *l);
        if (l->rows < 1 || l->columns < 1 || l->leading < l->rows || l->batch_stride < 0 ||
            l->batch != d->batch || l->batch < 1 || l->batch > STANDIN_GRID_YZ ||
            l->dtype != d->dtype)
            return REFUSE(INVALID_VALUE, "the layout of matrix %c is not allowed", 'A' + k);
    }
    if (extent(p, A, 0) != d->rows || extent(p, B, 1) != d->columns ||
        extent(p, A, 1) != extent(p, B, 0) || p->layouts[C].rows != d->rows ||
        p->layouts[C].columns != d->columns || (d->batch > 1 && d->batch_stride == 0))
        return REFUSE(INVALID_VALUE, "the matrices do not fit together");
    uint32_t epilogue = p->operation.epilogue;
    if (!types_agree(p) ||
        (epilogue != CUBLASLT_EPILOGUE_DEFAULT && epilogue != CUBLASLT_EPILOGUE_BIAS))
        return REFUSE(NOT_SUPPORTED, "those types, or that epilogue, are not supported");
    return CUBLAS_STATUS_SUCCESS;
}

static bool has_bias(const product *p) {
    return p->operation.epilogue == CUBLASLT_EPILOGUE_BIAS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t described,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wished, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *found) {
    ENTER;
    product p;
    cublasStatus_t status = describe(&p, described, (cublasLtMatrixLayout_t[]){a, b, c, d});
    *found = 0;
    if (status != CUBLAS_STATUS_SUCCESS || wanted < 1)
        return status ? status : CUBLAS_STATUS_INVALID_VALUE;
    if (has_bias(&p) && p.layouts[D].dtype == PLAIT_F64 && p.layouts[D].batch > 1)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    const preference *wish = (preference *)wished;
    uintptr_t bias = (uintptr_t)p.operation.bias | 256;
    algorithm chosen = {extent(&p, A, 1) >= 32 ? PLAIT_MIN(wish->workspace, 1000) : 0, bias & -bias,
                        .epilogue = p.operation.epilogue};
    memcpy(chosen.alignments, wish->alignments, sizeof chosen.alignments);
    results[(*found)++] = (cublasLtMatmulHeuristicResult_t){.workspaceSize = chosen.workspace};
    memcpy(&results->algo, &chosen, sizeof chosen);
    return CUBLAS_STATUS_SUCCESS;
}

/* ---- Multiplying */

/* Finds the CPU's address of each operand, and of the bias after them. */
static bool resolve(const product *p, void **memory) {
    size_t item = plait_dtype_bytes(p->layouts[D].dtype);
    for (int k = 0; k < OPERANDS; k++) {
        const layout *l = &p->layouts[k];
        size_t count = (l->batch - 1) * l->batch_stride + (l->columns - 1) * l->leading + l->rows;
        memory[k] = standin_operand((char[]){'A' + k, 0}, p->data[k], count * item,
                                    p->algorithm.alignments[k]);
        if (!memory[k] || (l->batch > 1 && l->batch_stride * item % p->algorithm.alignments[k]))
            return false;
    }
    memory[OPERANDS] = has_bias(p)
                           ? standin_operand("the bias", p->operation.bias,
                                             p->layouts[D].rows * item, p->algorithm.bias_alignment)
                           : NULL;
    return memory[OPERANDS] || !has_bias(p);
}

static int64_t place_of(const product *p, int which, int64_t matrix, int64_t row, int64_t column) {
    const layout *l = &p->layouts[which];
    bool transposed = which <= B && p->operation.transposes[which];
    return matrix * l->batch_stride +
           (transposed ? row * l->leading + column : column * l->leading + row);
}

/* `a` has room for op(A), and `sums` for a column. */
static void multiply_one(const product *p, void *const *memory, int64_t matrix, double *restrict a,
                         double *restrict sums) {
    plait_dtype dtype = p->layouts[D].dtype;
    bool tf32 = p->operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    int64_t rows = extent(p, A, 0), terms = extent(p, A, 1);
    for (int64_t i = 0; i < rows * terms; i++)
        a[i] = standin_load(dtype, tf32, memory[A], place_of(p, A, matrix, i % rows, i / rows));
    for (int64_t j = 0; j < extent(p, B, 1); j++) {
        memset(sums, 0, rows * sizeof *sums);
        for (int64_t k = 0; k < terms; k++) {
            double b = standin_load(dtype, tf32, memory[B], place_of(p, B, matrix, k, j));
            for (int64_t i = 0; i < rows; i++)
                sums[i] += a[k * rows + i] * b;
        }
        for (int64_t i = 0; i < rows; i++)
            plait_store_double(
                dtype, memory[D], place_of(p, D, matrix, i, j),
                p->alpha * sums[i] +
                    standin_kept(dtype, p->beta, memory[C], place_of(p, C, matrix, i, j)) +
                    standin_kept(dtype, has_bias(p), memory[OPERANDS], i));
    }
}

static CUresult multiply(const void *arguments) {
    const product *p = arguments;
    void *memory[OPERANDS + 1];
    if (!resolve(p, memory) || !standin_use_workspace(p->workspace, p->algorithm.workspace))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    double *room = calloc(extent(p, A, 0) * (extent(p, A, 1) + 1), sizeof *room);
    for (int64_t matrix = 0; room && matrix < p->layouts[D].batch; matrix++)
        multiply_one(p, memory, matrix, room + extent(p, A, 0), room);
    free(room);
    return room ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t described,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *chosen,
                              void *workspace, size_t workspace_bytes, cudaStream_t stream) {
    ENTER;
    product p = {.data = {a, b, c, d}, .workspace = workspace};
    cublasStatus_t status =
        describe(&p, described, (cublasLtMatrixLayout_t[]){a_layout, b_layout, c_layout, d_layout});
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;
    memcpy(&p.algorithm, chosen, sizeof p.algorithm);
    p.alpha = standin_factor(p.layouts[D].dtype, alpha);
    p.beta = standin_factor(p.layouts[D].dtype, beta);
    if (workspace_bytes < p.algorithm.workspace || p.algorithm.epilogue != p.operation.epilogue)
        return REFUSE(INVALID_VALUE, "the algorithm was chosen for another call");
    if (d == a || d == b || d == p.operation.bias || (d == c && c_layout != d_layout))
        return REFUSE(INVALID_VALUE, "only C, with D's layout, may be written over");
    if (!resolve(&p, (void * [OPERANDS + 1]){NULL}))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    return standin_enqueue(stream, multiply, &p, sizeof p) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                           : CUBLAS_STATUS_SUCCESS;
}
