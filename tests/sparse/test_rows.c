/* Row-sparse gradients, and the steps on them, against the same kept dense. */
#include <string.h>

#include "tests/support/gradients.h"

#define DENSE "train; sparse.rows=false"

static const char *const OPTIMISERS[] = {
    "w2 = \"plait\".SGD<lazy=%d>(w, g, rate, scale) update  return w2, update w = w2",
    "w2, m2 = \"plait\".SGD<momentum=0.9, weight_decay=0.1, nesterov=1, lazy=%d>"
    "(w, g, rate, scale, m) update  return w2, m2, update w = w2, update m = m2",
    "w2, m2, v2 = \"plait\".AdamW<lazy=%d>(w, g, rate, scale, i64[] {3}, m, v) update"
    "  return w2, m2, v2, update w = w2, update m = m2, update v = v2"};

/* Two look-ups in one table, whose gradients are summed and scaled by `factor`. */
static const char *step_graph(int rows, int width, const char *scale, const char *optimiser) {
    return formatted(
        "graph (i: i64[A,B], p: f32[A,B,%2$d], j: i32[C], q: f32[C,%2$d], factor: f32[]) {"
        "  w = parameter f32[%1$d,%2$d] {0.25}  m = parameter f32[%1$d,%2$d] {0.5}"
        "  v = parameter f32[%1$d,%2$d] {0.125}  rate = parameter f32[] {0.1}  shape = Shape(w)"
        "  a = \"plait\".GatherGradient(p, i, shape) backward 1"
        "  b = \"plait\".GatherGradient(q, j, shape) backward 1"
        "  sum = Add(a, b) backward 1  g = Mul(factor, sum) backward 1  %3$s  %4$s }",
        rows, width, scale, optimiser);
}

/* Eighths, which add up exactly in any order. */
static const plait_tensor *eighths(const char *type) {
    plait_tensor *made = tensor(type);
    float *numbers = made->data;
    for (int64_t i = 0; i < plait_tensor_count(made); i++)
        numbers[i] = (float)(int)(numbers[i] * 9) / 8;
    return made;
}

static void expect_same_steps(const char *settings, const char *graph, int width,
                              const char *factor, double tolerance) {
    static const char *const indices[][2] = {{"i64[2,2] {3, -1, 3, 0}", "i32[3] {0, 5, -2}"},
                                             {"i64[2,2] {1, 1, 1, 1}", "i32[3] {4, 2, 6}"}};
    plait_model *sparse = parsed(settings, graph), *dense = parsed(DENSE, graph);
    for (int step = 0; step < PLAIT_COUNT(indices); step++) {
        const plait_tensor *inputs[] = {
            tensor(indices[step][0]), eighths(formatted("f32[2,2,%d]", width)),
            tensor(indices[step][1]), eighths(formatted("f32[3,%d]", width)), tensor(factor)};
        tensors got = run(sparse, inputs), want = run(dense, inputs);
        for (int32_t i = 0; i < plait_model_output_count(dense); i++)
            expect_close(got[i], want[i], tolerance);
    }
}

static void a_sparse_step_gives_the_dense_steps_bits(void **state) {
    static const char *const factors[] = {"f32[] {0.5}", "f32[] {-2}", "f32[] {nan}", "f32[] {0}"};
    for (int i = 0; i < 2 * PLAIT_COUNT(OPTIMISERS); i++) {
        const char *optimiser = formatted(OPTIMISERS[i / 2], i % 2);
        for (int k = 0; k < PLAIT_COUNT(factors); k++)
            expect_same_steps("train", step_graph(7, 19, "scale = f32[] {0.75}", optimiser), 19,
                              factors[k], 0);
        expect_same_steps("train", step_graph(40000, 1, "scale = f32[] {1}", optimiser), 1,
                          factors[0], 0);
        expect_same_steps("pipeline.passes=sparse",
                          step_graph(7, 2, "scale = f32[] {1}", optimiser), 2, factors[0], 0);
    }
}

static const char *const CLIP = "squares = \"plait\".SquaredNorm(g) update"
                                "  scale = \"plait\".ClipScale<max_norm=0.5>(squares) update";

static void clipping_is_the_same(void **state) {
    expect_same_steps("train", step_graph(9, 5, CLIP, formatted(OPTIMISERS[2], 0)), 5, "f32[] {3}",
                      1e-6);
}

