/* The plain kernels at the edges: special values, wrap-around, empty tensors and bad indices. The
 * ordinary cases are compared with ONNX's and ONNX Runtime's answers in the Python tests. */
#include "sdk/op/expr.h"
#include "tests/support/support.h"

/* `body` computes y from constants that stand in place. */
static const char *graph_of(const char *body) {
    return formatted("graph () { %s return y }", body);
}

static void expect_near(const char *body, const char *wanted, double tolerance) {
    expect_close(run(parsed("", graph_of(body)), NULL)[0], tensor(wanted), tolerance);
}

static void expect_exactly(const char *body, const char *wanted) {
    expect_near(body, wanted, 0);
}

static void activations_pass_nan_and_do_not_overflow(void **state) {
    static const char *const far[][2] = {
        {"Relu", "0, 1e30"},
        {"Softplus", "0, 1e30"},
        {"Sigmoid", "0, 1"},
        {"Mish", "0, 1e30"},
        {"Gelu", "0, 1e30"},
        {"Elu", "-1, 1e30"},
        {"HardSigmoid", "0, 1"},
        {"Softsign", "-1, 1"},
        {"HardSwish", "0, 1e30"},
        {"Swish", "0, 1e30"},
        {"Sign", "-1, 1"},
        {"Celu", "-1, 1e30"},
        {"Gelu<approximate=\"tanh\">", "0, 1e30"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(far); i++)
        expect_near(formatted("y = %s(f32[3] {nan, -1e30, 1e30})", far[i][0]),
                    formatted("f32[3] {nan, %s}", far[i][1]), 1e-6);
}

static void extremes_pass_nan_from_either_side(void **state) {
    expect_exactly("y = Max(f32[3] {nan, 1, 2}, f32[3] {1, nan, 3})", "f32[3] {nan, nan, 3}");
    expect_exactly("y = ReduceMin(f32[2,3] {1, nan, 0, 4, 3, 5}, i64[1] {1})", "f32[2,1] {nan, 3}");
    expect_exactly("y = MaxPool<kernel_shape=[2]>(f32[1,1,4] {1, nan, -inf, -inf})",
                   "f32[1,1,3] {nan, nan, -inf}");
    expect_exactly("y = ArgMin<keepdims=0>(f32[3] {1, nan, 0})", "i64[] {1}");
}

static void integers_wrap_and_never_trap(void **state) {
    expect_exactly("y = Div(i32[3] {1, -2147483648, -7}, i32[3] {0, -1, 2})",
                   "i32[3] {0, -2147483648, -3}");
    expect_exactly("y = Mod(i32[4] {1, -2147483648, -7, 7}, i32[4] {0, -1, 3, -3})",
                   "i32[4] {0, 0, 2, -2}");
    expect_exactly("y = Pow(i64[4] {3, 2, -1, 0}, i32[4] {39, -1, -3, 0})",
                   "i64[4] {4052555153018976267, 0, -1, 1}");
    expect_exactly("y = BitShift<direction=\"RIGHT\">(i8[3] {-8, -8, 8}, i8[3] {1, 9, 9})",
                   "i8[3] {-4, -1, 0}");
    expect_exactly("y = MatMul(i64[1,2] {9007199254740993, 1}, i64[2] {1, 1})",
                   "i64[1] {9007199254740994}");
    expect_exactly("y = Cast<to=3>(f32[4] {nan, 1.9, -1.9, 257})", "i8[4] {0, 1, -1, 1}");
}

static void sums_do_not_lose_small_terms(void **state) {
    expect_exactly("y = ReduceSum(f32[3] {1e8, 1, -1e8})", "f32[1] {1}");
    expect_exactly("y = ReduceMean(f16[4096] {1000})", "f16[1] {1000}");
    expect_near("y = LayerNormalization<epsilon=0.0>(f32[2] {1000000, 1000001}, f32[2] {1})",
                "f32[2] {-1, 1}", 1e-6);
    expect_near("y = ReduceLogSumExp(f32[2,2] {1000, 1000, -inf, -inf}, i64[1] {1})",
                "f32[2,1] {1000.6931, -inf}", 1e-6);
}

static void empty_inputs_give_neutral_elements(void **state) {
    expect_exactly("y = ReduceMax(f32[0,2] {}, i64[1] {0})", "f32[1,2] {-inf}");
    expect_exactly("y = ReduceMin(i8[0] {})", "i8[1] {127}");
    expect_exactly("y = Gemm(f32[1,0] {}, f32[0,2] {}, f32[2] {3, 4})", "f32[1,2] {3, 4}");
    expect_exactly("y = Pad(f32[0] {}, i64[2] {1, 1}, f32[] {7})", "f32[2] {7}");
    expect_exactly("y = Concat<axis=0>(f32[0] {}, f32[1] {5})", "f32[1] {5}");
}

static void pads_longer_than_the_input_repeat_it(void **state) {
    expect_exactly("y = Pad<mode=\"reflect\">(f32[3] {1, 2, 3}, i64[2] {5, 4})",
                   "f32[12] {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3}");
    expect_exactly("y = Pad<mode=\"wrap\">(f32[2] {1, 2}, i64[2] {3, 3})",
                   "f32[8] {2, 1, 2, 1, 2, 1, 2, 1}");
}

static void an_index_out_of_range_is_an_error(void **state) {
    static const char *const bodies[] = {
        "y = Gather(f32[3] {1}, i64[1] {3})",
        "y = Gather(i64[3] {1}, i32[] {-4})",
        "y = GatherElements(f32[3] {1}, i64[1] {-4})",
        "y = GatherND(f32[2,3] {1}, i64[1,2] {1, 3})",
        "y = ScatterND(f32[3] {1}, i64[1,1] {3}, f32[1] {0})",
        "y = ScatterElements(f32[3] {1}, i64[1] {3}, f32[1] {0})",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(bodies); i++)
        expect_refusal("", graph_of(bodies[i]), NULL, "is out of range for an axis of size 3");
}

static void a_region_of_no_sane_size_is_an_error(void **state) {
    expect_refusal("",
                   graph_of("y = RoiAlign(f32[1,1,2,2] {1}, f32[1,4] {0, 0, 1e30, 1}, i64[1] {0})"),
                   NULL, "region 0 needs more than 256 samples");
}

static void a_likely_class_keeps_its_small_log_probability(void **state) {
    expect_near("l = LogSoftmax(f64[2] {0, -50})  y = Mul(l, f64[2] {1e22, 1})",
                "f64[2] {-1.9287498479639178, -50}", 1e-12);
}

static void small_constant_powers_are_products(void **state) {
    PLAIT_SCOPED_ARENA(arena);
    plait_model *model = parsed("", "graph (x: f32[4]) { y = Pow(x, f32[] {3})  return y }");
    plait_expr expr;
    assert_int_equal(plait_node_expr(&arena, host->graph_first(plait_model_graph(model)), &expr),
                     PLAIT_OK);
    assert_int_equal(expr.count, 3);
    assert_int_equal(expr.instrs[1].prim, PLAIT_PRIM_MUL);
    assert_int_equal(expr.instrs[2].prim, PLAIT_PRIM_MUL);
}

/* ---- Huge sizes, and long work */

static void huge_pads_that_cancel_leave_only_the_filler(void **state) {
    expect_exactly("y = Pad(f32[3] {1}, i64[2] {-9223372036854775808, 9223372036854775807},"
                   " f32[] {7})",
                   "f32[2] {7}");
}

static void a_huge_empty_batch_takes_no_time(void **state) {
    expect_exactly("e = Reshape<allowzero=1>(f32[0] {}, i64[3] {17592186044416, 1, 0})"
                   "  y = \"plait\".ConvWeightGradient(e, e, f32[1,1,1] {5})",
                   "f32[1,1,1] {0}");
}

static void a_window_whose_reach_would_overflow_is_refused(void **state) {
    expect_refusal(
        "",
        graph_of("w = Reshape<allowzero=1>(f32[0] {}, i64[3] {1, 0, 1099511627776})"
                 "  y = Conv<auto_pad=\"SAME_UPPER\", dilations=[2000000000]>(f32[1,0,1] {}, w)"),
        NULL, "the window has 1099511627776 taps");
}

static void lrn_sums_a_window_of_any_size(void **state) {
    const char *lrn = "y = LRN<size=%s, alpha=%s.0, beta=1.0, bias=0.0>(f64[1,5] {1, 2, 3, 4, %s})";
    expect_near(formatted(lrn, "1", "1", "5"), "f64[1,5] {1, 0.5, 0.333333333, 0.25, 0.2}", 1e-8);
    expect_near(formatted(lrn, "2", "2", "nan"), "f64[1,5] {0.2, 0.153846154, 0.12, nan, nan}",
                1e-8);
    expect_near(formatted(lrn, "4611686018427387904", "4611686018427387904", "10"),
                "f64[1,5] {0.007692308, 0.015384615, 0.023076923, 0.030769231, 0.076923077}", 1e-8);
    expect_near("x = Expand(f64[] {2}, i64[2] {1, 262144})"
                "  n = LRN<size=1048576, alpha=1.0, beta=1.0>(x)  y = ReduceMax(n)",
                "f64[1,1] {1}", 1e-12);
}

static bool gives_up_at(void *asks_left) {
    return --*(int32_t *)asks_left < 0;
}

/* Each is one line of work, or has a huge view of one element as its input. */
static void a_long_kernel_can_be_cancelled_within_a_line(void **state) {
    static const char *const bodies[] = {
        "v = Reshape(x, i64[2] {256, 256})  y = Det(v)",
        "v = Reshape(x, i64[2] {256, 256})  y = \"plait\".Cofactors(v)",
        "y = MaxPool<kernel_shape=[128,128]>(x)",
        "y = RoiAlign<sampling_ratio=256>(x, f32[1,4] {1}, i64[1] {0})",
        "y = \"plait\".RoiAlignGradient<sampling_ratio=256>(x, f32[1,4] {1}, i64[1] {0}, "
        "f32[1,1,1,1] {1})",
        "y = MaxRoiPool<pooled_shape=[128,128]>(x, f32[8,5] {0})",
        "v = Reshape(x, i64[4] {1, 4096, 4, 4})  y = GridSample<mode=\"cubic\">(v, f32[1,8,8,2] "
        "{0})",
        "v = Reshape(x, i64[3] {1024, 1, 64})  y = RNN(v, f32[1,64,64] {0}, f32[1,64,64] {0})",
        "y = \"com.microsoft\".MatMulNBits<K=256, N=64, block_size=256>(x, u8[64,1,128] {1}, "
        "f32[64] {1})",
        "v = Expand(x, i64[4] {1048576, 1024, 1, 1})  y = ReduceSum(v)",
        "v = Expand(x, i64[4] {1024, 1, 1, 1})  y = ArgMax<axis=3>(v)",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(bodies); i++) {
        plait_config *config = config_with("pipeline.kernels=views ops");
        config->threads = 1;
        plait_model *model = kept(plait_model_parse(
            formatted("graph (x: f32[1,1,256,256]) { %s  return y }", bodies[i]), config));
        plait_tensor *y = &(plait_tensor){.size = sizeof *y};
        plait_call call = {sizeof call, or_random(model, NULL), &y, gives_up_at, &(int32_t){8}};
        assert_int_equal(plait_model_run(model, &call), PLAIT_FAILED);
        expect_error("node");
        expect_error("cancelled");
    }
}

/* Were it to count as no work, or as less, any other would then be folded too. */
static void work_that_overflows_a_count_is_not_folded(void **state) {
    const char *graph = "graph () { y = MaxPool<kernel_shape=[2147483647,2147483647,2147483647],"
                        "  auto_pad=\"SAME_UPPER\">(f32[1,1,1,1,1] {3})  return y }";
    expect_rewrite("pipeline.passes=simplify", graph, graph);
}

static void a_table_of_no_sane_height_is_refused(void **state) {
    expect_refusal("pipeline.load=sparse",
                   graph_of("rows, y = \"plait\".SumRows(f32[1] {1}, i64[1] {0},"
                            " i64[1] {4611686018427387904})"),
                   NULL, "SumRows");
}

/* ---- Expansions */

static void an_expansion_takes_the_only_rank_that_fits(void **state) {
    static const char *const bodies[] = {
        "y = Einsum<equation=\"bij,bkj->ik\">(s, s)",
        "y = Einsum<equation=\"bij->b\">(s)",
        "y = \"com.microsoft\".GroupQueryAttention<num_heads=2, kv_num_heads=2>(s, s, s, _, _, "
        "i32[2] {2}, i32[] {3})",
    };
    const char *graph = "graph (x: f32[%s,2,3,8]) { s = Squeeze(x)  %s  return y }";
    for (int32_t i = 0; i < PLAIT_COUNT(bodies); i++) {
        const char *open = formatted(graph, "n", bodies[i]);
        expect_same_answers(parsed("", open), parsed("", formatted(graph, "1", bodies[i])),
                            INPUTS("f32[1,2,3,8]"), 1e-6);
        expect_refusal("", open, INPUTS("f32[2,2,3,8]"), "its rank must be 3");
    }
}

static void a_norm_with_a_skip_needs_no_rank(void **state) {
    plait_model *model = parsed(
        "", "graph (x: f32[n,2]) { s = Squeeze(x)  y, mean, factor = "
            "\"com.microsoft\".SkipLayerNormalization(s, s, f32[2] {1})  return y, factor }");
    tensors results = run(model, INPUTS("f32[1,2] {1, 3}"));
    expect_close(results[0], tensor("f32[2] {-1, 1}"), 1e-6);
    expect_close(results[1], tensor("f32[1] {0.5}"), 1e-6);
}

static plait_status expand_first(plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph) {
        plait_value *results[3] = {0};
        if (host->node_op(node)->expand) {
            PLAIT_TRY(host->node_op(node)->expand(node, results));
            return plait_replace_node(node, results);
        }
    }
    return PLAIT_DECLINED;
}

