/* Sizing, placing and running plans. */
#include <pthread.h>

#include "tests/host/probe.h"

#define PROBE "pipeline.kernels=probe ops; pipeline.passes=memory"

static plait_counters counters_of(const plait_model *model) {
    plait_counters counters;
    plait_model_counters(model, &counters);
    return counters;
}

static void a_new_size_reruns_no_pass_and_compiles_nothing(void **state) {
    const char *graph = "graph (x: f32[B,S,8], fixed: f32[4]) {"
                        "  m = MatMul(x, f32[8,8] random)  s = Shape<end=2>(m)"
                        "  heads = Concat<axis=0>(s, i64[2] {2, 4})  r = Reshape(m, heads)"
                        "  e = Exp(fixed)  y = Softmax(r)  return y, e }";
    plait_model *model = parsed("default", graph);
    run(model, INPUTS("f32[2,5,8]", "f32[4]"));
    plait_counters first = counters_of(model);
    run(model, INPUTS("f32[2,5,8]", "f32[4]"));
    assert_int_equal(counters_of(model).kernels_prepared, first.kernels_prepared);

    tensors other = INPUTS("f32[3,9,8]", "f32[4]");
    expect_close(run(model, other)[0], run(parsed("", graph), other)[0], 1e-5);
    plait_counters later = counters_of(model);
    assert_int_equal(later.passes_run, first.passes_run);
    assert_int_equal(later.kernels_compiled, first.kernels_compiled);
    assert_int_equal(later.weights_packed, first.weights_packed);
    assert_in_range(later.kernels_prepared, first.kernels_prepared + 1,
                    2 * first.kernels_prepared - 1);
}

static void sizes_computed_from_shapes_are_known_before_the_run(void **state) {
    plait_model *model = parsed("", "graph (x: f32[N]) { s = Shape(x)  f = Cast<to=1>(s)"
                                    "  h = Mul(f, f32[] {0.5})  n = Cast<to=7>(h)"
                                    "  y = Slice(x, i64[1] {0}, n)  return y }");
    expect_steps(model, INPUTS("f32[6]"), "ops(Slice)");
    expect_close(run(model, INPUTS("f32[5] {1, 2, 3, 4, 5}"))[0], tensor("f32[2] {1, 2}"), 0);
}

static void sizes_that_depend_on_data_are_found_in_mid_run(void **state) {
    plait_model *model = parsed("default", "graph (x: f32[4]) { r = Relu(x)  n = NonZero(r)"
                                           "  g = Gather(r, n)  y = Neg(g)  return y }");
    expect_close(run(model, INPUTS("f32[4] {1, -2, 3, -4}"))[0], tensor("f32[1,2] {-1, -3}"), 0);
    expect_close(run(model, INPUTS("f32[4] {-1}"))[0], tensor("f32[1,0] {}"), 0);
    expect_close(run(model, INPUTS("f32[4] {2}"))[0], tensor("f32[1,4] {-2}"), 0);
}

static void a_view_follows_a_start_that_is_fed(void **state) {
    plait_model *model = parsed("default", "graph (x: f32[4], a: i64[1], b: i64[1]) {"
                                           "  n = Neg(x)  y = Slice(n, a, b)  return y }");
    const char *x = "f32[4] {1, 2, 3, 4}";
    expect_close(run(model, INPUTS(x, "i64[1] {0}", "i64[1] {2}"))[0], tensor("f32[2] {-1, -2}"),
                 0);
    expect_close(run(model, INPUTS(x, "i64[1] {2}", "i64[1] {4}"))[0], tensor("f32[2] {-3, -4}"),
                 0);
}

static void sizes_of_one_name_may_differ(void **state) {
    plait_model *model = parsed("default", "graph (a: f32[N], b: f32[N]) {"
                                           "  s = Shape(a)  y = Expand(b, s)  return y }");
    expect_close(run(model, INPUTS("f32[2]", "f32[2] {1, 2}"))[0], tensor("f32[2] {1, 2}"), 0);
    expect_close(run(model, INPUTS("f32[3]", "f32[1] {7}"))[0], tensor("f32[3] {7}"), 0);
}

