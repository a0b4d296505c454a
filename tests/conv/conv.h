/* What the tests of the conv plugin share. */
#ifndef PLAIT_TESTS_CONV_H
#define PLAIT_TESTS_CONV_H

#include <string.h>

#include "sdk/base/copy.h"
#include "tests/support/support.h"

#define CONV "pipeline.passes=infer conv memory; pipeline.kernels=views conv ops"
/* Weights and inputs are of size 1, so sums reach some tens, and keep their rounding errors where
 * they cancel. */
#define TOLERANCE 1e-4

/* The same numbers channels-last, with `gap` unused floats after each pixel. */
static inline const plait_tensor *channels_last(const plait_tensor *from, int64_t gap) {
    plait_tensor wider = *from;
    wider.dims[1] += gap;
    plait_set_order(&wider, plait_channels_last(from->rank));
    plait_tensor *to = tensor(formatted("f32[%ld] {nan}", (long)plait_tensor_count(&wider)));
    wider.data = to->data;
    wider.dims[1] -= gap;
    *to = wider;
    plait_copy(to, from);
    return to;
}

/* No convolution or pool is left to the plain kernels, and the results are theirs however the work
 * is cut. Without `inputs`, the graph has at most four. */
static inline void expect_conv_like_reference(const char *graph, tensors inputs) {
    plait_model *reference = parsed("", graph);
    const plait_tensor *seeded[4];
    for (int32_t i = 0; !inputs && i < plait_model_input_count(reference); i++)
        seeded[i] = tensor(plait_type_text(plait_model_input_type(reference, i)).text);
    inputs = inputs ? inputs : seeded;
    tensors want = run(reference, inputs);
    for (int32_t threads = 1; threads <= 3; threads++) {
        plait_config *config = config_with(CONV);
        config->threads = threads;
        plait_model *model = kept(plait_model_parse(graph, config));
        tensors got = run(model, inputs);
        for (int32_t i = 0; i < plait_model_output_count(reference); i++)
            expect_close(got[i], want[i], TOLERANCE);
    }
    const plait_report *steps = report(parsed(CONV, graph), inputs);
    for (int32_t i = 0; i < steps->n_steps; i++) {
        const char *op = steps->steps[i]->ops[0];
        if (strstr(op, "Conv") || strstr(op, "Pool") || strcmp(op, "ReduceMean") == 0)
            assert_string_equal(steps->steps[i]->provider, "conv");
    }
}

#endif
