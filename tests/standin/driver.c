/* The stand-in's device, its one context, and what every call goes through.
 *
 * As with the real driver, an empty CUDA_VISIBLE_DEVICES hides the device. STANDIN_VERSION makes
 * the driver another version's. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/internal.h"

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool is_initialised;
static struct CUctx_st { int retained; } primary;
static _Thread_local int pushed;

CUresult standin_failure;

/* ---- Counting calls */

static struct counter {
    const char *function;
    int64_t calls;
} counters[256];

/* The headers add _v2 and the like to some names. */
static struct counter *counter_of(const char *function) {
    size_t length = strcspn(function, "_");
    struct counter *c = counters;
    while (c->function &&
           (strcspn(c->function, "_") != length || strncmp(c->function, function, length) != 0))
        c++;
    return c;
}

int64_t standin_calls(const char *function) {
    STANDIN_LOCKED;
    return counter_of(function)->calls;
}

/* ---- Entering */

CUresult standin_lock(void) {
    pthread_mutex_lock(&lock);
    return CUDA_SUCCESS;
}

CUresult standin_enter_driver(const char *function) {
    standin_lock();
    struct counter *c = counter_of(function);
    *c = (struct counter){function, c->calls + 1};
    return is_initialised
               ? CUDA_SUCCESS
               : standin_refuse(CUDA_ERROR_NOT_INITIALIZED, "%s before cuInit", function);
}

CUresult standin_enter(const char *function) {
    STANDIN_TRY(standin_enter_driver(function));
    if (!pushed || !primary.retained)
        return standin_refuse(CUDA_ERROR_INVALID_CONTEXT, "%s without a context", function);
    return standin_failure;
}

void standin_leave(const CUresult *entered) {
    pthread_mutex_unlock(&lock);
}

CUresult standin_refuse(CUresult code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("stand-in: ", stderr);
    vfprintf(stderr, format, args);
    fputs("\n", stderr);
    va_end(args);
    return code;
}

void standin_recover(void) {
    STANDIN_LOCKED;
    standin_failure = CUDA_SUCCESS;
}

/* ---- The driver and the device */

CUresult cuInit(unsigned int flags) {
    STANDIN_LOCKED;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !*visible)
        return CUDA_ERROR_NO_DEVICE;
    is_initialised |= flags == 0;
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    const char *given = getenv("STANDIN_VERSION");
    *version = given ? (int)strtol(given, NULL, 10) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = "refused by the stand-in";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    STANDIN_DRIVER_CALL;
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    STANDIN_DRIVER_CALL;
    *device = 0;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute name, CUdevice device) {
    STANDIN_DRIVER_CALL;
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = STANDIN_ARCHITECTURE / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = STANDIN_ARCHITECTURE % 10,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = STANDIN_MULTIPROCESSORS,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2 * STANDIN_THREADS_PER_BLOCK,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = STANDIN_THREADS_PER_BLOCK,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = STANDIN_SHARED_BYTES,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = STANDIN_GRID_X,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = STANDIN_GRID_YZ,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = STANDIN_GRID_YZ,
    };
    if (device || name >= CU_DEVICE_ATTRIBUTE_MAX)
        return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_ERROR_INVALID_VALUE;
    *value = values[name];
    return CUDA_SUCCESS;
}

/* ---- The context */

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    STANDIN_DRIVER_CALL;
    if (device)
        return CUDA_ERROR_INVALID_DEVICE;
    primary.retained++;
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    STANDIN_DRIVER_CALL;
    if (context != &primary)
        return standin_refuse(CUDA_ERROR_INVALID_CONTEXT, "there is no context %p", context);
    pushed++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    STANDIN_DRIVER_CALL;
    if (!pushed)
        return standin_refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is there to pop");
    pushed--;
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    STANDIN_DRIVER_CALL;
    *context = pushed ? &primary : NULL;
    return CUDA_SUCCESS;
}
