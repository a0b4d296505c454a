/* Convolutions and pools through cuDNN, forward and backward. */
#include "tests/gpu/gpu.h"
#include "tests/support/gradients.h"

static const double CLOSE = 2e-5;

/* The step for that operator, which the model must have, runs on that provider. */
static void expect_provider(plait_model *model, tensors inputs, const char *op,
                            const char *provider) {
    const plait_report *ran = report(model, inputs);
    for (int32_t k = 0; k < ran->n_steps; k++)
        if (strcmp(ran->steps[k]->ops[0], op) == 0) {
            assert_string_equal(ran->steps[k]->provider, provider);
            return;
        }
    fail_msg("no step runs %s", op);
}

static const struct {
    const char *op, *attrs, *x, *w;
} layers[] = {
    {"Conv", "pads=[1,1,1,1]", "2,3,5,6", "4,3,3,3"},
    {"Conv", "strides=[2,1], dilations=[1,2], group=2", "1,4,7,7", "4,2,2,3"},
    {"Conv", "group=4, pads=[1,1,1,1], strides=[2,2]", "2,4,6,6", "4,1,3,3"},
    {"Conv", "auto_pad=\"SAME_UPPER\", strides=[2,2]", "1,2,6,6", "4,2,3,3"},
    {"Conv", "pads=[3,0,0,2]", "1,2,3,3", "4,2,2,2"},
    {"Conv", "pads=[1,1], strides=[2]", "2,3,9", "4,3,3"},
    {"Conv", "pads=[0,1,0,1,1,0]", "1,2,3,4,4", "4,2,2,3,1"},
    {"Conv", "group=1", "0,3,4,4", "4,3,1,1"},
    {"Conv", "group=1", "2,0,4,4", "4,0,1,1"},
    {"ConvTranspose", "strides=[2,2]", "2,3,3,4", "3,4,2,2"},
    {"ConvTranspose", "strides=[2,2], pads=[1,1,1,1], output_padding=[1,0]", "1,2,3,3", "2,4,3,3"},
    {"ConvTranspose", "pads=[0,2,1,0], group=2, dilations=[2,1]", "1,4,3,4", "4,2,2,3"},
    {"ConvTranspose", "strides=[2], output_shape=[11]", "1,2,4", "2,4,3"},
};

static const char *layer(int32_t i, const char *dtype) {
    return formatted("graph (x: %s[%s], w: %s[%s], b: %s[4]) { y = %s<%s>(x, w, b)  return y }",
                     dtype, layers[i].x, dtype, layers[i].w, dtype, layers[i].op, layers[i].attrs);
}

/* Without the pass a bias stays in its convolution. */
static void convolutions_agree_in_every_geometry(void **state) {
    for (int32_t i = 0; i < PLAIT_COUNT(layers); i++) {
        plait_model *model = parsed(UNFUSED "pipeline.passes = memory bulk", layer(i, "f32"));
        expect_all_on_gpu(model, NULL);
        expect_same_answers(model, parsed("", layer(i, "f32")), NULL, CLOSE);
        expect_like_reference(UNFUSED, layer(i, "f64"), NULL, 1e-13);
        expect_on_gpu(layer(i, "f16"), NULL, 2e-3);
        expect_like_reference(UNFUSED, layer(i, "bf16"), NULL, 2e-2);
    }
}

static void so_do_their_gradients(void **state) {
    for (int32_t i = 0; i < PLAIT_COUNT(layers); i++)
        expect_gradients_like_reference(UNFUSED, layer(i, "f32"), NULL, CLOSE);
    plait_model *model = differentiated(UNFUSED, layer(0, "f32"));
    expect_provider(model, NULL, "ConvInputGradient", "cublas");
    expect_provider(model, NULL, "ConvWeightGradient", "cublas");
}

static void gradients_that_meet_are_added_in_place(void **state) {
    const char *graph =
        "graph (x: f32[1,2,4,4], w: f32[2,2,2,2]) {"
        "  a = Conv<pads=[1,0,0,1]>(x, w)  b = Conv<pads=[0,1,1,0]>(x, w)  return a, b }";
    const plait_report *ran = report(differentiated(UNFUSED, graph), NULL);
    int32_t adding = 0;
    for (int32_t k = 0; k < ran->n_steps; k++)
        adding += ran->steps[k]->adds && strcmp(ran->steps[k]->provider, "cublas") == 0;
    assert_int_equal(adding, 2);
    expect_gradients_like_reference(UNFUSED, graph, NULL, CLOSE);
}

