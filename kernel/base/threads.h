/* Threads. They are OpenMP's, because oneDNN's are, and two pools would spin against each other. */
#ifndef KERNEL_THREADS_H
#define KERNEL_THREADS_H

#include <plait/plait.h>

#include "sdk/base/plugin.h"

/* From the affinity mask and the cgroup's quota. */
int32_t threads_available(void);
/* Sets the calling thread's count, and returns the one to put back. */
int32_t threads_use(int32_t count);
int32_t threads_count(void);

typedef struct {
    int64_t count;
    plait_task_fn fn;
    void *arg;
    bool overlaps; /* it need not wait for the batches since the last one that did */
} task_batch;

/* Runs the batches in one parallel region, each after those before it have finished. */
void threads_run(const task_batch *batches, int32_t n_batches);
void threads_for(int64_t count, plait_task_fn fn, void *arg);

#endif
