/* Each rule of simplify, alone: a graph that it rewrites, and near misses that it must leave. */
#include <string.h>

#include "tests/support/support.h"

static const char *only(const char *rules) {
    return formatted("pipeline.passes=simplify; simplify.rules=%s", rules);
}

/* The rules turn one body into the other, under the same inputs, and the answers stay. */
static void rewrites(const char *rules, const char *inputs, const char *before, const char *after) {
    const char *graph = formatted("graph (%s) { %s }", inputs, before);
    expect_rewrite(only(rules), graph, formatted("graph (%s) { %s }", inputs, after));
    if (!strpbrk(inputs, "NM?"))
        expect_like_reference(only(rules), graph, NULL, 1e-6);
}

static void leaves(const char *rules, const char *inputs, const char *body) {
    const char *graph = formatted("graph (%s) { %s }", inputs, body);
    expect_rewrite(only(rules), graph, graph);
}

/* ---- Options */

static void skip_takes_a_rule_out(void **state) {
    const char *graph = "graph (x: f32[2]) { a = Neg(x)  b = Neg(a)  y = Abs(b)  return y }";
    expect_rewrite("pipeline.passes=simplify", graph, "graph (x: f32[2]) { y = Abs(x)  return y }");
    expect_rewrite("pipeline.passes=simplify; simplify.skip=double_negation", graph, graph);
}

static void a_misspelt_rule_gets_a_suggestion(void **state) {
    expect_refusal(only("cast_chian"), "graph (x: f32[2]) { return x }", NULL, "cast_chain");
}

/* ---- Dropping, folding and merging */

static void dead_code_goes_with_what_fed_it(void **state) {
    rewrites("dead_code", "x: f32[2]", "a = Exp(x)  b = Neg(a)  y = Abs(x)  return y",
             "y = Abs(x)  return y");
    leaves("dead_code", "x: f32[2]", "a, b = Split<num_outputs=2>(x)  return b");
}

static void constants_fold(void **state) {
    rewrites("fold", "x: f32[2]",
             "a = Mul(f32[2] {1, 2}, f32[] {3})  b, c = Split<num_outputs=2>(a)  y = Add(x, c)"
             "  return y",
             "y = Add(x, f32[1] {6})  return y");
    leaves("fold", "", "w = parameter f32[2] {1, 2}  y = Neg(w)  return y");
}

static void a_folded_target_settles_later_shapes(void **state) {
    rewrites("all", "x: f32[6]",
             "t = Cast<to=7>(f32[2] {2.5, 3.5})  r = Reshape(x, t)  e = Exp(r)  y = Shape(e)"
             "  return y",
             "y = i64[2] {2, 3}  return y");
}

static void a_fold_that_fails_is_left_to_the_run(void **state) {
    leaves("fold", "", "y = Gather(f32[2] {1, 2}, i64[30] {7})  return y");
}

static void folding_keeps_to_its_budgets(void **state) {
    leaves("fold", "", "y = ConstantOfShape(i64[2] {1048576, 1048576})  return y");
    leaves("fold", "", "y = Expand(f32[] {1}, i64[2] {2048, 2048})  return y");
    const char *none = "fold; simplify.fold_megabytes=0; simplify.fold_megaflops=0";
    leaves(none, "", "y = Add(f32[3,1] {1}, f32[3] {2})  return y");
    leaves(none, "", "y = MatMul(f32[2,2] {1}, f32[2,2] {2})  return y");
    rewrites(none, "", "y = Cast<to=1>(f16[3] {2})  return y", "y = f32[3] {2}  return y");
}

static void known_sizes_become_constants(void **state) {
    rewrites("known_contents", "x: f32[N,4]", "s = Shape(x)  y = Gather(s, i64[] {1})  return y",
             "y = i64[] {4}  return y");
    leaves("known_contents", "x: f32[N,4]", "s = Shape(x)  y = Gather(s, i64[] {0})  return y");
}

