/* CSR matrices, against the reference pipeline, which writes them out. */
#include <string.h>

#include "sdk/group/group.h"
#include "tests/support/gradients.h"

#define SPARSE "pipeline.passes=infer sparse; pipeline.kernels=views sparse ops"

/* `a` is 3 by 4, with an empty row, and in the last row two entries in one place, out of order. */
static const char *with_small(const char *dtype, const char *x, const char *nodes) {
    return formatted(
        "graph (x: %s[%s]) { a = \"plait\".CSR(%s[5] {1, -2, 3, 0.5, 4},"
        "  i32[5] {0, 3, 2, 1, 2}, i64[4] {0, 2, 2, 5}, i64[2] {3, 4})  %s  return y }",
        dtype, x, dtype, nodes);
}

static int count_steps(const plait_report *ran, const char *part) {
    int count = 0;
    for (int32_t i = 0; i < ran->n_steps; i++)
        count += strstr(ran->steps[i]->ops[0], part) != NULL;
    return count;
}

static void expect_sparse(const char *settings, const char *graph, tensors inputs, double error) {
    expect_like_reference(settings, graph, inputs, error);
    const plait_report *ran = report(parsed(settings, graph), inputs);
    assert_int_equal(count_steps(ran, "SparseMatMul"), 1);
    assert_int_equal(count_steps(ran, "CSR"), 0);
}

static void the_arrays_mean_what_they_do_in_scipy(void **state) {
    expect_close(run(parsed("", with_small("f32", "", "y = Identity(a)")), NULL)[0],
                 tensor("f32[3,4] {1, 0, 0, -2,  0, 0, 0, 0,  0, 0.5, 7, 0}"), 0);
}

static const char *const PRODUCTS[][2] = {
    {"4,5", "y = MatMul(a, x)"},
    {"4", "y = MatMul(a, x)"},
    {"2,3,4,5", "y = MatMul(a, x)"},
    {"5,3", "y = MatMul(x, a)"},
    {"3", "y = MatMul(x, a)"},
    {"2,5,3", "y = MatMul(x, a)"},
    {"3,2", "t = Transpose(a)  y = MatMul(t, x)"},
    {"2,3", "y = Gemm<transA=1, transB=1, alpha=0.5>(a, x)"},
    {"4,4", "c = Slice(x, i64[2] {0}, i64[2] {1, 3})  y = Gemm<transB=1, beta=2.0>(x, a, c)"},
    {"3,2", "y = Gemm<transA=1>(x, a)"}};

static void a_product_stays_sparse_on_either_side(void **state) {
    for (int i = 0; i < PLAIT_COUNT(PRODUCTS); i++) {
        expect_sparse("default", with_small("f32", PRODUCTS[i][0], PRODUCTS[i][1]), NULL, 1e-6);
        expect_sparse(SPARSE, with_small("f64", PRODUCTS[i][0], PRODUCTS[i][1]), NULL, 1e-14);
        expect_sparse(SPARSE, with_small("f16", PRODUCTS[i][0], PRODUCTS[i][1]), NULL, 1e-3);
    }
}

static void the_dense_side_has_a_gradient_in_either_order(void **state) {
    static const char *const orders[] = {
        "train", "pipeline.passes=sparse grad; pipeline.kernels=sparse ops"};
    for (int i = 0; i < PLAIT_COUNT(PRODUCTS); i++)
        for (int order = 0; order < PLAIT_COUNT(orders); order++) {
            const char *graph = with_small("f32", PRODUCTS[i][0], PRODUCTS[i][1]);
            expect_gradients_like_reference(orders[order], graph, NULL, 1e-5);
            assert_int_equal(count_steps(report(differentiated(orders[order], graph), NULL), "CSR"),
                             0);
        }
}

static void no_earlier_pass_makes_it_dense(void **state) {
    expect_sparse(
        "default; pipeline.passes=infer simplify gemm fuser_cpu partition simplify sparse;"
        "partition.ops=Transpose Neg",
        with_small("f32", "8,4", "t = Transpose(a)  m = MatMul(x, t)  y = Relu(m)"), NULL, 1e-6);
}

static void other_kernels_get_one_dense_copy(void **state) {
    const char *graph =
        with_small("f32", "4,4", "m = MatMul(a, x)  e = Exp(a)  s = Add(m, e)  y = Mul(s, a)");
    expect_like_reference("default", graph, NULL, 1e-6);
    const plait_report *ran = report(parsed("default", graph), NULL);
    assert_int_equal(count_steps(ran, "CSRToDense"), 1);
    assert_int_equal(count_steps(ran, "SparseMatMul"), 1);
}

static void a_zero_that_is_not_stored_still_makes_nan_of_infinity(void **state) {
    const char *graph = with_small("f32", "4,3", "y = MatMul(a, x)");
    expect_sparse(SPARSE, graph, INPUTS("f32[4,3] {inf, 1, 1,  1, nan, 1,  1, 1, 1,  1, 1, 1}"), 0);
}