static void a_bias_is_left_for_the_fuser(void **state) {
    expect_rewrite(UNFUSED "pipeline.passes = cublas", layer(0, "f32"),
                   "graph (x: f32[2,3,5,6], w: f32[4,3,3,3], b: f32[4]) {"
                   "  c = Conv<pads=[1,1,1,1]>(x, w)  u = Unsqueeze(b, i64[2] {1, 2})"
                   "  y = Add(c, u)  return y }");
}

static void float32_is_exact_unless_tf32_is_allowed(void **state) {
    const char *graph = "graph (x: f32[8,64,8,8], w: f32[64,64,1,1]) { y = Conv(x, w)  return y }";
    tensors inputs = INPUTS("f32[8,64,8,8] {1.0001220703125}", "f32[64,64,1,1] {1}");
    expect_close(run(parsed(UNFUSED "cublas.workspace_megabytes = 0", graph), inputs)[0],
                 tensor("f32[8,64,8,8] {64.0078125}"), 0);
    from_standin("standin_calls"); /* cuDNN need not take up the offer */
    expect_close(run(parsed(UNFUSED "cublas.tf32 = true", graph), inputs)[0],
                 tensor("f32[8,64,8,8] {64}"), 0);
}

static void pools_and_their_gradients_agree(void **state) {
    static const char *const pools[][2] = {
        {"MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>", "2,3,7,8"},
        {"MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>", "1,2,6,6"},
        {"MaxPool<kernel_shape=[2], pads=[0,1]>", "2,2,5"},
        {"MaxPool<kernel_shape=[2,1,2]>", "1,2,3,3,3"},
        {"AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>", "1,2,4,5"},
        {"AveragePool<kernel_shape=[3,2], pads=[1,0,0,1], count_include_pad=1>", "1,2,4,5"},
        {"AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>", "1,2,5,5"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(pools); i++) {
        const char *graph =
            formatted("graph (x: f32[%s]) { y = %s(x)  return y }", pools[i][1], pools[i][0]);
        expect_on_gpu(graph, NULL, CLOSE);
        expect_gradients_like_reference(UNFUSED, graph, NULL, CLOSE);
        expect_provider(differentiated(UNFUSED, graph), NULL,
                        *pools[i][0] == 'M' ? "MaxPoolGradient" : "AveragePoolGradient", "cublas");
    }
}

static void a_maximum_keeps_nans_and_infinities_and_the_first_of_equals_wins(void **state) {
    const char *graph = "graph (x: f32[1,1,2,6]) {"
                        "  y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)  return y }";
    expect_on_gpu(graph,
                  INPUTS("f32[1,1,2,6] {1, nan, -inf, -inf, inf, 0, 2, 3, -inf, -inf, 0, 0}"), 0);
    expect_gradients_like_reference(
        UNFUSED, graph, INPUTS("f32[1,1,2,6] {0, 0, 1, 2, 1, 0, 0, 0, 2, 2, 0, 1}"), CLOSE);
}

static void an_average_of_an_empty_image_is_that_of_its_padding(void **state) {
    for (int32_t counts = 0; counts <= 1; counts++)
        expect_on_gpu(formatted("graph (x: f32[1,2,H,3]) { y = AveragePool<kernel_shape=[2,2],"
                                "  pads=[1,0,1,0], count_include_pad=%d>(x)  return y }",
                                counts),
                      INPUTS("f32[1,2,0,3]"), 0);
}

static void what_cudnn_cannot_do_runs_on_the_cpu(void **state) {
    static const char *const pools[][2] = {
        {"MaxPool", "kernel_shape=[2,2], dilations=[2,1]"},
        {"AveragePool", "kernel_shape=[2,2], strides=[2,2], ceil_mode=1, count_include_pad=1"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(pools); i++) {
        const char *graph = formatted("graph (x: f32[1,2,5,5]) { y = %s<%s>(x)  return y }",
                                      pools[i][0], pools[i][1]);
        expect_provider(parsed(UNFUSED, graph), NULL, pools[i][0], "ops");
    }
    expect_provider(parsed(UNFUSED "cublas.cudnn = false", layer(0, "f32")), NULL, "Conv", "ops");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(convolutions_agree_in_every_geometry),
        TEST(so_do_their_gradients),
        TEST(gradients_that_meet_are_added_in_place),
        TEST(a_bias_is_left_for_the_fuser),
        TEST(float32_is_exact_unless_tf32_is_allowed),
        TEST(pools_and_their_gradients_agree),
        TEST(a_maximum_keeps_nans_and_infinities_and_the_first_of_equals_wins),
        TEST(an_average_of_an_empty_image_is_that_of_its_padding),
        TEST(what_cudnn_cannot_do_runs_on_the_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
