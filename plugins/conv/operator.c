/* Reads convolutions and pools from the graph. */
#include "plugins/conv/operator.h"

#include "plugins/conv/weights.h"
#include "plugins/conv/winograd.h"
#include "sdk/provider/nodes.h"

enum {
    FEWEST_POOLED_CHANNELS = 4, /* with fewer, most lanes of each vector would idle */
    WIDEST_POOL = 1 << 16,
    FEWEST_WINOGRAD_INPUTS = 8,
    TYPICAL_SIDE = 32,
    HEIGHT_AND_WIDTH = 1 << 2 | 1 << 3
};

bool conv_is_image(const plait_type *type) {
    return plait_is_dense_float(type) && (type->rank == 3 || type->rank == 4);
}

bool conv_is_gradient(const plait_node *node) {
    return host->node_op(node)->domain;
}

bool conv_is_reversed(const plait_node *node) {
    return conv_is_gradient(node) || plait_is_op(node, "ConvTranspose");
}

bool conv_kind_of(const plait_options *options, const plait_node *node, const plait_type *weights,
                  conv_kind *kind) {
    if (!conv_is_image(weights) || !plait_type_is_fixed(weights) ||
        plait_dim_product(NULL, weights, 0, weights->rank) == 0)
        return false;
    int64_t groups = plait_attr_int(node, "group");
    bool depthwise = groups > 1 && groups == weights->dims[0] && weights->dims[1] == 1;
    *kind = depthwise ? CONV_DEPTHWISE : CONV_DENSE;
    return !depthwise || plait_option_bool(options, "depthwise");
}

static bool decline(const plait_node *node, const char *reason) {
    host->explain(node, reason);
    return false;
}

static bool recognise_convolution(const plait_options *options, const plait_node *node,
                                  conv_kind *kind) {
    if (!plait_is_weight(host->node_input(node, 1)))
        return decline(node, "its weights are computed, so they cannot be packed ahead");
    if (!conv_kind_of(options, node, plait_input_type(node, 1), kind))
        return decline(node, "its weights are empty, or it is depthwise and that option is off");
    bool has_phases =
        conv_is_reversed(node) && *kind == CONV_DENSE && !plait_attr_is_ones(node, "strides");
    return !has_phases || plait_attr_is_ones(node, "dilations") ||
           decline(node, "it has both strides and dilations");
}

static bool averages_images(const plait_node *node) {
    plait_reduction reduction = {.size = sizeof reduction};
    return plait_is_op(node, "ReduceMean") && plait_input_type(node, 0)->rank == 4 &&
           host->node_op(node)->reduction &&
           host->node_op(node)->reduction(node, &reduction) == PLAIT_OK &&
           reduction.axes == HEIGHT_AND_WIDTH;
}

static bool is_max_pool(const plait_node *node) {
    return plait_is_op(node, "MaxPool") || plait_is_op(node, "GlobalMaxPool") ||
           plait_is_op(node, "plait.MaxPoolGradient");
}

static bool is_average_pool(const plait_node *node) {
    return plait_is_op(node, "AveragePool") || plait_is_op(node, "GlobalAveragePool") ||
           plait_is_op(node, "plait.AveragePoolGradient") || averages_images(node);
}

static bool recognise_pool(const plait_options *options, const plait_node *node, conv_kind *kind) {
    plait_dim channels = plait_input_type(node, 0)->dims[1];
    if (plait_dim_is_number(channels) && channels < FEWEST_POOLED_CHANNELS)
        return decline(node, "it has too few channels to fill a vector");
    plait_ints kernel = plait_attr_ints(node, "kernel_shape");
    if (kernel.count && kernel.at[kernel.count - 1] > WIDEST_POOL)
        return decline(node, "its window is too wide to keep a note of each tap");
    *kind = is_max_pool(node) ? CONV_MAX : CONV_AVERAGE;
    return plait_option_bool(options, "pools") || decline(node, "the option `pools` is off");
}

/* One whose vectors are all constant is better folded into a layer, or left to a fuser. */
static bool recognise_norm(const plait_node *node, conv_kind *kind) {
    bool is_constant = true;
    for (int32_t i = 1; i < host->node_input_count(node); i++) {
        if (plait_input_type(node, i)->dtype != PLAIT_F32)
            return false;
        is_constant &= plait_is_constant(host->node_input(node, i));
    }
    *kind = CONV_NORM;
    return !is_constant && !plait_attr_int(node, "training_mode");
}

bool conv_recognise(const plait_options *options, const plait_node *node, conv_kind *kind) {
    bool convolves = plait_is_op(node, "Conv") || plait_is_op(node, "ConvTranspose") ||
                     plait_is_op(node, "plait.ConvInputGradient");
    bool normalises = plait_is_op(node, "BatchNormalization");
    if (!convolves && !normalises && !is_max_pool(node) && !is_average_pool(node))
        return false;
    if (!conv_is_image(plait_input_type(node, 0)) || host->node_output_count(node) != 1 ||
        plait_output_type(node, 0)->rank < 0 || plait_output_type(node, 0)->device > PLAIT_CPU)
        return decline(node, "it needs one result, and dense float32 of rank 3 or 4 on the CPU");
    if (normalises)
        return recognise_norm(node, kind);
    return convolves ? recognise_convolution(options, node, kind)
                     : recognise_pool(options, node, kind);
}

