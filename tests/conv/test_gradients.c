/* The conv plugin in training: gradients, parameters and batch norms. */
#include "tests/conv/conv.h"
#include "tests/support/gradients.h"

#define TRAINED "pipeline.passes=infer grad conv memory bulk; pipeline.kernels=views conv ops"

/* The shape of what a node makes of x, as text. */
static const char *result_of(const char *call, const char *x) {
    const char *graph = formatted("graph (x: f32[%s]) { y = %s  return y }", x, call);
    return formatted("%s", plait_tensor_text(run(parsed("", graph), NULL)[0]).text);
}

/* Both gradients, from row-major tensors or from channels-last ones with gaps. */
static void expect_convolution(const char *attrs, const char *x, const char *w) {
    static bool spaced;
    const char *dy = result_of(formatted("Conv<%s>(x, f32[%s] {0})", attrs, w), x);
    const char *graph = formatted("graph (dy: %s, x: f32[%s]) { w = parameter f32[%s] random"
                                  "  dx = \"plait\".ConvInputGradient<%s>(dy, w, x)"
                                  "  dw, db = \"plait\".ConvWeightGradient<%s>(dy, x, w)"
                                  "  return dx, dw, db }",
                                  dy, x, w, attrs, attrs);
    tensors plain = INPUTS(dy, formatted("f32[%s]", x));
    const plait_tensor *turned[] = {channels_last(plain[0], 3), channels_last(plain[1], 1)};
    expect_conv_like_reference(graph, (spaced = !spaced) ? turned : plain);
}

static void dense_layers(void **state) {
    expect_convolution("group=1", "2,24,9,11", "37,24,1,1");
    expect_convolution("group=1", "1,200,2,3", "70,200,1,1");
    expect_convolution("pads=[2,0,1,3]", "2,9,6,7", "13,9,5,3");
    expect_convolution("dilations=[2,3], pads=[2,3,2,3]", "1,16,8,9", "8,16,3,3");
    expect_convolution("pads=[2,3,4,2]", "1,8,4,5", "3,8,2,2");
    expect_convolution("group=3, pads=[1,1,1,1]", "2,30,5,5", "21,10,3,3");
    expect_convolution("pads=[3,3]", "2,10,210", "12,10,7");
}

static void winograd_layers(void **state) {
    expect_convolution("pads=[1,1,1,1]", "3,40,14,15", "52,40,3,3");
    expect_convolution("pads=[1,1,1,1]", "1,83,7,7", "61,83,3,3");
    expect_convolution("pads=[0,3,2,0]", "1,32,18,13", "32,32,3,3");
}

static void strided_layers(void **state) {
    expect_convolution("strides=[2,2], pads=[1,1,1,1]", "3,20,9,12", "24,20,3,3");
    expect_convolution("strides=[2,2]", "2,17,7,8", "9,17,1,1");
    expect_convolution("strides=[3,1], pads=[4,0,0,1]", "2,8,11,4", "16,8,5,2");
    expect_convolution("strides=[4,5], auto_pad=\"SAME_LOWER\"", "1,8,3,13", "8,8,2,7");
    expect_convolution("strides=[2,2], group=4, pads=[1,1,1,1]", "1,32,6,6", "32,8,3,3");
    expect_convolution("strides=[3], pads=[2,1]", "2,9,1000", "5,9,4");
}

static void layers_with_few_channels(void **state) {
    expect_convolution("pads=[1,1,1,1]", "3,1,12,20", "16,1,3,3");
    expect_convolution("strides=[2,2], pads=[3,3,3,3]", "2,3,17,30", "10,3,7,7");
    expect_convolution("pads=[1,1,1,1]", "1,12,6,6", "2,12,3,3");
    expect_convolution("group=8, pads=[1,1,1,1]", "2,32,5,4", "32,4,3,3");
    expect_convolution("group=2, dilations=[2]", "1,2,60", "6,1,19");
    expect_convolution("strides=[2], pads=[5,5]", "1,2,70", "6,2,19");
}

