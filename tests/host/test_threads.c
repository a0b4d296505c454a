/* Many threads on one model and on many. ./dev test threads runs this under ThreadSanitizer. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/host/openmp_edges.h"
#include "tests/host/sampler.h"

enum { CALLERS = 6, ROUNDS = 12 };

typedef struct {
    const plait_config *config;
    const char *graph;
    plait_model *shared; /* or NULL, for each caller to load its own */
    tensors inputs[2];
    const plait_tensor *wanted[2];
    _Atomic int32_t turn, faults;
} crowd;

static void *call(void *arg) {
    crowd *c = arg;
    for (int32_t round = 0; round < (c->shared ? ROUNDS : 2); round++) {
        plait_model *model = c->shared ?: plait_model_parse(c->graph, c->config);
        int32_t which = c->turn++ % 3 == 0;
        c->faults += !model || !gives(model, c->inputs[which], c->wanted[which]);
        if (!c->shared)
            plait_model_free(model);
    }
    return NULL;
}

static void expect_no_fault(void *(*each)(void *), crowd *c) {
    pthread_t callers[CALLERS];
    for (int32_t i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, each, c), 0);
    for (int32_t i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    assert_int_equal(c->faults, 0);
}

/* Kernels are chosen by the first sizes, so both shapes are the same unless the model is shared. */
static void gather(crowd *c, const sample *s, bool shares) {
    plait_config *config = config_with(s->settings);
    config->threads = 2;
    *c = (crowd){config, s->graph,
                 .inputs = {INPUTS(s->shape), INPUTS(shares ? s->other_shape : s->shape)}};
    plait_model *model = kept(plait_model_parse(s->graph, config));
    for (int32_t i = 0; i < 2; i++)
        c->wanted[i] = run(model, c->inputs[i])[0];
    c->shared = shares ? model : NULL;
}

static void threads_that_share_a_model_each_get_their_own_answer(void **state) {
    EACH_SAMPLE (s) {
        crowd c;
        gather(&c, s, true);
        expect_no_fault(call, &c);
    }
}

static void threads_may_race_to_compile_one_model(void **state) {
    EACH_SAMPLE (s) {
        crowd c;
        gather(&c, s, false);
        c.shared = kept(plait_model_parse(s->graph, c.config));
        expect_no_fault(call, &c);
    }
}

static void threads_load_run_and_free_models_of_their_own(void **state) {
    EACH_SAMPLE (s) {
        crowd c;
        gather(&c, s, false);
        expect_no_fault(call, &c);
    }
}

/* Each matrix holds one number throughout, so a right answer does too. */
static void *write_or_run(void *arg) {
    crowd *c = arg;
    for (int32_t round = 0; round < 4 * ROUNDS; round++) {
        int32_t turn = c->turn++;
        plait_tensor y = {0};
        if (turn % 3 == 0)
            c->faults += plait_model_write(c->shared, "w", c->wanted[turn % 2]) != PLAIT_OK;
        else
            c->faults += run_once(c->shared, c->inputs[0], &y) != PLAIT_OK ||
                         memcmp(y.data, (float *)y.data + 1, plait_tensor_bytes(&y) - 4) != 0;
        plait_free(y.data);
    }
    return NULL;
}

static void no_run_sees_half_of_a_write(void **state) {
    crowd c = {.shared = parsed("default", "graph (x: f32[8,200]) { w = parameter f32[200,200] {1}"
                                           "  y = MatMul(x, w)  return y }"),
               .inputs = {INPUTS("f32[8,200] {1}")},
               .wanted = {tensor("f32[200,200] {2}"), tensor("f32[200,200] {3}")}};
    expect_no_fault(write_or_run, &c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(threads_that_share_a_model_each_get_their_own_answer),
        TEST(threads_may_race_to_compile_one_model),
        TEST(threads_load_run_and_free_models_of_their_own),
        TEST(no_run_sees_half_of_a_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
