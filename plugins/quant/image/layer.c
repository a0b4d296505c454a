#include "plugins/quant/image/layer.h"

#include "sdk/op/window.h"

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
