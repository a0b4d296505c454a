#include "plugins/ops/shared/gradients.h"

#include "sdk/op/rules.h"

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

/* Runs the forward rule on these inputs, and checks by it the call's input `dy`. */
static plait_status check_forward(const plait_shape *call, const plait_type *const *inputs,
                                  int32_t count, int32_t dy,
                                  plait_status (*forward)(const plait_shape *call)) {
    plait_type y = PLAIT_UNKNOWN_TYPE;
    plait_shape original = *call;
    original.n_inputs = count;
    original.n_outputs = 1;
    original.inputs = inputs;
    original.outputs = &(plait_type *){&y};
    PLAIT_TRY(forward(&original));
    PLAIT_TRY(plait_need_dtype(call, dy, y.dtype ? PLAIT_ONLY(y.dtype) : PLAIT_FLOAT_SET));
    return need_shape(call, dy, &y);
}

plait_status shape_from_forward(const plait_shape *call, int32_t last,
                                plait_status (*forward)(const plait_shape *call)) {
    enum { MOST_INPUTS = 8 };
    if (!plait_shape_input(call, last))
        return PLAIT_FAIL("input %d, the shape, is left out", last);
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(read_shape(call, last, call->outputs[0]));
    const plait_type *inputs[MOST_INPUTS] = {call->outputs[0]};
    for (int32_t i = 1; i < last; i++)
        inputs[i] = call->inputs[i];
    return check_forward(call, inputs, last, 0, forward);
}

plait_status shapes_from_forward(const plait_shape *call,
                                 plait_status (*forward)(const plait_shape *call)) {
    for (int32_t i = 0; i < call->n_outputs; i++)
        set_output(call, i, call->inputs[i]->dtype, call->inputs[i]);
    return check_forward(call, call->inputs, call->n_inputs - 1, call->n_inputs - 1, forward);
}

plait_status window_gradient_shape(const plait_shape *call,
                                   plait_status (*forward)(const plait_shape *call),
                                   const plait_type *image, const plait_type *weight,
                                   const plait_type *like) {
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_FLOAT_SET));
    plait_copy_shape(call->outputs[0], like);
    return check_forward(call, (const plait_type *[]){image, weight}, weight ? 2 : 1, 0, forward);
}

plait_value *passed_between(plait_builder b, plait_value *x, double low, double high,
                            plait_value *dy) {
    plait_value *zero = number_like(b, dy, 0);
    dy = MAKE(Where, MAKE(LessOrEqual, x, number_like(b, x, low)), zero, dy);
    return MAKE(Where, MAKE(LessOrEqual, number_like(b, x, high), x), zero, dy);
}

plait_value *attains(plait_builder b, plait_value *x, plait_value *y) {
    return MAKE(Or, MAKE(Equal, x, y), MAKE(IsNaN, x));
}

factors factors_of(plait_builder b, plait_value *x) {
    x = widened(b, x);
    plait_value *is_zero = MAKE(Equal, x, number_like(b, x, 0));
    plait_value *others = MAKE(Where, is_zero, number_like(b, x, 1), x);
    return (factors){others, MAKE(CastLike, is_zero, x)};
}

plait_value *product_without(plait_builder b, factors all, factors one) {
    plait_value *rest = MAKE(Div, all.others, one.others);
    return MAKE(Where, MAKE(Equal, all.zeros, one.zeros), rest, number_like(b, rest, 0));
}

plait_value *axes_but_channels(plait_builder b, int32_t rank) {
    int64_t axes[PLAIT_MAX_RANK] = {0};
    for (int32_t axis = 2; axis < rank; axis++)
        axes[axis - 1] = axis;
    return plait_build_ints(b, axes, PLAIT_MAX(rank - 1, 1));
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
