/* The qdq and quant plugins: what they rewrite and group, and their answers against the reference.
 */
#include <stdio.h>

#include "tests/support/support.h"

#define TUNED "default; fuser_cpu.compiler=tcc"

/* "u8[3,4]" with a list of `count` seeded numbers from least to most. */
static const char *filled(const char *type, int count, int least, int most) {
    static uint32_t state;
    static char list[1 << 16];
    *list = 0;
    size_t length = 0;
    for (int i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        length += snprintf(list + length, sizeof list - length, "%s%d", i ? "," : "",
                           least + (int)(state >> 16) % (most - least + 1));
        assert_true(length < sizeof list);
    }
    return formatted("%s {%s}", type, list);
}

static void integer_products_of_every_shape_are_exact(void **state) {
    static const struct {
        const char *a, *b, *a_zero, *b_zero;
        int counts[4];
    } cases[] = {{"7,9", "9,35", "", "", {63, 315, 1, 1}},
                 {"7,9", "9,35", "7", "35", {63, 315, 7, 35}},
                 {"9", "9,35", "1", "1,35", {9, 315, 1, 35}},
                 {"7,9", "9", "7", "", {63, 9, 7, 1}},
                 {"2,3,7,9", "3,9,5", "2,3,7,1", "3,1,5", {378, 135, 42, 15}},
                 {"2,1,7,9", "9,5", "2,1,1,1", "5", {126, 45, 2, 5}},
                 {"300,2", "2,140", "300", "140", {600, 280, 300, 140}},
                 {"3,0", "0,5", "", "", {0, 0, 1, 1}}};
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++) {
        const char *sizes[] = {cases[i].a, cases[i].b, cases[i].a_zero, cases[i].b_zero}, *texts[4];
        for (int32_t k = 0; k < 4; k++) {
            bool is_signed = (i + k) % 2;
            texts[k] = filled(formatted("%c8[%s]", is_signed ? 'i' : 'u', sizes[k]),
                              cases[i].counts[k], -128 * is_signed, 255 - 128 * is_signed);
        }
        const char *body = formatted("za = %s  zb = %s  y = MatMulInteger(a, b, za, zb)  return y",
                                     texts[2], texts[3]);
        expect_like_reference(
            TUNED, formatted("graph (a: %.2s[...]) { b = %s  %s }", texts[0], texts[1], body),
            INPUTS(texts[0]), 0);
        expect_like_reference(
            TUNED, formatted("graph (a: %.2s[...], b: %.2s[...]) { %s }", texts[0], texts[1], body),
            INPUTS(texts[0], texts[1]), 0);
    }
}

static void check(const char *graph, const char *input, const char *steps, double tolerance) {
    expect_steps(parsed(TUNED, graph), INPUTS(input), steps);
    expect_like_reference(TUNED, graph, INPUTS(input), tolerance);
}

static void a_dynamic_product_takes_its_tail_and_changes_no_bit(void **state) {
    check(formatted("graph (x: f32[n,20]) { w = %s  ws = f32[24] random  c = f32[24] random"
                    "  q, s, z = DynamicQuantizeLinear(x)  p = MatMulInteger(q, w, z)"
                    "  f = Cast<to = 1>(p)  k = Mul(s, ws)  m = Mul(f, k)  a = Add(m, c)"
                    "  y = Relu(a)  return y }",
                    filled("i8[20,24]", 480, -128, 127)),
          "f32[900,20]",
          "quant(DynamicQuantizeLinear) fuser_cpu(Mul) quant(MatMulInteger Cast Mul Add Relu)", 0);
}

/* The scales are powers of two, so that floats hold every sum and no rounding is in doubt. */
static void a_gemm_between_dq_and_q_multiplies_integers(void **state) {
    check(formatted("graph (x: u8[n,20]) { w = %s  ws = f32[3] {0.5, 0.25, 0.125}  s = f32[] {0.25}"
                    "  z = u8[] {100}  c = f32[3] {1, 2, 3}  t = f32[] {32}"
                    "  a = DequantizeLinear(x, s, z)  b = DequantizeLinear<axis = 0>(w, ws)"
                    "  p = Gemm<transB = 1, alpha = 2.0, beta = 0.5>(a, b, c)"
                    "  y = QuantizeLinear(p, t, z)  return y }",
                    filled("i8[3,20]", 60, -128, 127)),
          filled("u8[9,20]", 180, 0, 255), "quant(MatMulInteger Cast Mul Add QuantizeLinear)", 0);
}

static void a_table_is_dequantised_after_the_look_up(void **state) {
    static const char *const forms[][3] = {
        {"", "axis = 1", "ops(Gather) fuser_cpu(DequantizeLinear)"},
        {"4", "axis = 1", "ops(Gather) fuser_cpu(DequantizeLinear)"},
        {"5,2", "axis = 1, block_size = 2", "ops(Gather) ops(Gather) ops(DequantizeLinear)"},
        {"5", "axis = 0", "ops(Gather) ops(Gather) fuser_cpu(Cast Mul)"}};
    for (int32_t i = 0; i < PLAIT_COUNT(forms); i++)
        check(formatted("graph (x: i64[2,3]) { w = %s  s = f32[%s] random"
                        "  t = DequantizeLinear<%s>(w, s)  y = Gather(t, x)  return y }",
                        filled("i8[5,4]", 20, -128, 127), forms[i][0], forms[i][1]),
              "i64[2,3] {4, 0, -1, 2, 3, 1}", forms[i][2], 0);
}

