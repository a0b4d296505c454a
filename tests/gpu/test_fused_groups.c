/* Pointwise groups on the GPU: views, layouts, requests, and the limits of a kernel. */
#include "tests/gpu/fused.h"

static void an_lstm_cell_is_one_launch(void **state) {
    const char *graph = "graph (p: f32[B,148], q: f32[B,148], c: f32[B,37]) { s = Add(p, q)"
                        "  i, f, g, o = Split<axis=1, num_outputs=4>(s)"
                        "  f1 = Sigmoid(f)  kept = Mul(f1, c)  i1 = Sigmoid(i)  g1 = Tanh(g)"
                        "  new = Mul(i1, g1)  c1 = Add(kept, new)  o1 = Sigmoid(o)  t = Tanh(c1)"
                        "  h = Mul(o1, t)  return c1, h }";
    tensors inputs = INPUTS("f32[70,148]", "f32[70,148]", "f32[70,37]");
    expect_all_fused(graph, inputs, 1e-6);
    assert_int_equal(launches_of(graph, inputs), 1);
}

static void views_pass_through_a_broadcast(void **state) {
    expect_fusion("graph (x: f32[5,40,33], b: f32[40,1], z: f32[17,1,5,40]) { a = Sub(x, b)"
                  "  t = Transpose<perm=[2,0,1]>(a)"
                  "  s = Slice(t, i64[1] {-1}, i64[1] {-99}, i64[1] {0}, i64[1] {-2})"
                  "  u = Unsqueeze(s, i64[1] {1})  y = Mul(u, z)  return y }",
                  NULL, "fuser_gpu(Sub Transpose Slice Unsqueeze Mul)", 0);
}

static void a_slice_may_start_at_any_alignment(void **state) {
    const char *dtypes[] = {"u8", "f16", "f32", "f64"};
    for (int32_t i = 0; i < PLAIT_COUNT(dtypes); i++)
        for (int start = 0; start <= 17; start++)
            expect_all_fused(formatted("graph (x: %1$s[5,67], z: %1$s[5,48]) {"
                                       "  s = Slice(x, i64[1] {%2$d}, i64[1] {%3$d}, i64[1] {1})"
                                       "  y = Sub(s, z)  return y }",
                                       dtypes[i], start, start + 48),
                             NULL, 0);
}

static void any_transpose_is_right_at_any_size(void **state) {
    const char *dtypes[] = {"u8", "f16", "f32", "f64"};
    const int sizes[][3] = {{1, 64, 96}, {2, 67, 33}, {3, 3, 500}, {2, 500, 3}, {33, 2, 2}};
    const int perms[][3] = {{0, 2, 1}, {2, 1, 0}, {1, 0, 2}, {2, 0, 1}, {1, 2, 0}};
    for (int32_t i = 0; i < PLAIT_COUNT(dtypes); i++)
        for (int32_t k = 0; k < PLAIT_COUNT(sizes) * PLAIT_COUNT(perms); k++) {
            const int *n = sizes[k / PLAIT_COUNT(perms)], *p = perms[k % PLAIT_COUNT(perms)];
            expect_all_fused(formatted("graph (x: %s[%d,%d,%d], z: %s[%d,%d,%d]) {"
                                       "  t = Transpose<perm=[%d,%d,%d]>(x)  y = Sub(t, z)"
                                       "  return y }",
                                       dtypes[i], n[0], n[1], n[2], dtypes[i], n[p[0]], n[p[1]],
                                       n[p[2]], p[0], p[1], p[2]),
                             NULL, 0);
        }
}

static void ten_axes_that_do_not_merge_are_walked(void **state) {
    expect_all_fused("graph (a: f32[2,1,2,1,2,1,2,1,3,1], b: f32[1,2,1,2,1,2,1,3,1,5]) {"
                     "  y = Sub(a, b)  return y }",
                     NULL, 0);
}

static void a_concat_is_written_piece_by_piece(void **state) {
    const char *graph = "graph (x: f32[3,N], z: f32[3,5]) { a = Neg(x)  b = Neg(z)"
                        "  c = Concat<axis=-1>(b, a, z, a)  return a, c }";
    expect_all_fused(graph, INPUTS("f32[3,900]", "f32[3,5]"), 0);
    expect_all_fused(graph, INPUTS("f32[3,0]", "f32[3,5]"), 0);
}

static void results_may_overwrite_inputs_that_are_still_needed_within(void **state) {
    const char *graph = "graph (x: f32[4096]) { a = Abs(x)  b = Sub(a, x)  c = Mul(b, x)"
                        "  return a, c }";
    expect_fusion(graph, NULL, "fuser_gpu(Abs Sub Mul)", 0);
    assert_int_equal(report(parsed(FUSED, graph), NULL)->arena_bytes, 2 * 4096 * sizeof(float));
}

static void a_lone_node_needs_no_pass(void **state) {
    const char *graph = "graph (x: f32[9,7]) { a = Sub(x, x)  b = Sub(a, x)"
                        "  y = ReduceSum(b, i64[1] {0})  return y }";
    assert_string_equal(kernels_of(parsed(ON_GPU "pipeline.passes=", graph), NULL),
                        "fuser_gpu(Sub) fuser_gpu(Sub) fuser_gpu(ReduceSum)");
    expect_like_reference(ON_GPU "pipeline.passes=", graph, NULL, 1e-6);
}

static void shape_arithmetic_stays_on_the_cpu(void **state) {
    expect_fusion("graph (x: f32[N,6]) { s = Shape(x)  t = Mul(s, i64[2] {2, -1})"
                  "  u = Max(t, i64[1] {-1})  r = Reshape(x, u)  y = Neg(r)  return y }",
                  INPUTS("f32[2,6]"), "fuser_gpu(Neg)", 0);
}

