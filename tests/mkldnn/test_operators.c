/* Each operator that oneDNN runs, against the plain kernels. */
#include <math.h>
#include <stdlib.h>

#include "tests/mkldnn/check.h"

/* The graph of one node. Its input is x, and its other arguments are written in `call`. */
static const char *one(const char *shape, const char *call) {
    return formatted("graph (x: f32[%s]) { y = %s  return y }", shape, call);
}

static void expect_taken(const char *shape, const char *call) {
    expect_dnn(one(shape, call), NULL, op_of(call));
}

static void expect_declined(const char *shape, const char *call) {
    expect_dnn(one(shape, call), NULL, "");
}

/* For what only some versions and processors have fast code for. */
static void expect_right(const char *shape, const char *call) {
    expect_like_reference(DNN, one(shape, call), NULL, TOLERANCE);
}

static void convolutions_of_every_rank_and_grouping(void **state) {
    expect_taken("2,5,17", "Conv<pads=[1,2], strides=[2]>(x, f32[7,5,3] random, f32[7] random)");
    expect_taken("1,3,19,13", "Conv<pads=[3,3,3,3], strides=[2,2]>(x, f32[17,3,7,7] random)");
    expect_taken("2,16,9,9", "Conv<auto_pad=\"SAME_LOWER\">(x, f32[24,16,2,2] random)");
    expect_taken("1,19,7,7", "Conv<group=19, pads=[1,1,1,1]>(x, f32[19,1,3,3] random)");
    expect_taken("1,136,2,2", "Conv<group=4>(x, f32[4,34,1,1] random, f32[4] random)");
    expect_taken("1,8,11,11", "Conv<dilations=[2,3]>(x, f32[8,8,3,3] random)");
    expect_taken("1,130,4,5", "Conv<group=2>(x, f32[132,65,3,3] random, f32[132] random)");
    expect_taken("1,20,4,4,4", "Conv(x, f32[21,20,3,3,3] random)");
    expect_taken("1,4,5,6,7", "Conv<pads=[1,0,1,0,1,1]>(x, f32[9,4,3,2,3] random, f32[9] random)");
}

static void deconvolutions(void **state) {
    expect_taken("1,16,6,6",
                 "ConvTranspose<strides=[2,2]>(x, f32[16,8,2,2] random, f32[8] random)");
    expect_taken("2,16,5,7", "ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>"
                             "(x, f32[16,16,3,3] random)");
    expect_right("1,6,9", "ConvTranspose<group=2, strides=[3]>(x, f32[6,5,4] random, f32[10] {1})");
    expect_right("1,8,3,3", "ConvTranspose<strides=[3,2], output_shape=[10,8]>"
                            "(x, f32[8,8,3,3] random, f32[8] random)");
    expect_right("1,8,3,4,3", "ConvTranspose<dilations=[1,2,1]>(x, f32[8,3,2,2,2] random)");
}

static int roll(unsigned *dice, int least, int most) {
    return least + rand_r(dice) % (most - least + 1);
}

/* Geometry along two axes, for a kernel of the given sizes, with pads below `pad_limits`. */
static const char *random_window(unsigned *dice, const int *pad_limits) {
    int numbers[6];
    for (int i = 0; i < 6; i++)
        numbers[i] = i < 2 ? roll(dice, 1, 3) : roll(dice, 0, pad_limits[i % 2] - 1);
    return formatted("strides=[%d,%d], pads=[%d,%d,%d,%d]", numbers[0], numbers[1], numbers[2],
                     numbers[3], numbers[4], numbers[5]);
}

static const char *random_image(unsigned *dice, int channels, int least) {
    int batch = roll(dice, 1, 2), height = roll(dice, least, least + 4);
    return formatted("%d,%d,%d,%d", batch, channels, height, roll(dice, least, least + 12));
}

static void convolutions_of_random_geometry(void **state) {
    for (unsigned seed = 0; seed < 200; seed++) {
        unsigned dice = seed;
        bool transposed = seed % 3 == 0;
        int groups = roll(&dice, 0, 1) ? 1 : roll(&dice, 2, 10);
        int most = groups == 1 ? 35 : roll(&dice, 0, 1) ? 1 : 9;
        int in = roll(&dice, 1, most), out = roll(&dice, 1, most), gap = roll(&dice, 1, 2);
        int kernel[2] = {roll(&dice, 1, 4), roll(&dice, 1, 4)};
        const char *window = random_window(&dice, transposed ? kernel : (int[]){5, 5});
        const char *call = formatted(
            "%s<group=%d, dilations=[%d,%d], %s>(x, f32[%d,%d,%d,%d] random, f32[%d] random)",
            transposed ? "ConvTranspose" : "Conv", groups, gap, gap, window,
            groups * (transposed ? in : out), transposed ? out : in, kernel[0], kernel[1],
            groups * out);
        expect_right(random_image(&dice, groups * in, transposed ? 4 : 7), call);
    }
}

