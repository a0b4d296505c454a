/* Gradients through ONNX Runtime's operators, against central differences. */
#include "tests/support/gradients.h"

#define MICROSOFT "\"com.microsoft\"."

static void attention_has_a_gradient_for_its_weights_and_its_past(void **state) {
    expect_gradients("graph (x: f64[2,2,3], w: f64[3,12], c: f64[12], past: f64[2,2,2,1,2]) {"
                     "  y, present = " MICROSOFT "Attention<num_heads=2, unidirectional=1>("
                     "      x, w, c, i32[2] {3, 2}, past)  return y, present }",
                     NULL);
}

static void each_entry_of_a_cache_hands_its_gradient_to_the_right_rows(void **state) {
    expect_gradients("graph (x: f64[2,1,8], pk: f64[2,1,3,2], pv: f64[2,1,3,2], sinks: f64[2]) {"
                     "  table = f64[4,1] random  y, k, v = " MICROSOFT "GroupQueryAttention<"
                     "      num_heads=2, kv_num_heads=1, do_rotary=1, softcap=2.0>("
                     "      x, _, _, pk, pv, i32[2] {3, 1}, i32[] {4}, table, table, _, _, sinks)"
                     "  return y, k, v }",
                     NULL);
}

static void a_layer_trains_on_the_tuned_kernels(void **state) {
    const char *graph =
        "graph (x: f32[2,9,16], w: f32[16,32], scale: f32[16]) {"
        "  qkv = MatMul(x, w)  a = " MICROSOFT "GroupQueryAttention<"
        "      num_heads=2, kv_num_heads=1>(qkv, _, _, _, _, i32[2] {8, 5}, i32[] {9})"
        "  n = " MICROSOFT "SkipSimplifiedLayerNormalization(a, x, scale)"
        "  y = " MICROSOFT "BiasGelu(n, scale)  return y }";
    expect_gradients_like_reference("train", graph, NULL, 1e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(attention_has_a_gradient_for_its_weights_and_its_past),
        TEST(each_entry_of_a_cache_hands_its_gradient_to_the_right_rows),
        TEST(a_layer_trains_on_the_tuned_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
