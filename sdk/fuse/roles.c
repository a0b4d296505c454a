#include "sdk/fuse/roles.h"

/* Whether the sizes other than 1 are the same, and in the same order. */
static bool differ_only_by_ones(const plait_type *a, const plait_type *b) {
    for (int32_t i = 0, j = 0; a->rank >= 0 && b->rank >= 0; i++, j++) {
        while (i < a->rank && a->dims[i] == 1)
            i++;
        while (j < b->rank && b->dims[j] == 1)
            j++;
        if (i == a->rank || j == b->rank)
            return i == a->rank && j == b->rank;
        if (!plait_dim_same(a->dims[i], b->dims[j]))
            return false;
    }
    return false;
}

/* A view in a group must see through any strides, a broadcast's too, since there is no tensor
 * before it that could be copied. Of a reshape, or another domain's operator, that is not sure. */
static bool is_transparent(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (!op->view || op->domain || plait_input_type(node, 0)->kind != PLAIT_TENSOR ||
        host->node_input_count(node) > PLAIT_MOST_VIEW_INPUTS)
        return false;
    for (int32_t k = 1; k < host->node_input_count(node); k++)
        if (host->node_input(node, k) && !plait_is_constant(host->node_input(node, k)))
            return false;
    return !(op->flags & PLAIT_OP_RESHAPES) ||
           differ_only_by_ones(plait_input_type(node, 0), plait_output_type(node, 0));
}

plait_role plait_role_of(const plait_fusion_rules *rules, const plait_node *node) {
    plait_reduction reduction;
    const plait_type *result = plait_output_type(node, 0);
    if (host->node_input_count(node) > rules->most_inputs || !result ||
        !plait_is_computable(result->dtype))
        return PLAIT_ROLE_NONE;
    if (plait_is_pointwise(node))
        return PLAIT_ROLE_POINTWISE;
    if ((rules->folds_any_dtype ? plait_is_reduction : plait_is_foldable)(node, &reduction))
        return PLAIT_ROLE_FOLD;
    if (is_transparent(node))
        return PLAIT_ROLE_VIEW;
    return plait_is_op(node, "Concat") ? PLAIT_ROLE_CONCAT : PLAIT_ROLE_NONE;
}

bool plait_is_shape_arithmetic(const plait_node *node) {
    return host->node_output_count(node) > 0 && plait_output_type(node, 0) &&
           plait_output_type(node, 0)->n_contents >= 0;
}

bool plait_may_fuse(const plait_fusion_rules *rules, const plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    return !type || type->device == PLAIT_DEVICE_UNKNOWN || type->device == rules->device;
}

plait_folding plait_folding_of(const plait_node *fold) {
    plait_reduction reduction;
    plait_is_reduction(fold, &reduction);
    return (plait_folding){host->node_input(fold, 0), reduction.axes};
}

static bool is_one_per_row(const plait_folding *folds, const plait_type *type) {
    plait_type folded = *host->value_type(folds->domain);
    for (int32_t axis = 0; axis < folded.rank; axis++)
        if (folds->axes >> axis & 1)
            folded.dims[axis] = 1;
    return plait_same_shape(type, &folded);
}

/* Such a result would broadcast along other axes than its own. */
static bool has_lost_axes(const plait_value *value) {
    const plait_node *producer = value ? host->value_producer(value, NULL) : NULL;
    plait_reduction reduction;
    return producer && plait_is_reduction(producer, &reduction) && !reduction.keeps_axes;
}

bool plait_lines_up(const plait_folding *folds, const plait_node *node, plait_role role) {
    const plait_type *domain = host->value_type(folds->domain);
    if (role == PLAIT_ROLE_FOLD) {
        plait_folding own = plait_folding_of(node);
        return own.axes == folds->axes && (own.domain == folds->domain ||
                                           plait_same_shape(host->value_type(own.domain), domain));
    }
    if (role != PLAIT_ROLE_POINTWISE)
        return false;
    for (int32_t k = 0; k < host->node_input_count(node); k++)
        if (has_lost_axes(host->node_input(node, k)))
            return false;
    const plait_type *type = plait_output_type(node, 0);
    return plait_same_shape(type, domain) || is_one_per_row(folds, type);
}
