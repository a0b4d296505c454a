/* The layout of a batch of images, for providers of layers in one or two dimensions. */
#ifndef PLAIT_SDK_IMAGE_H
#define PLAIT_SDK_IMAGE_H

#include "sdk/base/tensor.h"

/* In elements, and 0 along the axes that a tensor lacks or is broadcast over. A 1-D image is a
 * single row. */
typedef struct plait_image_strides {
    int64_t image, row, pixel, channel;
} plait_image_strides;

/* Of a tensor that broadcasts to `rank` axes: [N, C], [N, C, W] or [N, C, H, W]. */
static inline plait_image_strides plait_image_strides_of(const plait_tensor *tensor, int32_t rank) {
    int64_t strides[4] = {0};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] > 1)
            strides[axis + rank - tensor->rank] = tensor->strides[axis];
    return (plait_image_strides){.image = strides[0],
                                 .channel = strides[1],
                                 .row = rank == 4 ? strides[2] : 0,
                                 .pixel = rank > 2 ? strides[rank - 1] : 0};
}

#endif
