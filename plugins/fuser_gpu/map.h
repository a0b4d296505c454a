/* Shares a loop's domain out among threads, so that neighbours in a warp touch neighbours in
 * memory.
 */
#ifndef PLAIT_FUSER_GPU_MAP_H
#define PLAIT_FUSER_GPU_MAP_H

#include "plugins/fuser_gpu/device/mapping.h"
#include "sdk/base/plugin.h"

enum { MOST_OPERANDS = 24 };

typedef struct {
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
    bool has_rows;
    uint32_t folded; /* a mask of axes */
    int32_t lanes;
    int32_t main; /* the operand whose layout sets the order of the walk */
    int32_t n_operands;
    int64_t strides[MOST_OPERANDS][PLAIT_MAX_RANK];
    int64_t element_bytes[MOST_OPERANDS];
} domain;

/* Whether an index or an offset might not fit 32 bits. */
bool domain_is_huge(const domain *d);

/* Fills in the mapping, for one launch of all stages, and the operands' strides. It depends on no
 * property of the device, so sums come out the same on all. */
void map_domain(const domain *d, mapping *m, operand *operands);

#endif
