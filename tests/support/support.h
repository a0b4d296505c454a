/* What the C tests share. Graphs are written in the text form (docs/graph-text.md).
 *
 * `settings` is laid over the reference pipeline, with a semicolon between two:
 *     "pipeline.passes=infer simplify; simplify.skip=fold"
 * The word "default" in place of the first one selects pipeline.ini instead, and "train" or
 * "gpu" the pipeline of that name.
 *
 * Models, tensors and texts from here last until the test ends. Any failure fails the test. */
#ifndef PLAIT_TESTS_SUPPORT_H
#define PLAIT_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <plait/plait.h>

#include "sdk/base/build.h"

/* For cmocka's list of tests. It also sets `host`, so that a test can use the SDK. */
#define TEST(name) cmocka_unit_test_setup_teardown(name, support_setup, support_teardown)
int support_setup(void **state);
int support_teardown(void **state);

const char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A config with these settings, which the test may change before it loads a model itself. */
plait_config *config_with(const char *settings);
/* Frees the model when the test ends. */
plait_model *kept(plait_model *model);
plait_model *parsed(const char *settings, const char *graph);

/* From "f32[2,2] {1, 2, nan, -inf}", or "f32[2,2] {7}" for all alike. "f32[2,2]" alone gives seeded
 * random numbers: floats from -1 to 1, and integers 0 or 1. In a graph's text, a constant may be
 * written "f32[8,8] random" for the same. */
plait_tensor *tensor(const char *text);

/* Inputs for a model, in its order, as texts for `tensor`. */
typedef const plait_tensor *const *tensors;
#define INPUTS(...) tensors_from((const char *[]){__VA_ARGS__, NULL})
tensors tensors_from(const char *const *texts);

/* In each function from here on, NULL `inputs` are random ones of the model's fixed shapes. */
tensors or_random(const plait_model *model, tensors inputs);
tensors run(plait_model *model, tensors inputs);
const plait_report *report(plait_model *model, tensors inputs);

/* |got - want| <= tolerance * (1 + |want|); NaNs, infinities and integers match exactly. With a
 * tolerance of 0, so do the signs of zeros. */
void expect_close(const plait_tensor *got, const plait_tensor *want, double tolerance);
/* Both run twice, and compare every output with another model's, or the reference pipeline's. */
void expect_same_answers(plait_model *model, plait_model *reference, tensors inputs,
                         double tolerance);
void expect_like_reference(const char *settings, const char *graph, tensors inputs,
                           double tolerance);
/* The graph passes turn `before` into `after`, names aside. */
void expect_rewrite(const char *settings, const char *before, const char *after);
/* The steps that execute, as in "fuser_cpu(Add Relu) host(copy) ops(MatMul)". */
void expect_steps(plait_model *model, tensors inputs, const char *steps);
/* The last error holds this text. */
void expect_error(const char *part);
/* Loading or running fails with an error that holds `part`. */
void expect_refusal(const char *settings, const char *graph, tensors inputs, const char *part);

#endif
