#include "plugins/ops/shared/gradients.h"

#include "plugins/ops/shared/rules.h"

plait_status no_gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                         plait_value **input_grads) {
    return PLAIT_OK;
}

plait_status reshape_gradient(plait_node *node, plait_value *const *output_grads,
                              const bool *wanted, plait_value **input_grads) {
    input_grads[0] = plait_reshape_like(plait_builder_backward(node), output_grads[0],
                                        host->node_input(node, 0));
    return PLAIT_OK;
}

plait_value *between(plait_builder b, plait_value *x, double low, double high, plait_value *dy) {
    plait_value *zero = number_like(b, dy, 0);
    dy = MAKE(Where, MAKE(LessOrEqual, x, number_like(b, x, low)), zero, dy);
    return MAKE(Where, MAKE(LessOrEqual, number_like(b, x, high), x), zero, dy);
}

plait_value *element_count(plait_builder b, plait_value *x) {
    const plait_type *type = host->value_type(x);
    return plait_type_is_fixed(type) ? INTS(plait_dim_product(b.graph, type, 0, type->rank))
                                     : MAKE(ReduceProd, plait_shape_of(b, x));
}

plait_value *positions_in(plait_builder b, plait_value *x) {
    plait_value *all =
        MAKE(Range, plait_build_scalar(b, PLAIT_I64, 0), MAKE(Squeeze, element_count(b, x)),
             plait_build_scalar(b, PLAIT_I64, 1));
    return plait_reshape_like(b, all, x);
}

plait_value *scattered_back(plait_builder b, plait_value *dy, plait_value *sources) {
    plait_value *x = host->node_input(b.origin, 0), *flat = INTS(-1);
    dy = widened(b, dy);
    plait_value *sums =
        PLAIT_BUILD(b, "ScatterElements", PLAIT_ATTRS(PLAIT_STRING("reduction", "add")),
                    MAKE(Expand, number_like(b, dy, 0), element_count(b, x)),
                    MAKE(Reshape, sources, flat), MAKE(Reshape, dy, flat));
    return plait_reshape_like(b, sums, x);
}

plait_value *size_along(plait_builder b, plait_value *x, int64_t axis) {
    plait_dim size = x ? dim_of(host->value_type(x), (int32_t)axis) : PLAIT_DIM_UNKNOWN;
    return plait_dim_is_number(size) ? INTS(size) : MAKE(Gather, plait_shape_of(b, x), INTS(axis));
}