static void only_a_round_trip_on_one_grid_is_dropped(void **state) {
    for (int zero = 3; zero < 5; zero++)
        check(formatted("graph (x: u8[2,3]) { s = f32[] {0.1}  z = u8[] {3}  v = u8[] {%d}"
                        "  a = DequantizeLinear(x, s, z)  t = Transpose(a)"
                        "  y = QuantizeLinear(t, s, v)  return y }",
                        zero),
              "u8[2,3] {0, 1, 3, 200, 254, 255}", zero == 3 ? "" : "quant(Cast Gather)", 0);
}

static void weights_behind_dq_stay_packed(void **state) {
    static const struct {
        const char *dtype, *parameters, *attrs;
        int count, least, most;
    } forms[] = {{"i8", "", "axis = 1", 1, -128, 127},
                 {"u8", "5", "axis = 1", 5, 0, 255},
                 {"i4", "3,5", "axis = 0, block_size = 16", 15, -8, 7},
                 {"u2", "2,5", "axis = 0, block_size = 32", 10, 0, 3}};
    for (int32_t i = 0; i < PLAIT_COUNT(forms); i++)
        check(formatted(
                  "graph (x: f32[n,40]) { w = %s  z = %s  s = f32[%s] random"
                  "  b = DequantizeLinear<%s>(w, s, z)  y = MatMul(x, b)  return y }",
                  filled(formatted("%s[40,5]", forms[i].dtype), 200, forms[i].least, forms[i].most),
                  filled(formatted("%s[%s]", forms[i].dtype, forms[i].parameters), forms[i].count,
                         forms[i].least, forms[i].most),
                  forms[i].parameters, forms[i].attrs),
              "f32[3,40]", "quant(MatMulNBits)", 1e-3);
}

/* A holds only -127, 0 and 127, so quantising it loses nothing, and 16-bit sums are at their most.
 */
static void low_bit_products_are_right_for_each_count_of_rows(void **state) {
    for (int variant = 0; variant < 24; variant++) {
        int bits = 2 << variant % 3, block = 16 << variant / 3 % 4, accuracy = variant / 12 * 4;
        int depth = variant % 12 == 4 ? 600 : 70, blocks = (int)plait_ceil_div(depth, block);
        int columns = depth > 70 ? 3 : 70, rows = 1 + variant % 7, least = variant % 2 * 255;
        const char *graph =
            formatted("graph (x: f32[n,%d]) { w = %s  s = f32[%d,%d] random  z = f32[%d,%d] random"
                      "  k = f32[] {127}  t = Sign(x)  a = Mul(t, k)"
                      "  p = \"com.microsoft\".MatMulNBits"
                      "<K = %d, N = %d, bits = %d, block_size = %d, accuracy_level = %d>(a, w, s%s)"
                      "  d = f32[] {1e5}  y = Div(p, d)  return y }",
                      depth,
                      filled(formatted("u8[%d,%d,%d]", columns, blocks, block * bits / 8),
                             columns * blocks * block * bits / 8, least, 255),
                      columns, blocks, columns, blocks, depth, columns, bits, block, accuracy,
                      variant % 4 < 2 ? ", z" : "");
        const char *x = formatted("f32[%d,%d]%s", rows, depth, least ? " {1}" : "");
        expect_like_reference(TUNED, graph, INPUTS(x), 1e-5);
    }
}

static void a_frozen_integer_layer_keeps_its_kernels_in_training(void **state) {
    const char *graph =
        formatted("graph (x: f32[5,20], h: f32[24]) { w = %s  q, s, z = DynamicQuantizeLinear(x)"
                  "  p = MatMulInteger(q, w, z)  f = Cast<to = 1>(p)  g = Mul(f, s)  y = Mul(g, h)"
                  "  dh = \"plait\".Gradient(y, h)  return dh }",
                  filled("i8[20,24]", 480, -128, 127));
    expect_steps(parsed("train", graph), NULL,
                 "quant(DynamicQuantizeLinear) quant(MatMulInteger Cast Mul) fuser_cpu(ReduceSum)");
    expect_like_reference("train", graph, NULL, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(integer_products_of_every_shape_are_exact),
        TEST(a_dynamic_product_takes_its_tail_and_changes_no_bit),
        TEST(a_gemm_between_dq_and_q_multiplies_integers),
        TEST(a_table_is_dequantised_after_the_look_up),
        TEST(only_a_round_trip_on_one_grid_is_dropped),
        TEST(weights_behind_dq_stay_packed),
        TEST(a_frozen_integer_layer_keeps_its_kernels_in_training),
        TEST(low_bit_products_are_right_for_each_count_of_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
