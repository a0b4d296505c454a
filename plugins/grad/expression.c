/* Differentiates a scalar expression into ordinary nodes.
 *
 * For each wanted input, the output's gradient is carried forwards through the instructions as
 * their tangent: between scalars that is the same product as in reverse, and the side that a SELECT
 * leaves out can then put no NaN in it. Inner values are computed again rather than kept.
 *
 * At a kink the result is the mean of the two slopes, which is right for a smooth function that is
 * written with ABS, MIN or MAX. */
#include <math.h>

#include "plugins/grad/grad.h"
#include "sdk/op/expr.h"

/* The operator that computes each primitive. */
#define NAMED(prim, op) [PLAIT_PRIM_##prim] = #op
static const char *const operators[] = {
    NAMED(SELECT, Where), NAMED(ADD, Add),     NAMED(SUB, Sub),         NAMED(MUL, Mul),
    NAMED(DIV, Div),      NAMED(REM, Mod),     NAMED(POW, Pow),         NAMED(MIN, Min),
    NAMED(MAX, Max),      NAMED(NEG, Neg),     NAMED(ABS, Abs),         NAMED(EQ, Equal),
    NAMED(LT, Less),      NAMED(AND, And),     NAMED(LE, LessOrEqual),  NAMED(OR, Or),
    NAMED(XOR, Xor),      NAMED(NOT, Not),     NAMED(SHL, BitShift),    NAMED(SHR, BitShift),
    NAMED(SQRT, Sqrt),    NAMED(FLOOR, Floor), NAMED(CEIL, Ceil),       NAMED(RINT, Round),
    NAMED(EXP, Exp),      NAMED(EXPM1, Expm1), NAMED(LOG, Log),         NAMED(LOG1P, Log1p),
    NAMED(ERF, Erf),      NAMED(TANH, Tanh),   NAMED(SIGMOID, Sigmoid), NAMED(SIN, Sin),
    NAMED(COS, Cos),      NAMED(TAN, Tan),     NAMED(ASIN, Asin),       NAMED(ACOS, Acos),
    NAMED(ATAN, Atan),    NAMED(SINH, Sinh),   NAMED(COSH, Cosh),       NAMED(ASINH, Asinh),
    NAMED(ACOSH, Acosh),  NAMED(ATANH, Atanh)};

typedef struct derivation {
    plait_builder b;
    plait_expr expr;
    plait_dtype dtype;      /* of all tangents: the widest float in the expression */
    plait_value **values;   /* of each instruction, once something has asked */
    plait_value **tangents; /* NULL is zero */
} derivation;

/* ---- The instructions' own values */

static plait_value *build_primitive(plait_builder b, const plait_instr *instr,
                                    plait_value *const *args) {
    const plait_attr *remainder = PLAIT_ATTRS(PLAIT_INT("fmod", 1));
    const plait_attr *shift =
        PLAIT_ATTRS(PLAIT_STRING("direction", instr->prim == PLAIT_PRIM_SHL ? "LEFT" : "RIGHT"));
    bool is_logic = instr->prim >= PLAIT_PRIM_AND && instr->prim <= PLAIT_PRIM_NOT;
    bool is_shift = instr->prim == PLAIT_PRIM_SHL || instr->prim == PLAIT_PRIM_SHR;
    plait_text op = {""};
    plait_text_add(&op, "%s%s", is_logic && instr->dtype != PLAIT_BOOL ? "Bitwise" : "",
                   operators[instr->prim]);
    const plait_attr *attrs = instr->prim == PLAIT_PRIM_REM ? remainder : is_shift ? shift : NULL;
    return plait_build(b, op.text, attrs, args, plait_prim_arity(instr->prim));
}

static plait_value *value_at(derivation *d, int32_t position) {
    plait_instr instr = d->expr.instrs[position];
    plait_value **value = &d->values[position], *args[3] = {0};
    if (*value)
        return *value;
    if (instr.prim == PLAIT_PRIM_INPUT)
        return host->node_input(d->b.origin, (int32_t)instr.bits);
    if (position == d->expr.count - 1)
        return host->node_output(d->b.origin, 0);
    if (instr.prim == PLAIT_PRIM_CONST) {
        plait_tensor number = plait_tensor_make(instr.dtype, 0, NULL, &instr.bits);
        return *value = host->graph_add_constant(d->b.graph, NULL, &number, PLAIT_DATA_COPY);
    }
    for (int32_t i = 0; i < plait_prim_arity(instr.prim); i++)
        args[i] = value_at(d, instr.args[i]);
    return *value = instr.prim == PLAIT_PRIM_CAST ? plait_cast_to(d->b, args[0], instr.dtype)
                                                  : build_primitive(d->b, &instr, args);
}

