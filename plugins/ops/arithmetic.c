/* Pointwise arithmetic on floats and integers. */
#include <float.h>

#include "plugins/ops/shared/broadcast.h"
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/spelt_out.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

PRIMITIVE(add, ADD)
PRIMITIVE(subtract, SUB)
PRIMITIVE(multiply, MUL)
PRIMITIVE(divide, DIV)
PRIMITIVE(minimum, MIN)
PRIMITIVE(maximum, MAX)
PRIMITIVE(negate, NEG)
PRIMITIVE(absolute, ABS)

static plait_status mean(const plait_node *node, plait_expr *expr) {
    plait_term sum = fold_inputs(node, expr, PLAIT_PRIM_ADD);
    plait_term count = plait_term_number(sum, host->node_input_count(node));
    return plait_term_result(node, PLAIT_TERM(DIV, sum, count));
}

/* Two inputs at a time, for a fuser that cannot take so many at once. */
static plait_status in_pairs(plait_node *node, plait_value **results) {
    int32_t count = host->node_input_count(node);
    if (count <= 2 || !plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    bool averages = plait_is_op(node, "Mean");
    plait_value *total = widened(b, host->node_input(node, 0));
    for (int32_t i = 1; i < count; i++)
        total = PLAIT_BUILD(b, averages ? "Sum" : host->node_op(node)->name, NULL, total,
                            widened(b, host->node_input(node, i)));
    return give(b, results, 0, averages ? MAKE(Div, total, number_like(b, total, count)) : total);
}

static plait_status reciprocal(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    return plait_term_result(node, PLAIT_TERM(DIV, plait_term_number(x, 1), x));
}

/* A NaN and a zero are their own sign. */
static plait_status sign(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    plait_term zero = plait_term_number(x, 0);
    plait_term rest = PLAIT_TERM(SELECT, PLAIT_TERM(LT, x, zero), plait_term_number(x, -1), x);
    plait_term positive = PLAIT_TERM(LT, zero, x);
    return plait_term_result(node, PLAIT_TERM(SELECT, positive, plait_term_number(x, 1), rest));
}

/* With fmod = 0 the result has the divisor's sign, even if it is a zero. */
static plait_status modulo(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    plait_term y = plait_term_input(node, expr, 1);
    plait_term rest = PLAIT_TERM(REM, x, y);
    if (plait_attr_int(node, "fmod") || plait_is_unsigned(x.dtype))
        return plait_term_result(node, rest);
    plait_term zero = plait_term_number(x, 0);
    plait_term below = PLAIT_TERM(LT, y, zero);
    plait_term opposed = PLAIT_TERM(XOR, PLAIT_TERM(LT, rest, zero), below);
    plait_term moved = PLAIT_TERM(SELECT, opposed, PLAIT_TERM(ADD, rest, y), rest);
    plait_term signed_zero = PLAIT_TERM(SELECT, below, plait_term_number(x, -0.0), zero);
    plait_term exact = PLAIT_TERM(EQ, rest, zero);
    return plait_term_result(node, PLAIT_TERM(SELECT, exact, signed_zero, moved));
}

/* The expression has a case for a remainder of 0, which would be flat. */
static plait_status modulo_gradient(plait_node *node, plait_value *const *output_grads,
                                    const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *x = host->node_input(node, 0), *divisor = host->node_input(node, 1);
    plait_value *taken = MAKE(Sub, widened(b, host->node_output(node, 0)), widened(b, x));
    plait_value *times = MAKE(Round, MAKE(Div, taken, widened(b, divisor)));
    input_grads[0] = plait_sum_to(b, output_grads[0], x);
    input_grads[1] = plait_sum_to(b, MAKE(Mul, widened(b, output_grads[0]), times), divisor);
    return PLAIT_OK;
}

/* The expression would give the same, in time that grows with the square of the inputs. */
static plait_status sum_gradient(plait_node *node, plait_value *const *output_grads,
                                 const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *dy = output_grads[0];
    int32_t count = host->node_input_count(node);
    if (plait_is_op(node, "Mean")) {
        dy = widened(b, dy);
        dy = MAKE(Div, dy, number_like(b, dy, count));
    }
    for (int32_t i = 0; i < count; i++)
        input_grads[i] = plait_sum_to(b, dy, host->node_input(node, i));
    return PLAIT_OK;
}

/* Inputs that tie share it evenly. For two, that is what the expression gives. */
static plait_status extreme_gradient(plait_node *node, plait_value *const *output_grads,
                                     const bool *wanted, plait_value **input_grads) {
    int32_t count = host->node_input_count(node);
    if (count <= 2)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_backward(node);
    plait_value *dy = widened(b, output_grads[0]), *ties = NULL, **wins = input_grads;
    for (int32_t i = 0; i < count; i++) {
        wins[i] = attains(b, host->node_input(node, i), host->node_output(node, 0));
        plait_value *one = MAKE(CastLike, wins[i], dy);
        ties = ties ? MAKE(Add, ties, one) : one;
    }
    plait_value *share = MAKE(Div, dy, ties), *zero = number_like(b, dy, 0);
    for (int32_t i = 0; i < count; i++)
        input_grads[i] =
            plait_sum_to(b, MAKE(Where, wins[i], share, zero), host->node_input(node, i));
    return PLAIT_OK;
}

/* ---- Pow */

static plait_status power_shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_NUMBER_SET));
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_NUMBER_SET));
    PLAIT_TRY(plait_broadcast_inputs(call));
    compute_contents(call);
    return PLAIT_OK;
}

