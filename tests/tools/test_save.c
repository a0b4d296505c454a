/* Saving a model's file with new weights. tests/python/test_onnx_writer.py has ONNX's own tools
 * judge the files. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/support.h"
#include "tools/save.h"

#define LAYER                                                                                      \
    "graph (x: f32[N,2]) { w = f32[2,2] {1, 2, 3, 4}  p = MatMul(x, w)  y = Mul(p, w)  return y }"

static char folder[] = "/tmp/plait-test-XXXXXX";

static const char *path_of(const char *name) {
    return formatted("%s/%s", folder, name);
}

static int files_in_folder(bool removes) {
    int count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        count +=
            entry->d_type == DT_REG && (!removes || !unlinkat(dirfd(listing), entry->d_name, 0));
    if (listing)
        closedir(listing);
    return count;
}

static plait_model *loaded(const plait_config *config) {
    plait_model *model = kept(plait_model_load(path_of("model.onnx"), config));
    assert_non_null(model);
    return model;
}

static void write_source(const char *settings, const char *graph) {
    files_in_folder(true);
    plait_model *model = parsed(settings, graph);
    assert_int_equal(plait_save_graph(model, plait_model_graph(model), path_of("model.onnx")),
                     PLAIT_OK);
}

static plait_status save(plait_model *model, const char *name, const char *numbers) {
    plait_named_tensor weight = {name, *tensor(numbers)};
    return plait_save_weights(model, &(plait_named_tensors){&weight, 1}, path_of("model.onnx"));
}

static void expect_saved_answer(const char *input, const char *wanted) {
    expect_close(run(loaded(config_with("")), INPUTS(input))[0], tensor(wanted), 0);
}

static void the_source_can_be_saved_over_again_and_again(void **state) {
    write_source("", LAYER);
    plait_model *model = loaded(config_with(""));
    assert_int_equal(save(model, "w", "f32[2,2] {1}"), PLAIT_OK);
    expect_saved_answer("f32[2,2] {1}", "f32[2,2] {2}");
    assert_int_equal(save(model, "w", "f32[2,2] {3}"), PLAIT_OK);
    expect_saved_answer("f32[2,2] {1}", "f32[2,2] {18}");
    expect_close(run(model, INPUTS("f32[2,2] {1}"))[0], tensor("f32[2,2] {4, 12, 12, 24}"), 0);
    assert_int_equal(files_in_folder(false), 1);
}

static void external_data_is_read_as_it_was_when_the_model_was_loaded(void **state) {
    const char *beside = "onnx.largest_file_mb=0";
    write_source(beside, "graph (x: f32[500]) { a = f32[500] {1}  b = f32[500] {2}"
                         "  s = Add(x, a)  y = Add(s, b)  return y }");
    plait_model *model = loaded(config_with(beside));
    assert_int_equal(save(model, "b", "f32[500] {7}"), PLAIT_OK);
    expect_saved_answer("f32[500] {0}", "f32[500] {8}");
    assert_int_equal(save(model, "a", "f32[500] {3}"), PLAIT_OK);
    expect_saved_answer("f32[500] {0}", "f32[500] {5}");
    assert_int_equal(files_in_folder(false), 2);
}

static plait_status part_the_weight(void *arg, plait_graph *graph) {
    plait_value *own = host->graph_add_constant(graph, "own", tensor("f32[2,2]"), PLAIT_DATA_COPY);
    return host->node_set_input(host->graph_last(graph), 1, own);
}

static void a_weight_that_was_parted_from_another_is_added(void **state) {
    write_source("", LAYER);
    plait_config *config = config_with("");
    config->edit = part_the_weight;
    assert_int_equal(save(loaded(config), "own", "f32[2,2] {10}"), PLAIT_OK);
    expect_saved_answer("f32[2,2] {1}", "f32[2,2] {40, 60, 40, 60}");
}

static void a_weight_takes_the_place_of_an_identity(void **state) {
    write_source("", "graph (x: f32[1]) { a = f32[1] {1}  b = Identity(a)  s = Add(x, a)"
                     "  y = Add(s, b)  return y }");
    assert_int_equal(save(loaded(config_with("")), "b", "f32[1] {5}"), PLAIT_OK);
    expect_saved_answer("f32[1] {0}", "f32[1] {6}");
}

static plait_status widen_the_weight(void *arg, plait_graph *graph) {
    plait_node *product = host->graph_first(graph);
    plait_value *w = host->graph_add_constant(graph, "w", tensor("f32[2,3]"), PLAIT_DATA_COPY);
    return host->node_set_input(product, 1, w);
}

static void declared_sizes_follow_a_resized_weight(void **state) {
    write_source("", "graph (x: f32[N,2]) { w = f32[2,1] {1}  y = MatMul(x, w)  return y }");
    plait_config *config = config_with("");
    config->edit = widen_the_weight;
    assert_int_equal(save(loaded(config), "w", "f32[2,3] {2}"), PLAIT_OK);
    expect_saved_answer("f32[1,2] {1}", "f32[1,3] {4}");

    size_t length;
    PLAIT_SCOPED_ARENA(arena);
    const char *bytes = plait_read_file(&arena, path_of("model.onnx"), &length);
    const char dims[] = "\n\3\x12\1N\n\2\b\3"; /* the shape [N, 3] */
    assert_non_null(memmem(bytes, length, dims, sizeof dims - 1));
}

static void a_refusal_leaves_the_file_as_it_was(void **state) {
    write_source("", LAYER);
    plait_model *model = loaded(config_with(""));
    assert_int_equal(save(model, "v", "f32[2,2]"), PLAIT_FAILED);
    expect_error("model.onnx: the file has no weight named 'v'");
    assert_int_equal(save(model, "w", "f64[2,2]"), PLAIT_FAILED);
    expect_error("the weight 'w': it is float32, and cannot become float64");
    assert_int_equal(plait_save_graph(model, plait_model_graph(model), folder), PLAIT_FAILED);
    expect_error("not a regular file");
    assert_int_equal(plait_write_text(path_of("no/such"), ""), PLAIT_FAILED);
    expect_error("No such file");
    expect_saved_answer("f32[2,2] {1}", "f32[2,2] {4, 12, 12, 24}");
    assert_int_equal(files_in_folder(false), 1);
}

static void a_file_that_is_given_up_leaves_nothing(void **state) {
    files_in_folder(true);
    plait_new_file file = {0};
    assert_int_equal(plait_file_start(&file, path_of("text")), PLAIT_OK);
    assert_int_equal(plait_file_write(&file, "half", 4), PLAIT_OK);
    assert_int_equal(plait_file_finish(&file, PLAIT_FAILED), PLAIT_FAILED);
    assert_int_equal(files_in_folder(false), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_source_can_be_saved_over_again_and_again),
        TEST(external_data_is_read_as_it_was_when_the_model_was_loaded),
        TEST(a_weight_that_was_parted_from_another_is_added),
        TEST(a_weight_takes_the_place_of_an_identity),
        TEST(declared_sizes_follow_a_resized_weight),
        TEST(a_refusal_leaves_the_file_as_it_was),
        TEST(a_file_that_is_given_up_leaves_nothing),
    };
    if (!mkdtemp(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    files_in_folder(true);
    rmdir(folder);
    return failures;
}
