/* Single convolutions and pools against the plain kernels. */
#include <math.h>

#include "tests/conv/conv.h"

/* The input comes row-major, and then channels-last. `node` reads x, and w and b if it likes. */
static void expect_layer(const char *x, const char *constants, const char *node) {
    const char *graph = formatted("graph (x: f32[%s]) { %s y = %s return y }", x, constants, node);
    const plait_tensor *input = tensor(formatted("f32[%s]", x));
    expect_conv_like_reference(graph, (const plait_tensor *[]){input, NULL});
    expect_conv_like_reference(graph, (const plait_tensor *[]){channels_last(input, 3), NULL});
}

static void expect_conv(const char *x, int outputs, const char *filter, const char *attrs) {
    expect_layer(x, formatted("w = f32[%d,%s] random b = f32[%d] random", outputs, filter, outputs),
                 formatted("Conv%s(x, w, b)", attrs));
}

static void pointwise_convolutions_take_any_channel_counts(void **state) {
    const int counts[] = {1, 3, 8, 17, 24, 70};
    for (int i = 0; i < PLAIT_COUNT(counts); i++)
        for (int o = 0; o < PLAIT_COUNT(counts); o++)
            expect_conv(formatted("1,%d,5,%d", counts[i], 1 + o), counts[o],
                        formatted("%d,1,1", counts[i]), "");
    expect_conv("2,20,9,9", 40, "20,1,1", "<strides=[2,2]>");
    expect_conv("2,20,4,4", 40, "20,1,1", "<pads=[1,2,0,1]>");
    expect_conv("7,130,1,1", 150, "130,1,1", "");
}

static void windows_take_any_stride_dilation_and_padding(void **state) {
    const char *const attrs[] = {"",
                                 "<pads=[1,1,1,1]>",
                                 "<pads=[0,2,3,0], strides=[2,1]>",
                                 "<pads=[1,1,1,1], strides=[2,2]>",
                                 "<strides=[5,4]>",
                                 "<dilations=[2,3], pads=[2,3,2,3]>",
                                 "<dilations=[12,12], pads=[12,12,12,24]>",
                                 "<pads=[6,7,8,9]>",
                                 "<auto_pad=\"SAME_UPPER\", strides=[2,2]>",
                                 "<auto_pad=\"SAME_LOWER\">"};
    for (int i = 0; i < PLAIT_COUNT(attrs); i++) {
        expect_conv("2,3,11,23", 18, "3,3,3", attrs[i]);
        expect_conv("2,10,9,11", 9, "10,2,4", attrs[i]);
        expect_conv(
            "2,12,9,19", 12, "1,3,3",
            formatted("<group=12%s%s", *attrs[i] ? ", " : ">", attrs[i] + (*attrs[i] ? 1 : 0)));
    }
}

static void first_layers_read_row_major_images(void **state) {
    expect_conv("1,3,45,61", 20, "3,7,7", "<pads=[3,3,3,3], strides=[2,2]>");
    expect_conv("2,3,32,48", 20, "3,16,16", "<strides=[16,16]>");
    expect_conv("1,1,28,28", 6, "1,5,5", "<pads=[2,2,2,2]>");
    expect_conv("1,3,70,300", 16, "3,3,3", "<pads=[1,1,1,1], strides=[2,2]>");
}

static void groups_take_any_width(void **state) {
    expect_conv("1,32,6,7", 32, "4,3,3", "<group=8, pads=[1,1,1,1]>");
    expect_conv("2,64,9,11", 64, "4,3,3", "<group=16, pads=[1,1,1,1], strides=[2,2]>");
    expect_conv("1,12,5,7", 12, "4,3,3", "<group=3>");
    expect_conv("2,96,13,9", 96, "8,3,3", "<group=12, pads=[1,1,1,1]>");
    expect_conv("1,512,3,3", 512, "8,1,1", "<group=64>");
    expect_conv("2,6,6,7", 12, "1,3,3", "<group=6, pads=[1,1,1,1]>");
    expect_conv("1,136,2,2", 4, "34,1,1", "<group=4>");
    expect_conv("1,30,3,3", 210, "5,3,3", "<group=6, pads=[1,1,1,1]>");
    expect_conv("1,128,3,3", 384, "16,3,3", "<group=8, pads=[1,1,1,1]>");
}