static plait_status power(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    double constant;
    if (plait_constant_scalar(host->node_input(node, 1), &constant) &&
        (constant == 2 || constant == 3)) {
        plait_term square = PLAIT_TERM(MUL, x, x);
        return plait_term_result(node, constant == 2 ? square : PLAIT_TERM(MUL, square, x));
    }
    plait_term y = plait_term_input(node, expr, 1);
    plait_dtype common = x.dtype == y.dtype                                   ? x.dtype
                         : plait_is_float(x.dtype) || plait_is_float(y.dtype) ? PLAIT_F64
                                                                              : PLAIT_I64;
    x = plait_term_cast(x, common);
    return plait_term_result(node, PLAIT_TERM(POW, x, plait_term_cast(y, common)));
}

/* ---- Clip */

/* A bound that was not given was the largest float32, so that an infinity was clipped. */
UPGRADE(clip_upgrade, 11) {
    for (int32_t index = 1; index <= 2; index++) {
        plait_attr bound = draft_take(d, index == 1 ? "min" : "max", PLAIT_ATTR_FLOAT);
        double number = bound.size ? bound.f : index == 1 ? -FLT_MAX : FLT_MAX;
        if (bound.size || plait_is_float(dtype_of(d->inputs[0])))
            draft_set_input(d, index, number_like(d->builder, d->inputs[0], number));
    }
    return draft_finish(d, results);
}

static plait_status clip(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    if (host->node_input(node, 1))
        x = PLAIT_TERM(MAX, x, plait_term_input(node, expr, 1));
    if (host->node_input(node, 2))
        x = PLAIT_TERM(MIN, x, plait_term_input(node, expr, 2));
    return plait_term_result(node, x);
}

static plait_status clip_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_scalar(call, 1));
    PLAIT_TRY(plait_need_scalar(call, 2));
    return number_pointwise_shape(call);
}

/* An input that lies on a bound gets none, so the output is enough to tell. */
static plait_status clip_gradient(plait_node *node, plait_value *const *output_grads,
                                  const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *x = host->node_input(node, 0), *low = host->node_input(node, 1);
    plait_value *high = host->node_input(node, 2), *y = host->node_output(node, 0);
    plait_value *dy = output_grads[0], *zero = number_like(b, dy, 0);
    if (high) {
        plait_value *above = MAKE(LessOrEqual, high, y);
        input_grads[2] = plait_sum_to(b, MAKE(Where, above, dy, zero), high);
        dy = MAKE(Where, above, zero, dy);
    }
    if (low) {
        plait_value *below = MAKE(LessOrEqual, y, low);
        input_grads[1] = plait_sum_to(b, MAKE(Where, below, dy, zero), low);
        dy = MAKE(Where, below, zero, dy);
    }
    input_grads[0] = plait_sum_to(b, dy, x);
    return PLAIT_OK;
}

