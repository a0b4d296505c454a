/* What a caller may get wrong in a run: the error names it, and the model still works. */
#include "tests/host/sampler.h"

static void expect_refused(plait_model *model, const plait_tensor *input, const char *error) {
    assert_int_equal(run_once(model, &input, &(plait_tensor){0}), PLAIT_FAILED);
    expect_error(error);
}

static void an_unsound_input_is_refused(void **state) {
    plait_model *model = parsed("", "graph (x: f32[2]) { y = Neg(x)  return y }");
    const plait_tensor *sound = tensor("f32[2] {1, 2}");
    plait_tensor unsized = *sound, elsewhere = *sound, absent = *sound, shifted = *sound;
    unsized.size = 0;
    elsewhere.device = 7;
    absent.data = NULL;
    shifted.data = (char *)tensor("f32[3]")->data + 2;
    expect_refused(model, NULL, "input 'x' is missing");
    expect_refused(model, &unsized, "input 'x': its `size` is not set");
    expect_refused(model, &elsewhere, "input 'x': its device does not exist");
    expect_refused(model, &absent, "input 'x': it has no data");
    expect_refused(model, &shifted, "input 'x': its data is not aligned for float32");
    expect_close(run(model, &sound)[0], tensor("f32[2] {-1, -2}"), 0);
}

static void a_call_needs_its_size_and_its_outputs(void **state) {
    plait_model *model = parsed("", "graph (x: f32[2]) { y = Neg(x)  return y }");
    plait_tensor *y = tensor("f32[2]");
    const plait_call calls[] = {{0, INPUTS("f32[2]"), &y}, {sizeof *calls, INPUTS("f32[2]")}};
    for (int32_t i = 0; i < PLAIT_COUNT(calls); i++) {
        assert_int_equal(plait_model_run(model, &calls[i]), PLAIT_FAILED);
        expect_error("the call has no outputs, or its `size` is not set");
    }
}

static void expect_list_refused(plait_model *model, const plait_list *list, const char *error) {
    plait_tensor input = plait_tensor_make(PLAIT_LIST, 0, NULL, (void *)&list);
    expect_refused(model, &input, error);
}

static void an_unsound_sequence_is_refused_by_its_item(void **state) {
    plait_model *model =
        parsed("", "graph (s: sequence f32[?,?]) { y = SequenceAt(s, i64[] {1})  return y }");
    const plait_tensor *sound = tensor("f32[2,2] {1, 2, 3, 4}");
    plait_tensor absent = *sound, transposed = *sound;
    absent.data = NULL;
    transposed.strides[0] = 1;
    transposed.strides[1] = 2;
    const struct {
        const plait_tensor *item;
        const char *error;
    } cases[] = {{NULL, "input 's': item 1 is missing"},
                 {&absent, "item 1: it has no data"},
                 {tensor("f32[4]"), "item 1 is float32[4], but the model takes float32[?,?]"},
                 {&transposed, "item 1 is not row-major"}};
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++)
        expect_list_refused(model, &(plait_list){2, (const plait_tensor *[]){sound, cases[i].item}},
                            cases[i].error);
    expect_list_refused(model, NULL, "it points to no list");
    expect_list_refused(model, &(plait_list){2}, "it points to no list");
    expect_list_refused(model, &(plait_list){-1, &sound}, "it points to no list");
}

static void an_optional_holds_one_item_at_most(void **state) {
    plait_model *model =
        parsed("", "graph (o: optional f32[?]) { y = OptionalHasElement(o)  return y }");
    expect_list_refused(model, &(plait_list){2, INPUTS("f32[1]", "f32[1]")},
                        "it is an optional, but has 2 items");
}

static void a_node_that_no_provider_takes_is_refused_with_its_types(void **state) {
    expect_refusal("pipeline.load=ops; pipeline.kernels=views",
                   "graph (x: f32[2], n: i64[2]) { y = Pow(x, n)  return y }", NULL,
                   "no provider in 'kernels' runs it on float32[2] int64[2]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_unsound_input_is_refused),
        TEST(a_call_needs_its_size_and_its_outputs),
        TEST(an_unsound_sequence_is_refused_by_its_item),
        TEST(an_optional_holds_one_item_at_most),
        TEST(a_node_that_no_provider_takes_is_refused_with_its_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
