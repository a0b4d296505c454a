#include "sdk/op/gradient.h"

/* One size as a vector, if it is a number or the size of an input; else NULL. */
static plait_value *outside_size(plait_builder b, plait_dim size) {
    if (plait_dim_is_number(size))
        return plait_build_ints(b, &size, 1);
    for (int32_t i = 0; i < host->graph_input_count(b.graph); i++) {
        plait_value *input = host->graph_input(b.graph, i);
        const plait_type *type = host->value_type(input);
        for (int32_t axis = 0; type->kind == PLAIT_TENSOR && axis < type->rank; axis++)
            if (plait_dim_same(type->dims[axis], size))
                return PLAIT_BUILD(
                    b, "Shape", PLAIT_ATTRS(PLAIT_INT("start", axis), PLAIT_INT("end", axis + 1)),
                    input);
    }
    return NULL;
}

plait_value *plait_shape_of(plait_builder b, plait_value *x) {
    if (!x)
        return NULL;
    const plait_type *type = host->value_type(x);
    if (plait_type_is_fixed(type))
        return plait_build_ints(b, type->dims, type->rank);
    plait_value *sizes[PLAIT_MAX_RANK];
    int32_t found = 0;
    while (found < type->rank && (sizes[found] = outside_size(b, type->dims[found])))
        found++;
    if (found == 0 || found < type->rank)
        return PLAIT_BUILD(b, "Shape", NULL, x);
    return plait_build(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 0)), sizes, found);
}

static bool is_settled(const plait_value *value, const plait_value *x) {
    return !value || !x || plait_same_shape(host->value_type(value), host->value_type(x));
}

plait_value *plait_reshape_like(plait_builder b, plait_value *value, plait_value *x) {
    if (is_settled(value, x))
        return value;
    return PLAIT_BUILD(b, "Reshape", PLAIT_ATTRS(PLAIT_INT("allowzero", 1)), value,
                       plait_shape_of(b, x));
}

plait_value *plait_expand_like(plait_builder b, plait_value *value, plait_value *x) {
    if (is_settled(value, x))
        return value;
    return PLAIT_BUILD(b, "Expand", NULL, value, plait_shape_of(b, x));
}

/* The axes of `whole` along which `part` was repeated. Returns their count, or -1 if that depends
 * on the run. */
static int32_t repeated_axes(const plait_type *whole, const plait_type *part, int64_t *axes) {
    int32_t added = whole->rank - part->rank, count = 0;
    if (part->rank < 0 || added < 0)
        return -1;
    for (int32_t axis = 0; axis < whole->rank; axis++) {
        plait_dim size = axis < added ? 1 : part->dims[axis - added];
        if (whole->dims[axis] == 1 || plait_dim_same(size, whole->dims[axis]))
            continue;
        if (!plait_dim_is_number(size))
            return -1;
        if (size == 1)
            axes[count++] = axis;
    }
    return count;
}

plait_value *plait_sum_to(plait_builder b, plait_value *value, plait_value *x) {
    if (is_settled(value, x))
        return value;
    int64_t axes[PLAIT_MAX_RANK];
    int32_t count = repeated_axes(host->value_type(value), host->value_type(x), axes);
    if (count < 0)
        return PLAIT_BUILD(b, "plait.SumTo", NULL, value, plait_shape_of(b, x));
    if (count > 0)
        value = PLAIT_BUILD(b, "ReduceSum", NULL, value, plait_build_ints(b, axes, count));
    return plait_reshape_like(b, value, x);
}

plait_value *plait_filled_like(plait_builder b, plait_value *x, double number) {
    if (!x)
        return NULL;
    plait_dtype dtype = host->value_type(x)->dtype;
    plait_value *scalar = plait_build_scalar(b, dtype ? dtype : PLAIT_F64, number);
    return plait_expand_like(b, dtype ? scalar : PLAIT_BUILD(b, "CastLike", NULL, scalar, x), x);
}

plait_value *plait_cast_to(plait_builder b, plait_value *value, plait_dtype dtype) {
    if (!value || host->value_type(value)->dtype == dtype)
        return value;
    return PLAIT_BUILD(b, "Cast", PLAIT_ATTRS(PLAIT_INT("to", dtype)), value);
}

plait_value *plait_swap_last_axes(plait_builder b, plait_value *x) {
    int32_t rank = x ? host->value_type(x)->rank : 0;
    int64_t perm[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++)
        perm[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return PLAIT_BUILD(b, "Transpose", PLAIT_ATTRS(PLAIT_INTS("perm", perm, rank)), x);
}

plait_text plait_node_text(const plait_node *node) {
    const plait_value *output = host->node_output(node, 0);
    plait_text text = {""};
    plait_text_add(&text, "%s node", host->node_op(node)->name);
    if (*host->node_name(node))
        plait_text_add(&text, " '%s'", host->node_name(node));
    else if (output && *host->value_name(output))
        plait_text_add(&text, " that computes '%s'", host->value_name(output));
    return text;
}
