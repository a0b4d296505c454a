/* The memory pass and the views provider. */
#include "tests/support/support.h"

#define MEMORY "pipeline.passes=memory"
#define VIEWS "pipeline.kernels=views ops"

static const char CHAIN[] = "graph (x: f32[262144]) {"
                            "  a = Neg(x)  b = Abs(a)  c = Exp(b)  d = Neg(c)  y = Sqrt(b)"
                            "  z = Add(y, d)  return z }";

/* Rounded down, which leaves out the kernels' scratch. */
static size_t arena_mib(const char *settings, const char *graph) {
    expect_like_reference(settings, graph, NULL, 0);
    plait_config *config = config_with(settings);
    config->threads = 1;
    return report(kept(plait_model_parse(graph, config)), NULL)->arena_bytes >> 20;
}

static void without_the_pass_each_value_has_its_own_buffer(void **state) {
    assert_int_equal(arena_mib("", CHAIN), 5);
}

static void values_share_memory_when_their_lives_do_not_overlap(void **state) {
    assert_int_equal(arena_mib(MEMORY "; memory.in_place=false", CHAIN), 3);
}

static void a_result_takes_the_place_of_a_dying_operand(void **state) {
    assert_int_equal(arena_mib(MEMORY, CHAIN), 2);
}

static void an_operand_that_is_also_read_through_a_view_is_not_overwritten(void **state) {
    expect_like_reference(MEMORY "; " VIEWS,
                          "graph (x: f32[9,9]) { a = Exp(x)  t = Transpose(a)  s = Sub(a, t)"
                          "  y = Neg(s)  return y }",
                          NULL, 0);
    expect_like_reference(MEMORY "; " VIEWS,
                          "graph (x: f32[9,9]) { a = Exp(x)  f = Flatten(a)  b = Neg(a)"
                          "  c = Abs(b)  y = Add(c, f)  return y }",
                          NULL, 0);
}

static void views_do_not_run(void **state) {
    const char *graph = "graph (x: f32[4,6]) { t = Transpose(x)  a, b = Split<num_outputs=2>(t)"
                        "  s = Add(a, b)  y = Reshape(s, i64[1] {-1})  return y }";
    expect_steps(parsed(VIEWS, graph), NULL, "ops(Add)");
    expect_like_reference(VIEWS, graph, NULL, 0);
}

static void a_view_that_strides_cannot_show_is_copied_once(void **state) {
    const char *graph = "graph (x: f32[4,6]) { t = Transpose(x)  a = Reshape(t, i64[1] {-1})"
                        "  b = Reshape(t, i64[2] {1, -1})  y = Add(a, b)  return y }";
    expect_steps(parsed(VIEWS, graph), NULL, "host(copy) ops(Add)");
    expect_like_reference(VIEWS, graph, NULL, 0);
}

static void each_value_is_computed_just_before_it_is_read(void **state) {
    const char *graph = "graph (x: f32[262144]) { a = Neg(x)  b = Abs(x)  c = Exp(x)  d = Sin(x)"
                        "  e = Add(a, b)  f = Mul(e, c)  y = Sub(f, d)  return y }";
    expect_steps(parsed(MEMORY, graph), NULL,
                 "ops(Neg) ops(Abs) ops(Add) ops(Exp) ops(Mul) ops(Sin) ops(Sub)");
    assert_int_equal(arena_mib(MEMORY, graph), 2);
    assert_int_equal(arena_mib(MEMORY "; memory.reorder=false", graph), 4);
}

#define TWO_CONVOLUTIONS(rest)                                                                     \
    "graph (x: f32[N,8,H,5]) { a = Conv(x, f32[12,8,1,1] random)"                                  \
    "  b = Conv<pads=[1,1,1,1]>(x, f32[7,8,3,3] random) " rest " }"

static void parts_are_computed_into_their_concat(void **state) {
    const char *graph =
        TWO_CONVOLUTIONS("c = Concat<axis=1>(a, b)  y = Conv(c, f32[1,19,1,1] random)  return y");
    expect_steps(parsed("default", graph), INPUTS("f32[2,8,6,5]"),
                 "conv(Conv) conv(Conv) conv(Conv)");
    expect_steps(parsed("default; memory.concat=false", graph), INPUTS("f32[2,8,6,5]"),
                 "conv(Conv) conv(Conv) ops(Concat) conv(Conv)");
    expect_like_reference("default", graph, INPUTS("f32[2,8,6,5]"), 1e-4);
}

static void a_concat_of_neighbours_lies_in_a_later_one(void **state) {
    const char *graph = TWO_CONVOLUTIONS(
        "c = Concat<axis=1>(a, b)  d = Conv(c, f32[9,19,1,1] random)  e = Concat<axis=1>(b, d)"
        "  f = Conv(e, f32[5,16,1,1] random)  g = Concat<axis=1>(a, b, d, f)"
        "  y = Conv(g, f32[4,33,1,1] random)  return y");
    expect_steps(parsed("default", graph), INPUTS("f32[2,8,6,5]"),
                 "conv(Conv) conv(Conv) conv(Conv) conv(Conv) conv(Conv)");
    expect_like_reference("default", graph, INPUTS("f32[2,8,6,5]"), 1e-4);
}

