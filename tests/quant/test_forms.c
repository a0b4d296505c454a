/* The steps that each form of a quantised network becomes. Scales are powers of two, so no product
 * is rounded, ties are many, and results must be the reference's exactly. */
#include "tests/quant/images.h"

#define GRIDS                                                                                      \
    "  s = f32[] {0.125}  t = f32[] {0.25}  big = f32[] {8}"                                       \
    "  z = u8[] {101}  v = u8[] {6}  n = i8[] {-27}\n"
#define LAYER "ConvInteger Cast Mul Add "
#define BLEND "DequantizeLinear DequantizeLinear "

static const char *graph_of(const char *inputs, const char *body) {
    return formatted("graph (%s) {" GRIDS "%s  return y }", inputs, body);
}

/* Gives `c`, in float, from `d`. */
static const char *convolution(int channels, const char *attrs) {
    return formatted("  w = DequantizeLinear(%s, f32[] {0.0625})"
                     "  b = DequantizeLinear(i32[%d] {-700}, f32[] {0.0078125})"
                     "  c = Conv<%s>(d, w, b)\n",
                     random_constant(formatted("i8[%d,%d,1,1]", channels, channels)), channels,
                     attrs);
}

static const char *after_layer(int channels, const char *tail) {
    return graph_of(
        formatted("x: u8[2,%d,5,7]", channels),
        formatted("d = DequantizeLinear(x, s, z) %s %s", convolution(channels, "group=1"), tail));
}

static void a_layer_requantises_and_clamps_its_own_sums(void **state) {
    expect_exact(after_layer(41, "y = QuantizeLinear(c, big, z)"), NULL,
                 "quant(" LAYER "QuantizeLinear)");
    expect_exact(after_layer(24, "r = Relu(c)  y = QuantizeLinear(r, t, n)"), NULL,
                 "quant(" LAYER "Relu QuantizeLinear)");
    expect_exact(after_layer(3, "r = Clip(c, f32[] {-9.3}, big)  y = QuantizeLinear(r, t, z)"),
                 NULL, "quant(" LAYER "Clip QuantizeLinear)");
}

static void the_operator_form_is_exact_for_any_scales(void **state) {
    const char *body = formatted(
        "y = QLinearConv<pads=[1,1]>(x, f32[] {0.031}, n, %s, f32[3] {0.003, 0.0071, 0.01},"
        "                            i8[3] {0, 5, -9}, f32[] {0.077}, n, i32[3] {900, 0, -7001})",
        random_constant("i8[3,6,3]"));
    expect_exact(graph_of("x: i8[2,6,99]", body), NULL,
                 "quant(ConvInteger Add Cast Mul QuantizeLinear)");
}

static void a_residual_and_a_table_join_the_layer(void **state) {
    expect_exact(after_layer(43, "q = QuantizeLinear(c, big, z)  e = DequantizeLinear(q, t, z) "
                                 "a = Sub(d, e)  r = Relu(a)  y = QuantizeLinear(r, t, v)"),
                 NULL, "quant(" LAYER "QuantizeLinear " BLEND "Sub Relu QuantizeLinear)");
    expect_exact(after_layer(40, "q = QuantizeLinear(c, big, z)  e = DequantizeLinear(q, s, z)"
                                 "g = Sigmoid(e)  h = QuantizeLinear(g, f32[] {0.0039})"
                                 "k = DequantizeLinear(h, f32[] {0.0039})  m = Mul(e, k)"
                                 "y = QuantizeLinear(m, s, n)"),
                 NULL, "quant(" LAYER "QuantizeLinear Cast Gather)");
}

static void sums_that_are_also_needed_as_floats_end_in_an_epilogue(void **state) {
    expect_exact(after_layer(20, "a = Add(c, d)  y = Relu(a)"), NULL,
                 "ops(DequantizeLinear) quant(" LAYER "Add Relu)");
}

static void the_dynamic_form_scales_in_an_epilogue(void **state) {
    const char *body = formatted("q, scale, zero = DynamicQuantizeLinear(x)"
                                 "c = ConvInteger(q, %s, zero, z)  f = Cast<to=1>(c)"
                                 "both = Mul(scale, s)  m = Mul(f, both)  y = Relu(m)",
                                 random_constant("u8[18,4,3,3]"));
    expect_exact(graph_of("x: f32[1,4,8,8]", body), INPUTS("f32[1,4,8,8]"),
                 "quant(DynamicQuantizeLinear) ops(Mul) quant(ConvInteger Cast Mul Relu)");
}

