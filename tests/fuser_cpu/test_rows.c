/* Reductions, softmax and normalisations, fused with their neighbours. */
#include "tests/fuser_cpu/fused.h"

static const char residual_norm[] =
    "graph (x: f32[M,N], r: f32[M,N], g: f32[N], b: f32[N]) { s = Add(x, r)"
    "  y, mean, inverse = LayerNormalization(s, g, b)  return s, y, mean, inverse }";

static tensors norm_inputs(int rows, int length) {
    const char *whole = formatted("f32[%d,%d]", rows, length);
    const char *row = formatted("f32[%d]", length);
    return INPUTS(whole, whole, row, row);
}

static void expect_one_step(const char *graph, tensors inputs, double tolerance) {
    assert_int_equal(report(parsed(FUSED, graph), inputs)->n_steps, 1);
    expect_all_fused(graph, inputs, tolerance);
}

static void a_norm_and_its_residual_are_one_step_for_any_length(void **state) {
    const int sizes[][2] = {{1, 1},    {300, 7},  {300, 17}, {45, 384},
                            {3, 4096}, {2, 4097}, {2, 30001}};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++)
        expect_one_step(residual_norm, norm_inputs(sizes[i][0], sizes[i][1]), 2e-6);
}

static void both_tiers_give_the_same_bits(void **state) {
    expect_tiers_agree(residual_norm, norm_inputs(3, 8221));
    expect_tiers_agree(residual_norm, norm_inputs(99, 5));
}

static void softmax_keeps_its_special_values(void **state) {
    tensors inputs = INPUTS("f32[5,3] {1, 2, 3, -inf, 0, -inf, -inf, -inf, -inf, nan, 1, 2,"
                            "          1e4, 1e4, -1e4}");
    expect_one_step("graph (x: f32[5,3]) { y = Softmax(x)  return y }", inputs, 1e-6);
    expect_one_step("graph (x: f32[5,3]) { y = LogSoftmax(x)  return y }", inputs, 1e-6);
}

static void a_masked_softmax_is_one_step(void **state) {
    expect_one_step("graph (x: f32[3,5,70], m: bool[1,70]) { a = Mul(x, f32[] {8})"
                    "  w = Where(m, a, f32[] {-inf})  s = Softmax(w)  n = IsNaN(s)"
                    "  y = Where(n, f32[] {0}, s)  return y }",
                    NULL, 1e-6);
}

static void a_large_mean_does_not_cancel(void **state) {
    const char *graph = "graph (x: f32[1,4], g: f32[4]) { y = LayerNormalization(x, g) return y }";
    expect_one_step(graph, INPUTS("f32[1,4] {10000, 10001, 10002, 10003}", "f32[4] {1}"), 1e-6);
}

static void half_floats_are_folded_as_floats(void **state) {
    expect_one_step("graph (x: f16[3,5000]) { y = ReduceMean(x, i64[1] {1}) return y }",
                    INPUTS("f16[3,5000] {100}"), 0);
    expect_all_fused("graph (x: f16[7,99], g: f16[99]) { y = RMSNormalization(x, g) return y }",
                     NULL, 1e-3);
}