static void a_concat_leaves_a_later_one_whose_layout_changes(void **state) {
    const char *graph =
        "graph (x: f32[1,2,5,6], d: f32[1,32,5,6]) {"
        "  a = Tile(x, i64[4] {1,2,1,1})  b = Pad(x, i64[8] {0,1,0,0,0,1,0,0})"
        "  c = Concat<axis=1>(a, b)  t = Conv(c, f32[16,8,1,1] random)"
        "  g = Concat<axis=1>(a, b, d)  m = ReduceMax(g)  y = Add(c, m)  return y, t }";
    plait_model *model = parsed("default", graph);
    plait_tensor *d = tensor("f32[1,32,5,6]");
    tensors inputs = (const plait_tensor *[]){tensor("f32[1,2,5,6]"), d, NULL};
    for (int32_t i = 0; i < 4; i++) {
        plait_set_order(d, i % 2 ? plait_channels_last(4) : PLAIT_ROW_MAJOR);
        expect_close(run(model, inputs)[0], run(parsed("", graph), inputs)[0], 0);
    }
}

static void plain_kernels_write_into_a_concat_too(void **state) {
    static const char *const parts[] = {
        "Resize<mode=\"cubic\", axes=[2,3]>(s, _, _, i64[2] {6, 5})",
        "Resize<axes=[2,3]>(s, _, _, i64[2] {6, 5})", "Pad(s, i64[8] {0, 0, 1, 2, 0, 0, 2, 0})"};
    for (int32_t i = 0; i < PLAIT_COUNT(parts); i++) {
        const char *graph =
            formatted(TWO_CONVOLUTIONS("s = Conv<strides=[2,2]>(b, f32[9,7,1,1] random)  p = %s"
                                       "  c = Concat<axis=1>(a, p)"
                                       "  y = Conv(c, f32[1,21,1,1] random)  return y"),
                      parts[i]);
        expect_steps(parsed("default", graph), INPUTS("f32[2,8,6,5]"),
                     formatted("conv(Conv) conv(Conv) ops(%s) conv(Conv) conv(Conv)",
                               i < 2 ? "Resize" : "Pad"));
        expect_like_reference("default", graph, INPUTS("f32[2,8,6,5]"), 1e-4);
    }
}

static void a_part_that_has_other_duties_is_still_right(void **state) {
    static const char *const graphs[] = {
        TWO_CONVOLUTIONS("c = Concat<axis=1>(a, b)  return c, a"),
        TWO_CONVOLUTIONS("c = Concat<axis=1>(a, b, a)  y = Neg(c)  return y"),
        TWO_CONVOLUTIONS("c = Concat<axis=1>(a, x, b)  d = Concat<axis=1>(b, a)"
                         "  e = Concat<axis=1>(c, d)  return e"),
        TWO_CONVOLUTIONS("c = Concat<axis=1>(a, b)  n = Neg(c)  m = Conv(n, f32[12,19,1,1] random)"
                         "  y = Add(m, a)  return y"),
        TWO_CONVOLUTIONS("c = Concat<axis=1>(a, b)  n = Neg(c)  d = Concat<axis=1>(a, b, n)"
                         "  return c, d"),
        TWO_CONVOLUTIONS("c = Concat<axis=1>(a, b)  n = Conv(c, f32[19,19,1,1] random)"
                         "  s = Add(c, n)  d = Concat<axis=1>(s, a, b)  y = Neg(d)  return y"),
        TWO_CONVOLUTIONS("s = Sigmoid(a)  c = Concat<axis=-1>(a, s)  f = Flatten(a)  return c, f"),
    };
    static const char *const shapes[] = {"f32[2,8,6,5]", "f32[1,8,1,5]", "f32[0,8,3,5]"};
    for (int32_t g = 0; g < PLAIT_COUNT(graphs); g++) {
        plait_model *model = parsed("default", graphs[g]);
        for (int32_t i = 0; i < PLAIT_COUNT(shapes); i++) {
            tensors inputs = INPUTS(shapes[i]);
            tensors got = run(model, inputs);
            tensors want = run(parsed("", graphs[g]), inputs);
            for (int32_t k = 0; k < plait_model_output_count(model); k++)
                expect_close(got[k], want[k], 1e-4);
        }
    }
}

static void a_scatter_amends_a_dying_operand_where_it_lies(void **state) {
    const char *scatters[] = {"ScatterND(a, i64[1,1] {3}, f32[1,1] {7})",
                              "ScatterElements(a, i64[1,1] {3}, f32[1,1] {7})"};
    for (int i = 0; i < PLAIT_COUNT(scatters); i++)
        assert_int_equal(arena_mib(MEMORY, formatted("graph (x: f32[262144,1]) { a = Neg(x)"
                                                     "  b = %s  y = Abs(b)  return y }",
                                                     scatters[i])),
                         1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(without_the_pass_each_value_has_its_own_buffer),
        TEST(values_share_memory_when_their_lives_do_not_overlap),
        TEST(a_result_takes_the_place_of_a_dying_operand),
        TEST(an_operand_that_is_also_read_through_a_view_is_not_overwritten),
        TEST(views_do_not_run),
        TEST(a_view_that_strides_cannot_show_is_copied_once),
        TEST(each_value_is_computed_just_before_it_is_read),
        TEST(parts_are_computed_into_their_concat),
        TEST(a_concat_of_neighbours_lies_in_a_later_one),
        TEST(a_concat_leaves_a_later_one_whose_layout_changes),
        TEST(plain_kernels_write_into_a_concat_too),
        TEST(a_part_that_has_other_duties_is_still_right),
        TEST(a_scatter_amends_a_dying_operand_where_it_lies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
