/* What the shape rules know before any size is a number, and what they refuse. */
#include <inttypes.h>

#include "tests/support/support.h"

static plait_model *graph_of(const char *inputs, const char *body) {
    return parsed("", formatted("graph (%s) { %s return y }", inputs, body));
}

/* A size that is neither a number nor one of the inputs' names is written "?". */
static void expect_type(const char *inputs, const char *body, const char *wanted) {
    plait_model *model = graph_of(inputs, body);
    const plait_type *type = host->value_type(host->graph_output(plait_model_graph(model), 0));
    plait_text text = {""};
    plait_text_add(&text, "%s[%s", plait_dtype_short_name(type->dtype),
                   type->rank < 0 ? "..." : "");
    for (int32_t axis = 0; axis < type->rank; axis++) {
        const char *name = plait_model_dim_name(model, type->dims[axis]);
        plait_text_add(&text, "%s", axis ? "," : "");
        if (plait_dim_is_number(type->dims[axis]))
            plait_text_add(&text, "%" PRId64, type->dims[axis]);
        else
            plait_text_add(&text, "%s", name ? name : "?");
    }
    plait_text_add(&text, "]");
    assert_string_equal(text.text, wanted);
}

static void expect_refused(const char *inputs, const char *body, const char *part) {
    expect_refusal("", formatted("graph (%s) { %s return y }", inputs, body), NULL, part);
}

static void broadcasting_keeps_symbols(void **state) {
    expect_type("a: f32[N,1,4], b: f32[M,1]", "y = Add(a, b)", "f32[N,M,4]");
    expect_type("a: f32[N], b: f32[3]", "y = Less(a, b)", "bool[3]");
    expect_type("a: f32[N], b: f32[M]", "y = Mul(a, b)", "f32[?]");
    expect_type("a: f32[B,1,S,8], b: f32[4,8,T]", "y = MatMul(a, b)", "f32[B,4,S,T]");
    expect_type("a: f32[8], b: f32[B,8,T]", "y = MatMul(a, b)", "f32[B,T]");
    expect_type("a: f32[B,S,8], b: f32[8,T]", "y = Einsum<equation=\"...k,kt\">(a, b)",
                "f32[B,S,T]");
}

static void unknown_ranks_and_dtypes_pass_through(void **state) {
    expect_type("a: ?[...], b: f16[3]", "y = Add(a, b)", "f16[...]");
    expect_type("a: ?[...]", "y = Transpose<perm=[1,0]>(a)", "?[?,?]");
    expect_type("a: f32[...], w: f32[8,3,3,3]", "y = Conv(a, w)", "f32[?,8,?,?]");
    expect_type("a: f32[...], b: f32[N,2]", "y = Concat<axis=1>(a, b)", "f32[N,?]");
    expect_type("a: f32[6], s: i64[2]", "y = Reshape(a, s)", "f32[?,?]");
    expect_type("a: f32[6], s: i64[R]", "y = Reshape(a, s)", "f32[...]");
    expect_type("a: f32[N,1]", "y = Squeeze(a)", "f32[...]");
}

static void shape_computations_carry_symbols(void **state) {
    expect_type("x: f32[B,S,12]",
                "s = Shape<end=2>(x)  t = Concat<axis=0>(s, i64[2] {3, -1})  y = Reshape(x, t)",
                "f32[B,S,3,4]");
    expect_type("x: f32[B,S,12]",
                "s = Shape(x)  n = Gather(s, i64[] {1})  m = Mul(n, i64[] {4})  c = Cast<to=6>(m)"
                "d = Div(c, i32[] {4})  y = Range(i32[] {0}, d, i32[] {1})",
                "i32[S]");
    expect_type("x: f32[B,S,12]",
                "s = Shape<start=1>(x)  p = ReduceProd(s)  t = Concat<axis=0>(i64[1] {-1}, p)"
                "y = Reshape(x, t)",
                "f32[B,?]");
}

static void the_exporters_spelling_of_expand_keeps_symbols(void **state) {
    expect_type("x: f32[B,S], v: f32[1,7]",
                "b = Shape<end=1>(x)  s = Concat<axis=0>(b, i64[1] {-1})  n = Shape(s)"
                "ones = ConstantOfShape<value=i64[1] {1}>(n)  open = Mul(ones, i64[] {-1})"
                "e = Equal(s, open)  t = Where(e, ones, s)  y = Expand(v, t)",
                "f32[B,7]");
}

