#include "sdk/op/compose.h"

#include "sdk/op/rules.h"

plait_dtype dtype_of(const plait_value *value) {
    return value ? host->value_type(value)->dtype : PLAIT_DTYPE_UNKNOWN;
}

int32_t rank_of(const plait_value *value) {
    return value ? host->value_type(value)->rank : -1;
}

bool is_number(const plait_value *value, double wanted) {
    double number;
    return plait_constant_scalar(value, &number) && number == wanted;
}

bool same_size(const plait_value *x, int32_t axis, const plait_value *y, int32_t other) {
    return x && y &&
           plait_dim_same(dim_of(host->value_type(x), axis), dim_of(host->value_type(y), other));
}

bool knows_inputs(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_type *input = plait_input_type(node, i);
        if (input && (!input->dtype || input->rank < 0))
            return false;
    }
    return true;
}

plait_value *cast_to(plait_builder b, plait_value *x, plait_dtype dtype) {
    return plait_cast_to(b, x, dtype);
}

plait_value *widened(plait_builder b, plait_value *x) {
    return plait_is_half(dtype_of(x)) ? cast_to(b, x, PLAIT_F32) : x;
}

plait_value *number_like(plait_builder b, const plait_value *like, double number) {
    if (like && !dtype_of(like))
        return MAKE(CastLike, plait_build_scalar(b, PLAIT_F64, number), (plait_value *)like);
    return like ? plait_build_scalar(b, dtype_of(like), number) : NULL;
}

plait_value *axes_between(plait_builder b, int32_t first, int32_t end) {
    int64_t axes[PLAIT_MAX_RANK];
    for (int32_t axis = first; axis < end; axis++)
        axes[axis - first] = axis;
    return plait_build_ints(b, axes, end - first);
}

plait_value *sizes_between(plait_builder b, plait_value *x, int32_t first, int32_t end) {
    bool numbers = rank_of(x) >= end && first >= 0;
    for (int32_t axis = first; numbers && axis < end; axis++)
        numbers = plait_dim_is_number(host->value_type(x)->dims[axis]);
    if (numbers)
        return plait_build_ints(b, host->value_type(x)->dims + first, end - first);
    return PLAIT_BUILD(b, "Shape", PLAIT_ATTRS(PLAIT_INT("start", first), PLAIT_INT("end", end)),
                       x);
}

plait_value *with_trailing_axes(plait_builder b, plait_value *x, int32_t count) {
    return count > 0 ? MAKE(Unsqueeze, x, axes_between(b, -count, 0)) : x;
}

plait_value *reshaped(plait_builder b, plait_value *x, plait_value *shape) {
    return PLAIT_BUILD(b, "Reshape", PLAIT_ATTRS(PLAIT_INT("allowzero", 1)), x, shape);
}

plait_value *transposed(plait_builder b, plait_value *x, const int64_t *perm, int32_t rank) {
    for (int32_t axis = 0; axis < rank; axis++)
        if (perm[axis] != axis)
            return PLAIT_BUILD(b, "Transpose", PLAIT_ATTRS(PLAIT_INTS("perm", perm, rank)), x);
    return x;
}

plait_value *positions_along(plait_builder b, plait_value *x, int32_t axis) {
    plait_value *size = MAKE(Squeeze, sizes_between(b, x, axis, axis + 1));
    return MAKE(Range, plait_build_scalar(b, PLAIT_I64, 0), size,
                plait_build_scalar(b, PLAIT_I64, 1));
}

plait_status give(plait_builder b, plait_value **results, int32_t index, plait_value *result) {
    const plait_type *output = plait_output_type(b.origin, index);
    if (output)
        results[index] = cast_to(b, result, output->dtype);
    return host->graph_status(b.graph);
}
