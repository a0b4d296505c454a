/* Segments. */
#include "tests/host/probe.h"

static void expect_segments(const char *settings, const char *graph, const char *segments) {
    const plait_report *ran = report(parsed(settings, graph), NULL);
    plait_text got = {""};
    for (int32_t k = 0; k < ran->n_steps; k++)
        plait_text_add(&got, "%d", ran->steps[k]->segment);
    assert_string_equal(got.text, segments);
}

static void only_steps_that_execute_count(void **state) {
    const char *graph = "graph (x: f32[2,2]) { a = Sin(x)  t = Transpose(a)  b = Sin(t)  c = Sin(b)"
                        "  d = Sin(c)  y = Sin(d)  return y }";
    expect_segments("pipeline.passes=bulk; pipeline.kernels=views ops", graph, "00000");
    expect_segments("pipeline.passes=bulk; pipeline.kernels=views ops; bulk.max_forward=2", graph,
                    "00112");
}

static void a_segment_holds_one_phase_and_no_asynchronous_step(void **state) {
    expect_segments(
        with_probe("pipeline.passes=bulk; pipeline.kernels=probe ops; bulk.max_backward=2"),
        "graph (x: f32[2]) { a = Sin(x)  b = Abs(a)  c = Sin(b)  d = Sin(c) backward 1"
        "  e = Sin(d) backward 1  y = Sin(e) backward 1  return y }",
        "012334");
}

static void each_step_of_a_region_sees_all_of_the_last_ones_work(void **state) {
    const char *body = "";
    for (int i = 0; i < 40; i++)
        body = formatted("%s v%d = Sqrt(v%d)", body, i + 1, i);
    plait_config *config =
        config_with(with_probe("pipeline.passes=bulk; pipeline.kernels=probe ops"));
    config->threads = 4;
    plait_model *model = kept(
        plait_model_parse(formatted("graph (v0: f32[37]) { %s return v3, v40 }", body), config));
    for (int round = 0; round < 20; round++) {
        tensors got = run(model, INPUTS(round % 2 ? "f32[37] {256}" : "f32[37] {0}"));
        expect_close(got[0], tensor(round % 2 ? "f32[37] {2}" : "f32[37] {0}"), 0);
        expect_close(got[1], tensor(round % 2 ? "f32[37] {1}" : "f32[37] {0}"), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_steps_that_execute_count),
        TEST(a_segment_holds_one_phase_and_no_asynchronous_step),
        TEST(each_step_of_a_region_sees_all_of_the_last_ones_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
