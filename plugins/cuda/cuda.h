/* What the parts of the plugin share. */
#ifndef PLAIT_CUDA_CUDA_H
#define PLAIT_CUDA_CUDA_H

#include <plait/ext/device.h>

#include "sdk/base/arena.h"
#include "sdk/cuda/gpu.h"

/* An index that a kernel found out of range. `length` is -1 while there is none. */
typedef struct {
    int64_t index, length;
} bad_index;

/* What belongs to a runner's CUstream. */
typedef struct stream_state {
    struct stream_state *next;
    CUstream stream;
    bad_index *fault; /* in the CPU's memory, which the device sees at `fault_address` */
    CUdeviceptr fault_address;
    void *staging; /* on the device, for a copy to or from the CPU whose device side has gaps */
    size_t staging_bytes;
} stream_state;

typedef struct {
    plait_gpu gpu;
    pthread_mutex_t lock; /* of `streams` */
    stream_state *streams;
} cuda_state;

extern const plait_device cuda_device;

stream_state *cuda_find_stream(cuda_state *cuda, CUstream stream);

/* As plait_device.copy. */
plait_status cuda_copy(void *plugin, void *stream, const plait_tensor *to,
                       const plait_tensor *from);

#endif
