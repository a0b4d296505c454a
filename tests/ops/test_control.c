/* Loops and branches: what they cost, and what the passes make of them. Their answers are checked
 * against ONNX Runtime's in tests/python/test_control_flow.py. */
#include <string.h>

#include "sdk/base/deep.h"
#include "tests/support/gradients.h"

#define CAPPED "pipeline.memory_megabytes=24"
#define SIMPLIFY "pipeline.passes=simplify"

/* `body` makes w from v, which has the type `carried`. It may read i, and x if that is captured. */
static const char *loop(const char *carried, const char *first, const char *body) {
    return formatted("graph (n: i64[], x: f32[?]) {  first = %s"
                     "  y = Loop<body=graph (i: i64[], go: bool[], v: %s, x) { %s  return go, w }>"
                     "      (n, bool[] {1}, first | x)"
                     "  return y }",
                     first, carried, body);
}

static bool gives_up(void *asked) {
    return ++*(int *)asked > 100;
}

static void an_endless_loop_can_be_cancelled(void **state) {
    plait_model *model = parsed(
        "", "graph () { y = Loop<body=graph (i: i64[], go: bool[], v: f32[]) { return go, v }>"
            "    (i64[] {9223372036854775807}, bool[] {1}, f32[] {1})  return y }");
    plait_tensor result = {.size = sizeof result};
    plait_call call = {sizeof call, .outputs = (plait_tensor *[]){&result}, .cancelled = gives_up,
                       .user = &(int){0}};
    assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
    expect_error("cancelled");
}

/* Copying the list on each append would keep 400 MB, or take as long to sweep. */
static void appending_shares_the_list(void **state) {
    plait_model *model = parsed(
        CAPPED, loop("sequence i64[]", "SequenceEmpty<dtype=7>()", "w = SequenceInsert(v, i)"));
    const plait_list *list = plait_list_of(run(model, INPUTS("i64[] {10000}", "f32[1]"))[0]);
    assert_int_equal(list->count, 10000);
    for (int64_t i = 0; i < list->count; i++)
        assert_int_equal(*(const int64_t *)list->items[i]->data, i);
}

/* Each iteration drops 256 KB, in a branch and in a loop of its own. */
static void what_a_loop_has_dropped_is_freed(void **state) {
    const char *body =
        "  w = If<then_branch=graph (v, x) {"
        "    u = Loop<body=graph (j: i64[], more: bool[], s: sequence f32[?], x) {"
        "      longer = SequenceInsert(s, x)  t = SequenceErase(longer, i64[] {0})  return more, t"
        "    }>(i64[] {8}, bool[] {1}, v | x)  return u"
        "  }, else_branch=graph (v, x) { return v }>(go | v, x)";
    plait_model *model = parsed(CAPPED, loop("sequence f32[?]", "SequenceConstruct(x, x)", body));
    tensors inputs = INPUTS("i64[] {200}", "f32[8192]");
    const plait_list *list = plait_list_of(run(model, inputs)[0]);
    assert_int_equal(list->count, 2);
    expect_close(list->items[0], inputs[1], 0);
    expect_close(list->items[1], inputs[1], 0);
}

/* The strings on the way add up to 50 MB. */
static void stacked_strings_outlive_the_sweeps(void **state) {
    plait_model *model =
        parsed(CAPPED,
               "graph (n: i64[]) {"
               "  y, all = Loop<body=graph (i: i64[], go: bool[], v: string[]) {"
               "    w = StringConcat(v, string[] {\"0123456789012345678901234\"})"
               "    number = Cast<to=8>(i)  return go, w, number }>(n, bool[] {1}, string[] {\"\"})"
               "  return y, all }");
    tensors results = run(model, INPUTS("i64[] {2000}"));
    assert_int_equal(strlen(*(const char *const *)results[0]->data), 25 * 2000);
    for (int32_t i = 0; i < 2000; i += 7)
        assert_string_equal(((const char *const *)results[1]->data)[i], formatted("%d", i));
}

static void carried_values_may_change_places(void **state) {
    plait_model *model =
        parsed("default", "graph (n: i64[]) {"
                          "  a, b = Loop<body=graph (i: i64[], go: bool[], p: i64[], q: i64[]) {"
                          "    sum = Add(p, q)  return go, q, sum"
                          "  }>(n, bool[] {1}, i64[] {0}, i64[] {1})  return a, b }");
    expect_close(run(model, INPUTS("i64[] {50}"))[0], tensor("i64[] {12586269025}"), 0);
}

static void a_body_gets_only_what_it_declares(void **state) {
    expect_refusal("", loop("f32[2]", "Neg(x)", "w = Concat<axis=0>(v, x)"),
                   INPUTS("i64[] {2}", "f32[2]"),
                   "input 2 of its graph is float32[2], but is given");
}