static void a_pinned_size_gets_a_compilation_of_its_own_from_a_bounded_cache(void **state) {
    plait_model *model = parsed(with_probe("pipeline.passes=probe; probe.action=pin"),
                                "graph (x: f32[N,M]) { y = Neg(x) return y }");
    run(model, INPUTS("f32[1,2]"));
    run(model, INPUTS("f32[2,2]"));
    run(model, INPUTS("f32[1,3]"));
    assert_int_equal(counters_of(model).passes_run, 2);
    for (int rows = 3; rows <= 20; rows++)
        run(model, INPUTS(formatted("f32[%d,2]", rows)));
    run(model, INPUTS("f32[1,2]"));
    assert_int_equal(counters_of(model).passes_run, 21);
}

static void values_are_copied_to_and_from_a_device(void **state) {
    const char *graph = "graph (x: f32[3,5]) { a = Neg(x)  b = Neg(a)  c = Exp(b)"
                        "  w = Neg(f32[3,5] random)  y = Mul(c, w)  return y, a }";
    expect_steps(parsed(with_probe("pipeline.kernels=probe ops"), graph), NULL,
                 "host(copy) probe(Neg) probe(Neg) host(copy) ops(Exp) probe(Neg) host(copy) "
                 "ops(Mul) host(copy)");
    expect_like_reference(with_probe(PROBE), graph, NULL, 0);
}

static void an_asynchronous_step_keeps_its_memory_until_it_is_waited_for(void **state) {
    expect_like_reference(with_probe(PROBE "; memory.reorder=false"),
                          "graph (x: f32[16]) { s = Sin(x)  a = Abs(s)  b = Exp(x)  c = Cos(b)"
                          "  y = Mul(a, c)  z = Abs(y)  return z }",
                          NULL, 0);
}

static void a_written_parameter_is_packed_again_and_never_folded(void **state) {
    plait_config *config = config_with(with_probe(PROBE "; pipeline.passes=infer simplify"));
    config->parameters = (const char *[]){"w", NULL};
    plait_model *model = kept(plait_model_parse(
        "graph (x: f32[2]) { w = f32[2] {1, 2}  y = Add(x, w)  z = Mul(w, w)  return y, z }",
        config));
    expect_close(run(model, INPUTS("f32[2] {10}"))[0], tensor("f32[2] {11, 12}"), 0);
    assert_int_equal(plait_model_write(model, "w", tensor("f32[2] {3, 4}")), PLAIT_OK);
    for (int round = 0; round < 2; round++) {
        tensors outputs = run(model, INPUTS("f32[2] {10}"));
        expect_close(outputs[0], tensor("f32[2] {13, 14}"), 0);
        expect_close(outputs[1], tensor("f32[2] {9, 16}"), 0);
    }
    assert_int_equal(counters_of(model).weights_packed, 2);
    plait_tensor *read = tensor("f32[2] {0}");
    assert_int_equal(plait_model_read(model, "w", read), PLAIT_OK);
    expect_close(read, tensor("f32[2] {3, 4}"), 0);
    assert_int_equal(plait_model_write(model, "w", tensor("f32[3]")), PLAIT_FAILED);
    expect_error("float32[2], not float32[3]");
}

static plait_status run_into(plait_model *model, const plait_tensor *x, plait_tensor *y) {
    return plait_model_run(model, &(plait_call){sizeof(plait_call), &x, &y});
}

static void a_failed_task_names_its_node_and_leaves_the_model_whole(void **state) {
    plait_model *model =
        parsed(with_probe(PROBE), "graph (x: f32[4]) { y = Sqrt(x) @root  return y }");
    plait_tensor y = {0};
    assert_int_equal(run_into(model, tensor("f32[4] {1, 1, 1, -1}"), &y), PLAIT_FAILED);
    expect_error("Sqrt node 'root': the probe met a negative number");
    assert_null(y.data);
    expect_close(run(model, INPUTS("f32[4] {4}"))[0], tensor("f32[4] {2}"), 0);
}