static void twins_merge(void **state) {
    const char *rule = "common_subexpression";
    rewrites(rule, "x: f32[2]",
             "a = Add(x, f32[] {2})  b = Add(f32[] {2}, x)  c = Exp(a)  d = Exp(b)  y = Mul(c, d)"
             "  return y",
             "a = Add(x, f32[] {2})  c = Exp(a)  y = Mul(c, c)  return y");
    leaves(rule, "x: f32[2], z: f32[2]", "a = Sub(x, z)  b = Sub(z, x)  return a, b");
    leaves(rule, "x: f32[2]", "a = Mul(x, f32[] {0})  b = Mul(x, f32[] {-0.0})  return a, b");
    leaves(rule, "x: f32[2]", "a = Mul(x, f32[] {2})  b = Mul(x, f32[1,1] {2})  return a, b");
    leaves(rule, "x: f32[2]", "a = Elu<alpha=1.0>(x)  b = Elu<alpha=2.0>(x)  return a, b");
}

static void equal_symbolic_shapes_merge(void **state) {
    rewrites("same_contents", "x: f32[N,4]",
             "a = Shape(x)  e = Exp(x)  b = Shape(e)  y = Add(a, b)  return y",
             "a = Shape(x)  y = Add(a, a)  return y");
    leaves("same_contents", "x: f32[N], z: f32[M]", "a = Shape(x)  b = Shape(z)  return a, b");
    leaves("same_contents", "x: i64[2], z: i64[2]", "a = Neg(x)  b = Neg(z)  return a, b");
}

static void an_operator_without_a_kernel_is_spelt_out(void **state) {
    rewrites("expansion", "x: f32[3]", "y = ReduceSumSquare(x)  return y",
             "s = Mul(x, x)  y = ReduceSum(s)  return y");
    leaves("expansion", "x: f32[3]", "y = Softmax(x)  return y");
}

static void a_constant_condition_picks_a_branch(void **state) {
    const char *form = "a, b = If<then_branch=graph (p) { n = Neg(p)  return n, n },"
                       "          else_branch=graph (p) { m = Mul(p, f32[] {2})  return m, p }"
                       "         >(%s | x)  y = Sub(a, b)  return y";
    rewrites("taken_branch", "x: f32[2]", formatted(form, "bool[] {0}"),
             "m = Mul(x, f32[] {2})  y = Sub(m, x)  return y");
    leaves("taken_branch", "x: f32[2], c: bool[]", formatted(form, "c"));
}

/* ---- Moving data */

static void no_ops_go(void **state) {
    static const char *const no_ops[] = {
        "Identity(x)",
        "Cast<to=1>(x)",
        "Reshape(x, i64[2] {0, 3})",
        "Expand(x, i64[1] {3})",
        "Slice(x, i64[1] {0}, i64[1] {99}, i64[1] {1})",
        "Transpose<perm=[0, 1]>(x)",
        "Pad(x, i64[4] {0})",
        "Concat<axis=0>(x)",
    };
    for (int32_t i = 0; i < PLAIT_COUNT(no_ops); i++)
        rewrites("no_op", "x: f32[N,3]", formatted("a = %s  y = Neg(a)  return y", no_ops[i]),
                 "y = Neg(x)  return y");
}

static void keeping_the_shape_is_not_enough(void **state) {
    leaves("no_op", "x: f32[3,3]", "y = Transpose(x)  return y");
    leaves("no_op", "x: f32[3]", "y = Pad(x, i64[2] {1, -1})  return y");
    leaves("no_op", "x: f32[3]",
           "y = Slice(x, i64[1] {-1}, i64[1] {-9}, i64[1] {0}, i64[1] {-1})  return y");
    leaves("no_op", "x: f32[N]", "y = Slice(x, i64[1] {0}, i64[1] {99})  return y");
}

