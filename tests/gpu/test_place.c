/* Placement: what stays on the GPU, what goes to the CPU, and the copies between them. */
#include "tests/gpu/gpu.h"

static void expect_plan(const char *graph, tensors inputs, const char *steps) {
    plait_model *model = parsed("gpu", graph);
    expect_steps(model, inputs, steps);
    expect_same_answers(model, parsed("", graph), inputs, 1e-5);
}

static void a_node_without_a_kernel_runs_on_the_cpu_between_two_copies(void **state) {
    expect_plan(
        "graph (x: f32[4,4]) { a = MatMul(x, x)  b = CumSum(a, i64[] {0})"
        "  y = MatMul(b, a)  return y }",
        NULL,
        "host(copy) cublas(MatMul) host(copy) ops(CumSum) host(copy) cublas(MatMul) host(copy)");
}

static void such_a_node_keeps_its_tuned_kernel(void **state) {
    const char *graph = "graph (x: f32[1,2,4,4]) { a = MatMul(x, x)"
                        "  y = Conv(a, f32[2,2,1,1] random)  return y }";
    const plait_report *ran = report(parsed("gpu; cublas.cudnn = false", graph), NULL);
    assert_string_equal(ran->steps[1]->provider, "cublas");
    assert_string_equal(ran->steps[3]->provider, "conv");
}

static void shape_arithmetic_stays_on_the_cpu_and_needs_no_copy(void **state) {
    expect_plan("graph (x: f32[N,4]) { w = f32[4,4] random  a = MatMul(x, w)  s = Shape(a)"
                "  n = Gather(s, i64[1] {0})  m = Mul(n, i64[1] {2})"
                "  t = Concat<axis=0>(m, i64[1] {2})  r = Reshape(a, t)"
                "  y = MatMul(r, f32[2,3] random)  return y }",
                INPUTS("f32[5,4]"), "host(copy) cublas(MatMul) cublas(MatMul) host(copy)");
}

static void light_work_between_two_cpu_nodes_makes_no_round_trip(void **state) {
    expect_plan("graph (x: f32[4,4]) { a = Neg(x)  b = CumSum(a, i64[] {0})  c = Exp(b)"
                "  y = CumSum(c, i64[] {1})  return y }",
                NULL, "ops(Neg) ops(CumSum) ops(Exp) ops(CumSum)");
}

static void the_slices_of_an_input_share_one_copy(void **state) {
    expect_plan("graph (x: f32[8,4]) { a, b = Split<num_outputs=2>(x)  t = Transpose(b)"
                "  y = MatMul(a, t)  return y }",
                NULL, "host(copy) cublas(MatMul) host(copy)");
}

static void an_operator_that_nobody_takes_is_expanded(void **state) {
    expect_plan(
        "graph (a: f32[3,4], b: f32[5,4]) { y = Einsum<equation=\"ik,jk->ij\">(a, b)  return y }",
        NULL, "host(copy) host(copy) cublas(MatMul) host(copy)");
}

/* ---- Groups */

static int32_t device_of(const plait_node *node) {
    return plait_output_type(node, 0)->device;
}

/* Counts the groups on the CPU and those on the GPU, after the last pass that makes any. */
static bool count_groups(void *user, const plait_event *event) {
    int32_t *groups = user;
    if (event->kind != PLAIT_EVENT_PASS || strncmp(event->name, "fuser", strlen("fuser")) != 0)
        return true;
    groups[0] = groups[1] = 0;
    PLAIT_EACH_NODE (node, event->graph) {
        if (!host->node_body(node))
            continue;
        groups[device_of(node) > PLAIT_CPU]++;
        PLAIT_EACH_NODE (member, host->node_body(node))
            assert_int_equal(device_of(member), device_of(node));
    }
    return true;
}

