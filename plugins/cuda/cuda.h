/* What the parts of the plugin share. */
#ifndef PLAIT_CUDA_CUDA_H
#define PLAIT_CUDA_CUDA_H

#include <plait/ext/device.h>

#include "plugins/cuda/moves.cuh"
#include "sdk/cuda/compile.h"

/* What belongs to a runner's CUstream. */
typedef struct stream_state {
    struct stream_state *next;
    CUstream stream;
    bad_index *fault, *device_fault; /* in pinned memory, as each side sees it */
    void *staging; /* on the device, for a copy to or from the CPU whose device side has gaps */
    size_t staging_bytes;
} stream_state;

typedef struct {
    plait_gpu gpu; /* first: its `copy` finds the rest from it */
    plait_gpu_code *code;
    pthread_mutex_t lock; /* of `streams` */
    stream_state *streams;
} cuda_state;

/* ---- device.c */

extern const plait_device cuda_device;

stream_state *cuda_find_stream(cuda_state *cuda, CUstream stream);

/* ---- copy.c: plait_device.copy and plait_gpu.copy */

plait_status cuda_copy(void *plugin, void *stream, const plait_tensor *to,
                       const plait_tensor *from);
plait_status cuda_copy_within(const plait_gpu *gpu, CUstream stream, const plait_tensor *to,
                              const plait_tensor *from);

/* ---- launch.c */

/* Over `near`'s shape, which is `far`'s too. `tuple_strides` may be NULL. */
move cuda_move_between(const plait_tensor *near, const plait_tensor *far,
                       const int64_t *tuple_strides);
plait_status cuda_load(const cuda_state *cuda, const char *entry, CUfunction *function);
/* With a thread for each of so many pieces of work, or as many as fill the GPU. */
plait_status cuda_launch(const cuda_state *cuda, CUstream stream, const char *entry, move *m,
                         int64_t threads);
/* Launches `fetch`, with the widest unit that will do. */
plait_status cuda_fetch(const cuda_state *cuda, CUstream stream, move *m);

/* ---- provider.c */

extern const plait_provider cuda_provider;
int32_t cuda_device_for(void *plugin, const plait_node *node);

#endif
