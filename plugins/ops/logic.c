/* Comparisons, logic, bits, selection and casts. */
#include <math.h>

#include "plugins/ops/shared/gradients.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"

#define DIRECTIONS "LEFT RIGHT"

/* ---- Comparisons */

static plait_status test_shape(const plait_shape *call, uint32_t set) {
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, set));
    PLAIT_TRY(plait_broadcast_inputs(call));
    call->outputs[0]->dtype = PLAIT_BOOL;
    compute_contents(call);
    return PLAIT_OK;
}

static plait_status comparison_shape(const plait_shape *call) {
    return test_shape(call, PLAIT_COMPUTABLE_SET);
}

static plait_status float_test_shape(const plait_shape *call) {
    return test_shape(call, PLAIT_FLOAT_SET);
}

static void comparison_reverse(const plait_reverse *call) {
    for (int32_t i = 0; i < 2; i++)
        if (!call->inputs[i]->dtype)
            call->inputs[i]->dtype = call->inputs[1 - i]->dtype;
}

PRIMITIVE(equal, EQ)
PRIMITIVE(less, LT)
PRIMITIVE(less_or_equal, LE)

static plait_status greater(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    return plait_term_result(node, PLAIT_TERM(LT, plait_term_input(node, expr, 1), x));
}

static plait_status greater_or_equal(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    return plait_term_result(node, PLAIT_TERM(LE, plait_term_input(node, expr, 1), x));
}

static plait_status is_nan(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    return plait_term_result(node, PLAIT_TERM(NOT, PLAIT_TERM(EQ, x, x)));
}

/* A side that is not wanted is compared with NaN, which nothing equals. */
static plait_status is_inf(const plait_node *node, plait_expr *expr) {
    plait_term x = plait_term_input(node, expr, 0);
    double high = plait_attr_int(node, "detect_positive") ? INFINITY : NAN;
    double low = plait_attr_int(node, "detect_negative") ? -INFINITY : NAN;
    plait_term is_high = PLAIT_TERM(EQ, x, plait_term_number(x, high));
    plait_term is_low = PLAIT_TERM(EQ, x, plait_term_number(x, low));
    return plait_term_result(node, PLAIT_TERM(OR, is_high, is_low));
}

/* ---- Logic and bits */

static plait_status bool_shape(const plait_shape *call) {
    return pointwise_shape(call, PLAIT_BOOL_SET);
}

static plait_status bits_shape(const plait_shape *call) {
    return pointwise_shape(call, PLAIT_INTEGER_SET);
}

PRIMITIVE(both, AND)
PRIMITIVE(either, OR)
PRIMITIVE(differ, XOR)
PRIMITIVE(invert, NOT)

static plait_status shift_shape(const plait_shape *call) {
    PLAIT_TRY(need_choice(call->node, "direction", DIRECTIONS));
    return bits_shape(call);
}

/* A negative number shifted right by too much is -1, so it is shifted as its complement. */
static plait_status shift(const plait_node *node, plait_expr *expr) {
    bool left = choice_of(node, "direction", DIRECTIONS) == 0;
    if (left || plait_is_unsigned(plait_input_type(node, 0)->dtype))
        return plait_term_result(node,
                                 fold_inputs(node, expr, left ? PLAIT_PRIM_SHL : PLAIT_PRIM_SHR));
    plait_term x = plait_term_input(node, expr, 0);
    plait_term top = plait_term_number(x, 8.0 * (double)plait_dtype_bytes(x.dtype) - 1);
    plait_term signs = PLAIT_TERM(SHR, x, top);
    plait_term magnitude = PLAIT_TERM(XOR, x, signs);
    plait_term shifted = PLAIT_TERM(SHR, magnitude, plait_term_input(node, expr, 1));
    return plait_term_result(node, PLAIT_TERM(XOR, shifted, signs));
}

/* ---- Where */

static plait_status where_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_BOOL_SET));
    PLAIT_TRY(plait_share_dtype(call, 1, 3, PLAIT_COMPUTABLE_SET));
    PLAIT_TRY(plait_broadcast_inputs(call));
    compute_contents(call);
    return PLAIT_OK;
}

static void where_reverse(const plait_reverse *call) {
    call->inputs[0]->dtype = PLAIT_BOOL;
    reverse_dtypes(call);
}

static plait_status where(const plait_node *node, plait_expr *expr) {
    plait_term operands[3];
    for (int32_t i = 0; i < 3; i++)
        operands[i] = plait_term_raw_input(node, expr, i);
    return plait_term_result(node, plait_term_apply(PLAIT_PRIM_SELECT, operands));
}

/* ---- Casts */

static plait_status cast_shape(const plait_shape *call) {
    PLAIT_TRY(keep_shape(call, PLAIT_COMPUTABLE_SET));
    PLAIT_TRY(need_dtype_attr(call->node, "to", &call->outputs[0]->dtype));
    compute_contents(call);
    return PLAIT_OK;
}

