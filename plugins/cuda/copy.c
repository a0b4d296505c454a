/* Copies to, from and on the GPU. Only dense bytes cross the bus: the CPU lays them out as the
 * device's tensor has them, and a kernel closes or opens that tensor's gaps. */
#include "sdk/base/copy.h"

#include "plugins/cuda/cuda.h"

static bool is_dense(const plait_tensor *tensor) {
    return plait_has_order(tensor, plait_order_of(tensor));
}

plait_status cuda_copy_within(const plait_gpu *gpu, CUstream stream, const plait_tensor *to,
                              const plait_tensor *from) {
    if (plait_tensor_count(to) == 0)
        return PLAIT_OK;
    if (is_dense(to) && plait_same_layout(to, from))
        return CU(cuMemcpyDtoDAsync, plait_gpu_address(to->data), plait_gpu_address(from->data),
                  plait_tensor_bytes(to), stream);
    move m = cuda_move_between(to, from, NULL);
    return cuda_fetch((const cuda_state *)gpu, stream, &m);
}

/* It waits in both directions, since the CPU's memory may be pinned, and then the driver won't. */
static plait_status transfer(CUstream stream, void *cpu, const plait_tensor *gpu, bool uploads) {
    CUdeviceptr address = plait_gpu_address(gpu->data);
    size_t bytes = plait_tensor_bytes(gpu);
    PLAIT_TRY(uploads ? CU(cuMemcpyHtoDAsync, address, cpu, bytes, stream)
                      : CU(cuMemcpyDtoHAsync, cpu, address, bytes, stream));
    return CU(cuStreamSynchronize, stream);
}

static plait_status cross_dense(CUstream stream, const plait_tensor *cpu, const plait_tensor *gpu,
                                bool uploads) {
    if (plait_same_layout(cpu, gpu))
        return transfer(stream, cpu->data, gpu, uploads);
    plait_tensor staged = *gpu;
    staged.device = PLAIT_CPU;
    if (!(staged.data = host->allocate(plait_tensor_bytes(gpu))))
        return PLAIT_FAILED;
    if (uploads)
        plait_copy(&staged, cpu);
    plait_status status = transfer(stream, staged.data, gpu, uploads);
    if (!uploads && status == PLAIT_OK)
        plait_copy(cpu, &staged);
    host->free(staged.data);
    return status;
}

static plait_status reserve_staging(cuda_state *cuda, stream_state *s, size_t bytes) {
    if (s->staging_bytes >= bytes)
        return PLAIT_OK;
    cuda_device.free(cuda, s->staging);
    s->staging = cuda_device.allocate(cuda, bytes);
    s->staging_bytes = s->staging ? bytes : 0;
    return s->staging ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status cross_gapped(cuda_state *cuda, stream_state *s, const plait_tensor *cpu,
                                 const plait_tensor *gpu, bool uploads) {
    PLAIT_TRY(reserve_staging(cuda, s, plait_tensor_bytes(gpu)));
    plait_tensor staged = *gpu;
    staged.data = s->staging;
    plait_set_order(&staged, plait_order_of(cpu));
    if (!uploads)
        PLAIT_TRY(cuda_copy_within(&cuda->gpu, s->stream, &staged, gpu));
    PLAIT_TRY(cross_dense(s->stream, cpu, &staged, uploads));
    if (uploads)
        PLAIT_TRY(cuda_copy_within(&cuda->gpu, s->stream, gpu, &staged));
    return CU(cuStreamSynchronize, s->stream);
}

static plait_status cross(cuda_state *cuda, CUstream stream, const plait_tensor *cpu,
                          const plait_tensor *gpu, bool uploads) {
    if (is_dense(gpu))
        return cross_dense(stream, cpu, gpu, uploads);
    stream_state passing = {0};
    plait_status status =
        cross_gapped(cuda, stream ? cuda_find_stream(cuda, stream) : &passing, cpu, gpu, uploads);
    cuda_device.free(cuda, passing.staging);
    return status;
}

plait_status cuda_copy(void *plugin, void *stream, const plait_tensor *to,
                       const plait_tensor *from) {
    cuda_state *cuda = plugin;
    PLAIT_ON_GPU(&cuda->gpu);
    if (plait_tensor_count(to) == 0)
        return PLAIT_OK;
    if (from->device != cuda->gpu.device)
        return cross(cuda, stream, from, to, true);
    if (to->device != cuda->gpu.device)
        return cross(cuda, stream, to, from, false);
    PLAIT_TRY(cuda_copy_within(&cuda->gpu, stream, to, from));
    /* No runner's stream waits for the NULL stream. */
    return stream ? PLAIT_OK : CU(cuStreamSynchronize, NULL);
}
