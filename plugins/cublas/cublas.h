/* What the parts of the plugin share. */
#ifndef PLAIT_CUBLAS_CUBLAS_H
#define PLAIT_CUBLAS_CUBLAS_H

#include "sdk/base/graph.h"
#include "sdk/cuda/gpu.h"

typedef struct {
    bool allows_tf32, uses_cudnn;
    size_t most_workspace;

    const plait_gpu *gpu; /* once a node has been offered */
    plait_gpu gpu_at_stop;
    struct cublasLtContext *lt; /* once a product has been compiled */
    pthread_mutex_t lock;       /* of the next */
    struct dnn_handle *dnn_handles;
} library_state;

/* A kind of kernel: the steps of a provider, each called with the GPU's context current. */
typedef struct {
    /* Whether it runs the node at every size. If not, it may explain. */
    bool (*takes)(library_state *state, const plait_node *node);
    plait_status (*compile)(library_state *state, plait_claim *claim);
    plait_status (*prepare)(library_state *state, plait_prepare *call);
    plait_status (*run)(library_state *state, const plait_run *run);
    void (*release_prepared)(void *prepared);
} kernel_kind;

extern const kernel_kind product_kind, convolution_kind, pool_kind;
extern const plait_pass cublas_pass;

/* The kind that would run a node of a model's graph, or NULL. */
const kernel_kind *kind_for(library_state *state, const plait_node *node);

/* Whether a sum that a library adds to is rounded no less often than an Add would round it. */
static inline bool adds_exactly(plait_dtype dtype) {
    return dtype == PLAIT_F32 || dtype == PLAIT_F64;
}

/* A factor, as both libraries take it: a double for doubles, and else a float. */
typedef union {
    float narrow;
    double wide;
} factor;

static inline factor factor_of(plait_dtype dtype, double value) {
    return dtype == PLAIT_F64 ? (factor){.wide = value} : (factor){.narrow = (float)value};
}

/* A kernel's scratch holds what it stages, and then the library's workspace, so aligned. */
enum { WORKSPACE_ALIGNMENT = 256 };

static inline size_t scratch_for(size_t staged_bytes, size_t workspace_bytes) {
    return staged_bytes + (workspace_bytes ? workspace_bytes + WORKSPACE_ALIGNMENT : 0);
}

static inline void *workspace_in(const plait_run *run, size_t staged_bytes,
                                 size_t workspace_bytes) {
    if (workspace_bytes == 0)
        return NULL;
    char *start = (char *)run->scratch + staged_bytes;
    return start + -(uintptr_t)start % WORKSPACE_ALIGNMENT;
}

#endif