static void a_size_that_may_be_negative_is_not_taken_at_its_word(void **state) {
    plait_model *model =
        graph_of("x: f32[N]", "s = Shape(x)  t = Sub(s, i64[1] {4})  y = Reshape(x, t)");
    expect_close(run(model, INPUTS("f32[3] {1, 2, 3}"))[0], tensor("f32[3] {1, 2, 3}"), 0);
}

static void carried_integers_wrap_and_truncate(void **state) {
    expect_type("x: f32[300]",
                "s = Shape(x)  b = Cast<to=2>(s)  t = Cast<to=7>(b)  y = ConstantOfShape(t)",
                "f32[44]");
    expect_type(
        "x: f32[7]",
        "s = Shape(x)  n = Neg(s)  d = Div(n, i64[] {2})  t = Neg(d)  y = ConstantOfShape(t)",
        "f32[3]");
}

static void slices_to_the_end_keep_symbols(void **state) {
    expect_type("x: f32[N,8]", "y = Slice(x, i64[2] {0, -3}, i64[2] {9223372036854775807, 99})",
                "f32[N,3]");
    expect_type("x: f32[N,8]", "y = Slice(x, i64[1] {-1}, i64[1] {-99}, i64[1] {1}, i64[1] {-3})",
                "f32[N,3]");
    expect_type("x: f32[N]", "s = Shape(x)  y = Slice(x, i64[1] {0}, s)", "f32[N]");
}

static void windows_that_keep_the_size_keep_symbols(void **state) {
    expect_type("x: f32[N,3,H,W], w: f32[8,3,3,3]", "y = Conv<pads=[1,1,1,1]>(x, w)",
                "f32[N,8,H,W]");
    expect_type(
        "x: f32[N,3,H], w: f32[3,3,2]",
        "u = ConvTranspose<strides=[2]>(x, w)  y = MaxPool<kernel_shape=[2], strides=[2]>(u)",
        "f32[N,3,H]");
    expect_type("x: f32[N,3,H]",
                "u = Resize(x, _, f32[3] {1, 1, 2})  y = Resize(u, _, f32[3] {1, 1, 0.5})",
                "f32[N,3,H]");
}

static void ceil_mode_starts_no_window_in_the_padding(void **state) {
    expect_type("x: f32[1,1,5]", "y = MaxPool<kernel_shape=[2], strides=[2], ceil_mode=1>(x)",
                "f32[1,1,3]");
    expect_type("x: f32[1,1,5]",
                "y = MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x)",
                "f32[1,1,3]");
}

static void an_if_has_what_its_branches_agree_on(void **state) {
    expect_type("c: bool[], x: f32[N,4]",
                "y = If<then_branch=graph (t) { return t },"
                "       else_branch=graph (t) { d = Concat<axis=1>(t, t)  return d }>(c | x)",
                "f32[N,?]");
}

static void conflicts_show_both_sides(void **state) {
    expect_refused("a: f32[4,6], b: f32[6,4]", "y = Add(a, b)",
                   "float32[4,6] and float32[6,4] do not broadcast");
    expect_refused("a: f32[2], b: f64[2]", "y = Mul(a, b)",
                   "float32[2] and float64[2] differ in dtype");
    expect_refused("a: f32[2,3], b: f32[4,5]", "y = MatMul(a, b)",
                   "float32[2,3] and float32[4,5] differ in their inner");
    expect_refused("a: f32[2,3], b: f32[4,5]", "y = Concat<axis=0>(a, b)",
                   "float32[2,3] and float32[4,5] differ");
    expect_refused("a: f32[2,3]", "y = Reshape(a, i64[2] {4, -1})",
                   "float32[2,3] cannot be reshaped to [4,-1]");
    expect_refused("a: f32[1,4,5], w: f32[2,3,1]", "y = Conv(a, w)",
                   "differ in their input channels");
}

