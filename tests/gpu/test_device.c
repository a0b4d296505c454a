/* The GPU as a device: copies, gathers, CUDA graphs, callers' buffers, threads and failures. */
#include <plait/ext/device.h>
#include <pthread.h>
#include <stdlib.h>

#include "sdk/base/copy.h"
#include "tests/gpu/gpu.h"
#include "tests/support/gradients.h"

static const char *const layers =
    "graph (x: f32[N,8]) { w = f32[8,8] random  a = MatMul(x, w)  b = MatMul(a, w)"
    "  c = Concat<axis=0>(b, x)  y = MatMul(c, w)  return y }";

/* ---- The device as a caller has it */

typedef struct {
    plait_model *model;
    const plait_device *api;
    void *plugin;
} device;

static device open_device(const char *graph) {
    device d = {parsed(UNFUSED, graph)};
    d.api = plait_model_extension(d.model, "cuda", PLAIT_EXT_DEVICE, &d.plugin);
    assert_non_null(d.api);
    return d;
}

static plait_tensor uploaded(device d, const plait_tensor *from) {
    plait_tensor to = *from;
    to.device = plait_model_device(d.model, "cuda");
    to.data = d.api->allocate(d.plugin, plait_tensor_bytes(from));
    assert_int_equal(d.api->copy(d.plugin, NULL, &to, from), PLAIT_OK);
    return to;
}

static void expect_on_device(device d, const plait_tensor *got, const plait_tensor *want,
                             double tolerance) {
    plait_tensor seen =
        plait_tensor_make(got->dtype, got->rank, got->dims, malloc(plait_tensor_bytes(got)));
    assert_int_equal(d.api->copy(d.plugin, NULL, &seen, got), PLAIT_OK);
    expect_close(&seen, want, tolerance);
    free(seen.data);
}

/* One of several 4x4 views of 64 elements, by its offset and strides. The last repeats a row. */
static plait_tensor view(const plait_tensor *whole, int32_t which) {
    static const int64_t views[][3] = {{0, 4, 1},    {0, 1, 4},   {4, 8, 1}, {1, 9, 2},
                                       {63, -8, -1}, {16, 12, 1}, {3, 0, 1}};
    plait_tensor t = *whole;
    t.rank = 2;
    t.dims[0] = t.dims[1] = 4;
    t.data = (char *)t.data + views[which][0] * plait_dtype_bytes(t.dtype);
    t.strides[0] = views[which][1];
    t.strides[1] = views[which][2];
    return t;
}

static void copies_take_any_strides_on_either_side(void **state) {
    enum { VIEWS = 7, WRITABLE_VIEWS = 6 };
    static const char *const wholes[] = {"f32[64]", "f16[64]", "f64[64]", "u8[64]"};
    device d = open_device(layers);
    for (int32_t i = 0; i < PLAIT_COUNT(wholes) * VIEWS * WRITABLE_VIEWS; i++) {
        const char *type = wholes[i % PLAIT_COUNT(wholes)];
        int32_t to = i / PLAIT_COUNT(wholes) / VIEWS, from = i / PLAIT_COUNT(wholes) % VIEWS;
        const plait_tensor *source = tensor(type), *blank = tensor(formatted("%s {7}", type));
        plait_tensor *want = tensor(formatted("%s {7}", type)),
                     *got = tensor(formatted("%s {7}", type));
        plait_tensor far = uploaded(d, source), first = uploaded(d, blank),
                     second = uploaded(d, blank);
        plait_tensor pairs[][2] = {{view(want, to), view(source, from)},
                                   {view(&first, to), view(source, from)},
                                   {view(&second, to), view(&far, from)},
                                   {view(got, to), view(&far, from)}};
        plait_copy(&pairs[0][0], &pairs[0][1]);
        for (int32_t k = 1; k < PLAIT_COUNT(pairs); k++)
            assert_int_equal(d.api->copy(d.plugin, NULL, &pairs[k][0], &pairs[k][1]), PLAIT_OK);
        expect_on_device(d, &first, want, 0);
        expect_on_device(d, &second, want, 0);
        expect_close(got, want, 0);
        d.api->free(d.plugin, far.data);
        d.api->free(d.plugin, first.data);
        d.api->free(d.plugin, second.data);
    }
}

