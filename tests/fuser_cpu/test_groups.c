/* Which nodes share a group, and that each kind of group gives the right numbers. */
#include "tests/fuser_cpu/fused.h"

#define WITH_VIEWS FUSED "; pipeline.kernels=views ops"

static void expect_fusion(const char *graph, tensors inputs, const char *steps) {
    expect_steps(parsed(WITH_VIEWS, graph), inputs, steps);
    expect_like_reference(WITH_VIEWS, graph, inputs, 1e-6);
    expect_like_reference(WITH_VIEWS "; pipeline.passes=fuser_cpu memory", graph, inputs, 1e-6);
}

static void a_chain_becomes_a_group_with_several_outputs(void **state) {
    expect_rewrite(FUSED,
                   "graph (x: f32[N], z: f32[N]) { a = Mul(x, z)  y = Relu(a)  return a, y }",
                   "graph (x: f32[N], z: f32[N]) {"
                   "  a, y = group<provider=\"fuser_cpu\", body=graph (p, q) {"
                   "    m = Mul(p, q)  r = Relu(m)  return m, r }>(x, z)"
                   "  return a, y }");
}

static void an_lstm_cell_is_one_loop(void **state) {
    const char *graph = "graph (p: f32[B,148], q: f32[B,148], c: f32[B,37]) { s = Add(p, q)"
                        "  i, f, g, o = Split<axis=1, num_outputs=4>(s)"
                        "  f1 = Sigmoid(f)  kept = Mul(f1, c)  i1 = Sigmoid(i)  g1 = Tanh(g)"
                        "  new = Mul(i1, g1)  c1 = Add(kept, new)  o1 = Sigmoid(o)  t = Tanh(c1)"
                        "  h = Mul(o1, t)  return c1, h }";
    tensors inputs = INPUTS("f32[70,148]", "f32[70,148]", "f32[70,37]");
    expect_fusion(graph, inputs,
                  "fuser_cpu(Add Split Sigmoid Sigmoid Tanh Sigmoid Mul Mul Add Tanh Mul)");
    expect_tiers_agree(graph, inputs);
}

static void views_pass_through_a_broadcast(void **state) {
    expect_fusion("graph (x: f32[5,40,33], b: f32[40,1], z: f32[17,1,5,40]) { a = Add(x, b)"
                  "  t = Transpose<perm=[2,0,1]>(a)"
                  "  s = Slice(t, i64[1] {-1}, i64[1] {-99}, i64[1] {0}, i64[1] {-2})"
                  "  u = Unsqueeze(s, i64[1] {1})  y = Mul(u, z)  return y }",
                  NULL, "fuser_cpu(Add Transpose Slice Unsqueeze Mul)");
}

static void nothing_is_computed_twice(void **state) {
    expect_fusion("graph (x: f32[67,67]) { t = Exp(x)  u = Transpose(t)  y = Add(t, u)  return y }",
                  NULL, "fuser_cpu(Exp) fuser_cpu(Transpose Add)");
    expect_fusion("graph (x: f32[8,9], s: f32[8,1]) { g = Sigmoid(s)  y = Mul(x, g)  return y }",
                  NULL, "fuser_cpu(Sigmoid) fuser_cpu(Mul)");
}

static void a_reshape_that_merges_axes_stays_outside(void **state) {
    expect_fusion("graph (x: f32[2,3,4], b: f32[3,1]) { a = Add(x, b)"
                  "  r = Reshape(a, i64[2] {2, 12})  y = Neg(r)  return y }",
                  NULL, "fuser_cpu(Add) fuser_cpu(Neg)");
}

static void a_concat_ends_a_group(void **state) {
    const char *graph = "graph (x: f32[3,N], z: f32[3,5]) { a = Neg(x)  b = Exp(z)"
                        "  c = Concat<axis=-1>(a, z, b, a)  y = Abs(c)  return y, a }";
    const char *steps = "fuser_cpu(Neg Exp Concat) fuser_cpu(Abs)";
    expect_fusion(graph, INPUTS("f32[3,9000]", "f32[3,5]"), steps);
    expect_fusion(graph, INPUTS("f32[3,0]", "f32[3,5]"), steps);
}

static void a_path_may_not_leave_a_group_and_return(void **state) {
    expect_fusion(
        "graph (x: f32[9]) { a = Exp(x)  b = CumSum(a, i64[] {0})  y = Add(a, b) return y }", NULL,
        "fuser_cpu(Exp) ops(CumSum) fuser_cpu(Add)");
}

