/* The pass that differentiates a graph: what it builds, what it leaves out, and what it refuses. */
#include "tests/support/gradients.h"

#define ASK "\"plait\".Gradient"

static const char *const lean = "pipeline.passes=grad simplify; pipeline.kernels=views ops";

static void only_the_gradients_asked_for_are_computed(void **state) {
    const char *graph = "graph (a: f32[3], b: f32[3]) { e = Exp(b)  m = Mul(a, e)  y = Sin(m)"
                        "  da = " ASK "(y, a) backward 0  return da }";
    expect_steps(parsed(lean, graph), NULL, "ops(Exp) ops(Mul) ops(Cos) ops(Mul)");
}

static void a_value_that_does_not_matter_gets_zeros(void **state) {
    const char *graph = "graph (a: f32[N,2], b: f16[N], c: f32[]) {"
                        "  i = Cast<to=7>(b)  f = Cast<to=1>(i)  y = Add(f, c)"
                        "  da, db, dc, again = " ASK "(y, a, b, c, c) backward 0"
                        "  return da, db, dc, again }";
    tensors got = run(parsed("", graph), INPUTS("f32[3,2]", "f16[3]", "f32[]"));
    expect_close(got[0], tensor("f32[3,2] {0}"), 0);
    expect_close(got[1], tensor("f16[3] {0}"), 0);
    expect_close(got[2], tensor("f32[] {3}"), 0);
    expect_close(got[3], got[2], 0);
}

static void the_other_passes_leave_a_request_open(void **state) {
    const char *graph = "graph (x: f32[2]) { w = parameter f32[] {1}  m = Mul(x, w)  y = Neg(m)"
                        "  dx, dw = " ASK "(y, x, w) backward 0  return dx, dw }";
    tensors got =
        run(parsed("pipeline.passes=simplify fuser_cpu grad", graph), INPUTS("f32[2] {2, 3}"));
    expect_close(got[0], tensor("f32[2] {-1}"), 0);
    expect_close(got[1], tensor("f32[] {-5}"), 0);
}

static void simplify_keeps_phases_apart_and_forward_ids(void **state) {
    expect_rewrite("pipeline.passes=simplify",
                   "graph (x: f32[2], g: f32[2]) { a = Exp(x)"
                   "  b = Exp(x) backward 1  c = Exp(x) backward 1"
                   "  d = Div(g, f32[] {2}) backward 1  return a, b, c, d }",
                   "graph (x: f32[2], g: f32[2]) { a = Exp(x)  b = Exp(x) backward 1"
                   "  d = Mul(g, f32[] {0.5}) backward 1  return a, b, c = b, d }");
}

static void an_input_may_be_the_result(void **state) {
    const char *graph = "graph (x: f32[2]) { dx = " ASK "(x, x) backward 0  return dx }";
    expect_close(run(parsed("train", graph), NULL)[0], tensor("f32[2] {1}"), 0);
}

static void a_broadcast_may_come_and_go_between_runs(void **state) {
    plait_model *model = parsed("train", "graph (a: f32[N], b: f32[M]) { y = Mul(a, b)"
                                         "  da = " ASK "(y, a) backward 0  return da }");
    expect_close(run(model, INPUTS("f32[2]", "f32[2] {3, 4}"))[0], tensor("f32[2] {3, 4}"), 0);
    expect_close(run(model, INPUTS("f32[1]", "f32[2] {3, 4}"))[0], tensor("f32[1] {7}"), 0);
    expect_close(run(model, INPUTS("f32[2]", "f32[1] {3}"))[0], tensor("f32[2] {3}"), 0);
    expect_close(run(model, INPUTS("f32[1]", "f32[0]"))[0], tensor("f32[1] {0}"), 0);
}

static void a_gradient_has_a_gradient(void **state) {
    expect_gradients("graph (x: f64[2,3], w: f64[3,2]) { m = MatMul(x, w)  s = Softmax(m)"
                     "  t = Slice(s, i64[1] {1}, i64[1] {-9}, i64[1] {1}, i64[1] {-2})  y = Tanh(t)"
                     "  dx = " ASK "(y, x) backward 0  return dx }",
                     NULL);
}

/* ---- Sums */

static void contributions_are_a_chain_of_sums_in_reverse_order(void **state) {
    const char *graph = "graph (x: f32[3]) { a = Sin(x)  b = Sinh(x)  c = Log(x)  y = Sum(a, b, c)"
                        "  dx = " ASK "(y, x) backward 0  return dx }";
    expect_steps(parsed(lean, graph), NULL, "ops(Div) ops(Cosh) ops(Add) ops(Cos) ops(Add)");
}