/* ---- Their tangents. In each formula x and y are the operands, and r is the result. */

#define NUMBER(number) plait_build_scalar(b, d->dtype, number)
#define AT(position) plait_cast_to(b, value_at(d, position), d->dtype)
#define X AT(d->expr.instrs[position].args[0])
#define Y AT(d->expr.instrs[position].args[1])
#define R AT(position)

static plait_value *square(plait_builder b, plait_value *x) {
    return MAKE(Mul, x, x);
}

/* 1 - x * x, without cancellation near 1. */
static plait_value *below_one(derivation *d, plait_value *x) {
    plait_builder b = d->b;
    return MAKE(Mul, MAKE(Sub, NUMBER(1), x), MAKE(Add, NUMBER(1), x));
}

static plait_value *unary_tangent(derivation *d, int32_t position, plait_value *t) {
    plait_builder b = d->b;
    switch (d->expr.instrs[position].prim) {
    case PLAIT_PRIM_CAST:
        return t;
    case PLAIT_PRIM_NEG:
        return MAKE(Neg, t);
    case PLAIT_PRIM_ABS:
        return MAKE(Mul, t, MAKE(Sign, X));
    case PLAIT_PRIM_SQRT:
        return MAKE(Div, t, MAKE(Mul, R, NUMBER(2)));
    case PLAIT_PRIM_EXP:
        return MAKE(Mul, t, R);
    case PLAIT_PRIM_EXPM1:
        return MAKE(Mul, t, MAKE(Exp, X));
    case PLAIT_PRIM_LOG:
        return MAKE(Div, t, X);
    case PLAIT_PRIM_LOG1P:
        return MAKE(Div, t, MAKE(Add, X, NUMBER(1)));
    case PLAIT_PRIM_SIGMOID:
        return MAKE(Mul, t, MAKE(Mul, R, MAKE(Sub, NUMBER(1), R)));
    case PLAIT_PRIM_ERF:
        return MAKE(Mul, t, MAKE(Mul, MAKE(Exp, MAKE(Neg, square(b, X))), NUMBER(M_2_SQRTPI)));
    case PLAIT_PRIM_TANH:
        return MAKE(Mul, t, MAKE(Sub, NUMBER(1), square(b, R)));
    case PLAIT_PRIM_SIN:
        return MAKE(Mul, t, MAKE(Cos, X));
    case PLAIT_PRIM_COS:
        return MAKE(Mul, t, MAKE(Neg, MAKE(Sin, X)));
    case PLAIT_PRIM_TAN:
        return MAKE(Mul, t, MAKE(Add, NUMBER(1), square(b, R)));
    case PLAIT_PRIM_ASIN:
        return MAKE(Div, t, MAKE(Sqrt, below_one(d, X)));
    case PLAIT_PRIM_ACOS:
        return MAKE(Div, t, MAKE(Neg, MAKE(Sqrt, below_one(d, X))));
    case PLAIT_PRIM_ATAN:
        return MAKE(Div, t, MAKE(Add, NUMBER(1), square(b, X)));
    case PLAIT_PRIM_SINH:
        return MAKE(Mul, t, MAKE(Cosh, X));
    case PLAIT_PRIM_COSH:
        return MAKE(Mul, t, MAKE(Sinh, X));
    case PLAIT_PRIM_ASINH:
        return MAKE(Div, t, MAKE(Sqrt, MAKE(Add, square(b, X), NUMBER(1))));
    case PLAIT_PRIM_ACOSH:
        return MAKE(Div, t, MAKE(Sqrt, MAKE(Abs, below_one(d, X))));
    case PLAIT_PRIM_ATANH:
        return MAKE(Div, t, below_one(d, X));
    default: /* the roundings are flat */
        return NULL;
    }
}

/* x ^ 0 is flat in x even at 0, and 0 ^ y is flat in y wherever it is finite. */
static plait_value *power_slope(derivation *d, int32_t position, bool by_exponent) {
    plait_builder b = d->b;
    plait_value *x = X, *y = Y, *zero = NUMBER(0);
    if (by_exponent)
        return MAKE(Where, MAKE(And, MAKE(Equal, x, zero), MAKE(LessOrEqual, zero, y)), zero,
                    MAKE(Mul, R, MAKE(Log, x)));
    plait_value *lower = MAKE(Where, MAKE(Equal, y, zero), zero, MAKE(Sub, y, NUMBER(1)));
    return MAKE(Mul, y, MAKE(Pow, x, lower));
}

