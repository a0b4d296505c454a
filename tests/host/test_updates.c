/* Outputs that update parameters, and models that share them. */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/host/probe.h"

#define SETTINGS with_probe("pipeline.passes=memory bulk; pipeline.kernels=views probe ops")

static void expect_parameter(plait_model *model, const char *name, const char *want) {
    plait_tensor *got = tensor(want);
    memset(got->data, 0, plait_tensor_bytes(got));
    assert_int_equal(plait_model_read(model, name, got), PLAIT_OK);
    expect_close(got, tensor(want), 0);
}

static void an_update_is_computed_in_its_parameter(void **state) {
    plait_model *model = parsed(SETTINGS, "graph () { w = parameter f32[2] {256}  y = Sqrt(w)"
                                          "  n = Sqrt(w) update  return y, update w = n }");
    assert_int_equal(plait_model_output_count(model), 1);
    expect_close(run(model, NULL)[0], tensor("f32[2] {16}"), 0);
    expect_close(run(model, NULL)[0], tensor("f32[2] {4}"), 0);
    assert_int_equal(report(model, NULL)->arena_bytes, 0);
    expect_parameter(model, "w", "f32[2] {2}");
}

static void every_reader_sees_the_old_value(void **state) {
    const char *branch = "y = If<then_branch=graph (t) { return t },"
                         "       else_branch=graph (t) { return t }>(bool[] {1} | w)";
    const char *readers[] = {"y = Relu(w)", "y = Identity(w)", "y = Add(x, w)", "y = Abs(w)",
                             branch};
    for (int i = 0; i < PLAIT_COUNT(readers); i++) {
        plait_model *model =
            parsed(SETTINGS, formatted("graph (x: f32[2]) { w = parameter f32[2] {256}"
                                       "  n = Sqrt(w) update  %s  return y, update w = n }",
                                       readers[i]));
        expect_close(run(model, INPUTS("f32[2] {0}"))[0], tensor("f32[2] {256}"), 0);
        expect_close(run(model, INPUTS("f32[2] {0}"))[0], tensor("f32[2] {16}"), 0);
    }
}

static void parameters_can_trade_places(void **state) {
    plait_model *model = parsed(SETTINGS, "graph () { p = parameter f32[2,2] {1, 2, 3, 4}"
                                          "  q = parameter f32[2,2] {5}  t = Transpose(p)"
                                          "  return update p = q, update q = t }");
    run(model, NULL);
    expect_parameter(model, "p", "f32[2,2] {5}");
    expect_parameter(model, "q", "f32[2,2] {1, 3, 2, 4}");
}

static void a_run_that_fails_before_its_updates_changes_nothing(void **state) {
    plait_model *model =
        parsed(SETTINGS, "graph (x: f32[1]) { w = parameter f32[1] {4}  n = Sqrt(w)"
                         "  y = Sqrt(x)  return y, update w = n }");
    assert_null(plait_model_report(model, INPUTS("f32[1] {-1}")));
    expect_parameter(model, "w", "f32[1] {4}");
}

static void an_update_must_fit(void **state) {
    expect_refusal("", "graph (x: f32[3]) { w = parameter f32[2] {1}  return update w = x }", NULL,
                   "parameter 'w' is float32[2], but its update is float32[3]");
    expect_refusal("", "graph (x: f32[2]) { w = f32[2] {1}  return update w = x }", NULL,
                   "only a parameter");
}

static const char ON_DEVICE[] =
    "graph () { w = parameter f32[2] {1, 2}  n = Neg(w) update  return update w = n }";

static void a_parameter_stays_on_the_device_that_updates_it(void **state) {
    plait_model *model = parsed(SETTINGS, ON_DEVICE);
    const probe_counts *counts = counts_of(model);
    for (int round = 0; round < 5; round++)
        run(model, NULL);
    assert_int_equal(counts->copies, 1);
    expect_parameter(model, "w", "f32[2] {-1, -2}");
    assert_int_equal(plait_model_write(model, "w", tensor("f32[2] {7}")), PLAIT_OK);
    run(model, NULL);
    expect_parameter(model, "w", "f32[2] {-7}");
}

static plait_value *weight_of(plait_graph *graph) {
    return host->node_input(host->graph_first(graph), 1);
}

static plait_status make_parameter(void *arg, plait_graph *graph) {
    return host->value_make_parameter(weight_of(graph));
}

