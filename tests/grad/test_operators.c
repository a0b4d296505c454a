/* Every operator's gradient: against central differences, and at the points where those fail. */
#include <string.h>

#include "tests/grad/cases.h"
#include "tests/support/gradients.h"

/* Their results are not floats, or are flat, or depend on sizes alone. */
static const char *const not_differentiable =
    "Bernoulli BlackmanWindow HammingWindow HannWindow MelWeightMatrix Multinomial RandomNormal "
    "RandomNormalLike RandomUniform RandomUniformLike Pack Unpack "
    "DequantizeLinear DequantizePacked DynamicQuantizeLinear MatMulInteger QLinearMatMul "
    "ConvInteger QLinearConv QuantizeLinear "
    "RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer "
    "And ArgMax ArgMin BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil "
    "ConstantOfShape Equal EyeLike Floor Greater GreaterOrEqual Hardmax IsInf IsNaN Less "
    "LessOrEqual NonMaxSuppression NonZero Not Or Range Round Shape Sign Size Xor";

/* A gradient through these is refused. */
static const char *const without_gradient =
    "ConcatFromSequence Loop Optional OptionalGetElement OptionalHasElement "
    "SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength "
    "SequenceMap SplitToSequence";

static const char *input_text(const gradient_case *c, int32_t index, const char *dtype) {
    return c->sizes[index] ? formatted("%s[%s]", dtype, c->sizes[index]) : NULL;
}

static tensors inputs_of(const gradient_case *c, const char *dtype) {
    return INPUTS(input_text(c, 0, dtype), input_text(c, 1, dtype), input_text(c, 2, dtype));
}

/* With open sizes, no two are known to be equal. */
static const char *graph_of(const gradient_case *c, const char *dtype, bool is_open) {
    const char *inputs = "";
    for (int32_t i = 0; i < 3 && c->sizes[i]; i++)
        inputs = formatted("%s%s%c: %s", inputs, i ? ", " : "", "xwv"[i],
                           is_open ? formatted("%s[...]", dtype) : input_text(c, i, dtype));
    return formatted("graph (%s) { %s  return y }", inputs, c->body);
}

static void gradients_match_central_differences(void **state) {
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        expect_gradients(graph_of(&cases[i], "f64", false), NULL);
}

static void they_hold_for_symbolic_sizes(void **state) {
    for (const gradient_case *c = cases; c < cases + PLAIT_COUNT(cases); c++)
        expect_same_answers(differentiated("pipeline.passes=grad infer", graph_of(c, "f64", true)),
                            differentiated("", graph_of(c, "f64", false)), inputs_of(c, "f64"),
                            1e-12);
}

static void the_training_pipeline_agrees(void **state) {
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        expect_gradients_like_reference("train; fuser_cpu.compiler=tcc",
                                        graph_of(&cases[i], "f32", i % 2),
                                        inputs_of(&cases[i], "f32"), 2e-4);
}

/* The same numbers, as f64. */
static tensors widened(tensors halves, int32_t count) {
    const char *texts[5] = {0};
    for (int32_t i = 0; i < count; i++)
        texts[i] = formatted("f64%s", strchr(plait_tensor_text(halves[i]).text, '['));
    tensors wide = tensors_from(texts);
    for (int32_t i = 0; i < count; i++)
        for (int64_t k = 0; k < plait_tensor_count(halves[i]); k++)
            ((double *)wide[i]->data)[k] = plait_load_double(halves[i]->dtype, halves[i]->data, k);
    return wide;
}

static void half_floats_get_gradients_of_their_own_dtype(void **state) {
    for (const gradient_case *c = cases; c < cases + PLAIT_COUNT(cases); c++) {
        plait_model *model =
            differentiated("pipeline.passes=grad infer", graph_of(c, "f16", false));
        int32_t count = plait_model_input_count(model);
        tensors inputs = inputs_of(c, "f16"), got = run(model, inputs) + 1;
        tensors want =
            run(differentiated("", graph_of(c, "f64", false)), widened(inputs, count)) + 1;
        for (int32_t i = 0; i < count; i++) {
            assert_int_equal(got[i]->dtype, PLAIT_F16);
            expect_close(widened(got + i, 1)[0], want[i], 0.03);
        }
    }
}