static void bad_attributes_are_named(void **state) {
    expect_refused("a: f32[2,3]", "y = Softmax<axis=2>(a)", "axis 2 is out of range for rank 2");
    expect_refused("a: f32[2,3]", "y = Transpose<perm=[0,0]>(a)", "perm is not a permutation");
    expect_refused("a: f32[2]", "y = Gelu<approximate=\"fast\">(a)",
                   "approximate \"fast\" is not one of: none tanh");
    expect_refused("a: f32[1,1,4]", "y = GlobalLpPool<p=0>(a)", "p is 0, but must be at least 1");
    expect_refused("a: f32[1,1,0]", "y = MaxPool<kernel_shape=[2], pads=[1,1]>(a)",
                   "has only padding to pool");
    expect_refused("a: f32[1,1,0], w: f32[1,1,3]", "y = ConvTranspose(a, w)",
                   "has nothing to spread");
    expect_refused("q: f32[1,3,4,8], k: f32[2,3,5,8]", "y = Attention(q, k, k)", "batch size");
    expect_refused("q: f32[1,3,1,8], m: bool[4,1]", "y = Attention(q, q, q, m)", "heads or rows");
    expect_refused("q: f32[2,3,4,8], k: f32[2,3,0,8], v: f32[2,5,0,8]", "y = Attention(q, k, v)",
                   "differ in their number of heads");
    expect_refused("a: f32[2]", "y = Cast<to=14>(a)", "dtype number 14");
    expect_refused("a: i32[2]", "y = Exp(a)",
                   "input 0 is int32[2], but its dtype must be one of float32");
    expect_refused("a: f32[1,1,4]", "y = MaxPool<kernel_shape=[2], strides=[0]>(a)",
                   "strides holds 0");
    expect_refused("a: f32[1,1,4]", "y = MaxPool<kernel_shape=[5]>(a)",
                   "leave no output along axis 2");
    expect_refused("a: f32[2,3]", "y = Einsum<equation=\"ij->k\">(a)",
                   "'k' comes twice or in no operand");
    expect_refused("a: f32[2,3]", "y = Einsum<equation=\"ij,jk\">(a)",
                   "one term for each of the 1 inputs");
}

static void bad_size_inputs_are_named(void **state) {
    expect_refused("a: f32[6]", "y = Reshape(a, i64[2] {-1, -1})", "cannot be reshaped");
    expect_refused("a: f32[6]", "y = Reshape(a, i64[3] {4294967296, 4294967296, 6})",
                   "cannot be reshaped");
    expect_refused("a: f32[6]", "y = Slice(a, i64[1] {0}, i64[1] {1}, i64[1] {0}, i64[1] {0})",
                   "a step is 0");
    expect_refused("a: f32[6]", "y, z = Split(a, i64[2] {2, 3})", "the pieces add up to 5");
    expect_refused("a: f32[2,3]", "y = ReduceSum(a, i64[2] {1, -1})", "axis 1 is named twice");
    expect_refused("a: f32[2,3]", "y = Squeeze(a, i64[1] {0})", "does not have size 1");
    expect_refused("a: f32[2]", "y = Expand(a, i64[11] {1})", "rank 11 is past the limit");
    expect_refused("a: f32[2]", "y = Pad(a, i64[2] {-2, -1})", "take more than all of axis 0");
    expect_refused("a: f32[2]", "y, i = TopK(a, i64[1] {3})", "k is 3");
    expect_refused("a: f32[2]", "y = Resize(a, _, f32[1] {nan})", "is out of range");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(broadcasting_keeps_symbols),
        TEST(unknown_ranks_and_dtypes_pass_through),
        TEST(shape_computations_carry_symbols),
        TEST(the_exporters_spelling_of_expand_keeps_symbols),
        TEST(a_size_that_may_be_negative_is_not_taken_at_its_word),
        TEST(carried_integers_wrap_and_truncate),
        TEST(slices_to_the_end_keep_symbols),
        TEST(windows_that_keep_the_size_keep_symbols),
        TEST(ceil_mode_starts_no_window_in_the_padding),
        TEST(an_if_has_what_its_branches_agree_on),
        TEST(conflicts_show_both_sides),
        TEST(bad_attributes_are_named),
        TEST(bad_size_inputs_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
