/* Weights that are packed as half floats, and products of half floats. */
#include <math.h>

#include "sdk/matmul/halves.h"
#include "tests/support/support.h"

#define FUSED "pipeline.passes=infer gemm; pipeline.kernels=views gemm ops"

enum { CODES = 1 << 16, F16_INFINITE = 0x7c00 };

static float *every_finite_f16(void) {
    float *numbers = tensor(formatted("f32[%d] {0}", CODES))->data;
    for (int32_t code = 0; code < CODES; code++)
        if ((code & F16_INFINITE) != F16_INFINITE)
            numbers[code] = plait_f16_to_float((uint16_t)code);
    return numbers;
}

static void one_number_that_does_not_fit_keeps_float32(void **state) {
    float *numbers = every_finite_f16();
    assert_int_equal(plait_narrowest_dtype(numbers, CODES), PLAIT_F16);
    const float misfits[] = {0x1.002p0F, 0x1p16F, 0x1p-25F, 0x1.8p-24F, 0x1p-140F, 0x1p100F};
    for (int32_t i = 0; i < PLAIT_COUNT(misfits); i++) {
        numbers[CODES - 2] = misfits[i];
        assert_int_equal(plait_narrowest_dtype(numbers, CODES - 1), PLAIT_F32);
        assert_int_equal(plait_narrowest_dtype(numbers, CODES - 2), PLAIT_F16);
    }
    assert_int_equal(plait_narrowest_dtype((float[]){0x1p100F, -0.0F, INFINITY}, 3), PLAIT_BF16);
}

static void every_float16_comes_back_from_a_panel(void **state) {
    plait_matrix row = {every_finite_f16(), 1, CODES, CODES, 1};
    uint16_t *packed = tensor(formatted("f16[%d] {0}", CODES))->data;
    float *result = tensor(formatted("f32[%d] {0}", CODES))->data;
    plait_pack_halves(packed, PLAIT_F16, &row, PLAIT_F32);
    plait_product times_one = {1, CODES, 1, .a = &(float){1}, .c = result};
    plait_multiply_halves(&times_one, packed, PLAIT_F16, NULL);
    for (int32_t code = 0; code < CODES; code++)
        assert_true(result[code] == ((const float *)row.data)[code]);
}

/* The casts are folded, which leaves float32 weights that fit. */
static void narrow_weights_change_no_bit(void **state) {
    const char *passes = "pipeline.passes=infer simplify gemm; pipeline.kernels=views gemm ops";
    const int rows[] = {1, 2, 3, 5, 7, 130};
    for (int32_t form = 0; form < 4; form++) {
        const char *graph = formatted(
            "graph (x: f32[n,790]) { h = %s[%s] random  w = Cast<to=1>(h)  c = f32[150] random"
            "  p = Gemm<transB=%d>(x, w, c)  y = Relu(p) return y }",
            form & 1 ? "f16" : "bf16", form & 2 ? "150,790" : "790,150", form / 2);
        plait_model *narrow = parsed(passes, graph);
        plait_model *wide = parsed(formatted("%s; gemm.narrow_weights=false", passes), graph);
        for (int32_t i = 0; i < PLAIT_COUNT(rows); i++)
            expect_same_answers(narrow, wide, INPUTS(formatted("f32[%d,790]", rows[i])), 0);
    }
}

static void a_weight_of_half_floats_is_never_written_out(void **state) {
    const char *graph = "graph (x: f16[n,33]) { v = f16[33,70] random  w = f16[70,33] random"
                        "  y = MatMul(x, v)  z = Gemm<transB=1>(x, w) return y, z }";
    expect_steps(parsed(FUSED, graph), INPUTS("f16[9,33]"),
                 "ops(Cast) gemm(Cast MatMul Cast Cast Gemm Cast)");
    expect_like_reference(FUSED, graph, INPUTS("f16[9,33]"), 1e-3);
    expect_like_reference(FUSED, graph, INPUTS("f16[1,33]"), 1e-3);
    expect_like_reference(FUSED "; gemm.pack_weights=false", graph, INPUTS("f16[2,33]"), 1e-3);
}

static void half_floats_multiply_in_every_form(void **state) {
    const char *bodies[] = {
        "w = bf16[3,9,20] random  y = MatMul(x, w)",
        "w = parameter bf16[9,20] random  y = MatMul(x, w)",
        "w = bf16[9] random  y = MatMul(x, w)",
        "w = bf16[9,5] random  c = bf16[5] random  y = Gemm<alpha=2.0>(x, w, c)",
        "w = bf16[4,9] random  y = MatMul(w, x)",
        "y = MatMul(x, x)",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(bodies); i++)
        expect_like_reference(FUSED, formatted("graph (x: bf16[9,9]) { %s return y }", bodies[i]),
                              NULL, 8e-3);
}

static void a_rounding_after_a_clamp_goes_only_if_it_changes_no_number(void **state) {
    const char *settings = "pipeline.passes=simplify; simplify.skip=half_in_float";
    const struct {
        const char *clamp;
        bool is_idle;
    } cases[] = {{"Relu(w)", true},
                 {"Clip(w, _, f32[] {0.125})", true},
                 {"Clip(w, _, f32[] {0.1})", false},
                 {"Clip(w, bound)", false},
                 {"Relu(bound)", false}};
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++) {
        const char *start = formatted("graph (x: f16[9], bound: f32[]) { w = Cast<to=1>(x)  c = %s",
                                      cases[i].clamp);
        const char *graph = formatted(
            "%s  h = Cast<to=10>(c)  r = Cast<to=1>(h)  y = Add(r, w)  return y }", start);
        expect_rewrite(settings, graph,
                       cases[i].is_idle ? formatted("%s  y = Add(c, w)  return y }", start)
                                        : graph);
        expect_like_reference(settings, graph, NULL, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(one_number_that_does_not_fit_keeps_float32),
        TEST(every_float16_comes_back_from_a_panel),
        TEST(narrow_weights_change_no_bit),
        TEST(a_weight_of_half_floats_is_never_written_out),
        TEST(half_floats_multiply_in_every_form),
        TEST(a_rounding_after_a_clamp_goes_only_if_it_changes_no_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