static void depthwise_layers(void **state) {
    expect_convolution("group=32, pads=[1,1,1,1]", "2,32,14,13", "32,1,3,3");
    expect_convolution("group=43, strides=[2,2], pads=[1,1,1,1]", "3,43,9,10", "43,1,3,3");
    expect_convolution("group=20, strides=[2,3], dilations=[2,2], pads=[4,1,0,3]", "1,20,12,14",
                       "20,1,5,4");
    expect_convolution("group=9, pads=[3,5,3,3]", "1,9,4,8", "9,1,7,5");
    expect_convolution("group=16, strides=[2]", "2,16,300", "16,1,9");
}

static void empty_tensors_give_zeros(void **state) {
    expect_convolution("group=1", "0,8,3,3", "8,8,1,1");
    expect_convolution("pads=[1,1,1,1]", "1,8,0,3", "8,8,1,1");
    const char *norm =
        "graph (x: f32[0,8,2]) { dx, ds, db = \"plait\".BatchNormalizationGradient"
        "<training_mode=1>(x, x, f32[8] {1}, f32[8] {nan}, f32[8] {nan})  return ds }";
    const char *const pipelines[] = {"", CONV, "default; pipeline.kernels=ops"};
    for (int32_t i = 0; i < PLAIT_COUNT(pipelines); i++)
        expect_close(run(parsed(pipelines[i], norm), NULL)[0], tensor("f32[8] {0}"), 0);
}

static void expect_pools(const char *attrs, const char *x) {
    const char *dy = result_of(formatted("MaxPool<%s>(x)", attrs), x);
    expect_conv_like_reference(
        formatted("graph (dy: %s, r: f32[%s]) { x = Round(r)"
                  "  a = \"plait\".MaxPoolGradient<%s>(dy, x, dy)"
                  "  b = \"plait\".AveragePoolGradient<%s>(dy, x)"
                  "  c = \"plait\".AveragePoolGradient<count_include_pad=1, %s>(dy, x)"
                  "  return a, b, c }",
                  dy, x, attrs, attrs, attrs),
        NULL);
}

static void pools_with_many_ties(void **state) {
    expect_pools("kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]", "2,20,23,40");
    expect_pools("kernel_shape=[2,2], strides=[2,2]", "3,8,7,7");
    expect_pools("kernel_shape=[3,2], strides=[2,3], pads=[1,0,1,0], ceil_mode=1", "1,37,6,7");
    expect_pools("kernel_shape=[2,3], dilations=[3,2], pads=[1,2,0,2]", "1,5,9,8");
    expect_pools("kernel_shape=[5], strides=[3], pads=[2,2]", "1,16,400");
    expect_conv_like_reference(
        "graph (dy: f32[1,4,1,1], x: f32[1,4,1,3]) {"
        "  dx = \"plait\".MaxPoolGradient(dy, x, dy)  return dx }",
        INPUTS("f32[1,4,1,1] {1, 2, inf, 4}",
               "f32[1,4,1,3] {nan, 9, nan, -inf, -inf, -inf, 0, 1, 1, 5, nan, inf}"));
}

static const char block[] =
    "graph (x: f32[2,8,12,12], s: f32[16]) {"
    "  a = Conv<pads=[1,1,1,1]>(x, f32[16,8,3,3] random, s)  b = Relu(a)"
    "  c = Conv<group=16, pads=[1,1,1,1]>(b, f32[16,1,3,3] random)"
    "  d = Clip(c, f32[] {0}, f32[] {6})  e = Conv(d, f32[16,16,1,1] random)"
    "  f = Add(e, b)  g = Relu(f)  h = MaxPool<kernel_shape=[3,3], strides=[2,2]>(g)"
    "  i = Conv<strides=[2,2]>(g, f32[16,16,3,3] random)  y = Add(h, i)  return y }";

