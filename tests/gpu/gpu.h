/* What the tests of the GPU's plugins share. They run on the stand-ins or on a real GPU, whichever
 * the dynamic loader finds. */
#ifndef PLAIT_TESTS_GPU_H
#define PLAIT_TESTS_GPU_H

#include <dlfcn.h>
#include <string.h>

#include "tests/support/support.h"

/* The GPU's pipeline without its fuser, so that a test pays for no kernel that it is not about. */
#define UNFUSED                                                                                    \
    "gpu; pipeline.passes = infer grad cublas place memory bulk; place.providers = cuda cublas;"   \
    "pipeline.kernels = views cuda cublas optim ops;"

/* One of the stand-in's own functions. On a real GPU the rest of the test is skipped. */
static inline void *from_standin(const char *name) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        skip();
    return function;
}

static inline int64_t calls_of(const char *function) {
    return ((int64_t(*)(const char *))from_standin("standin_calls"))(function);
}

static inline void expect_all_on_gpu(plait_model *model, tensors inputs) {
    const plait_report *ran = report(model, inputs);
    for (int32_t k = 0; k < ran->n_steps; k++) {
        const plait_step_report *step = ran->steps[k];
        if (step->output.device == PLAIT_CPU && strcmp(step->provider, "host") != 0 &&
            strcmp(step->ops[0], "Shape") != 0)
            fail_msg("%s runs %s on the CPU", step->provider, step->ops[0]);
    }
}

/* Nothing is computed on the CPU, and the answers are the reference's, also when replayed. */
static inline void expect_on_gpu(const char *graph, tensors inputs, double tolerance) {
    plait_model *model = parsed(UNFUSED, graph);
    expect_all_on_gpu(model, inputs);
    expect_same_answers(model, parsed("", graph), inputs, tolerance);
}

#endif
