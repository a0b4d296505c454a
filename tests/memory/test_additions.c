/* Additions that become requests to add. The probe's Sqrt can add, and no plain kernel can. */
#include "tests/host/probe.h"

#define SETTINGS                                                                                   \
    "pipeline.passes=memory bulk; memory.reorder=false; pipeline.kernels=views probe ops"

static void expect_plan(const char *body, const char *steps) {
    const char *graph =
        formatted("graph (x: f32[3,3]) { w = f32[3,3] {1, 2, 3, 4, 5, 6, 7, 8, 9}  %s }", body);
    expect_steps(parsed(with_probe(SETTINGS), graph), NULL, steps);
    expect_like_reference(with_probe(SETTINGS), graph, NULL, 1e-6);
}

static void every_term_of_a_chain_adds_into_the_first(void **state) {
    expect_plan("a = Exp(x)  b = Sqrt(w)  s = Add(a, b)  c = Sqrt(w)  y = Add(c, s)  return y",
                "ops(Exp) probe(Sqrt) probe(Sqrt)");
}

static void a_kernel_that_cannot_add_is_not_asked_to(void **state) {
    expect_plan("a = Sqrt(w)  b = Exp(x)  y = Add(a, b)  return y",
                "probe(Sqrt) ops(Exp) ops(Add)");
}

static void a_sum_that_is_still_needed_is_not_added_into(void **state) {
    expect_plan("a = Exp(x)  b = Sqrt(w)  y = Add(a, b)  return y, a",
                "ops(Exp) probe(Sqrt) ops(Add)");
    expect_plan("a = Exp(x)  b = Sqrt(a)  y = Add(a, b)  return y",
                "ops(Exp) probe(Sqrt) ops(Add)");
    expect_plan("a = Exp(x)  t = Transpose(a)  b = Sqrt(w)  y = Add(a, b)  z = Sin(t)  return y, z",
                "ops(Exp) probe(Sqrt) ops(Add) ops(Sin)");
    expect_plan("b = Sqrt(w)  y = Add(x, b)  return y", "probe(Sqrt) ops(Add)");
    expect_plan("a = Exp(x)  z = Sin(a)  b = Sqrt(w)  y = Add(a, b)  return y, z",
                "ops(Exp) ops(Sin) probe(Sqrt)");
}

static void a_term_that_is_still_needed_is_written(void **state) {
    expect_plan("a = Exp(x)  b = Sqrt(w)  y = Add(a, b)  return y, b",
                "ops(Exp) probe(Sqrt) ops(Add)");
}

static void views_are_seen_through_where_the_two_lie_alike(void **state) {
    expect_plan(
        "a = Exp(x)  u = Transpose(a)  b = Sqrt(w)  t = Transpose(b)  y = Add(u, t) return y",
        "ops(Exp) probe(Sqrt)");
    expect_plan("a = Exp(x)  b = Sqrt(w)  t = Transpose(b)  y = Add(a, t)  return y",
                "ops(Exp) probe(Sqrt) ops(Add)");
}

static void the_request_follows_the_sizes(void **state) {
    plait_model *model = parsed(
        with_probe(SETTINGS),
        "graph (x: f32[N], z: f32[M]) { a = Relu(x)  b = Sqrt(z)  y = Add(a, b)  return y }");
    const int sizes[][2] = {{3, 3}, {1, 3}, {3, 3}, {3, 1}, {1, 1}, {0, 0}, {5, 5}, {5, 5}};
    for (int i = 0; i < PLAIT_COUNT(sizes); i++) {
        int n = sizes[i][0];
        int m = sizes[i][1];
        tensors inputs = INPUTS(formatted("f32[%d] {%d}", n, i), formatted("f32[%d] {4}", m));
        expect_close(run(model, inputs)[0],
                     tensor(formatted("f32[%d] {%d}", PLAIT_MAX(n, m), i + 2)), 0);
    }
    assert_true(report(model, INPUTS("f32[2] {1}", "f32[2] {1}"))->steps[1]->adds);
    assert_false(report(model, INPUTS("f32[1] {1}", "f32[2] {1}"))->steps[1]->adds);
}

static void a_term_is_still_added_when_only_its_operands_change_size(void **state) {
    plait_model *model = parsed("pipeline.passes=fuser_cpu memory; memory.reorder=false;"
                                "pipeline.kernels=views ops",
                                "graph (x: f32[2,2], z: f32[N,4]) {"
                                "  a = CumSum(x, i64[] {0})  b = ReduceSum(z, i64[1] {0})"
                                "  v = Reshape(b, i64[2] {2, 2})  y = Add(a, v)  return y }");
    for (int n = 1; n < 5; n++) {
        tensors inputs = INPUTS("f32[2,2] {1, 1, 0, 0}", formatted("f32[%d,4] {2}", n));
        expect_close(run(model, inputs)[0], tensor(formatted("f32[2,2] {%d}", 1 + 2 * n)), 0);
    }
    assert_true(report(model, INPUTS("f32[2,2]", "f32[2,4]"))->steps[1]->adds);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_term_of_a_chain_adds_into_the_first),
        TEST(a_kernel_that_cannot_add_is_not_asked_to),
        TEST(a_sum_that_is_still_needed_is_not_added_into),
        TEST(a_term_that_is_still_needed_is_written),
        TEST(views_are_seen_through_where_the_two_lie_alike),
        TEST(the_request_follows_the_sizes),
        TEST(a_term_is_still_added_when_only_its_operands_change_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
