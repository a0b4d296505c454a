/* For shape rules that spell out their sizes one by one. */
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

/* A type of these sizes, without a dtype. */
#define SHAPE(...)                                                                                 \
    (&(const plait_type){.rank = PLAIT_COUNT(((plait_dim[]){__VA_ARGS__})), .dims = {__VA_ARGS__}})

/* The input, unless it is left out, has the sizes of a SHAPE. */
static inline plait_status need_shape(const plait_shape *call, int32_t index,
                                      const plait_type *shape) {
    plait_type wanted = *shape;
    if (plait_shape_input(call, index))
        wanted.dtype = call->inputs[index]->dtype;
    return need_same_shape(call, index, &wanted);
}

/* Does nothing if the node lacks that output. */
static inline void set_output(const plait_shape *call, int32_t index, plait_dtype dtype,
                              const plait_type *shape) {
    if (index < call->n_outputs) {
        call->outputs[index]->dtype = dtype;
        plait_copy_shape(call->outputs[index], shape);
    }
}

#endif
