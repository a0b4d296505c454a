#include "tests/support/support.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/base/arena.h"

enum { MOST_SETTINGS = 32 };

/* cmocka leaves a failing test by longjmp, so what a test holds is kept here. */
static plait_arena arena;
static PLAIT_ARRAY(plait_model *) models;
static PLAIT_ARRAY(void *) allocations;
static int tensors_made;

int support_setup(void **state) {
    host = plait_host_table();
    tensors_made = 0;
    return 0;
}

int support_teardown(void **state) {
    for (int32_t i = 0; i < models.count; i++)
        plait_model_free(models.at[i]);
    for (int32_t i = 0; i < allocations.count; i++)
        plait_free(allocations.at[i]);
    memset(&models, 0, sizeof models);
    memset(&allocations, 0, sizeof allocations);
    plait_arena_free(&arena);
    return 0;
}

static void *present(void *result) {
    if (!result) {
        fail_msg("%s", plait_last_error());
        abort(); /* not reached: it tells the analyser what cmocka's header does not */
    }
    return result;
}

static void *owned(void *memory) {
    assert_int_equal(PLAIT_PUSH(&arena, allocations, present(memory)), PLAIT_OK);
    return memory;
}

const char *formatted(const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    assert_true(length >= 0);
    const char *kept_text = plait_arena_string(&arena, text);
    free(text);
    return present((void *)kept_text);
}

plait_config *config_with(const char *settings) {
    const char **list = present(PLAIT_NEW(&arena, const char *, MOST_SETTINGS + 1));
    plait_config *config = present(PLAIT_NEW(&arena, plait_config, 1));
    *config = (plait_config){.size = sizeof *config, .pipeline = "reference", .settings = list};
    char *rest = present(plait_arena_string(&arena, settings ? settings : ""));
    for (char *next; (next = strsep(&rest, ";"));) {
        next += strspn(next, " ");
        assert_true(list < config->settings + MOST_SETTINGS);
        if (strcmp(next, "default") == 0)
            config->pipeline = "pipeline";
        else if (strcmp(next, "train") == 0 || strcmp(next, "gpu") == 0)
            config->pipeline = next;
        else if (*next)
            *list++ = next;
    }
    return config;
}

plait_model *kept(plait_model *model) {
    assert_int_equal(PLAIT_PUSH(&arena, models, present(model)), PLAIT_OK);
    return model;
}

plait_model *parsed(const char *settings, const char *graph) {
    return kept(plait_model_parse(graph, config_with(settings)));
}

/* The graph's parser reads it. Its random numbers depend on the text that follows them. */
plait_tensor *tensor(const char *text) {
    const char *graph = formatted("graph () { return %s %s } # %d", text,
                                  strchr(text, '{') ? "" : "random", tensors_made++);
    plait_model *model = present(plait_model_parse(graph, config_with("")));
    const plait_tensor *constant =
        host->value_constant(host->graph_output(plait_model_graph(model), 0));
    plait_tensor *copy = present(plait_arena_copy(&arena, constant, 1, sizeof *copy));
    copy->data = owned(host->allocate(plait_tensor_bytes(copy)));
    memcpy(copy->data, constant->data, plait_tensor_bytes(copy));
    plait_model_free(model);
    return copy;
}

tensors tensors_from(const char *const *texts) {
    PLAIT_ARRAY(const plait_tensor *) list = {0};
    for (; *texts; texts++) {
        const plait_tensor *made = tensor(*texts);
        assert_int_equal(PLAIT_PUSH(&arena, list, made), PLAIT_OK);
    }
    return list.at;
}

tensors or_random(const plait_model *model, tensors inputs) {
    if (inputs)
        return inputs;
    int32_t count = plait_model_input_count(model);
    const plait_tensor **made = present(PLAIT_NEW(&arena, const plait_tensor *, count));
    for (int32_t i = 0; i < count; i++)
        made[i] = tensor(plait_type_text(plait_model_input_type(model, i)).text);
    return made;
}

