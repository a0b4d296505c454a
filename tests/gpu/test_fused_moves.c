/* The operators that are copies and fills on the GPU. */
#include "tests/gpu/fused.h"

static void pads_of_every_mode_grow_and_cut(void **state) {
    const char *modes[] = {"constant", "edge", "reflect", "wrap"};
    const char *pads[] = {"0,1,2, 0,3,1", "1,-1,0, 0,2,-2", "0,0,17, 0,11,0", "0,0,0, 0,0,0"};
    for (int32_t i = 0; i < PLAIT_COUNT(modes); i++)
        for (int32_t k = 0; k < PLAIT_COUNT(pads); k++)
            expect_fusion(formatted("graph (x: f32[2,4,5]) { y = Pad<mode=\"%s\">(x, i64[6] {%s})"
                                    "  return y }",
                                    modes[i], pads[k]),
                          NULL, "fuser_gpu(Pad)", 0);
}

static void a_pad_takes_its_value_axes_and_sizes_as_inputs(void **state) {
    const char *graph = "graph (x: f16[3,N], p: i64[2], v: f16[1]) {"
                        "  y = Pad(x, p, v, i64[1] {-1})  return y }";
    expect_fusion(graph, INPUTS("f16[3,9]", "i64[2] {2, 30}", "f16[1] {7}"), "fuser_gpu(Pad)", 0);
    expect_fusion(graph, INPUTS("f16[3,0]", "i64[2] {1, 1}", "f16[1] {7}"), "fuser_gpu(Pad)", 0);
}

static void tiles_repeat_a_view(void **state) {
    expect_fusion("graph (x: f32[3,5]) { t = Transpose(x)  y = Tile(t, i64[2] {3, 6})  return y }",
                  NULL, "fuser_gpu(Tile)", 0);
}

static void a_constant_fills_a_shape(void **state) {
    expect_fusion("graph (x: f32[N,M]) { s = Shape(x)  y = ConstantOfShape<value=f16[1] {-2}>(s)"
                  "  z = ConstantOfShape(s)  return y, z }",
                  INPUTS("f32[7,33]"), "fuser_gpu(ConstantOfShape) fuser_gpu(ConstantOfShape)", 0);
}

static void a_slices_gradient_lies_among_zeros(void **state) {
    expect_fusion("graph (dy: f32[3,4]) { y = \"plait\".SliceGradient(dy, i64[2] {1, -2},"
                  "  i64[2] {4, -99}, _, i64[2] {1, -3}, i64[2] {5, 12})  return y }",
                  NULL, "fuser_gpu(SliceGradient)", 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(pads_of_every_mode_grow_and_cut),
        TEST(a_pad_takes_its_value_axes_and_sizes_as_inputs),
        TEST(tiles_repeat_a_view),
        TEST(a_constant_fills_a_shape),
        TEST(a_slices_gradient_lies_among_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