static void a_step_needs_no_memory_of_the_tables_size(void **state) {
    const char *step = "w2, m2, v2 = \"plait\".AdamW<lazy=1>(w, g, rate, scale, rate, m, v) update"
                       "  return scale, update w = w2, update m = m2, update v = v2";
    const plait_report *ran =
        report(parsed("train", step_graph(100000, 4, CLIP, step)),
               INPUTS("i64[2,2]", "f32[2,2,4]", "i32[3]", "f32[3,4]", "f32[]"));
    assert_in_range(ran->arena_bytes, 0, 100000);
    for (int32_t i = 0; i < ran->n_steps; i++)
        assert_true(plait_tensor_count(&ran->steps[i]->output) < 100 ||
                    strcmp(ran->steps[i]->ops[0], "AdamWOnRows") == 0);
}

static void many_indices_are_summed_on_all_threads(void **state) {
    const char *graph = "graph (dy: f32[3000,24], i: i64[3000]) {"
                        "  dx = \"plait\".GatherGradient(dy, i, i64[2] {70000, 24})  return dx }";
    plait_tensor *indices = tensor("i64[3000]");
    for (int64_t i = 0; i < 3000; i++)
        ((int64_t *)indices->data)[i] = i * i * 31 % 1201 * 116 - 70000;
    expect_like_reference("train", graph,
                          (const plait_tensor *[]){eighths("f32[3000,24]"), indices}, 0);
    ((int64_t *)indices->data)[7] = 70000;
    expect_refusal("train", graph, (const plait_tensor *[]){tensor("f32[3000,24]"), indices},
                   "index 70000 is out of range");
}

static void a_tied_table_has_its_rows_added_to_the_dense_gradient(void **state) {
    const char *graph = "graph (w: f32[9,4]) { e = Gather(w, i64[3] {8, 1, 8})"
                        "  y = Gemm<transB=1>(e, w)  return y }";
    expect_gradients_like_reference("train", graph, NULL, 1e-5);
    expect_gradients_like_reference("train; pipeline.passes=grad fuser_cpu sparse", graph, NULL,
                                    1e-5);
    const plait_report *ran = report(differentiated("train", graph), NULL);
    assert_string_equal(ran->steps[ran->n_steps - 1]->ops[0], "RowsToDense");
    assert_true(ran->steps[ran->n_steps - 1]->adds);
}

static void storage_is_inferred_printed_and_parsed(void **state) {
    const char *graph = "graph (g: row_sparse f32[5,2], c: csr f32[5,2], d: f32[5,2], s: f32[]) {"
                        "  sum = Add(g, g)  part = Div(sum, s)  mixed = Add(part, d)"
                        "  shifted = Add(g, s)  inverse = Div(s, g)"
                        "  back = \"plait\".GatherGradient(d, i64[5] {0}, i64[2] {9, 2})"
                        "  across = \"plait\".GatherGradient<axis=1>(d, i64[2] {0}, i64[2] {5, 9})"
                        "  return part, back, c, mixed, shifted, inverse, across }";
    static const int32_t wanted[] = {PLAIT_ROW_SPARSE, PLAIT_ROW_SPARSE, PLAIT_CSR,  PLAIT_DENSE,
                                     PLAIT_DENSE,      PLAIT_DENSE,      PLAIT_DENSE};
    char *text = plait_model_print_optimised(parsed("pipeline.passes=infer", graph), NULL,
                                             PLAIT_PRINT_TYPES);
    assert_non_null(strstr(text, "part: row_sparse f32[5,2]"));
    plait_graph *again = plait_model_graph(parsed("", text));
    plait_free(text);
    for (int32_t i = 0; i < PLAIT_COUNT(wanted); i++)
        assert_int_equal(host->value_type(host->graph_output(again, i))->storage, wanted[i]);
    expect_like_reference("train", graph, NULL, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_sparse_step_gives_the_dense_steps_bits),
        TEST(clipping_is_the_same),
        TEST(a_step_needs_no_memory_of_the_tables_size),
        TEST(many_indices_are_summed_on_all_threads),
        TEST(a_tied_table_has_its_rows_added_to_the_dense_gradient),
        TEST(storage_is_inferred_printed_and_parsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
