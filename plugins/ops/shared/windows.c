#include "plugins/ops/shared/windows.h"

#include "sdk/op/rules.h"

plait_status window_gradient_shape(const plait_shape *call,
                                   plait_status (*forward)(const plait_shape *call),
                                   const plait_type *image, const plait_type *weight,
                                   const plait_type *like) {
    plait_type result = PLAIT_UNKNOWN_TYPE;
    plait_shape original = *call;
    original.n_inputs = weight ? 2 : 1;
    original.inputs = (const plait_type *[]){image, weight};
    original.n_outputs = 1;
    original.outputs = (plait_type *[]){&result};
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_FLOAT_SET));
    PLAIT_TRY(forward(&original));
    PLAIT_TRY(need_same_shape(call, 0, &result));
    plait_copy_shape(call->outputs[0], like);
    return PLAIT_OK;
}

plait_value *axes_but_channels(plait_builder b, int32_t rank) {
    int64_t axes[PLAIT_MAX_RANK] = {0};
    for (int32_t axis = 2; axis < rank; axis++)
        axes[axis - 1] = axis;
    return plait_build_ints(b, axes, PLAIT_MAX(rank - 1, 1));
}
