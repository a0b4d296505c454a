/* What the conv pass groups, and that a group gives what its nodes would. */
#include "tests/conv/conv.h"

/* MobileNet's block, for an input of the given shape. */
static const char *inverted_residual(const char *shape, int stride) {
    return formatted(
        "graph (x: f32[%s]) {"
        "  a = Conv(x, f32[70,12,1,1] random, f32[70] random)  ra = Clip(a, f32[] {0}, f32[] {2})"
        "  b = Conv<group=70, pads=[1,1,1,1], strides=[%d,%d]>(ra, f32[70,1,3,3] random)"
        "  rb = HardSwish(b)  c = Conv(rb, f32[12,70,1,1] random)  y = Add(c, %s)  return y }",
        shape, stride, stride, stride == 1 ? "x" : "f32[12,1,1] random");
}

static plait_model *on_threads(int32_t threads, const char *settings, const char *graph) {
    plait_config *config = config_with(settings);
    config->threads = threads;
    return kept(plait_model_parse(graph, config));
}

static void a_block_is_one_step(void **state) {
    const char *graph = inverted_residual("1,12,32,32", 1);
    expect_steps(on_threads(2, CONV, graph), NULL, "conv(Conv Clip Conv HardSwish Conv Add)");
    expect_steps(on_threads(2, CONV "; conv.chains=false", graph), NULL,
                 "conv(Conv Clip) conv(Conv HardSwish) conv(Conv Add)");
}

static void a_block_with_few_rows_leaves_its_last_layer_apart(void **state) {
    expect_steps(on_threads(2, CONV, inverted_residual("1,12,7,7", 1)), NULL,
                 "conv(Conv Clip Conv HardSwish) conv(Conv Add)");
}

static void options_leave_nodes_to_others(void **state) {
    const char *graph = "graph (x: f32[1,8,4,4]) { c = Conv<group=8>(x, f32[8,1,3,3] random)"
                        "  r = Relu(c)  y = GlobalMaxPool(r)  return y }";
    expect_steps(parsed(CONV, graph), NULL, "conv(Conv Relu) conv(GlobalMaxPool)");
    expect_steps(parsed(CONV "; conv.depthwise=false; conv.pools=false", graph), NULL,
                 "ops(Conv) ops(Relu) ops(GlobalMaxPool)");
    expect_steps(parsed(CONV "; conv.tails=false",
                        "graph (x: f32[1,8,1,1]) {"
                        "  c = Conv(x, f32[8,8,1,1] random)  y = Relu(c)  return y }"),
                 NULL, "conv(Conv) ops(Relu)");
}

static void lone_nodes_need_no_pass(void **state) {
    const char *graph = inverted_residual("2,12,9,9", 2);
    expect_like_reference("pipeline.kernels=conv ops", graph, NULL, TOLERANCE);
    expect_like_reference(CONV "; pipeline.passes=conv conv infer conv", graph, NULL, TOLERANCE);
}

static void blocks_are_right_at_every_size(void **state) {
    const char *const shapes[] = {"1,12,1,1",   "1,12,7,7",   "3,12,14,9",
                                  "1,12,57,40", "2,12,1,333", "1,12,150,2"};
    for (int i = 0; i < PLAIT_COUNT(shapes); i++)
        for (int stride = 1; stride <= 2; stride++)
            expect_conv_like_reference(inverted_residual(shapes[i], stride), NULL);
}

static void rings_follow_any_window(void **state) {
    const char *const seconds[] = {
        "MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(r)",
        "AveragePool<kernel_shape=[2,2], strides=[5,5], ceil_mode=1>(r)",
        "Conv<group=48, pads=[9,0,11,3], dilations=[2,2]>(r, f32[48,1,3,3] random)",
        "Conv<group=48, pads=[3,3,3,3], strides=[2,2]>(r, f32[48,1,7,7] random)"};
    const char *const firsts[] = {"Conv<pads=[2,2,2,2], strides=[2,1]>(x, f32[48,3,5,5] random)",
                                  "Conv<group=3, pads=[7,0,1,0]>(x, f32[48,1,2,2] random)"};
    for (int i = 0; i < PLAIT_COUNT(firsts); i++)
        for (int j = 0; j < PLAIT_COUNT(seconds); j++)
            expect_conv_like_reference(
                formatted("graph (x: f32[2,3,47,90]) { c = %s r = Relu(c) y = %s return y }",
                          firsts[i], seconds[j]),
                NULL);
}

