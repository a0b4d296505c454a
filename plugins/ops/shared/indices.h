/* Indices that arrive as data, for the gathers and the scatters. */
#ifndef PLAIT_OPS_INDICES_H
#define PLAIT_OPS_INDICES_H

#include <string.h>

#include "sdk/op/op.h"

/* How many offsets a kernel works out at a time. */
enum { OFFSET_BATCH = 512 };

/* Checks row-major indices against the sizes that they address: the first against sizes[0], and so
 * on round and round. */
plait_status check_indices(const plait_tensor *indices, const int64_t *sizes, int64_t n_sizes);

/* An index that has been checked. A negative one counts from the end. */
static inline int64_t index_at(const plait_tensor *indices, int64_t position, int64_t size) {
    int64_t index = indices->dtype == PLAIT_I64 ? ((const int64_t *)indices->data)[position]
                                                : ((const int32_t *)indices->data)[position];
    return index < 0 ? index + size : index;
}

/* The offset in `data` that a tuple of indices gives for the axes from `first` on. */
int64_t tuple_offset(const plait_tensor *data, int32_t first, const plait_tensor *indices,
                     int64_t tuple);
/* The offsets in `data` of the elements that indices of the same rank pick along the axis. */
void element_offsets(int64_t *restrict offsets, const plait_tensor *data, int32_t axis,
                     const plait_tensor *indices, int64_t first, int64_t count);

/* Most blocks that are picked one by one are single elements, for which a call is too dear. */
static inline void copy_bytes(void *to, const void *from, size_t bytes) {
    if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, bytes);
}

/* The shape rule's checks for indices, input 1, that pick single elements along the node's axis. */
plait_status need_element_indices(const plait_shape *call);
/* The shape that tuples of indices, input 1, pick from the axes of input 0 from `first` on. */
plait_status picked_by_tuples(const plait_shape *call, int64_t first, plait_type *picked);

#endif
