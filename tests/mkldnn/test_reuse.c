/* Changing sizes, changing weights, the cache of primitives, and threads. */
#include <link.h>
#include <pthread.h>

#include "tests/mkldnn/check.h"

static const char network[] =
    "graph (x: f32[N,8,H,W]) { c = Conv<pads=[1,1,1,1]>(x, f32[16,8,3,3] random, f32[16] random)"
    "  t = Tanh(c)  d = Conv<group=16, pads=[1,1,1,1]>(t, f32[16,1,3,3] random)"
    "  p = Transpose<perm=[0,2,3,1]>(d)  m = MatMul(p, f32[16,40] random)"
    "  y = Softmax(m)  return y }";

enum { SHAPES = 6 };

static tensors image(int32_t shape) {
    static const char *const shapes[SHAPES] = {"1,8,1,1",  "2,8,9,7", "1,8,30,33",
                                               "3,8,2,17", "1,8,5,1", "1,8,16,16"};
    return INPUTS(formatted("f32[%s]", shapes[shape]));
}

static int note_onednn(struct dl_phdr_info *object, size_t size, void *unused) {
    return strstr(object->dlpi_name, "libdnnl") != NULL;
}

/* This must come first: once loaded, the library stays. */
static void onednn_is_loaded_only_for_a_node_that_it_could_run(void **state) {
    run(parsed(DNN, "graph (x: f32[4]) { y = Tanh(x)  return y }"), NULL);
    assert_false(dl_iterate_phdr(note_onednn, NULL));
    run(parsed(DNN, network), image(0));
    assert_true(dl_iterate_phdr(note_onednn, NULL));
}

static plait_counters counters_of(const plait_model *model) {
    plait_counters counters = {.size = sizeof counters};
    plait_model_counters(model, &counters);
    return counters;
}

static void new_sizes_pack_and_compile_nothing_even_when_the_cache_drops_primitives(void **state) {
    for (int32_t first = 0; first < SHAPES; first++) {
        plait_model *model =
            parsed(formatted(DNN "; mkldnn.cache=%d", first % 2 ? 1 : 256), network);
        plait_model *reference = parsed("", network);
        run(model, image(first));
        plait_counters before = counters_of(model);
        for (int32_t i = 0; i < 2 * SHAPES; i++) {
            tensors inputs = image(i % SHAPES);
            expect_close(run(model, inputs)[0], run(reference, inputs)[0], TOLERANCE);
        }
        assert_int_equal(before.weights_packed, 3);
        assert_int_equal(counters_of(model).weights_packed, 3);
        assert_int_equal(counters_of(model).kernels_compiled, before.kernels_compiled);
    }
}

static void nodes_that_share_a_weight_pack_it_once(void **state) {
    plait_model *model = parsed(DNN, "graph (x: f32[4,16]) { w = f32[16,16] random"
                                     "  a = MatMul(x, w)  y = MatMul(a, w)  return y }");
    run(model, NULL);
    assert_int_equal(counters_of(model).weights_packed, 1);
}

static void a_parameter_is_packed_again_when_it_is_written(void **state) {
    plait_model *model = parsed(DNN, "graph (x: f32[1,8]) { w = parameter f32[8,8] {1}"
                                     "  y = MatMul(x, w)  return y }");
    tensors ones = INPUTS("f32[1,8] {1}");
    assert_string_equal(dnn_steps(model, ones), "MatMul");
    expect_close(run(model, ones)[0], tensor("f32[1,8] {8}"), 0);
    assert_int_equal(plait_model_write(model, "w", tensor("f32[8,8] {3}")), PLAIT_OK);
    expect_close(run(model, ones)[0], tensor("f32[1,8] {24}"), 0);
}

static void sizes_that_depend_on_data_keep_the_packed_kernel(void **state) {
    const char *graph = "graph (x: f32[96], s: i64[2]) { r = Reshape(x, s)"
                        "  y = MatMul(r, f32[16,8] random)  return y }";
    expect_dnn(graph, INPUTS("f32[96]", "i64[2] {6, 16}"), "MatMul");
}

typedef struct caller {
    pthread_t thread;
    plait_model *model;
    const tensors *inputs, *answers;
    int32_t first, n_wrong;
} caller;

static void *call_repeatedly(void *arg) {
    caller *c = arg;
    for (int32_t i = 0; i < 4 * SHAPES; i++) {
        int32_t shape = (c->first + i) % SHAPES;
        const plait_tensor *want = c->answers[shape][0];
        plait_tensor got = {.size = sizeof got};
        plait_call call = {sizeof call, c->inputs[shape], (plait_tensor *[]){&got}};
        c->n_wrong += plait_model_run(c->model, &call) != PLAIT_OK ||
                      memcmp(got.data, want->data, plait_tensor_bytes(want)) != 0;
        plait_free(got.data);
    }
    return NULL;
}

static void threads_that_share_a_small_cache_get_the_same_bits(void **state) {
    plait_model *model = parsed(DNN "; mkldnn.cache=5", network);
    tensors inputs[SHAPES], answers[SHAPES];
    for (int32_t i = 0; i < SHAPES; i++) {
        inputs[i] = image(i);
        answers[i] = run(model, inputs[i]);
    }
    caller callers[4];
    for (int32_t i = 0; i < PLAIT_COUNT(callers); i++) {
        callers[i] = (caller){.model = model, .inputs = inputs, .answers = answers, .first = i / 2};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int32_t i = 0; i < PLAIT_COUNT(callers); i++)
        pthread_join(callers[i].thread, NULL);
    for (int32_t i = 0; i < PLAIT_COUNT(callers); i++)
        assert_int_equal(callers[i].n_wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(onednn_is_loaded_only_for_a_node_that_it_could_run),
        TEST(new_sizes_pack_and_compile_nothing_even_when_the_cache_drops_primitives),
        TEST(nodes_that_share_a_weight_pack_it_once),
        TEST(a_parameter_is_packed_again_when_it_is_written),
        TEST(sizes_that_depend_on_data_keep_the_packed_kernel),
        TEST(threads_that_share_a_small_cache_get_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
