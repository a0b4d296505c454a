/* When results count as changed. */
#include <math.h>

#include "tests/support/support.h"
#include "tools/difference.h"

static plait_difference between(const char *got, const char *wanted, bool are_gradients) {
    plait_named_tensor sides[2][3] = {
        {{"y", *tensor("f32[] {1}")}, {"large", *tensor("f32[] {100}")}, {"x", *tensor(got)}},
        {{"y", *tensor("f32[] {1}")}, {"large", *tensor("f32[] {100}")}, {"x", *tensor(wanted)}}};
    return plait_largest_difference(&(plait_named_tensors){sides[0], 3},
                                    &(plait_named_tensors){sides[1], 3}, are_gradients);
}

static void a_difference_is_relative_to_the_largest_finite_element(void **state) {
    plait_difference d = between("f32[4] {1, 8, nan, inf}", "f32[4] {0, 8, nan, inf}", false);
    assert_true(d.absolute == 1 && d.relative == 0.125 && d.got == 1 && d.wanted == 0);
    assert_int_equal(d.output, 2);
    assert_int_equal(d.element, 0);
}

static void all_but_rounding_is_infinitely_far(void **state) {
    static const char *const pairs[][2] = {
        {"f32[1] {nan}", "f32[1] {1}"},
        {"f32[1] {inf}", "f32[1] {-inf}"},
        {"f32[1] {1}", "f32[1,1] {1}"},
        {"f32[1] {1}", "f64[1] {1}"},
        {"i64[1] {9007199254740993}", "i64[1] {9007199254740992}"}};
    for (int32_t i = 0; i < PLAIT_COUNT(pairs); i++)
        assert_true(isinf(between(pairs[i][0], pairs[i][1], false).relative));
}

static void gradients_go_by_their_norms_and_none_counts_as_tiny(void **state) {
    assert_true(between("f32[4] {4, 4, 4, 6}", "f32[4] {4}", true).relative == 0.25);
    assert_true(between("f32[1] {0.125}", "f32[1] {0}", true).relative == 0.125);
}

static double tolerance_of(const char *nodes) {
    const char *text = formatted("graph (x: f32[2]) { %s return y }", nodes);
    return plait_default_tolerance(plait_model_graph(parsed("", text)));
}

static void the_tolerance_grows_with_half_floats_gradients_and_kinks(void **state) {
    const char *gradient = "y = \"plait\".Gradient(a, x) backward 0";
    assert_true(tolerance_of("y = Relu(x)") == 1e-4);
    assert_true(tolerance_of("h = Cast<to=10>(x)  y = Cast<to=1>(h)") == 2e-2);
    assert_true(tolerance_of(formatted("a = Tanh(x) %s", gradient)) == 1e-3);
    assert_true(tolerance_of(formatted("a = Relu(x) %s", gradient)) == 5e-2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_difference_is_relative_to_the_largest_finite_element),
        TEST(all_but_rounding_is_infinitely_far),
        TEST(gradients_go_by_their_norms_and_none_counts_as_tiny),
        TEST(the_tolerance_grows_with_half_floats_gradients_and_kinks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
