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

/* ---- Training */

static void each_output_is_written_added_or_skipped_in_both_tiers(void **state) {
    const char *bodies[] = {"a = Exp(p)  b = Neg(a)  c = Abs(b)",
                            "b = Exp(p)  a = ReduceMean(b, i64[1] {1})  c = Mul(a, p)",
                            "c = Exp(p)  a = ReduceMean(c, i64[1] {0})  b = Mul(a, p)"};
    const char *results[] = {"a, b, c", "b, c, a", "c, a, b"};
    for (int32_t i = 0; i < 2 * PLAIT_COUNT(bodies) * PLAIT_COUNT(results); i++) {
        const char *group =
            formatted("group<provider=\"fuser_cpu\", body=graph (p) { %s return %s }>",
                      bodies[i / 2 % 3], results[i / 6]);
        const char *graph = formatted("graph (x: f32[45,70], z: f32[45,70]) { s, u, v = %s(z)"
                                      "  t, w, skipped = %s(x)  y = Add(s, t)  return y, w }",
                                      group, group);
        const char *settings =
            formatted("%s; pipeline.passes=fuser_cpu memory; memory.reorder=false",
                      i % 2 ? FUSED : FUSED_BY_CC);
        const plait_report *plan = report(parsed(settings, graph), NULL);
        assert_int_equal(plan->n_steps, 2);
        assert_true(plan->steps[1]->adds);
        expect_like_reference(settings, graph, NULL, 1e-5);
    }
}

static void a_chain_of_sums_is_left_to_add_requests(void **state) {
    const char *graph = "graph (a: f32[9,9], b: f32[9,9]) { p = MatMul(a, a) backward 0"
                        "  q = MatMul(a, b) backward 0  s = Add(p, q) backward 0"
                        "  r = MatMul(b, a) backward 0  t = Add(s, r) backward 0"
                        "  e = Exp(b) backward 0  y = Add(t, e) backward 0  return y }";
    const char *settings = FUSED "; pipeline.passes=gemm fuser_cpu memory";
    expect_steps(parsed(settings, graph), NULL,
                 "gemm(MatMul) gemm(MatMul) gemm(MatMul) fuser_cpu(Exp Add)");
    expect_like_reference(settings, graph, NULL, 1e-5);
}

static void an_optimiser_is_one_pass_over_its_parameters(void **state) {
    const char *graph = "graph (g: f32[3000]) { w = parameter f32[3000] {1}"
                        "  m = parameter f32[3000] {2}  n = Add(m, g) update  v = Sub(w, n) update"
                        "  return update w = v, update m = n }";
    const char *compilers[] = {FUSED, FUSED_BY_CC};
    for (int32_t i = 0; i < 2; i++) {
        plait_model *model = parsed(compilers[i], graph);
        expect_steps(model, INPUTS("f32[3000] {1}"), "fuser_cpu(Add Sub)");
        run(model, INPUTS("f32[3000] {1}"));
        plait_tensor *w = tensor("f32[3000]");
        assert_int_equal(plait_model_read(model, "w", w), PLAIT_OK);
        expect_close(w, tensor("f32[3000] {-6}"), 0);
    }
}

static void a_step_shows_its_source(void **state) {
    plait_model *model = parsed(FUSED, "graph (x: f32[9]) { y = Tanh(x) return y }");
    assert_non_null(strstr(report(model, NULL)->steps[0]->source, "vec_tanh"));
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
        TEST(each_output_is_written_added_or_skipped_in_both_tiers),
        TEST(a_chain_of_sums_is_left_to_add_requests),
        TEST(an_optimiser_is_one_pass_over_its_parameters),
        TEST(a_step_shows_its_source),
        TEST(results_may_overwrite_inputs_that_are_still_needed_within),
        TEST(the_output_follows_the_main_inputs_layout),
        TEST(inputs_may_differ_in_layout),
        TEST(a_new_size_compiles_nothing),
        TEST(a_group_that_it_cannot_run_is_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