static void long_lines_take_a_gate_and_a_sum(void **state) {
    const char *graph =
        "graph (dy: f32[1,48,%d], x: f32[1,40,260], other: f32[1,40,260]) {"
        "  dx = \"plait\".ConvInputGradient<pads=[3,3], strides=[%d]>(dy, f32[48,40,7] random, x)"
        "  sum = Add(dx, other)  shut = LessOrEqual(x, f32[] {0})"
        "  y = Where(shut, f32[] {0}, sum)  return y }";
    for (int stride = 1; stride <= 2; stride++) {
        tensors plain =
            INPUTS(formatted("f32[1,48,%d]", 260 / stride), "f32[1,40,260]", "f32[1,40,260]");
        expect_conv_like_reference(formatted(graph, 260 / stride, stride),
                                   (const plait_tensor *[]){plain[0], channels_last(plain[1], 1),
                                                            channels_last(plain[2], 2), NULL});
    }
}

static void activations_and_sums_join_the_gradient_before_them(void **state) {
    expect_gradients_like_reference(TRAINED, block, NULL, 10 * TOLERANCE);
    const plait_report *ran = report(differentiated(TRAINED, block), NULL);
    int32_t selections = 0;
    for (int32_t i = 0; i < ran->n_steps; i++)
        for (const char *const *op = ran->steps[i]->ops; *op; op++)
            if (strcmp(*op, "Where") == 0) {
                assert_string_equal(ran->steps[i]->provider, "conv");
                selections++;
            }
    assert_int_equal(selections, 4);
}

static void the_pass_may_come_before_grad(void **state) {
    expect_gradients_like_reference(
        "pipeline.passes=infer conv grad conv memory; pipeline.kernels=views conv ops", block, NULL,
        10 * TOLERANCE);
}

static void shared_weights_and_inputs_are_added_to_in_place(void **state) {
    const char *graph =
        "graph (x: f32[2,16,20,20], w: f32[16,16,3,3], b: f32[16]) {"
        "  c = Conv(x, w, b)  d = Conv<strides=[2,2]>(c, w, b)"
        "  e = Conv(c, f32[8,16,1,1] random)  f = AveragePool<kernel_shape=[2,2]>(c)"
        "  g = Conv<strides=[2,2]>(c, f32[8,16,2,2] random)  return e, f, g, d }";
    const char *settings = TRAINED "; conv.tails=false";
    expect_gradients_like_reference(settings, graph, NULL, 20 * TOLERANCE);
    const plait_report *ran = report(differentiated(settings, graph), NULL);
    int32_t adding = 0;
    for (int32_t i = 0; i < ran->n_steps; i++)
        adding += strcmp(ran->steps[i]->provider, "conv") == 0 && ran->steps[i]->adds;
    assert_int_equal(adding, 3);
}

static void a_parameter_is_packed_again_only_when_it_is_written(void **state) {
    plait_model *model = parsed(CONV, "graph (x: f32[1,8,1]) { w = parameter f32[8,8,1] {1}"
                                      "  y = Conv(x, w)  return y }");
    tensors ones = INPUTS("f32[1,8,1] {1}");
    expect_steps(model, ones, "conv(Conv)");
    expect_close(run(model, ones)[0], tensor("f32[1,8,1] {8}"), 0);
    assert_int_equal(plait_model_write(model, "w", tensor("f32[8,8,1] {inf}")), PLAIT_OK);
    for (int32_t i = 0; i < 2; i++)
        expect_close(run(model, ones)[0], tensor("f32[1,8,1] {inf}"), 0);
    plait_counters counters = {.size = sizeof counters};
    plait_model_counters(model, &counters);
    assert_int_equal(counters.weights_packed, 2);
}

static int32_t steps_of(plait_model *model, const char *op) {
    const plait_report *ran = report(model, NULL);
    int32_t count = 0;
    for (int32_t i = 0; i < ran->n_steps; i++)
        count += strcmp(ran->steps[i]->provider, "conv") == 0 && strstr(ran->steps[i]->ops[0], op);
    return count;
}

