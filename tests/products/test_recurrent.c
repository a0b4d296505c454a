/* LSTM, GRU and RNN: the tuned kernel and the Scan that training uses, against the plain kernel. */
#include <string.h>

#include "tests/support/gradients.h"

#define TUNED "pipeline.kernels=views recurrent ops"

/* Both directions, over 5 steps of 7 samples. The activations keep the sums from growing. */
static const char *layer(const char *op, const char *attrs, int32_t gates, int32_t hidden) {
    int32_t rows = gates * hidden;
    return formatted("graph (x: f32[5,7,3], h: f32[2,7,%d], r0: f32[2,%d,%d]) {"
                     "  r = Mul(r0, f32[] {0.1})"
                     "  y, last = %s<direction=\"bidirectional\"%s>(x, f32[2,%d,3] random, r,"
                     "      f32[2,%d] random, i32[7] {5, 0, 3, 5, 1, 4, 5}, h)"
                     "  return y, last }",
                     hidden, rows, hidden, op, attrs, rows, 2 * rows);
}

static void any_hidden_size_is_padded(void **state) {
    static const int32_t sizes[] = {1, 16, 67};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++) {
        expect_like_reference(TUNED, layer("LSTM", ", clip=0.9", 4, sizes[i]), NULL, 1e-5);
        expect_like_reference(TUNED, layer("GRU", "", 3, sizes[i]), NULL, 1e-5);
        expect_like_reference(TUNED, layer("GRU", ", linear_before_reset=1", 3, sizes[i]), NULL,
                              1e-5);
        expect_like_reference(TUNED, layer("RNN", "", 1, sizes[i]), NULL, 1e-5);
    }
}

static void a_nan_stays_with_its_sample(void **state) {
    expect_like_reference(TUNED,
                          "graph (x: f32[2,3,1]) { y, h, c = LSTM(x, f32[1,12,1] random,"
                          "  f32[1,12,3] random, _, _, _, _, f32[1,9] random)  return y, h, c }",
                          INPUTS("f32[2,3,1] {nan, inf, 1, 0, 0, -inf}"), 1e-6);
}

static void the_input_may_have_no_width(void **state) {
    expect_like_reference(TUNED,
                          "graph (x: f32[2,3,0], w: f32[1,4,0]) {"
                          "  y = RNN(x, w, f32[1,4,4] random, f32[1,8] random)  return y }",
                          NULL, 1e-6);
}

static void joining_the_directions_copies_nothing(void **state) {
    plait_model *model = parsed(
        TUNED, "graph (x: f32[5,2,3]) {"
               "  y = GRU<direction=\"bidirectional\">(x, f32[2,12,3] random, f32[2,12,4] random)"
               "  t = Transpose<perm=[0,2,1,3]>(y)  z = Reshape(t, i64[3] {0, 0, -1})  return z }");
    expect_steps(model, NULL, "recurrent(GRU)");
}

/* With every input, in both directions. `ending` returns the results. */
static const char *full_layer(const char *op, const char *attrs, int32_t gates,
                              const char *ending) {
    bool is_lstm = gates == 4;
    return formatted(
        "graph (x: f64[3,3,1], w: f64[2,%d,1], r: f64[2,%d,2], b: f64[2,%d],"
        "       h: f64[%s,2], p: f64[2,6]) {"
        "  y, last%s = %s<direction=\"bidirectional\", %s>(x, w, r, b, i32[3] {2, 0, 3},"
        "                                                h%s)  %s }",
        2 * gates, 2 * gates, 4 * gates, strstr(attrs, "layout") ? "3,2" : "2,3",
        is_lstm ? ", c" : "", op, attrs, is_lstm ? ", h, p" : "", ending);
}

static void training_keeps_the_results_and_has_their_gradients(void **state) {
    static const struct {
        const char *op, *attrs;
        int32_t gates;
    } layers[] = {
        {"LSTM", "layout=1, clip=0.9", 4},
        {"LSTM",
         "input_forget=1, activations=[\"HardSigmoid\", \"Elu\", \"Softsign\", \"Sigmoid\","
         "\"ScaledTanh\", \"Affine\"], activation_alpha=[0.3, 0.7, 1.2, 0.5],"
         "activation_beta=[0.4, 0.8, 0.1]",
         4},
        {"GRU", "linear_before_reset=1", 3},
        {"GRU", "activations=[\"Sigmoid\", \"Softplus\", \"Sigmoid\", \"LeakyRelu\"]", 3},
        {"RNN", "activations=[\"Relu\", \"ThresholdedRelu\"], activation_alpha=[0.2]", 1},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(layers); i++) {
        const char *op = layers[i].op, *attrs = layers[i].attrs;
        const char *graph = full_layer(op, attrs, layers[i].gates, "return y, last");
        const char *trained = full_layer(
            op, attrs, layers[i].gates, "dx = \"plait\".Gradient(y, x) backward 0  return y, last");
        expect_same_answers(parsed("", trained), parsed("", graph), NULL, 1e-12);
        expect_gradients(graph, NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_hidden_size_is_padded),
        TEST(a_nan_stays_with_its_sample),
        TEST(the_input_may_have_no_width),
        TEST(training_keeps_the_results_and_has_their_gradients),
        TEST(joining_the_directions_copies_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
