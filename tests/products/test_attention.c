/* The attention plugin: the spellings that it finds, and that it gives the reference's numbers. */
#include <math.h>

#include "tests/support/support.h"

#define FUSED "pipeline.passes=infer attention; pipeline.kernels=views ops"
#define TOLERANCE 1e-5
#define LOWEST (-3.4028235e38F)

/* As PyTorch exports scaled_dot_product_attention, for any sizes. */
static const char exported[] =
    "graph (q: f32[B,H,T,D], k: f32[B,H,S,D], v: f32[B,H,S,E], mask: f32[B,1,T,S]) {"
    "  a = Mul(q, f32[] {0.6})  t = Transpose<perm=[0,1,3,2]>(k)  b = Mul(t, f32[] {0.6})"
    "  s = MatMul(a, b)  m = Add(s, mask)  p = Softmax(m)  n = IsNaN(p)"
    "  w = Where(n, f32[] {0}, p)  y = MatMul(w, v) return y }";

static const char unguarded[] =
    "graph (q: f32[B,H,T,D], k: f32[B,H,S,D], v: f32[B,H,S,E], mask: f32[B,1,T,S]) {"
    "  t = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, t)  m = Add(mask, s)  p = Softmax(m)"
    "  y = MatMul(p, v) return y }";

enum { Q, K, V, MASK };

static tensors inputs_of(int queries, int keys, int key_size, int value_size) {
    return INPUTS(
        formatted("f32[2,3,%d,%d]", queries, key_size), formatted("f32[2,3,%d,%d]", keys, key_size),
        formatted("f32[2,3,%d,%d]", keys, value_size), formatted("f32[2,1,%d,%d]", queries, keys));
}

/* Each query sees the `window` keys up to its own. */
static tensors causal_inputs(int length, int window, float hidden) {
    tensors inputs = inputs_of(length, length, 8, 8);
    float *mask = inputs[MASK]->data;
    for (int i = 0; i < 2 * length * length; i++) {
        int age = i / length % length - i % length;
        mask[i] = age >= 0 && age < window ? 0 : hidden;
    }
    return inputs;
}

static void check_both(tensors inputs) {
    expect_like_reference(FUSED, exported, inputs, TOLERANCE);
    expect_like_reference(FUSED, unguarded, inputs, TOLERANCE);
}

static void check(const char *graph, tensors inputs, const char *steps) {
    expect_steps(parsed(FUSED, graph), inputs, steps);
    expect_like_reference(FUSED, graph, inputs, TOLERANCE);
}

/* `middle` leads from the product s, of shape [6,9,21], to the weights w. */
static void check_middle(const char *inputs, const char *middle, const char *steps) {
    check(formatted("graph (q: f32[6,9,5], k: f32[6,5,21], v: f32[6,21,4]%s) { s = MatMul(q, k)"
                    "  %s  y = MatMul(w, v) return y }",
                    inputs, middle),
          NULL, steps);
}

/* ---- Sizes */

static void odd_sizes_are_right(void **state) {
    const int sizes[][4] = {{1, 1, 1, 1},  {1, 150, 32, 64}, {3, 17, 5, 70},   {6, 33, 8, 3},
                            {7, 1, 4, 16}, {50, 67, 13, 17}, {101, 16, 64, 8}, {8, 900, 4, 4}};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++)
        check_both(inputs_of(sizes[i][0], sizes[i][1], sizes[i][2], sizes[i][3]));
}

static void empty_matrices_may_be_reshaped_into_any_number(void **state) {
    static const char *const graphs[] = {
        "graph (q: f32[6,4,8], k: f32[6,8,0], u: f32[0,0,5]) { s = MatMul(q, k)  p = Softmax(s)"
        "  v = Reshape<allowzero=1>(u, i64[3] {6, 0, 5})  y = MatMul(p, v)  return y }",
        "graph (q: f32[0,4,8], k: f32[0,8,0], v: f32[6,0,5]) { s = MatMul(q, k)  p = Softmax(s)"
        "  w = Reshape<allowzero=1>(p, i64[3] {6, 4, 0})  y = MatMul(w, v)  return y }",
        "graph (r: f32[2,4,0], k: f32[6,0,7], v: f32[6,7,5]) {"
        "  q = Reshape<allowzero=1>(r, i64[3] {6, 4, 0})  s = MatMul(q, k)  p = Softmax(s)"
        "  y = MatMul(p, v)  return y }"};
    for (int i = 0; i < PLAIT_COUNT(graphs); i++)
        expect_like_reference(FUSED, graphs[i], NULL, TOLERANCE);
}

