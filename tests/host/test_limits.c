/* The caps on a model's nodes and memory, and cancelling a run. */
#include "tests/host/sampler.h"

static const char FILL[] = "graph (n: i64[1]) { z = Expand(f32[] {1}, n)  y = Neg(z)"
                           "  return y }";

static void a_run_past_the_cap_fails_and_a_smaller_one_still_works(void **state) {
    plait_model *model = parsed("default; pipeline.memory_megabytes=8", FILL);
    plait_tensor y;
    assert_int_equal(run_once(model, INPUTS("i64[1] {3000000}"), &y), PLAIT_FAILED);
    expect_error("past the limit of 8 that memory_megabytes sets");
    expect_close(run(model, INPUTS("i64[1] {3}"))[0], tensor("f32[3] {-1}"), 0);
}

static void outputs_that_the_caller_keeps_do_not_count(void **state) {
    plait_model *model = parsed("default; pipeline.memory_megabytes=8", FILL);
    for (int32_t i = 0; i < 20; i++)
        assert_int_equal(run(model, INPUTS("i64[1] {250000}"))[0]->dims[0], 250000);
}

static void weights_count(void **state) {
    expect_refusal("pipeline.memory_megabytes=1",
                   "graph (x: f32[1]) { y = Add(x, f32[300000] {1})  return y }", NULL,
                   "memory_megabytes");
}

static void the_cap_is_a_number(void **state) {
    expect_refusal("pipeline.memory_megabytes=2GB", FILL, NULL, "must be a whole number");
}

static bool cancel_at(void *asks_left) {
    return --*(int32_t *)asks_left < 0;
}

static void a_run_can_be_cancelled_within_one_step(void **state) {
    plait_config *config = config_with("default");
    config->threads = 1;
    plait_model *model =
        kept(plait_model_parse("graph (x: f32[300,300]) { y = MatMul(x, x)  return y }", config));
    tensors inputs = INPUTS("f32[300,300] {1}");
    expect_steps(model, inputs, "gemm(MatMul)");
    plait_tensor *y = &(plait_tensor){.size = sizeof *y};
    plait_call call = {sizeof call, inputs, &y, cancel_at, &(int32_t){1}};
    assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
    expect_error("cancelled");
    assert_null(y->data);
    expect_close(run(model, inputs)[0], tensor("f32[300,300] {300}"), 0);
}

static void a_long_plain_kernel_can_be_cancelled(void **state) {
    static const char *const nodes[] = {
        "Conv(x, f64[8,8,3,3] {1})",
        "ConvTranspose(x, f64[8,1,3,3] {1})",
        "MatMul(x, x)",
        "MaxPool<kernel_shape=[32,32]>(x)",
        "Det(x)",
        "StringConcat(string[512,1] {\"word\"}, string[512] {\"word\"})",
        "MatMulInteger(u8[9,8,64,64] {1}, u8[64,64] {1})",
        "RoiAlign<sampling_ratio=64>(x, f64[8,4] {1}, i64[8] {0})",
        "MaxRoiPool<pooled_shape=[128,128]>(x, f64[1,5] {0})",
        "NonMaxSuppression(f32[1,9000,4] {0}, f32[1,1,9000] {1}, i64[] {9000})",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(nodes); i++) {
        plait_config *config = config_with("");
        config->threads = 1;
        plait_model *model = kept(plait_model_parse(
            formatted("graph (x: f64[9,8,64,64]) { y = %s  return y }", nodes[i]), config));
        plait_tensor *y = &(plait_tensor){.size = sizeof *y};
        plait_call call = {sizeof call, or_random(model, NULL), &y, cancel_at, &(int32_t){4}};
        assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
        expect_error("cancelled");
    }
}

static void so_can_a_long_tuned_one_on_any_thread(void **state) {
    static const struct {
        int32_t threads;
        const char *nodes;
    } cases[] = {
        {1, "d = Sub(x, t)  e = Exp(d)  y = ReduceSum(e)"},
        {2, "d = Sub(x, t)  e = Exp(d)  y = ReduceSum(e, i64[1] {1})"},
        {1, "w = Tile(x, i64[2] {1, 64})  y = MatMul(w, f32[64,256] random)"},
        {1, "q = Reshape(x, i64[4] {1, 1, -1, 8})  y = Attention(q, q, q)"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++) {
        plait_config *config = config_with("default");
        config->threads = cases[i].threads;
        plait_model *model = kept(plait_model_parse(
            formatted("graph (x: f32[65536,1]) { t = Transpose(x)  %s  return y }", cases[i].nodes),
            config));
        plait_tensor *y = &(plait_tensor){.size = sizeof *y};
        plait_call call = {sizeof call, or_random(model, NULL), &y, cancel_at, &(int32_t){40}};
        assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
        expect_error("cancelled");
    }
}

static void folding_gives_up_on_a_long_kernel(void **state) {
    const char *graph = "graph () { y = RoiAlign<sampling_ratio=64>(f32[1,1,2,2] {1},"
                        "  f32[8,4] {1}, i64[8] {0})  return y }";
    expect_rewrite("pipeline.passes=simplify; simplify.fold_megaflops=4", graph, graph);
    expect_rewrite("pipeline.passes=simplify", graph, "graph () { return f32[8,1,1,1] {1} }");
    graph = "graph () { y = GridSample<mode=\"cubic\", padding_mode=\"border\">"
            "(f32[1,1,1,1,1,1,1,1,1,1] {1}, f32[1,900,1,1,1,1,1,1,1,8] {0})  return y }";
    expect_rewrite("pipeline.passes=simplify; simplify.fold_megaflops=16", graph, graph);
}

static plait_status negate_without_end(void *count, plait_graph *graph) {
    plait_value *x = host->graph_add_input(graph, "x", NULL);
    while ((x = PLAIT_BUILD((plait_builder){graph}, "Neg", NULL, x)))
        ++*(int32_t *)count;
    return PLAIT_FAILED;
}

static void a_model_has_a_million_nodes_at_most(void **state) {
    int32_t count = 0;
    assert_null(plait_model_build(negate_without_end, &count, config_with("")));
    expect_error("past the limit of 1000000 nodes");
    assert_int_equal(count, 1000000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_run_past_the_cap_fails_and_a_smaller_one_still_works),
        TEST(outputs_that_the_caller_keeps_do_not_count),
        TEST(weights_count),
        TEST(the_cap_is_a_number),
        TEST(a_run_can_be_cancelled_within_one_step),
        TEST(a_long_plain_kernel_can_be_cancelled),
        TEST(folding_gives_up_on_a_long_kernel),
        TEST(a_model_has_a_million_nodes_at_most),
        TEST(so_can_a_long_tuned_one_on_any_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
