/* Single sizes that arrive as inputs or attributes, for shape rules. */
#ifndef PLAIT_OPS_SIZES_H
#define PLAIT_OPS_SIZES_H

#include <inttypes.h>

#include "sdk/op/rules.h"

/* Reads a size input of one element. If it is left out, `size` stays as it is. */
static inline plait_status read_size(const plait_shape *call, int32_t index, plait_dim *size) {
    plait_type shape = PLAIT_UNKNOWN_TYPE;
    if (!plait_shape_input(call, index))
        return PLAIT_OK;
    PLAIT_TRY(plait_need_scalar(call, index));
    PLAIT_TRY(read_shape(call, index, &shape));
    *size = dim_of(&shape, 0);
    return PLAIT_OK;
}

static inline plait_status need_positive(plait_dim size, const char *what) {
    if (plait_dim_is_number(size) && size < 1)
        return PLAIT_FAIL("%s is %" PRId64 ", but must be positive", what, size);
    return PLAIT_OK;
}

#endif