static bool has_case(const char *op) {
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        if (strstr(cases[i].body, formatted("= %s(", op)) ||
            strstr(cases[i].body, formatted("= %s<", op)))
            return true;
    return false;
}

static void note_untested(void *untested, const char *name, const char *path,
                          const plait_plugin *plugin) {
    if (strcmp(name, "ops") != 0)
        return;
    for (const plait_op *const *table = plugin->op_tables; *table; table++)
        PLAIT_EACH_ROW (plait_op, op, *table)
            if (!op->domain && !plait_has_word(not_differentiable, op->name) &&
                !plait_has_word(without_gradient, op->name) && !has_case(op->name))
                plait_text_add(untested, " %s", op->name);
    plait_text_add(untested, ".");
}

static void each_operator_has_a_case_or_is_not_differentiable(void **state) {
    plait_text untested = {""};
    assert_int_equal(plait_list_plugins(config_with(""), note_untested, &untested), PLAIT_OK);
    assert_string_equal(untested.text, ".");
}

/* The gradient of the sum of y, at these numbers. */
static void expect_slopes(const char *body, const char *at, const char *slopes) {
    int32_t count = 1;
    for (const char *c = at; *c; c++)
        count += *c == ',';
    const char *graph =
        formatted("graph (x: f32[%d]) { %s  dx = \"plait\".Gradient(y, x) backward 0  return dx }",
                  count, body);
    for (int32_t tuned = 0; tuned < 2; tuned++)
        expect_close(run(parsed(tuned ? "train; fuser_cpu.compiler=tcc" : "", graph),
                         INPUTS(formatted("f32[%d] {%s}", count, at)))[0],
                     tensor(formatted("f32[%d] {%s}", count, slopes)), 1e-6);
}

static void quantising_is_flat_and_passes_nothing_straight_through(void **state) {
    expect_slopes("q = QuantizeLinear(x, f32[] {0.5})  r = DequantizeLinear(q, f32[] {0.5})"
                  "  y = Mul(r, x)",
                  "1.1, 3", "1, 3");
}

static void a_rule_that_needs_an_unknown_rank_is_refused(void **state) {
    expect_refusal(
        "",
        "graph (x: f32[2,4,n], w: f32[2,3,n]) { c = Squeeze(x)  u = Squeeze(w)"
        "  y = TensorScatter<axis=-1>(c, u)  dw = \"plait\".Gradient(y, w) backward 0  return dw }",
        INPUTS("f32[2,4,1]", "f32[2,3,1]"), "its gradient needs the dtype and rank");
}

static void kinks_and_ties_go_as_in_pytorch(void **state) {
    expect_slopes("y = Relu(x)", "-0.0, 0, nan", "0, 0, 1");
    expect_slopes("y = Abs(x)", "0, -2", "0, -1");
    expect_slopes("y = LeakyRelu<alpha=0.25>(x)", "0", "0.25");
    expect_slopes("y = PRelu(x, f32[] {0.25})", "0", "0.25");
    expect_slopes("y = Elu<alpha=0.25>(x)", "0", "0.25");
    expect_slopes("y = Softplus(x)", "0", "0.5");
    expect_slopes("y = Mish(x)", "0", "0.6");
    expect_slopes("y = HardSigmoid<alpha=0.25>(x)", "-2, 2, 0", "0, 0, 0.25");
    expect_slopes("y = HardSwish(x)", "-3, 3", "0, 1");
    expect_slopes("y = Clip(x, f32[] {-1}, f32[] {1})", "-2, -1, 0, 1, 2", "0, 0, 1, 0, 0");
    expect_slopes("y = Clip(x, f32[] {0}, f32[] {6})", "0, 3, 6", "0, 1, 0");
    expect_slopes("y = Max(x, f32[] {1})", "0, 1, 2", "0, 0.5, 1");
    expect_slopes("y = ReduceMax(x)", "3, 1, 3", "0.5, 0, 0.5");
    expect_slopes("y = Mod(x, f32[] {2})", "0, 4", "1, 1");
}