static void groups_that_divide_a_vector_go_by_diagonals(void **state) {
    for (int width = 2; width <= 16; width *= 2)
        for (int groups = 2; groups <= 11; groups += 3) {
            const char *group = formatted("group=%d", groups);
            int channels = groups * width;
            expect_conv(formatted("2,%d,5,%d", channels, groups), channels,
                        formatted("%d,3,2", width), formatted("<%s, pads=[1,0,1,2]>", group));
            expect_layer(formatted("1,%d,%d", channels, 40 * groups),
                         formatted("w = f32[%d,%d,4] random", channels, width),
                         formatted("ConvTranspose<%s, dilations=[2]>(x, w)", group));
        }
}

static void few_outputs_go_by_dots(void **state) {
    for (int outputs = 1; outputs <= 11; outputs++) {
        expect_conv("2,37,7,9", outputs, "37,3,3", "<pads=[1,1,1,1]>");
        expect_conv("1,64,1,2", outputs, "64,2,5", "<pads=[1,4,0,3], strides=[1,2]>");
        expect_layer("1,32,700", formatted("w = f32[32,%d,7] random", outputs),
                     "ConvTranspose<pads=[3,8]>(x, w)");
    }
    expect_conv("1,3,20,30", 1, "3,5,5", "<pads=[2,2,2,2]>");
    expect_conv("1,300,4,4", 2, "300,1,1", "");
}

static void one_dimension_is_cut_into_strips(void **state) {
    expect_conv("2,20,7", 20, "20,3", "<pads=[1,1]>");
    expect_conv("2,20,1501", 33, "20,3", "<pads=[1,1], strides=[2]>");
    expect_conv("1,1,4000", 17, "1,10", "<strides=[5]>");
    expect_conv("1,12,300", 12, "3,16", "<group=4, pads=[8,8]>");
    expect_conv("1,9,50", 9, "9,3", "<pads=[700,400], dilations=[4]>");
    expect_conv("3,44,900", 44, "1,5", "<group=44, pads=[4,0]>");
    expect_conv("1,44,900", 44, "1,31", "<group=44, pads=[15,15]>");
}

static void depthwise_convolutions_take_any_width(void **state) {
    const int widths[] = {1, 4, 7, 8, 13, 30};
    for (int taps = 2; taps <= 9; taps++)
        for (int stride = 1; stride <= 2; stride++)
            for (int i = 0; i < PLAIT_COUNT(widths); i++)
                expect_conv(formatted("1,35,5,%d", widths[i]), 35, formatted("1,%d,%d", taps, taps),
                            formatted("<group=35, strides=[%d,%d], pads=[%d,%d,%d,%d]>", stride,
                                      stride, taps / 2, taps / 2, taps / 2, taps / 2));
}

static void depthwise_convolutions_take_any_dilation(void **state) {
    expect_conv("2,20,9,33", 20, "1,5,5", "<group=20, dilations=[2,2], pads=[4,4,4,4]>");
    expect_conv("1,20,9,5", 20, "1,3,3", "<group=20, dilations=[1,7], pads=[1,30,1,7]>");
    expect_conv("1,20,9,33", 20, "1,3,3", "<group=20, dilations=[3,3], strides=[2,2]>");
    expect_conv("1,90,1000", 90, "1,7", "<group=90, dilations=[9], pads=[54,0]>");
}

static void winograd_takes_any_size(void **state) {
    expect_conv("1,32,14,14", 48, "32,3,3", "<pads=[1,1,1,1]>");
    expect_conv("3,37,7,9", 43, "37,3,3", "<pads=[1,1,1,1]>");
    expect_conv("1,24,30,41", 24, "24,3,3", "");
    expect_conv("2,72,6,11", 40, "72,3,3", "<pads=[0,5,2,1]>");
}

static void winograd_spreads_a_nan_only_if_allowed(void **state) {
    const char *graph = "graph (x: f32[1,32,16,16]) {"
                        "  y = Conv<pads=[1,1,1,1]>(x, f32[32,32,3,3] random) return y }";
    plait_tensor *x = tensor("f32[1,32,16,16]");
    ((float *)x->data)[5 * 16 + 5] = NAN;
    tensors inputs = (const plait_tensor *[]){x, NULL};
    expect_like_reference(CONV "; conv.winograd=false", graph, inputs, TOLERANCE);

    const float *y = run(parsed(CONV, graph), inputs)[0]->data;
    assert_true(isnan(y[7 * 16 + 7]));
    for (int pixel = 0; pixel < 16 * 16; pixel++)
        if (pixel / 16 / 4 != 1 || pixel % 16 / 4 != 1)
            assert_false(isnan(y[pixel]));
}

