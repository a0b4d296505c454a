/* The graph's text form. */
#include <string.h>

#include "tests/support/support.h"

static const char *printed(const char *graph, uint32_t flags) {
    char *text = plait_graph_print(plait_model_graph(parsed("", graph)), flags);
    assert_non_null(text);
    const char *copy = formatted("%s", text);
    plait_free(text);
    return copy;
}

static void a_printed_graph_parses_back_to_itself(void **state) {
    const char *once = printed("graph (x: f32[N,4], \"odd \\\"name\\x0a\": f16[]) {"
                               "  w = parameter f32[4,2] {1, 2.5, -0, nan, inf, -inf, 1e-40, 0.1}"
                               "  m: f32[N,2] = MatMul(x, w) @\"layer/1\""
                               "  a, b = Split<axis=1, num_outputs=2>(m)"
                               "  c = Clip(a, _, f32[] {6}) backward 3"
                               "  g = group<provider=\"other\", scale=[1.0, 2], body=graph (p, q) {"
                               "    s = Add(p, q)  r = LeakyRelu<alpha=2.0>(s)  return r }>(b, c)"
                               "  f = Reshape(g, i64[1] {-1})"
                               "  return f, again = f, big = u64[2] {18446744073709551615, 1} }",
                               PLAIT_PRINT_TYPES);
    assert_string_equal(printed(once, PLAIT_PRINT_TYPES), once);
    assert_non_null(strstr(once, "{1, 2.5, -0, nan, inf, -inf, 9.99995e-41, 0.1}"));
    assert_non_null(strstr(once, "f: f32[N] = Reshape"));
    assert_non_null(strstr(once, "18446744073709551615"));
}

static void defaults_are_filled_in(void **state) {
    assert_string_equal(printed("graph (x: f32[2]) { y = Softmax(x) return y }", 0),
                        "graph (x: f32[2]) {\n  y = Softmax<axis=-1>(x)\n  return y\n}\n");
}

static void numbering_hides_names(void **state) {
    expect_rewrite("", "graph (x: f32[2]) { c = f32[2] {3, 3}  y = Add(x, c)  return y }",
                   "graph (a: f32[2]) { b = Add(a, f32[2] {3})  return out = b }");
}

static void text_as_people_type_it_reads_like_clean_text(void **state) {
    expect_rewrite("",
                   "\xEF\xBB\xBF"
                   "graph () {\r\n  return f32[2] {.5, 1E-1}\r\n}\r\n",
                   "graph () { return f32[2] {0.5, 0.1} }");
}

static void a_mistake_names_its_line(void **state) {
    static const char *const cases[][2] = {
        {"y = Neg(ghost) return y }", "line 2: 'ghost' is not defined"},
        {"x = Neg(x) return x }", "'x' is defined twice"},
        {"y = Frob(x) return y }", "line 2: no plugin of the pipeline defines the operator Frob"},
        {"y = Neg<k=1>(x) return y }", "takes no attribute 'k'"},
        {"y = Softmax<axis=\"1\">(x) return y }", "is a string, but must be an integer"},
        {"y = Add(x) return y }", "it has 1 input, but takes 2"},
        {"y: f32[3] = Neg(x) return y }", "float32[2] on one side and float32[3] on the other"},
        {"y = f32[3] {1, 2} return y }", "one element or all"},
        {"y = f32[4611686018427387904,4] {1} return y }", "past the limit"},
        {"y = Neg(\"x) return y }", "a string is not closed"},
        {"y = i8[1] {128} return y }", "an integer that its dtype can hold"},
        {"y = u64[1] {-1} return y }", "an integer that its dtype can hold"},
        {"y = i64[1] {9223372036854775808} return y }", "an integer that its dtype can hold"},
        {"y = string[] {\"a\\nb\"} return y }", "an escape other than"},
        {"y = string[] {\"a\\x00b\"} return y }", "holds a NUL"},
        {"y = Neg(x", "line 2: expected ','"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        expect_refusal("", formatted("graph (x: f32[2]) {\n%s", cases[i][0]), NULL, cases[i][1]);
}

static void deep_nesting_is_refused(void **state) {
    const char *text = "graph (x: f32[2]) {";
    for (int i = 0; i < 100; i++)
        text = formatted("%s y = group<provider=\"p\", body=graph (x) {", text);
    expect_refusal("", text, NULL, "nested past the limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_printed_graph_parses_back_to_itself),
        TEST(defaults_are_filled_in),
        TEST(numbering_hides_names),
        TEST(a_mistake_names_its_line),
        TEST(deep_nesting_is_refused),
        TEST(text_as_people_type_it_reads_like_clean_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
