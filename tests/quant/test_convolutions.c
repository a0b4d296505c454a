/* The integer convolution kernels give the plain kernel's sums exactly. */
#include "tests/quant/images.h"

static const char *layer(const char *image, const char *weight, const char *attrs,
                         const char *zero_points) {
    return formatted("graph (x: %s) { y = ConvInteger<%s>(x, %s%s)  return y }", image, attrs,
                     weight, zero_points);
}

/* In both dtypes, with zero points, and read both row-major and channels-last. */
static void expect_layer(const char *image, const char *weight, const char *attrs) {
    const char *each = random_constant(formatted("u8[%ld]", strtol(weight, NULL, 10)));
    expect_exact(layer(formatted("i8[%s]", image), random_constant(formatted("u8[%s]", weight)),
                       attrs, formatted(", i8[] {-77}, %s", each)),
                 NULL, NULL);
    const plait_tensor *row_major = random_bytes(formatted("u8[%s]", image));
    plait_tensor last = *row_major;
    plait_set_order(&last, plait_channels_last(last.rank));
    expect_exact(layer(formatted("u8[%s]", image), random_constant(formatted("i8[%s]", weight)),
                       attrs, ", u8[] {201}"),
                 (const plait_tensor *[]){&last}, NULL);
}

#define PADDED "pads=[1,1,1,1]"

static void dense_layers_of_odd_shapes(void **state) {
    expect_layer("2,37,5,7", "41,37,1,1", "group=1");
    expect_layer("1,16,9,9", "24,16,1,1", "strides=[2,2]");
    expect_layer("3,40,1,1", "150,40,1,1", "group=1");
    expect_layer("1,3,23,21", "19,3,7,7", "strides=[2,2], pads=[3,3,3,3]");
    expect_layer("1,5,9,1", "1,5,3,1", "pads=[4,0,0,0]");
    expect_layer("1,1,5,700", "3,1,2,5", "auto_pad=\"SAME_UPPER\"");
    expect_layer("2,7,61", "9,7,4", "strides=[3], pads=[5,2]");
}

static void wide_strides_and_dilations_stage_only_their_taps(void **state) {
    expect_layer("1,9,8,9", "8,9,3,3", "dilations=[2,3], pads=[2,3,2,3]");
    expect_layer("1,18,5,5", "4,18,3,3", "dilations=[9000,9000], pads=[9000,9000,9000,9000]");
    expect_layer("1,3,17,17", "4,3,2,3", "strides=[5,7], pads=[0,1,1,0]");
}

static void groups_of_any_size(void **state) {
    expect_layer("1,32,6,7", "32,4,3,3", "group=8, " PADDED);
    expect_layer("2,15,5,5", "57,5,1,3", "group=3");
    expect_layer("1,6,7,7", "12,1,3,3", "group=6, strides=[2,1]");
    expect_layer("1,400,3,3", "50,8,1,1", "group=50");
}

static void depthwise_layers_of_any_window(void **state) {
    expect_layer("2,35,9,10", "35,1,3,3", "group=35, " PADDED);
    expect_layer("1,210,7,5", "210,1,5,5", "group=210, strides=[2,2], pads=[2,2,2,2]");
    expect_layer("1,8,9,9", "8,1,2,2", "group=8, dilations=[3,2]");
    expect_layer("1,2,1100", "2,1,7", "group=2, pads=[6,0]");
}

static void winograd_is_exact(void **state) {
    expect_layer("2,8,7,7", "5,8,3,3", PADDED);
    expect_layer("1,70,13,10", "73,70,3,3", "pads=[0,2,1,0]");
    expect_layer("1,10,6,130", "16,10,3,3", "group=1");
}

/* 114 channels of the largest weights are the most that Winograd's method can take. */
static void the_largest_numbers_neither_saturate_nor_wrap(void **state) {
    const char *images[] = {"{255}", "{0}"}, *zero_points[] = {"u8[] {0}", "u8[] {255}"};
    for (int channels = 114; channels <= 116; channels += 2)
        for (int i = 0; i < 4; i++) {
            const char *type = formatted("u8[1,%d,8,8]", channels);
            const char *weight = formatted("u8[2,%d,3,3] %s", channels, images[i % 2]);
            const char *zeros = formatted(", %s, %s", zero_points[i / 2], zero_points[i % 2]);
            expect_exact(layer(type, weight, PADDED, zeros),
                         INPUTS(formatted("%s %s", type, images[i / 2])), NULL);
        }
    const char *deep = layer("u8[1,512,2,3]", "i8[3,512,1,1] {-128}", "group=1", "");
    expect_close(run(parsed(QUANT, deep), INPUTS("u8[1,512,2,3] {255}"))[0],
                 tensor("i32[1,3,2,3] {-16711680}"), 0);
    expect_exact(layer("u8[1,9,5,5]", "i8[9,1,3,3] {-128}", "group=9", ""),
                 INPUTS("u8[1,9,5,5] {255}"), NULL);
}

