/* Rules for operators that choose among elements or put them together. On bytes, they give the same
 * results. */
#include <string.h>

#include "plugins/qdq/rules.h"

enum { X, PAD_VALUE = 2, MOST_INPUTS = 4 };

static bool attr_is(const plait_node *node, const char *name, const char *text) {
    return strcmp(plait_attr_string(node, name), text) == 0;
}

/* The maximum of nothing but padding is minus infinity, which no byte stands for. */
static bool every_window_holds_a_pixel(const plait_node *pool) {
    plait_ints window = plait_attr_ints(pool, "kernel_shape"), pads = plait_attr_ints(pool, "pads");
    plait_ints dilations = plait_attr_ints(pool, "dilations");
    for (int32_t i = 0; i < pads.count; i++)
        if (pads.at[i] >= window.at[i % window.count])
            return false;
    for (int32_t i = 0; i < dilations.count; i++)
        if (dilations.at[i] > 1)
            return false;
    return true;
}

static bool is_padded_with_zeros(const plait_node *pad) {
    double number = 0;
    const plait_value *given = host->node_input(pad, PAD_VALUE);
    return (!given || plait_constant_scalar(given, &number)) && number == 0 && !signbit(number);
}

/* Whether each element of its results is one of input 0, or 0. */
static bool only_chooses(const plait_node *node) {
    if (plait_is_op(node, "MaxPool"))
        return host->node_output_count(node) == 1 && every_window_holds_a_pixel(node);
    if (plait_is_op(node, "Resize"))
        return attr_is(node, "mode", "nearest") &&
               !attr_is(node, "coordinate_transformation_mode", "tf_crop_and_resize");
    return !plait_is_op(node, "Pad") || is_padded_with_zeros(node);
}

/* Whether each byte stands for a number of its own, and a greater byte for a greater one. */
static bool keeps_order(const plait_value *value, const quantised *q) {
    double scale;
    return plait_is_byte(dtype_of(q->levels)) && dtype_of(value) == PLAIT_F32 &&
           q->axis == PER_TENSOR && plait_constant_scalar(q->scale, &scale) && scale > 0 &&
           isfinite(scale);
}

plait_status chosen_levels(site s) {
    quantised q;
    const plait_value *x = host->node_input(s.node, X);
    if (!is_dequantised(x, &q) || !keeps_order(x, &q) || !only_chooses(s.node) || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    int32_t n_inputs = host->node_input_count(s.node), n_outputs = host->node_output_count(s.node);
    plait_value *inputs[MOST_INPUTS] = {q.levels};
    for (int32_t i = 1; i < n_inputs; i++)
        inputs[i] = host->node_input(s.node, i);
    if (plait_is_op(s.node, "Pad")) {
        inputs[PAD_VALUE] = as_parameter(b, q.zero_point);
        n_inputs = PLAIT_MAX(n_inputs, PAD_VALUE + 1);
    }
    const plait_node *chosen = plait_build_node(
        b, host->node_op(s.node)->name, host->node_attrs(s.node), inputs, n_inputs, n_outputs);
    PLAIT_SCOPED_ARENA(arena);
    plait_value **results = PLAIT_NEW(&arena, plait_value *, n_outputs);
    if (!chosen || !results)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_outputs; i++) {
        q.levels = host->node_output(chosen, i);
        if (plait_is_used(host->node_output(s.node, i)))
            results[i] = dequantised(b, &q, PLAIT_F32);
    }
    return plait_replace_node(s.node, results);
}

/* The parts of a Concat can each be quantised. Of one that was bytes before, that leaves a table or
 * nothing. */
plait_status joined_levels(site s) {
    quantised q;
    const plait_value *joined = host->node_input(s.node, X);
    const plait_node *concat = plait_made_by(joined, "Concat");
    if (!concat || !plait_only_user(joined) || !read_quantised(s.node, &q) ||
        !keeps_order(joined, &q) || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    int32_t count = host->node_input_count(concat);
    PLAIT_SCOPED_ARENA(arena);
    plait_value **parts = PLAIT_NEW(&arena, plait_value *, count);
    if (!parts)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++)
        parts[i] = PLAIT_BUILD(b, "QuantizeLinear", host->node_attrs(s.node),
                               host->node_input(concat, i), q.scale, q.zero_point);
    plait_value *result = plait_build(b, "Concat", host->node_attrs(concat), parts, count);
    return plait_replace_node(s.node, &result);
}
