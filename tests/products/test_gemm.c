/* The gemm plugin: which steps it makes, and that they give the reference's numbers. */
#include "tests/support/support.h"

#define FUSED "pipeline.passes=infer gemm; pipeline.kernels=views gemm ops"
#define LONE "pipeline.kernels=views gemm ops"
#define TOLERANCE 2e-5

static void check(const char *settings, const char *graph, tensors inputs, const char *steps) {
    expect_steps(parsed(settings, graph), inputs, steps);
    expect_like_reference(settings, graph, inputs, TOLERANCE);
}

/* With B as an input, a constant and a parameter. */
static void check_matmul(const char *a, const char *b) {
    check(LONE, formatted("graph (a: f32[%s], b: f32[%s]) { y = MatMul(a, b) return y }", a, b),
          NULL, "gemm(MatMul)");
    const char *graph = "graph (a: f32[%s]) { b = %s f32[%s] random  y = MatMul(a, b) return y }";
    check(LONE, formatted(graph, a, "", b), NULL, "gemm(MatMul)");
    check(FUSED, formatted(graph, a, "parameter", b), NULL, "gemm(MatMul)");
}

/* `tail` leads from the product p, of shape [2,19,70], to y. */
static void check_tail(const char *inputs, const char *tail, const char *steps) {
    check(FUSED,
          formatted("graph (x: f32[2,19,9]%s) { w = f32[9,70] random  p = MatMul(x, w) %s }",
                    inputs, tail),
          NULL, steps);
}

/* ---- Lone products */

static void odd_sizes_are_right(void **state) {
    const int sizes[][3] = {{1, 1, 1},    {1, 300, 270}, {2, 33, 130},  {3, 5, 1},    {7, 1, 17},
                            {13, 31, 65}, {300, 40, 9},  {67, 800, 35}, {530, 9, 410}};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++)
        check_matmul(formatted("%d,%d", sizes[i][0], sizes[i][1]),
                     formatted("%d,%d", sizes[i][1], sizes[i][2]));
}

static void batches_broadcast_from_both_sides(void **state) {
    check_matmul("3,4,5", "5,6");
    check_matmul("4,5", "3,5,6");
    check_matmul("2,1,4,5", "3,5,18");
    check_matmul("2,3,1,5", "2,1,5,6");
    check_matmul("900,2,3", "900,3,2");
}

static void a_vector_may_stand_on_either_side(void **state) {
    check_matmul("37", "37,50");
    check_matmul("37", "3,37,5");
    check_matmul("50,37", "37");
    check_matmul("3,5,37", "37");
}

static void an_empty_sum_is_zero(void **state) {
    const char *graph = "graph (a: f32[M,K], b: f32[K,N]) { y = MatMul(a, b) return y }";
    expect_close(run(parsed(LONE, graph), INPUTS("f32[9,0]", "f32[0,20]"))[0],
                 tensor("f32[9,20] {0}"), 0);
    expect_like_reference(LONE, graph, INPUTS("f32[0,3]", "f32[3,4]"), 0);
    expect_like_reference(FUSED,
                          "graph (a: f32[2,0]) { w = f32[0,3] {}  c = f32[3] random"
                          "  y = Gemm(a, w, c) return y }",
                          NULL, 0);
}

static void gemm_takes_every_attribute_and_addend(void **state) {
    const char *addends[] = {"", "1", "21", "1,21", "8,1", "8,21"};
    const char *scales[] = {"", ", alpha=0.5", ", beta=-2.0"};
    for (int32_t i = 0; i < 4 * PLAIT_COUNT(addends) * PLAIT_COUNT(scales); i++)
        expect_like_reference(
            i % 5 ? FUSED : LONE,
            formatted("graph (a: f32[%s], c: f32[%s]) { b = f32[%s] random"
                      "  p = Gemm<transA=%d, transB=%d%s>(a, b, c)  y = Relu(p) return y }",
                      i & 1 ? "5,8" : "8,5", addends[i / 4 % PLAIT_COUNT(addends)],
                      i & 2 ? "21,5" : "5,21", i & 1, i >> 1 & 1,
                      scales[i / 4 / PLAIT_COUNT(addends)]),
            NULL, TOLERANCE);
}