static void flat_operators_give_zeros(void **state) {
    const char *list = "Ceil Floor Hardmax Round Sign";
    for (plait_text op; plait_next_word(&list, &op);)
        expect_slopes(formatted("y = %s(x)", op.text), "0, 1, -0.5", "0");
    expect_slopes("i = BitCast<to=6>(x)  y = BitCast<to=1>(i)", "1", "0");
    expect_slopes("y = Range(x, f32[] {3}, f32[] {1})", "1", "0");
}

static void singular_points_make_no_needless_nan(void **state) {
    expect_slopes("m = Reshape(x, i64[2] {2, 2})  y = Det(m)", "1, 3, 2, 6", "6, -2, -3, 1");
    expect_slopes("y = Elu(x)", "200, -inf", "1, 0");
    expect_slopes("y = Celu(x)", "200", "1");
    expect_slopes("y = Mish(x)", "200, -200", "1, 0");
    expect_slopes("y = Gelu(x)", "1e30, -1e30", "1, 0");
    expect_slopes("y = Pow(x, f32[3] {0, 1, 2})", "0, 0, 0", "0, 1, 0");
    expect_slopes("y = Pow(f32[] {0}, x)", "0, 2", "0, 0");
    expect_slopes("c = IsNaN(x)  y = Where(c, f32[] {0}, x)", "nan, inf", "0, 1");
    expect_slopes("y = ReduceL2(x)", "0, 0", "0");
    expect_slopes("y = LpNormalization(x)", "0, 0", "0");
    expect_slopes("y = ReduceLogSumExp(x)", "-inf, 500", "0, 1");
    expect_slopes("s = Softmax(x)  y = Mul(s, f32[3] {9, 1, 5})", "-inf, 0, 0", "0, -1, 1");
    expect_slopes("y = ReduceProd(x)", "2, 0, 3", "0, 6, 0");
    expect_slopes("y = ReduceProd(x)", "0, 0, 3", "0");
    expect_slopes("y = CumProd(x, i64[] {0})", "2, 0, 3, 0", "1, 8, 0, 0");
    expect_slopes("y = ScatterElements<reduction=\"mul\">(f32[2] {2, 0}, i64[3] {0, 0, 1}, x)",
                  "0, 3, 5", "6, 0, 0");
}

static void a_label_out_of_range_is_an_error(void **state) {
    const char *graph = "graph (x: f32[2,3], t: i64[2]) {"
                        "  y = SoftmaxCrossEntropyLoss<ignore_index=-100>(x, t) @loss"
                        "  dx = \"plait\".Gradient(y, x) backward 0  return %s }";
    expect_refusal("", formatted(graph, "y"), INPUTS("f32[2,3]", "i64[2] {0, 3}"),
                   "'loss': label 3 is out of range for 3 classes");
    expect_refusal("train", formatted(graph, "dx"), INPUTS("f32[2,3]", "i64[2] {-1, 0}"),
                   "label -1");
    expect_close(run(parsed("", formatted(graph, "dx")), INPUTS("f32[2,3]", "i64[2] {-100}"))[0],
                 tensor("f32[2,3] {0}"), 1e-30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(gradients_match_central_differences),
        TEST(they_hold_for_symbolic_sizes),
        TEST(the_training_pipeline_agrees),
        TEST(half_floats_get_gradients_of_their_own_dtype),
        TEST(each_operator_has_a_case_or_is_not_differentiable),
        TEST(quantising_is_flat_and_passes_nothing_straight_through),
        TEST(a_rule_that_needs_an_unknown_rank_is_refused),
        TEST(kinks_and_ties_go_as_in_pytorch),
        TEST(flat_operators_give_zeros),
        TEST(singular_points_make_no_needless_nan),
        TEST(a_label_out_of_range_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