static void a_computed_target_becomes_constant(void **state) {
    const char *rule = "constant_target";
    const char *form = "s = Shape<%s>(%s)  t = Concat<axis=0>(%s)  y = Reshape(x, t)  return y";
    rewrites(rule, "x: f32[N,M,6]", formatted(form, "end=2", "x", "s, i64[2] {2, 3}"),
             "y = Reshape(x, i64[4] {0, 0, 2, 3})  return y");
    rewrites(rule, "x: f32[6,N]", formatted(form, "start=1", "x", "s, i64[1] {6}"),
             "y = Reshape(x, i64[2] {-1, 6})  return y");
    /* With N = 0, a -1 could not tell M. */
    leaves(rule, "x: f32[N,6,M], z: f32[N,M]", formatted(form, "end=2", "z", "s, i64[1] {6}"));
    leaves(rule, "x: f32[12], s: i64[1]",
           "t = Concat<axis=0>(s, i64[1] {6})  y = Reshape(x, t)  return y");
}

static void reshapes_chain(void **state) {
    rewrites("reshape_chain", "x: f32[2,6]",
             "a = Unsqueeze(x, i64[1] {0})  y = Reshape(a, i64[2] {4, -1})  return y",
             "y = Reshape(x, i64[2] {4, 3})  return y");
    rewrites("reshape_chain", "x: f32[N,M]",
             "a = Unsqueeze(x, i64[1] {0})  b = Squeeze(a, i64[1] {0})  y = Neg(b)  return y",
             "y = Neg(x)  return y");
    rewrites("reshape_chain", "x: f32[0,6]",
             "a = Flatten<axis=0>(x)  y = Reshape<allowzero=1>(a, i64[3] {0, 0, 3})  return y",
             "y = Reshape<allowzero=1>(x, i64[3] {0, 0, 3})  return y");
    leaves("reshape_chain", "x: f32[N,M]",
           "a = Unsqueeze(x, i64[1] {0})  y = Unsqueeze(a, i64[1] {0})  return y");
}

static void transposes_chain(void **state) {
    rewrites("transpose_chain", "x: f32[2,3,4]",
             "a = Transpose<perm=[1, 0, 2]>(x)  y = Transpose<perm=[0, 2, 1]>(a)  return y",
             "y = Transpose<perm=[1, 2, 0]>(x)  return y");
    rewrites("transpose_chain no_op", "x: f32[2,3,4]",
             "a = Transpose(x)  b = Transpose(a)  y = Neg(b)  return y", "y = Neg(x)  return y");
}

static void a_convolution_gets_its_tail_back_from_a_transpose(void **state) {
    const char *inputs = "x: f32[N,2,3,4], w: f32[2,2,1,1], z: f32[N,3,4,2]";
    rewrites("tail_before_transpose fold", inputs,
             "c = Conv(x, w)  t = Transpose<perm=[0, 2, 3, 1]>(c)  a = Sub(f32[2] {1, 2}, t)"
             "  u = Transpose<perm=[0, 2, 3, 1]>(x)  y = Add(a, u)  return y",
             "c = Conv(x, w)  a = Sub(f32[1,2,1,1] {1, 2}, c)  s = Add(a, x)"
             "  y = Transpose<perm=[0, 2, 3, 1]>(s)  return y");
    leaves("tail_before_transpose", inputs,
           "c = Conv(x, w)  t = Transpose<perm=[0, 2, 3, 1]>(c)  y = Add(t, z)  return y");
    leaves("tail_before_transpose", inputs, "t = Transpose(x)  y = Relu(t)  return y");
}

static void a_transpose_sheds_the_reshapes_around_it(void **state) {
    const char *form = "a = Reshape(x, i64[3] {%s})  b = Transpose<perm=[0, 2, 1]>(a)"
                       "  y = Reshape(b, i64[4] {%s})  return y";
    const char *rule = "batched_transpose", *x = "x: f32[2,3,4,5]";
    rewrites(rule, x, formatted(form, "6, 4, 5", "2, 3, 5, 4"),
             "y = Transpose<perm=[0, 1, 3, 2]>(x)  return y");
    rewrites(rule, x, formatted(form, "6, 5, 4", "3, 2, 4, 5"),
             "a = Reshape(x, i64[4] {3, 2, 5, 4})  y = Transpose<perm=[0, 1, 3, 2]>(a)  return y");
    leaves(rule, x, formatted(form, "6, 4, 5", "2, 3, 4, 5"));
}