static void any_axes_fold_in_any_layout(void **state) {
    const char *ops[] = {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"};
    const char *axes[] = {"[1] {3}", "[1] {1}", "[2] {2, 3}", "[2] {0, 2}", "[4] {0, 1, 2, 3}"};
    for (int32_t i = 0; i < 2 * PLAIT_COUNT(ops) * PLAIT_COUNT(axes); i++) {
        plait_tensor *x = tensor("f32[2,37,13,21]");
        if (i % 2)
            plait_set_order(x, plait_channels_last(4));
        expect_one_step(formatted("graph (x: f32[2,37,13,21]) { a = Abs(x)"
                                  "  y = %s<keepdims=%d>(a, i64%s)  return y }",
                                  ops[i / 2 % PLAIT_COUNT(ops)], i % 3 == 0,
                                  axes[i / 2 / PLAIT_COUNT(ops)]),
                        (const plait_tensor *[]){x}, 1e-6);
    }
}

static void a_nan_survives_the_maximum_of_a_long_row(void **state) {
    for (int axis = 0; axis < 2; axis++) {
        tensors inputs = INPUTS("f32[300,2100]");
        plait_store_double(PLAIT_F32, inputs[0]->data, 2105, __builtin_nan(""));
        expect_one_step(
            formatted("graph (x: f32[300,2100]) { y = ReduceMax(x, i64[1] {%d}) return y }", axis),
            inputs, 0);
    }
}

static void instance_norm_keeps_channels_last(void **state) {
    const char *graph = "graph (x: f32[2,20,40,41], g: f32[20], b: f32[20]) { e = Exp(x)"
                        "  n = InstanceNormalization(e, g, b)  y = Relu(n)  return y }";
    plait_tensor *x = tensor("f32[2,20,40,41]");
    const plait_tensor *inputs[] = {x, tensor("f32[20]"), tensor("f32[20]")};
    expect_like_reference(FUSED, graph, inputs, 2e-6);
    plait_set_order(x, plait_channels_last(4));
    expect_like_reference(FUSED, graph, inputs, 2e-6);
}

static void an_empty_row_sums_to_zero(void **state) {
    expect_one_step("graph (x: f32[3,N]) { e = Exp(x)  y = ReduceSum(e, i64[1] {1})  return y }",
                    INPUTS("f32[3,0]"), 0);
}

static void a_mean_that_lost_its_axis_is_not_taken_for_a_rows(void **state) {
    const char *graph = "graph (x: f32[4,4]) { m = ReduceMean<keepdims=0>(x, i64[1] {-1})"
                        "  y = Sub(x, m)  return y }";
    expect_steps(parsed(FUSED, graph), NULL, "fuser_cpu(ReduceMean) fuser_cpu(Sub)");
    expect_like_reference(FUSED, graph, NULL, 1e-6);
}

static void a_value_is_stored_by_the_loop_that_sums_it(void **state) {
    for (int axis = 0; axis < 2; axis++) {
        const char *graph =
            formatted("graph (x: f32[150,1100]) { p = LpNormalization(x)  d = Tanh(p)"
                      "  s = ReduceMean(d, i64[1] {%d})  e = Add(d, p)  y = LpNormalization(e)"
                      "  return s, d, y }",
                      axis);
        expect_like_reference(FUSED "; pipeline.passes=fuser_cpu memory", graph, NULL, 1e-5);
        expect_like_reference(FUSED_BY_CC "; pipeline.passes=fuser_cpu memory", graph, NULL, 1e-5);
    }
}

static void the_option_turns_it_off(void **state) {
    expect_steps(parsed(FUSED "; fuser_cpu.rows=false", residual_norm), norm_inputs(2, 8),
                 "fuser_cpu(Add) ops(LayerNormalization)");
}

static void with_rows_of_one_element_a_fold_spares_its_input(void **state) {
    const char *graph = "graph (x: f32[N,16]) { u = Trilu(x)  p = Exp(u)"
                        "  s = ReduceSum(p, i64[1] {0})  y = Sub(u, s)"
                        "  a = Trilu(s)  b = Trilu(y)  return a, b }";
    expect_like_reference(FUSED "; pipeline.passes=fuser_cpu memory", graph, INPUTS("f32[1,16]"),
                          1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_norm_and_its_residual_are_one_step_for_any_length),
        TEST(both_tiers_give_the_same_bits),
        TEST(softmax_keeps_its_special_values),
        TEST(a_masked_softmax_is_one_step),
        TEST(a_large_mean_does_not_cancel),
        TEST(half_floats_are_folded_as_floats),
        TEST(any_axes_fold_in_any_layout),
        TEST(a_nan_survives_the_maximum_of_a_long_row),
        TEST(instance_norm_keeps_channels_last),
        TEST(an_empty_row_sums_to_zero),
        TEST(a_mean_that_lost_its_axis_is_not_taken_for_a_rows),
        TEST(a_value_is_stored_by_the_loop_that_sums_it),
        TEST(with_rows_of_one_element_a_fold_spares_its_input),
        TEST(the_option_turns_it_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
