/* Dropout, the one random operator. */
#include "tests/support/gradients.h"

static const char *const dropout = "graph (x: f32[100,333]) {"
                                   "  y, mask = Dropout(x, f32[] {0.25}, bool[] {1})"
                                   "  z = Dropout(x, f32[] {0.25}, bool[] {1})"
                                   "  return y, mask, z }";

static double share_of_equals(const plait_tensor *a, const plait_tensor *b, int64_t shift) {
    int64_t count = plait_tensor_count(a), equal = 0;
    for (int64_t i = 0; i < count; i++)
        equal += !plait_load_double(a->dtype, a->data, i) ==
                 !plait_load_double(b->dtype, b->data, (i + shift) % count);
    return (double)equal / (double)count;
}

static void it_drops_its_ratio_and_scales_the_rest(void **state) {
    tensors inputs = INPUTS("f32[100,333] {3}"), got = run(parsed("", dropout), inputs);
    for (int64_t i = 0; i < plait_tensor_count(got[0]); i++)
        assert_float_equal(((float *)got[0]->data)[i], ((bool *)got[1]->data)[i] ? 4 : 0, 1e-6);
    assert_float_equal(share_of_equals(got[1], inputs[0], 0), 0.75, 0.01);
}

static void masks_are_independent_between_elements_nodes_and_runs(void **state) {
    const double by_chance = 0.75 * 0.75 + 0.25 * 0.25;
    plait_model *model = parsed("default", dropout);
    tensors inputs = INPUTS("f32[100,333] {3}"), first = run(model, inputs),
            second = run(model, inputs);
    for (int64_t shift = 0; shift <= 8; shift++) {
        assert_float_equal(share_of_equals(first[0], first[0], shift + 1), by_chance, 0.01);
        assert_float_equal(share_of_equals(first[0], first[2], shift), by_chance, 0.01);
        assert_float_equal(share_of_equals(first[2], first[0], shift), by_chance, 0.01);
        assert_float_equal(share_of_equals(first[0], second[0], shift), by_chance, 0.01);
    }
}

static void the_mask_is_the_same_under_any_pipeline_and_thread_count(void **state) {
    tensors inputs = INPUTS("f32[100,333]"), want = run(parsed("", dropout), inputs);
    for (int32_t threads = 1; threads <= 3; threads++) {
        plait_config *config = config_with(threads == 1 ? "pipeline.passes=fuser_cpu" : "default");
        config->threads = threads;
        tensors got = run(kept(plait_model_parse(dropout, config)), inputs);
        for (int32_t i = 0; i < 3; i++)
            expect_close(got[i], want[i], 0);
    }
    expect_close(run(differentiated("train", dropout), inputs)[1],
                 run(differentiated("", dropout), inputs)[1], 1e-5);
}

static void the_gradient_uses_the_forward_mask(void **state) {
    const char *graph = "graph (x: f32[N]) { y = Dropout(x, _, bool[] {1})"
                        "  dx = \"plait\".Gradient(y, x) backward 0  return y, dx }";
    tensors got = run(parsed("train", graph), INPUTS("f32[99] {1}"));
    expect_close(got[1], got[0], 0);
}

static void outside_training_it_costs_nothing(void **state) {
    expect_rewrite("pipeline.passes=simplify",
                   "graph (x: f32[4]) { a = Dropout(x)  b, m = Dropout(a, _, bool[] {0})"
                   "  c = Dropout(b, f32[] {0}, bool[] {1})  y = Neg(c)  return y }",
                   "graph (x: f32[4]) { y = Neg(x)  return y }");
}

static void the_mode_and_the_ratio_may_be_inputs(void **state) {
    const char *graph =
        "graph (x: f32[64], r: f32[1], t: bool[]) { y = Dropout(x, r, t)  return y }";
    tensors inputs = INPUTS("f32[64]", "f32[1] {0.9}", "bool[] {0}");
    expect_close(run(parsed("", graph), inputs)[0], inputs[0], 0);
    expect_refusal("", graph, INPUTS("f32[64]", "f32[1] {1}", "bool[] {1}"), "the ratio is 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_drops_its_ratio_and_scales_the_rest),
        TEST(masks_are_independent_between_elements_nodes_and_runs),
        TEST(the_mask_is_the_same_under_any_pipeline_and_thread_count),
        TEST(the_gradient_uses_the_forward_mask),
        TEST(outside_training_it_costs_nothing),
        TEST(the_mode_and_the_ratio_may_be_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