/* One long row is cut into strips, and a strip of the stage before it has several rows. */
static void a_strip_may_draw_on_several_rows(void **state) {
    const char *const firsts[] = {
        "c = Conv(x, f32[32,32,1,1] random)  r = Add(c, x)",
        "c = Conv<pads=[1,1,1,1]>(x, f32[32,32,3,3] random)  r = Mul(c, x)",
        "c = Conv<group=32>(x, f32[32,1,1,3] random)  r = Relu(c)",
        "t = Mul(x, x)  r = Conv(t, f32[32,32,1,1] random)"};
    const char *const seconds[] = {"AveragePool<kernel_shape=[3,2], strides=[3,2]>(r)",
                                   "Conv<group=32>(r, f32[32,1,3,3] random)"};
    for (int i = 0; i < PLAIT_COUNT(firsts); i++)
        for (int j = 0; j < PLAIT_COUNT(seconds); j++)
            expect_conv_like_reference(
                formatted("graph (x: f32[1,32,3,400]) { %s  y = %s  return y }", firsts[i],
                          seconds[j]),
                NULL);
}

static void tails_take_any_broadcast(void **state) {
    const char *const layers[] = {"Conv<pads=[1,1,1,1]>(x, f32[32,32,3,3] random)",
                                  "Conv(x, f32[32,32,1,1] random, f32[32] random)",
                                  "Conv<group=32, pads=[1,1,1,1]>(x, f32[32,1,3,3] random)",
                                  "MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)"};
    const char *const shapes[] = {"", "10", "9,1", "32,1,1", "2,32,1,1", "2,1,9,10", "2,32,9,10"};
    for (int i = 0; i < PLAIT_COUNT(layers); i++)
        for (int j = 0; j < PLAIT_COUNT(shapes); j++)
            expect_conv_like_reference(formatted("graph (x: f32[2,32,9,10], z: f32[%s]) {"
                                                 "  c = %s  s = Add(z, c)  y = Relu(s)  return y }",
                                                 shapes[j], layers[i]),
                                       NULL);
}

static void a_column_and_a_lone_channel_take_any_tail(void **state) {
    const char *const layers[] = {
        "Conv<pads=[2,0,2,0]>(x, f32[48,48,5,1] random, f32[48] random)",
        "Conv<pads=[1,0,3,0], dilations=[2,1], strides=[1,2]>(x, f32[48,48,3,1] random)",
        "Conv<pads=[3,0,3,0]>(x, f32[1,48,7,1] random)"};
    const char *const shapes[] = {"", "300,1", "2,1,1,1", "2,1,300,1", "48,1,1", "2,48,300,1"};
    for (int i = 0; i < PLAIT_COUNT(layers); i++)
        for (int j = 0; j < PLAIT_COUNT(shapes); j++)
            expect_conv_like_reference(formatted("graph (x: f32[2,48,300,1], z: f32[%s]) {"
                                                 "  c = %s  s = Add(z, c)  y = %s(s)  return y }",
                                                 shapes[j], layers[i], j % 2 ? "Relu" : "Softsign"),
                                       NULL);
    expect_conv_like_reference("graph (x: f32[2,48,300,1], z: f32[300,1]) { m = Mul(x, z)  c = "
                               "Conv(m, f32[48,48,5,1] random)"
                               "  y = MaxPool<kernel_shape=[2,1], strides=[2,1]>(c)  return y }",
                               NULL);
}

static void tails_take_any_expression(void **state) {
    const char *const tails[] = {"s = Sigmoid(c)  y = Mul(c, s)", "y = Gelu(c)", "y = Add(c, c)",
                                 "m = Less(c, f32[] {-99})  y = Where(m, x, c)",
                                 "m = Mul(c, f32[8,1,1] random)  y = Less(m, f32[] {99})"};
    for (int i = 0; i < PLAIT_COUNT(tails); i++)
        expect_conv_like_reference(
            formatted("graph (x: f32[1,8,5,5]) { c = Conv(x, f32[8,8,1,1] random) %s return y }",
                      tails[i]),
            NULL);
}