static void winograd_takes_any_window_in_one_dimension(void **state) {
    for (int taps = 2; taps <= 13; taps++)
        expect_conv(formatted("1,33,%d", 150 + taps), 25, formatted("33,%d", taps),
                    formatted("<pads=[%d,%d], dilations=[%d]>", taps, taps / 2, 1 + taps % 3));
    expect_conv("1,32,1700", 32, "32,7", "<pads=[36,36], dilations=[12]>");
    expect_conv("3,70,90", 19, "70,5", "");
    expect_conv("2,32,1,400", 1, "32,1,7", "<pads=[0,300,0,3]>");
}

static void in_one_dimension_a_nan_spreads_over_tiles_only_if_allowed(void **state) {
    const char *graph = "graph (x: f32[1,32,200]) {"
                        "  y = Conv<pads=[1,1]>(x, f32[32,32,3] random) return y }";
    plait_tensor *x = tensor("f32[1,32,200]");
    ((float *)x->data)[41] = NAN;
    tensors inputs = (const plait_tensor *[]){x, NULL};
    expect_like_reference(CONV "; conv.winograd=false", graph, inputs, TOLERANCE);

    const float *y = run(parsed(CONV, graph), inputs)[0]->data;
    for (int i = 0; i < 200; i++)
        assert_int_equal(isnan(y[i]) != 0, i / 4 == 10);
}

static void expect_transposed(const char *x, const char *weights, int outputs, const char *attrs) {
    expect_layer(x, formatted("w = f32[%s] random b = f32[%d] random", weights, outputs),
                 formatted("ConvTranspose<%s>(x, w, b)", attrs));
}

static void transposed_convolutions_take_any_window(void **state) {
    const char *const attrs[] = {"strides=[1,1]",
                                 "strides=[2,2]",
                                 "strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]",
                                 "strides=[5,1], pads=[4,5,0,1]",
                                 "strides=[3,2], output_shape=[17,12]",
                                 "strides=[2,3], auto_pad=\"SAME_LOWER\"",
                                 "dilations=[2,3], pads=[0,7,1,0]"};
    for (int i = 0; i < PLAIT_COUNT(attrs); i++) {
        expect_transposed("2,10,5,6", "10,19,3,4", 19, attrs[i]);
        expect_transposed("1,10,5,6", "10,3,2,2", 6, formatted("group=2, %s", attrs[i]));
        expect_transposed("2,43,5,6", "43,1,3,3", 43, formatted("group=43, %s", attrs[i]));
    }
    expect_transposed("1,32,14,14", "32,48,3,3", 48, "pads=[1,0,1,3]");
}

static void transposed_convolutions_take_long_lines(void **state) {
    expect_transposed("1,64,310", "64,40,8", 40, "strides=[4], pads=[2,2]");
    expect_transposed("2,64,130", "64,48,7", 48, "strides=[2], pads=[3,0], output_padding=[1]");
    expect_transposed("1,64,130", "64,48,5", 48, "strides=[3]");
    expect_transposed("1,32,200", "32,32,5", 32, "pads=[9,1], dilations=[2]");
    expect_transposed("1,22,500", "22,1,20", 1, "strides=[5]");
    expect_transposed("1,9,70", "9,9,2", 9, "strides=[3]");
    expect_transposed("1,35,400", "35,1,3", 35, "group=35, strides=[2], pads=[1,1]");
}

static void pools_take_any_window(void **state) {
    const char *const windows[] = {"kernel_shape=[2,2], strides=[2,2]",
                                   "kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]",
                                   "kernel_shape=[3,3], strides=[2,2], ceil_mode=1",
                                   "kernel_shape=[3,2], strides=[3,3], pads=[1,0,1,1], ceil_mode=1",
                                   "kernel_shape=[2,3], dilations=[3,2], pads=[1,2,1,2]",
                                   "kernel_shape=[19,5], auto_pad=\"SAME_UPPER\""};
    for (int i = 0; i < PLAIT_COUNT(windows); i++) {
        expect_layer("2,77,20,12", "", formatted("MaxPool<%s>(x)", windows[i]));
        expect_layer("2,77,20,12", "", formatted("AveragePool<%s>(x)", windows[i]));
        expect_layer("1,5,20,12", "",
                     formatted("AveragePool<%s, count_include_pad=1>(x)", windows[i]));
    }
    expect_layer("2,9,700", "", "MaxPool<kernel_shape=[4], strides=[3], pads=[2,1]>(x)");
}

