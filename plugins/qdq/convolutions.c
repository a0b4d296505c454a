/* A Conv or an AveragePool of dequantised bytes is a ConvInteger, scaled afterwards. Its sums are
 * exact, so the two differ only as the rounding of a float sum does. */
#include <string.h>

#include "plugins/qdq/rules.h"

enum { X, W, BIAS };

static bool is_byte_image(const plait_value *value, quantised *q) {
    return is_dequantised(value, q) && plait_is_byte(dtype_of(q->levels)) &&
           dtype_of(value) == PLAIT_F32 && dtype_of(q->scale) == PLAIT_F32 &&
           is_finite_constant(q->scale) && (rank_of(value) == 3 || rank_of(value) == 4);
}

/* Training with fake quantisation leaves a weight in float, before a QuantizeLinear. */
static bool will_be_constant(const plait_value *levels) {
    const plait_node *quantiser = plait_made_by(levels, "QuantizeLinear");
    return plait_is_constant(quantiser ? host->node_input(quantiser, 0) : levels);
}

/* Why the convolution is not one of integers, or NULL. */
static const char *obstacle(const plait_node *node, quantised *x, quantised *w) {
    if (!is_byte_image(host->node_input(node, X), x) ||
        !is_byte_image(host->node_input(node, W), w))
        return "an integer convolution needs 8-bit integers with 1 or 2 spatial axes, dequantised "
               "to float32 by constant scales";
    if (x->axis != PER_TENSOR || w->block || (w->axis != PER_TENSOR && w->axis != 0))
        return "an integer convolution needs one scale for the image, and one for the weights or "
               "each output channel";
    if (!will_be_constant(w->levels))
        return "an integer convolution needs constant weights";
    const plait_type *weight = host->value_type(w->levels);
    return plait_dim_product(NULL, weight, 1, weight->rank) > MOST_DEPTH
               ? "an integer convolution of this depth might overflow"
               : NULL;
}

plait_status integer_convolution(site s) {
    quantised x, w;
    const char *reason = obstacle(s.node, &x, &w);
    if (reason)
        host->explain(s.node, reason);
    if (reason || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    int32_t n_spatial = rank_of(w.levels) - 2;
    plait_value *sums = PLAIT_BUILD(b, "ConvInteger", host->node_attrs(s.node), x.levels, w.levels,
                                    as_parameter(b, x.zero_point), as_parameter(b, w.zero_point));
    plait_value *scale = MAKE(Mul, as_parameter(b, x.scale), as_parameter(b, w.scale));
    plait_value *y =
        MAKE(Mul, plait_cast_to(b, sums, PLAIT_F32), with_trailing_axes(b, scale, n_spatial));
    if (host->node_input(s.node, BIAS))
        y = MAKE(Add, y, with_trailing_axes(b, host->node_input(s.node, BIAS), n_spatial));
    return plait_replace_node(s.node, &y);
}

/* ---- Averages */

static bool divides_alike_everywhere(const plait_node *pool) {
    const char *padding = plait_attr_string(pool, "auto_pad");
    plait_ints pads = plait_attr_ints(pool, "pads");
    bool is_padded = strncmp(padding, "SAME", strlen("SAME")) == 0;
    for (int32_t i = 0; i < pads.count; i++)
        is_padded |= pads.at[i] > 0;
    return !plait_attr_int(pool, "ceil_mode") &&
           (!is_padded || plait_attr_int(pool, "count_include_pad"));
}

static plait_value *sum_windows(plait_builder b, const quantised *x, const int64_t *ones_shape) {
    static const char *const shared[] = {"auto_pad", "dilations", "pads", "strides"};
    plait_attr attrs[PLAIT_COUNT(shared) + 2] = {PLAIT_INT("group", ones_shape[0])};
    for (int32_t i = 0, count = 1; i < PLAIT_COUNT(shared); i++)
        if (plait_attr_of(b.origin, shared[i]))
            attrs[count++] = *plait_attr_of(b.origin, shared[i]);
    plait_value *ones = MAKE(Expand, plait_build_scalar(b, PLAIT_I8, 1),
                             plait_build_ints(b, ones_shape, rank_of(x->levels)));
    return PLAIT_BUILD(b, "ConvInteger", attrs, x->levels, ones, as_parameter(b, x->zero_point));
}

/* A pool that always divides by its window's size is a depthwise layer whose weights are 1. */
plait_status integer_average(site s) {
    enum { MOST_TAPS = 256, MOST_CHANNELS = 4096 };
    quantised x;
    if (!is_byte_image(host->node_input(s.node, X), &x) || x.axis != PER_TENSOR ||
        !divides_alike_everywhere(s.node))
        return PLAIT_DECLINED;
    plait_ints window = plait_attr_ints(s.node, "kernel_shape");
    int64_t shape[] = {host->value_type(x.levels)->dims[1], 1, window.at[0],
                       window.count > 1 ? window.at[1] : 1};
    int64_t taps = shape[2] * shape[3];
    if (taps > MOST_TAPS || shape[0] < 1 || shape[0] > MOST_CHANNELS || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    plait_value *scale = MAKE(Div, as_parameter(b, x.scale), number_like(b, x.scale, (double)taps));
    plait_value *y = MAKE(Mul, plait_cast_to(b, sum_windows(b, &x, shape), PLAIT_F32), scale);
    return plait_replace_node(s.node, &y);
}