/* NULL if the run fails. */
static tensors try_run(plait_model *model, tensors inputs) {
    int32_t count = plait_model_output_count(model);
    plait_tensor **outputs = present(PLAIT_NEW(&arena, plait_tensor *, count));
    for (int32_t i = 0; i < count; i++)
        outputs[i] = present(PLAIT_NEW(&arena, plait_tensor, 1));
    plait_call call = {sizeof call, or_random(model, inputs), outputs};
    if (plait_model_run(model, &call) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0; i < count; i++)
        owned(outputs[i]->data);
    return (tensors)outputs;
}

tensors run(plait_model *model, tensors inputs) {
    return present((void *)try_run(model, inputs));
}

const plait_report *report(plait_model *model, tensors inputs) {
    return owned(plait_model_report(model, or_random(model, inputs)));
}

static bool is_close(double got, double want, double tolerance) {
    if (isnan(want) || isnan(got))
        return isnan(want) && isnan(got);
    if (tolerance == 0 || isinf(want))
        return got == want && !signbit(got) == !signbit(want);
    return fabs(got - want) <= tolerance * (1 + fabs(want));
}

void expect_close(const plait_tensor *got, const plait_tensor *want, double tolerance) {
    assert_string_equal(plait_tensor_text(got).text, plait_tensor_text(want).text);
    plait_dtype dtype = want->dtype;
    for (int64_t i = 0; i < plait_tensor_count(want); i++) {
        double a = plait_load_double(dtype, got->data, i);
        double b = plait_load_double(dtype, want->data, i);
        if (plait_is_float(dtype)
                ? !is_close(a, b, tolerance)
                : plait_load_int(dtype, got->data, i) != plait_load_int(dtype, want->data, i))
            fail_msg("element %" PRId64 " of %s is %.17g, not %.17g", i,
                     plait_tensor_text(want).text, a, b);
    }
}

void expect_same_answers(plait_model *model, plait_model *reference, tensors inputs,
                         double tolerance) {
    inputs = or_random(model, inputs);
    tensors want = run(reference, inputs);
    for (int round = 0; round < 2; round++) {
        tensors got = run(model, inputs);
        for (int32_t i = 0; i < plait_model_output_count(model); i++)
            expect_close(got[i], want[i], tolerance);
    }
}

void expect_like_reference(const char *settings, const char *graph, tensors inputs,
                           double tolerance) {
    expect_same_answers(parsed(settings, graph), parsed("", graph), inputs, tolerance);
}

void expect_rewrite(const char *settings, const char *before, const char *after) {
    const char *got =
        owned(plait_model_print_optimised(parsed(settings, before), NULL, PLAIT_PRINT_NUMBERED));
    const char *want =
        owned(plait_graph_print(plait_model_graph(parsed("", after)), PLAIT_PRINT_NUMBERED));
    if (strcmp(got, want) != 0)
        fail_msg("the passes gave\n%sand not\n%s", got, want);
}

void expect_steps(plait_model *model, tensors inputs, const char *steps) {
    const plait_report *ran = report(model, inputs);
    const char *text = "";
    for (int32_t k = 0; k < ran->n_steps; k++) {
        const plait_step_report *step = ran->steps[k];
        text = formatted("%s%s%s(", text, k ? " " : "", step->provider);
        for (const char *const *op = step->ops; *op; op++)
            text = formatted("%s%s%s", text, *op, op[1] ? " " : ")");
    }
    assert_string_equal(text, steps);
}

void expect_error(const char *part) {
    if (!strstr(plait_last_error(), part))
        fail_msg("the error \"%s\" lacks \"%s\"", plait_last_error(), part);
}

void expect_refusal(const char *settings, const char *graph, tensors inputs, const char *part) {
    plait_model *model = plait_model_parse(graph, config_with(settings));
    if (model && try_run(kept(model), inputs))
        fail_msg("it ran, and should have been refused with \"%s\"", part);
    expect_error(part);
}
