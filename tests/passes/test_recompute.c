/* Which values the backward pass computes again. */
#include "tests/support/gradients.h"

#define RECOMPUTE "pipeline.passes=recompute"

/* `forward` leads from x, a computed value, to s and y. */
static const char *graph_with(const char *forward, const char *backward) {
    return formatted("graph (a: f32[9,40], g: f32[9,40]) { x = Softmax(a)  %s  %s  return y, d }",
                     forward, backward);
}

static void expect_unchanged(const char *forward, const char *backward) {
    expect_rewrite(RECOMPUTE, graph_with(forward, backward), graph_with(forward, backward));
}

static void a_value_is_not_kept_beside_its_source(void **state) {
    const char *forward = "h = Mul(x, x)  s = Sigmoid(h)  y = Mul(s, x)";
    expect_rewrite(RECOMPUTE,
                   graph_with(forward, "p = Mul(g, x) backward 0  q = Mul(p, s) backward 0"
                                       "  d = Add(q, s) backward 0"),
                   graph_with(forward, "p = Mul(g, x) backward 0  i = Mul(x, x) backward 0"
                                       "  t = Sigmoid(i) backward 0  q = Mul(p, t) backward 0"
                                       "  d = Add(q, t) backward 0"));
}

static void a_small_operand_is_kept_instead(void **state) {
    const char *forward = "m = ReduceMean(x, i64[1] {1})  r = Sqrt(m)  s = Mul(x, r)  y = Neg(s)";
    expect_rewrite(RECOMPUTE,
                   graph_with(forward, "p = Mul(g, x) backward 0  d = Mul(p, s) backward 0"),
                   graph_with(forward, "p = Mul(g, x) backward 0  t = Mul(x, r) backward 0"
                                       "  d = Mul(p, t) backward 0"));
}

static void a_value_stays_if_its_source_would_have_to(void **state) {
    expect_unchanged("s = Sigmoid(x)  y = Neg(s)", "d = Mul(g, s) backward 0");
}

static void a_value_stays_if_it_has_two_large_sources(void **state) {
    expect_unchanged("s = Mul(x, a)  y = Neg(s)",
                     "p = Mul(a, x) backward 0  d = Mul(p, s) backward 0");
}

static void a_value_stays_if_it_is_slow_or_would_be_stored_anyway(void **state) {
    expect_unchanged("s = Sin(x)  y = Neg(s)",
                     "p = Mul(g, x) backward 0  d = Mul(p, s) backward 0");
    expect_unchanged("s = Exp(x)  y = Neg(s)",
                     "p = Mul(g, x) backward 0  d = Gemm<transA=1>(p, s) backward 0");
}

static void the_gradient_of_a_spelt_out_gelu_is_one_loop(void **state) {
    const char *graph =
        "graph (a: f32[7,9], w: f32[9,33]) { x = MatMul(a, w)  h = Mul(x, f32[] {0.5})"
        "  c = Pow(x, f32[] {3})  m = Mul(c, f32[] {0.044715})  n = Add(x, m)"
        "  u = Mul(n, f32[] {0.7978846})  t = Tanh(u)  p = Add(t, f32[] {1})  y = Mul(h, p)"
        "  z = Gemm<transB=1>(y, w) return z }";
    const plait_report *plan = report(differentiated("train", graph), NULL);
    int32_t loops = 0;
    for (int32_t i = 0; i < plan->n_steps; i++)
        loops += plan->steps[i]->phase == PLAIT_BACKWARD && plan->steps[i]->source &&
                 plan->steps[i]->output.dims[1] == 33;
    assert_int_equal(loops, 1);
    expect_gradients_like_reference("train", graph, NULL, 2e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_value_is_not_kept_beside_its_source),
        TEST(a_small_operand_is_kept_instead),
        TEST(a_value_stays_if_its_source_would_have_to),
        TEST(a_value_stays_if_it_has_two_large_sources),
        TEST(a_value_stays_if_it_is_slow_or_would_be_stored_anyway),
        TEST(the_gradient_of_a_spelt_out_gelu_is_one_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
