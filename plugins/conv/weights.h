/* The packed form of a convolution's weights.
 *
 * Each group's output channels are cut into panels. A panel has a row for each tap of each input
 * channel, and a column for each of its output channels, filled up with zeros to whole vectors. */
#ifndef CONV_WEIGHTS_H
#define CONV_WEIGHTS_H

#include "plugins/conv/layer.h"

typedef struct {
    int64_t groups, outputs, inputs; /* the last two in one group */
    int64_t taps;
    int64_t panel_columns;
    bool taps_together; /* the rows go by input and then by tap, not the other way round */
} conv_packing;

/* Packs the panel that starts at `column` of `group`. `weights` is in ONNX's order, and may be
 * unaligned. Says whether all of the panel is finite. */
typedef bool conv_packer(const conv_packing *packing, const void *weights, float *packed,
                         int64_t group, int64_t column);
PLAIT_SIMD_DECLARE(conv_packer, conv_pack_panel);
PLAIT_SIMD_DECLARE(const int64_t, conv_lanes);

/* A constant in the form that this kind of layer reads, from the model's store. It declines a NaN
 * or an infinity: the kernels leave out taps on padding, whose zeros would make a NaN of either. */
plait_status conv_pack_weights(const plait_value *weights, conv_kind kind, int64_t groups,
                               const float **packed);

#endif
