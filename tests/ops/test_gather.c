/* The gradients of the gathers. */
#include "tests/support/gradients.h"

static void expect_gather(const char *node, const char *data, const char *indices) {
    expect_gradients(
        formatted("graph (x: f64[%s]) { i = %s  y = %s(x, i)  return y }", data, indices, node),
        NULL);
}

static void repeated_and_negative_indices_add_up(void **state) {
    expect_gather("Gather", "5,3", "i64[2,3] {2, 0, 2, -3, -1, 4}");
    expect_gather("Gather<axis=1>", "2,4,3", "i32[3] {3, -1, 0}");
    expect_gather("Gather<axis=-1>", "2,4", "i64[] {-2}");
    expect_gather("GatherElements", "3,3", "i64[4,2] {0, 1, 0, -2, -3, 2, 1, 1}");
    expect_gather("GatherElements<axis=-1>", "3,2,4", "i32[2,1,3] {3, -1, 0, 1, 1, 1}");
    expect_gather("GatherND", "3,2,2", "i64[3,2] {2, 1, -1, -1, 0, 0}");
    expect_gather("GatherND<batch_dims=1>", "2,3,2", "i64[2,2,1] {1, -2, 0, 2}");
}

static void sizes_may_be_symbolic_or_zero(void **state) {
    const char *graph = "graph (x: f64[N,M], i: i64[K]) { y = Gather(x, i)  return y }";
    expect_gradients(graph, INPUTS("f64[4,2]", "i64[3] {3, 1, 3}"));
    expect_gradients(graph, INPUTS("f64[4,2]", "i64[0]"));
}

static const char *const SUMS =
    "graph (dy: %s[K,%d], i: i64[K]) {"
    "  dx = \"plait\".GatherGradient(dy, i, i64[2] {2, %d})  return dx }";

static void half_floats_are_rounded_only_once(void **state) {
    plait_model *model = parsed("", formatted(SUMS, "f16", 1, 1));
    expect_close(run(model, INPUTS("f16[4096,1] {1}", "i64[4096] {1}"))[0],
                 tensor("f16[2,1] {0, 4096}"), 0);
}

static void the_threads_change_no_bit(void **state) {
    tensors inputs = INPUTS("f32[3000,70]", "i64[3000]");
    const plait_tensor *results[2];
    for (int threads = 1; threads <= 2; threads++) {
        plait_config *config = config_with("");
        config->threads = threads;
        plait_model *model = kept(plait_model_parse(formatted(SUMS, "f32", 70, 70), config));
        results[threads - 1] = run(model, inputs)[0];
    }
    expect_close(results[0], results[1], 0);
}

static void what_does_not_fit_is_refused(void **state) {
    expect_refusal("", formatted(SUMS, "f32", 3, 3), INPUTS("f32[1,3]", "i64[1] {2}"),
                   "index 2 is out of range");
    expect_refusal("", formatted(SUMS, "f32", 3, 4), INPUTS("f32[1,3]", "i64[1]"),
                   "but must have the shape of");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(repeated_and_negative_indices_add_up), TEST(sizes_may_be_symbolic_or_zero),
        TEST(half_floats_are_rounded_only_once),    TEST(the_threads_change_no_bit),
        TEST(what_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
