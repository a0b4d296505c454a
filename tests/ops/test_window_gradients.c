/* The gradients of convolutions, pools and channel norms, against finite differences. */
#include "tests/support/gradients.h"

static void expect_convolution(const char *op, const char *x, const char *w, int32_t channels) {
    expect_gradients(formatted("graph (x: f64[%s], w: f64[%s], b: f64[%d]) {"
                               "  y = %s(x, w, b)  return y }",
                               x, w, channels, op),
                     NULL);
}

static void convolutions_of_any_rank_and_geometry(void **state) {
    expect_convolution("Conv", "2,3,6", "2,3,3", 2);
    expect_convolution("Conv<strides=[2,3], pads=[1,0,2,1], group=2>", "2,4,5,7", "6,2,3,2", 6);
    expect_convolution("Conv<strides=[2,2], dilations=[2,3], pads=[3,4,0,0]>", "1,2,6,5", "2,2,2,2",
                       2);
    expect_convolution("Conv<group=3, auto_pad=\"SAME_LOWER\", strides=[2,1]>", "1,3,4,3",
                       "3,1,3,2", 3);
    expect_convolution("Conv<strides=[1,2,1], pads=[1,1,0,0,1,1]>", "1,2,3,4,2", "2,2,2,3,1", 2);
    expect_convolution("Conv<strides=[1,1,1,2]>", "1,1,2,3,2,4", "2,1,2,2,1,2", 2);
}

static void transposed_convolutions_with_any_padding(void **state) {
    expect_convolution("ConvTranspose", "2,3,4", "3,2,3", 2);
    expect_convolution(
        "ConvTranspose<strides=[2,3], pads=[1,0,1,1], output_padding=[1,2], group=2>", "2,4,3,2",
        "4,3,3,2", 6);
    expect_convolution("ConvTranspose<dilations=[3], output_padding=[2]>", "1,2,4", "2,2,2", 2);
    expect_convolution("ConvTranspose<strides=[2,2], output_shape=[11,4]>", "1,2,3,3", "2,1,3,3",
                       1);
    expect_convolution("ConvTranspose<strides=[2,1,3], auto_pad=\"SAME_UPPER\">", "1,2,2,3,2",
                       "2,2,3,2,2", 2);
}

static void sizes_may_be_symbolic(void **state) {
    const char *graph =
        "graph (x: f64[N,2,H,W], w: f64[2,2,3,3], s: f64[2]) {"
        "  c = Conv<auto_pad=\"SAME_UPPER\", strides=[2,2]>(x, w)"
        "  t = ConvTranspose<strides=[2,2], output_shape=[7,7]>(c, w)"
        "  n = BatchNormalization<training_mode=1>(c, s, s, f64[2] {0}, f64[2] {1})"
        "  p = AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(n)  return t, p }";
    plait_model *model = differentiated("", graph);
    for (int32_t height = 5; height <= 8; height += 3) {
        tensors inputs = INPUTS(formatted("f64[2,2,%d,6]", height), "f64[2,2,3,3]", "f64[2]");
        expect_gradients(graph, inputs);
        expect_close(run(model, inputs)[1], run(differentiated("", graph), inputs)[1], 0);
    }
}

static void pools_of_any_rank_and_geometry(void **state) {
    static const char *const pools[] = {"MaxPool<", "AveragePool<",
                                        "AveragePool<count_include_pad=1, ", "LpPool<p=3, "};
    static const char *const cases[][2] = {
        {"2,2,7", "kernel_shape=[3], strides=[2], pads=[1,1]"},
        {"1,2,6,5", "kernel_shape=[3,2], strides=[2,2], pads=[1,0,1,0], ceil_mode=1"},
        {"1,1,6,6", "kernel_shape=[2,2], strides=[1,3], dilations=[3,1]"},
        {"1,1,3,4,3", "kernel_shape=[2,3,2], auto_pad=\"SAME_LOWER\""}};
    for (int32_t i = 0; i < PLAIT_COUNT(pools); i++)
        for (int32_t j = 0; j < PLAIT_COUNT(cases); j++)
            expect_gradients(formatted("graph (x: f64[%s]) { y = %s%s>(x)  return y }", cases[j][0],
                                       pools[i], cases[j][1]),
                             NULL);
    expect_gradients("graph (x: f64[2,2,3,2]) { a = GlobalMaxPool(x)  b = GlobalAveragePool(x)"
                     "  c, i = MaxPool<kernel_shape=[2,2], storage_order=1>(x)  return a, b, c }",
                     NULL);
}