static void groups_are_capped(void **state) {
    expect_steps(parsed(FUSED "; fuser_cpu.max_nodes=2",
                        "graph (x: f32[9]) { a = Exp(x)  b = Neg(a)  y = Abs(b)  return y }"),
                 NULL, "fuser_cpu(Exp Neg) fuser_cpu(Abs)");
}

static void results_may_overwrite_inputs_that_are_still_needed_within(void **state) {
    expect_fusion("graph (x: f32[3000]) { p = CumSum(x, i64[] {0})  a = Abs(p)  b = Sub(a, p)"
                  "  c = Mul(b, p)  s = CumSum(a, i64[] {0})  t = CumSum(c, i64[] {0})"
                  "  return s, t }",
                  NULL, "ops(CumSum) fuser_cpu(Abs Sub Mul) ops(CumSum) ops(CumSum)");
}

static plait_tensor *channels_last(const char *text) {
    plait_tensor *x = tensor(text);
    plait_set_order(x, plait_channels_last(x->rank));
    return x;
}

static void the_output_follows_the_main_inputs_layout(void **state) {
    const char *graph = "graph (s: f32[C,1,1], x: f32[2,C,19,23]) { a = Mul(s, x)  r = Relu(a)"
                        "  y = CumSum(r, i64[] {0})  return y, again = y }";
    const int channels[] = {3, 16, 40, 1100};
    for (int32_t i = 0; i < PLAIT_COUNT(channels); i++) {
        const plait_tensor *inputs[] = {tensor(formatted("f32[%d,1,1]", channels[i])),
                                        channels_last(formatted("f32[2,%d,19,23]", channels[i]))};
        const plait_step_report *step = report(parsed(FUSED, graph), inputs)->steps[0];
        assert_true(plait_has_order(&step->output, plait_channels_last(4)));
        expect_like_reference(FUSED, graph, inputs, 0);
    }
}

static void inputs_may_differ_in_layout(void **state) {
    const char *dtypes[] = {"f32", "f64", "f16", "u8"};
    for (int32_t i = 0; i < PLAIT_COUNT(dtypes); i++) {
        const char *type = formatted("%s[2,35,9,11]", dtypes[i]);
        const plait_tensor *inputs[] = {channels_last(type), tensor(type)};
        expect_all_fused(formatted("graph (a: %s, b: %s) { y = Sub(a, b) return y }", type, type),
                         inputs, 0);
    }
}

static void a_new_size_compiles_nothing(void **state) {
    plait_model *model = parsed(FUSED, "graph (x: f32[N,M], z: f32[K]) { y = Add(x, z) return y }");
    expect_close(run(model, INPUTS("f32[1,2] {1, 2}", "f32[1] {10}"))[0],
                 tensor("f32[1,2] {11, 12}"), 0);
    expect_close(run(model, INPUTS("f32[2,1] {1, 2}", "f32[2] {10, 20}"))[0],
                 tensor("f32[2,2] {11, 21, 12, 22}"), 0);
    plait_counters counters = {.size = sizeof counters};
    plait_model_counters(model, &counters);
    assert_int_equal(counters.kernels_compiled, 1);
}

static void a_group_that_it_cannot_run_is_given_back(void **state) {
    const char *graph = "graph (x: f32[4,4]) { y = group<provider=\"fuser_cpu\", body=graph (p) {"
                        "  m = ReduceMean<keepdims=0>(p, i64[1] {1})  d = Sub(p, m)  return d }>(x)"
                        "  return y }";
    expect_steps(parsed(FUSED, graph), NULL, "ops(ReduceMean) ops(Sub)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_chain_becomes_a_group_with_several_outputs),
        TEST(an_lstm_cell_is_one_loop),
        TEST(views_pass_through_a_broadcast),
        TEST(nothing_is_computed_twice),
        TEST(a_reshape_that_merges_axes_stays_outside),
        TEST(a_concat_ends_a_group),
        TEST(a_path_may_not_leave_a_group_and_return),
        TEST(groups_are_capped),
        TEST(results_may_overwrite_inputs_that_are_still_needed_within),
        TEST(the_output_follows_the_main_inputs_layout),
        TEST(inputs_may_differ_in_layout),
        TEST(a_new_size_compiles_nothing),
        TEST(a_group_that_it_cannot_run_is_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
