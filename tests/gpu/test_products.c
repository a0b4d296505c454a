/* Products through cuBLASLt: every layout, addend and dtype, and how few calls they take. */
#include "tests/gpu/gpu.h"
#include "tests/support/gradients.h"

static const double CLOSE = 1e-5;

static void matmul_takes_vectors_batches_broadcasts_and_empty_sums(void **state) {
    static const char *const shapes[][2] = {
        {"5,7", "7,3"},         {"7", "7,3"},
        {"5,7", "7"},           {"7", "7"},
        {"1,1", "1,1"},         {"5,1", "1,3"},
        {"2,5,40", "40,3"},     {"5,7", "2,7,3"},
        {"2,3,5,7", "2,3,7,4"}, {"2,1,5,7", "1,3,7,4"},
        {"9,1,2,7", "10,7,4"},  {"4,1,7", "4,7,1"},
        {"7", "2,3,7,4"},       {"2,3,5,7", "7"},
        {"2,5,0", "0,3"},       {"0", "0"},
        {"0,7", "7,3"},         {"65538,1,1", "65538,1,2"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(shapes); i++)
        expect_on_gpu(formatted("graph (a: f32[%s], b: f32[%s]) { y = MatMul(a, b)  return y }",
                                shapes[i][0], shapes[i][1]),
                      NULL, CLOSE);
}

static void gemm_takes_every_transposition_addend_and_dtype(void **state) {
    static const char *const addends[] = {"", "1", "3", "1,3", "5,1", "5,3"};
    static const struct {
        const char *name;
        double tolerance;
    } dtypes[] = {{"f32", 1e-5}, {"f64", 1e-13}, {"f16", 1e-3}, {"bf16", 8e-3}};
    for (int32_t d = 0; d < PLAIT_COUNT(dtypes); d++)
        for (int32_t i = 0; i < 2 * PLAIT_COUNT(addends); i++) {
            const char *t = dtypes[d].name;
            int flips_a = (i + d) / 2 % 2, flips_b = (i + d) / 4 % 2;
            expect_on_gpu(formatted("graph (a: %s[%s], b: %s[%s], c: %s[%s]) {"
                                    "  y = Gemm<transA=%d, transB=%d, alpha=0.5, beta=%s>(a, b, c)"
                                    "  return y }",
                                    t, flips_a ? "40,5" : "5,40", t, flips_b ? "3,40" : "40,3", t,
                                    addends[i / 2], flips_a, flips_b, i % 2 ? "1.0" : "-2.0"),
                          NULL, dtypes[d].tolerance);
        }
}

static void operands_may_be_misaligned_reversed_spaced_or_spread(void **state) {
    static const char *const views[] = {
        "Slice(x, i64[1] {1}, i64[1] {9}, i64[1] {2})",
        "Slice(x, i64[1] {15}, i64[1] {7}, i64[1] {2}, i64[1] {-1})",
        "Slice(x, i64[2] {7, 0}, i64[2] {-9, 8}, i64[2] {0, 2}, i64[2] {-1, 1})",
        "Slice(x, i64[1] {0}, i64[1] {16}, i64[1] {2}, i64[1] {2})",
        "Expand(row, i64[3] {8, 8, 8})",
        "Expand(column, i64[3] {8, 8, 8})",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(views); i++)
        expect_on_gpu(
            formatted("graph (x: f32[8,8,16], row: f32[8], column: f32[8,1], w: f32[8,8]) {"
                      "  v = %s  t = Transpose<perm=[2,0,1]>(v)"
                      "  a = MatMul(v, w)  b = MatMul(w, v)  c = MatMul(t, v)"
                      "  d = MatMul(row, t)  return a, b, c, d }",
                      views[i]),
            NULL, CLOSE);
}

static void heads_are_split_and_joined_without_a_copy(void **state) {
    const char *graph =
        "graph (x: f32[2,5,12]) {"
        "  w = f32[12,12] random  p = MatMul(x, w)  r = Reshape(p, i64[4] {2,5,3,4})"
        "  q = Transpose<perm=[0,2,1,3]>(r)  k = Transpose<perm=[0,2,3,1]>(r)"
        "  s = MatMul(q, k)  c = MatMul(s, q)  t = Transpose<perm=[0,2,1,3]>(c)"
        "  j = Reshape(t, i64[3] {2,5,12})  y = MatMul(j, w)  return y }";
    expect_on_gpu(graph, NULL, 1e-4);
    int64_t before = calls_of("cublasLtMatmul"), launches = calls_of("cuLaunchKernel");
    run(parsed(UNFUSED, graph), NULL);
    assert_int_equal(calls_of("cublasLtMatmul") - before, 1 + 2 + 2 + 1);
    assert_int_equal(calls_of("cuLaunchKernel"), launches);
}

static void an_add_joins_the_product_before_it(void **state) {
    static const char *const addends[] = {"f32[4]", "f32[1,1,4]", "f32[2,3,4]", "f64[4]"};
    for (int32_t i = 0; i < PLAIT_COUNT(addends); i++) {
        const char *graph =
            formatted("graph () { a = %.3s[2,3,5] random  b = %.3s[2,5,4] random"
                      "  c = %s random  m = MatMul(a, b)  y = Add(c, m)  return y }",
                      addends[i], addends[i], addends[i]);
        expect_on_gpu(graph, NULL, CLOSE);
        assert_string_equal(report(parsed(UNFUSED, graph), NULL)->steps[0]->ops[1], "Add");
    }
    expect_on_gpu("graph (x: f32[1,4], w: f32[4,4]) { a = MatMul(x, w)  b = MatMul(a, w)"
                  "  c = Add(a, b)  d = MatMul(x, w)  y = Add(d, c)  return y }",
                  NULL, CLOSE);
}

static void what_would_change_a_number_is_left_out(void **state) {
    static const char *const cases[][2] = {
        {"m = MatMul(h, h)  y = Add(m, h)", "Add"}, {"m = MatMul(x, x)  y = Relu(m)", "Relu"},
        {"m = MatMul(x, x)  y = Gelu(m)", "Gelu"},  {"y = Gemm<beta=0.0>(one, one, x)", "Gemm"},
        {"y = Gemm<alpha=0.0>(x, x)", "Gemm"},
    };
    tensors inputs = INPUTS("f32[2,2] {nan, 1, -2, 3}", "f16[2,2]", "f32[2,2] {1}");
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++) {
        const char *graph = formatted(
            "graph (x: f32[2,2], h: f16[2,2], one: f32[2,2]) { %s  return y }", cases[i][0]);
        const plait_report *ran = report(parsed(UNFUSED, graph), inputs);
        assert_string_equal(ran->steps[ran->n_steps - 1]->provider, "ops");
        assert_string_equal(ran->steps[ran->n_steps - 1]->ops[0], cases[i][1]);
        expect_like_reference(UNFUSED, graph, inputs, 1e-3);
    }
}