static const char *sliced(const char *rows, const char *first, const char *second) {
    return formatted(
        "graph (x: f64[%s,6]) { a = Slice(x, %s, i64[1] {1})  b = Slice(x, %s, i64[1] {1})"
        "  y = Mul(a, b)  return y }",
        rows, first, second);
}

static int32_t count_of(const char *op, plait_model *model, tensors inputs) {
    const plait_report *ran = report(model, inputs);
    int32_t count = 0;
    for (int32_t i = 0; i < ran->n_steps; i++)
        for (const char *const *name = ran->steps[i]->ops; *name; name++)
            count += ran->steps[i]->phase == PLAIT_BACKWARD && plait_has_word(op, *name);
    return count;
}

static void slices_that_do_not_overlap_are_joined_and_not_summed(void **state) {
    const struct {
        const char *second;
        int32_t joins, sums;
    } cases[] = {{"i64[1] {3}, i64[1] {5}", 1, 0},
                 {"i64[1] {4}, i64[1] {6}", 1, 0},
                 {"i64[1] {1}, i64[1] {3}", 1, 1},
                 {"i64[1] {2}, i64[1] {4}", 2, 1}};
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++) {
        const char *graph = sliced("2", "i64[1] {1}, i64[1] {3}", cases[i].second);
        plait_model *model = differentiated(lean, graph);
        assert_int_equal(count_of("Concat", model, NULL), cases[i].joins);
        assert_int_equal(count_of("Add Pad", model, NULL), cases[i].sums);
        expect_gradients(sliced("N", "i64[1] {1}, i64[1] {3}", cases[i].second),
                         INPUTS("f64[3,6]"));
    }
}

static void a_recurrent_network_has_one_product_for_each_weight_gradient(void **state) {
    const char *steps = "";
    for (int32_t t = 0; t < 5; t++)
        steps = formatted("%s x%d = Gather(x, i64[] {%d})  a%d = Gemm<transB=1>(x%d, u, b)"
                          "  r%d = Gemm<transB=1>(h%d, w, c)  s%d = Add(a%d, r%d)  h%d = Tanh(s%d)",
                          steps, t, t, t, t, t, t, t, t, t, t + 1, t);
    const char *graph =
        formatted("graph (x: f32[5,N,3], h0: f32[N,4]) { u = parameter f32[4,3] random  w = "
                  "parameter f32[4,4] random"
                  "  b = parameter f32[4] random  c = parameter f32[4] random  %s"
                  "  du, dw, db, dc = " ASK "(h5, u, w, b, c) backward 0  return du, dw, db, dc }",
                  steps);
    tensors inputs = INPUTS("f32[5,2,3]", "f32[2,4]");
    plait_model *model = parsed("train", graph);
    assert_int_equal(count_of("Gemm MatMul", model, inputs), 4 + 2);
    assert_int_equal(count_of("ReduceSum", model, inputs), 1);
    expect_same_answers(model, parsed("", graph), inputs, 1e-5);
    expect_same_answers(model, parsed("", graph), INPUTS("f32[5,0,3]", "f32[0,4]"), 1e-5);
}

/* ---- Groups and branches */

static void a_group_stays_and_gives_out_what_backward_needs(void **state) {
    const char *graph = "graph (x: f32[3]) { y = group<provider=\"fuser_cpu\", body=graph (p) {"
                        "  n = Neg(p)  e = Exp(n)  s = Add(e, p)  return s }>(x)"
                        "  dx = " ASK "(y, x) backward 0  return y, dx }";
    const char *settings = "pipeline.passes=grad simplify fuser_cpu";
    expect_steps(parsed(settings, graph), NULL, "fuser_cpu(Neg Exp Add) fuser_cpu(Neg Add)");
    expect_like_reference(settings, graph, NULL, 1e-6);
}

static void nothing_varies_through_a_groups_integers(void **state) {
    const char *graph = "graph (x: f32[3]) { r = group<provider=\"none\", body=graph (p) {"
                        "  i = Cast<to=6>(p)  f = Cast<to=1>(i)  return f }>(x)"
                        "  q, s, z = DynamicQuantizeLinear(r)  y = Add(x, s)"
                        "  dx = " ASK "(y, x) backward 0  return dx }";
    expect_close(run(parsed("", graph), INPUTS("f32[3]"))[0], tensor("f32[3] {1}"), 0);
}

