/* From CUDA C to a function that can be launched. NVRTC compiles each source once for each
 * architecture, and the user's disk cache keeps the result. */
#ifndef PLAIT_SDK_CUDA_COMPILE_H
#define PLAIT_SDK_CUDA_COMPILE_H

#include "sdk/cuda/gpu.h"

/* The modules that a plugin has loaded for one model. */
typedef struct plait_gpu_code plait_gpu_code;

/* NULL on failure, as without NVRTC. It may outlive the plugin `cuda`. */
plait_gpu_code *plait_gpu_code_create(const plait_gpu *gpu);
/* Takes NULL too. */
void plait_gpu_code_free(plait_gpu_code *code);

/* `entry` names an extern "C" __global__ function. The source can include no header. Nothing is
 * contracted or flushed to zero, and division and square roots are exact. Any thread. */
plait_status plait_gpu_compile(plait_gpu_code *code, const char *source, const char *entry,
                               CUfunction *function);

#endif