static void whole_images_are_pooled(void **state) {
    expect_layer("2,150,7,7", "", "GlobalAveragePool(x)");
    expect_layer("1,70,33,21", "", "GlobalMaxPool(x)");
    expect_layer("3,9,50", "", "GlobalAveragePool(x)");
    expect_layer("2,9,0,3", "", "GlobalAveragePool(x)");
    expect_layer("2,9,3,0", "", "GlobalMaxPool(x)");
    expect_layer("2,70,5,6", "", "ReduceMean(x, i64[2] {-1, -2})");
    expect_layer("2,70,5,6", "", "ReduceMean<keepdims=0>(x, i64[2] {2, 3})");
}

static void special_values_stay_in_their_windows(void **state) {
    const char *const nodes[] = {"MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)",
                                 "AveragePool<kernel_shape=[2,2]>(x)",
                                 "GlobalMaxPool(x)",
                                 "Conv<group=20, pads=[1,1,1,1]>(x, f32[20,1,3,3] random)",
                                 "Conv<group=10, pads=[1,1,1,1]>(x, f32[10,2,3,3] random)",
                                 "Conv<strides=[2,2]>(x, f32[5,20,2,2] random)"};
    plait_tensor *x = tensor("f32[1,20,9,9]");
    const float special[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < 20 * 81; i += 107)
        ((float *)x->data)[i] = special[i % 3];
    for (int i = 0; i < PLAIT_COUNT(nodes); i++)
        expect_conv_like_reference(
            formatted("graph (x: f32[1,20,9,9]) { c = %s y = Relu(c) return y }", nodes[i]),
            (const plait_tensor *[]){x, NULL});
}

static void empty_inputs_give_the_bias(void **state) {
    expect_conv("0,8,5,5", 8, "8,3,3", "");
    expect_conv("1,8,0,5", 8, "8,3,3", "<pads=[2,1,2,1]>");
    expect_conv("1,3,5,0", 8, "3,3,3", "<pads=[1,2,1,2]>");
    expect_conv("1,8,0,0", 8, "1,3,3", "<group=8, pads=[2,2,2,2]>");
}

static void other_convolutions_are_declined(void **state) {
    const char *const graphs[] = {
        "graph (x: f64[1,4,3,3]) { y = Conv(x, f64[4,4,1,1] random) return y }",
        "graph (x: f32[1,4,3,3,3]) { y = Conv(x, f32[4,4,1,1,1] random) return y }",
        "graph (x: f32[1,1,3]) { y = Conv<pads=[1,1]>(x, f32[1,1,2] {1, inf}) return y }",
        "graph (x: f32[1,4,3,3], w: f32[4,4,1,1]) { y = Conv(x, w) return y }"};
    for (int i = 0; i < PLAIT_COUNT(graphs); i++)
        expect_steps(parsed(CONV, graphs[i]), NULL, "ops(Conv)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(pointwise_convolutions_take_any_channel_counts),
        TEST(windows_take_any_stride_dilation_and_padding),
        TEST(first_layers_read_row_major_images),
        TEST(groups_take_any_width),
        TEST(groups_that_divide_a_vector_go_by_diagonals),
        TEST(few_outputs_go_by_dots),
        TEST(one_dimension_is_cut_into_strips),
        TEST(depthwise_convolutions_take_any_width),
        TEST(depthwise_convolutions_take_any_dilation),
        TEST(winograd_takes_any_size),
        TEST(winograd_spreads_a_nan_only_if_allowed),
        TEST(winograd_takes_any_window_in_one_dimension),
        TEST(in_one_dimension_a_nan_spreads_over_tiles_only_if_allowed),
        TEST(transposed_convolutions_take_any_window),
        TEST(transposed_convolutions_take_long_lines),
        TEST(pools_take_any_window),
        TEST(whole_images_are_pooled),
        TEST(special_values_stay_in_their_windows),
        TEST(empty_inputs_give_the_bias),
        TEST(other_convolutions_are_declined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
