/* The gradients of products and of attention: against finite differences, and in their kernels. */
#include <string.h>

#include "tests/support/gradients.h"

#define TRAINED                                                                                    \
    "pipeline.passes=infer simplify grad simplify gemm fuser_cpu memory;"                          \
    "pipeline.kernels=views gemm ops; fuser_cpu.compiler=tcc"
#define TOLERANCE 2e-5

/* `graph` has a @ for the dtype of each float. */
static const char *in_dtype(const char *graph, const char *dtype) {
    const char *mark = strchr(graph, '@');
    return mark
               ? formatted("%.*s%s%s", (int)(mark - graph), graph, dtype, in_dtype(mark + 1, dtype))
               : graph;
}

static void check(const char *graph) {
    expect_gradients(in_dtype(graph, "f64"), NULL);
    expect_gradients_like_reference(TRAINED, in_dtype(graph, "f32"), NULL, TOLERANCE);
}

static int32_t count_steps(const plait_report *plan, const char *op) {
    int32_t count = 0;
    for (int32_t i = 0; i < plan->n_steps; i++)
        for (const char *const *name = plan->steps[i]->ops; *name; name++)
            count += plan->steps[i]->phase == PLAIT_BACKWARD && strcmp(*name, op) == 0;
    return count;
}

/* ---- Products */

static void matmul_sums_over_every_broadcast(void **state) {
    const char *shapes[] = {"4", "3,4", "1,3,4", "2,3,4", "3,1,3,4", "1,1,3,4"};
    const char *others[] = {"4", "4,5", "1,4,5", "2,4,5", "3,1,4,5", "1,1,4,1"};
    for (int32_t i = 0; i < PLAIT_COUNT(shapes); i++)
        for (int32_t j = 0; j < PLAIT_COUNT(others); j++)
            check(formatted("graph (a: @[%s], b: @[%s]) { y = MatMul(a, b) return y }", shapes[i],
                            others[j]));
}

static void a_transposed_factor_gets_its_gradient(void **state) {
    check("graph (x: @[2,3,4], w: @[5,4]) { t = Transpose(w)  y = MatMul(x, t) return y }");
    check("graph (x: @[2,4,3], w: @[4,5]) { t = Transpose(w)  y = MatMul(t, x) return y }");
    check("graph (q: @[2,3,4], k: @[5,2,4]) { t = Transpose<perm=[1,2,0]>(k)  y = MatMul(q, t)"
          "  return y }");
}

static void a_batch_that_turns_out_to_be_1_is_summed(void **state) {
    const char *graph = "graph (a: f64[A,M,K], b: f64[B,K,N]) { y = MatMul(a, b) return y }";
    expect_gradients(graph, INPUTS("f64[1,2,3]", "f64[4,3,2]"));
    expect_gradients(graph, INPUTS("f64[4,2,3]", "f64[1,3,2]"));
    expect_gradients(graph, INPUTS("f64[2,0,3]", "f64[2,3,2]"));
}

static void gemm_takes_every_attribute(void **state) {
    const char *addends[] = {"", "5", "3,1", "3,5"};
    for (int32_t i = 0; i < 16; i++)
        check(formatted("graph (a: @[%s], b: @[%s], c: @[%s]) {"
                        "  y = Gemm<transA=%d, transB=%d%s>(a, b, c) return y }",
                        i & 1 ? "4,3" : "3,4", i & 2 ? "5,4" : "4,5", addends[i / 4], i & 1,
                        i >> 1 & 1, i % 3 ? ", alpha=0.5, beta=-2.0" : ""));
}

static void a_weight_under_a_batch_takes_one_product(void **state) {
    const char *graph = "graph (x: f32[B,T,24], w: f32[24,40]) { y = MatMul(x, w) return y }";
    tensors inputs = INPUTS("f32[5,90,24]", "f32[24,40]");
    const plait_report *plan = report(differentiated(TRAINED, graph), inputs);
    assert_int_equal(count_steps(plan, "Gemm"), 1);
    assert_int_equal(count_steps(plan, "ReduceSum") + count_steps(plan, "SumTo"), 0);
    expect_gradients_like_reference(TRAINED, graph, inputs, TOLERANCE);
}

static void a_weight_with_many_uses_has_no_add_steps(void **state) {
    const char *steps = "";
    for (int i = 0; i < 12; i++)
        steps = formatted("%s  p%d = MatMul(h%d, w)  h%d = Tanh(p%d)", steps, i, i, i + 1, i);
    const char *graph = formatted("graph (h0: f32[7,9], w: f32[9,9]) { %s return h12 }", steps);
    assert_int_equal(count_steps(report(differentiated(TRAINED, graph), NULL), "Add"), 0);
    expect_gradients_like_reference(TRAINED, graph, NULL, 1e-4);
}

/* ---- The operators Attention and RotaryEmbedding */

static void attention_is_differentiated_in_every_form(void **state) {
    check("graph (q: @[2,4,3,2], k: @[2,2,5,2], v: @[2,2,5,3], m: @[3,5]) {"
          "  y = Attention<softcap=2.0>(q, k, v, m) return y }");
    check(
        "graph (q: @[2,3,4], k: @[2,3,4], v: @[2,3,6], j: @[2,2,2,2], u: @[2,2,2,3]) {"
        "  y, a, b, s = Attention<q_num_heads=2, kv_num_heads=2, is_causal=1,"
        "                         qk_matmul_output_mode=3>(q, k, v, _, j, u) return y, a, b, s }");
}

static void a_query_that_sees_no_key_gives_no_nan(void **state) {
    check("graph (q: @[1,2,2,3], k: @[1,2,3,3], v: @[1,2,3,3]) {"
          "  y = Attention(q, k, v, bool[2,3] {0, 0, 0, 1, 0, 1}) return y }");
}

static void rotary_embedding_is_differentiated_in_every_form(void **state) {
    check("graph (x: @[2,2,3,4], c: @[2,3,2], s: @[2,3,2]) { y = RotaryEmbedding(x, c, s)"
          "  return y }");
    check("graph (x: @[1,3,12], c: @[1,3,2], s: @[1,3,2]) { y = RotaryEmbedding<num_heads=2,"
          "  interleaved=1, rotary_embedding_dim=4>(x, c, s) return y }");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(matmul_sums_over_every_broadcast),
        TEST(a_transposed_factor_gets_its_gradient),
        TEST(a_batch_that_turns_out_to_be_1_is_summed),
        TEST(gemm_takes_every_attribute),
        TEST(a_weight_under_a_batch_takes_one_product),
        TEST(a_weight_with_many_uses_has_no_add_steps),
        TEST(attention_is_differentiated_in_every_form),
        TEST(a_query_that_sees_no_key_gives_no_nan),
        TEST(rotary_embedding_is_differentiated_in_every_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