static plait_status negate_weight(void *arg, plait_graph *graph) {
    plait_builder b = {.graph = graph, .phase = PLAIT_UPDATE};
    return host->graph_add_update(graph, weight_of(graph),
                                  PLAIT_BUILD(b, "Neg", NULL, weight_of(graph)));
}

static void a_derived_model_updates_the_weights_of_its_base(void **state) {
    const char *graph = "graph (x: f32[2]) { w = f32[2] {3}  y = Add(x, w)  return y }";
    assert_null(plait_model_derive(parsed("", graph), make_parameter, NULL));
    expect_error("'w' cannot become a parameter");

    plait_config *config = config_with(SETTINGS);
    config->edit = make_parameter;
    plait_model *base = kept(plait_model_parse(graph, config));
    plait_model *step = plait_model_derive(base, negate_weight, NULL);
    expect_close(run(base, INPUTS("f32[2] {1}"))[0], tensor("f32[2] {4}"), 0);
    expect_close(run(step, INPUTS("f32[2] {1}"))[0], tensor("f32[2] {4}"), 0);
    expect_close(run(base, INPUTS("f32[2] {1}"))[0], tensor("f32[2] {-2}"), 0);
    plait_model_free(step);
}

static void updates_print_and_parse_back(void **state) {
    const char *graph = "graph () { w = parameter f32[] {4}  n = Sqrt(w) update"
                        "  return update = n, update w = n }";
    char *text = plait_graph_print(plait_model_graph(parsed("", graph)), 0);
    plait_model *model = parsed("", text);
    plait_free(text);
    assert_string_equal(plait_model_output_name(model, 0), "update");
    run(model, NULL);
    expect_parameter(model, "w", "f32[] {2}");
}

static void a_parameter_on_a_device_prints_as_it_is_now(void **state) {
    plait_model *model = parsed(SETTINGS, ON_DEVICE);
    run(model, NULL);
    char *text = plait_graph_print(plait_model_graph(model), 0);
    assert_non_null(strstr(text, "{-1, -2}"));
    plait_free(text);
}

static sem_t copy_began;

static void linger(void) {
    sem_post(&copy_began);
    usleep(50000);
}

/* NULL unless it finds the weight negated. */
static void *read_weight(void *model) {
    float w[2] = {0};
    plait_tensor to = plait_tensor_make(PLAIT_F32, 1, &(int64_t){2}, w);
    return plait_model_read(model, "w", &to) == PLAIT_OK && w[1] == -2 ? model : NULL;
}

static void a_fork_waits_for_a_parameter_to_come_back_from_its_device(void **state) {
    plait_model *model = parsed(SETTINGS, ON_DEVICE);
    run(model, NULL);
    sem_init(&copy_began, 0, 0);
    probe_counts *counts = counts_of(model);
    counts->before_copy = linger;
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_weight, model), 0);
    sem_wait(&copy_began);
    pid_t child = fork();
    if (child == 0) {
        alarm(10);
        _exit(read_weight(model) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    pthread_join(reader, NULL);
    counts->before_copy = NULL;
    assert_int_equal(status, 0);
}

static int32_t threads_in_copy;

static void count_threads(void) {
    threads_in_copy = host->thread_count();
}

static void a_parameter_is_copied_on_its_models_threads(void **state) {
    plait_config *config = config_with(SETTINGS);
    config->threads = host->thread_count() == 1 ? 2 : 1;
    plait_model *model = kept(plait_model_parse(ON_DEVICE, config));
    run(model, NULL);
    probe_counts *counts = counts_of(model);
    counts->before_copy = count_threads;
    assert_non_null(read_weight(model));
    counts->before_copy = NULL;
    assert_int_equal(threads_in_copy, config->threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_update_is_computed_in_its_parameter),
        TEST(every_reader_sees_the_old_value),
        TEST(parameters_can_trade_places),
        TEST(a_run_that_fails_before_its_updates_changes_nothing),
        TEST(an_update_must_fit),
        TEST(a_parameter_stays_on_the_device_that_updates_it),
        TEST(a_derived_model_updates_the_weights_of_its_base),
        TEST(updates_print_and_parse_back),
        TEST(a_parameter_on_a_device_prints_as_it_is_now),
        TEST(a_fork_waits_for_a_parameter_to_come_back_from_its_device),
        TEST(a_parameter_is_copied_on_its_models_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
