/* The packed form of a convolution's weights.
 *
 * This describes panels; simd/lanewise.c has the other forms.
 *
 * Each group's output channels are cut into panels. A panel has a row for each tap of each input
 * channel, and a column for each of its output channels, filled up with zeros to whole vectors.
 *
 * For the input's gradient, inputs and outputs change places and the window is turned round. With a
 * stride, each phase of the taps (see layer.h) is then packed as a whole layer, one after another.
 */
#ifndef CONV_WEIGHTS_H
#define CONV_WEIGHTS_H

#include "plugins/conv/layer.h"

typedef struct {
    conv_form form;
    int64_t groups, outputs, inputs; /* the last two in one group */
    int64_t taps;
    int64_t panel_columns;
    bool taps_together;     /* the rows go by input and then by tap, not the other way round */
    bool turned;            /* the last tap comes first */
    plait_window_axis y, x; /* only their kernels and strides, and only for a gradient */
} conv_packing;

/* Packs the panel that starts at `column` of `group`. `weights` is in ONNX's order, and may be
 * unaligned. Says whether all of the panel is finite. */
typedef bool conv_packer(const conv_packing *packing, const void *weights, float *packed,
                         int64_t group, int64_t column);
PLAIT_SIMD_DECLARE(conv_packer, conv_pack_panel);
/* The same for a dense layer's gradient, whose `outputs` are the weights' inputs. */
PLAIT_SIMD_DECLARE(conv_packer, conv_pack_reversed_panel);
/* In the other forms a group is one panel, and `packed` starts as zeros. */
PLAIT_SIMD_DECLARE(conv_packer, conv_pack_dots);
PLAIT_SIMD_DECLARE(conv_packer, conv_pack_diagonals);
PLAIT_SIMD_DECLARE(const int64_t, conv_lanes);

/* That of a node with weights. It does not depend on the size of the image. */
conv_form conv_form_of(const plait_node *node, conv_kind kind);

/* The node's weights in the form that this kind of layer reads, from the model's store. It declines
 * a constant with a NaN or an infinity: the kernels leave out taps on padding, whose zeros would
 * make a NaN of either. */
plait_status conv_pack_weights(const plait_node *node, conv_kind kind, const float **packed);

#endif
