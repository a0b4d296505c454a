/* The GPU that a model runs on, as the plugin `cuda` shows it to those with kernels for it.
 * There, a tensor's data and the scratch are CUdeviceptrs, and plait_run.stream is a CUstream. */
#ifndef PLAIT_SDK_CUDA_GPU_H
#define PLAIT_SDK_CUDA_GPU_H

#include "sdk/cuda/driver.h"

/* What `cuda` offers under this name is a plait_gpu_api. */
#define PLAIT_EXT_GPU "plait.cuda/1"

/* The context lasts as long as the process, as it does under CUDA's own runtime. The struct goes
 * when `cuda` stops, so a plugin that needs it in its own stop keeps a copy. */
typedef struct plait_gpu {
    uint32_t size;
    int32_t device; /* Plait's number, for claims and tensors */
    CUdevice handle;
    CUcontext context;    /* the primary one, which other users of CUDA in the process share */
    int32_t architecture; /* 90 for sm_90 */
    int32_t multiprocessors;
    int32_t threads_per_multiprocessor;
    int32_t threads_per_block;
    int32_t shared_bytes_per_block;
    int32_t max_grid[3];
    /* Queues a copy between two of its tensors, of one dtype and shape and with any strides. */
    plait_status (*copy)(const struct plait_gpu *gpu, CUstream stream, const plait_tensor *to,
                         const plait_tensor *from);
} plait_gpu;

typedef struct plait_gpu_api {
    uint32_t size;
    const plait_gpu *(*gpu)(void *plugin);
} plait_gpu_api;

/* NULL, with the error set, unless the pipeline has loaded `cuda`. */
const plait_gpu *plait_gpu_of(const plait_graph *graph);

/* Whether a provider on that GPU may take the node: `place` has not sent it elsewhere. */
bool plait_gpu_may_take(const plait_gpu *gpu, const plait_node *node);

/* Every call that needs a context must stand in the scope of one of these. It makes the GPU's
 * current on this thread, and puts the caller's back at the end. If it cannot, the calls fail. */
#define PLAIT_ON_GPU(gpu)                                                                          \
    __attribute__((cleanup(plait_gpu_leave), unused)) bool entered_gpu_ = plait_gpu_enter(gpu)
bool plait_gpu_enter(const plait_gpu *gpu);
void plait_gpu_leave(const bool *entered);

static inline CUdeviceptr plait_gpu_address(const void *data) {
    return (CUdeviceptr)(uintptr_t)data;
}

#endif
