/* Reductions, softmax and normalisations on the GPU, for each way that rows are mapped. */
#include <math.h>

#include "tests/gpu/fused.h"
#include "tests/support/gradients.h"

static const char residual_norm[] =
    "graph (x: f32[M,N], r: f32[M,N], g: f32[N], b: f32[N]) { s = Add(x, r)"
    "  y, mean, inverse = LayerNormalization(s, g, b)  return s, y, mean, inverse }";

static tensors norm_inputs(int rows, int length) {
    const char *whole = formatted("f32[%d,%d]", rows, length);
    const char *row = formatted("f32[%d]", length);
    return INPUTS(whole, whole, row, row);
}

static void a_norm_and_its_residual_are_one_launch_for_any_short_row(void **state) {
    const int sizes[][2] = {{1, 1},    {300, 7},  {300, 17}, {9, 128},
                            {45, 384}, {3, 1024}, {5, 1025}, {2, 8192}};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++) {
        tensors inputs = norm_inputs(sizes[i][0], sizes[i][1]);
        expect_all_fused(residual_norm, inputs, 2e-6);
    }
    assert_int_equal(launches_of(residual_norm, norm_inputs(2, 8192)), 1);
}

static void a_few_long_rows_are_shared_out_with_a_launch_for_each_stage(void **state) {
    tensors inputs = norm_inputs(2, 30001);
    expect_all_fused(residual_norm, inputs, 2e-6);
    assert_int_equal(launches_of(residual_norm, inputs), 3);
}

/* The stand-in turns the order of blocks and threads round at each launch. */
static void results_repeat_bit_for_bit(void **state) {
    plait_model *model = parsed(FUSED, residual_norm);
    const int lengths[] = {777, 30001};
    for (int32_t i = 0; i < PLAIT_COUNT(lengths); i++) {
        tensors inputs = norm_inputs(3, lengths[i]);
        expect_close(run(model, inputs)[1], run(model, inputs)[1], 0);
    }
}

static void softmax_keeps_its_special_values(void **state) {
    tensors inputs = INPUTS("f32[5,3] {1, 2, 3, -inf, 0, -inf, -inf, -inf, -inf, nan, 1, 2,"
                            "          1e4, 1e4, -1e4}");
    expect_all_fused("graph (x: f32[5,3]) { y = Softmax(x)  return y }", inputs, 1e-6);
    expect_all_fused("graph (x: f32[5,3]) { y = LogSoftmax(x)  return y }", inputs, 1e-6);
}

static void softmax_runs_along_any_axis(void **state) {
    for (int axis = 0; axis < 3; axis++)
        expect_all_fused(
            formatted("graph (x: f32[3,700,5]) { y = Softmax<axis=%d>(x)  return y }", axis), NULL,
            1e-6);
}

/* The transpose is a view, so the kernel meets its input in that layout. */
static void any_axes_fold_in_any_layout(void **state) {
    const char *perms[] = {"0,1,2,3", "0,3,1,2", "3,2,1,0"};
    for (int mask = 1; mask < 16; mask++) {
        const char *axes = "";
        for (int axis = 0; axis < 4; axis++)
            if (mask >> axis & 1)
                axes = formatted("%s%s%d", axes, *axes ? "," : "", axis);
        for (int32_t i = 0; i < PLAIT_COUNT(perms); i++)
            expect_all_fused(formatted("graph (x: f32[2,37,5,12]) { t = Transpose<perm=[%s]>(x)"
                                       "  y = ReduceSum<keepdims=%d>(t, i64[%d] {%s})  return y }",
                                       perms[i], mask % 2, __builtin_popcount(mask), axes),
                             NULL, 2e-5);
    }
}

static void columns_are_summed_whether_many_or_tall(void **state) {
    const char *types[] = {"f32[9,9000]", "f32[128,384]", "f32[20000,3]", "f32[3000,70]"};
    for (int32_t i = 0; i < PLAIT_COUNT(types); i++)
        expect_all_fused("graph (x: f32[M,N]) { y = ReduceSum(x, i64[1] {0})  return y }",
                         INPUTS(types[i]), 2e-5);
}