static void a_weight_of_both_branches_is_packed_once(void **state) {
    plait_model *model = parsed(
        "default", "graph (c: bool[], x: f32[3,32]) {  w = Neg(f32[32,32] random)"
                   "  y = If<then_branch=graph (x, w) { p = MatMul(x, w)  return p },"
                   "         else_branch=graph (x, w) { q = Relu(x)  p = MatMul(q, w)  return p }"
                   "  >(c | x, w)  return y }");
    expect_steps(model, INPUTS("bool[] {1}", "f32[3,32]"), "ops(If) gemm(MatMul)");
    run(model, INPUTS("bool[] {0}", "f32[3,32]"));
    plait_counters counters = {.size = sizeof counters};
    plait_model_counters(model, &counters);
    assert_int_equal(counters.weights_packed, 1);
}

static void a_loop_loses_what_it_need_not_pass(void **state) {
    expect_rewrite(SIMPLIFY,
                   "graph (n: i64[], x: f32[2], z: f32[2]) {"
                   "  a, b, c, all = Loop<body=graph (i: i64[], go: bool[], p: f32[2], q: f32[2],"
                   "                                  r: f32[2], unread) {"
                   "    s = Add(p, q)  t = Mul(s, r)  same = Identity(p)  return go, same, t, r, s"
                   "  }>(n, bool[] {1}, x, z, f32[2] {3, 4} | z)  return a, b }",
                   "graph (n: i64[], x: f32[2], z: f32[2]) {"
                   "  b = Loop<body=graph (i: i64[], go: bool[], q: f32[2], p) {"
                   "    s = Add(p, q)  t = Mul(s, f32[2] {3, 4})  return go, t"
                   "  }>(n, bool[] {1}, z | x)  return a = x, b }");
}

static void a_body_learns_the_shapes_that_stay(void **state) {
    expect_rewrite(SIMPLIFY,
                   "graph (n: i64[], x: f32[N,2,3]) {"
                   "  y = Loop<body=graph (i: i64[], go: bool[], v: f32[...]) {"
                   "    w = Concat<axis=1>(v, v)  return go, w }>(n, bool[] {1}, x)  return y }",
                   "graph (n: i64[], x: f32[N,2,3]) {"
                   "  y = Loop<body=graph (i: i64[], go: bool[], v: f32[N,?,3]) {"
                   "    w = Concat<axis=1>(v, v)  return go, w }>(n, bool[] {1}, x)  return y }");
}

static void known_items_are_plain_tensors(void **state) {
    expect_rewrite(SIMPLIFY,
                   "graph (x: f32[5,N]) {  s = SplitToSequence(x, i64[] {2})"
                   "  y = SequenceAt(s, i64[] {-1})  n = SequenceLength(s)  return y, n }",
                   "graph (x: f32[5,N]) {  a, b, y = Split(x, i64[3] {2, 2, 1})"
                   "  n = i64[] {3}  return y, n }");
    expect_rewrite(SIMPLIFY,
                   "graph (x: f32[2]) { o = Optional(x)  y = OptionalGetElement(o)"
                   "  has = OptionalHasElement(o)  return y, has }",
                   "graph (x: f32[2]) { has = bool[] {1}  return y = x, has }");
}

static void a_scan_has_gradients_along_any_course(void **state) {
    static const char *const courses[] = {
        "", "scan_input_axes=[-1], scan_input_directions=[1], scan_output_axes=[1, 0],",
        "scan_output_directions=[1, 0],"};
    for (int32_t i = 0; i < PLAIT_COUNT(courses); i++)
        expect_gradients(
            formatted("graph (s: f64[3], x: f64[3,3], w: f64[3]) {"
                      "  n, last, all, unused = Scan<%s num_scan_inputs=1,"
                      "    body=graph (k: i64[], h: f64[3], slice: f64[3], w) {"
                      "      m = Mul(h, slice)  a = Add(m, w)  next = Tanh(a)  return k, next, m, a"
                      "  }>(i64[] {1}, s, x | w)  return last, all }",
                      courses[i]),
            NULL);
}

static void a_gradient_through_a_loop_or_a_list_is_refused(void **state) {
    const char *ask = "dx = \"plait\".Gradient(y, x) backward 0  return dx }";
    expect_refusal("train",
                   formatted("graph (x: f32[2], at: i64[]) { s = SequenceConstruct(x, x)"
                             "  y = SequenceAt(s, at)  %s",
                             ask),
                   NULL, "the operator SequenceAt has no gradient");
    expect_refusal(
        "train",
        formatted("graph (x: f32[2], n: i64[]) {"
                  "  y = Loop<body=graph (i: i64[], go: bool[], v: f32[2], x) {"
                  "    w = Mul(v, x)  return go, w }>(n, bool[] {1}, f32[2] {1} | x)  %s",
                  ask),
        NULL, "the operator Loop has no gradient");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_endless_loop_can_be_cancelled),
        TEST(appending_shares_the_list),
        TEST(what_a_loop_has_dropped_is_freed),
        TEST(stacked_strings_outlive_the_sweeps),
        TEST(carried_values_may_change_places),
        TEST(a_body_gets_only_what_it_declares),
        TEST(a_weight_of_both_branches_is_packed_once),
        TEST(a_loop_loses_what_it_need_not_pass),
        TEST(a_body_learns_the_shapes_that_stay),
        TEST(known_items_are_plain_tensors),
        TEST(a_scan_has_gradients_along_any_course),
        TEST(a_gradient_through_a_loop_or_a_list_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