static void other_dtypes_are_left_to_others(void **state) {
    check(FUSED, "graph (a: f64[3,4], b: f64[4,5]) { y = MatMul(a, b) return y }", NULL,
          "ops(MatMul)");
}

/* ---- Strides */

static void transposed_and_split_operands_are_read_in_place(void **state) {
    check(LONE,
          "graph (q: f32[2,9,3,8], k: f32[2,20,3,8]) { a = Transpose<perm=[0,2,1,3]>(q)"
          "  b = Transpose<perm=[0,2,3,1]>(k)  y = MatMul(a, b) return y }",
          NULL, "gemm(MatMul)");
}

static void any_strides_give_the_right_numbers(void **state) {
    expect_like_reference(FUSED,
                          "graph (x: f32[9,14], z: f32[9,40], r: f32[20,14]) { a = Transpose(x)"
                          "  b = Slice(z, i64[1] {-1}, i64[1] {-99}, i64[1] {1}, i64[1] {-2})"
                          "  t = Transpose(r)  p = MatMul(a, b)  s = Add(p, t)  y = Transpose(s)"
                          "  return y }",
                          NULL, TOLERANCE);
}

static void one_value_may_play_every_part(void **state) {
    const char *body = "p = Gemm<transA=1>(x, x, x)  y = Mul(p, x) return y";
    expect_like_reference(FUSED, formatted("graph (x: f32[9,9]) { %s }", body), NULL, TOLERANCE);
    expect_like_reference(FUSED, formatted("graph () { x = f32[9,9] random  %s }", body), NULL,
                          TOLERANCE);
}

/* ---- Tails */

static void bias_residual_and_clamp_join_the_product(void **state) {
    check_tail(", r: f32[2,19,70]",
               "b = f32[70] random  s = Add(b, p)  t = Add(s, r)  y = Relu(t) return y",
               "gemm(MatMul Add Add Relu)");
    check_tail(", r: f32[2,19,70], q: f32[19,70]", "s = Add(p, q)  y = Add(r, s) return y",
               "gemm(MatMul Add Add)");
}

static void a_tail_reads_operands_of_any_broadcast_and_dtype(void **state) {
    check_tail(", a: f32[19,1], b: f32[2,1,70], c: bool[2,1,1], d: f32[]",
               "s = Add(p, a)  t = Mul(s, b)  y = Where(c, t, d) return y",
               "gemm(MatMul Add Mul Where)");
    check_tail("", "y = Cast<to=11>(p) return y", "gemm(MatMul Cast)");
}

static void a_tail_may_fork_and_meet_again(void **state) {
    check_tail("", "s = Sigmoid(p)  t = Tanh(s)  y = Mul(p, t) return y",
               "gemm(MatMul Sigmoid Tanh Mul)");
}

static void a_tail_crosses_reshapes_that_keep_the_columns(void **state) {
    check_tail(", r: f32[38,70], b: f32[1,70]",
               "f = Reshape(p, i64[2] {38, 70})  s = Add(f, r)  y = Mul(s, b) return y",
               "gemm(MatMul Reshape Add Mul)");
    expect_like_reference(FUSED,
                          "graph (x: f32[6,9], z: f32[3,2,70]) { w = f32[9,70] random"
                          "  p = Gemm(x, w)  f = Reshape(p, i64[3] {2, 3, 70})"
                          "  r = Transpose<perm=[1,0,2]>(z)  y = Add(f, r) return y }",
                          NULL, TOLERANCE);
}

static void a_tail_stops_at_what_cannot_be_done_by_tiles(void **state) {
    check_tail(", r: f32[3,1,1,1]", "y = Add(p, r) return y", "gemm(MatMul) ops(Add)");
    check_tail("", "f = Reshape(p, i64[2] {70, 38})  y = Relu(f) return y",
               "gemm(MatMul) ops(Relu)");
    check_tail(", r: f32[2,70]", "f = Reshape(p, i64[3] {19, 2, 70})  y = Add(f, r) return y",
               "gemm(MatMul) ops(Add)");
}

