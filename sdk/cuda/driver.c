#include "sdk/cuda/driver.h"

struct plait_driver driver;

PLAIT_LIBRARY(library, "libcuda.so.1", driver, PLAIT_DRIVER_FUNCTIONS);

plait_status plait_driver_open(void) {
    if (plait_library_open(&library) != PLAIT_OK)
        return PLAIT_FAIL_IN("there is no usable NVIDIA driver");
    return PLAIT_OK;
}

plait_status plait_driver_status(CUresult result, const char *function) {
    if (result == CUDA_SUCCESS)
        return PLAIT_OK;
    const char *reason = NULL;
    driver.cuGetErrorString(result, &reason);
    return PLAIT_FAIL("%s failed with CUDA error %d: %s", function, (int)result,
                      reason ? reason : "unknown");
}