static void batch_norms_take_their_moments_once_and_bear_a_large_mean(void **state) {
    static const char *const shapes[] = {"3,19,37,41", "2,19,5"};
    for (int32_t trains = 0; trains <= 1; trains++)
        for (int32_t i = 0; i < PLAIT_COUNT(shapes); i++) {
            const char *graph = formatted(
                "graph (r: f32[%s], s: f32[19], b: f32[19]) { x = Add(r, f32[] {30})"
                "  y = BatchNormalization<training_mode=%d>(x, s, b, f32[19] {30}, f32[19] {2})"
                "  return y }",
                shapes[i], trains);
            expect_gradients_like_reference(TRAINED, graph, NULL, 10 * TOLERANCE);
            expect_gradients_like_reference("pipeline.passes=infer grad fuser_cpu", graph, NULL,
                                            10 * TOLERANCE);
            plait_model *model = differentiated("train", graph);
            assert_int_equal(steps_of(model, "ChannelMoments"), trains);
            assert_int_equal(steps_of(model, "BatchNormalizationGradient"), 1);
            assert_int_equal(steps_of(model, "BatchNormalization"), 2);
        }
}

static void a_norm_by_computed_statistics_takes_its_tail(void **state) {
    const char *graph = "graph (x: f32[2,43,5,11], s: f32[43], m: f32[43]) { v = Exp(m)"
                        "  n = BatchNormalization(x, s, s, m, v)  a = Add(n, x)  y = Relu(a)"
                        "  return y }";
    tensors plain = INPUTS("f32[2,43,5,11]", "f32[43]", "f32[43]");
    expect_conv_like_reference(graph, plain);
    expect_conv_like_reference(
        graph, (const plait_tensor *[]){channels_last(plain[0], 2), plain[1], plain[2]});
    assert_int_equal(steps_of(parsed(CONV, graph), "BatchNormalization"), 1);
}

static void running_statistics_are_the_plain_kernel_s(void **state) {
    expect_like_reference(CONV,
                          "graph (x: f32[3,10,9,7], s: f32[10], m: f32[10], v: f32[10]) {"
                          "  y, p, q = BatchNormalization<training_mode=1, momentum=0.7>"
                          "    (x, s, s, m, v)  return y, p, q }",
                          NULL, 1e-5);
}

static void an_infinity_in_a_batch_makes_its_running_mean_infinite(void **state) {
    plait_model *model =
        parsed(CONV, "graph (x: f32[2,2,2]) { one = f32[2] {1}"
                     "  y, mean, variance = BatchNormalization<training_mode=1, momentum=0.5>"
                     "(x, one, one, one, one)  return y, mean }");
    assert_int_equal(steps_of(model, "BatchNormalization"), 1);
    expect_close(run(model, INPUTS("f32[2,2,2] {1, -inf, 1, 2, 3, 4, 4, 5}"))[1],
                 tensor("f32[2] {-inf, 2}"), 0);
}

static void vast_pools_take_no_more_than_their_images(void **state) {
    expect_like_reference(
        CONV, "graph (x: f32[1,8,1099511627776,0]) { y = GlobalAveragePool(x)  return y }", NULL,
        0);
    expect_like_reference(
        CONV,
        "graph (dy: f32[1,8,1], x: f32[1,8,6]) { dx = \"plait\".AveragePoolGradient"
        "<kernel_shape=[2147483647], pads=[2147483641,0]>(dy, x)  return dx }",
        NULL, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(dense_layers),
        TEST(winograd_layers),
        TEST(strided_layers),
        TEST(layers_with_few_channels),
        TEST(depthwise_layers),
        TEST(empty_tensors_give_zeros),
        TEST(pools_with_many_ties),
        TEST(long_lines_take_a_gate_and_a_sum),
        TEST(activations_and_sums_join_the_gradient_before_them),
        TEST(the_pass_may_come_before_grad),
        TEST(shared_weights_and_inputs_are_added_to_in_place),
        TEST(a_parameter_is_packed_again_only_when_it_is_written),
        TEST(batch_norms_take_their_moments_once_and_bear_a_large_mean),
        TEST(a_norm_by_computed_statistics_takes_its_tail),
        TEST(running_statistics_are_the_plain_kernel_s),
        TEST(an_infinity_in_a_batch_makes_its_running_mean_infinite),
        TEST(vast_pools_take_no_more_than_their_images),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
