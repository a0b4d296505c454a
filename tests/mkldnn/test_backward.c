/* oneDNN's backward primitives, against the plain kernels; and how often any is created. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/mkldnn/check.h"
#include "tests/support/gradients.h"

#define PASSES "pipeline.passes=infer mkldnn grad mkldnn memory;"
#define TRAINED PASSES "pipeline.kernels=views mkldnn ops"

static void expect_backward(const char *graph, tensors inputs, const char *steps) {
    const char *got = dnn_steps(differentiated(TRAINED, graph), inputs);
    if (steps && !strstr(got, steps))
        fail_msg("mkldnn ran \"%s\", without \"%s\", in %s", got, steps, graph);
    expect_gradients_like_reference(TRAINED, graph, inputs, 5 * TOLERANCE);
}

static const char *one(const char *inputs, const char *call) {
    return formatted("graph (%s) { y = %s  return y }", inputs, call);
}

static void softmaxes_along_any_axis(void **state) {
    for (int32_t axis = -1; axis < 3; axis++) {
        expect_backward(one("x: f32[3,7,5,18]", formatted("Softmax<axis=%d>(x)", axis)), NULL,
                        "SoftmaxGradient");
        expect_backward(one("x: f32[2,19,1]", formatted("LogSoftmax<axis=%d>(x)", axis)), NULL,
                        "LogSoftmaxGradient");
    }
    expect_backward(one("x: f32[2,3]", "LogSoftmax<axis=0>(x)"),
                    INPUTS("f32[2,3] {nan, 1, 2, 0, -inf, 3}"), "LogSoftmaxGradient");
}

static void convolutions_of_every_rank_and_grouping(void **state) {
    const char *both = "ConvWeightGradient | ConvInputGradient";
    expect_backward(
        one("x: f32[2,5,17], w: f32[7,5,3], b: f32[7]", "Conv<pads=[1,2], strides=[2]>(x, w, b)"),
        NULL, both);
    expect_backward(one("x: f32[2,16,9,8], w: f32[24,8,3,3]",
                        "Conv<group=2, dilations=[2,1], pads=[1,1,2,0]>(x, w)"),
                    NULL, both);
    expect_backward(one("x: f32[1,19,8,7], w: f32[19,1,3,3], b: f32[19]",
                        "Conv<group=19, strides=[2,2], pads=[1,1,1,1]>(x, w, b)"),
                    NULL, both);
    expect_backward(one("x: f32[1,20,4,5,4], w: f32[21,20,3,3,3], b: f32[21]", "Conv(x, w, b)"),
                    NULL, both);
    expect_backward(one("x: f32[2,70,5,4]", "Conv<strides=[2,1]>(x, f32[66,70,3,3] random)"), NULL,
                    "ConvInputGradient");
    expect_backward(one("x: f32[1,8,3,3], w: f32[8,8,2,2]", "ConvTranspose<strides=[2,2]>(x, w)"),
                    NULL, "ConvWeightGradient | Conv");
    expect_backward(one("x: f32[N,8,3], w: f32[8,8,2], b: f32[8]", "Conv(x, w, b)"),
                    INPUTS("f32[0,8,3]", "f32[8,8,2]", "f32[8]"), NULL);
    expect_backward(one("x: f32[1,8,N], w: f32[8,8,2], b: f32[8]", "Conv<pads=[1,1]>(x, w, b)"),
                    INPUTS("f32[1,8,0]", "f32[8,8,2]", "f32[8]"), NULL);
    expect_backward(one("x: f32[1,2,7,1,2], w: f32[2,2,7,1,1]",
                        "Conv<strides=[2,1,1], pads=[3,0,0,3,0,0]>(x, w)"),
                    NULL, NULL);
    expect_backward(one("x: f32[1,16,5,3,4], w: f32[16,16,7,3,3], b: f32[16]",
                        "Conv<strides=[2,2,2], pads=[3,1,1,3,1,1]>(x, w, b)"),
                    NULL, NULL);
}

static int64_t next(uint32_t *seed, int64_t least, int64_t most) {
    *seed = *seed * 1664525 + 1013904223;
    return least + (*seed >> 16) % (most - least + 1);
}

static void convolutions_and_pools_of_random_geometry(void **state) {
    uint32_t s = 1;
    for (int32_t i = 0; i < 24; i++) {
        long height = next(&s, 1, 4), width = next(&s, 1, 4), channels = 8 * next(&s, 1, 2) + i % 2;
        long n[] = {next(&s, 1, 3),         next(&s, 1, 3),          next(&s, 0, height - 1),
                    next(&s, 0, width - 1), next(&s, 0, height - 1), next(&s, 0, width - 1),
                    next(&s, 4, 9),         next(&s, 4, 9)};
        const char *window =
            formatted("kernel_shape=[%ld,%ld], strides=[%ld,%ld], pads=[%ld,%ld,%ld,%ld]", height,
                      width, n[0], n[1], n[2], n[3], n[4], n[5]);
        expect_backward(
            formatted("graph (x: f32[2,%ld,%ld,%ld], w: f32[%ld,%ld,%ld,%ld]) {"
                      "  a = Conv<%s, group=%ld>(x, w)  b = MaxPool<%s, ceil_mode=%d>(x)"
                      "  c = AveragePool<%s, %s=1>(x)  return a, b, c }",
                      channels, n[6], n[7], channels, i % 3 ? channels : 1, height, width, window,
                      i % 3 ? 1 : channels, window, i / 2 % 2, window,
                      i / 4 % 2 ? "ceil_mode" : "count_include_pad"),
            NULL, NULL);
    }
}

static void a_maximum_s_workspace_is_a_value_of_the_graph(void **state) {
    const char *graph =
        one("x: f32[2,11,4,5,6]",
            "MaxPool<kernel_shape=[2,3,3], strides=[1,2,2], pads=[0,1,1,0,1,1]>(x)");
    const char *steps = "MaxPool | MaxPoolGradient";
    expect_backward(graph, NULL, steps);
    static const char *const ties[] = {"7", "-inf", "-3.4028234663852886e38", "nan"};
    for (int32_t i = 0; i < PLAIT_COUNT(ties); i++)
        expect_backward(graph, INPUTS(formatted("f32[2,11,4,5,6] {%s}", ties[i])), steps);
    expect_gradients_like_reference(PASSES "pipeline.kernels=ops", graph, NULL, TOLERANCE);
}

static void normalisations(void **state) {
    for (int32_t trains = 0; trains <= 1; trains++)
        expect_backward(one("x: f32[3,19,5,4], s: f32[19], b: f32[19]",
                            formatted("BatchNormalization<training_mode=%d>"
                                      "(x, s, b, f32[19] random, f32[19] {0.7})",
                                      trains)),
                        NULL, "BatchNormalizationGradient");
    const char *steps = "LayerNormalization | LayerNormalizationGradient";
    const char *graph =
        one("x: f32[3,5,37], s: f32[37], b: f32[37]", "LayerNormalization(x, s, b)");
    expect_backward(graph, NULL, steps);
    expect_backward(one("x: f32[3,5,8], s: f32[5,8]", "LayerNormalization<axis=1>(x, s)"), NULL,
                    steps);
    expect_gradients_like_reference(PASSES "pipeline.kernels=ops", graph, NULL, TOLERANCE);
}

static void the_mean_of_an_empty_row_is_a_nan(void **state) {
    const char *graph = "graph (x: f32[2,N], s: f32[N]) { y, mean, r = LayerNormalization(x, s)"
                        "  dx = \"plait\".Gradient(y, x) backward 0  return mean, dx }";
    const float *mean = run(parsed(TRAINED, graph), INPUTS("f32[2,0]", "f32[0]"))[0]->data;
    assert_true(isnan(mean[0]) && isnan(mean[1]));
}

/* ---- Reuse */