static void any_size_may_be_zero(void **state) {
    for (int32_t i = 0; i < 4; i++)
        check_both(inputs_of(i == 0 ? 0 : 9, i == 1 ? 0 : 9, i == 2 ? 0 : 4, i == 3 ? 0 : 4));
}

static void one_model_serves_every_size_and_thread_count(void **state) {
    plait_model *oracle = parsed("", exported);
    for (int threads = 1; threads <= 5; threads += 2) {
        plait_config *config = config_with(FUSED);
        config->threads = threads;
        plait_model *model = kept(plait_model_parse(exported, config));
        for (int queries = 130; queries > 0; queries /= 5) {
            tensors inputs = inputs_of(queries, queries + 20, 16, 16);
            expect_close(run(model, inputs)[0], run(oracle, inputs)[0], TOLERANCE);
        }
    }
}

/* ---- Spellings */

static void scales_transposes_and_the_nan_guard_are_one_step(void **state) {
    check(exported, inputs_of(9, 9, 4, 4),
          "attention(Mul Transpose Mul MatMul Add Softmax IsNaN Where MatMul)");
}

static void split_heads_need_no_copy(void **state) {
    check("graph (x: f32[2,20,3,8]) { q = Transpose<perm=[0,2,1,3]>(x)"
          "  k = Transpose<perm=[0,2,3,1]>(x)  s = MatMul(q, k)  d = Div(s, f32[] {2.83})"
          "  p = Softmax<axis=3>(d)  o = MatMul(p, q)  t = Transpose<perm=[0,2,1,3]>(o)"
          "  r = Reshape(t, i64[3] {2, 20, 24})  y = Neg(r) return y }",
          NULL, "attention(MatMul Div Softmax MatMul) ops(Neg)");
}

static void grouped_heads_share_keys_without_a_copy(void **state) {
    check("graph (q: f32[2,6,9,8], k: f32[2,2,1,30,8], v: f32[2,2,1,30,8]) {"
          "  all = i64[5] {2, 2, 3, 30, 8}  ke = Expand(k, all)  ve = Expand(v, all)"
          "  kf = Reshape(ke, i64[3] {12, 30, 8})  kt = Transpose<perm=[0,2,1]>(kf)"
          "  kr = Reshape(kt, i64[4] {2, 6, 8, 30})  s = MatMul(q, kr)  p = Softmax(s)"
          "  vr = Reshape(ve, i64[4] {2, 6, 30, 8})  y = MatMul(p, vr) return y }",
          NULL, "attention(Reshape Transpose Reshape MatMul Softmax Reshape MatMul)");
}

static void past_keys_come_through_a_concat(void **state) {
    check("graph (q: f32[B,2,T,8], past: f32[B,2,P,8], mask: f32[B,1,1,L]) {"
          "  k = Concat<axis=2>(past, q)  t = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, t)"
          "  m = Add(s, mask)  p = Softmax(m)  y = MatMul(p, k) return y, k }",
          INPUTS("f32[1,2,1,8]", "f32[1,2,40,8]", "f32[1,1,1,41]"),
          "ops(Concat) attention(Transpose MatMul Add Softmax MatMul)");
}

static void every_operand_may_broadcast(void **state) {
    const char *graph = "graph (q: f32[%s], k: f32[%s], v: f32[%s], b: f32[%s]) { s = MatMul(q, k)"
                        "  m = Add(s, b)  p = Softmax(m)  y = MatMul(p, v) return y }";
    const char *shapes[][4] = {{"9,5", "5,11", "11,3", "11"},
                               {"2,1,9,5", "3,5,11", "11,3", "9,1"},
                               {"9,5", "3,5,11", "2,4,1,11,3", "4,1,9,11"},
                               {"1,5", "5,1", "11,3", "2,9,11"}};
    for (int32_t i = 0; i < PLAIT_COUNT(shapes); i++)
        check(formatted(graph, shapes[i][0], shapes[i][1], shapes[i][2], shapes[i][3]), NULL,
              "attention(MatMul Add Softmax MatMul)");
}

static void transposed_operands_are_right(void **state) {
    expect_like_reference(FUSED,
                          "graph (x: f32[5,20], z: f32[20,20]) { q = Transpose(x)  v = Transpose(x)"
                          "  b = Transpose(z)  s = MatMul(q, x)  m = Add(s, b)  p = Softmax(m)"
                          "  o = MatMul(p, v)  y = Transpose(o) return y }",
                          NULL, TOLERANCE);
}

