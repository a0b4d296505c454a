/* Graphs that nearly fit a rule, and whose numbers it would change. */
#include "tests/support/support.h"

static void expect_answer(const char *graph, tensors inputs, const char *want) {
    static const char *const pipelines[] = {"", "default", "default; pipeline.kernels=ops"};
    for (int32_t i = 0; i < PLAIT_COUNT(pipelines); i++)
        expect_close(run(parsed(pipelines[i], graph), inputs)[0], tensor(want), 1e-6);
}

static void a_channel_with_a_large_mean_and_no_variance_keeps_its_bias(void **state) {
    static const char *const sources[] = {"Identity(x)", "Conv(x, f32[1,1,1] {1})"};
    static const char *const norms[] = {
        "y = BatchNormalization(c, f32[1] {1}, f32[1] {0.3}, f32[1] {255}, f32[1] {0})",
        "d = Sub(c, f32[] {255})  m = Mul(d, f32[] {316.227})  y = Add(m, f32[] {0.3})"};
    for (int32_t i = 0; i < 4; i++)
        expect_answer(formatted("graph (x: f32[1,1,2]) { c = %s  %s  return y }", sources[i / 2],
                                norms[i % 2]),
                      INPUTS("f32[1,1,2] {255}"), "f32[1,1,2] {0.3}");
}

static void a_large_shift_and_its_opposite_still_round(void **state) {
    expect_answer("graph (x: f32[2,1]) { p = MatMul(x, f32[1,1] {1})  a = Add(p, f32[] {12582912})"
                  "  y = Sub(a, f32[] {12582912})  return y }",
                  INPUTS("f32[2,1] {1.3, 2.7}"), "f32[2,1] {1, 3}");
}

static void a_hash_of_a_size_wraps_round(void **state) {
    static const char *const products[] = {
        "a = Cast<to=6>(s)  m = Mul(a, i32[] {1103515245})  c = Less(m, i32[] {0})",
        "a = Cast<to=6>(s)  m = Add(a, i32[] {2147483647})  c = Less(m, i32[] {0})",
        "m = Mul(s, i64[] {4611686018427387905})  c = Less(m, i64[] {0})"};
    for (int32_t i = 0; i < PLAIT_COUNT(products); i++)
        expect_answer(formatted("graph (x: u8[N]) { s = Shape(x)  %s  return c }", products[i]),
                      INPUTS("u8[2] {0}"), "bool[1] {1}");
}

static void a_piece_of_an_uneven_split_is_not_the_step_of_its_position(void **state) {
    expect_answer("graph (x: f32[3,1,2]) { w = f32[2,2] {1, 0, 0, 1}"
                  "  e, b, r = Split<axis=0>(x, i64[3] {0, 1, 2})"
                  "  a = Slice(x, i64[1] {0}, i64[1] {1})  c = Slice(x, i64[1] {2}, i64[1] {3})"
                  "  a1 = Squeeze(a, i64[1] {0})  ya = MatMul(a1, w)"
                  "  b1 = Squeeze(b, i64[1] {0})  yb = MatMul(b1, w)"
                  "  c1 = Squeeze(c, i64[1] {0})  yc = MatMul(c1, w)  return yb, ya, yc }",
                  INPUTS("f32[3,1,2] {1, 2, 3, 4, 5, 6}"), "f32[1,2] {1, 2}");
}

static void coarse_levels_that_cancel_give_the_zero_of_fine_ones(void **state) {
    const char *levels = "u8[4] {30, 37, 44, 251}";
    expect_answer("graph (x: u8[4], u: u8[4]) { a = DequantizeLinear(x, f32[] {1000.3}, u8[] {7})"
                  "  b = DequantizeLinear(u, f32[] {1000.3}, u8[] {7})  s = Sub(a, b)"
                  "  y = QuantizeLinear(s, f32[] {0.0001}, u8[] {100})  return y }",
                  INPUTS(levels, levels), "u8[4] {100}");
}

static void a_piece_past_the_last_is_an_error(void **state) {
    expect_refusal("default",
                   "graph (x: f32[4]) { s = SplitToSequence(x, i64[] {2})"
                   "  y = SequenceAt(s, i64[] {2})  return y }",
                   NULL, "position 2 is outside");
}

static void a_sum_is_not_made_in_a_value_that_will_give_a_size(void **state) {
    expect_answer("graph (x: f32[6], a: i64[2], p: i64[1], q: i64[1]) { s = CumSum(a, i64[] {0})"
                  "  n = Neg(p)  j = Abs(q)  t = Concat<axis=0>(n, j)  z = Add(s, t)"
                  "  b, e = Split<num_outputs=2>(s)  y = Slice(x, b, e)  return y, z }",
                  INPUTS("f32[6] {0, 1, 2, 3, 4, 5}", "i64[2] {1, 3}", "i64[1] {-2}", "i64[1] {2}"),
                  "f32[3] {1, 2, 3}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_channel_with_a_large_mean_and_no_variance_keeps_its_bias),
        TEST(a_large_shift_and_its_opposite_still_round),
        TEST(a_hash_of_a_size_wraps_round),
        TEST(a_piece_of_an_uneven_split_is_not_the_step_of_its_position),
        TEST(coarse_levels_that_cancel_give_the_zero_of_fine_ones),
        TEST(a_piece_past_the_last_is_an_error),
        TEST(a_sum_is_not_made_in_a_value_that_will_give_a_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
