/* The scalar expression of a pointwise operator, as data that any fuser can emit or interpret. */
#ifndef PLAIT_EXPR_H
#define PLAIT_EXPR_H

#include "tensor.h"

/* Operands have the result's dtype unless a line says otherwise. Half floats meet only INPUT,
 * CONST, CAST and SELECT: an operator casts them to f32, computes, and casts back. Integers wrap.
 * Every result is rounded to its dtype, so a MUL and an ADD are never contracted. */
enum {
    PLAIT_PRIM_INPUT = 0, /* the node's input number `bits`, broadcast to the output's shape */
    PLAIT_PRIM_CONST = 1, /* the element whose bytes are the low bytes of `bits` */
    PLAIT_PRIM_CAST = 2, /* from any dtype. To bool: x != 0. Float to integer: NaN gives 0, the rest
                            is truncated and saturated to i64 (u64 for u64), and then wraps. */
    PLAIT_PRIM_SELECT = 3, /* a ? b : c, where a is bool */

    PLAIT_PRIM_ADD = 4,
    PLAIT_PRIM_SUB = 5,
    PLAIT_PRIM_MUL = 6,
    PLAIT_PRIM_DIV = 7,  /* integers: truncates; x / 0 is 0, and MIN / -1 is MIN */
    PLAIT_PRIM_REM = 8,  /* with the sign of a; integers: x % 0 and x % -1 are 0 */
    PLAIT_PRIM_POW = 9,  /* integers: exact and wrapping; a negative power truncates like DIV */
    PLAIT_PRIM_MIN = 10, /* a if it is NaN or a < b, else b */
    PLAIT_PRIM_MAX = 11, /* a if it is NaN or a > b, else b */
    PLAIT_PRIM_NEG = 12,
    PLAIT_PRIM_ABS = 13,

    /* These give a bool from two operands of one dtype. */
    PLAIT_PRIM_EQ = 14,
    PLAIT_PRIM_LT = 15,
    PLAIT_PRIM_LE = 16,

    /* Integers and bools only. A shift by the width or more, or by less than 0, gives 0. */
    PLAIT_PRIM_AND = 17,
    PLAIT_PRIM_OR = 18,
    PLAIT_PRIM_XOR = 19,
    PLAIT_PRIM_NOT = 20,
    PLAIT_PRIM_SHL = 21,
    PLAIT_PRIM_SHR = 22,

    /* Floats only. These are exact. */
    PLAIT_PRIM_SQRT = 23,
    PLAIT_PRIM_FLOOR = 24,
    PLAIT_PRIM_CEIL = 25,
    PLAIT_PRIM_RINT = 26, /* ties go to even */

    /* Floats only. These are within a few units in the last place, with C's special values. */
    PLAIT_PRIM_EXP = 27,
    PLAIT_PRIM_EXPM1 = 28,
    PLAIT_PRIM_LOG = 29,
    PLAIT_PRIM_LOG1P = 30,
    PLAIT_PRIM_SIGMOID = 31,
    PLAIT_PRIM_ERF = 32,
    PLAIT_PRIM_TANH = 33,
    PLAIT_PRIM_SIN = 34,
    PLAIT_PRIM_COS = 35,
    PLAIT_PRIM_TAN = 36,
    PLAIT_PRIM_ASIN = 37,
    PLAIT_PRIM_ACOS = 38,
    PLAIT_PRIM_ATAN = 39,
    PLAIT_PRIM_SINH = 40,
    PLAIT_PRIM_COSH = 41,
    PLAIT_PRIM_ASINH = 42,
    PLAIT_PRIM_ACOSH = 43,
    PLAIT_PRIM_ATANH = 44
};

/* A plain value like an integer: it has no `size` and never grows. */
typedef struct plait_instr {
    int16_t prim;
    int16_t dtype;
    int32_t args[3]; /* earlier instructions, by position; -1 where unused */
    uint64_t bits;
} plait_instr;

/* The room that a caller gives an operator for its expression. */
#define PLAIT_EXPR_CAPACITY(n_inputs) (48 + 4 * (n_inputs))

/* The last instruction is the result. */
typedef struct plait_expr {
    uint32_t size;
    int32_t count;
    int32_t capacity;
    plait_instr *instrs; /* the caller's */
} plait_expr;

#endif
