/* What the tests of the mkldnn plugin share. */
#ifndef PLAIT_TESTS_MKLDNN_CHECK_H
#define PLAIT_TESTS_MKLDNN_CHECK_H

#include <string.h>

#include "tests/support/support.h"

#define DNN                                                                                        \
    "pipeline.passes=infer partition memory; partition.property=mkldnn;"                           \
    "pipeline.kernels=views mkldnn ops"

#define TOLERANCE 2e-5

/* "Conv" from "Conv<group=2>(x, w)". */
static inline const char *op_of(const char *call) {
    return formatted("%.*s", (int)strcspn(call, "<("), call);
}

/* The operators that mkldnn runs, with a bar between two steps. */
static inline const char *dnn_steps(plait_model *model, tensors inputs) {
    const plait_report *ran = report(model, inputs);
    const char *text = "";
    for (int32_t i = 0; i < ran->n_steps; i++) {
        const plait_step_report *step = ran->steps[i];
        for (int32_t j = 0; strcmp(step->provider, "mkldnn") == 0 && step->ops[j]; j++)
            text = formatted("%s%s%s", text, j ? " " : text[0] ? " | " : "", step->ops[j]);
    }
    return text;
}

/* mkldnn runs just these steps, and the answers are the reference's. */
static inline void expect_dnn(const char *graph, tensors inputs, const char *steps) {
    const char *got = dnn_steps(parsed(DNN, graph), inputs);
    if (strcmp(got, steps) != 0)
        fail_msg("mkldnn ran \"%s\", not \"%s\", in %s", got, steps, graph);
    expect_like_reference(DNN, graph, inputs, TOLERANCE);
}

#endif