/* ---- A matrix that is fed */

static const char *const FED =
    "graph (data: f32[E], indices: i32[F], indptr: i32[R], shape: i64[2], x: f32[K,N]) {"
    "  a = \"plait\".CSR<sizes=[-1, 40]>(data, indices, indptr, shape)"
    "  y = MatMul(a, x)  s = Shape(a)  return y, s }";

static tensors random_matrix(int rows, int width) {
    enum { COLUMNS = 40, LONGEST = 23 };
    plait_tensor *indptr = tensor(formatted("i32[%d] {0}", rows + 1));
    int32_t *starts = indptr->data;
    for (int row = 0; row < rows; row++)
        starts[row + 1] = starts[row] + row * 5 % LONGEST;
    const plait_tensor **inputs = (const plait_tensor **)INPUTS(
        formatted("f32[%d]", starts[rows]), formatted("i32[%d]", starts[rows]), "i32[0]",
        formatted("i64[2] {%d, %d}", rows, COLUMNS), formatted("f32[%d,%d]", COLUMNS, width));
    for (int entry = 0; entry < starts[rows]; entry++)
        ((int32_t *)inputs[1]->data)[entry] = entry * 7 % COLUMNS;
    inputs[2] = indptr;
    return inputs;
}

static void every_width_and_height_is_right(void **state) {
    static const int sizes[][2] = {{0, 3},   {1, 1},   {900, 1},  {30, 7},   {30, 16},
                                   {30, 37}, {30, 64}, {30, 127}, {150, 300}};
    for (int i = 0; i < PLAIT_COUNT(sizes); i++)
        expect_like_reference("default", FED, random_matrix(sizes[i][0], sizes[i][1]), 1e-5);
    expect_sparse("default", FED, random_matrix(9, 9), 1e-5);
}

static void faulty_arrays_are_refused(void **state) {
    static const char *const cases[][4] = {
        {"i32[2] {0, 40}", "i32[2] {0, 2}", "i64[2] {1, 40}", "an entry in column 40"},
        {"i32[2] {0, -1}", "i32[2] {0, 2}", "i64[2] {1, 40}", "an entry in column -1"},
        {"i32[2]", "i32[2] {0, 3}", "i64[2] {1, 40}", "holds 3 at position 1"},
        {"i32[2]", "i32[2] {0, 1}", "i64[2] {1, 40}", "holds 1 at position 1"},
        {"i32[2]", "i32[2] {1, 2}", "i64[2] {1, 40}", "holds 1 at position 0"},
        {"i32[2]", "i32[4] {0, 2, 1, 2}", "i64[2] {3, 40}", "holds 1 at position 2"},
        {"i32[2]", "i32[2] {0, 2}", "i64[2] {2, 40}", "its indptr is for 1"},
        {"i32[2]", "i32[2] {0, 2}", "i64[2] {1, 41}", "41 columns, but the model takes 40"},
        {"i32[3]", "i32[2] {0, 2}", "i64[2] {1, 40}", "data and indices"}};
    for (int i = 0; i < 2 * PLAIT_COUNT(cases); i++) {
        const char *const *c = cases[i / 2];
        expect_refusal(i % 2 ? SPARSE : "", FED, INPUTS("f32[2]", c[0], c[1], c[2], "f32[40,2]"),
                       c[3]);
    }
}

/* ---- Storage as a type */

static bool reads_csr(void *plugin, const plait_node *node) {
    return plait_input_type(node, 0)->storage == PLAIT_CSR;
}

static plait_status group_readers_of_csr(void *arg, plait_graph *graph) {
    static const plait_property property = {.size = sizeof property, .starts = reads_csr};
    return plait_group_by_property(graph, &property, NULL, "partition");
}

static void a_property_can_choose_by_storage(void **state) {
    plait_config *config = config_with("pipeline.passes=infer; pipeline.load=partition");
    config->edit = group_readers_of_csr;
    const char *graph = with_small("f32", "4,4", "m = MatMul(a, x)  y = MatMul(m, x)");
    expect_steps(kept(plait_model_parse(graph, config)), NULL,
                 "ops(CSR) partition(MatMul) ops(MatMul)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_arrays_mean_what_they_do_in_scipy),
        TEST(a_product_stays_sparse_on_either_side),
        TEST(the_dense_side_has_a_gradient_in_either_order),
        TEST(no_earlier_pass_makes_it_dense),
        TEST(other_kernels_get_one_dense_copy),
        TEST(a_zero_that_is_not_stored_still_makes_nan_of_infinity),
        TEST(every_width_and_height_is_right),
        TEST(faulty_arrays_are_refused),
        TEST(a_property_can_choose_by_storage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