static void two_tensors_of_bytes_blend_however_they_broadcast(void **state) {
    const char *shapes[][2] = {
        {"3,45,4,5", "3,45,1,1"}, {"70", "2,3,70"}, {"20000", "20000"}, {"", ""}};
    for (int i = 0; i < PLAIT_COUNT(shapes); i++)
        expect_exact(graph_of(formatted("a: u8[%s], b: i8[%s]", shapes[i][0], shapes[i][1]),
                              "d = DequantizeLinear(a, s, z)  e = DequantizeLinear(b, t, n)"
                              "m = Mul(d, e)  y = QuantizeLinear(m, big, n)"),
                     NULL, "quant(" BLEND "Mul QuantizeLinear)");
}

static void any_function_of_one_byte_is_a_table(void **state) {
    expect_exact(graph_of("x: i8[7,301]", "d = DequantizeLinear(x, f32[] {0.037}, n)  e = Erf(d)"
                                          "m = Mul(e, d)  y = QuantizeLinear(m, f32[] {0.02}, v)"),
                 NULL, "quant(Cast Gather)");
}

static const char *around(const char *image, const char *node) {
    return graph_of(image, formatted("d = DequantizeLinear(x, s, %s)  p = %s"
                                     "y = QuantizeLinear(p, s, %s)",
                                     strstr(image, "i8") ? "n" : "z", node,
                                     strstr(image, "i8") ? "n" : "z"));
}

static void pools_work_on_the_bytes(void **state) {
    expect_exact(
        around("x: i8[2,75,9,8]",
               "MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,0,1], ceil_mode=1>(d)"),
        NULL, "host(copy) quant(MaxPool)");
    expect_exact(
        graph_of("x: u8[1,19,20]", "y = MaxPool<kernel_shape=[3], dilations=[4], pads=[5,2]>(x)"),
        NULL, "host(copy) quant(MaxPool)");
    expect_exact(around("x: u8[1,3,4,4]", "MaxPool<kernel_shape=[2,2]>(d)"), NULL,
                 "host(copy) quant(MaxPool)");
    expect_exact(around("x: u8[1,21,7,6]", "AveragePool<kernel_shape=[2,2], strides=[2,2]>(d)"),
                 NULL, "quant(ConvInteger Cast Mul QuantizeLinear)");
    expect_exact(around("x: i8[2,77,4,8]", "GlobalAveragePool(d)"), NULL,
                 "host(copy) quant(DequantizeLinear GlobalAveragePool) ops(QuantizeLinear)");
}

static void an_average_that_leaves_out_its_padding_stays_in_float(void **state) {
    expect_exact(around("x: u8[1,2,5,5]", "AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(d)"),
                 NULL, "ops(DequantizeLinear) ops(AveragePool) ops(QuantizeLinear)");
}

static void moves_work_on_the_bytes(void **state) {
    expect_exact(around("x: u8[1,2,3,3]", "Resize(d, _, f32[4] {1, 1, 2, 2})"), NULL,
                 "ops(Resize)");
    expect_exact(around("x: i8[2,3]", "Pad(d, i64[4] {1, 0, 0, 2})"), NULL, "ops(Pad)");
    expect_exact(around("x: i8[2,3]", "Pad(d, i64[4] {1, 0, 0, 2}, f32[] {1})"), NULL,
                 "ops(DequantizeLinear) ops(Pad) ops(QuantizeLinear)");
}

static void the_parts_of_a_concat_are_requantised_where_they_are_made(void **state) {
    expect_exact(after_layer(20, "q = QuantizeLinear(c, big, z)  e = DequantizeLinear(q, t, z) "
                                 "j = Concat<axis=1>(d, e)  y = QuantizeLinear(j, s, z)"),
                 NULL, "quant(" LAYER "QuantizeLinear Cast Gather) ops(Concat)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_layer_requantises_and_clamps_its_own_sums),
        TEST(the_operator_form_is_exact_for_any_scales),
        TEST(a_residual_and_a_table_join_the_layer),
        TEST(sums_that_are_also_needed_as_floats_end_in_an_epilogue),
        TEST(the_dynamic_form_scales_in_an_epilogue),
        TEST(two_tensors_of_bytes_blend_however_they_broadcast),
        TEST(any_function_of_one_byte_is_a_table),
        TEST(pools_work_on_the_bytes),
        TEST(an_average_that_leaves_out_its_padding_stays_in_float),
        TEST(moves_work_on_the_bytes),
        TEST(the_parts_of_a_concat_are_requantised_where_they_are_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