static void a_caller_may_bring_buffers_on_the_device(void **state) {
    device d = open_device(layers);
    static const char *const values[] = {"f32[3,8]", "f32[3,8] {2}", "f32[3,8] {-1}"};
    for (int32_t i = 0; i < PLAIT_COUNT(values); i++) {
        tensors inputs = INPUTS(values[i]);
        plait_tensor x = uploaded(d, inputs[0]), y = uploaded(d, tensor("f32[6,8]"));
        plait_call call = {sizeof call, (const plait_tensor *[]){&x}, (plait_tensor *[]){&y}};
        assert_int_equal(plait_model_run(d.model, &call), PLAIT_OK);
        expect_on_device(d, &y, run(parsed("", layers), inputs)[0], 1e-5);
        d.api->free(d.plugin, x.data);
        d.api->free(d.plugin, y.data);
    }
}

/* ---- Kernels */

static const struct {
    const char *op, *data, *indices;
} gathers[] = {
    {"Gather", "5,8", "i64[2,3] {4, -1, 0, 4, -5, 2}"},
    {"Gather<axis=1>", "2,5,3", "i32[4] {1, 1, -2, 1}"},
    {"Gather<axis=-1>", "2,5", "i64[] {3}"},
    {"Gather", "5,2", "i64[0] {}"},
    {"GatherElements", "3,4", "i64[3,2] {0, 2, 0, -1, 1, 2}"},
    {"GatherElements<axis=1>", "2,4", "i32[2,3] {3, 3, 0, 1, 3, 1}"},
    {"GatherND", "3,2,4", "i64[3,2] {2, 1, 0, 0, -1, -1}"},
    {"GatherND<batch_dims=1>", "2,3,2", "i64[2,2,1] {1, 1, 1, 2}"},
};

static void gathers_and_their_gradients_agree(void **state) {
    for (int32_t i = 0; i < PLAIT_COUNT(gathers); i++) {
        const char *graph = formatted("graph (x: f32[%s]) { y = %s(x, %s)  return y }",
                                      gathers[i].data, gathers[i].op, gathers[i].indices);
        expect_on_gpu(graph, NULL, 0);
        expect_gradients_like_reference(UNFUSED "pipeline.passes = grad memory bulk", graph, NULL,
                                        1e-6);
    }
    expect_on_gpu(
        "graph (x: u8[6,5], i: i64[3000]) { t = Transpose(x)  y = Gather(t, i)  return y }", NULL,
        0);
}

static void a_bad_index_fails_one_run_and_no_other(void **state) {
    const char *graph =
        "graph (i: i64[2]) { w = f32[4,4] random  g = Gather(w, i)  y = MatMul(g, w)  return y }";
    plait_model *model = parsed(UNFUSED, graph);
    for (int32_t round = 0; round < 2; round++) {
        plait_tensor y = {.size = sizeof y};
        plait_call call = {sizeof call, INPUTS("i64[2] {1, 4}"), (plait_tensor *[]){&y}};
        assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
        expect_error("index 4 is out of range for an axis of size 4");
        expect_same_answers(model, parsed("", graph), INPUTS("i64[2] {1, -4}"), 1e-5);
    }
}

static void a_bad_index_updates_no_parameter(void **state) {
    plait_model *model = parsed(UNFUSED, "graph (i: i64[2]) { w = parameter f32[2,2] {1, 2, 3, 4}"
                                         "  g = Gather(w, i)  return update w = g }");
    plait_tensor *w = tensor("f32[2,2] {0}");
    assert_null(plait_model_report(model, INPUTS("i64[2] {1, 2}")));
    plait_call call = {sizeof call, INPUTS("i64[2] {1, 2}")};
    assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
    assert_int_equal(plait_model_read(model, "w", w), PLAIT_OK);
    expect_close(w, tensor("f32[2,2] {1, 2, 3, 4}"), 0);
}

static void concat_takes_strided_and_empty_parts(void **state) {
    expect_on_gpu(
        "graph (a: f32[3,2], b: f32[4,3], c: f32[3,0]) { t = Transpose(b)  m = MatMul(t, b)"
        "  y = Concat<axis=-1>(a, t, c, m, a)  return y }",
        NULL, 1e-5);
}

/* ---- Runs */

