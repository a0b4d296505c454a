/* The trainer from C. tests/python/test_trainer.py checks its numbers at length. */
#include <glob.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/support.h"
#include "tools/save.h"
#include "tools/train/course.h"
#include "tools/train/rows.h"

#define LINE(rows) "graph (x: f32[" rows ",1]) { w = f32[1,1] {2}  y = MatMul(x, w)  return y }"
#define NOISY                                                                                      \
    "graph (x: f32[N,4]) { w = f32[4,6] random  ones = f32[6] {1}  zeros = f32[6] {0}"             \
    "  head = f32[6,5] random  p = MatMul(x, w)  n = BatchNormalization(p, ones, zeros, zeros, "   \
    "ones)"                                                                                        \
    "  d = Dropout(n, f32[] {0.5})  y = MatMul(d, head)  return y }"

static char folder[] = "/tmp/plait-test-XXXXXX";

static const char *path_of(const char *name) {
    return formatted("%s/%s", folder, name);
}

static plait_trainer *trainer_of(const char *graph, const plait_training *how) {
    plait_model *model = parsed("", graph);
    assert_int_equal(plait_save_graph(model, plait_model_graph(model), path_of("model.onnx")),
                     PLAIT_OK);
    plait_trainer *trainer = plait_trainer_load(path_of("model.onnx"), config_with("train"), how);
    assert_non_null(trainer);
    return trainer;
}

static plait_trainer *line_fitter(const char *graph) {
    plait_training how = plait_training_defaults(PLAIT_SGD);
    how.loss = PLAIT_MSE;
    how.learning_rate = 0.125;
    return trainer_of(graph, &how);
}

/* At w = 2 the errors are 1, 2 and 3, so the loss is 14/3 and its gradient 28/3. */
static plait_batch points(void) {
    return (plait_batch){sizeof(plait_batch), INPUTS("f32[3,1] {1, 2, 3}"),
                         tensor("f32[3] {1, 2, 3}")};
}

static const plait_tensor *weight(plait_trainer *trainer, const char *name, const char *type) {
    const plait_tensor *copy = tensor(type);
    assert_int_equal(plait_model_read(plait_trainer_model(trainer), name, copy), PLAIT_OK);
    return copy;
}

static void a_step_is_the_same_in_pieces_of_any_size(void **state) {
    const char *graphs[] = {LINE("N"), LINE("1"), LINE("2"), LINE("5")};
    for (int32_t i = 0; i < PLAIT_COUNT(graphs); i++) {
        plait_trainer *trainer = line_fitter(graphs[i]);
        plait_batch batch = points();
        double loss;
        assert_int_equal(plait_trainer_step(trainer, &batch, &loss), PLAIT_OK);
        assert_float_equal(loss, 14.0 / 3, 1e-6);
        expect_close(weight(trainer, "w", "f32[1,1]"), tensor("f32[1,1] {0.8333333}"), 1e-6);
        plait_trainer_free(trainer);
    }
}

static void a_gradient_can_be_read_and_replaced(void **state) {
    plait_trainer *trainer = line_fitter(LINE("N"));
    plait_batch batch = points();
    const plait_tensor *gradient = tensor("f32[1,1]");
    assert_int_equal(plait_trainer_read_gradient(trainer, "w", gradient), PLAIT_FAILED);
    expect_error("there are no gradients");
    assert_int_equal(plait_trainer_backward(trainer, &batch, 3, &(double){0}), PLAIT_OK);
    assert_int_equal(plait_trainer_read_gradient(trainer, "w", gradient), PLAIT_OK);
    expect_close(gradient, tensor("f32[1,1] {28}"), 1e-6);

    assert_int_equal(plait_trainer_write_gradient(trainer, "w", tensor("f32[1,1] {8}")), PLAIT_OK);
    assert_int_equal(plait_trainer_update(trainer), PLAIT_OK);
    plait_score score;
    assert_int_equal(plait_trainer_evaluate(trainer, &batch, &score), PLAIT_OK);
    assert_true(score.loss == 0 && isnan(score.accuracy) && score.count == 3);
    plait_trainer_free(trainer);
}

