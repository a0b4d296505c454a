/* The gradients of products and of attention: against finite differences, and in their kernels. */
#include <math.h>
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
    check("graph (x: @[1,3,12], c: @[4,2], s: @[4,2]) { y = RotaryEmbedding<num_heads=2,"
          "  interleaved=1, rotary_embedding_dim=4>(x, c, s, i64[1,3] {3, 0, 3}) return y }");
}

/* ---- Attention as it is exported */

#define FUSED_BY(passes) "pipeline.passes=infer " passes "; pipeline.kernels=views gemm ops"
#define FUSED FUSED_BY("attention grad attention")

enum { Q, K, V, MASK };

/* With its heads split from the last axis. Its mask comes as a bool, and so has no gradient. */
static const char *exported(const char *hidden, const char *weights) {
    return formatted(
        "graph (q: f32[B,T,3,D], k: f32[B,S,3,D], v: f32[B,S,3,E], sees: bool[B,1,T,S]) {"
        "  h = Transpose<perm=[0,2,1,3]>(q)  t = Transpose<perm=[0,2,3,1]>(k)"
        "  u = Transpose<perm=[0,2,1,3]>(v)  a = Mul(h, f32[] {0.6})  b = Mul(t, f32[] {0.5})"
        "  mask = Where(sees, f32[] {0}, f32[] {%s})  s = MatMul(a, b)  m = Add(s, mask)"
        "  p = Softmax(m)  n = IsNaN(p)  w = %s  y = MatMul(w, u) return y }",
        hidden, weights);
}

#define GUARDED "Where(n, f32[] {0}, p)"

/* Each query sees the `window` keys up to its own. */
static tensors windowed(int queries, int keys, int key_size, int value_size, int window) {
    tensors inputs = INPUTS(
        formatted("f32[2,%d,3,%d]", queries, key_size), formatted("f32[2,%d,3,%d]", keys, key_size),
        formatted("f32[2,%d,3,%d]", keys, value_size), formatted("bool[2,1,%d,%d]", queries, keys));
    for (int i = 0; i < 2 * queries * keys; i++) {
        int age = i / keys % queries - i % keys;
        ((bool *)inputs[MASK]->data)[i] = age >= 0 && age < window;
    }
    return inputs;
}

static int32_t fused_gradients(const char *settings, const char *graph, tensors inputs) {
    expect_gradients_like_reference(settings, graph, inputs, TOLERANCE);
    return count_steps(report(differentiated(settings, graph), inputs), "AttendGradient");
}

static void attention_has_one_backward_step_at_any_size(void **state) {
    const int sizes[][4] = {{1, 1, 1, 1},   {3, 17, 5, 70}, {50, 67, 13, 17}, {101, 16, 64, 8},
                            {8, 600, 4, 4}, {0, 9, 4, 4},   {9, 0, 4, 4},     {9, 9, 0, 4}};
    const char *graph = exported("-3e38", GUARDED);
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++) {
        tensors inputs = windowed(sizes[i][0], sizes[i][1], sizes[i][2], sizes[i][3], 999);
        assert_int_equal(fused_gradients(FUSED, graph, inputs), 1);
    }
    const plait_report *plan = report(differentiated(FUSED, graph), windowed(9, 9, 4, 4, 9));
    assert_int_equal(count_steps(plan, "copy"), 0);
}

static void threads_share_a_lone_head(void **state) {
    const char *graph = "graph (q: f32[210,16], k: f32[16,99], v: f32[99,24]) { s = MatMul(q, k)"
                        "  p = Softmax(s)  y = MatMul(p, v) return y }";
    assert_int_equal(fused_gradients(FUSED, graph, NULL), 1);
}

static void keys_that_are_left_out_change_no_gradient(void **state) {
    tensors inputs = windowed(200, 200, 8, 8, 30);
    fused_gradients(FUSED, exported("-inf", GUARDED), inputs);
    ((float *)inputs[V]->data)[199 * 3 * 8] = NAN;
    fused_gradients(FUSED, exported("-inf", GUARDED), inputs);
}

static void a_row_without_keys_gives_what_the_graph_gives(void **state) {
    tensors inputs = windowed(120, 70, 4, 4, 30);
    fused_gradients(FUSED, exported("-inf", GUARDED), inputs);
    fused_gradients(FUSED, exported("-inf", "Reshape(p, i64[4] {0, 0, 0, 0})"), inputs);
    fused_gradients(FUSED, exported("-3e38", GUARDED), inputs);
}

static void without_a_second_pass_the_operators_are_expanded(void **state) {
    assert_int_equal(fused_gradients(FUSED_BY("attention grad"), exported("-3e38", GUARDED),
                                     windowed(9, 11, 4, 5, 3)),
                     0);
}

static void other_attention_is_differentiated_node_by_node(void **state) {
    const char *graph =
        "graph (x: f32[4,9,9]%s) { s = MatMul(x, x)  %s  y = MatMul(w, x) return y }";
    const struct {
        const char *inputs, *middle;
        int32_t fused;
    } cases[] = {
        {"", "w = Softmax(s)", 1},
        {"", "t = Div(s, f32[] {3})  m = Add(f32[9,1] random, t)  w = Softmax(m)", 1},
        {"", "t = Add(s, f32[9] random)  m = Add(t, f32[4,9,9] random)  w = Softmax(m)", 1},
        {", bias: f32[9,9]", "m = Add(s, bias)  w = Softmax(m)", 0},
        {"", "m = Add(s, s)  w = Softmax(m)", 0},
        {"", "m = Tanh(s)  w = Softmax(m)", 0},
        {"", "p = Softmax(s)  w = Mul(p, f32[4,9,9] random)", 0},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        assert_int_equal(
            fused_gradients(FUSED, formatted(graph, cases[i].inputs, cases[i].middle), NULL),
            cases[i].fused);
}

static void a_guarded_row_that_is_masked_whole_has_no_gradient(void **state) {
    const char *graph =
        "graph (q: f32[1,2,1], m: f32[1,2,2]) { s = MatMul(q, f32[1,1,2] {1, 2})  t = Add(s, m)"
        "  p = Softmax(t)  n = IsNaN(p)  w = " GUARDED "  y = MatMul(w, f32[1,2,1] {0, 4})"
        "  dq = \"plait\".Gradient(y, q) backward 0  return dq }";
    tensors inputs = INPUTS("f32[1,2,1] {0}", "f32[1,2,2] {-inf, -inf, 0, 0}");
    const char *const pipelines[] = {"pipeline.passes=infer grad", FUSED};
    for (int32_t i = 0; i < PLAIT_COUNT(pipelines); i++)
        expect_close(run(parsed(pipelines[i], graph), inputs)[0], tensor("f32[1,2,1] {0, 1}"),
                     1e-6);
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
        TEST(attention_has_one_backward_step_at_any_size),
        TEST(threads_share_a_lone_head),
        TEST(keys_that_are_left_out_change_no_gradient),
        TEST(a_row_without_keys_gives_what_the_graph_gives),
        TEST(without_a_second_pass_the_operators_are_expanded),
        TEST(other_attention_is_differentiated_node_by_node),
        TEST(a_guarded_row_that_is_masked_whole_has_no_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