static const char network[] =
    "graph (x: f32[N,8,6,6]) { w = parameter f32[16,8,3,3] random  c = Conv(x, w)"
    "  p = MaxPool<kernel_shape=[2,2]>(c)  y = Softmax<axis=1>(p)  return y }";

static FILE *diary;

/* The primitives that oneDNN has been asked to create since the last call, by its own account. */
static int32_t creations(void) {
    static long seen;
    int32_t count = 0;
    char line[1024];
    assert_int_equal(fflush(stdout), 0);
    assert_int_equal(fseek(diary, seen, SEEK_SET), 0);
    while (fgets(line, sizeof line, diary))
        count += strstr(line, ",create:cache_") != NULL;
    seen = ftell(diary);
    return count;
}

static int32_t creations_in_run(plait_model *model, int32_t batch) {
    tensors inputs = INPUTS(formatted("f32[%d,8,6,6]", batch));
    creations();
    run(model, inputs);
    return creations();
}

static void primitives_are_created_once_for_each_size(void **state) {
    plait_model *model = differentiated(TRAINED, network);
    assert_true(creations_in_run(model, 1) >= 5);
    assert_true(creations_in_run(model, 2) >= 5);
    assert_int_equal(creations_in_run(model, 1), 0);
    assert_int_equal(plait_model_write(model, "w", tensor("f32[16,8,3,3]")), PLAIT_OK);
    assert_int_equal(creations_in_run(model, 1), 0);
}

static void without_a_cache_each_run_creates_its_own(void **state) {
    plait_model *model =
        differentiated(TRAINED "; mkldnn.cache=0", one("x: f32[N,8,6,6]", "Softmax<axis=1>(x)"));
    creations_in_run(model, 1);
    for (int32_t i = 0; i < 3; i++)
        assert_int_equal(creations_in_run(model, 1), 1);
}

static void a_backward_primitive_needs_no_forward_one_from_the_cache(void **state) {
    plait_model *reference = differentiated("", network);
    for (int32_t capacity = 0; capacity <= 2; capacity++) {
        plait_model *model =
            differentiated(formatted(TRAINED "; mkldnn.cache=%d", capacity), network);
        for (int32_t i = 0; i < 4; i++) {
            assert_true(creations_in_run(model, 1 + i % 2) >= 3);
            expect_same_answers(model, reference, INPUTS(formatted("f32[%d,8,6,6]", 1 + i % 2)),
                                TOLERANCE);
        }
    }
}

/* oneDNN's account goes to the standard output, which is therefore a file here. */
int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(softmaxes_along_any_axis),
        TEST(convolutions_of_every_rank_and_grouping),
        TEST(convolutions_and_pools_of_random_geometry),
        TEST(a_maximum_s_workspace_is_a_value_of_the_graph),
        TEST(normalisations),
        TEST(the_mean_of_an_empty_row_is_a_nan),
        TEST(primitives_are_created_once_for_each_size),
        TEST(without_a_cache_each_run_creates_its_own),
        TEST(a_backward_primitive_needs_no_forward_one_from_the_cache),
    };
    FILE *written = tmpfile();
    if (!written || dup2(fileno(written), STDOUT_FILENO) < 0 || setenv("ONEDNN_VERBOSE", "2", 1) ||
        !(diary = fopen("/proc/self/fd/1", "r")))
        return EXIT_FAILURE;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