/* Expands the graph's one node, and compares the result with its plain kernel's. */
static void expect_same_expanded(const char *inputs, const char *body, double tolerance) {
    const char *text = formatted("graph (%s) { %s return y }", inputs, body);
    plait_graph *graph = plait_model_graph(parsed("", text));
    assert_int_equal(expand_first(graph), PLAIT_OK);
    char *printed = plait_graph_print(graph, 0);
    assert_non_null(printed);
    const char *expanded = formatted("%s", printed);
    plait_free(printed);
    plait_model *plain = parsed("", text);
    const plait_tensor *x = tensor(inputs + sizeof "x:");
    expect_close(run(parsed("", expanded), &x)[0], run(plain, &x)[0], tolerance);
}

static void expansions_agree_with_kernels(void **state) {
    static const char *const bodies[] = {
        "y = Softmax<axis=1>(x)",
        "y = LogSoftmax(x)",
        "y = LayerNormalization<axis=2>(x, f32[3,5] random, f32[5] random)",
        "a, b, y = LayerNormalization(x, f32[5] random)",
        "y = RMSNormalization(x, f32[5] random)",
        "y = InstanceNormalization(x, f32[4] random, f32[4] random)",
        "y = GroupNormalization<num_groups=2>(x, f32[4] random, f32[4] random)",
        "y = BatchNormalization(x, f32[4] random, f32[4] random, f32[4] random, f32[4] {2})",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(bodies); i++) {
        expect_same_expanded("x: f32[2,4,3,5]", bodies[i], 1e-5);
        expect_same_expanded("x: f16[2,4,3,5]", bodies[i], 1e-3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(activations_pass_nan_and_do_not_overflow),
        TEST(extremes_pass_nan_from_either_side),
        TEST(integers_wrap_and_never_trap),
        TEST(sums_do_not_lose_small_terms),
        TEST(empty_inputs_give_neutral_elements),
        TEST(pads_longer_than_the_input_repeat_it),
        TEST(an_index_out_of_range_is_an_error),
        TEST(a_region_of_no_sane_size_is_an_error),
        TEST(a_likely_class_keeps_its_small_log_probability),
        TEST(small_constant_powers_are_products),
        TEST(huge_pads_that_cancel_leave_only_the_filler),
        TEST(a_huge_empty_batch_takes_no_time),
        TEST(a_window_whose_reach_would_overflow_is_refused),
        TEST(a_table_of_no_sane_height_is_refused),
        TEST(lrn_sums_a_window_of_any_size),
        TEST(a_long_kernel_can_be_cancelled_within_a_line),
        TEST(work_that_overflows_a_count_is_not_folded),
        TEST(an_expansion_takes_the_only_rank_that_fits),
        TEST(a_norm_with_a_skip_needs_no_rank),
        TEST(expansions_agree_with_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
