/* What the tests of quantised images share. */
#ifndef PLAIT_TESTS_QUANT_IMAGES_H
#define PLAIT_TESTS_QUANT_IMAGES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/support.h"

#define QUANT "pipeline.passes=infer qdq simplify quant memory; pipeline.kernels=views quant ops"

/* The next of a fixed sequence, in which each byte is as likely as any other. */
static inline uint8_t next_byte(void) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return state >> 24;
}

/* Of a type such as "i8[4,3]". */
static inline plait_tensor *random_bytes(const char *type) {
    plait_tensor *bytes = tensor(formatted("%s {0}", type));
    for (int64_t i = 0; i < plait_tensor_count(bytes); i++)
        ((uint8_t *)bytes->data)[i] = next_byte();
    return bytes;
}

/* For a graph's text. */
static inline const char *constant_text(const plait_tensor *bytes) {
    int64_t count = plait_tensor_count(bytes);
    char *list = tensor(formatted("u8[%ld] {0}", (long)(count * sizeof "-128,")))->data,
         *end = list;
    for (int64_t i = 0; i < count; i++)
        end += sprintf(end, i ? ",%d" : "%d", (int)plait_load_int(bytes->dtype, bytes->data, i));
    return formatted("%s {%s}", plait_tensor_text(bytes).text, list);
}

static inline const char *random_constant(const char *type) {
    return constant_text(random_bytes(type));
}

/* Random bytes for each input of a graph that has at most two. */
static inline void fill_inputs(const plait_model *model, const plait_tensor *inputs[2]) {
    for (int32_t i = 0; i < plait_model_input_count(model); i++)
        inputs[i] = random_bytes(plait_type_text(plait_model_input_type(model, i)).text);
}

/* The graph runs as these steps, or else starts on the plugin, and its results are the reference
 * pipeline's, bit for bit, however the work is cut. */
static inline void expect_exact(const char *graph, tensors inputs, const char *steps) {
    plait_model *reference = parsed("", graph), *model = NULL;
    const plait_tensor *seeded[2];
    if (!inputs)
        fill_inputs(reference, seeded);
    inputs = inputs ? inputs : seeded;
    tensors want = run(reference, inputs);
    for (int32_t threads = 1; threads <= 3; threads += 2) {
        plait_config *config = config_with(QUANT);
        config->threads = threads;
        model = kept(plait_model_parse(graph, config));
        tensors got = run(model, inputs);
        for (int32_t i = 0; i < plait_model_output_count(reference); i++)
            expect_close(got[i], want[i], 0);
    }
    if (steps)
        expect_steps(model, inputs, steps);
    else
        assert_string_equal(report(model, inputs)->steps[0]->provider, "quant");
}

#endif