static void weights_that_are_computed_are_reordered_in_each_run(void **state) {
    expect_dnn("graph (x: f32[1,16,6,6], w: f32[24,16,3,3], b: f32[24]) {"
               "  v = Neg(w)  y = Conv(x, v, b)  return y }",
               NULL, "Conv");
}

static void products_with_a_weight(void **state) {
    expect_taken("1,67", "MatMul(x, f32[67,45] random)");
    expect_taken("2,3,7,33", "MatMul(x, f32[33,1] random)");
    expect_taken("5,1", "MatMul(x, f32[1,16] random)");
    expect_taken("2,5,6", "MatMul(x, f32[2,6,3] random)");
    expect_taken("9,20", "Gemm<transB=1>(x, f32[31,20] random, f32[31] random)");
    expect_taken("9,20", "Gemm(x, f32[20,31] random, f32[9,1] random)");
    expect_taken("9,20", "Gemm(x, f32[20,31] random, f32[] {3})");
    expect_taken("20,9", "Gemm<transA=1, alpha=0.5>(x, f32[20,31] random)");
    expect_declined("9,20", "Gemm<beta=2.0>(x, f32[20,31] random, f32[31] random)");
}

static void one_weight_may_be_read_in_two_ways(void **state) {
    expect_dnn("graph (x: f32[4,16]) { w = f32[16,16] random  a = Gemm(x, w)"
               "  y = Gemm<transB=1>(a, w)  return y }",
               NULL, "Gemm | Gemm");
}

static void a_product_may_read_one_value_thrice(void **state) {
    expect_dnn("graph (z: f32[16,16]) { x = Neg(z)  y = Gemm(x, x, x)  return y }", NULL, "Gemm");
}

/* An input of rank 4 with these sizes, as a view of one whose axes lie in a random order. */
static const char *shuffled(unsigned *dice, const char *name, const int *dims, const char **input) {
    int perm[4] = {0}, stored[4];
    for (int i = 1; i < 4; i++) {
        int other = roll(dice, 0, i);
        perm[i] = perm[other];
        perm[other] = i;
    }
    for (int i = 0; i < 4; i++)
        stored[perm[i]] = dims[i];
    *input = formatted("%s0: f32[%d,%d,%d,%d]", name, stored[0], stored[1], stored[2], stored[3]);
    return formatted("%s = Transpose<perm=[%d,%d,%d,%d]>(%s0)", name, perm[0], perm[1], perm[2],
                     perm[3], name);
}

static void products_read_through_any_transpose_and_broadcast(void **state) {
    for (unsigned seed = 0; seed < 300; seed++) {
        unsigned dice = seed;
        int left[4], right[4];
        for (int i = 0; i < 4; i++) {
            int size = i < 2 ? roll(&dice, 2, 3) : roll(&dice, 2, 19);
            left[i] = roll(&dice, 0, 3) ? size : 1;
            right[i] = roll(&dice, 0, 3) ? size : 1;
        }
        right[2] = left[3];
        const char *a, *b;
        const char *make_a = shuffled(&dice, "a", left, &a);
        const char *make_b = shuffled(&dice, "b", right, &b);
        const char *graph = formatted("graph (%s, %s) { %s  %s  y = MatMul(a, b)  return y }", a, b,
                                      make_a, make_b);
        expect_like_reference(DNN, graph, NULL, TOLERANCE);
    }
}

static void products_read_slices_forwards_backwards_and_repeated(void **state) {
    static const char *const views[] = {
        "Slice(x, i64[1] {3}, i64[1] {9}, i64[1] {2})",
        "Slice(x, i64[1] {0}, i64[1] {12}, i64[1] {2}, i64[1] {2})",
        "Slice(x, i64[1] {8}, i64[1] {2}, i64[1] {2}, i64[1] {-1})",
        "Expand(row, i64[3] {2, 6, 6})",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(views); i++)
        expect_dnn(formatted("graph (x: f32[2,6,12], row: f32[6], z: f32[2,6,6]) { v = %s"
                             "  a = MatMul(v, z)  b = MatMul(z, v)  return a, b }",
                             views[i]),
                   NULL, "MatMul | MatMul");
}