static void an_even_gather_is_a_slice(void **state) {
    const char *rule = "gather_as_slice";
    rewrites(rule, "x: f32[2,7]", "y = Gather<axis=1>(x, i64[3] {1, 3, -2})  return y",
             "y = Slice(x, i64[1] {1}, i64[1] {6}, i64[1] {1}, i64[1] {2})  return y");
    rewrites(rule, "x: f32[3,2]", "y = Gather(x, i32[] {-1})  return y",
             "a = i64[1] {0}  s = Slice(x, i64[1] {2}, i64[1] {3}, a, i64[1] {1})"
             "  y = Squeeze(s, a)  return y");
    leaves(rule, "x: f32[7]", "y = Gather(x, i64[3] {1, 2, 4})  return y");
    leaves(rule, "x: f32[7]", "y = Gather(x, i64[2] {1, 1})  return y");
    leaves(rule, "x: f32[N]", "y = Gather(x, i64[2] {1, 2})  return y");
}

static void expanded_indices_pick_whole_rows(void **state) {
    const char *rule = "whole_rows",
               *inputs = "x: f32[2,7,3], i: i64[2,5,1], j: i64[5,1,1], u: f32[5,7,3]";
    rewrites(rule, inputs,
             "e = Expand(i, i64[3] {2, 5, 3})  y = GatherElements<axis=1>(x, e)  return y",
             "y = GatherND<batch_dims=1>(x, i)  return y");
    rewrites(rule, inputs,
             "e = Expand(j, i64[3] {5, 7, 3})  y = ScatterElements<reduction=\"add\">(x, e, u)  "
             "return y",
             "r = Squeeze(j, i64[1] {2})  y = ScatterND<reduction=\"add\">(x, r, u)  return y");
    leaves(rule, inputs,
           "e = Expand(i, i64[3] {2, 5, 2})  y = GatherElements<axis=1>(x, e)  return y");
    leaves(rule, inputs, "e = Expand(i, i64[3] {2, 5, 3})  y = GatherElements(x, e)  return y");
    leaves(rule, "x: f32[2,7,3], i: i64[1,5,1]",
           "e = Expand(i, i64[3] {2, 5, 3})  y = GatherElements<axis=1>(x, e)  return y");
}

static void a_resize_to_the_same_sizes_goes(void **state) {
    const char *x = "x: f32[2,3]";
    rewrites("no_op", x, "r = Resize<mode=\"cubic\">(x, _, _, i64[2] {2, 3})  y = Neg(r)  return y",
             "y = Neg(x)  return y");
    leaves("no_op", x, "r = Resize<mode=\"linear\">(x, _, f32[2] {1, 1.2})  y = Neg(r)  return y");
}

static void empty_pieces_leave_a_concat(void **state) {
    rewrites("empty_piece", "x: f32[2,3], e: f32[2,0]", "y = Concat<axis=-1>(e, x, x)  return y",
             "y = Concat<axis=-1>(x, x)  return y");
    leaves("empty_piece", "x: f32[0,3]", "y = Concat<axis=1>(x, x)  return y");
}

/* ---- Arithmetic */

