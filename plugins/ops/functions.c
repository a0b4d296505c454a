/* The functions of one float that are each a primitive. */
#include "sdk/op/rules.h"

// clang-format off
#define FUNCTIONS(X) \
    X(Floor, FLOOR) X(Ceil, CEIL)   X(Round, RINT)  X(Sqrt, SQRT)   X(Erf, ERF)     \
    X(Exp, EXP)     X(Expm1, EXPM1) X(Log, LOG)     X(Log1p, LOG1P) X(Sigmoid, SIGMOID) \
    X(Sin, SIN)     X(Cos, COS)     X(Tan, TAN)     X(Asin, ASIN)   X(Acos, ACOS)   X(Atan, ATAN) \
    X(Sinh, SINH)   X(Cosh, COSH)   X(Tanh, TANH)   X(Asinh, ASINH) X(Acosh, ACOSH) X(Atanh, ATANH)
// clang-format on

#define EXPRESSION(name, prim) PRIMITIVE(name##_expr, prim)
#define ROW(name, prim)                                                                            \
    PLAIT_OP(#name, 1, 1, .shape = float_pointwise_shape, .reverse = reverse_type,                 \
             .expr = name##_expr),

FUNCTIONS(EXPRESSION)

const plait_op functions_ops[] = {FUNCTIONS(ROW){0}};
