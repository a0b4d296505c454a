/* What the GPU fuser's tests share. Each kernel that they add costs CI three compilations, so they
 * run few graphs, on many sizes and layouts. */
#ifndef PLAIT_TESTS_FUSED_ON_GPU_H
#define PLAIT_TESTS_FUSED_ON_GPU_H

#include "tests/gpu/gpu.h"

#define ON_GPU "pipeline.load=cuda optim; pipeline.kernels=views fuser_gpu ops; "
#define FUSED ON_GPU "pipeline.passes=fuser_gpu memory"

/* As expect_steps, without the host's copies. */
static inline const char *kernels_of(plait_model *model, tensors inputs) {
    const plait_report *plan = report(model, inputs);
    const char *text = "";
    for (int32_t i = 0; i < plan->n_steps; i++) {
        const plait_step_report *step = plan->steps[i];
        if (strcmp(step->provider, "host") == 0)
            continue;
        text = formatted("%s%s%s(", text, *text ? " " : "", step->provider);
        for (int32_t k = 0; step->ops[k]; k++)
            text = formatted("%s%s%s", text, step->ops[k], step->ops[k + 1] ? " " : ")");
    }
    return text;
}

static inline void expect_all_fused(const char *graph, tensors inputs, double tolerance) {
    const char *kernels = kernels_of(parsed(FUSED, graph), inputs);
    if (strstr(kernels, "ops("))
        fail_msg("%s run %s", kernels, graph);
    expect_like_reference(FUSED, graph, inputs, tolerance);
}

static inline void expect_fusion(const char *graph, tensors inputs, const char *kernels,
                                 double tolerance) {
    assert_string_equal(kernels_of(parsed(FUSED, graph), inputs), kernels);
    expect_like_reference(FUSED, graph, inputs, tolerance);
}

static inline int64_t launches_of(const char *graph, tensors inputs) {
    plait_model *model = parsed(FUSED, graph);
    int64_t before = calls_of("cuLaunchKernel");
    run(model, inputs);
    return calls_of("cuLaunchKernel") - before;
}

#endif
