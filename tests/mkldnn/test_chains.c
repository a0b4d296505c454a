/* Post-ops, and the layout between nodes. */
#include <math.h>

#include "tests/mkldnn/check.h"

static void a_residual_that_is_computed_later_is_summed(void **state) {
    expect_dnn("graph (x: f32[2,16,6,6]) { a = Conv<pads=[1,1,1,1]>(x, f32[19,16,3,3] random)"
               "  b = Conv(x, f32[19,16,1,1] random)  s = Add(a, b)  y = Relu(s)  return y }",
               NULL, "Conv | Conv Add");
}

/* With this many channels, oneDNN may choose a blocked layout for the images. */
static void a_wide_convolution_keeps_its_residual_and_its_special_values(void **state) {
    const char *graph = "graph (x: f32[2,67,5,6], r: f32[2,59,5,6]) {"
                        "  c = Conv<pads=[1,1,1,1]>(x, f32[59,67,3,3] random, f32[59] random)"
                        "  s = Add(c, r)  y = LeakyRelu(s)"
                        "  z = Conv<strides=[2,1]>(x, f32[64,67,3,3] random)  return y, z }";
    plait_tensor *x = tensor("f32[2,67,5,6]");
    ((float *)x->data)[0] = NAN;
    ((float *)x->data)[plait_tensor_count(x) - 1] = -INFINITY;
    expect_dnn(graph, (const plait_tensor *[]){x, tensor("f32[2,59,5,6]")},
               "Conv Add LeakyRelu | Conv");
}

static void a_residual_that_is_still_needed_is_not_overwritten(void **state) {
    expect_dnn("graph (x: f32[1,8,5,5], z: f32[1,8,5,5]) { r = Neg(z)"
               "  c = Conv(x, f32[8,8,1,1] random)  s = Add(r, c)  y = Mul(s, r)  return y, r }",
               NULL, "Conv Add");
}

static void a_residual_may_be_a_view_of_the_source(void **state) {
    expect_dnn("graph (z: f32[1,64,40]) { x = Neg(z)  r = Reshape(x, i64[2] {64, 40})"
               "  v = Reshape(x, i64[2] {64, 40})  m = MatMul(v, f32[40,40] random)"
               "  s = Add(m, r)  y = Neg(s)  return y }",
               NULL, "MatMul Add");
}

