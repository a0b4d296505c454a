/* What infer learns of a value from the nodes that read it. */
#include <string.h>

#include "tests/support/support.h"

/* In each body, x starts as a float32 matrix of unknown sizes, and cond is at hand. */
static const char *graph_with(const char *body) {
    return formatted("graph (data: f32[12], target: i64[2], cond: bool[]) {"
                     "  x = Reshape(data, target)  %s  return y }",
                     body);
}

static void expect_type(const char *settings, const char *body, const char *typed_value) {
    plait_model *model = parsed(formatted("pipeline.passes=%s", settings), graph_with(body));
    char *printed = plait_model_print_optimised(model, NULL, PLAIT_PRINT_TYPES);
    assert_non_null(printed);
    const char *text = formatted("%s", printed);
    plait_free(printed);
    if (!strstr(text, typed_value))
        fail_msg("no '%s' in\n%s", typed_value, text);
}

static void a_demand_travels_back_through_a_chain(void **state) {
    const char *body = "a = Neg(x)  t = Transpose(a)  y = MatMul(t, f32[3,5] {1})";
    expect_type("infer", body, "x: f32[3,?");
    expect_type("infer; infer.rounds=0", body, "x: f32[?");
}

static void what_comes_back_goes_forward_again(void **state) {
    expect_type("infer", "m = MatMul(f32[5,3] {1}, x)  n = MatMul(x, f32[4,5] {1})  y = Exp(x)",
                "y: f32[3,4]");
}

static void a_broadcast_demands_no_size(void **state) {
    expect_type("infer", "y = Add(x, f32[3,4] {1})", "x: f32[?");
}

static void a_demand_leaves_a_group(void **state) {
    expect_type("infer",
                "y = group<provider=\"ops\", body=graph (p) {"
                "  m = MatMul(f32[5,3] {1}, p)  return m }>(x)",
                "x: f32[3,?");
}

static void a_demand_stays_in_a_branch(void **state) {
    const char *body = "y = If<then_branch=graph (p) { m = MatMul(f32[5,3] {1}, p)  return m },"
                       "       else_branch=graph (p) { n = Neg(p)  return n }>(cond | x)";
    expect_type("infer", body, "x: f32[?");
    expect_like_reference("pipeline.passes=infer", graph_with(body),
                          INPUTS("f32[12]", "i64[2] {2, 6}", "bool[] {0}"), 0);
}

static void a_conflict_names_the_node_and_both_sides(void **state) {
    const char *graph = graph_with("a = MatMul(f32[5,3] {1}, x) @first"
                                   "  b = MatMul(f32[5,4] {1}, x) @second  y = Add(a, b)");
    expect_refusal("pipeline.passes=infer", graph, NULL, "first");
    expect_error("[5,3]");
    expect_error("[4,?]");
}

/* In each body z has an unknown rank. Node 1 is the Reshape that makes x, and 2 is z's. */
static const char *with_unknown_z(const char *body) {
    return formatted("z = Squeeze(x)  %s", body);
}

static void a_backward_node_takes_its_forward_nodes_types(void **state) {
    const char *body =
        with_unknown_z("s = Softmax(f32[3,4] {1})  y = \"plait\".SoftmaxGradient(z, z) backward 3");
    expect_type("infer", body, "y: f32[3,4]");
    expect_type("infer", body, "z: f32[3,4]");
}

static void the_link_holds_into_and_out_of_groups(void **state) {
    const char *body = with_unknown_z(
        "s = group<provider=\"ops\", body=graph (p, q) { m = Mul(p, q)  return m }>(f32[] {1}, "
        "f32[3,4] {1})"
        "y = group<provider=\"ops\", body=graph (p) { n = Shape(p) backward 3"
        "  g = \"plait\".InputGradient<input=1>(p, n) backward 3  return g }>(z) backward 3");
    expect_type("infer", body, "y: f32[3,4]");
    expect_type("infer", body, "z: f32[3,4]");
}

static void an_unknown_forward_shape_waits_for_a_later_sweep(void **state) {
    const char *body = with_unknown_z("s = Softmax(x)  m = MatMul(f32[5,3] {1}, s)"
                                      "y = \"plait\".SoftmaxGradient(z, z) backward 3");
    expect_type("infer; infer.rounds=1", body, "y: f32[?");
    expect_type("infer", body, "y: f32[3,?");
}

static void a_mismatch_names_the_backward_and_the_forward_node(void **state) {
    const char *body = "s = Softmax(f32[3,4] {1}) @ahead"
                       "  y = \"plait\".SoftmaxGradient(%s {1}, %s {1}) @behind backward 2";
    expect_refusal("pipeline.passes=infer", graph_with(formatted(body, "f32[4,3]", "f32[4,3]")),
                   NULL,
                   "SoftmaxGradient node 'behind' gives float32[4,3] as the gradient of input 0 of "
                   "Softmax node 'ahead', which is float32[3,4]");
    expect_refusal("pipeline.passes=infer", graph_with(formatted(body, "f64[3,4]", "f64[3,4]")),
                   NULL, "'behind' gives float64[3,4]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_demand_travels_back_through_a_chain),
        TEST(what_comes_back_goes_forward_again),
        TEST(a_broadcast_demands_no_size),
        TEST(a_demand_leaves_a_group),
        TEST(a_demand_stays_in_a_branch),
        TEST(a_conflict_names_the_node_and_both_sides),
        TEST(a_backward_node_takes_its_forward_nodes_types),
        TEST(the_link_holds_into_and_out_of_groups),
        TEST(an_unknown_forward_shape_waits_for_a_later_sweep),
        TEST(a_mismatch_names_the_backward_and_the_forward_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