static void groups_may_nest_pass_values_through_and_hold_the_request(void **state) {
    const char *inner =
        "a, b = group<provider=\"none\", body=graph (p, q) {"
        "  c = group<provider=\"none\", body=graph (r) { s = ReduceL1(r)  return s }>(p)"
        "  m = Mul(c, q)  return m, p }>(x, w)  y = Mul(a, b)";
    expect_gradients(formatted("graph (x: f64[3], w: f64[3]) { %s  return y }", inner), NULL);
    expect_close(
        run(parsed(
                "",
                "graph (x: f32[]) { y = Mul(x, x)  d = group<provider=\"none\", body=graph (p, q) {"
                "  g = " ASK "(p, q) backward 0  return g }>(y, x) backward 0  return d }"),
            INPUTS("f32[] {3}"))[0],
        tensor("f32[] {6}"), 0);
}

static void every_place_in_the_pipeline_gives_the_same_gradients(void **state) {
    const char *graph =
        "graph (x: f32[N,8,6,6]) { k = parameter f32[8,8,3,3] random  w = parameter f32[8,8] random"
        "  c = Conv<pads=[1,1,1,1]>(x, k)  t = Tanh(c)  d = Conv(t, f32[8,8,1,1] random)  r = "
        "Relu(d)"
        "  f = Reshape(r, i64[3] {0, 36, 8})  m = MatMul(f, w)  q = Sigmoid(m)"
        "  u = Transpose<perm=[0,2,1]>(q)  s = MatMul(q, u)  p = Softmax(s)  o = MatMul(p, q)"
        "  n = LayerNormalization<epsilon=0.25>(o, f32[8] random)  y = Gelu(n)"
        "  dx, dk, dw = " ASK "(y, x, k, w) backward 0  return y, dx, dk, dw }";
    const char *passes[] = {"simplify", "attention", "conv", "gemm", "partition", "fuser_cpu"};
    for (int32_t place = 0; place <= PLAIT_COUNT(passes); place++) {
        const char *order = "";
        for (int32_t i = 0; i <= PLAIT_COUNT(passes); i++)
            order = formatted("%s %s %s", order, i == place ? "grad" : "",
                              i < PLAIT_COUNT(passes) ? passes[i] : "");
        expect_like_reference(formatted("train; fuser_cpu.compiler=tcc; partition.property=mkldnn;"
                                        "pipeline.passes=infer %s infer memory bulk",
                                        order),
                              graph, INPUTS("f32[2,8,6,6]"), 2e-4);
    }
}

static void no_group_holds_two_phases(void **state) {
    const char *graph =
        "graph (x: f32[9]) { y = Tanh(x)  dx = " ASK "(y, x) backward 0  return y, dx }";
    expect_steps(parsed("train", graph), NULL, "fuser_cpu(Tanh) fuser_cpu(Mul Sub)");
    expect_steps(
        parsed("pipeline.passes=infer grad simplify partition; partition.ops=Tanh Mul Sub", graph),
        NULL, "partition(Tanh) partition(Mul Sub)");
}

/* As the reader does for an initializer, it lets a branch read the parameter by itself. */
static plait_status share_into_branches(void *arg, plait_graph *graph) {
    const plait_value *w = host->node_input(host->graph_last(graph), 1);
    plait_graph *outer = plait_attr_graph(host->graph_first(graph), "then_branch");
    plait_graph *branches[] = {outer, plait_attr_graph(host->graph_first(outer), "else_branch")};
    for (int32_t i = 0; i < 2; i++)
        host->node_set_input(host->graph_last(branches[i]), 1,
                             host->graph_share_weight(branches[i], w));
    return host->graph_status(graph);
}

static void a_parameter_that_only_a_branch_reads_gets_its_gradient(void **state) {
    const char *graph =
        "graph (x: f32[], c: bool[], d: bool[]) { w = parameter f32[] {3}"
        "  y = If<then_branch=graph (p, e) {"
        "      i = If<then_branch=graph (q) { return q }, else_branch=graph (q) { m = Mul(q, q)  "
        "return m }>(e | p)"
        "      n = Mul(i, i)  return n }, else_branch=graph (p, e) { return p }>(c | x, d)"
        "  dw = " ASK "(y, w) backward 0  return dw }";
    const char *orders[] = {"grad", "fuser_cpu grad", "simplify grad simplify fuser_cpu"};
    for (int32_t i = 0; i < PLAIT_COUNT(orders); i++) {
        plait_config *config = config_with(formatted("pipeline.passes=%s", orders[i]));
        config->edit = share_into_branches;
        plait_model *model = kept(plait_model_parse(graph, config));
        expect_close(run(model, INPUTS("f32[] {5}", "bool[] {0}", "bool[] {0}"))[0],
                     tensor("f32[] {0}"), 1e-9);
        expect_close(run(model, INPUTS("f32[] {5}", "bool[] {1}", "bool[] {1}"))[0],
                     tensor("f32[] {5}"), 0);
        expect_close(run(model, INPUTS("f32[] {5}", "bool[] {1}", "bool[] {0}"))[0],
                     tensor("f32[] {30}"), 0);
    }
}