static void a_value_that_is_used_outside_ends_the_tail(void **state) {
    const char *graph = "graph (x: f32[1,8,1,1]) { c = Conv(x, f32[8,8,1,1] random)"
                        "  r = Relu(c)  n = Neg(r)  return r, n }";
    expect_steps(parsed(CONV, graph), NULL, "conv(Conv Relu) ops(Neg)");
    expect_conv_like_reference(graph, NULL);
}

static void a_residual_is_overwritten_only_when_it_is_done_with(void **state) {
    expect_conv_like_reference(
        "graph (x: f32[1,32,12,12]) { w = f32[32,32,3,3] {0.01}  a = Conv(x, f32[32,32,1,1] random)"
        "  b = Conv<pads=[1,1,1,1]>(a, w)  s = Add(b, a)"
        "  c = Conv(s, f32[32,32,1,1] {0.02})  r = Tanh(c)  d = Conv<pads=[1,1,1,1]>(r, w)"
        "  t = Add(d, s)  y = GlobalMaxPool(t)  return y }",
        NULL);
}

static void scales_before_a_pointwise_convolution_join_it(void **state) {
    const char *graph = "graph (x: f32[2,20,13,11], s: f32[2,20,1,1]) {"
                        "  m = Mul(s, x)  a = Add(m, f32[20,1,1] random)  r = Relu(a)"
                        "  y = Conv(r, f32[40,20,1,1] random)  return y }";
    expect_steps(parsed(CONV, graph), NULL, "conv(Mul Add Relu Conv)");
    expect_steps(parsed(CONV "; conv.heads=false", graph), NULL,
                 "ops(Mul) ops(Add) ops(Relu) conv(Conv)");
    expect_conv_like_reference(graph, NULL);
}

static void a_vocoder_takes_its_activations_and_residuals_in(void **state) {
    const char *graph =
        "graph (x: f32[2,48,170], skip: f32[2,32,340]) {"
        "  u = ConvTranspose<strides=[2], pads=[1,1]>(x, f32[48,32,4] random, f32[32] random)"
        "  s = Add(u, skip)  l = Tanh(s)"
        "  c = Conv<pads=[9,9], dilations=[3]>(l, f32[32,32,7] random)"
        "  y = Add(c, s)  return y }";
    expect_steps(parsed(CONV, graph), NULL,
                 "host(copy) conv(ConvTranspose Add) conv(Tanh Conv Add)");
    expect_conv_like_reference(graph, NULL);
}

static void a_new_size_packs_and_compiles_nothing(void **state) {
    const char *graph = "graph (x: f32[N,32,H,W]) {"
                        "  a = Conv<pads=[1,1,1,1]>(x, f32[32,32,3,3] random)  r = Tanh(a)"
                        "  b = Conv(r, f32[40,32,1,1] random)"
                        "  y = Conv<group=40, pads=[1,1,1,1]>(b, f32[40,1,3,3] random)  return y }";
    plait_model *model = parsed(CONV, graph);
    plait_model *reference = parsed("", graph);
    const char *const shapes[] = {"f32[1,32,16,16]", "f32[2,32,1,1]", "f32[1,32,3,130]",
                                  "f32[0,32,4,4]", "f32[3,32,9,5]"};
    plait_counters first = {sizeof first}, last = {sizeof last};
    for (int i = 0; i < PLAIT_COUNT(shapes); i++) {
        tensors inputs = INPUTS(shapes[i]);
        expect_close(run(model, inputs)[0], run(reference, inputs)[0], TOLERANCE);
        plait_model_counters(model, i == 0 ? &first : &last);
    }
    assert_int_equal(last.weights_packed, 3);
    assert_int_equal(last.kernels_compiled, first.kernels_compiled);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_block_is_one_step),
        TEST(a_block_with_few_rows_leaves_its_last_layer_apart),
        TEST(options_leave_nodes_to_others),
        TEST(lone_nodes_need_no_pass),
        TEST(blocks_are_right_at_every_size),
        TEST(rings_follow_any_window),
        TEST(a_strip_may_draw_on_several_rows),
        TEST(tails_take_any_broadcast),
        TEST(a_column_and_a_lone_channel_take_any_tail),
        TEST(tails_take_any_expression),
        TEST(a_value_that_is_used_outside_ends_the_tail),
        TEST(a_residual_is_overwritten_only_when_it_is_done_with),
        TEST(scales_before_a_pointwise_convolution_join_it),
        TEST(a_vocoder_takes_its_activations_and_residuals_in),
        TEST(a_new_size_packs_and_compiles_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
