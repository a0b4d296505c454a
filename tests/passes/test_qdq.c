/* The edges of qdq's rules: where a quantised axis goes, and what is left in float, and why. */
#include <string.h>

#include "tests/quant/images.h"

#define QDQ "pipeline.passes=qdq"

/* Axis 1 has a scale for each of its 3 slices, as could any other. */
static const char *moved_by(const char *node) {
    return formatted("graph (x: i8[3,3,3,3]) {"
                     "  d = DequantizeLinear<axis=1>(x, f32[3] {1, 0.5, 4}, i8[3] {0, 9, -5})"
                     "  y = %s  return y }",
                     node);
}

static void scales_follow_their_axis_through_a_move(void **state) {
    expect_exact(moved_by("Transpose<perm=[1,2,3,0]>(d)"), NULL,
                 "host(copy) ops(DequantizeLinear)");
    expect_exact(moved_by("Transpose(d)"), NULL, "host(copy) ops(DequantizeLinear)");
    expect_exact(moved_by("Gather(d, i64[2,1] {2, 0})"), NULL, "ops(Gather) ops(DequantizeLinear)");
}

static void expect_left_alone(const char *graph) {
    expect_rewrite(QDQ, graph, graph);
}

static void a_move_that_mixes_the_scales_is_left_alone(void **state) {
    expect_left_alone(moved_by("Reshape(d, i64[2] {9, 9})"));
    expect_left_alone(moved_by("Slice(d, i64[1] {1}, i64[1] {3}, i64[1] {1})"));
}

static void a_pool_that_may_see_only_padding_is_left_alone(void **state) {
    static const char *const windows[] = {"pads=[2,0]", "pads=[1,1], dilations=[2]"};
    for (int32_t i = 0; i < PLAIT_COUNT(windows); i++)
        expect_left_alone(formatted("graph (x: u8[1,1,1]) { d = DequantizeLinear(x, f32[] {2})"
                                    "  y = MaxPool<kernel_shape=[2], %s>(d)  return y }",
                                    windows[i]));
}

static bool keep_reason(void *reason, const plait_event *event) {
    if (event->kind == PLAIT_EVENT_EXPLANATION && strcmp(event->name, "qdq") == 0)
        *(const char **)reason = formatted("%s", event->reason);
    return true;
}

/* `a` and `b` are the arguments of a DequantizeLinear each, with its attributes. */
static void expect_float(const char *op, const char *inputs, const char *a, const char *b,
                         const char *why) {
    const char *graph = formatted("graph (%s) { a = DequantizeLinear%s  b = DequantizeLinear%s"
                                  "  y = %s(a, b)  return y }",
                                  inputs, a, b, op);
    const char *reason = "";
    plait_config *config = config_with(QDQ);
    config->on_event = keep_reason;
    config->user = (void *)&reason;
    kept(plait_model_parse(graph, config));
    if (!strstr(reason, why))
        fail_msg("the reason is '%s', which lacks '%s'", reason, why);
    expect_left_alone(graph);
}

#define WHOLE(name) "(" #name ", f32[] {2})"

static void a_product_that_integers_would_get_wrong_stays_in_float(void **state) {
    expect_float("MatMul", "x: i16[2,2], w: i8[2,2]", WHOLE(x), WHOLE(w), "needs 8-bit integers");
    expect_float("MatMul", "x: i8[2,2], w: i8[2,2]", WHOLE(x), "<axis=0>(w, f32[2] {1, 2})",
                 "one for B or each of its columns");
    expect_float("MatMul", "x: u8[1,33026], w: u8[33026,1]", WHOLE(x), WHOLE(w), "might overflow");
}

static void so_does_such_a_convolution(void **state) {
    const char *weights = "(i8[2,2,1] {3}, f32[] {2})";
    expect_float("Conv", "x: i8[1,2,4]", "(x, f32[] {inf})", weights, "by constant scales");
    expect_float("Conv", "x: i8[1,2,4]", "(x, f32[2] {1, 2})", weights, "one scale for the image");
    expect_float("Conv", "x: i8[1,2,4], w: i8[2,2,1]", WHOLE(x), WHOLE(w), "constant weights");
    expect_float("Conv", "x: u8[1,33026,1]", WHOLE(x), "(u8[1,33026,1] {255}, f32[] {2})",
                 "might overflow");
}

static void the_deepest_integer_product_holds_the_largest_sum(void **state) {
    const char *graph = "graph (x: u8[1,33025], w: u8[33025,1]) {"
                        "  a = DequantizeLinear(x, f32[] {1})  b = DequantizeLinear(w, f32[] {1})"
                        "  y = MatMul(a, b)  return y }";
    plait_model *model = parsed(QUANT, graph);
    tensors inputs = INPUTS("u8[1,33025] {255}", "u8[33025,1] {255}");
    assert_string_equal(report(model, inputs)->steps[0]->ops[0], "MatMulInteger");
    expect_close(run(model, inputs)[0], tensor("f32[1,1] {2147450625}"), 0);
}

static void the_contrib_spelling_is_the_standard_operator(void **state) {
    const char *graph = "graph (x: f32[2,2]) { s = f32[2] {0.5, 2}"
                        "  q = \"com.microsoft\".QuantizeLinear<axis=0>(x, s, i8[2] {0, 9})"
                        "  y = \"com.microsoft\".DequantizeLinear(q, s)  return q, y }";
    static const char *const pipelines[] = {"pipeline.load=contrib", QDQ "; pipeline.load=contrib"};
    for (int32_t i = 0; i < PLAIT_COUNT(pipelines); i++) {
        tensors got = run(parsed(pipelines[i], graph), INPUTS("f32[2,2] {1, -99, 5, 8}"));
        expect_close(got[0], tensor("i8[2,2] {2, -128, 11, 13}"), 0);
        expect_close(got[1], tensor("f32[2,2] {1, -256, 5.5, 26}"), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(scales_follow_their_axis_through_a_move),
        TEST(a_move_that_mixes_the_scales_is_left_alone),
        TEST(a_pool_that_may_see_only_padding_is_left_alone),
        TEST(a_product_that_integers_would_get_wrong_stays_in_float),
        TEST(so_does_such_a_convolution),
        TEST(the_deepest_integer_product_holds_the_largest_sum),
        TEST(the_contrib_spelling_is_the_standard_operator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