static void pools(void **state) {
    expect_taken("2,19,9,9", "MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(x)");
    expect_taken("1,8,4,5,6", "AveragePool<kernel_shape=[2,2,3], pads=[1,0,1,1,0,1]>(x)");
    expect_taken("1,8,10", "MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1>(x)");
    expect_taken("2,21,7,7", "GlobalAveragePool(x)");
    expect_taken("2,21,7,7", "GlobalMaxPool(x)");
    expect_taken("2,21,7,7", "ReduceMean(x, i64[2] {-1, -2})");
    expect_taken("2,21,7,7", "ReduceMean<keepdims=0>(x, i64[2] {2, 3})");
    expect_declined("2,21,7,7", "ReduceMean(x, i64[1] {3})");
    expect_declined("1,8,6,6", "AveragePool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1,"
                               " count_include_pad=1>(x)");
}

static void vast_windows_are_declined(void **state) {
    expect_declined("1,1,5,5", "MaxPool<kernel_shape=[1,2147483647], auto_pad=\"SAME_UPPER\">(x)");
    expect_declined("1,8,5,5", "AveragePool<kernel_shape=[65536,65536], pads=[65535,65535,0,0],"
                               " count_include_pad=1>(x)");
    expect_declined("1,8,5,5", "LRN<size=2147483647>(x)");
    expect_declined("1,16,2,2", "Conv<dilations=[1,1073741824], pads=[0,2147483647,0,1]>"
                                "(x, f32[1,16,1,3] random)");
    expect_declined("1,8,2,6", "Conv<strides=[1,2147483647]>(x, f32[1,8,1,3] random)");
    expect_declined("1,8,2,6", "MaxPool<kernel_shape=[1,1], strides=[1,2147483647]>(x)");
    expect_right("0,1,5,4294967296", "Conv<pads=[1,1,1,1]>(x, f32[16,1,3,3] random)");
    expect_right("0,8,3,0,2147483647", "Conv<pads=[1,1,0,3,1,1]>(x, f32[16,8,3,1,3] random)");
    expect_right("1,8,5,5", "LRN<size=65535>(x)");
    expect_right("1,8,5,5", "MaxPool<kernel_shape=[1,65536], auto_pad=\"SAME_UPPER\">(x)");
}

static void pools_of_random_geometry(void **state) {
    static const char *const kinds[] = {"MaxPool<", "MaxPool<ceil_mode=1, ", "AveragePool<",
                                        "AveragePool<ceil_mode=1, ",
                                        "AveragePool<count_include_pad=1, "};
    for (unsigned seed = 0; seed < 200; seed++) {
        unsigned dice = seed;
        int kernel[2] = {roll(&dice, 1, 5), roll(&dice, 1, 5)};
        const char *call = formatted("%skernel_shape=[%d,%d], %s>(x)", kinds[seed % 5], kernel[0],
                                     kernel[1], random_window(&dice, kernel));
        expect_right(random_image(&dice, roll(&dice, 1, 35), 5), call);
    }
}

static void softmaxes_along_the_last_axis(void **state) {
    expect_taken("3,5,37", "Softmax(x)");
    expect_taken("1", "Softmax<axis=0>(x)");
    expect_declined("4,100", "LogSoftmax(x)");
    expect_declined("3,5,37", "Softmax<axis=1>(x)");
}

static void normalisations(void **state) {
    expect_taken("2,19,5,3", "BatchNormalization(x, f32[19] random, f32[19] random,"
                             " f32[19] random, f32[19] {0.7})");
    expect_taken("3,19,50", "InstanceNormalization(x, f32[19] random, f32[19] random)");
    expect_taken("3,5,37", "LayerNormalization(x, f32[37] random, f32[37] random)");
    expect_taken("3,5,8", "LayerNormalization<axis=1>(x, f32[5,8] random)");
    expect_declined("3,5,8", "LayerNormalization<axis=1>(x, f32[8] random)");
    expect_right("2,32,5,5", "LRN<size=5, alpha=0.5>(x)");
    expect_right("2,7,5,5", "LRN<size=3, alpha=0.5, beta=0.6, bias=2.0>(x)");
}