static void neutral_operands_go(void **state) {
    static const char *const neutral[] = {"Mul(f32[2] {1}, x)", "Div(x, f32[] {1})",
                                          "Sub(x, f32[] {0})", "Add(x, f32[] {-0.0})"};
    static const char *const others[] = {
        "Add(x, f32[] {0})", "Sub(x, f32[] {-0.0})", "Sub(f32[] {0}, x)",    "Div(f32[] {1}, x)",
        "Mul(x, f32[] {0})", "Mul(x, f32[3,1] {1})", "Mul(x, f32[2] {1, 2})"};
    for (int32_t i = 0; i < PLAIT_COUNT(neutral); i++)
        rewrites("neutral_operand", "x: f32[2]",
                 formatted("a = %s  y = Neg(a)  return y", neutral[i]), "y = Neg(x)  return y");
    for (int32_t i = 0; i < PLAIT_COUNT(others); i++)
        leaves("all", "x: f32[2]", formatted("y = %s  return y", others[i]));
    rewrites("neutral_operand", "x: i32[2]", "a = Add(x, i32[] {0})  y = Neg(a)  return y",
             "y = Neg(x)  return y");
    leaves("neutral_operand", "x: f32[N]", "y = Mul(x, f32[2] {1})  return y");
}

static void softmax_needs_no_zero_mask(void **state) {
    const char *masked = "a = Add(x, f32[3] {0})  y = Softmax(a)  return y";
    rewrites("zero_before_softmax", "x: f32[2,3]", masked, "y = Softmax(x)  return y");
    leaves("zero_before_softmax", "x: f32[2,3]", formatted("%s, a", masked));
    leaves("zero_before_softmax", "x: f32[2,1]", masked);
}

static void only_an_exact_reciprocal_replaces_a_division(void **state) {
    const char *rule = "exact_reciprocal";
    rewrites(rule, "x: f32[2]", "y = Div(x, f32[] {-8})  return y",
             "y = Mul(x, f32[] {-0.125})  return y");
    leaves(rule, "x: f32[2]", "y = Div(x, f32[] {3})  return y");
    leaves(rule, "x: f32[2]", "y = Div(x, f32[1,1] {2})  return y");
    leaves(rule, "x: i32[2]", "y = Div(x, i32[] {2})  return y");
    leaves(rule, "x: f16[2]", "y = Div(x, f16[] {0.00000095367431640625})  return y");
}

static void negations_cancel(void **state) {
    rewrites("double_negation", "x: bool[2]", "a = Not(x)  b = Not(a)  y = And(b, x)  return y",
             "y = And(x, x)  return y");
}

static void only_a_widening_cast_is_skipped(void **state) {
    const char *form = "a = Cast<to=%d>(x)  y = Cast<to=%d>(a)  return y";
    rewrites("cast_chain", "x: f16[2]", formatted(form, PLAIT_F32, PLAIT_F64),
             "y = Cast<to=11>(x)  return y");
    rewrites("cast_chain", "x: bool[2]", formatted(form, PLAIT_I64, PLAIT_F32),
             "y = Cast<to=1>(x)  return y");
    leaves("cast_chain", "x: f32[2]", formatted(form, PLAIT_F16, PLAIT_F32));
    leaves("cast_chain", "x: f16[2]", formatted(form, PLAIT_BF16, PLAIT_F32));
    leaves("cast_chain", "x: f32[2]", formatted(form, PLAIT_I64, PLAIT_BOOL));
    leaves("cast_chain", "x: i8[2]", formatted(form, PLAIT_U32, PLAIT_I64));
    leaves("cast_chain", "x: i16[2]", formatted(form, PLAIT_F32, PLAIT_I8));
}

static void a_uniform_condition_picks_a_side(void **state) {
    const char *rule = "uniform_condition", *inputs = "x: f32[2], z: f32[]";
    rewrites(rule, inputs, "w = Where(bool[2] {0}, z, x)  y = Neg(w)  return y",
             "y = Neg(x)  return y");
    leaves(rule, inputs, "y = Where(bool[2] {1}, z, x)  return y");
    leaves(rule, inputs, "y = Where(bool[2] {0, 1}, z, x)  return y");
}

static void broadcasting_replaces_an_expand(void **state) {
    const char *expanded = "e = Expand(x, i64[2] {2, 3})  y = Add(e, z)  return y";
    rewrites("implied_expand", "x: f32[3], z: f32[2,1]", expanded, "y = Add(x, z)  return y");
    leaves("implied_expand", "x: f32[3], z: f32[3]", expanded);
    leaves("implied_expand", "x: f32[3], z: f32[N,3]", expanded);
}