bool conv_is_norm(const plait_node *node) {
    bool is_gradient = plait_is_op(node, "plait.BatchNormalizationGradient");
    if (!is_gradient && !plait_is_op(node, "plait.ChannelMoments"))
        return false;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_type *type = plait_input_type(node, i);
        if (i <= is_gradient ? !conv_is_image(type) : type->dtype != PLAIT_F32)
            return false;
    }
    return true;
}

int64_t conv_hint(const plait_node *node, plait_dim dim, int64_t otherwise) {
    plait_dim hint = host->dim_hint(host->node_graph(node), dim);
    return plait_dim_is_number(hint) ? hint : otherwise;
}

/* It has to win clearly, since the costs are rough and it rounds worse. */
static bool winograd_wins(const plait_node *node) {
    const plait_dim *weights = plait_input_type(node, 1)->dims;
    const plait_dim *result = plait_output_type(node, 0)->dims;
    int64_t batch = conv_hint(node, result[0], 1);
    conv_layer layer = {.y.output = conv_hint(node, result[2], TYPICAL_SIDE),
                        .x.output = conv_hint(node, result[3], TYPICAL_SIDE)};
    double pixels = (double)batch * (double)layer.y.output * (double)layer.x.output;
    double direct = pixels * 9 * (double)weights[0] * (double)weights[1] * CONV_PRODUCT_CYCLES;
    int64_t inputs = weights[!conv_is_reversed(node)], outputs = weights[conv_is_reversed(node)];
    return inputs >= FEWEST_WINOGRAD_INPUTS &&
           1.2 * winograd_cycles(winograd_tile_count(&layer, batch), inputs, outputs) < direct;
}

bool conv_fits_winograd(const plait_options *options, const plait_node *node,
                        const plait_type *weights) {
    return plait_option_bool(options, "winograd") && weights->rank == 4 && weights->dims[2] == 3 &&
           weights->dims[3] == 3 && plait_attr_int(node, "group") == 1 &&
           plait_attr_is_ones(node, "strides") && plait_attr_is_ones(node, "dilations");
}

bool conv_suits_winograd(const plait_options *options, const plait_node *node) {
    return conv_fits_winograd(options, node, plait_input_type(node, 1)) &&
           conv_form_of(node, CONV_DENSE) == CONV_PANELS && winograd_wins(node);
}

static plait_window_axis whole_axis(int64_t length) {
    return (plait_window_axis){
        .stride = 1, .dilation = 1, .kernel = length, .input = length, .output = 1};
}

/* These have one result for each channel, even of an image with no pixels. */
static bool pools_whole_images(const plait_node *node) {
    return plait_is_op(node, "ReduceMean") || plait_is_op(node, "GlobalAveragePool") ||
           plait_is_op(node, "GlobalMaxPool");
}

/* A ConvTranspose is the reverse of the convolution that takes its result to its input. */
static conv_layer transposed(conv_layer own, const plait_type *weights) {
    conv_layer forward = own;
    forward.in_channels = weights->dims[1] * own.groups;
    forward.y.input = own.y.output;
    forward.y.output = own.y.input;
    forward.x.input = own.x.output;
    forward.x.output = own.x.input;
    return conv_reversed(&forward);
}

conv_layer conv_layer_of(const plait_node *node, conv_kind kind, const plait_tensor *input,
                         const plait_type *weights) {
    conv_layer layer = {.kind = kind,
                        .in_channels = input->dims[1],
                        .channels = input->dims[1],
                        .groups = 1,
                        .counts_padding = plait_attr_int(node, "count_include_pad")};
    plait_window window;
    if (pools_whole_images(node)) {
        window =
            (plait_window){input->rank - 2,
                           {whole_axis(input->dims[2]), whole_axis(input->dims[input->rank - 1])}};
    } else if (kind == CONV_NORM) {
        window = (plait_window){
            input->rank - 2,
            {conv_same_axis(input->dims[2]), conv_same_axis(input->dims[input->rank - 1])}};
        layer.epsilon = (float)plait_attr_float(node, "epsilon");
    } else if (conv_is_pool(kind)) {
        window = plait_window_of(node, input, NULL);
    } else {
        plait_tensor sizes = plait_tensor_make(PLAIT_F32, weights->rank, weights->dims, NULL);
        window = plait_window_of(node, input, &sizes);
        layer.channels = weights->dims[0];
        layer.groups = plait_attr_int(node, "group");
    }
    layer.y = window.rank == 2 ? window.axes[0] : whole_axis(1);
    layer.x = window.axes[window.rank - 1];
    return plait_is_op(node, "ConvTranspose") ? transposed(layer, weights) : layer;
}

/* Without a stride it is a convolution like any other, whose padding may be negative. */
static plait_window_axis reversed_axis(plait_window_axis forward, bool is_transposed) {
    plait_window_axis axis = forward;
    axis.input = forward.output;
    axis.output = forward.input;
    if (!is_transposed) {
        axis.pad_before = conv_extent(&forward) - 1 - forward.pad_before;
        axis.pad_after = conv_extent(&forward) - 1 - forward.pad_after;
    }
    return axis;
}

conv_layer conv_reversed(const conv_layer *forward) {
    conv_layer layer = *forward;
    layer.is_transposed = conv_is_pool(layer.kind) || layer.y.stride > 1 || layer.x.stride > 1;
    layer.in_channels = forward->channels;
    layer.channels = forward->in_channels;
    layer.y = reversed_axis(forward->y, layer.is_transposed);
    layer.x = reversed_axis(forward->x, layer.is_transposed);
    return layer;
}