static void a_segment_is_captured_once_for_each_size_and_then_replayed(void **state) {
    plait_model *model = parsed(UNFUSED, layers);
    static const char *const sizes[] = {"f32[2,8]", "f32[300,8]"};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++) {
        int64_t captures = calls_of("cuStreamBeginCapture");
        expect_same_answers(model, parsed("", layers), INPUTS(sizes[i]), 1e-5);
        int64_t replays = calls_of("cuGraphLaunch"), products = calls_of("cublasLtMatmul");
        int64_t allocations = calls_of("cuMemAlloc"), uploads = calls_of("cuMemcpyHtoDAsync");
        expect_same_answers(model, parsed("", layers), INPUTS(formatted("%s {3}", sizes[i])), 1e-5);
        assert_int_equal(calls_of("cuStreamBeginCapture") - captures, 1);
        assert_int_equal(calls_of("cuGraphLaunch") - replays, 2);
        assert_int_equal(calls_of("cuMemcpyHtoDAsync") - uploads, 2);
        assert_int_equal(calls_of("cublasLtMatmul"), products);
        assert_int_equal(calls_of("cuMemAlloc"), allocations);
    }
}

typedef struct {
    plait_model *model;
    tensors inputs;
    const plait_tensor *want;
    bool is_wrong;
} caller;

static void *call_often(void *argument) {
    caller *c = argument;
    for (int32_t i = 0; i < 20; i++) {
        plait_tensor y = {.size = sizeof y};
        plait_call call = {sizeof call, c->inputs, (plait_tensor *[]){&y}};
        c->is_wrong |= plait_model_run(c->model, &call) != PLAIT_OK ||
                       memcmp(y.data, c->want->data, plait_tensor_bytes(c->want)) != 0;
        plait_free(y.data);
    }
    return NULL;
}

static void threads_that_never_met_cuda_get_the_same_bits(void **state) {
    plait_model *model = parsed(UNFUSED, layers);
    caller callers[4];
    pthread_t threads[PLAIT_COUNT(callers)];
    for (int32_t i = 0; i < PLAIT_COUNT(callers); i++) {
        tensors inputs = INPUTS(formatted("f32[%d,8]", 1 + i / 2));
        callers[i] = (caller){model, inputs, run(model, inputs)[0]};
    }
    for (int32_t i = 0; i < PLAIT_COUNT(callers); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_often, &callers[i]), 0);
    for (int32_t i = 0; i < PLAIT_COUNT(callers); i++) {
        pthread_join(threads[i], NULL);
        assert_false(callers[i].is_wrong);
    }
}

static void a_model_gives_back_its_memory(void **state) {
    size_t (*allocated)(void) = (size_t(*)(void))from_standin("standin_allocated");
    size_t before = allocated();
    plait_model *model = plait_model_parse(layers, config_with(UNFUSED));
    expect_same_answers(model, parsed("", layers), INPUTS("f32[2,8]"), 1e-5);
    assert_true(allocated() > before);
    plait_model_free(model);
    assert_int_equal(allocated(), before);
}

/* ---- What is missing */

static void too_little_memory_is_said_and_the_model_goes_on(void **state) {
    const char *graph =
        "graph (a: f32[N,1], b: f32[1,N]) { m = MatMul(a, b)  y = MatMul(m, a)  return y }";
    plait_model *model = parsed(UNFUSED, graph);
    plait_tensor y = {.size = sizeof y};
    plait_call call = {sizeof call, INPUTS("f32[400000,1]", "f32[1,400000]"),
                       (plait_tensor *[]){&y}};
    assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
    expect_error("the GPU is out of memory: 6400");
    expect_same_answers(model, parsed("", graph), INPUTS("f32[4,1]", "f32[1,4]"), 1e-5);
}

static void a_missing_gpu_or_an_old_driver_is_named(void **state) {
    expect_refusal(UNFUSED "cuda.device = 999", layers, NULL, "there is no GPU 999");
    from_standin("standin_calls"); /* the real driver reads its environment once */
    static const char *const cases[][3] = {
        {"CUDA_VISIBLE_DEVICES", "", "the NVIDIA driver finds no GPU"},
        {"STANDIN_VERSION", "11040", "the NVIDIA driver is for CUDA 11.4"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++) {
        setenv(cases[i][0], cases[i][1], true);
        expect_refusal(UNFUSED, layers, NULL, cases[i][2]);
        unsetenv(cases[i][0]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(copies_take_any_strides_on_either_side),
        TEST(a_caller_may_bring_buffers_on_the_device),
        TEST(gathers_and_their_gradients_agree),
        TEST(a_bad_index_fails_one_run_and_no_other),
        TEST(a_bad_index_updates_no_parameter),
        TEST(concat_takes_strided_and_empty_parts),
        TEST(a_segment_is_captured_once_for_each_size_and_then_replayed),
        TEST(threads_that_never_met_cuda_get_the_same_bits),
        TEST(a_model_gives_back_its_memory),
        TEST(too_little_memory_is_said_and_the_model_goes_on),
        TEST(a_missing_gpu_or_an_old_driver_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
