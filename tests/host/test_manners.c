/* Plait works on threads that are the program's, whatever state they are in, and leaves them so. */
#include <fenv.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/host/sampler.h"

/* Unoptimised, or under AddressSanitizer, each inlined tile has a place of its own in the frame.
 * For one of AVX-512's kernels the latter makes 140 KB out of less than 4. */
#if defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
enum { SMALL_STACK = 2 << 20 };
#else
enum { SMALL_STACK = 128 << 10 };
#endif

static const char DIVIDE[] = "graph (x: f32[N], d: f32[N]) {"
                             "  third = Div(f32[] {1}, f32[] {3})  q = Div(x, d)  y = Mul(q, third)"
                             "  return y }";

static void floating_point_flags_are_left_as_they_were(void **state) {
    tensors inputs = INPUTS("f32[3] {1, 0, 3e38}", "f32[3] {0, 0, 1e-9}");
    const plait_config *config = config_with("default");
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_UNDERFLOW);
    int before = fetestexcept(FE_ALL_EXCEPT);
    run(kept(plait_model_parse(DIVIDE, config)), inputs);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), before);
}

/* As a library that was built with -ffast-math does to its process. */
static void flush_denormals(void) {
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
#endif
}

typedef struct {
    tensors inputs;
    const plait_tensor *want;
    const plait_config *config;
    const char *graph;
    bool is_odd, is_right, is_left_alone;
} errand;

/* On a new thread, so that its workers are new too, and inherit its mode. */
static void *load_and_run(void *arg) {
    errand *e = arg;
    if (e->is_odd) {
        fesetround(FE_UPWARD);
        feenableexcept(FE_DIVBYZERO | FE_INVALID);
        flush_denormals();
    }
    femode_t before = {0}, after = {0};
    fegetmode(&before);
    plait_model *model = plait_model_parse(e->graph, e->config);
    e->is_right = model && gives(model, e->inputs, e->want);
    plait_model_free(model);
    fegetmode(&after);
    e->is_left_alone = memcmp(&before, &after, sizeof before) == 0;
    return NULL;
}

static void expect_done_on_a_small_stack(const char *settings, errand e) {
    plait_config *config = config_with(settings);
    config->threads = 2;
    e.config = config;
    e.want = run(kept(plait_model_parse(e.graph, config)), e.inputs)[0];
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    assert_int_equal(pthread_create(&thread, &attributes, load_and_run, &e), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_true(e.is_right);
    assert_true(e.is_left_alone);
}

static void the_callers_rounding_traps_and_flushing_change_no_number(void **state) {
    const char *cases[][2] = {{"f32[400000]", "f32[400000]"},
                              {"f32[400000] {1e-39}", "f32[400000] {2}"},
                              {"f32[400000] {0}", "f32[400000] {0}"}};
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        expect_done_on_a_small_stack(
            "default",
            (errand){.graph = DIVIDE, .inputs = INPUTS(cases[i][0], cases[i][1]), .is_odd = true});
}

/* The input is 2^-140, and the answer five times that. */
static void denormals_keep_their_value(void **state) {
    plait_model *model =
        parsed("default", "graph (x: f32[1,8,4,4]) { c = Conv(x, f32[8,8,1,1] {0.25})  r = Relu(c)"
                          "  m = MatMul(r, f32[4,4] {0.5})  y = Add(m, x)  return y }");
    expect_close(run(model, INPUTS("f32[1,8,4,4] {7.174648e-43}"))[0],
                 tensor("f32[1,8,4,4] {3.587324e-42}"), 0);
}

static void a_small_stack_is_enough(void **state) {
    EACH_SAMPLE (s)
        expect_done_on_a_small_stack(s->settings,
                                     (errand){.graph = s->graph, .inputs = INPUTS(s->shape)});
}

static void a_small_stack_is_enough_for_the_deepest_nesting(void **state) {
    const char *body = "y = Exp(x)";
    for (int32_t depth = 0; depth < 31; depth++)
        body = formatted("y = If<then_branch=graph (c, x) { %s  return y },"
                         "       else_branch=graph (c, x) { return x }>(c | c, x)",
                         body);
    expect_done_on_a_small_stack(
        "default",
        (errand){.graph = formatted("graph (c: bool[], x: f32[9]) { %s  return y }", body),
                 .inputs = INPUTS("bool[] {1}", "f32[9]")});
}

/* Whether the product may be added into v0 rests on all that reads v0. */
static void a_small_stack_is_enough_for_a_long_chain_of_views(void **state) {
    enum { VIEWS = 4000, LONGEST_LINE = 32 };
    static char chain[VIEWS * LONGEST_LINE];
    for (int i = 0, used = 0; i < VIEWS; i++)
        used += snprintf(chain + used, LONGEST_LINE, "v%d = Transpose(v%d) ", i + 1, i);
    const char *graph = formatted("graph (x: f32[8,8]) { v0 = Exp(x)  %s  n = Neg(v%d)"
                                  "  p = MatMul(n, f32[8,8] random)  y = Add(v0, p)  return y }",
                                  chain, VIEWS);
    expect_done_on_a_small_stack("pipeline.passes=memory; pipeline.kernels=views gemm ops",
                                 (errand){.graph = graph, .inputs = INPUTS("f32[8,8]")});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(floating_point_flags_are_left_as_they_were),
        TEST(the_callers_rounding_traps_and_flushing_change_no_number),
        TEST(denormals_keep_their_value),
        TEST(a_small_stack_is_enough),
        TEST(a_small_stack_is_enough_for_the_deepest_nesting),
        TEST(a_small_stack_is_enough_for_a_long_chain_of_views),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
