/* Memory and copies, on the CPU or on a plugin's device. */
#ifndef KERNEL_DEVICE_H
#define KERNEL_DEVICE_H

#include "kernel/pipeline/pipeline.h"

/* Zero is a block that holds nothing yet. */
typedef struct {
    char *data;
    size_t capacity;
    int32_t device;
} block;

/* NULL for the CPU. */
const plugin *device_plugin(const pipeline *p, int32_t device);
/* One more than the highest device's number. */
int32_t device_limit(const pipeline *p);

/* Makes room for `bytes`. A block only grows, and loses its contents when it does. */
plait_status block_reserve(const pipeline *p, block *b, int32_t device, size_t bytes);
void block_release(const pipeline *p, block *b);

/* `streams` has one for each device's number, or is NULL for a copy that is done on return. */
plait_status device_copy(const pipeline *p, void *const *streams, const plait_tensor *to,
                         const plait_tensor *from);
plait_status device_finish(const pipeline *p, void *const *streams, int32_t device);

#endif