/* `c` and `d` are pointwise neighbours, which any fuser would join but for their devices. */
static void no_fused_group_spans_two_devices(void **state) {
    const char *graph = "graph (n: i64[2], x: f32[2,2]) {"
                        "  s = Shape(x)  b = Neg(s)  c = Abs(b)  d = Add(c, n)  e = Neg(d)"
                        "  p = Neg(x)  q = Abs(p)  r = CumSum(q, i64[] {0})  return e, r }";
    static const char *const orders[] = {"fuser_gpu fuser_cpu", "fuser_cpu fuser_gpu"};
    for (int32_t i = 0; i < PLAIT_COUNT(orders); i++) {
        int32_t groups[2];
        plait_config *config = config_with(
            formatted("gpu; fuser_cpu.compiler = tcc; pipeline.passes = place %s", orders[i]));
        config->on_event = count_groups;
        config->user = groups;
        plait_model *model = kept(plait_model_parse(graph, config));
        assert_true(groups[0] > 0);
        assert_int_equal(groups[1], 1);
        expect_same_answers(model, parsed("", graph), NULL, 0);
    }
}

static void the_passes_may_come_in_any_order(void **state) {
    const char *graph =
        "graph (x: f32[4,4], c: bool[]) { a = MatMul(x, x)  b = Add(a, x)  n = Neg(b)"
        "  y = If<then_branch=graph (t) { m = MatMul(t, t)  return m },"
        "         else_branch=graph (t) { return t }>(c | n)  return y }";
    static const char *const orders[] = {"",
                                         "place place",
                                         "fuser_gpu cublas place bulk",
                                         "cublas place simplify fuser_gpu place memory",
                                         "infer gemm fuser_cpu place cublas fuser_gpu memory bulk",
                                         "infer place gemm fuser_cpu bulk"};
    for (int32_t i = 0; i < PLAIT_COUNT(orders); i++)
        expect_like_reference(formatted("gpu; pipeline.passes = %s", orders[i]), graph,
                              INPUTS("f32[4,4]", formatted("bool[] {%d}", i % 2)), 1e-5);
    expect_refusal("gpu; place.providers = views", graph, NULL,
                   "'views' has no kernels for a device");
}

/* Its iterations are recorded and replayed, while what it carries moves between two buffers. */
static void a_loops_body_runs_on_the_gpu_and_its_list_on_the_cpu(void **state) {
    const char *graph =
        "graph (x: f32[4,4]) { empty = SequenceEmpty()"
        "  y, s = Loop<body=graph (i: i64[], go: bool[], v: f32[4,4], l: sequence f32[?,?], x) {"
        "    m = MatMul(v, x)  w = MatMul(x, m)  longer = SequenceInsert(l, m)"
        "    same = Identity(longer)  return go, w, same }>(i64[] {5}, bool[] {1}, x, empty | x)"
        "  all = ConcatFromSequence<axis=0>(s)  z = MatMul(all, y)  return z }";
    expect_like_reference(UNFUSED, graph, NULL, 1e-4);
    expect_steps(parsed(UNFUSED, graph), NULL,
                 "ops(SequenceEmpty) ops(Loop) host(copy) host(copy) cublas(MatMul) cublas(MatMul) "
                 "host(copy) ops(SequenceInsert) host(copy) ops(ConcatFromSequence) host(copy) "
                 "host(copy) cublas(MatMul) host(copy)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_node_without_a_kernel_runs_on_the_cpu_between_two_copies),
        TEST(a_loops_body_runs_on_the_gpu_and_its_list_on_the_cpu),
        TEST(such_a_node_keeps_its_tuned_kernel),
        TEST(shape_arithmetic_stays_on_the_cpu_and_needs_no_copy),
        TEST(light_work_between_two_cpu_nodes_makes_no_round_trip),
        TEST(the_slices_of_an_input_share_one_copy),
        TEST(an_operator_that_nobody_takes_is_expanded),
        TEST(no_fused_group_spans_two_devices),
        TEST(the_passes_may_come_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
