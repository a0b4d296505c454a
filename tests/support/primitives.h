/* Tests for any fuser: every primitive, for every dtype, on every pair of awkward values. Whoever
 * includes this defines expect_all_fused. */
#ifndef PLAIT_TESTS_PRIMITIVES_H
#define PLAIT_TESTS_PRIMITIVES_H

#include <math.h>
#include <string.h>

#include "tests/support/support.h"

/* Every step that computes is the fuser's, and the answers are the reference's. */
static inline void expect_all_fused(const char *graph, tensors inputs, double tolerance);

static const char *const floats[] = {"f32", "f64", "f16", "bf16"};
static const char *const integers[] = {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"};

/* clang-format off */
static const double awkward_floats[] = {
    0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 2, 3, 0.3, -0.7, 7.25, 20, -20, 88.5, -100, 300,
    65504, 65520, 1e-8, 6e-8, 1e-40, 3e9, -3e9, 1e19, -1e19, 3e38, INFINITY, -INFINITY, NAN, 1.00049,
};
static const int64_t awkward_integers[] = {
    0, 1, -1, 2, -2, 3, 7, -7, 8, 31, 32, 63, 64, 127, -128, 255, 2049, 32767, -32768, 16777217,
    INT32_MAX, INT32_MIN, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1, INT64_MAX, INT64_MIN,
};
/* clang-format on */

/* All pairs, in a count that leaves a tail, and then a bool for each. */
static tensors awkward_pairs(const char *dtype_name) {
    plait_dtype dtype = plait_dtype_named(dtype_name);
    int n = plait_is_float(dtype) ? PLAIT_COUNT(awkward_floats) : PLAIT_COUNT(awkward_integers);
    const char *type = formatted("%s[%d]", dtype_name, n * n);
    tensors inputs = INPUTS(type, type, formatted("bool[%d]", n * n));
    for (int i = 0; i < 2 * n * n; i++) {
        int value = i % 2 ? i / 2 % n : i / 2 / n;
        if (plait_is_float(dtype))
            plait_store_double(dtype, inputs[i % 2]->data, i / 2, awkward_floats[value]);
        else
            plait_store_int(dtype, inputs[i % 2]->data, i / 2, awkward_integers[value]);
    }
    return inputs;
}

/* One output for each of the calls, which have semicolons between. They all read `a`, whose maker
 * ties them into one group. */
static const char *graph_of(const char *dtype, const char *calls) {
    const char *body = "";
    const char *outputs = "";
    for (int i = 0; *calls; i++) {
        int length = (int)strcspn(calls, ";");
        body = formatted("%s y%d = %.*s\n", body, i, length, calls);
        outputs = formatted("%s%sy%d", outputs, i ? ", " : "", i);
        calls += length + (calls[length] == ';');
    }
    return formatted("graph (x: %s[N], b: %s[N], c: bool[N]) { a = Where(c, x, x)\n%s return %s }",
                     dtype, dtype, body, outputs);
}

static void expect_calls(const char *dtype, const char *calls, double tolerance) {
    expect_all_fused(graph_of(dtype, calls), awkward_pairs(dtype), tolerance);
}

#define ARITHMETIC                                                                                 \
    "Add(a, b); Sub(a, b); Mul(a, b); Div(a, b); Min(a, b); Max(a, b); Abs(a); Sign(a);"           \
    "Equal(a, b); Less(a, b); LessOrEqual(a, b); Where(c, a, b);"
#define ROUNDING "Neg(a); Sqrt(a); Floor(a); Ceil(a); Round(a); IsNaN(a); IsInf(a); Relu(a);"
#define VECTOR_FUNCTIONS "Exp(a); Elu(a); Log(a); Softplus(a); Sigmoid(a); Erf(a); Tanh(a);"
#define OTHER_FUNCTIONS                                                                            \
    "Pow(a, b); Sin(a); Cos(a); Tan(a); Asin(a); Acos(a); Atan(a); Sinh(a); Cosh(a); Asinh(a);"    \
    "Acosh(a); Atanh(a);"

static void exact_primitives_give_the_references_bits(void **state) {
    for (int32_t i = 0; i < PLAIT_COUNT(floats); i++)
        expect_calls(floats[i], ARITHMETIC ROUNDING "Mod<fmod=1>(a, b)", 0);
}

static void functions_are_close_to_the_reference(void **state) {
    const double tolerances[] = {5e-7, 1e-15, 1e-3, 8e-3};
    for (int32_t i = 0; i < PLAIT_COUNT(floats); i++)
        expect_calls(floats[i], VECTOR_FUNCTIONS OTHER_FUNCTIONS, tolerances[i]);
}

static void integers_wrap_and_never_trap(void **state) {
    for (int32_t i = 0; i < PLAIT_COUNT(integers); i++) {
        const char *own = integers[i][0] == 'i' ? "Neg(a)"
                                                : "BitShift<direction=\"LEFT\">(a, b);"
                                                  "BitShift<direction=\"RIGHT\">(a, b)";
        expect_calls(integers[i],
                     formatted(ARITHMETIC "Mod(a, b); Mod<fmod=1>(a, b); Pow(a, b); BitwiseNot(a);"
                                          "BitwiseAnd(a, b); BitwiseOr(a, b); BitwiseXor(a, b); %s",
                               own),
                     0);
    }
    expect_calls("bool", "And(a, b); Or(a, b); Xor(a, b); Not(a); Equal(a, b); Where(c, a, b)", 0);
}

static void every_dtype_casts_to_every_other(void **state) {
    const char *casts = "";
    for (plait_dtype to = 0; to < PLAIT_DTYPE_LIMIT; to++)
        if (plait_is_computable(to))
            casts = formatted("%sCast<to=%d>(a);", casts, to);
    for (plait_dtype from = 0; from < PLAIT_DTYPE_LIMIT; from++)
        if (plait_is_computable(from))
            expect_calls(plait_dtype_short_name(from), casts, 0);
}

/* Each half is widened, and so are the floats at and beside the middle between it and the next. */
static void half_floats_widen_exactly_and_round_to_even(void **state) {
    const char *form =
        "graph (h: %s[N], nudge: f32[3,1]) { w = Cast<to=1>(h)"
        "  s = Slice(w, i64[1] {0}, i64[1] {-1})  t = Slice(w, i64[1] {1}, i64[1] {65536})"
        "  m = Mean(s, t)  n = Mul(m, nudge)  y = Cast<to=%d>(n)  return w, y }";
    for (int32_t i = 2; i < PLAIT_COUNT(floats); i++) {
        tensors inputs =
            INPUTS(formatted("%s[65536]", floats[i]), "f32[3,1] {0.9999999, 1, 1.0000001}");
        for (int32_t bits = 0; bits < 65536; bits++)
            ((uint16_t *)inputs[0]->data)[bits] = bits;
        expect_all_fused(formatted(form, floats[i], plait_dtype_named(floats[i])), inputs, 0);
    }
}

static void single_values_may_stand_on_either_side(void **state) {
    expect_calls("f32",
                 "Sub(a, f32[] {1e-8}); Sub(f32[] {3}, a); Div(f32[] {3}, a); Less(f32[] {0}, a);"
                 "Max(f32[] {0}, a); Max(a, f32[] {nan}); Where(c, f32[] {-inf}, f32[] {-0.0});"
                 "Where(bool[] {1}, a, b); Pow(a, f32[] {-1}); Pow(a, i64[] {2})",
                 0);
}

#define PRIMITIVE_TESTS                                                                            \
    TEST(exact_primitives_give_the_references_bits), TEST(functions_are_close_to_the_reference),   \
        TEST(integers_wrap_and_never_trap), TEST(every_dtype_casts_to_every_other),                \
        TEST(half_floats_widen_exactly_and_round_to_even),                                         \
        TEST(single_values_may_stand_on_either_side)

#endif