static void a_product_honours_an_add_request(void **state) {
    const char *settings = UNFUSED "pipeline.passes = memory bulk";
    const char *graph = "graph (x: f32[3,4], w: f32[4,5]) {"
                        "  v = f32[4,5] random  a = MatMul(x, w)  b = MatMul(x, v)  y = Add(a, b)"
                        "  z = Gemm<transB=1>(y, v)  return z }";
    const plait_report *ran = report(parsed(settings, graph), NULL);
    int32_t adding = 0;
    for (int32_t k = 0; k < ran->n_steps; k++)
        adding += ran->steps[k]->adds;
    assert_int_equal(adding, 1);
    expect_like_reference(settings, graph, NULL, CLOSE);
}

static void tf32_is_used_only_on_request(void **state) {
    const char *graph = "graph (a: f32[256,256], b: f32[256,256]) { y = MatMul(a, b)  return y }";
    tensors inputs = INPUTS("f32[256,256] {1.0001220703125}", "f32[256,256] {1}");
    expect_close(run(parsed(UNFUSED, graph), inputs)[0], tensor("f32[256,256] {256.03125}"), 0);
    expect_close(run(parsed(UNFUSED "cublas.tf32 = true", graph), inputs)[0],
                 tensor("f32[256,256] {256}"), 0);
}

static void sizes_may_change_and_gradients_agree(void **state) {
    const char *graph = "graph (x: f32[B,N,6], w: f32[6,4], b: f32[4]) {"
                        "  m = MatMul(x, w)  h = Add(m, b)  t = Transpose<perm=[0,2,1]>(h)"
                        "  y = MatMul(h, t)  return y }";
    plait_model *model = parsed(UNFUSED, graph);
    static const char *const sizes[] = {"f32[2,3,6]", "f32[1,1,6]", "f32[0,3,6]", "f32[3,50,6]"};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++)
        expect_same_answers(model, parsed("", graph), INPUTS(sizes[i], "f32[6,4]", "f32[4]"),
                            CLOSE);
    expect_gradients_like_reference(UNFUSED, graph, INPUTS(sizes[0], "f32[6,4]", "f32[4]"), 1e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(matmul_takes_vectors_batches_broadcasts_and_empty_sums),
        TEST(gemm_takes_every_transposition_addend_and_dtype),
        TEST(operands_may_be_misaligned_reversed_spaced_or_spread),
        TEST(heads_are_split_and_joined_without_a_copy),
        TEST(an_add_joins_the_product_before_it),
        TEST(what_would_change_a_number_is_left_out),
        TEST(a_product_honours_an_add_request),
        TEST(tf32_is_used_only_on_request),
        TEST(sizes_may_change_and_gradients_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