/* ---- Convolutions and products */

static void zero_padding_joins_a_convolution(void **state) {
    const char *form = "p = Pad%s  y = Conv<pads=[1, 0]>(p, f32[1,1,2] {%s})  return y";
    const char *rule = "pad_into_conv", *x = "x: f32[1,1,3]";
    rewrites(rule, x, formatted(form, "(x, i64[6] {0, 0, 1, 0, 0, 3})", "2"),
             "y = Conv<pads=[2, 3]>(x, f32[1,1,2] {2})  return y");
    leaves(rule, x, formatted(form, "(x, i64[6] {0, 0, 1, 0, 0, 3})", "inf"));
    leaves(rule, x, formatted(form, "(x, i64[6] {0, 0, 1, 0, 0, 3}, f32[] {1})", "2"));
    leaves(rule, x, formatted(form, "<mode=\"edge\">(x, i64[6] {0, 0, 1, 0, 0, 3})", "2"));
    leaves(rule, x, formatted(form, "(x, i64[6] {1, 0, 1, 0, 0, 3})", "2"));
    leaves(rule, x, formatted(form, "(x, i64[6] {0, 0, -1, 0, 0, 3})", "2"));
}

static void scales_move_into_weights(void **state) {
    const char *rule = "scale_into_weights";
    rewrites(
        rule, "x: f32[1,1,3]",
        "c = Conv(x, f32[2,1,1] {1, 2}, f32[2] {3, 4})  y = Mul(f32[2,1] {2, 10}, c)  return y",
        "y = Conv(x, f32[2,1,1] {2, 20}, f32[2] {6, 40})  return y");
    rewrites(rule, "x: f32[1,4,3]",
             "c = ConvTranspose<group=2>(x, f32[4,2,1] {1})  y = Mul(c, f32[4,1] {1, 2, 3, 4})"
             "  return y",
             "y = ConvTranspose<group=2>(x, f32[4,2,1] {1, 2, 1, 2, 3, 4, 3, 4})  return y");
    rewrites(rule, "x: f32[3,3,2]",
             "m = MatMul(x, f32[2,2] {1, 2, 3, 4})  y = Mul(m, f32[2] {1, 10})  return y",
             "y = MatMul(x, f32[2,2] {1, 20, 3, 40})  return y");
    rewrites(rule, "x: f32[3,2]",
             "m = Gemm<transB=1>(x, f32[2,2] {1, 2, 3, 4})  y = Mul(m, f32[2] {1, 10})  return y",
             "y = Gemm<transB=1>(x, f32[2,2] {1, 2, 30, 40})  return y");
}

static void a_negative_scale_moves_if_a_shift_hides_the_sign_of_zero(void **state) {
    const char *form = "c = Conv(x, f32[2,1,1] {1, 2})  m = Mul(c, f32[2,1] {3, -2})"
                       "  y = Add(m, f32[2,1] {%s})  return y";
    rewrites("scale_into_weights", "x: f32[1,1,3]", formatted(form, "0, 5"),
             "m = Conv(x, f32[2,1,1] {3, -4})  y = Add(m, f32[2,1] {0, 5})  return y");
    leaves("scale_into_weights", "x: f32[1,1,3]", formatted(form, "5, -0.0"));
}

static void scales_that_would_change_numbers_stay(void **state) {
    const char *form = "m = MatMul(x, f32[2,2] {%s})  y = Mul(m, %s)  return y";
    const char *rule = "scale_into_weights", *x = "x: f32[2,2]";
    leaves(rule, x, formatted(form, "1", "f32[2,1] {1, 2}"));
    leaves(rule, x, formatted(form, "1", "f32[1,1,2] {1, 2}"));
    leaves(rule, x, formatted(form, "1", "f32[] {-2}"));
    leaves(rule, x, formatted(form, "1", "f32[] {inf}"));
    leaves(rule, x, formatted(form, "1e30", "f32[] {1e30}"));
    leaves(rule, x, formatted(form, "1e-30", "f32[] {1e-30}"));
    leaves(rule, x, formatted(form, "0.7", "f32[] {1e-40}"));
    leaves(rule, x, "m = MatMul(x, f32[2,2] {1})  y = Mul(m, f32[] {2})  return y, m");
    leaves(rule, "x: f16[2,2]", "m = MatMul(x, f16[2,2] {1})  y = Mul(m, f16[] {3})  return y");
}

