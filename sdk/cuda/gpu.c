#include "sdk/cuda/gpu.h"

#include "sdk/base/graph.h"

const plait_gpu *plait_gpu_of(const plait_graph *graph) {
    void *plugin;
    const plait_gpu_api *api = host->find_extension(graph, "cuda", PLAIT_EXT_GPU, &plugin);
    if (!api) {
        plait_set_error("there is no GPU without 'load = cuda' in [pipeline]");
        return NULL;
    }
    return plait_driver_open() == PLAIT_OK ? api->gpu(plugin) : NULL;
}

bool plait_gpu_may_take(const plait_gpu *gpu, const plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    return type && (type->device == PLAIT_DEVICE_UNKNOWN || type->device == gpu->device);
}

bool plait_gpu_enter(const plait_gpu *gpu) {
    return driver.cuCtxPushCurrent(gpu->context) == CUDA_SUCCESS;
}

void plait_gpu_leave(const bool *entered) {
    CUcontext left;
    if (*entered)
        driver.cuCtxPopCurrent(&left);
}
