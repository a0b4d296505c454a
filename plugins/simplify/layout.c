/* Converters from frameworks whose channels are last put a Transpose on each side of a convolution.
 * They cost nothing to run, but they part it from its scale, its bias and its activation. */
#include "plugins/simplify/rules.h"
#include "sdk/op/compose.h"

enum { MOST_OPERANDS = 3, LONGEST_TAIL = 4 };

/* Those with an axis line their operands up along it, and not by broadcasting. */
static bool is_pointwise(const plait_node *node) {
    return node && host->node_op(node)->expr && !plait_attr_of(node, "axis") &&
           host->node_output_count(node) == 1 && host->node_input_count(node) <= MOST_OPERANDS;
}

static bool follows_convolution(const plait_value *value, int32_t steps) {
    const plait_node *node = producer_of(value);
    for (int32_t i = 0; steps > 0 && is_pointwise(node) && i < host->node_input_count(node); i++)
        if (follows_convolution(host->node_input(node, i), steps - 1))
            return true;
    return plait_is_op(node, "Conv") || plait_is_op(node, "ConvTranspose");
}

/* The Transpose of a convolution's result that only this node reads, or NULL. */
static const plait_node *parting_transpose(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        const plait_node *transpose = input ? plait_made_by(input, "Transpose") : NULL;
        if (transpose && plait_only_user(input) &&
            follows_convolution(host->node_input(transpose, 0), LONGEST_TAIL))
            return transpose;
    }
    return NULL;
}

static bool is_transposed_alike(const plait_value *value, const plait_node *transpose) {
    const plait_node *other = plait_made_by(value, "Transpose");
    return other && plait_same_attrs(other, transpose) &&
           rank_of(value) == plait_output_type(transpose, 0)->rank;
}

static plait_value *untransposed(plait_builder b, plait_value *value, const plait_node *transpose) {
    if (value && !plait_is_constant(value))
        return host->node_input(producer_of(value), 0);
    if (!value || element_count(host->value_type(value)) == 1)
        return value;
    int64_t perm[PLAIT_MAX_RANK], inverse[PLAIT_MAX_RANK];
    int32_t rank = read_permutation(transpose, perm);
    for (int32_t axis = 0; axis < rank; axis++)
        inverse[plait_axis(perm[axis], rank)] = axis;
    if (rank_of(value) < rank)
        value = MAKE(Unsqueeze, value, axes_between(b, 0, rank - rank_of(value)));
    return transposed(b, value, inverse, rank);
}

/* A pointwise node may go before a Transpose if its other operands are constants, or are transposed
 * alike. */
plait_status tail_before_transpose(simplifier *s, plait_node *node) {
    const plait_node *transpose = is_pointwise(node) ? parting_transpose(node) : NULL;
    int32_t n_inputs = host->node_input_count(node);
    if (!transpose || !knows_inputs(node) || host->node_op(node)->domain ||
        plait_output_type(node, 0)->rank != plait_output_type(transpose, 0)->rank)
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < n_inputs; i++) {
        const plait_value *input = host->node_input(node, i);
        if (input && !plait_is_constant(input) && !is_transposed_alike(input, transpose))
            return PLAIT_DECLINED;
    }
    if (!may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *inputs[MOST_OPERANDS];
    for (int32_t i = 0; i < n_inputs; i++)
        inputs[i] = untransposed(b, host->node_input(node, i), transpose);
    plait_value *y =
        plait_build(b, host->node_op(node)->name, host->node_attrs(node), inputs, n_inputs);
    y = PLAIT_BUILD(b, "Transpose", host->node_attrs(transpose), y);
    return finish(s, node, &y);
}