static void a_large_mean_does_not_cancel_the_variance(void **state) {
    static const char *const calls[] = {"LayerNormalization(x, f32[64] {1}, f32[64] {0})",
                                        "InstanceNormalization(x, f32[2] {1}, f32[2] {0})"};
    plait_tensor *x = tensor("f32[1,2,64]");
    for (int32_t i = 0; i < 128; i++)
        ((float *)x->data)[i] = 4096.0F + (float)(i % 4);
    for (int32_t i = 0; i < PLAIT_COUNT(calls); i++)
        expect_like_reference(DNN, one("1,2,64", calls[i]), (const plait_tensor *[]){x}, TOLERANCE);
}

static void other_dtypes_are_declined(void **state) {
    expect_dnn("graph (x: f64[1,1,1,2]) { y = Conv(x, f64[1,1,1,1] {0.3})  return y }", NULL, "");
    expect_dnn("graph (x: f16[2,8]) { y = MatMul(x, f16[8,8] random)  return y }", NULL, "");
}

static void special_values_come_out_as_from_the_plain_kernels(void **state) {
    static const char *const calls[] = {
        "Conv<pads=[1,1,1,1]>(x, f32[5,11,3,3] random)",
        "Conv<group=11>(x, f32[11,1,3,3] random)",
        "ConvTranspose<strides=[2,2]>(x, f32[11,8,3,3] random)",
        "MatMul(x, f32[4,9] random)",
        "MaxPool<kernel_shape=[2,2]>(x)",
        "GlobalMaxPool(x)",
        "AveragePool<kernel_shape=[2,2], pads=[1,1,1,1]>(x)",
        "Softmax(x)",
        "LayerNormalization(x, f32[4] random, f32[4] random)",
        "InstanceNormalization(x, f32[11] random, f32[11] random)",
        "BatchNormalization(x, f32[11] random, f32[11] random, f32[11] random, f32[11] {2})",
    };
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    static const int32_t lengths[] = {1, 16}; /* a single element, and a whole channel */
    for (int32_t i = 0; i < PLAIT_COUNT(specials) * PLAIT_COUNT(lengths); i++) {
        plait_tensor *x = tensor("f32[2,11,4,4]");
        for (int32_t j = 0; j < lengths[i % 2]; j++)
            ((float *)x->data)[(11 + 3) * 16 + 15 - j] = specials[i / 2];
        for (int32_t j = 0; j < PLAIT_COUNT(calls); j++)
            expect_like_reference(DNN, one("2,11,4,4", calls[j]), (const plait_tensor *[]){x},
                                  TOLERANCE);
    }
}

static void empty_inputs(void **state) {
    const char *product = "graph (a: f32[M,K], b: f32[K,8]) { m = MatMul(a, b)"
                          "  s = Add(m, f32[8] random)  y = Tanh(s)  return y }";
    expect_dnn(product, INPUTS("f32[3,0]", "f32[0,8]"), "MatMul Add Tanh");
    expect_like_reference(DNN, product, INPUTS("f32[0,5]", "f32[5,8]"), 0);
    const char *padded = one("N,8,W", "Conv<pads=[2,2]>(x, f32[9,8,3] random, f32[9] random)");
    expect_dnn(padded, INPUTS("f32[2,8,0]"), "Conv");
    expect_like_reference(DNN, padded, INPUTS("f32[0,8,5]"), 0);
    expect_dnn(one("1,8,H,3", "ReduceMean(x, i64[2] {2, 3})"), INPUTS("f32[1,8,0,3]"),
               "ReduceMean");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(convolutions_of_every_rank_and_grouping),
        TEST(deconvolutions),
        TEST(convolutions_of_random_geometry),
        TEST(weights_that_are_computed_are_reordered_in_each_run),
        TEST(products_with_a_weight),
        TEST(one_weight_may_be_read_in_two_ways),
        TEST(a_product_may_read_one_value_thrice),
        TEST(products_read_through_any_transpose_and_broadcast),
        TEST(products_read_slices_forwards_backwards_and_repeated),
        TEST(pools),
        TEST(vast_windows_are_declined),
        TEST(pools_of_random_geometry),
        TEST(softmaxes_along_the_last_axis),
        TEST(normalisations),
        TEST(a_large_mean_does_not_cancel_the_variance),
        TEST(other_dtypes_are_declined),
        TEST(special_values_come_out_as_from_the_plain_kernels),
        TEST(empty_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