static void smaller_teams_take_rows_and_columns_that_are_very_many(void **state) {
    const char *types[] = {"f32[5,270000]", "f32[2100,516]"};
    for (int axis = 0; axis < 2; axis++) {
        const char *graph =
            formatted("graph (x: f32[M,N]) { y = ReduceSum(x, i64[1] {%d})  return y }", axis);
        tensors inputs = INPUTS(types[axis]);
        expect_close(run(parsed(FUSED, graph), inputs)[0], run(parsed("", graph), inputs)[0], 2e-5);
    }
}

static void every_kind_of_dtype_folds_in_every_way(void **state) {
    const char *dtypes[] = {"f16", "f64", "i8", "u32", "i64"};
    for (int32_t i = 0; i < PLAIT_COUNT(dtypes); i++) {
        const int lengths[] = {0, 11, 40001};
        const char *graph = formatted("graph (x: %s[2,N]) { n = Max(x, x)  last = i64[1] {1}"
                                      "  a = ReduceSum(n, last)  b = ReduceMean(n, last)"
                                      "  c = ReduceMax(n, last)  d = ReduceMin(n, last)"
                                      "  e = ReduceProd(n, last)  return a, b, c, d, e }",
                                      dtypes[i]);
        for (int32_t k = 0; k < PLAIT_COUNT(lengths); k++) {
            tensors inputs = INPUTS(formatted("%s[2,%d]", dtypes[i], lengths[k]));
            for (int j = 0; i >= 2 && j < 2 * lengths[k]; j++)
                plait_store_int(inputs[0]->dtype, inputs[0]->data, j, j % 121 * 2 - 99);
            expect_all_fused(graph, inputs, i == 0 ? 1e-3 : 1e-12);
        }
    }
    expect_all_fused("graph (x: bool[3,2]) { n = Not(x)  a = ReduceMax(n, i64[1] {1})"
                     "  b = ReduceMin(n, i64[1] {1})  return a, b }",
                     INPUTS("bool[3,2] {0, 0, 0, 1, 1, 1}"), 0);
}

static void a_nan_survives_the_maximum_wherever_it_stands(void **state) {
    const int places[] = {0, 3, 5, 1029, 20000};
    for (int32_t i = 0; i < PLAIT_COUNT(places); i++) {
        tensors inputs = INPUTS("f32[2,20001]");
        plait_store_double(PLAIT_F32, inputs[0]->data, places[i], NAN);
        expect_all_fused("graph (x: f32[2,20001]) { y = ReduceMax(x, i64[1] {1}) return y }",
                         inputs, 0);
    }
}

static void a_sum_finds_its_axes_when_sizes_are_known(void **state) {
    const char *graph = "graph (x: f32[A,B,C], like: f32[D,E]) { s = Shape(like)"
                        "  y = \"plait\".SumTo(x, s)  return y }";
    const char *cases[][2] = {{"f32[3,4,5]", "f32[4,1]"},
                              {"f32[3,4,5]", "f32[1,5]"},
                              {"f32[1,4,5]", "f32[4,5]"},
                              {"f32[0,4,5]", "f32[4,5]"},
                              {"f32[2,9000,5]", "f32[1,1]"}};
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        expect_fusion(graph, INPUTS(cases[i][0], cases[i][1]), "fuser_gpu(SumTo)", 2e-5);
}

static void a_backward_pass_agrees_with_the_reference(void **state) {
    expect_gradients_like_reference(
        ON_GPU "pipeline.passes=grad fuser_gpu memory",
        "graph (x: f32[6,50], g: f32[50], b: f32[50]) { n = LayerNormalization(x, g, b)"
        "  y = Softmax(n)  return y }",
        NULL, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_norm_and_its_residual_are_one_launch_for_any_short_row),
        TEST(a_few_long_rows_are_shared_out_with_a_launch_for_each_stage),
        TEST(results_repeat_bit_for_bit),
        TEST(softmax_keeps_its_special_values),
        TEST(softmax_runs_along_any_axis),
        TEST(any_axes_fold_in_any_layout),
        TEST(columns_are_summed_whether_many_or_tall),
        TEST(smaller_teams_take_rows_and_columns_that_are_very_many),
        TEST(every_kind_of_dtype_folds_in_every_way),
        TEST(a_nan_survives_the_maximum_wherever_it_stands),
        TEST(a_sum_finds_its_axes_when_sizes_are_known),
        TEST(a_backward_pass_agrees_with_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
