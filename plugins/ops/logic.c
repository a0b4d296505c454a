/* Comparisons, logic, bits and selection. */
#include <math.h>

#include "plugins/ops/shared/broadcast.h"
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

static plait_status equal_shape(const plait_shape *call) {
    return test_shape(call, PLAIT_COMPUTABLE_SET | PLAIT_STRING_SET);
}

static plait_status equal_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, 0), *y = host->node_input(node, 1);
    if (dtype_of(x) != PLAIT_STRING)
        return PLAIT_DECLINED;
    return give(b, results, 0, PLAIT_BUILD(b, "plait.StringEqual", NULL, x, y));
}

static plait_status float_test_shape(const plait_shape *call) {
    return test_shape(call, PLAIT_FLOAT_SET | PLAIT_NARROW_SET);
}

static plait_status float_test_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, 0);
    if (!plait_is_narrow(dtype_of(x)))
        return PLAIT_DECLINED;
    return give(b, results, 0,
                PLAIT_BUILD(b, host->node_op(node)->name, host->node_attrs(node),
                            plait_cast_to(b, x, PLAIT_F32)));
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
    PLAIT_TRY(plait_share_dtype(call, 1, 3, PLAIT_ANY_SET));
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

/* What no expression can hold is picked by its position among the elements of both sides. */
static plait_status where_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, 1), *y = host->node_input(node, 2);
    if (!dtype_of(x) || plait_is_computable(dtype_of(x)))
        return PLAIT_DECLINED;
    plait_value *picked = MAKE(Where, host->node_input(node, 0), positions_in(b, x),
                               MAKE(Add, positions_in(b, y), MAKE(Size, x)));
    plait_value *all = JOIN(MAKE(Reshape, x, INTS(-1)), MAKE(Reshape, y, INTS(-1)));
    return give(b, results, 0, MAKE(Gather, all, picked));
}

#define COMPARISON(name, function)                                                                 \
    PLAIT_OP(name, 2, 2, .upgrade = broadcast_upgrade, .shape = comparison_shape,                  \
             .reverse = comparison_reverse, .expr = (function))
#define CONNECTIVE(name, rule, function)                                                           \
    PLAIT_OP(name, 2, 2, .flags = PLAIT_OP_COMMUTATIVE, .upgrade = broadcast_upgrade,              \
             .shape = (rule), .reverse = reverse_dtypes, .expr = (function))

const plait_op logic_ops[] = {
    PLAIT_OP("Equal", 2, 2, .flags = PLAIT_OP_COMMUTATIVE, .upgrade = broadcast_upgrade,
             .shape = equal_shape, .reverse = comparison_reverse, .expr = equal,
             .expand = equal_expand),
    COMPARISON("Less", less),
    COMPARISON("LessOrEqual", less_or_equal),
    COMPARISON("Greater", greater),
    COMPARISON("GreaterOrEqual", greater_or_equal),
    PLAIT_OP("IsNaN", 1, 1, .shape = float_test_shape, .reverse = reverse_shape, .expr = is_nan,
             .expand = float_test_expand),
    PLAIT_OP("IsInf", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_INT("detect_negative", 1), PLAIT_INT("detect_positive", 1)),
             .shape = float_test_shape, .reverse = reverse_shape, .expr = is_inf,
             .expand = float_test_expand),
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
    PLAIT_OP("Where", 3, 3, .shape = where_shape, .reverse = where_reverse, .expr = where,
             .expand = where_expand),
    {0},
};