static void the_callers_buffers_are_used_as_they_lie(void **state) {
    plait_model *model = parsed("", "graph (x: f32[2,N]) { y = CumSum(x, i64[] {1}) return y }");
    plait_tensor *x = tensor("f32[2,2] {1, 2, 3, 4}");
    plait_set_order(x, plait_order_make(2, (int32_t[]){1, 0}));
    plait_tensor *y = tensor("f32[2,2] {0}");
    assert_int_equal(run_into(model, x, y), PLAIT_OK);
    expect_close(y, tensor("f32[2,2] {1, 4, 2, 6}"), 0);
    assert_int_equal(run_into(model, tensor("f32[2,3]"), y), PLAIT_FAILED);
    expect_error("output 'y' needs a row-major float32[2,3]");
    assert_int_equal(run_into(model, tensor("f64[2,2]"), y), PLAIT_FAILED);
    expect_error("input 'x' is float64[2,2], but the model takes float32[2,N]");
}

static bool always(void *user) {
    return true;
}

static void a_run_can_be_cancelled(void **state) {
    plait_model *model = parsed("", "graph (x: f32[2]) { y = Neg(x) return y }");
    plait_call call = {sizeof call, INPUTS("f32[2]"), (plait_tensor *[]){NULL}, always};
    assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
    expect_error("cancelled");
}

static void *run_many_sizes(void *model) {
    float data[64 * 3];
    for (int32_t i = 0; i < PLAIT_COUNT(data); i++)
        data[i] = (float)i;
    for (int64_t round = 0; round < 200; round++) {
        plait_tensor x = plait_tensor_make(PLAIT_F32, 2, (int64_t[]){1 + round * 7 % 64, 3}, data);
        plait_tensor y = {0};
        bool right = run_into(model, &x, &y) == PLAIT_OK;
        for (int64_t row = 0; right && row < x.dims[0]; row++)
            right = ((float *)y.data)[row] == (float)(-9 * row - 3);
        plait_free(y.data);
        if (!right)
            return NULL;
    }
    return model;
}

static void many_threads_run_one_model(void **state) {
    plait_model *model = parsed("default", "graph (x: f32[N,3]) { m = MatMul(x, f32[3,1] {1})"
                                           "  y = Neg(m)  return y }");
    pthread_t threads[4];
    void *results[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_many_sizes, model), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], &results[i]);
    for (int i = 0; i < 4; i++)
        assert_non_null(results[i]);
}

static void an_unsound_output_buffer_is_refused(void **state) {
    plait_model *model = parsed("", "graph (x: f32[2]) { y = Neg(x) return y }");
    plait_tensor *x = tensor("f32[2]"), sound = *tensor("f32[3]"), y = sound;
    y.rank = 1000;
    assert_int_equal(run_into(model, x, &y), PLAIT_FAILED);
    expect_error("output 'y': rank 1000 is past the limit");
    y = plait_tensor_make(PLAIT_F32, 1, x->dims, (char *)sound.data + 1);
    assert_int_equal(run_into(model, x, &y), PLAIT_FAILED);
    expect_error("output 'y': its data is not aligned");
}

static void the_users_of_an_expanded_node_learn_its_type(void **state) {
    plait_model *model =
        parsed(with_probe("pipeline.load=probe"),
               "graph (x: f32[N]) { a = probe.Twice(x)  b = Relu(a)  y = Neg(b)  return y }");
    expect_close(run(model, INPUTS("f32[2] {1, 2}"))[0], tensor("f32[2] {-2, -4}"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_new_size_reruns_no_pass_and_compiles_nothing),
        TEST(sizes_computed_from_shapes_are_known_before_the_run),
        TEST(sizes_that_depend_on_data_are_found_in_mid_run),
        TEST(a_view_follows_a_start_that_is_fed),
        TEST(sizes_of_one_name_may_differ),
        TEST(a_pinned_size_gets_a_compilation_of_its_own_from_a_bounded_cache),
        TEST(values_are_copied_to_and_from_a_device),
        TEST(an_asynchronous_step_keeps_its_memory_until_it_is_waited_for),
        TEST(a_written_parameter_is_packed_again_and_never_folded),
        TEST(a_failed_task_names_its_node_and_leaves_the_model_whole),
        TEST(the_callers_buffers_are_used_as_they_lie),
        TEST(a_run_can_be_cancelled),
        TEST(many_threads_run_one_model),
        TEST(an_unsound_output_buffer_is_refused),
        TEST(the_users_of_an_expanded_node_learn_its_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
