/* Which nodes this plugin runs, and as what kind of layer. */
#ifndef CONV_OPERATOR_H
#define CONV_OPERATOR_H

#include "plugins/conv/layer.h"

/* Whether it is a float32 tensor on the CPU, with one or two axes after its channels. */
bool conv_is_image(const plait_type *type);

/* Whether the node is a layer in every run: a batch norm, a convolution, a pool, the gradient of
 * either's input, which has the same kind, or a ConvTranspose. That is never CONV_WINOGRAD. */
bool conv_recognise(const plait_options *options, const plait_node *node, conv_kind *kind);

/* Whether it is plait.ChannelMoments or plait.BatchNormalizationGradient, for norm.c. */
bool conv_is_norm(const plait_node *node);

/* Of a recognised node. */
bool conv_is_gradient(const plait_node *node);
/* Whether it runs a window backwards, as a gradient and a ConvTranspose do. */
bool conv_is_reversed(const plait_node *node);
/* The kind of a convolution, or of one of its gradients, with these weights. False if they are not
 * for this plugin. */
bool conv_kind_of(const plait_options *options, const plait_node *node, const plait_type *weights,
                  conv_kind *kind);

/* Whether Winograd's method is allowed and applies to a dense convolution with these weights. */
bool conv_fits_winograd(const plait_options *options, const plait_node *node,
                        const plait_type *weights);
/* Whether a dense convolution would be faster as CONV_WINOGRAD, going by its first sizes. */
bool conv_suits_winograd(const plait_options *options, const plait_node *node);

/* A size in the first run, or `otherwise` if only the data can tell. */
int64_t conv_hint(const plait_node *node, plait_dim dim, int64_t otherwise);

/* The layer, without its weights, for a node whose input has these sizes. For a gradient, both are
 * those of the forward node. `weights` is NULL if it has none. */
conv_layer conv_layer_of(const plait_node *node, conv_kind kind, const plait_tensor *input,
                         const plait_type *weights);
/* The layer that takes the gradient of that one's result to the gradient of its input. */
conv_layer conv_reversed(const conv_layer *forward);

static inline bool conv_is_pool(conv_kind kind) {
    return kind == CONV_MAX || kind == CONV_AVERAGE;
}

static inline bool conv_has_weights(conv_kind kind) {
    return kind == CONV_DENSE || kind == CONV_WINOGRAD || kind == CONV_DEPTHWISE;
}

/* Whether each channel of the result depends on the same channel of the input alone. */
static inline bool conv_is_channelwise(conv_kind kind) {
    return kind != CONV_DENSE && kind != CONV_WINOGRAD;
}

#endif