static void a_bias_a_residual_and_activations_join_in_that_order(void **state) {
    static const char *const heads[][4] = {
        {"2,9,5,5", "Conv(x, f32[9,9,1,1] random)", "9,1,1", "Conv"},
        {"2,9,5,5", "Conv<pads=[1,1,1,1]>(x, f32[9,9,3,3] random)", "1,9,1,1", "Conv"},
        {"2,9,5,5", "Conv<group=9, pads=[1,1,1,1]>(x, f32[9,1,3,3] random)", "9,1,1", "Conv"},
        {"2,9,5,5", "Conv<group=3>(x, f32[9,3,1,1] random)", "9,1,1", "Conv"},
        {"2,7,21", "MatMul(x, f32[21,21] random)", "21", "MatMul"},
        {"2,7,7", "MatMul(x, f32[2,7,7] random)", "7", "MatMul"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(heads); i++)
        expect_dnn(formatted("graph (x: f32[%s], r: f32[%s]) { h = %s  b = Add(f32[%s] random, h)"
                             "  s = Add(b, r)  m = Mul(s, f32[] {0.5})  t = Tanh(m)"
                             "  y = Add(t, r)  return y }",
                             heads[i][0], heads[i][0], heads[i][1], heads[i][2]),
                   NULL, formatted("%s Add Add Mul Tanh", heads[i][3]));
}

static void what_only_looks_like_a_post_op_stays_outside(void **state) {
    static const char *const tails[] = {
        "y = Add(c, f32[4] random)  return y",        "y = Add(c, f32[] {1})  return y",
        "y = Add(c, f32[2,4,4,4] random)  return y",  "y = Add(c, c)  return y",
        "y = Mul(c, f32[1,1,1,1,1] {2})  return y",   "y = Tanh(c)  return y, c",
        "y = Tanh(c)  z = HardSwish(c)  return y, z", "y = Add(c, x)  return y",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(tails); i++)
        expect_dnn(
            formatted("graph (x: f32[1,4,4,4]) { c = Conv(x, f32[4,4,1,1] random)  %s }", tails[i]),
            NULL, "Conv");
}

static void an_algorithm_joins_only_once(void **state) {
    expect_dnn("graph (x: f32[2,37,17]) { m = MatMul(x, f32[2,17,37] random)"
               "  a = Mul(m, f32[] {0.25})  y = Mul(a, f32[] {3})  return y }",
               NULL, "MatMul Mul");
    expect_dnn("graph (x: f32[1,8,4,4]) { c = Conv(x, f32[8,8,1,1] random)"
               "  a = LeakyRelu<alpha=0.5>(c)  y = LeakyRelu<alpha=0.1>(a)  return y }",
               NULL, "Conv LeakyRelu");
}

/* A product of one term is its input, save that -0 becomes 0. Scaled by -1, it has a -0 again. */
static void expect_special_values_kept(const char *head, const char *activation, bool joins) {
    tensors inputs =
        INPUTS("f32[1,2,6,1] {nan, inf, -inf, 0, 1e30, -1e30, 100, -100, 1, -1, 3, -3}");
    for (int sign = -1; sign <= 1; sign += 2) {
        const char *graph = formatted("graph (x: f32[1,2,6,1]) { m = %s  s = Mul(m, f32[] {%d})"
                                      "  y = %s(s)  return y }",
                                      head, sign, activation);
        const char *last = joins ? formatted(" %s", op_of(activation)) : "";
        expect_dnn(graph, inputs, formatted("%s Mul%s", op_of(head), last));
        const plait_tensor *got = run(parsed(DNN, graph), inputs)[0];
        const plait_tensor *want = run(parsed("", graph), inputs)[0];
        for (int64_t i = 0; i < plait_tensor_count(want); i++) {
            float a = ((const float *)got->data)[i], b = ((const float *)want->data)[i];
            assert_false(a == 0 && b == 0 && signbit(a) != signbit(b));
        }
    }
}

static void only_activations_that_keep_special_values_join(void **state) {
    /* Each kind of kernel applies post-ops by code of its own. */
    static const char *const heads[] = {"MatMul(x, f32[1,19] {1})", "MatMul(x, f32[1,1,19] {1})",
                                        "Conv<group=2>(x, f32[2,1,1,1] {1})",
                                        "Conv<group=2, pads=[0,7,0,7]>(x, f32[4,1,1,15] {1})",
                                        "Conv(x, f32[9,2,2,1] {1})"};
    static const char *const kept[] = {"LeakyRelu", "Tanh", "HardSwish",
                                       "Gelu<approximate=\"tanh\">"};
    static const char *const changed[] = {"Relu", "LeakyRelu<alpha=0.0>", "Elu", "Gelu", "Sigmoid"};
    for (int32_t i = 0; i < PLAIT_COUNT(heads); i++) {
        for (int32_t j = 0; j < PLAIT_COUNT(kept); j++)
            expect_special_values_kept(heads[i], kept[j], true);
        for (int32_t j = 0; j < PLAIT_COUNT(changed); j++)
            expect_special_values_kept(heads[i], changed[j], false);
    }
}

static void images_stay_channels_last_between_nodes(void **state) {
    const char *graph = "graph (x: f32[1,8,8,8]) { a = Conv(x, f32[8,8,3,3] random)"
                        "  p = MaxPool<kernel_shape=[2,2]>(a)  b = Conv(p, f32[8,8,1,1] random)"
                        "  y = GlobalAveragePool(b)  return y }";
    expect_steps(parsed(DNN, graph), NULL,
                 "host(copy) mkldnn(Conv) mkldnn(MaxPool) mkldnn(Conv) mkldnn(GlobalAveragePool)");
}

static void a_head_split_is_read_where_it_lies(void **state) {
    const char *graph = "graph (q: f32[1,9,3,8], k: f32[1,9,3,8]) {"
                        "  a = Transpose<perm=[0,2,1,3]>(q)  b = Transpose<perm=[0,2,3,1]>(k)"
                        "  y = MatMul(a, b)  return y }";
    expect_steps(parsed(DNN, graph), NULL, "mkldnn(MatMul)");
}

static void a_residual_is_added_to_windows_that_miss_the_image(void **state) {
    static const char *const cases[][3] = {
        {"2,3,2,2", "pads=[3,1,0,0]", "2,8,4,2"},
        {"2,3,2,1", "pads=[0,2,0,0], strides=[1,4]", "2,8,1,1"},
        {"2,3,2,2", "pads=[0,1,3,0]", "2,8,4,2"},
        {"2,3,2,2", "pads=[1,1,1,0], dilations=[3,2]", "2,8,1,1"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        expect_like_reference(
            DNN,
            formatted("graph (x: f32[%s], r: f32[%s]) { c = Conv<%s>(x, f32[8,3,2,2] random)"
                      "  s = Add(c, r)  y = Tanh(s)  return y }",
                      cases[i][0], cases[i][2], cases[i][1]),
            NULL, TOLERANCE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_residual_that_is_computed_later_is_summed),
        TEST(a_wide_convolution_keeps_its_residual_and_its_special_values),
        TEST(a_residual_that_is_still_needed_is_not_overwritten),
        TEST(a_residual_may_be_a_view_of_the_source),
        TEST(a_bias_a_residual_and_activations_join_in_that_order),
        TEST(what_only_looks_like_a_post_op_stays_outside),
        TEST(an_algorithm_joins_only_once),
        TEST(only_activations_that_keep_special_values_join),
        TEST(images_stay_channels_last_between_nodes),
        TEST(a_head_split_is_read_where_it_lies),
        TEST(a_residual_is_added_to_windows_that_miss_the_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