static void a_batch_without_data_is_refused(void **state) {
    plait_trainer *trainer = line_fitter(LINE("2"));
    plait_batch batch = points();
    batch.target = tensor("f32[2]");
    assert_int_equal(plait_trainer_step(trainer, &batch, &(double){0}), PLAIT_FAILED);
    expect_error("the target is float32[2], but input 'x' has 3 rows");
    batch.inputs = NULL;
    assert_int_equal(plait_trainer_step(trainer, &batch, &(double){0}), PLAIT_FAILED);
    expect_error("input 'x': it is missing");
    plait_trainer_free(trainer);
}

/* Follows a course of three epochs, of three steps each, until that many steps are taken. */
static const plait_tensor *head_after(int64_t steps, bool resumes) {
    plait_training how = plait_training_defaults(PLAIT_ADAMW);
    how.new_head = 2;
    how.max_norm = 0.5;
    plait_trainer *trainer = trainer_of(NOISY, &how);
    plait_course_plan plan = {.data = path_of("data.npz"),
                              .held_out = 0.25,
                              .epochs = 3,
                              .batch = 6,
                              .schedule = PLAIT_SCHEDULE_COSINE,
                              .checkpoint = path_of("state"),
                              .resumes = resumes};
    plait_course course;
    assert_int_equal(plait_course_start(&course, trainer, &plan), PLAIT_OK);
    while (trainer->steps < steps)
        assert_int_equal(plait_course_advance(&course, &(bool){trainer->steps + 1 == steps}),
                         PLAIT_OK);
    assert_int_equal(course.epochs.count, steps / 3);
    const plait_tensor *head = weight(trainer, "head", "f32[6,2]");
    plait_course_free(&course);
    plait_trainer_free(trainer);
    return head;
}

static void a_course_resumes_exactly_also_before_its_short_batch(void **state) {
    plait_named_tensor arrays[] = {{"x", *tensor("f32[20,4]")}, {"target", *tensor("i64[20]")}};
    assert_int_equal(plait_write_npz(path_of("data.npz"), &(plait_named_tensors){arrays, 2}),
                     PLAIT_OK);
    const plait_tensor *whole = head_after(9, false);
    assert_memory_not_equal(head_after(5, false)->data, whole->data, plait_tensor_bytes(whole));
    expect_close(head_after(9, true), whole, 0);
}

static uint64_t hash_of_word(const char *word) {
    const plait_tensor words = plait_tensor_make(PLAIT_STRING, 1, &(int64_t){1}, &word),
                       *array = &words;
    return plait_dataset_hash(&(plait_dataset){.n_arrays = 1, .arrays = &array});
}

/* Else a run could never resume, since they lie elsewhere each time. */
static void a_checkpoint_knows_strings_by_their_text(void **state) {
    assert_int_equal(hash_of_word("cat"), hash_of_word(formatted("%s", "cat")));
    assert_int_not_equal(hash_of_word("cat"), hash_of_word("dog"));
}

static size_t threads_of_process(void) {
    glob_t tasks;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

static void gathering_large_rows_starts_no_thread(void **state) {
    const plait_tensor *from = tensor("f32[1,100000]"), *to = tensor("f32[1,100000] {0}");
    int usual = omp_get_max_threads();
    size_t before = threads_of_process();
    omp_set_num_threads((int)before + 1);
    plait_gather_rows(to, from, &(int64_t){0});
    omp_set_num_threads(usual);
    assert_in_range(threads_of_process(), 1, before);
    expect_close(to, from, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_checkpoint_knows_strings_by_their_text),
        TEST(gathering_large_rows_starts_no_thread),
        TEST(a_step_is_the_same_in_pieces_of_any_size),
        TEST(a_gradient_can_be_read_and_replaced),
        TEST(a_batch_without_data_is_refused),
        TEST(a_course_resumes_exactly_also_before_its_short_batch),
    };
    if (!mkdtemp(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (chdir(folder) == 0)
        failures += unlink("model.onnx") || unlink("data.npz") || unlink("state") || rmdir(folder);
    return failures;
}