static void expect_summed_gradient(const char *pool, const char *x, const char *dx) {
    const char *graph = formatted("graph (x: f32[1,1,2,3]) { y = %s(x)"
                                  "  dx = \"plait\".Gradient(y, x) backward 0  return dx }",
                                  pool);
    expect_close(run(parsed("", graph), INPUTS(formatted("f32[1,1,2,3] {%s}", x)))[0],
                 tensor(formatted("f32[1,1,2,3] {%s}", dx)), 0);
}

static void the_first_maximum_or_the_last_nan_takes_the_gradient(void **state) {
    const char *pool = "MaxPool<kernel_shape=[2,2]>";
    expect_summed_gradient(pool, "1, 5, 5, 5, 5, 5", "0, 2, 0, 0, 0, 0");
    expect_summed_gradient(pool, "-inf", "1, 1, 0, 0, 0, 0");
    expect_summed_gradient(pool, "nan, 1, 2, nan, 0, 2", "0, 0, 1, 1, 0, 0");
    expect_summed_gradient("GlobalMaxPool", "1, 2, 7, 7, 0, 7", "0, 0, 1, 0, 0, 0");
}

static void batch_norm_in_either_mode(void **state) {
    static const char *const nodes[] = {
        "y = BatchNormalization(x, s, b, m, w)  return y",
        "y = BatchNormalization(x, s, b, f64[3] random, f64[3] {0.5})  return y",
        "y = BatchNormalization<training_mode=1>(x, s, b, m, w)  return y",
        "y, p, q = BatchNormalization<training_mode=1>(x, s, b, m, w)  return y, p, q"};
    static const char *const shapes[] = {"4,3", "2,3,2,3"};
    for (int32_t i = 0; i < PLAIT_COUNT(nodes); i++)
        for (int32_t j = 0; j < PLAIT_COUNT(shapes); j++)
            expect_gradients(formatted("graph (x: f64[%s], s: f64[3], b: f64[3], m: f64[3],"
                                       "  v: f64[3]) { w = Exp(v)  %s }",
                                       shapes[j], nodes[i]),
                             NULL);
}

static void instance_and_group_norms(void **state) {
    expect_gradients("graph (x: f64[2,C,3,2], s: f64[C], b: f64[C]) {"
                     "  y = InstanceNormalization(x, s, b)"
                     "  z = GroupNormalization<num_groups=2>(x, s, b)  return y, z }",
                     INPUTS("f64[2,4,3,2]", "f64[4]", "f64[4]"));
}

static void half_floats_have_the_same_gradients_but_for_rounding(void **state) {
    static const char graph[] = "graph (a: f32[2,2,4,4], b: f32[2,2,3,3], c: f32[2]) {"
                                "  x = Cast<to=%d>(a)  w = CastLike(b, x)  s = CastLike(c, x)"
                                "  d = Conv<pads=[1,1,1,1]>(x, w, s)"
                                "  n = BatchNormalization<training_mode=1>(d, s, s, s, s)"
                                "  y = AveragePool<kernel_shape=[2,2]>(n)  return y }";
    expect_same_answers(differentiated("", formatted(graph, PLAIT_F16)),
                        differentiated("", formatted(graph, PLAIT_F32)), NULL, 0.01);
}

static void a_gradient_of_the_wrong_shape_is_refused(void **state) {
    expect_refusal("",
                   "graph (dy: f32[1,2,4], x: f32[1,3,5], w: f32[2,3,3]) {"
                   "  dw = \"plait\".ConvWeightGradient(dy, x, w)  return dw }",
                   NULL, "float32[1,2,3]");
    expect_refusal("",
                   "graph (dy: f32[1,2,4], x: f32[1,2,5]) {"
                   "  dx = \"plait\".AveragePoolGradient<kernel_shape=[3]>(dy, x)  return dx }",
                   NULL, "float32[1,2,3]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(convolutions_of_any_rank_and_geometry),
        TEST(transposed_convolutions_with_any_padding),
        TEST(sizes_may_be_symbolic),
        TEST(pools_of_any_rank_and_geometry),
        TEST(the_first_maximum_or_the_last_nan_takes_the_gradient),
        TEST(batch_norm_in_either_mode),
        TEST(instance_and_group_norms),
        TEST(half_floats_have_the_same_gradients_but_for_rounding),
        TEST(a_gradient_of_the_wrong_shape_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