static plait_status cast(const plait_node *node, plait_expr *expr) {
    return plait_term_result(node, plait_term_raw_input(node, expr, 0));
}

static plait_status cast_like_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                      plait_value **results) {
    if (old->n_inputs != 2 || old->n_outputs != 1 || !dtype_of(old->inputs[1]))
        return PLAIT_DECLINED;
    plait_builder b = {graph, old->origin, old->name};
    const plait_attr *attrs = PLAIT_ATTRS(PLAIT_INT("to", dtype_of(old->inputs[1])));
    results[0] = PLAIT_BUILD(b, "Cast", attrs, old->inputs[0]);
    return host->graph_status(graph);
}

static plait_status cast_like_shape(const plait_shape *call) {
    PLAIT_TRY(keep_shape(call, PLAIT_COMPUTABLE_SET));
    call->outputs[0]->dtype = call->inputs[1]->dtype;
    return PLAIT_OK;
}

static plait_status cast_like_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    return give(plait_builder_at(node), results, 0, host->node_input(node, 0));
}

static plait_status bit_cast_shape(const plait_shape *call) {
    plait_dtype from = call->inputs[0]->dtype;
    plait_dtype *to = &call->outputs[0]->dtype;
    PLAIT_TRY(keep_shape(call, PLAIT_COMPUTABLE_SET));
    PLAIT_TRY(need_dtype_attr(call->node, "to", to));
    if (from &&
        (plait_dtype_bytes(from) != plait_dtype_bytes(*to) || (*to == PLAIT_BOOL && from != *to)))
        return PLAIT_FAIL("the bits of %s do not make a %s", plait_dtype_name(from),
                          plait_dtype_name(*to));
    return PLAIT_OK;
}

static plait_status bit_cast_run(const plait_run *run) {
    plait_tensor bits = *run->inputs[0];
    bits.dtype = run->outputs[0]->dtype;
    plait_copy(run->outputs[0], &bits);
    return PLAIT_OK;
}

#define COMPARISON(name, ...)                                                                      \
    PLAIT_OP(name, 2, 2, .shape = comparison_shape, .reverse = comparison_reverse,                 \
             .expr = __VA_ARGS__)
#define CONNECTIVE(name, rule, function)                                                           \
    PLAIT_OP(name, 2, 2, .flags = PLAIT_OP_COMMUTATIVE, .shape = (rule),                           \
             .reverse = reverse_dtypes, .expr = (function))
/* These concern only 8-bit floats. */
#define FLOAT8_ATTRS PLAIT_INT("saturate", 1), PLAIT_STRING("round_mode", "up")

const plait_op logic_ops[] = {
    COMPARISON("Equal", equal, .flags = PLAIT_OP_COMMUTATIVE),
    COMPARISON("Less", less),
    COMPARISON("LessOrEqual", less_or_equal),
    COMPARISON("Greater", greater),
    COMPARISON("GreaterOrEqual", greater_or_equal),
    PLAIT_OP("IsNaN", 1, 1, .shape = float_test_shape, .reverse = reverse_shape, .expr = is_nan),
    PLAIT_OP("IsInf", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_INT("detect_negative", 1), PLAIT_INT("detect_positive", 1)),
             .shape = float_test_shape, .reverse = reverse_shape, .expr = is_inf),
    CONNECTIVE("And", bool_shape, both),
    CONNECTIVE("Or", bool_shape, either),
    CONNECTIVE("Xor", bool_shape, differ),
    CONNECTIVE("BitwiseAnd", bits_shape, both),
    CONNECTIVE("BitwiseOr", bits_shape, either),
    CONNECTIVE("BitwiseXor", bits_shape, differ),
    PLAIT_OP("Not", 1, 1, .shape = bool_shape, .reverse = reverse_type, .expr = invert),
    PLAIT_OP("BitwiseNot", 1, 1, .shape = bits_shape, .reverse = reverse_type, .expr = invert),
    PLAIT_OP("BitShift", 2, 2, .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(STRING, "direction")),
             .shape = shift_shape, .reverse = reverse_dtypes, .expr = shift),
    PLAIT_OP("Where", 3, 3, .shape = where_shape, .reverse = where_reverse, .expr = where),
    PLAIT_OP("Cast", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "to"), FLOAT8_ATTRS),
             .shape = cast_shape, .reverse = reverse_shape, .expr = cast),
    PLAIT_OP("CastLike", 2, 2, .attrs = PLAIT_ATTRS(FLOAT8_ATTRS), .upgrade = cast_like_upgrade,
             .shape = cast_like_shape, .reverse = reverse_shape, .expand = cast_like_expand),
    PLAIT_OP("BitCast", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "to")),
             .shape = bit_cast_shape, .reverse = reverse_shape, .run = bit_cast_run,
             .gradient = no_gradient),
    {0},
};