/* Signs that follow those of its transform make a patch's numbers the largest that they can be. */
static void winograd_holds_its_largest_patch(void **state) {
    plait_tensor *image = tensor("i8[1,8,6,6] {0}");
    for (int i = 0; i < plait_tensor_count(image); i++)
        ((int8_t *)image->data)[i] = (i % 6 == 2) == (i / 6 % 6 == 2) ? INT8_MAX : INT8_MIN;
    expect_exact(layer("i8[1,8,6,6]", "u8[1,8,3,3] {255}", "pads=[0,0,4,4]", ", i8[] {-128}"),
                 (const plait_tensor *[]){image}, NULL);
}

/* Most pairs of neighbours are light enough to be summed in 16 bits. Some are just too heavy. */
static void light_weights_with_a_few_heavy_pairs_do_not_saturate(void **state) {
    const char *shapes[][3] = {{"1,190,3,3", "37,190,1,1", "group=1"},
                               {"2,3,20,21", "19,3,7,7", "strides=[2,2], pads=[3,3,3,3]"},
                               {"1,72,6,6", "30,24,3,3", "group=3, " PADDED}};
    for (int i = 0; i < PLAIT_COUNT(shapes); i++) {
        plait_tensor *weight = random_bytes(formatted("i8[%s]", shapes[i][1]));
        int8_t *numbers = weight->data;
        for (int64_t k = 0; k < plait_tensor_count(weight); k++)
            numbers[k] = (int8_t)(k % 1999 < 2 ? 65 : k % 1013 == 0 ? -128 : numbers[k] / 2);
        const char *type = formatted("u8[%s]", shapes[i][0]);
        const char *graph = layer(type, constant_text(weight), shapes[i][2], ", u8[] {3}");
        expect_exact(graph, INPUTS(formatted("%s {255}", type)), NULL);
        expect_exact(graph, NULL, NULL);
    }
    expect_exact(layer("i8[1,64,2,3]", "i8[5,64,1,1] {-64}", "pads=[1,0,0,0]", ", i8[] {-9}"),
                 INPUTS("i8[1,64,2,3] {127}"), NULL);
}

static void one_compilation_serves_every_size_and_zero_point(void **state) {
    const char *graph = formatted("graph (x: u8[N,12,H,W], z: u8[]) {"
                                  "  y = ConvInteger<" PADDED ">(x, %s, z)  return y }",
                                  random_constant("i8[20,12,3,3]"));
    plait_model *model = parsed(QUANT, graph), *reference = parsed("", graph);
    const char *sizes[] = {"1,12,1,1", "3,12,9,14", "0,12,2,2", "1,12,33,2"};
    for (int i = 0; i < PLAIT_COUNT(sizes); i++) {
        const plait_tensor *inputs[] = {random_bytes(formatted("u8[%s]", sizes[i])),
                                        random_bytes("u8[]")};
        expect_same_answers(model, reference, inputs, 0);
    }
}

static void layers_that_share_weights_keep_their_own_zero_points(void **state) {
    expect_exact(formatted("graph (x: u8[1,4,3,3]) { w = %s  a = ConvInteger(x, w, _, u8[] {1})"
                           "  b = ConvInteger(x, w, _, u8[] {2})  return a, b }",
                           random_constant("u8[4,4,1,1]")),
                 NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(dense_layers_of_odd_shapes),
        TEST(wide_strides_and_dilations_stage_only_their_taps),
        TEST(groups_of_any_size),
        TEST(depthwise_layers_of_any_window),
        TEST(winograd_is_exact),
        TEST(the_largest_numbers_neither_saturate_nor_wrap),
        TEST(winograd_holds_its_largest_patch),
        TEST(light_weights_with_a_few_heavy_pairs_do_not_saturate),
        TEST(one_compilation_serves_every_size_and_zero_point),
        TEST(layers_that_share_weights_keep_their_own_zero_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
