/* ext/device.h on CUDA: memory, a stream for each runner, and recordings as CUDA graphs. */
#include "plugins/cuda/cuda.h"

static void attach(void *plugin, int32_t device) {
    ((cuda_state *)plugin)->gpu.device = device;
}

/* ---- Memory */

static void *as_pointer(CUdeviceptr address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void *allocate(void *plugin, size_t bytes) {
    PLAIT_ON_GPU(&((cuda_state *)plugin)->gpu);
    CUdeviceptr memory;
    CUresult result = driver.cuMemAlloc(&memory, PLAIT_MAX(bytes, 1));
    if (plait_driver_status(result, "cuMemAlloc") == PLAIT_OK)
        return as_pointer(memory);
    size_t left, total;
    if (result == CUDA_ERROR_OUT_OF_MEMORY && driver.cuMemGetInfo(&left, &total) == CUDA_SUCCESS)
        plait_set_error("the GPU is out of memory: %.1f MB are needed, and %.1f of %.1f are free",
                        bytes / 1e6, left / 1e6, total / 1e6);
    return NULL;
}

static void release(void *plugin, void *memory) {
    PLAIT_ON_GPU(&((cuda_state *)plugin)->gpu);
    if (memory)
        driver.cuMemFree(plait_gpu_address(memory));
}

/* ---- Streams */

static stream_state **link_to(cuda_state *cuda, CUstream stream) {
    stream_state **link = &cuda->streams;
    while (*link && (*link)->stream != stream)
        link = &(*link)->next;
    return link;
}

stream_state *cuda_find_stream(cuda_state *cuda, CUstream stream) {
    pthread_mutex_lock(&cuda->lock);
    stream_state *found = *link_to(cuda, stream);
    pthread_mutex_unlock(&cuda->lock);
    return found;
}

/* A blocking stream could not be captured while another thread uploads a weight. */
static plait_status fill_stream(stream_state *s) {
    PLAIT_TRY(CU(cuStreamCreate, &s->stream, CU_STREAM_NON_BLOCKING));
    PLAIT_TRY(CU(cuMemHostAlloc, (void **)&s->fault, sizeof *s->fault, CU_MEMHOSTALLOC_DEVICEMAP));
    s->fault->length = -1;
    CUdeviceptr address;
    PLAIT_TRY(CU(cuMemHostGetDevicePointer, &address, s->fault, 0));
    s->device_fault = as_pointer(address);
    return PLAIT_OK;
}

static void free_stream(cuda_state *cuda, stream_state *s) {
    if (s->stream) {
        driver.cuStreamSynchronize(s->stream);
        driver.cuStreamDestroy(s->stream);
    }
    if (s->fault)
        driver.cuMemFreeHost(s->fault);
    release(cuda, s->staging);
    host->free(s);
}

static plait_status open_stream(void *plugin, void **stream) {
    cuda_state *cuda = plugin;
    PLAIT_ON_GPU(&cuda->gpu);
    stream_state *s = host->allocate(sizeof *s);
    if (!s)
        return PLAIT_FAILED;
    *s = (stream_state){0};
    if (fill_stream(s) != PLAIT_OK) {
        free_stream(cuda, s);
        return PLAIT_FAILED;
    }
    pthread_mutex_lock(&cuda->lock);
    s->next = cuda->streams;
    cuda->streams = s;
    pthread_mutex_unlock(&cuda->lock);
    *stream = s->stream;
    return PLAIT_OK;
}

static void close_stream(void *plugin, void *stream) {
    cuda_state *cuda = plugin;
    PLAIT_ON_GPU(&cuda->gpu);
    pthread_mutex_lock(&cuda->lock);
    stream_state **link = link_to(cuda, stream);
    stream_state *s = *link;
    *link = s->next;
    pthread_mutex_unlock(&cuda->lock);
    free_stream(cuda, s);
}

static plait_status finish(void *plugin, void *stream) {
    cuda_state *cuda = plugin;
    PLAIT_ON_GPU(&cuda->gpu);
    PLAIT_TRY(CU(cuStreamSynchronize, stream));
    stream_state *s = cuda_find_stream(cuda, stream);
    if (!s || s->fault->length < 0)
        return PLAIT_OK;
    bad_index fault = *s->fault;
    s->fault->length = -1;
    return PLAIT_FAIL("on the GPU, index %lld is out of range for an axis of size %lld",
                      fault.index, fault.length);
}

/* ---- Recordings */

/* In this mode other threads stay free to allocate, and so to run the model themselves. */
static plait_status begin_recording(void *plugin, void *stream) {
    PLAIT_ON_GPU(&((cuda_state *)plugin)->gpu);
    return CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

static plait_status end_recording(void *plugin, void *stream, void **recording) {
    PLAIT_ON_GPU(&((cuda_state *)plugin)->gpu);
    CUgraph graph;
    CUgraphExec executable;
    PLAIT_TRY(CU(cuStreamEndCapture, stream, &graph));
    plait_status status = CU(cuGraphInstantiateWithFlags, &executable, graph, 0);
    driver.cuGraphDestroy(graph);
    *recording = status == PLAIT_OK ? executable : NULL;
    return status;
}

static plait_status replay(void *plugin, void *stream, void *recording) {
    PLAIT_ON_GPU(&((cuda_state *)plugin)->gpu);
    return CU(cuGraphLaunch, recording, stream);
}

static void free_recording(void *plugin, void *recording) {
    PLAIT_ON_GPU(&((cuda_state *)plugin)->gpu);
    driver.cuGraphExecDestroy(recording);
}

const plait_device cuda_device = {
    .size = sizeof cuda_device,
    .attach = attach,
    .allocate = allocate,
    .free = release,
    .copy = cuda_copy,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .finish = finish,
    .begin_recording = begin_recording,
    .end_recording = end_recording,
    .replay = replay,
    .free_recording = free_recording,
};
