/* Launching the kernels of moves.cuh. */
#include <string.h>

#include "plugins/cuda/cuda.h"
#include "sdk/base/embed.h"
#include "sdk/base/walk.h"

PLAIT_EMBED(moves_source, "plugins/cuda/moves.cuh");

_Static_assert(MOVE_AXES == PLAIT_MAX_RANK, "a move has room for any tensor");

enum { WIDEST_UNIT = 16, WAVES = 4 };

move cuda_move_between(const plait_tensor *near, const plait_tensor *far,
                       const int64_t *tuple_strides) {
    int64_t dims[PLAIT_MAX_RANK], strides[MOVE_OPERANDS][PLAIT_MAX_RANK] = {0};
    memcpy(dims, near->dims, sizeof dims);
    memcpy(strides[NEAR], near->strides, sizeof dims);
    memcpy(strides[FAR], far->strides, sizeof dims);
    if (tuple_strides)
        memcpy(strides[TUPLE], tuple_strides, sizeof dims);
    move m = {.near = near->data,
              .far = far->data,
              .count = plait_tensor_count(near),
              .rank =
                  plait_merge_axes(near->rank, dims, plait_order_of(near), MOVE_OPERANDS, strides),
              .unit = (int)plait_dtype_bytes(near->dtype)};
    for (int32_t axis = 0; axis < m.rank; axis++) {
        m.dims[axis] = dims[axis];
        for (int32_t k = 0; k < MOVE_OPERANDS; k++)
            m.strides[k][axis] = strides[k][axis] * (k == TUPLE ? 1 : m.unit);
    }
    return m;
}

/* Where rows lie unbroken on both sides, a thread moves as much as every address allows. */
static void widen(move *m) {
    int last = m->rank - 1;
    if (m->strides[NEAR][last] != m->unit || m->strides[FAR][last] != m->unit ||
        m->strides[TUPLE][last] != 0)
        return;
    uint64_t bits = WIDEST_UNIT | (uintptr_t)m->near | (uintptr_t)m->far | m->dims[last] * m->unit;
    for (int axis = 0; axis < last; axis++)
        bits |= m->strides[NEAR][axis] | m->strides[FAR][axis];
    for (int k = 0; k < m->picks; k++)
        bits |= m->pick_lengths[k] > 1 ? m->pick_strides[k] : 0;
    int unit = (int)(bits & -bits);
    m->dims[last] /= unit / m->unit;
    m->count /= unit / m->unit;
    m->strides[NEAR][last] = m->strides[FAR][last] = m->unit = unit;
}

plait_status cuda_load(const cuda_state *cuda, const char *entry, CUfunction *function) {
    return plait_gpu_compile(cuda->code, moves_source, entry, function);
}

plait_status cuda_launch(const cuda_state *cuda, CUstream stream, const char *entry, move *m,
                         int64_t threads) {
    const plait_gpu *gpu = &cuda->gpu;
    int64_t resident = gpu->multiprocessors * (gpu->threads_per_multiprocessor / MOVE_THREADS);
    unsigned blocks = PLAIT_MIN(plait_ceil_div(threads, MOVE_THREADS), WAVES * resident);
    CUfunction function;
    PLAIT_TRY(cuda_load(cuda, entry, &function));
    return CU(cuLaunchKernel, function, blocks, 1, 1, MOVE_THREADS, 1, 1, 0, stream, (void *[]){m},
              NULL);
}

plait_status cuda_fetch(const cuda_state *cuda, CUstream stream, move *m) {
    widen(m);
    return cuda_launch(cuda, stream, "fetch", m, m->count);
}