static void a_bias_and_a_mask_may_meet_across_reshapes(void **state) {
    check_middle(", bias: f32[9,21], mask: f32[3,1,9,21]",
                 "b = Add(s, bias)  r = Reshape(b, i64[4] {3, 2, 9, 21})  m = Add(r, mask)"
                 "  f = Reshape(m, i64[3] {6, 9, 21})  w = Softmax(f)",
                 "attention(MatMul Add Reshape Add Reshape Softmax MatMul)");
}

static void any_pointwise_nodes_may_stand_around_the_softmax(void **state) {
    check_middle(", seen: bool[9,21], gate: f32[6,1,1]",
                 "d = Mul(s, f32[] {0.5})  t = Tanh(d)  u = Mul(t, d)"
                 "  m = Where(seen, u, f32[] {-inf})  p = Softmax(m)  w = Mul(p, gate)",
                 "attention(MatMul Mul Tanh Mul Where Softmax Mul MatMul)");
}

static void near_misses_are_left_alone(void **state) {
    check_middle("", "w = Softmax<axis=1>(s)", "ops(MatMul) ops(Softmax) ops(MatMul)");
    check_middle("", "w = LogSoftmax(s)", "ops(MatMul) ops(LogSoftmax) ops(MatMul)");
    check_middle("", "p = Softmax(s)  w = Mul(p, s)",
                 "ops(MatMul) ops(Softmax) ops(Mul) ops(MatMul)");
    check_middle("",
                 "r = Reshape(s, i64[3] {6, 21, 9})  p = Softmax(r)"
                 "  w = Reshape(p, i64[3] {6, 9, 21})",
                 "ops(MatMul) ops(Softmax) ops(MatMul)");
    const char *graph = "graph (x: f32[9,9]) { s = MatMul(x, x)  p = Softmax(s)  %s }";
    const char *endings[] = {"y = MatMul(p, x) return y, p", "y = MatMul(x, p) return y",
                             "y = MatMul(p, p) return y", "y = MatMul(p, s) return y"};
    for (int32_t i = 0; i < PLAIT_COUNT(endings); i++)
        check(formatted(graph, endings[i]), NULL, "ops(MatMul) ops(Softmax) ops(MatMul)");
}

/* ---- Masks and special values */

static void causal_and_sliding_masks_are_right(void **state) {
    check_both(causal_inputs(150, 150, LOWEST));
    check_both(causal_inputs(150, 20, -INFINITY));
    expect_like_reference(FUSED "; attention.skip_masked=false", exported,
                          causal_inputs(70, 70, LOWEST), TOLERANCE);
}

static void a_fully_masked_row_gives_what_the_graph_gives(void **state) {
    const float hidden[] = {LOWEST, -INFINITY};
    for (int32_t i = 0; i < PLAIT_COUNT(hidden); i++) {
        tensors inputs = causal_inputs(100, 100, hidden[i]);
        *(float *)inputs[MASK]->data = hidden[i];
        check_both(inputs);
        check_both(causal_inputs(100, 0, hidden[i]));
    }
}

/* The last key of the first head is one that the first queries would leave out. */
static void a_mask_hides_no_nan_or_infinity(void **state) {
    const float specials[] = {NAN, INFINITY, -INFINITY};
    for (int32_t input = Q; input <= MASK; input++)
        for (int32_t i = 0; i < PLAIT_COUNT(specials); i++) {
            tensors inputs = causal_inputs(100, 100, LOWEST);
            ((float *)inputs[input]->data)[input == MASK ? 99 : 99 * 8] = specials[i];
            check_both(inputs);
        }
}

static void values_near_the_greatest_float_do_not_overflow(void **state) {
    check_both(INPUTS("f32[1,1,9,4]", "f32[1,1,40,4]", "f32[1,1,40,4] {2e38}", "f32[1,1,9,40]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(odd_sizes_are_right),
        TEST(any_size_may_be_zero),
        TEST(empty_matrices_may_be_reshaped_into_any_number),
        TEST(one_model_serves_every_size_and_thread_count),
        TEST(scales_transposes_and_the_nan_guard_are_one_step),
        TEST(split_heads_need_no_copy),
        TEST(grouped_heads_share_keys_without_a_copy),
        TEST(past_keys_come_through_a_concat),
        TEST(every_operand_may_broadcast),
        TEST(transposed_operands_are_right),
        TEST(a_bias_and_a_mask_may_meet_across_reshapes),
        TEST(any_pointwise_nodes_may_stand_around_the_softmax),
        TEST(near_misses_are_left_alone),
        TEST(causal_and_sliding_masks_are_right),
        TEST(a_fully_masked_row_gives_what_the_graph_gives),
        TEST(a_mask_hides_no_nan_or_infinity),
        TEST(values_near_the_greatest_float_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