static void a_tail_stops_at_a_value_that_others_read(void **state) {
    check_tail("", "s = Neg(p)  y = Relu(s) return s, y", "gemm(MatMul Neg) ops(Relu)");
    check_tail("", "s = Softmax(p)  y = Add(p, s) return y", "gemm(MatMul) ops(Softmax) ops(Add)");
}

static void nans_and_infinities_pass_through_a_clamp(void **state) {
    const char *graph =
        "graph (x: f32[8,1]) { w = f32[1,70] {1}  p = MatMul(x, w)  y = %s return y }";
    tensors inputs = INPUTS("f32[8,1] {nan, -1, inf, -inf, 0, 9, nan, 2}");
    expect_like_reference(FUSED, formatted(graph, "Relu(p)"), inputs, 0);
    expect_like_reference(FUSED, formatted(graph, "Clip(p, f32[] {0}, f32[] {6})"), inputs, 0);
    expect_like_reference(FUSED, formatted(graph, "Clip(p, f32[] {6}, f32[] {0})"), inputs, 0);
}

/* ---- Merging, sizes and options */

static const char three_products[] =
    "graph (x: f32[B,T,24]) { u = f32[24,40] random  v = f32[24,7] random  b = f32[40] random"
    "  p = MatMul(x, u)  q = Add(p, b)  k = MatMul(x, v)  r = MatMul(x, u)  g = Tanh(r)"
    "  return q, k, g }";

static void products_of_one_input_are_one_step(void **state) {
    check(FUSED, three_products, INPUTS("f32[2,5,24]"), "gemm(MatMul Add MatMul MatMul Tanh)");
}

static void a_product_that_feeds_another_tail_stays_apart(void **state) {
    check(FUSED,
          "graph (x: f32[5,8]) { u = f32[8,9] random  v = f32[8,9] random  p = MatMul(x, u)"
          "  q = MatMul(x, v)  y = Mul(p, q) return y }",
          NULL, "gemm(MatMul) gemm(MatMul Mul)");
}

static void one_model_serves_every_size_and_thread_count(void **state) {
    const char *sizes[] = {"1,1", "3,200", "0,4", "1,2", "2,17"};
    plait_model *oracle = parsed("", three_products);
    for (int threads = 1; threads <= 5; threads += 2) {
        plait_config *config = config_with(FUSED);
        config->threads = threads;
        plait_model *model = kept(plait_model_parse(three_products, config));
        for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++) {
            tensors inputs = INPUTS(formatted("f32[%s,24]", sizes[i]));
            tensors got = run(model, inputs);
            tensors want = run(oracle, inputs);
            for (int32_t k = 0; k < 3; k++)
                expect_close(got[k], want[k], TOLERANCE);
        }
    }
}

static void each_feature_can_be_turned_off(void **state) {
    tensors inputs = INPUTS("f32[2,5,24]");
    check(FUSED "; gemm.merge=false", three_products, inputs,
          "gemm(MatMul Add) gemm(MatMul) gemm(MatMul Tanh)");
    check(FUSED "; gemm.epilogue=false", three_products, inputs,
          "gemm(MatMul MatMul MatMul) ops(Add) ops(Tanh)");
    expect_like_reference(FUSED "; gemm.pack_weights=false", three_products, inputs, TOLERANCE);
}

/* ---- Training */

static void a_transposed_a_is_read_where_it_lies(void **state) {
    const int sizes[][3] = {{1, 9, 5}, {3, 40, 70}, {131, 17, 50}, {210, 400, 90}};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++)
        check(LONE, "graph (a: f32[K,M], b: f32[K,N]) { y = Gemm<transA=1>(a, b) return y }",
              INPUTS(formatted("f32[%d,%d]", sizes[i][1], sizes[i][0]),
                     formatted("f32[%d,%d]", sizes[i][1], sizes[i][2])),
              "gemm(Gemm)");
    check(FUSED,
          "graph (p: f32[2,3,21,19], v: f32[2,3,21,8]) { t = Transpose<perm=[0,1,3,2]>(p)"
          "  m = MatMul(t, v)  y = Tanh(m) return y }",
          NULL, "gemm(MatMul Tanh)");
}

