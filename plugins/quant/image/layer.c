#include "plugins/quant/image/layer.h"

#include "sdk/op/window.h"

image_strides image_strides_of(const plait_tensor *tensor, int32_t rank) {
    int64_t strides[4] = {0};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] > 1)
            strides[axis + rank - tensor->rank] = tensor->strides[axis];
    return (image_strides){.image = strides[0],
                           .channel = strides[1],
                           .row = rank == 4 ? strides[2] : 0,
                           .pixel = strides[rank - 1]};
}

static image_axis axis_of(const plait_window_axis *a) {
    return (image_axis){a->input, a->output, a->kernel, a->stride, a->dilation, a->pad_before};
}

void image_axes_of(const plait_node *node, const plait_tensor *input, const plait_tensor *weight,
                   image_axis *y, image_axis *x) {
    plait_window window = plait_window_of(node, input, weight);
    *y = window.rank == 2 ? axis_of(&window.axes[0]) : (image_axis){1, 1, 1, 1, 1, 0};
    *x = axis_of(&window.axes[window.rank - 1]);
}

void image_keep_channels_last(plait_tensor *output) {
    if (output->dims[1] > 1 && output->strides[1] != 1)
        plait_set_order(output, plait_channels_last(output->rank));
}
