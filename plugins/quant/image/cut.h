/* Choosing a layer's kernel, and cutting its results into boxes. */
#ifndef PLAIT_QUANT_CUT_H
#define PLAIT_QUANT_CUT_H

#include "plugins/quant/image/layer.h"

/* An axis is cut into pieces of whole grains. */
typedef struct {
    int64_t length, grain, pieces;
} axis_cut;

typedef struct {
    const image_kernel *kernel;
    int64_t batch;
    axis_cut rows, columns, panels;
    bool panels_outermost; /* threads share out the weights, and not the image */
    int64_t n_tasks;
    size_t scratch_bytes;
} layer_cut;

layer_cut image_cut(const image_layer *layer, int64_t batch, int32_t threads);
/* Sets the box's rows, columns and panels, and gives its image. */
int64_t image_find_box(const layer_cut *cut, int64_t task, image_box *box);

#endif
