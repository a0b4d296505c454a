#include "kernel/pipeline/device.h"

#include "kernel/base/memory.h"
#include "sdk/base/copy.h"

const plugin *device_plugin(const pipeline *p, int32_t device) {
    return device > PLAIT_CPU ? p->devices.at[device - PLAIT_CPU - 1] : NULL;
}

int32_t device_limit(const pipeline *p) {
    return PLAIT_CPU + 1 + p->devices.count;
}

plait_status block_reserve(const pipeline *p, block *b, int32_t device, size_t bytes) {
    if (b->data && b->device == device && b->capacity >= bytes)
        return PLAIT_OK;
    block_release(p, b);
    const plugin *owner = device_plugin(p, device);
    bytes = PLAIT_MAX(bytes, MEMORY_ALIGNMENT);
    char *data = owner ? owner->device->allocate(owner->state, bytes) : memory_allocate(bytes);
    *b = (block){data, bytes, device};
    return data ? PLAIT_OK : PLAIT_FAILED;
}

void block_release(const pipeline *p, block *b) {
    const plugin *owner = b->data ? device_plugin(p, b->device) : NULL;
    if (owner)
        owner->device->free(owner->state, b->data);
    else
        plait_free(b->data);
    *b = (block){0};
}

plait_status device_copy(const pipeline *p, void *const *streams, const plait_tensor *to,
                         const plait_tensor *from) {
    if (to->device > PLAIT_CPU && from->device > PLAIT_CPU && to->device != from->device)
        return PLAIT_FAIL("a value cannot go from one device straight to another");
    int32_t device = PLAIT_MAX(to->device, from->device);
    const plugin *owner = device_plugin(p, device);
    if (!owner) {
        plait_copy(to, from);
        return PLAIT_OK;
    }
    PLAIT_TRY(owner->device->copy(owner->state, streams ? streams[device] : NULL, to, from));
    return streams ? PLAIT_OK : device_finish(p, NULL, device);
}

plait_status device_finish(const pipeline *p, void *const *streams, int32_t device) {
    const plugin *owner = device_plugin(p, device);
    if (!owner || !owner->device->finish)
        return PLAIT_OK;
    return owner->device->finish(owner->state, streams ? streams[device] : NULL);
}
