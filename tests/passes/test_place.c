/* Placement for a device that is no GPU: the probe's, which runs Neg and nothing else. */
#include "tests/host/probe.h"

#define PLACE "pipeline.passes=place; place.providers=probe; pipeline.kernels=views probe ops"

static void expect_plan(const char *graph, tensors inputs, const char *steps) {
    plait_model *model = parsed(with_probe(PLACE), graph);
    expect_steps(model, inputs, steps);
    expect_same_answers(model, parsed("", graph), inputs, 0);
}

static void what_the_device_takes_stays_on_it(void **state) {
    expect_plan("graph (x: f32[4]) { e = Exp(x)  a = Neg(e)  y = Neg(a)  return y }", NULL,
                "ops(Exp) host(copy) probe(Neg) probe(Neg) host(copy)");
}

static void light_work_for_the_cpu_alone_makes_no_round_trip(void **state) {
    expect_plan("graph (x: f32[4]) { a = Neg(x)  b = Neg(a)  y = Exp(b)  return y }", NULL,
                "ops(Neg) ops(Neg) ops(Exp)");
}

static void a_value_with_readers_on_both_sides_is_made_on_the_device(void **state) {
    expect_plan("graph (x: f32[4]) { a = Neg(x)  y = Neg(a)  z = Exp(a)  return y, z }", NULL,
                "host(copy) probe(Neg) probe(Neg) host(copy) ops(Exp) host(copy)");
}

static void the_halves_of_an_input_share_one_copy(void **state) {
    expect_plan("graph (x: f32[8]) { a, b = Split<num_outputs=2>(x)  y = Neg(a)  z = Neg(b)"
                "  return y, z }",
                NULL, "host(copy) probe(Neg) probe(Neg) host(copy) host(copy)");
}

static void shape_arithmetic_stays_on_the_cpu(void **state) {
    expect_plan("graph (x: f32[N,1]) { a = Neg(x)  s = Shape<start=1>(a)  n = Neg(s)"
                "  r = Reshape(a, n)  y = Neg(r)  return y }",
                INPUTS("f32[5,1]"), "host(copy) probe(Neg) probe(Neg) host(copy)");
}

static void an_operator_that_the_device_lacks_is_expanded(void **state) {
    expect_rewrite(with_probe(PLACE), "graph (x: f32[4]) { y = \"probe\".Twice(x)  return y }",
                   "graph (x: f32[4]) { y = Add(x, x)  return y }");
}

static void a_provider_without_a_device_is_refused(void **state) {
    expect_refusal("pipeline.passes=place; place.providers=ops",
                   "graph (x: f32[4]) { y = Neg(x)  return y }", NULL,
                   "'ops' has no kernels for a device");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(what_the_device_takes_stays_on_it),
        TEST(light_work_for_the_cpu_alone_makes_no_round_trip),
        TEST(a_value_with_readers_on_both_sides_is_made_on_the_device),
        TEST(the_halves_of_an_input_share_one_copy),
        TEST(shape_arithmetic_stays_on_the_cpu),
        TEST(an_operator_that_the_device_lacks_is_expanded),
        TEST(a_provider_without_a_device_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
