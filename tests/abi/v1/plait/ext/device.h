/* A device with memory of its own. A plugin offers one; its provider then names it in a claim, and
 * the host keeps arenas there and copies values that cross. Any thread may call these. */
#ifndef PLAIT_EXT_DEVICE_H
#define PLAIT_EXT_DEVICE_H

#include "../tensor.h"

#define PLAIT_EXT_DEVICE "plait.device/1"

/* In each function `plugin` is what plait_plugin.start made. */
typedef struct plait_device {
    uint32_t size;
    /* Tells the plugin its device's number in this model, once, after start. */
    void (*attach)(void *plugin, int32_t device);
    /* Aligned to at least 64 bytes; on failure NULL, with the error set. */
    void *(*allocate)(void *plugin, size_t bytes);
    void (*free)(void *plugin, void *memory);
    /* Between tensors of one dtype and shape, with any strides, each on this device or the CPU. It
     * follows the stream's earlier work, and is done with the CPU's memory when it returns. */
    plait_status (*copy)(void *plugin, void *stream, const plait_tensor *to,
                         const plait_tensor *from);
    /* Optional. Each runner has a stream of its own; weights are copied on the NULL stream. */
    plait_status (*open_stream)(void *plugin, void **stream);
    void (*close_stream)(void *plugin, void *stream);
    /* Optional. Returns once the stream's work is done, and fails if any of it did. */
    plait_status (*finish)(void *plugin, void *stream);

    /* Optional, and all four or none. Between the first two the stream's work is recorded instead
     * of done. The host records a segment's kernels that say PLAIT_KERNEL_REPLAYS, with the copies
     * between them that stay on the device, and only once they have run on that stream unrecorded.
     * end_recording is called even after a failure. */
    plait_status (*begin_recording)(void *plugin, void *stream);
    plait_status (*end_recording)(void *plugin, void *stream, void **recording);
    plait_status (*replay)(void *plugin, void *stream, void *recording);
    void (*free_recording)(void *plugin, void *recording);
} plait_device;

#endif
