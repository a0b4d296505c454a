/* The pass that differentiates a graph. */
#include "tests/support/gradients.h"

static void first_rules_match_differences(void **state) {
    expect_gradients("graph (a: f64[3,1,5], b: f64[2,1], g: f64[5]) {"
                     "  m = Mul(a, b)  t = Tanh(m)  s = Softmax<axis=1>(t)"
                     "  n = LayerNormalization(s, g, g)  r = Relu(n)"
                     "  p = Slice(r, i64[1] {1}, i64[1] {3})  q = Slice(r, i64[1] {0}, i64[1] {9}, "
                     "i64[1] {2}, i64[1] {2})"
                     "  c = Concat<axis=0>(p, r)  u = Transpose<perm=[2,0,1]>(c)  v = "
                     "ReduceMean<keepdims=0>(u, i64[1] {1})"
                     "  return v, q }",
                     NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(first_rules_match_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