static void shifts_move_into_biases(void **state) {
    const char *rule = "shift_into_bias";
    rewrites(rule, "x: f32[1,1,3]",
             "c = Conv(x, f32[2,1,1] {1}, f32[2] {3, 4})  y = Sub(c, f32[] {1})  return y",
             "y = Conv(x, f32[2,1,1] {1}, f32[2] {2, 3})  return y");
    const char *biased = "m = MatMul(x, f32[2,2] {1})  y = Add(f32[2] {1, 2}, m)  return y";
    rewrites(rule, "x: f32[3,2]", biased, "y = Gemm(x, f32[2,2] {1}, f32[2] {1, 2})  return y");
    leaves(rule, "x: f32[3,3,2]", biased);
    leaves(rule, "x: f32[3,2]", "m = MatMul(x, f32[2,2] {1})  y = Sub(f32[] {1}, m)  return y");
    leaves(rule, "x: f32[3,2]",
           "m = Gemm<beta=2.0>(x, f32[2,2] {1})  y = Add(m, f32[] {1})  return y");
    leaves(rule, "x: f32[1,1,2]",
           "c = Conv(x, f32[2,1,1] {1})  y = Add(c, f32[2] {1, 2})  return y");
}

static const char *batch_norm(const char *input, const char *variance) {
    return formatted("y = BatchNormalization<epsilon=1.0>(%s, f32[2] {4, -6}, f32[2] {1},"
                     " f32[2] {1, 2}, f32[2] {%s})  return y",
                     input, variance);
}

static void batch_norm_moves_into_weights(void **state) {
    const char *rule = "batch_norm_into_weights", *conv = "c = Conv(x, f32[2,1,1] {1, 2})  %s";
    rewrites(rule, "x: f32[1,1,3]", formatted(conv, batch_norm("c", "3")),
             "y = Conv(x, f32[2,1,1] {2, -6}, f32[2] {-1, 7})  return y");
    leaves(rule, "x: f32[1,1,3]", formatted(conv, batch_norm("c", "-1")));
    leaves(rule, "x: f32[2,2,2]",
           formatted("m = MatMul(x, f32[2,2] {1})  %s", batch_norm("m", "3")));
}

static void a_lone_batch_norm_is_a_scale_and_a_shift(void **state) {
    rewrites("batch_norm_as_affine", "x: f32[1,2,3]", batch_norm("x", "3"),
             "m = Mul(x, f32[2,1] {2, -3})  y = Add(m, f32[2,1] {-1, 7})  return y");
}

static void a_large_weight_is_not_copied_to_transpose_it(void **state) {
    const char *form =
        "graph (x: f32[%s]) { t = Transpose(f32[%s] random)  y = %s(x, t)  return y }";
    const char *settings = "pipeline.passes=simplify";
    const char *batched = formatted(form, "2,3,512", "2048,512", "MatMul");
    const char *flat = formatted(form, "512,512", "2048,512", "Gemm");
    expect_steps(parsed(settings, batched), NULL, "ops(Flatten) ops(Gemm) ops(Reshape)");
    expect_like_reference(settings, batched, NULL, 1e-4);
    expect_steps(parsed(only("transposed_weight"), flat), NULL, "ops(Gemm)");
    expect_steps(parsed(settings, formatted(form, "2,3,4", "5,4", "MatMul")), NULL, "ops(MatMul)");
}