/* ---- Limits */

static void a_node_with_too_many_inputs_for_one_kernel_is_cut(void **state) {
    const char *inputs = "x0: f32[5]", *names = "x0";
    for (int i = 1; i < 61; i++) {
        inputs = formatted("%s, x%d: f32[5]", inputs, i);
        names = formatted("%s, x%d", names, i);
    }
    const char *graph = formatted("graph (%s) { y = Max(%s) return y }", inputs, names);
    expect_all_fused(graph, NULL, 0);
    assert_int_equal(launches_of(graph, NULL), 4);
}

static void results_that_are_too_many_for_one_kernel_are_shared_out(void **state) {
    const char *graph = "graph (x: f64[2,5]) { a = Neg(x)"
                        "  y = Concat<axis=0>(a, a, a, a, a, a, a, a, a, a, a, a)"
                        "  z = Concat<axis=1>(a, a, a, a, a, a, a, a, a, a, a, a)  return y, z }";
    expect_fusion(graph, NULL, "fuser_gpu(Neg Concat Concat)", 0);
    assert_int_equal(launches_of(graph, NULL), 2);
}

static void constants_that_do_not_fit_the_argument_stand_in_the_text(void **state) {
    const char *body = "";
    for (int i = 0; i < 240; i++)
        body = formatted("%s x%d = Clip(x%d, f64[] {%d}, f64[] {%d})", body, i + 1, i, i - 999,
                         999 - i);
    const char *graph = formatted("graph (x0: f64[3]) { %s return x240 }", body);
    const char *settings = FUSED "; fuser_gpu.max_nodes=256";
    const plait_report *plan = report(parsed(settings, graph), NULL);
    assert_non_null(strstr(plan->steps[1]->source, "ULL"));
    expect_like_reference(settings, graph, INPUTS("f64[3] {-1e9, 1, 1e9}"), 0);
}

/* ---- Training */

static void each_output_is_written_added_or_skipped(void **state) {
    const char *cases[][2] = {{"f32", "a, b, c"}, {"f32", "b, c, a"}, {"f16", "c, a, b"}};
    const char *sizes[] = {"[45,72]", "[2,20001]"};
    for (int32_t i = 0; i < 2 * PLAIT_COUNT(cases); i++) {
        const char *group = formatted("group<provider=\"fuser_gpu\", body=graph (p) { b = Neg(p)"
                                      "  a = ReduceMax(b, i64[1] {1})  c = Sub(a, p)  return %s }>",
                                      cases[i / 2][1]);
        const char *graph =
            formatted("graph (x: %1$s%2$s, z: %1$s%2$s) { s, u, v = %3$s(z) backward 0"
                      "  t, w, skipped = %3$s(x) backward 0"
                      "  y = Add(s, t) backward 0  return y, w }",
                      cases[i / 2][0], sizes[i % 2], group);
        const char *settings = FUSED "; memory.reorder=false; pipeline.passes=memory";
        assert_null(strstr(kernels_of(parsed(settings, graph), NULL), "Add"));
        expect_like_reference(settings, graph, NULL, 0);
    }
}

static void dropout_draws_the_mask_that_the_cpu_does(void **state) {
    const char *graph = "graph (x: f32[N]) { s = Shape(x)"
                        "  m = \"plait\".DropoutMask(s, f64[] {0.3})  return m }";
    plait_model *on_gpu = parsed(FUSED, graph), *on_cpu = parsed("", graph);
    const char *types[] = {"f32[3]", "f32[5001]", "f32[5001]", "f32[5001]"};
    for (int32_t i = 0; i < PLAIT_COUNT(types); i++)
        expect_close(run(on_gpu, INPUTS(types[i]))[0], run(on_cpu, INPUTS(types[i]))[0], 0);
    assert_string_equal(kernels_of(on_gpu, INPUTS("f32[3]")), "fuser_gpu(DropoutMask)");
}

static void an_optimiser_is_one_pass_over_its_parameters(void **state) {
    const char *graph = "graph (g: f32[3000]) { w = parameter f32[3000] {1}"
                        "  m = parameter f32[3000] {2}  lr = parameter f32[] {0.5}"
                        "  v, n = \"plait\".SGD<momentum=1.0>(w, g, lr, _, m) update"
                        "  return update w = v, update m = n }";
    plait_model *model = parsed(FUSED, graph);
    run(model, INPUTS("f32[3000] {1}"));
    run(model, INPUTS("f32[3000] {1}"));
    plait_tensor *w = tensor("f32[3000]");
    assert_int_equal(plait_model_read(model, "w", w), PLAIT_OK);
    expect_close(w, tensor("f32[3000] {-2.5}"), 0);
    assert_int_equal(launches_of(graph, INPUTS("f32[3000] {1}")), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_lstm_cell_is_one_launch),
        TEST(views_pass_through_a_broadcast),
        TEST(a_slice_may_start_at_any_alignment),
        TEST(any_transpose_is_right_at_any_size),
        TEST(ten_axes_that_do_not_merge_are_walked),
        TEST(a_concat_is_written_piece_by_piece),
        TEST(results_may_overwrite_inputs_that_are_still_needed_within),
        TEST(a_lone_node_needs_no_pass),
        TEST(shape_arithmetic_stays_on_the_cpu),
        TEST(a_node_with_too_many_inputs_for_one_kernel_is_cut),
        TEST(results_that_are_too_many_for_one_kernel_are_shared_out),
        TEST(constants_that_do_not_fit_the_argument_stand_in_the_text),
        TEST(each_output_is_written_added_or_skipped),
        TEST(dropout_draws_the_mask_that_the_cpu_does),
        TEST(an_optimiser_is_one_pass_over_its_parameters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
