/* Activation functions. Each formula passes a NaN through, and overflows only if its result does.
 */
#include <math.h>

#include "plugins/ops/shared/gradients.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

#define GELU_FORMS "none tanh"

/* Defines an expression of the input `x`, which the block that follows returns. */
#define ACTIVATION(name)                                                                           \
    static plait_term name##_of(const plait_node *node, plait_term x);                             \
    static plait_status name(const plait_node *node, plait_expr *expr) {                           \
        return plait_term_result(node, name##_of(node, plait_term_input(node, expr, 0)));          \
    }                                                                                              \
    static plait_term name##_of(const plait_node *node, plait_term x)

static plait_term times(plait_term x, double factor) {
    return factor == 1 ? x : PLAIT_TERM(MUL, x, plait_term_number(x, factor));
}

static plait_term plus(plait_term x, double addend) {
    return PLAIT_TERM(ADD, x, plait_term_number(x, addend));
}

static plait_term if_negative(plait_term x, plait_term result) {
    return PLAIT_TERM(SELECT, PLAIT_TERM(LT, x, plait_term_number(x, 0)), result, x);
}

static double alpha(const plait_node *node) {
    return plait_attr_float(node, "alpha");
}

ACTIVATION(relu) {
    return PLAIT_TERM(MAX, x, plait_term_number(x, 0));
}

ACTIVATION(leaky_relu) {
    return if_negative(x, times(x, alpha(node)));
}

ACTIVATION(prelu) {
    return if_negative(x, PLAIT_TERM(MUL, x, plait_term_input(node, x.expr, 1)));
}

ACTIVATION(thresholded_relu) {
    plait_term above = PLAIT_TERM(LT, plait_term_number(x, alpha(node)), x);
    return PLAIT_TERM(SELECT, above, x, plait_term_number(x, 0));
}

ACTIVATION(elu) {
    return if_negative(x, times(PLAIT_TERM(EXPM1, x), alpha(node)));
}

ACTIVATION(selu) {
    return times(elu_of(node, x), plait_attr_float(node, "gamma"));
}

ACTIVATION(celu) {
    plait_term scaled = PLAIT_TERM(DIV, x, plait_term_number(x, alpha(node)));
    return if_negative(x, times(PLAIT_TERM(EXPM1, scaled), alpha(node)));
}

static plait_term ramp(plait_term x, double slope, double offset) {
    plait_term line = plus(times(x, slope), offset);
    plait_term floored = PLAIT_TERM(MAX, line, plait_term_number(x, 0));
    return PLAIT_TERM(MIN, floored, plait_term_number(x, 1));
}

ACTIVATION(hard_sigmoid) {
    return ramp(x, alpha(node), plait_attr_float(node, "beta"));
}

ACTIVATION(hard_swish) {
    return PLAIT_TERM(MUL, x, ramp(x, 1.0 / 6, 0.5));
}

ACTIVATION(swish) {
    return PLAIT_TERM(MUL, x, PLAIT_TERM(SIGMOID, times(x, alpha(node))));
}

ACTIVATION(softplus) {
    plait_term small = PLAIT_TERM(EXP, PLAIT_TERM(NEG, PLAIT_TERM(ABS, x)));
    return PLAIT_TERM(ADD, PLAIT_TERM(LOG1P, small), relu_of(node, x));
}

ACTIVATION(softsign) {
    return PLAIT_TERM(DIV, x, plus(PLAIT_TERM(ABS, x), 1));
}

ACTIVATION(mish) {
    return PLAIT_TERM(MUL, x, PLAIT_TERM(TANH, softplus_of(node, x)));
}

ACTIVATION(gelu) {
    plait_term half = times(x, 0.5);
    if (choice_of(node, "approximate", GELU_FORMS) == 0)
        return PLAIT_TERM(MUL, half, plus(PLAIT_TERM(ERF, times(x, M_SQRT1_2)), 1));
    plait_term cube = PLAIT_TERM(MUL, PLAIT_TERM(MUL, x, x), x);
    plait_term argument = times(PLAIT_TERM(ADD, x, times(cube, 0.044715)), sqrt(M_2_PI));
    return PLAIT_TERM(MUL, half, plus(PLAIT_TERM(TANH, argument), 1));
}

ACTIVATION(swiglu) {
    plait_term gate = swish_of(node, x);
    return PLAIT_TERM(MUL, gate, plait_term_input(node, x.expr, 1));
}

ACTIVATION(geglu) {
    plait_term gate = gelu_of(node, x);
    return PLAIT_TERM(MUL, gate, plait_term_input(node, x.expr, 1));
}

ACTIVATION(shrink) {
    if (!plait_is_float(x.dtype))
        x = plait_term_cast(x, PLAIT_F64);
    double bias = plait_attr_float(node, "bias");
    double threshold = plait_attr_float(node, "lambd");
    plait_term inside = PLAIT_TERM(LE, x, plait_term_number(x, threshold));
    plait_term high = plus(x, -bias);
    plait_term rest = PLAIT_TERM(SELECT, inside, plait_term_number(x, 0), high);
    plait_term low = PLAIT_TERM(LT, x, plait_term_number(x, -threshold));
    return PLAIT_TERM(SELECT, low, plus(x, bias), rest);
}

/* ---- Gradients. The others come from the expressions. These are cheaper, or take at a kink the
 * side that PyTorch takes. */

/* From the output, so that the input need never be stored. */
GRADIENT(relu_gradient) {
    plait_value *zero = number_like(b, dy, 0);
    return MAKE(Where, MAKE(LessOrEqual, y, zero), zero, dy);
}

static plait_value *by_sign(plait_builder b, plait_value *x, plait_value *dy, plait_value *slope) {
    return MAKE(Where, MAKE(Less, number_like(b, x, 0), x), dy, MAKE(Mul, dy, slope));
}

GRADIENT(leaky_relu_gradient) {
    double slope = alpha(b.origin);
    return by_sign(b, slope >= 0 ? y : x, dy, number_like(b, dy, slope));
}

static plait_status prelu_gradient(plait_node *node, plait_value *const *output_grads,
                                   const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *x = host->node_input(node, 0), *slope = host->node_input(node, 1);
    plait_value *dy = output_grads[0];
    if (wanted[0])
        input_grads[0] = plait_sum_to(b, by_sign(b, x, dy, slope), x);
    if (wanted[1])
        input_grads[1] = plait_sum_to(b, MAKE(Mul, dy, MAKE(Min, x, number_like(b, x, 0))), slope);
    return PLAIT_OK;
}

GRADIENT(elu_gradient) {
    x = widened(b, x);
    dy = widened(b, dy);
    if (plait_attr_of(b.origin, "gamma"))
        dy = MAKE(Mul, dy, number_like(b, dy, plait_attr_float(b.origin, "gamma")));
    return by_sign(b, x, dy, MAKE(Mul, MAKE(Exp, x), number_like(b, x, alpha(b.origin))));
}

GRADIENT(hard_sigmoid_gradient) {
    return passed_between(b, y, 0, 1, MAKE(Mul, dy, number_like(b, dy, alpha(b.origin))));
}

GRADIENT(hard_swish_gradient) {
    x = widened(b, x);
    dy = widened(b, dy);
    plait_value *slope = MAKE(Add, MAKE(Div, x, number_like(b, x, 3)), number_like(b, x, 0.5));
    return MAKE(Where, MAKE(LessOrEqual, number_like(b, x, 3), x), dy,
                passed_between(b, x, -3, 3, MAKE(Mul, dy, slope)));
}

GRADIENT(softplus_gradient) {
    return MAKE(Mul, dy, MAKE(Sigmoid, x));
}

/* ---- Shapes and upgrades */

static plait_status gelu_shape(const plait_shape *call) {
    PLAIT_TRY(need_choice(call->node, "approximate", GELU_FORMS));
    return float_pointwise_shape(call);
}

/* A vector of slopes used to go along the channels. */
UPGRADE(prelu_upgrade, 7) {
    if (rank_of(d->inputs[1]) != 1)
        return PLAIT_DECLINED;
    if (rank_of(d->inputs[0]) < 0)
        return PLAIT_FAIL("before opset 7, the input's rank must be known");
    d->inputs[1] = with_trailing_axes(d->builder, d->inputs[1], rank_of(d->inputs[0]) - 2);
    return draft_finish(d, results);
}

UPGRADE(selu_upgrade, 6) {
    if (!plait_attr_find(d->attrs, "alpha"))
        draft_set_attr(d, (plait_attr)PLAIT_FLOAT("alpha", 1.6732));
    if (!plait_attr_find(d->attrs, "gamma"))
        draft_set_attr(d, (plait_attr)PLAIT_FLOAT("gamma", 1.0507));
    return draft_finish(d, results);
}

#define OF_FLOATS(name, ...)                                                                       \
    PLAIT_OP(name, 1, 1, .shape = float_pointwise_shape, .reverse = reverse_type,                  \
             .expr = __VA_ARGS__)
#define ALPHA(value) PLAIT_ATTRS(PLAIT_FLOAT("alpha", value))
#define APPROXIMATE PLAIT_ATTRS(PLAIT_STRING("approximate", "none"))

const plait_op activation_ops[] = {
    PLAIT_OP("Relu", 1, 1, .shape = number_pointwise_shape, .reverse = reverse_type, .expr = relu,
             .gradient = relu_gradient),
    PLAIT_OP("PRelu", 2, 2, .upgrade = prelu_upgrade, .shape = number_pointwise_shape,
             .reverse = reverse_dtypes, .expr = prelu, .gradient = prelu_gradient),
    OF_FLOATS("LeakyRelu", leaky_relu, .attrs = ALPHA(0.01), .gradient = leaky_relu_gradient),
    OF_FLOATS("ThresholdedRelu", thresholded_relu, .attrs = ALPHA(1)),
    OF_FLOATS("Elu", elu, .attrs = ALPHA(1), .gradient = elu_gradient),
    OF_FLOATS("Celu", celu, .attrs = ALPHA(1)),
    OF_FLOATS("Selu", selu, .upgrade = selu_upgrade, .gradient = elu_gradient,
              .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 1.6732632423543772),
                                   PLAIT_FLOAT("gamma", 1.0507009873554805))),
    OF_FLOATS("HardSigmoid", hard_sigmoid, .gradient = hard_sigmoid_gradient,
              .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 0.2), PLAIT_FLOAT("beta", 0.5))),
    OF_FLOATS("HardSwish", hard_swish, .gradient = hard_swish_gradient),
    OF_FLOATS("Swish", swish, .attrs = ALPHA(1)),
    OF_FLOATS("Softplus", softplus, .gradient = softplus_gradient),
    OF_FLOATS("Softsign", softsign),
    OF_FLOATS("Mish", mish),
    PLAIT_OP("Gelu", 1, 1, .attrs = APPROXIMATE, .shape = gelu_shape, .reverse = reverse_type,
             .expr = gelu),
    PLAIT_OP("GeGLU", 2, 2, .attrs = APPROXIMATE, .shape = gelu_shape, .reverse = reverse_dtypes,
             .expr = geglu),
    PLAIT_OP("SwiGLU", 2, 2, .attrs = ALPHA(1), .shape = float_pointwise_shape,
             .reverse = reverse_dtypes, .expr = swiglu),
    PLAIT_OP("Shrink", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_FLOAT("bias", 0), PLAIT_FLOAT("lambd", 0.5)),
             .shape = number_pointwise_shape, .reverse = reverse_type, .expr = shrink),
    {0},
};
