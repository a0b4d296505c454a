/* A child works, whatever its parent's other threads were doing when it forked. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/host/sampler.h"

enum { FORKS = 12, PATIENCE_SECONDS = 60 };

typedef struct {
    const plait_config *config;
    const char *graph;
    plait_model *model;
    tensors inputs, other_inputs;
    const plait_tensor *want;
    _Atomic bool is_over;
} family;

static void expect_children_succeed(family *f, void *(*meanwhile)(void *),
                                    bool (*child)(family *)) {
#ifdef __SANITIZE_ADDRESS__
    skip(); /* unlike libc's, gcc 12's sanitized malloc may be left locked in a child */
#endif
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, meanwhile, f), 0);
    int32_t failures = 0;
    for (int32_t i = 0; i < FORKS; i++) {
        pid_t forked = fork();
        if (forked == 0) {
            alarm(PATIENCE_SECONDS);
            _exit(child(f) ? 0 : 1);
        }
        int status = -1;
        waitpid(forked, &status, 0);
        failures += status != 0;
    }
    f->is_over = true;
    pthread_join(thread, NULL);
    assert_int_equal(failures, 0);
}

/* Printing reruns the passes under the model's lock, and a new shape prepares its kernels again. */
static void *keep_compiling(void *arg) {
    family *f = arg;
    while (!f->is_over) {
        plait_free(plait_model_print_optimised(f->model, f->inputs, 0));
        plait_free(plait_model_report(f->model, f->other_inputs));
        plait_model *other = plait_model_parse(f->graph, f->config);
        gives(other, f->inputs, f->want);
        plait_model_free(other);
    }
    return NULL;
}

static bool runs_and_loads(family *f) {
    plait_model *own = plait_model_parse(f->graph, f->config);
    return own && gives(own, f->inputs, f->want) && gives(f->model, f->inputs, f->want);
}

static void fork_may_come_while_another_thread_compiles(void **state) {
    EACH_SAMPLE (s) {
        family f = {config_with(s->settings), s->graph, parsed(s->settings, s->graph),
                    INPUTS(s->shape), INPUTS(s->other_shape)};
        f.want = run(f.model, f.inputs)[0];
        expect_children_succeed(&f, keep_compiling, runs_and_loads);
    }
}

static void *keep_running(void *arg) {
    family *f = arg;
    while (!f->is_over)
        plait_free(plait_model_report(f->model, f->inputs));
    return NULL;
}

static bool finds_a_whole_parameter(family *f) {
    const float *w = f->want->data;
    return plait_model_read(f->model, "w", f->want) == PLAIT_OK &&
           memcmp(w, w + 1, plait_tensor_bytes(f->want) - sizeof *w) == 0 &&
           plait_model_write(f->model, "w", f->want) == PLAIT_OK;
}

static void fork_may_come_while_another_thread_runs_or_updates(void **state) {
    const char *endings[] = {"y", "y, update w = y"};
    for (int32_t i = 0; i < PLAIT_COUNT(endings); i++) {
        const char *graph = formatted("graph (x: f32[]) { w = parameter f32[300000] {0}"
                                      "  y = Add(w, x)  return %s }",
                                      endings[i]);
        family f = {.model = parsed("default", graph),
                    .inputs = INPUTS("f32[] {1}"),
                    .want = tensor("f32[300000] {0}")};
        expect_children_succeed(&f, keep_running, finds_a_whole_parameter);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(fork_may_come_while_another_thread_compiles),
        TEST(fork_may_come_while_another_thread_runs_or_updates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