static const char *two_steps(const char *first, const char *second) {
    return formatted("w = f32[2,3] {1, 2, 3, 4, 5, 6}  a = i64[1] {1}"
                     "  s0 = Slice(x, %s, a)  x0 = Squeeze(s0, a)  y0 = MatMul(x0, w)"
                     "  s1 = Slice(x, %s, a)  x1 = Squeeze(s1, a)  y1 = MatMul(x1, w)"
                     "  return y0, y1",
                     first, second);
}

static void products_of_all_steps_become_one(void **state) {
    const char *zero = "i64[1] {0}, i64[1] {1}", *one = "i64[1] {1}, i64[1] {2}";
    rewrites("hoist_products", "x: f32[4,2,2]", two_steps(zero, one),
             "f = Flatten<axis=2>(x)  m = MatMul(f, f32[2,3] {1, 2, 3, 4, 5, 6})"
             "  r = Reshape(m, i64[3] {4, 2, 3})  a = i64[1] {1}"
             "  s0 = Slice(r, i64[1] {0}, i64[1] {1}, a)  y0 = Squeeze(s0, a)"
             "  s1 = Slice(r, i64[1] {1}, i64[1] {2}, a)  y1 = Squeeze(s1, a)  return y0, y1");
    expect_like_reference(only("all"),
                          formatted("graph (x: f32[N,2,2]) { %s }", two_steps(one, zero)),
                          INPUTS("f32[0,2,2]"), 0);
    leaves("hoist_products", "x: f32[4,3,2]", two_steps(zero, one));
    leaves("hoist_products", "x: f32[4,2,2]", two_steps(one, one));
}

static void groups_are_left_alone(void **state) {
    const char *group = "group<provider=\"ops\", body=graph (p) { r = %s(p)  return r }>(x)";
    leaves(
        "all", "x: f32[2]",
        formatted("a = %s  b = %s  return a, b", formatted(group, "Neg"), formatted(group, "Exp")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(skip_takes_a_rule_out),
        TEST(a_misspelt_rule_gets_a_suggestion),
        TEST(dead_code_goes_with_what_fed_it),
        TEST(constants_fold),
        TEST(a_folded_target_settles_later_shapes),
        TEST(a_fold_that_fails_is_left_to_the_run),
        TEST(folding_keeps_to_its_budgets),
        TEST(known_sizes_become_constants),
        TEST(twins_merge),
        TEST(equal_symbolic_shapes_merge),
        TEST(an_operator_without_a_kernel_is_spelt_out),
        TEST(a_constant_condition_picks_a_branch),
        TEST(no_ops_go),
        TEST(keeping_the_shape_is_not_enough),
        TEST(a_computed_target_becomes_constant),
        TEST(reshapes_chain),
        TEST(transposes_chain),
        TEST(a_convolution_gets_its_tail_back_from_a_transpose),
        TEST(a_transpose_sheds_the_reshapes_around_it),
        TEST(an_even_gather_is_a_slice),
        TEST(expanded_indices_pick_whole_rows),
        TEST(a_resize_to_the_same_sizes_goes),
        TEST(empty_pieces_leave_a_concat),
        TEST(neutral_operands_go),
        TEST(softmax_needs_no_zero_mask),
        TEST(only_an_exact_reciprocal_replaces_a_division),
        TEST(negations_cancel),
        TEST(only_a_widening_cast_is_skipped),
        TEST(a_uniform_condition_picks_a_side),
        TEST(broadcasting_replaces_an_expand),
        TEST(zero_padding_joins_a_convolution),
        TEST(scales_move_into_weights),
        TEST(a_negative_scale_moves_if_a_shift_hides_the_sign_of_zero),
        TEST(scales_that_would_change_numbers_stay),
        TEST(shifts_move_into_biases),
        TEST(batch_norm_moves_into_weights),
        TEST(a_lone_batch_norm_is_a_scale_and_a_shift),
        TEST(a_large_weight_is_not_copied_to_transpose_it),
        TEST(products_of_all_steps_become_one),
        TEST(groups_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
