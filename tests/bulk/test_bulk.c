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

/* Each step as its segment, after a + if no barrier stands before it. */
static void expect_barriers(const char *settings, const char *graph, const char *barriers) {
    const plait_report *ran = report(parsed(with_probe(settings), graph), NULL);
    plait_text got = {""};
    for (int32_t k = 0; k < ran->n_steps; k++)
        plait_text_add(&got, "%s%d", ran->steps[k]->overlaps ? "+" : "", ran->steps[k]->segment);
    assert_string_equal(got.text, barriers);
}

#define ROOTS "w = f32[40] {16}  a = Sqrt(w)  b = Sqrt(a)"

static void a_barrier_stands_only_where_memory_is_shared(void **state) {
    const char *apart = "pipeline.passes=bulk; pipeline.kernels=probe ops";
    expect_barriers(apart,
                    "graph () { " ROOTS " c = Sqrt(w)  d = Sqrt(a)  e = Sqrt(d) return b, c, e }",
                    "00+0+00");
    /* Here c takes the place of a, which b's step is still reading. */
    const char *graph = "graph () { " ROOTS " c = Sqrt(w)  d = Sqrt(c)  return b, d }";
    expect_barriers(apart, graph, "00+00");
    expect_barriers("pipeline.passes=memory bulk; memory.reorder=false; pipeline.kernels=probe ops",
                    graph, "0000");
}

static void a_copy_counts_and_a_skipped_addition_does_not(void **state) {
    expect_barriers(
        "pipeline.passes=memory bulk; bulk.max_forward=2; pipeline.kernels=views probe ops",
        "graph () { w = f32[2,2] {4}  a = Sqrt(w)  b = Sqrt(w)  s = Add(a, b)"
        "  t = Transpose(s)  y = Sqrt(t)  return y }",
        "0011");
}

static void overlapping_steps_each_run_once(void **state) {
    const char *body = "";
    const char *results = "x";
    for (int i = 0; i < 30; i++) {
        body =
            formatted("%s w%d = f32[%d] {81}  a%d = Sqrt(w%d)", body, i, i % 3 ? 1 : 50 + i, i, i);
        results = formatted("%s, a%d", results, i);
    }
    plait_config *config =
        config_with(with_probe("pipeline.passes=bulk; pipeline.kernels=probe ops"));
    config->threads = 4;
    plait_model *model = kept(
        plait_model_parse(formatted("graph (x: f32[]) { %s return %s }", body, results), config));
    for (int round = 0; round < 20; round++) {
        tensors got = run(model, NULL);
        for (int i = 0; i < 30; i++)
            expect_close(got[i + 1], tensor(formatted("f32[%d] {9}", i % 3 ? 1 : 50 + i)), 0);
    }
}

static void a_segment_on_a_device_is_recorded_once_for_each_shape(void **state) {
    plait_model *model =
        parsed(with_probe("pipeline.passes=memory bulk; pipeline.kernels=probe ops"),
               "graph (x: f32[N]) { a = Neg(x)  b = Neg(a)  y = Neg(b)  return y }");
    const probe_counts *counts = counts_of(model);
    for (int size = 2; size <= 300; size *= 100)
        for (int round = 1; round <= 4; round++)
            expect_close(run(model, INPUTS(formatted("f32[%d] {%d}", size, round)))[0],
                         tensor(formatted("f32[%d] {%d}", size, -round)), 0);
    assert_int_equal(counts->recordings, 2);
    assert_int_equal(counts->replays, 6);
}

static void a_callers_buffers_on_a_device_are_neither_copied_nor_recorded(void **state) {
    plait_model *model =
        parsed(with_probe("pipeline.passes=bulk; pipeline.kernels=views probe ops"),
               "graph (x: f32[1]) { v = Identity(x)  a = Neg(v)  b = Neg(a)  c = Neg(b)  d = Neg(c)"
               "  y = Neg(d)  return y }");
    const probe_counts *counts = counts_of(model);
    uint32_t bits[4][2] = {{1}, {2}, {3}, {4}};
    for (int round = 0; round < 4; round++) {
        plait_tensor x = plait_tensor_make(PLAIT_F32, 1, &(int64_t){1}, &bits[round][0]);
        plait_tensor y = plait_tensor_make(PLAIT_F32, 1, &(int64_t){1}, &bits[round][1]);
        x.device = y.device = plait_model_device(model, "probe");
        plait_call call = {sizeof call, (const plait_tensor *[]){&x}, (plait_tensor *[]){&y}};
        assert_int_equal(plait_model_run(model, &call), PLAIT_OK);
        assert_int_equal(bits[round][1], bits[round][0] ^ 0x80000000U);
    }
    assert_int_equal(counts->copies, 0);
    assert_int_equal(counts->replays, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_steps_that_execute_count),
        TEST(a_segment_holds_one_phase_and_no_asynchronous_step),
        TEST(each_step_of_a_region_sees_all_of_the_last_ones_work),
        TEST(a_barrier_stands_only_where_memory_is_shared),
        TEST(a_copy_counts_and_a_skipped_addition_does_not),
        TEST(overlapping_steps_each_run_once),
        TEST(a_segment_on_a_device_is_recorded_once_for_each_shape),
        TEST(a_callers_buffers_on_a_device_are_neither_copied_nor_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
