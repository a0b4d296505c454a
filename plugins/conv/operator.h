/* Which nodes this plugin runs, and as what kind of layer. */
#ifndef CONV_OPERATOR_H
#define CONV_OPERATOR_H

#include "plugins/conv/layer.h"

/* The options that hold for the provider as well as the pass. */
typedef struct {
    bool depthwise, pools, winograd;
} conv_settings;

/* Whether the node is one for this plugin in every run. The kind is never CONV_WINOGRAD. */
bool conv_recognise(const conv_settings *settings, const plait_node *node, conv_kind *kind);

/* Whether a dense convolution would be faster as CONV_WINOGRAD, going by its first sizes. */
bool conv_suits_winograd(const conv_settings *settings, const plait_node *node);

/* A size in the first run, or `otherwise` if only the data can tell. */
int64_t conv_hint(const plait_node *node, plait_dim dim, int64_t otherwise);

/* The layer, without its weights, for a recognised node whose input has these sizes. */
conv_layer conv_layer_of(const plait_node *node, conv_kind kind, const plait_tensor *input);

static inline bool conv_is_pool(conv_kind kind) {
    return kind == CONV_MAX || kind == CONV_AVERAGE;
}

/* Whether each channel of the result depends on the same channel of the input alone. */
static inline bool conv_is_channelwise(conv_kind kind) {
    return kind != CONV_DENSE && kind != CONV_WINOGRAD;
}

#endif
