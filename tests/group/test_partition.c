/* The partition pass, with its default property and its nested plans. */
#include <stdlib.h>

#include "tests/support/support.h"

#define BY_NAME "pipeline.passes=infer partition; partition.ops=Add Exp Neg Relu Reshape"

static void expect_groups(const char *settings, const char *graph, const char *steps) {
    expect_steps(parsed(settings, graph), NULL, steps);
    expect_like_reference(settings, graph, NULL, 0);
}

static void a_value_crosses_a_boundary_once_in_each_direction(void **state) {
    expect_rewrite(BY_NAME,
                   "graph (x: f32[4], z: f32[4]) { a = Add(z, x)  b = Add(a, z)"
                   "  c = Mul(a, a)  y = Mul(c, b)  return y }",
                   "graph (x: f32[4], z: f32[4]) {"
                   "  a, b = group<provider=\"partition\", body=graph (p, q) {"
                   "    s = Add(p, q)  t = Add(s, p)  return s, t }>(z, x)"
                   "  c = Mul(a, a)  y = Mul(c, b)  return y }");
}

static void a_path_that_leaves_and_returns_splits_the_group(void **state) {
    expect_groups(BY_NAME, "graph (x: f32[9]) { a = Exp(x)  b = Tanh(a)  y = Add(a, b)  return y }",
                  "partition(Exp) ops(Tanh) partition(Add)");
}

static void groups_that_would_need_each_other_are_not_both_made(void **state) {
    expect_groups(BY_NAME,
                  "graph (x: f32[4], z: f32[4]) { p = Relu(x)  q = Neg(z)  cp = Tanh(p)"
                  "  cq = Abs(q)  a = Add(p, cq)  b = Add(q, cp)  return a, b }",
                  "partition(Neg) ops(Abs) partition(Relu Add) ops(Tanh) partition(Add)");
}

static void an_operand_that_is_computed_later_does_not_stop_a_group(void **state) {
    expect_groups(BY_NAME,
                  "graph (x: f32[4]) { a = Exp(x)  b = Tanh(x)  c = Abs(b)  s = Add(a, c)"
                  "  y = Relu(s)  return y }",
                  "ops(Tanh) ops(Abs) partition(Exp Add Relu)");
}

static void properties_apply_in_the_order_given(void **state) {
    const char *graph = "graph (x: f32[4,8]) { w = f32[8,8] random  m = MatMul(x, w)"
                        "  t = Tanh(m)  y = Neg(t)  return y }";
    const char *settings = "pipeline.passes=infer partition; partition.ops=Tanh Neg";
    expect_steps(parsed(formatted("%s; partition.property=mkldnn default", settings), graph), NULL,
                 "mkldnn(MatMul Tanh) partition(Neg)");
    expect_steps(parsed(formatted("%s; partition.property=default mkldnn", settings), graph), NULL,
                 "ops(MatMul) partition(Tanh Neg)");
}

static void a_nested_plan_follows_changing_and_fed_shapes(void **state) {
    const char *graph = "graph (x: f32[N], s: i64[2]) { a = Neg(x)  r = Reshape(a, s)"
                        "  e = Exp(r)  y = Tanh(e)  return y, a }";
    expect_like_reference(BY_NAME, graph, INPUTS("f32[12]", "i64[2] {-1, 4}"), 0);
    expect_like_reference(BY_NAME, graph, INPUTS("f32[0]", "i64[2] {0, 4}"), 0);
}

static void random_graphs_keep_their_answers(void **state) {
    static const char *const ops[] = {"Add", "Add", "Sub"};
    for (unsigned seed = 0; seed < 40; seed++) {
        unsigned dice = seed;
        const char *body = "v1 = Neg(v0)  v2 = Tanh(v0)  v3 = Relu(v0)";
        for (int32_t i = 4; i < 30; i++) {
            const char *op = ops[rand_r(&dice) % 3];
            int32_t left = i - 1 - rand_r(&dice) % 4, right = i - 1 - rand_r(&dice) % 4;
            body = formatted("%s  v%d = %s(v%d, v%d)", body, i, op, left, right);
        }
        const char *graph = formatted("graph (v0: f32[3]) { %s  return v29, v20, v11 }", body);
        expect_like_reference(BY_NAME, graph, NULL, 0);
    }
}

static void it_needs_shapes_and_a_plugin_that_has_a_property(void **state) {
    const char *graph = "graph (x: f32[4]) { y = Neg(x)  return y }";
    expect_refusal("pipeline.passes=partition", graph, NULL, "shapes");
    expect_refusal("pipeline.passes=infer partition; partition.property=ops", graph, NULL,
                   "ops, which offers none");
}

static void a_group_may_size_its_own_result(void **state) {
    const char *settings = "pipeline.passes=infer partition; partition.ops=Relu NonZero";
    const char *graph = "graph (x: f32[4]) { r = Relu(x)  y = NonZero(r)  return y }";
    plait_model *model = parsed(settings, graph);
    expect_steps(model, NULL, "partition(Relu NonZero)");
    expect_close(run(model, INPUTS("f32[4] {-1, 2, 0, 3}"))[0], tensor("i64[1,2] {1, 3}"), 0);
    expect_close(run(model, INPUTS("f32[4] {1, 2, 3, 0}"))[0], tensor("i64[1,3] {0, 1, 2}"), 0);
}

static void a_sequence_stays_outside_every_group(void **state) {
    expect_groups("pipeline.passes=infer partition; partition.ops=Neg SequenceConstruct SequenceAt",
                  "graph (x: f32[4]) { a = Neg(x)  s = SequenceConstruct(x, a)"
                  "  y = SequenceAt(s, i64[] {1})  return y }",
                  "partition(Neg) ops(SequenceConstruct) ops(SequenceAt)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_value_crosses_a_boundary_once_in_each_direction),
        TEST(a_path_that_leaves_and_returns_splits_the_group),
        TEST(groups_that_would_need_each_other_are_not_both_made),
        TEST(an_operand_that_is_computed_later_does_not_stop_a_group),
        TEST(properties_apply_in_the_order_given),
        TEST(a_nested_plan_follows_changing_and_fed_shapes),
        TEST(random_graphs_keep_their_answers),
        TEST(it_needs_shapes_and_a_plugin_that_has_a_property),
        TEST(a_group_may_size_its_own_result),
        TEST(a_sequence_stays_outside_every_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