/* ---- Refusals */

static const char *through(const char *body) {
    return formatted("graph (x: f32[1,2,2,2], c: bool[]) { %s  dx = " ASK
                     "(y, x) backward 0  return dx }",
                     body);
}

static void an_operator_without_a_gradient_is_named(void **state) {
    const char *opaque =
        "a = \"plait\".ResizeGradient(x, _, f32[4] {1}, _, i64[4] {1, 2, 2, 2}) @odd";
    expect_refusal("", through(formatted("%s  y = Neg(a)", opaque)), NULL,
                   "ResizeGradient node 'odd': the operator ResizeGradient has no gradient");
    expect_close(
        run(parsed("", through(formatted("%s  f = Floor(a)  y = Add(f, x)", opaque))), NULL)[0],
        tensor("f32[1,2,2,2] {1}"), 0);
}

static void a_random_branch_is_refused(void **state) {
    expect_refusal(
        "",
        through("y = If<then_branch=graph (p) { d = Dropout(p, _, bool[] {1})  return d },"
                "       else_branch=graph (p) { return p }>(c | x)"),
        NULL, "Dropout would give other numbers");
}

static void a_pipeline_without_the_pass_says_what_to_do(void **state) {
    expect_refusal("default", through("y = Exp(x)"), NULL, "add it to the pipeline's 'passes'");
}

static void only_float_inputs_and_parameters_have_gradients(void **state) {
    expect_refusal("", "graph (x: f32[2], n: i64[]) { d = " ASK "(x, n) backward 0  return d }",
                   NULL, "only floats have gradients, and 'n' is int64[]");
    expect_refusal("",
                   "graph (x: f32[2]) { k = f32[] {2}  y = Mul(x, k)  d = " ASK
                   "(y, k) backward 0  return d }",
                   NULL, "'k', which is neither an input nor a parameter");
}

static void the_gradients_of_a_slice_and_a_broadcast_have_gradients(void **state) {
    const char *graph =
        "graph (x: f64[N,5], b: f64[M,2]) {"
        "  s = Slice(x, i64[1] {4}, i64[1] {0}, i64[1] {1}, i64[1] {-2})  a = Add(s, b)  y = Sin(a)"
        "  dx, db = \"plait\".Gradient(y, x, b)  return dx, db }";
    expect_gradients(graph, INPUTS("f64[3,5]", "f64[1,2]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_the_gradients_asked_for_are_computed),
        TEST(a_value_that_does_not_matter_gets_zeros),
        TEST(the_other_passes_leave_a_request_open),
        TEST(simplify_keeps_phases_apart_and_forward_ids),
        TEST(an_input_may_be_the_result),
        TEST(a_broadcast_may_come_and_go_between_runs),
        TEST(a_gradient_has_a_gradient),
        TEST(contributions_are_a_chain_of_sums_in_reverse_order),
        TEST(slices_that_do_not_overlap_are_joined_and_not_summed),
        TEST(a_recurrent_network_has_one_product_for_each_weight_gradient),
        TEST(a_group_stays_and_gives_out_what_backward_needs),
        TEST(nothing_varies_through_a_groups_integers),
        TEST(groups_may_nest_pass_values_through_and_hold_the_request),
        TEST(every_place_in_the_pipeline_gives_the_same_gradients),
        TEST(no_group_holds_two_phases),
        TEST(a_parameter_that_only_a_branch_reads_gets_its_gradient),
        TEST(an_operator_without_a_gradient_is_named),
        TEST(a_random_branch_is_refused),
        TEST(a_pipeline_without_the_pass_says_what_to_do),
        TEST(only_float_inputs_and_parameters_have_gradients),
        TEST(the_gradients_of_a_slice_and_a_broadcast_have_gradients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