static void every_kind_of_product_adds_when_asked(void **state) {
    const char *terms[] = {"t = Gemm(a, b)", "t = Gemm(a, b, c)", "t = Gemm<alpha=0.5>(a, b)",
                           "p = Gemm(a, b)  t = Relu(p)", "p = Gemm(a, b)  t = Tanh(p)"};
    const char *settings = FUSED "; pipeline.passes=infer gemm memory";
    for (int32_t i = 0; i < PLAIT_COUNT(terms); i++) {
        const char *graph =
            formatted("graph (a: f32[23,790], b: f32[790,37], c: f32[23,37]) { s = Neg(c)  %s"
                      "  y = Add(s, t) backward 0  return y }",
                      terms[i]);
        const plait_report *plan = report(parsed(settings, graph), NULL);
        assert_int_equal(plan->n_steps, 2);
        assert_true(plan->steps[1]->adds);
        expect_like_reference(settings, graph, NULL, TOLERANCE);
    }
}

static void a_result_may_take_the_place_of_an_addend_but_not_of_a_factor(void **state) {
    const char *tails[] = {"p = MatMul(x, w)  y = Add(p, r)", "p = MatMul(r, w)  y = Add(p, r)",
                           "p = MatMul(x, r)  y = Mul(p, r)"};
    for (int32_t i = 0; i < PLAIT_COUNT(tails); i++)
        expect_like_reference(FUSED "; pipeline.passes=infer gemm memory",
                              formatted("graph (x: f32[130,130]) { w = f32[130,130] random"
                                        "  r = Neg(x)  %s  z = Softmax(y) return z }",
                                        tails[i]),
                              NULL, TOLERANCE);
}

static int64_t packings_in_three_runs(const char *more) {
    plait_model *model = parsed(FUSED, formatted("graph (x: f32[9,8]) { w = parameter f32[8,8] "
                                                 "random  t = Transpose(w)  y = MatMul(x, t) %s }",
                                                 more));
    for (int32_t i = 0; i < 3; i++)
        run(model, NULL);
    plait_counters counters = {.size = sizeof counters};
    plait_model_counters(model, &counters);
    return counters.weights_packed;
}

static void a_parameter_is_kept_packed_unless_each_run_changes_it(void **state) {
    assert_int_equal(packings_in_three_runs("return y"), 1);
    assert_int_equal(packings_in_three_runs("n = Neg(w) update  return y, update w = n"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(odd_sizes_are_right),
        TEST(batches_broadcast_from_both_sides),
        TEST(a_vector_may_stand_on_either_side),
        TEST(an_empty_sum_is_zero),
        TEST(gemm_takes_every_attribute_and_addend),
        TEST(other_dtypes_are_left_to_others),
        TEST(transposed_and_split_operands_are_read_in_place),
        TEST(any_strides_give_the_right_numbers),
        TEST(one_value_may_play_every_part),
        TEST(bias_residual_and_clamp_join_the_product),
        TEST(a_tail_reads_operands_of_any_broadcast_and_dtype),
        TEST(a_tail_may_fork_and_meet_again),
        TEST(a_tail_crosses_reshapes_that_keep_the_columns),
        TEST(a_tail_stops_at_what_cannot_be_done_by_tiles),
        TEST(a_tail_stops_at_a_value_that_others_read),
        TEST(nans_and_infinities_pass_through_a_clamp),
        TEST(products_of_one_input_are_one_step),
        TEST(a_product_that_feeds_another_tail_stays_apart),
        TEST(one_model_serves_every_size_and_thread_count),
        TEST(each_feature_can_be_turned_off),
        TEST(a_transposed_a_is_read_where_it_lies),
        TEST(every_kind_of_product_adds_when_asked),
        TEST(a_result_may_take_the_place_of_an_addend_but_not_of_a_factor),
        TEST(a_parameter_is_kept_packed_unless_each_run_changes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
