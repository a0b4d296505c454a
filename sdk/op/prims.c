/* What each primitive of an expression means. Floats are computed as doubles and rounded by the
 * caller, which for + - * / and the square root gives exactly what the narrower arithmetic does. */
#include <math.h>

#include "sdk/op/wide.h"

#define CASE(prim, field, result)                                                                  \
    case PLAIT_PRIM_##prim:                                                                        \
        for (int64_t k = 0; k < count; k++) {                                                      \
            __attribute__((unused)) plait_wide x = a[k], y = b[k];                                 \
            out[k].field = (result);                                                               \
        }                                                                                          \
        break

static double sigmoid(double x) {
    double small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

static double (*const functions[])(double) = {
    [PLAIT_PRIM_SQRT] = sqrt,       [PLAIT_PRIM_FLOOR] = floor, [PLAIT_PRIM_CEIL] = ceil,
    [PLAIT_PRIM_RINT] = roundeven,  [PLAIT_PRIM_EXP] = exp,     [PLAIT_PRIM_EXPM1] = expm1,
    [PLAIT_PRIM_LOG] = log,         [PLAIT_PRIM_LOG1P] = log1p, [PLAIT_PRIM_ERF] = erf,
    [PLAIT_PRIM_SIGMOID] = sigmoid, [PLAIT_PRIM_TANH] = tanh,   [PLAIT_PRIM_SIN] = sin,
    [PLAIT_PRIM_COS] = cos,         [PLAIT_PRIM_TAN] = tan,     [PLAIT_PRIM_ASIN] = asin,
    [PLAIT_PRIM_ACOS] = acos,       [PLAIT_PRIM_ATAN] = atan,   [PLAIT_PRIM_SINH] = sinh,
    [PLAIT_PRIM_COSH] = cosh,       [PLAIT_PRIM_ASINH] = asinh, [PLAIT_PRIM_ACOSH] = acosh,
    [PLAIT_PRIM_ATANH] = atanh,
};

static void apply_to_floats(int32_t prim, plait_wide *out, const plait_wide *a, const plait_wide *b,
                            int64_t count) {
    switch (prim) {
        CASE(ADD, f, x.f + y.f);
        CASE(SUB, f, x.f - y.f);
        CASE(MUL, f, x.f * y.f);
        CASE(DIV, f, x.f / y.f);
        CASE(REM, f, fmod(x.f, y.f));
        CASE(POW, f, pow(x.f, y.f));
        CASE(MIN, f, isnan(x.f) | (x.f < y.f) ? x.f : y.f);
        CASE(MAX, f, isnan(x.f) | (x.f > y.f) ? x.f : y.f);
        CASE(NEG, f, -x.f);
        CASE(ABS, f, fabs(x.f));
        CASE(EQ, i, x.f == y.f);
        CASE(LT, i, x.f < y.f);
        CASE(LE, i, x.f <= y.f);
    default:
        for (int64_t k = 0; k < count; k++)
            out[k].f = functions[prim](a[k].f);
    }
}

static uint64_t unsigned_power(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1)
            power *= base;
    return power;
}

/* Of the negative powers, only those of 1 and -1 survive truncation. */
static uint64_t signed_power(plait_wide base, plait_wide exponent) {
    return exponent.i >= 0 || base.i == 1 || base.i == -1 ? unsigned_power(base.u, exponent.u) : 0;
}

static void apply_to_unsigned(int32_t prim, plait_dtype dtype, plait_wide *out, const plait_wide *a,
                              const plait_wide *b, int64_t count) {
    uint64_t width = 8 * plait_dtype_bytes(dtype);
    uint64_t ones = dtype == PLAIT_BOOL ? 1 : UINT64_MAX;
    switch (prim) {
        CASE(ADD, u, x.u + y.u);
        CASE(SUB, u, x.u - y.u);
        CASE(MUL, u, x.u * y.u);
        CASE(DIV, u, y.u ? x.u / y.u : 0);
        CASE(REM, u, y.u ? x.u % y.u : 0);
        CASE(POW, u, unsigned_power(x.u, y.u));
        CASE(MIN, u, PLAIT_MIN(x.u, y.u));
        CASE(MAX, u, PLAIT_MAX(x.u, y.u));
        CASE(NEG, u, -x.u);
        CASE(ABS, u, x.u);
        CASE(EQ, u, x.u == y.u);
        CASE(LT, u, x.u < y.u);
        CASE(LE, u, x.u <= y.u);
        CASE(AND, u, x.u & y.u);
        CASE(OR, u, x.u | y.u);
        CASE(XOR, u, x.u ^ y.u);
        CASE(NOT, u, x.u ^ ones);
        CASE(SHL, u, y.u < width ? x.u << y.u : 0);
        CASE(SHR, u, y.u < width ? x.u >> y.u : 0);
    }
}

static void apply_to_signed(int32_t prim, plait_dtype dtype, plait_wide *out, const plait_wide *a,
                            const plait_wide *b, int64_t count) {
    uint64_t width = 8 * plait_dtype_bytes(dtype);
    switch (prim) {
        CASE(DIV, i, y.i == 0 ? 0 : y.i == -1 ? (int64_t)-x.u : x.i / y.i);
        CASE(REM, i, y.i == 0 || y.i == -1 ? 0 : x.i % y.i);
        CASE(POW, u, signed_power(x, y));
        CASE(MIN, i, PLAIT_MIN(x.i, y.i));
        CASE(MAX, i, PLAIT_MAX(x.i, y.i));
        CASE(ABS, u, x.i < 0 ? -x.u : x.u);
        CASE(LT, i, x.i < y.i);
        CASE(LE, i, x.i <= y.i);
        CASE(SHR, i, y.u < width ? x.i >> y.u : 0);
    default:
        apply_to_unsigned(prim, dtype, out, a, b, count);
    }
}

void plait_wide_apply(int32_t prim, plait_dtype dtype, plait_wide *out, const plait_wide *a,
                      const plait_wide *b, int64_t count) {
    if (plait_is_float(dtype))
        apply_to_floats(prim, out, a, b ? b : a, count);
    else if (plait_is_signed(dtype))
        apply_to_signed(prim, dtype, out, a, b ? b : a, count);
    else
        apply_to_unsigned(prim, dtype, out, a, b ? b : a, count);
}
