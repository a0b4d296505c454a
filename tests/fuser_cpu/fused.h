/* What the fuser's tests share. */
#ifndef PLAIT_TESTS_FUSED_H
#define PLAIT_TESTS_FUSED_H

#include <string.h>

#include "tests/support/support.h"

#define FUSED "pipeline.passes=fuser_cpu; fuser_cpu.compiler=tcc"
#define FUSED_BY_CC "pipeline.passes=fuser_cpu; fuser_cpu.compiler=cc"

/* Every step is the fuser's, and the answers are the reference's. */
static inline void expect_all_fused(const char *graph, tensors inputs, double tolerance) {
    const plait_report *plan = report(parsed(FUSED, graph), inputs);
    for (int32_t i = 0; i < plan->n_steps; i++)
        if (strcmp(plan->steps[i]->provider, "fuser_cpu") != 0)
            fail_msg("%s runs %s in %s", plan->steps[i]->provider, plan->steps[i]->ops[0], graph);
    expect_like_reference(FUSED, graph, inputs, tolerance);
}

static inline void expect_tiers_agree(const char *graph, tensors inputs) {
    plait_model *quick = parsed(FUSED, graph);
    plait_model *tuned = parsed(FUSED_BY_CC, graph);
    assert_string_equal(report(tuned, inputs)->steps[0]->provider, "fuser_cpu");
    tensors want = run(quick, inputs);
    tensors got = run(tuned, inputs);
    for (int32_t k = 0; k < plait_model_output_count(quick); k++)
        expect_close(got[k], want[k], 0);
}

#endif
