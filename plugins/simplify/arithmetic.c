/* Rules for pointwise operators. Many that look obvious are missing because they are wrong: x + 0
 * for x = -0, x * 0 and x - x for a NaN, x / 3 as x * (1 / 3), Log(Exp(x)) for a large x. */
#include <math.h>
#include <string.h>

#include "plugins/simplify/rules.h"
#include "sdk/op/op.h"
#include "sdk/op/shape.h"

/* Whether the value is a constant with the same bits in every element, and at least one. */
static bool is_uniform(const plait_value *value, double *number) {
    const plait_tensor *tensor = plait_is_constant(value) ? host->value_constant(value) : NULL;
    if (!tensor || plait_tensor_count(tensor) == 0)
        return false;
    size_t step = plait_dtype_bytes(tensor->dtype);
    *number = plait_number_at(tensor, 0);
    return memcmp(tensor->data, (char *)tensor->data + step, plait_tensor_bytes(tensor) - step) ==
           0;
}

static bool has_output_type(const plait_node *node, int32_t index) {
    const plait_type *input = plait_input_type(node, index), *output = plait_output_type(node, 0);
    return input->dtype == output->dtype && plait_same_shape(input, output);
}

static bool is_neutral(const plait_node *node, int32_t index) {
    static const struct {
        const char *op;
        double number;
        bool on_either_side;
    } neutrals[] = {{"Add", -0.0, true}, {"Sub", 0.0},     {"Mul", 1, true}, {"Div", 1},
                    {"Pow", 1},          {"And", 1, true}, {"Or", 0, true},  {"Xor", 0, true}};
    int32_t row = 0;
    while (!plait_is_op(node, neutrals[row].op))
        row++;
    double number;
    if ((index == 0 && !neutrals[row].on_either_side) ||
        !is_uniform(host->node_input(node, index), &number) || number != neutrals[row].number)
        return false;
    return !plait_is_float(plait_input_type(node, index)->dtype) ||
           !signbit(number) == !signbit(neutrals[row].number);
}

/* x * 1, x / 1, x ^ 1, x - 0, x + -0, x and true, x or false, unless the constant enlarges x. */
plait_status neutral_operand(simplifier *s, plait_node *node) {
    for (int32_t kept = 0; kept < 2; kept++)
        if (has_output_type(node, kept) && is_neutral(node, 1 - kept))
            return bypass(s, node, host->node_input(node, kept));
    return PLAIT_DECLINED;
}

/* A mask of zeros only turns -0 into 0, and Softmax cannot tell those apart. */
plait_status zero_before_softmax(simplifier *s, plait_node *node) {
    if (!plait_is_op(plait_only_user(host->node_output(node, 0)), "Softmax"))
        return PLAIT_DECLINED;
    double number;
    for (int32_t kept = 0; kept < 2; kept++)
        if (has_output_type(node, kept) && is_uniform(host->node_input(node, 1 - kept), &number) &&
            number == 0)
            return bypass(s, node, host->node_input(node, kept));
    return PLAIT_DECLINED;
}

/* Dividing a float by a power of two rounds as multiplying by its reciprocal does, if the dtype
 * holds that. Every float dtype holds those up to 2^14 either way. */
plait_status exact_reciprocal(simplifier *s, plait_node *node) {
    const plait_type *divisor = plait_input_type(node, 1);
    double number;
    int exponent;
    if (!plait_is_float(divisor->dtype) || divisor->rank > plait_input_type(node, 0)->rank ||
        !plait_constant_scalar(host->node_input(node, 1), &number) ||
        fabs(frexp(number, &exponent)) != 0.5 || exponent - 1 < -14 || exponent - 1 > 14 ||
        !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *result = PLAIT_BUILD(b, "Mul", NULL, host->node_input(node, 0),
                                      plait_build_scalar(b, divisor->dtype, 1 / number));
    return finish(s, node, &result);
}

/* Neg and Not undo themselves, even for the least integer. */
plait_status double_negation(simplifier *s, plait_node *node) {
    const plait_node *inner = plait_made_by(host->node_input(node, 0), host->node_op(node)->name);
    return inner ? bypass(s, node, host->node_input(inner, 0)) : PLAIT_DECLINED;
}

/* Not integers to floats: a later cast to an integer would saturate instead of wrapping. */
static bool widens(plait_dtype from, plait_dtype to) {
    bool is_larger = plait_dtype_bytes(to) > plait_dtype_bytes(from);
    if (!plait_is_computable(to))
        return false;
    if (plait_is_float(from))
        return plait_is_float(to) && is_larger;
    if (plait_is_signed(from))
        return plait_is_signed(to) && is_larger;
    return from == PLAIT_BOOL || (plait_is_unsigned(from) && plait_is_integer(to) && is_larger);
}

/* A first Cast that keeps every value need not happen. */
plait_status cast_chain(simplifier *s, plait_node *node) {
    const plait_node *inner = plait_made_by(host->node_input(node, 0), "Cast");
    if (!inner || !widens(plait_input_type(inner, 0)->dtype, plait_input_type(node, 0)->dtype) ||
        !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value *result = PLAIT_BUILD(plait_builder_at(node), "Cast", host->node_attrs(node),
                                      host->node_input(inner, 0));
    return finish(s, node, &result);
}

/* A condition that is all true or all false picks one side, if that has the result's shape. */
plait_status uniform_condition(simplifier *s, plait_node *node) {
    double condition;
    if (!is_uniform(host->node_input(node, 0), &condition))
        return PLAIT_DECLINED;
    int32_t picked = condition != 0 ? 1 : 2;
    return has_output_type(node, picked) ? bypass(s, node, host->node_input(node, picked))
                                         : PLAIT_DECLINED;
}

static bool keeps_shape_with(simplifier *s, const plait_node *node, int32_t index,
                             const plait_value *substitute) {
    plait_type shape = *host->value_type(substitute);
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (i != index && !plait_broadcast_shapes(s->graph, &shape, plait_input_type(node, i)))
            return false;
    return plait_same_shape(&shape, plait_output_type(node, 0));
}

/* An operator that broadcasts needs no Expand before it, if its other inputs imply the shape. */
plait_status implied_expand(simplifier *s, plait_node *node) {
    enum { MOST_INPUTS = 3 };
    int32_t n_inputs = host->node_input_count(node);
    for (int32_t i = 0; i < n_inputs && n_inputs <= MOST_INPUTS; i++) {
        plait_node *expand = plait_made_by(host->node_input(node, i), "Expand");
        plait_value *source = expand ? host->node_input(expand, 0) : NULL;
        if (source && keeps_shape_with(s, node, i, source) && may_rewrite(s, node)) {
            PLAIT_TRY(host->node_set_input(node, i, source));
            PLAIT_TRY(PLAIT_PUSH(s->arena, s->pending, node));
            return plait_prune(expand);
        }
    }
    return PLAIT_DECLINED;
}
