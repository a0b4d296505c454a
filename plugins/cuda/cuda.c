/* An NVIDIA GPU as a device. Starting the plugin finds the driver and the GPU, or says which of
 * them is missing. */
#include "plugins/cuda/cuda.h"

#include <plait/ext/placement.h>
#include <string.h>

static plait_status find_gpu(int ordinal, CUdevice *handle) {
    PLAIT_TRY(plait_driver_open());
    CUresult result = driver.cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        return PLAIT_FAIL("the NVIDIA driver finds no GPU");
    if (plait_driver_status(result, "cuInit") != PLAIT_OK)
        return PLAIT_FAIL_IN("there is no usable NVIDIA driver");
    int version, count;
    PLAIT_TRY(CU(cuDriverGetVersion, &version));
    if (version / 1000 < CUDA_VERSION / 1000)
        return PLAIT_FAIL("the NVIDIA driver is for CUDA %d.%d, and this build needs %d.0",
                          version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
    PLAIT_TRY(CU(cuDeviceGetCount, &count));
    if (ordinal >= count)
        return PLAIT_FAIL("there is no GPU %d: the driver finds %d, numbered from 0", ordinal,
                          count);
    return CU(cuDeviceGet, handle, ordinal);
}

static plait_status read_limits(plait_gpu *gpu) {
    int major, minor;
    const struct {
        CUdevice_attribute name;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &gpu->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &gpu->threads_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &gpu->threads_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &gpu->shared_bytes_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &gpu->max_grid[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &gpu->max_grid[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &gpu->max_grid[2]},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(wanted); i++)
        PLAIT_TRY(CU(cuDeviceGetAttribute, wanted[i].value, wanted[i].name, gpu->handle));
    gpu->architecture = 10 * major + minor;
    return PLAIT_OK;
}

static plait_status start(const plait_options *options, void **state) {
    plait_gpu gpu = {.size = sizeof gpu, .copy = cuda_copy_within};
    PLAIT_TRY(find_gpu((int)plait_option_int(options, "device"), &gpu.handle));
    PLAIT_TRY(read_limits(&gpu));
    PLAIT_TRY(CU(cuDevicePrimaryCtxRetain, &gpu.context, gpu.handle));
    plait_gpu_code *code = plait_gpu_code_create(&gpu);
    cuda_state *cuda = *state = code ? host->allocate(sizeof *cuda) : NULL;
    if (!cuda) {
        plait_gpu_code_free(code);
        return PLAIT_FAILED;
    }
    *cuda = (cuda_state){.gpu = gpu, .code = code, .lock = PTHREAD_MUTEX_INITIALIZER};
    return PLAIT_OK;
}

static void stop(void *state) {
    plait_gpu_code_free(((cuda_state *)state)->code);
    host->free(state);
}

static const plait_gpu *gpu_of(void *plugin) {
    return &((cuda_state *)plugin)->gpu;
}

static const void *extension(const char *id) {
    static const plait_gpu_api gpu_api = {sizeof gpu_api, gpu_of};
    static const plait_placement placement = {sizeof placement, cuda_device_for};
    if (strcmp(id, PLAIT_EXT_PLACEMENT) == 0)
        return &placement;
    if (strcmp(id, PLAIT_EXT_GPU) == 0)
        return &gpu_api;
    return strcmp(id, PLAIT_EXT_DEVICE) == 0 ? &cuda_device : NULL;
}

static const plait_option options[] = {
    PLAIT_OPTION(INT, "device", "0", "Which GPU, as CUDA numbers them", .max = 1023),
    {0},
};

PLAIT_PLUGIN(.summary =
                 "An NVIDIA GPU: its memory, streams and CUDA graphs, and copies and gathers",
             .options = options, .start = start, .stop = stop, .provider = &cuda_provider,
             .extension = extension)
