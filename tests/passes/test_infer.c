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

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_demand_travels_back_through_a_chain),
        TEST(what_comes_back_goes_forward_again),
        TEST(a_broadcast_demands_no_size),
        TEST(a_demand_leaves_a_group),
        TEST(a_demand_stays_in_a_branch),
        TEST(a_conflict_names_the_node_and_both_sides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