/* ---- What keeps a row-sparse value so: sums of such values, and scaling by one number */

static bool is_row_sparse(const plait_shape *call, int32_t index) {
    const plait_type *input = plait_shape_input(call, index);
    return input && input->storage == PLAIT_ROW_SPARSE && plait_same_shape(input, call->outputs[0]);
}

static bool is_scaled(const plait_shape *call, int32_t index) {
    return is_row_sparse(call, index) && plait_is_single(call->inputs[!index]);
}

#define KEEPS_ROWS(name, condition)                                                                \
    static plait_status name(const plait_shape *call) {                                            \
        PLAIT_TRY(number_pointwise_shape(call));                                                   \
        call->outputs[0]->storage = (condition) ? PLAIT_ROW_SPARSE : PLAIT_DENSE;                  \
        return PLAIT_OK;                                                                           \
    }
KEEPS_ROWS(sum_shape, is_row_sparse(call, 0) && is_row_sparse(call, call->n_inputs - 1))
KEEPS_ROWS(product_shape, is_scaled(call, 0) || is_scaled(call, 1) ||
                              (is_row_sparse(call, 0) && is_row_sparse(call, 1)))
KEEPS_ROWS(quotient_shape, is_scaled(call, 0))

static plait_status subtract_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                     plait_value **results) {
    plait_status status = broadcast_upgrade(graph, old, opset, results);
    return status == PLAIT_DECLINED ? spelt_out_log_softmax(graph, old, opset, results) : status;
}

#define BINARY(name, rule, ...)                                                                    \
    PLAIT_OP(name, 2, 2, .upgrade = broadcast_upgrade, .shape = (rule), .reverse = reverse_dtypes, \
             .expr = __VA_ARGS__)
#define UNARY(name, ...)                                                                           \
    PLAIT_OP(name, 1, 1, .shape = number_pointwise_shape, .reverse = reverse_type,                 \
             .expr = __VA_ARGS__)
#define FOLD(name, fewest, most, ...)                                                              \
    PLAIT_OP(name, fewest, most, .shape = number_pointwise_shape, .reverse = reverse_dtypes,       \
             .expr = __VA_ARGS__)

const plait_op arithmetic_ops[] = {
    BINARY("Add", sum_shape, add, .flags = PLAIT_OP_COMMUTATIVE),
    PLAIT_OP("Sub", 2, 2, .upgrade = subtract_upgrade, .shape = sum_shape,
             .reverse = reverse_dtypes, .expr = subtract),
    BINARY("Mul", product_shape, multiply, .flags = PLAIT_OP_COMMUTATIVE),
    BINARY("Div", quotient_shape, divide),
    FOLD("Mod", 2, 2, modulo, .attrs = PLAIT_ATTRS(PLAIT_INT("fmod", 0)),
         .gradient = modulo_gradient),
    FOLD("Min", 1, PLAIT_VARIADIC, minimum, .expand = in_pairs, .gradient = extreme_gradient),
    FOLD("Max", 1, PLAIT_VARIADIC, maximum, .expand = in_pairs, .gradient = extreme_gradient),
    FOLD("Sum", 1, PLAIT_VARIADIC, add, .expand = in_pairs, .gradient = sum_gradient),
    FOLD("Mean", 1, PLAIT_VARIADIC, mean, .expand = in_pairs, .gradient = sum_gradient),
    PLAIT_OP("Neg", 1, 1, .shape = sum_shape, .reverse = reverse_type, .expr = negate),
    UNARY("Abs", absolute),
    UNARY("Sign", sign, .gradient = no_gradient),
    PLAIT_OP("Reciprocal", 1, 1, .shape = float_pointwise_shape, .reverse = reverse_type,
             .expr = reciprocal),
    PLAIT_OP("Pow", 2, 2, .upgrade = broadcast_upgrade, .shape = power_shape,
             .reverse = reverse_dtype, .expr = power),
    PLAIT_OP("Clip", 1, 3, .upgrade = clip_upgrade, .shape = clip_shape, .reverse = reverse_dtypes,
             .expr = clip, .gradient = clip_gradient),
    {0},
};
