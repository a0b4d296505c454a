/* The thread that makes all of a process's MPI calls. MPI moves data only while it is being called,
 * so this is what lets a reduction go on beside the backward pass. */
#ifndef PLAIT_MPI_COURIER_H
#define PLAIT_MPI_COURIER_H

#include "sdk/base/tensor.h"

/* Row-major tensors of one float dtype, each to be summed over all ranks into its output. */
typedef struct reduction {
    int64_t tag; /* the same on all ranks */
    int32_t count;
    const plait_tensor *const *inputs;
    plait_tensor *const *outputs;
    void *packed; /* of packed_bytes */

    struct reduction *next;
    bool is_done;
} reduction;

size_t packed_bytes(const plait_tensor *const *inputs, int32_t count);

/* See plait_ranks.join. */
plait_status courier_join(int32_t *rank, int32_t *count);
/* Reductions are made in the order of these calls. Each must last until it has been waited for. */
plait_status courier_start(reduction *job);
plait_status courier_wait(reduction *job);

#endif
