/* Which constants are weights, and what --wrt makes of a graph. */
#include "tests/support/support.h"
#include "tools/train/gradients.h"

static void expect_weights(const char *graph, const char *names) {
    PLAIT_SCOPED_ARENA(arena);
    plait_leaves leaves = {0};
    assert_int_equal(plait_find_leaves(&arena, plait_model_graph(parsed("", graph)), &leaves),
                     PLAIT_OK);
    plait_text found = {""};
    for (int32_t i = 0; i < leaves.count; i++)
        if (leaves.at[i].kind == PLAIT_LEAF_WEIGHT)
            plait_text_add(&found, "%s%s", *found.text ? " " : "",
                           host->value_name(leaves.at[i].value));
    assert_string_equal(found.text, names);
}

static void layers_have_weights_but_statistics_are_none(void **state) {
    expect_weights("graph (x: f32[N,2,4,4]) {"
                   "  mean = f32[2,1,1] random  spread = f32[2,1,1] random  w = f32[3,2,1,1] random"
                   "  gain = f32[3] {1}  shift = f32[3] {0}  m = f32[3] {0}  v = f32[3] {1}"
                   "  slope = f32[1] {0.25}  layer_scale = f32[3,1,1] {0}"
                   "  centred = Sub(x, mean)  scaled = Div(centred, spread)  c = Conv(scaled, w)"
                   "  n = BatchNormalization(c, gain, shift, m, v)  p = PRelu(n, slope)"
                   "  y = Mul(p, layer_scale)  return y }",
                   "w gain shift slope layer_scale");
}

static void a_lone_number_is_a_weight_only_as_a_bias(void **state) {
    expect_weights(
        "graph (x: f32[N,T,4]) {"
        "  w = f32[4,1] random  b = f32[1] {0.5}  half = f32[1] {0.5}  one = f32[] {1}"
        "  h = Mul(x, half)  g = Add(h, one)  p = MatMul(g, w)  y = Add(p, b)  return y }",
        "w b");
}

static void a_weight_is_followed_to_where_it_meets_the_data(void **state) {
    expect_weights(
        "graph (ids: i64[N,3]) {"
        "  table = f32[9,4] random  places = f32[8,4] random  a = f32[4,2] {0}"
        "  b = f32[2,4] random  alpha = f32[1] {2}  offset = f32[4] {0}"
        "  e = Gather(table, ids)  p = Slice(places, i64[1] {0}, i64[1] {3})  s = Add(e, p)"
        "  low_rank = MatMul(a, b)  w = Mul(low_rank, alpha)  t = Transpose(w)"
        "  m = MatMul(s, t)  gain = Add(offset, f32[] {1})  y = Mul(m, gain)  return y }",
        "table places a b offset");
}

static void masks_and_tables_of_sines_are_no_weights(void **state) {
    expect_weights("graph (x: f32[N,2,2]) {"
                   "  causal = f32[2,2] {0, -inf, 0, 0}  keep = f32[2,2] {1, 0, 1, 1}"
                   "  open = f32[1,2,2] {0}  cosines = f32[2,2] {1, 1, 0.54, 0.99}"
                   "  waves = f32[2,2] {0, 1, 0.84, 0.54}  learned = f32[2,2] {0, 0, 0.3, -0.2}"
                   "  forget = f32[2] {0, 1}  speeds = f32[2] {1, 0.01}"
                   "  turn = Sin(speeds)  a = Mul(x, turn)  b = Mul(a, cosines)  c = Add(b, waves)"
                   "  d = Add(c, learned)  e = Add(d, forget)  f = Mul(e, keep)  g = Add(f, causal)"
                   "  sloped = f32[2,2] {0, -inf, -0.5, 0}  s = Add(g, sloped)"
                   "  h = Add(s, open)  y = Softmax(h)  return y }",
                   "learned forget");
}

static void a_first_state_and_a_variance_spelled_out_are_no_weights(void **state) {
    expect_weights(
        "graph (x: f32[2,3]) {"
        "  first = f32[2,3] {0}  w = f32[3,3] random  variance = f32[3] {2}"
        "  r = MatMul(first, w)  h = Add(x, r)  safe = Add(variance, f32[] {0.001})"
        "  spread = Sqrt(safe)  factor = Reciprocal(spread)  y = Mul(h, factor)  return y }",
        "w");
}

static plait_model *with_gradients(const char **patterns) {
    plait_config *config = config_with("");
    config->edit = plait_add_gradient_outputs;
    config->edit_arg = patterns;
    return plait_model_parse("graph (x: f32[2]) { \"w[0]\" = f32[2] {3, 4}  k = f32[] {10}"
                             "  p = Mul(x, \"w[0]\")  y = Mul(p, k)  return y, p }",
                             config);
}

static void gradients_follow_the_first_output_and_a_name_is_no_glob(void **state) {
    plait_model *model = kept(with_gradients((const char *[]){"w[0]", "*", "k", NULL}));
    assert_int_equal(plait_model_output_count(model), 4);
    assert_string_equal(plait_model_output_name(model, 2), "w[0]");
    tensors outputs = run(model, INPUTS("f32[2] {1, 2}"));
    expect_close(outputs[0], tensor("f32[2] {30, 80}"), 0);
    expect_close(outputs[1], tensor("f32[2] {30, 40}"), 0);
    expect_close(outputs[2], tensor("f32[2] {10, 20}"), 0);
    expect_close(outputs[3], tensor("f32[] {11}"), 0);

    assert_null(with_gradients((const char *[]){"k*", NULL}));
    expect_error("'k*' matches no weight");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(layers_have_weights_but_statistics_are_none),
        TEST(a_lone_number_is_a_weight_only_as_a_bias),
        TEST(a_weight_is_followed_to_where_it_meets_the_data),
        TEST(masks_and_tables_of_sines_are_no_weights),
        TEST(a_first_state_and_a_variance_spelled_out_are_no_weights),
        TEST(gradients_follow_the_first_output_and_a_name_is_no_glob),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
