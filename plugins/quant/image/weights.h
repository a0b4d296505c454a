/* Packing a ConvInteger's weights, once for each model. */
#ifndef PLAIT_QUANT_WEIGHTS_H
#define PLAIT_QUANT_WEIGHTS_H

#include "plugins/quant/image/layer.h"

plait_status image_pack_weights(const plait_node *node, packed_weights *packed);

#endif
