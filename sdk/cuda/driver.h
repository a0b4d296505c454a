/* CUDA's driver API, under the names of its manual: driver.cuMemAlloc(&memory, bytes). */
#ifndef PLAIT_SDK_CUDA_DRIVER_H
#define PLAIT_SDK_CUDA_DRIVER_H

#include <cuda.h>

#include "sdk/base/library.h"

#define PLAIT_DRIVER_FUNCTIONS(X)                                                                  \
    X(cuCtxPopCurrent)                                                                             \
    X(cuCtxPushCurrent)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceGetCount)                                                                            \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDriverGetVersion)                                                                          \
    X(cuFuncGetAttribute)                                                                          \
    X(cuGetErrorString)                                                                            \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphExecDestroy)                                                                          \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphLaunch)                                                                               \
    X(cuInit)                                                                                      \
    X(cuLaunchKernel)                                                                              \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemFreeHost)                                                                               \
    X(cuMemGetInfo)                                                                                \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemHostGetDevicePointer)                                                                   \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuMemcpyDtoHAsync)                                                                           \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuMemsetD8Async)                                                                             \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamEndCapture)                                                                          \
    X(cuStreamSynchronize)

extern struct plait_driver { PLAIT_DRIVER_FUNCTIONS(PLAIT_FUNCTION_FIELD) } driver;

/* Fills in this plugin's `driver`. plait_gpu_of does so too. Any thread. */
plait_status plait_driver_open(void);

plait_status plait_driver_status(CUresult result, const char *function);
/* Calls a function, and gives a plait_status: PLAIT_TRY(CU(cuMemAlloc, &memory, bytes)). */
#define CU(function, ...) plait_driver_status(driver.function(__VA_ARGS__), #function)

#endif