/* The share of an operand of MIN or MAX, which loses if `low` is less than `high`. */
static plait_value *extreme_share(derivation *d, plait_value *low, plait_value *high,
                                  plait_value *t) {
    plait_builder b = d->b;
    plait_value *shared = MAKE(Where, MAKE(Equal, low, high), MAKE(Mul, t, NUMBER(0.5)), t);
    return MAKE(Where, MAKE(Less, low, high), NUMBER(0), shared);
}

/* What the tangent of one of two operands adds to the result's. */
static plait_value *binary_share(derivation *d, int32_t position, bool second, plait_value *t) {
    plait_builder b = d->b;
    int32_t prim = d->expr.instrs[position].prim;
    switch (prim) {
    case PLAIT_PRIM_ADD:
        return t;
    case PLAIT_PRIM_SUB:
        return second ? MAKE(Neg, t) : t;
    case PLAIT_PRIM_MUL:
        return MAKE(Mul, t, second ? X : Y);
    case PLAIT_PRIM_DIV:
        return second ? MAKE(Mul, t, MAKE(Neg, MAKE(Div, R, Y))) : MAKE(Div, t, Y);
    case PLAIT_PRIM_REM:
        return second ? MAKE(Mul, t, MAKE(Round, MAKE(Div, MAKE(Sub, R, X), Y))) : t;
    case PLAIT_PRIM_POW:
        return MAKE(Mul, t, power_slope(d, position, second));
    default:
        return second == (prim == PLAIT_PRIM_MIN) ? extreme_share(d, X, Y, t)
                                                  : extreme_share(d, Y, X, t);
    }
}

static plait_value *tangent_at(derivation *d, int32_t position) {
    plait_builder b = d->b;
    const plait_instr *instr = &d->expr.instrs[position];
    plait_value *t[3] = {0};
    int32_t arity = plait_prim_arity(instr->prim);
    for (int32_t i = 0; i < arity; i++)
        t[i] = d->tangents[instr->args[i]];
    if (!plait_is_float(instr->dtype) || !(t[0] || t[1] || t[2]))
        return NULL;
    if (arity == 1)
        return unary_tangent(d, position, t[0]);
    if (instr->prim == PLAIT_PRIM_SELECT)
        return MAKE(Where, value_at(d, instr->args[0]), t[1] ? t[1] : NUMBER(0),
                    t[2] ? t[2] : NUMBER(0));
    plait_value *left = t[0] ? binary_share(d, position, false, t[0]) : NULL;
    plait_value *right = t[1] ? binary_share(d, position, true, t[1]) : NULL;
    return left && right ? MAKE(Add, left, right) : left ? left : right;
}

static plait_dtype widest_float(const plait_expr *expr, plait_dtype widest) {
    for (int32_t i = 0; i < expr->count; i++) {
        plait_dtype dtype = expr->instrs[i].dtype;
        if (plait_is_float(dtype) && plait_dtype_bytes(dtype) > plait_dtype_bytes(widest))
            widest = dtype;
    }
    return widest;
}

plait_status expression_gradient(plait_node *node, plait_value *const *output_grads,
                                 const bool *wanted, plait_value **input_grads) {
    PLAIT_SCOPED_ARENA(arena);
    derivation d = {.b = plait_builder_backward(node)};
    PLAIT_TRY(plait_node_expr(&arena, node, &d.expr));
    d.dtype = widest_float(&d.expr, plait_output_type(node, 0)->dtype);
    d.values = PLAIT_NEW(&arena, plait_value *, d.expr.count);
    d.tangents = PLAIT_NEW(&arena, plait_value *, d.expr.count);
    if (!d.values || !d.tangents)
        return PLAIT_FAILED;
    plait_value *seed = plait_cast_to(d.b, output_grads[0], d.dtype);
    for (int32_t input = 0; input < host->node_input_count(node); input++) {
        if (!wanted[input])
            continue;
        for (int32_t i = 0; i < d.expr.count; i++) {
            const plait_instr *instr = &d.expr.instrs[i];
            bool is_seed = instr->prim == PLAIT_PRIM_INPUT && instr->bits == (uint64_t)input;
            d.tangents[i] = is_seed ? seed : tangent_at(&d, i);
        }
        input_grads[input] =
            plait_sum_to(d.b, d.tangents[d.expr.count - 1], host->node_input(node, input));
    }
    return PLAIT_OK;
}
