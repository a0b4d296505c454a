/* Where the mpi pass puts reductions. With one rank a sum is its input, and MPI is not needed. */
#include "tests/support/gradients.h"

#define MPI "pipeline.passes=mpi; pipeline.kernels=mpi ops; mpi.bucket_kb=1"

static void expect_buckets(const char *before, const char *after) {
    char *got = plait_model_print_optimised(parsed(MPI, before), NULL, PLAIT_PRINT_NUMBERED);
    char *want = plait_graph_print(plait_model_graph(parsed(MPI, after)), PLAIT_PRINT_NUMBERED);
    assert_string_equal(got, want);
    plait_free(got);
    plait_free(want);
}

static void a_bucket_follows_its_last_gradient(void **state) {
    expect_buckets("graph (x: f32[150], z: f32[256]) { a = Sin(x)  big = Sin(z)  b = Cos(a)"
                   "  c = Tan(b)  d = Exp(z)"
                   "  p = \"plait\".AllReduce(c)  q = \"plait\".AllReduce(b)  r = "
                   "\"plait\".AllReduce(a)  s = \"plait\".AllReduce(big)"
                   "  return p, q, r, s, d }",
                   "graph (x: f32[150], z: f32[256]) { a = Sin(x)  big = Sin(z)"
                   "  s = \"plait\".AllReduce<tag=1>(big)  b = Cos(a)"
                   "  r, q = \"plait\".AllReduce<tag=2>(a, b)  c = Tan(b)  d = Exp(z)"
                   "  p = \"plait\".AllReduce<tag=3>(c)  return p, q, r, s, d }");
}

static void a_bucket_holds_one_dtype_and_nothing_that_needs_its_sums(void **state) {
    expect_buckets("graph (x: f32[2], h: f16[2]) { a = \"plait\".AllReduce(x)  b = Sin(a)  c = "
                   "\"plait\".AllReduce(b)"
                   "  d = \"plait\".AllReduce(c)  e = \"plait\".AllReduce(h)  return d, e }",
                   "graph (x: f32[2], h: f16[2]) { a = \"plait\".AllReduce<tag=1>(x)  b = Sin(a)"
                   "  c = \"plait\".AllReduce<tag=2>(b)  d = \"plait\".AllReduce<tag=3>(c)"
                   "  e = \"plait\".AllReduce<tag=4>(h)  return d, e }");
}

static void later_passes_leave_the_backward_pass_running_beside_it(void **state) {
    const char *graph =
        "graph (x: f32[8,32]) { u = parameter f32[32,32] random  v = parameter f32[32,32] random"
        "  h = MatMul(x, u)  t = Tanh(h)  y = MatMul(t, v)"
        "  du, dv = \"plait\".Gradient(y, u, v) backward 0"
        "  su = \"plait\".AllReduce(du) backward 0  sv = \"plait\".AllReduce(dv) backward 0  "
        "return su, sv }";
    const plait_report *ran = report(parsed("train; mpi.bucket_kb=1", graph), NULL);
    plait_text order = {""};
    for (int32_t i = 0; i < ran->n_steps; i++)
        if (ran->steps[i]->phase == PLAIT_BACKWARD && ran->steps[i]->output.dims[0] == 32)
            plait_text_add(&order, "%s ", ran->steps[i]->provider);
    assert_string_equal(order.text, "gemm mpi gemm mpi ");
}

static void alone_a_sum_is_its_input_and_passes_its_gradient_on(void **state) {
    const char *graph = "graph (x: f32[3], z: f32[0]) { a = Sin(x)  p = \"plait\".AllReduce(a)  q "
                        "= \"plait\".AllReduce(z)"
                        "  return p, q }";
    tensors inputs = INPUTS("f32[3]", "f32[0]");
    const char *plain = "graph (x: f32[3], z: f32[0]) { a = Sin(x)  return a, z }";
    tensors want = run(differentiated("", plain), inputs);
    static const char *const settings[] = {"train", "pipeline.load=mpi"};
    for (int i = 0; i < PLAIT_COUNT(settings); i++) {
        tensors got = run(differentiated(settings[i], graph), inputs);
        expect_close(got[0], want[0], 1e-6);
        expect_close(got[1], want[1], 1e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_bucket_follows_its_last_gradient),
        TEST(a_bucket_holds_one_dtype_and_nothing_that_needs_its_sums),
        TEST(later_passes_leave_the_backward_pass_running_beside_it),
        TEST(alone_a_sum_is_its_input_and_passes_its_gradient_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
