/* The setting that lets a test's pipeline find probe.so, which meson builds beside the test. */
#ifndef TESTS_HOST_PROBE_H
#define TESTS_HOST_PROBE_H

#include <libgen.h>
#include <stdlib.h>

#include "tests/host/probe_counts.h"
#include "tests/support/support.h"

static inline const char *with_probe(const char *settings) {
    char *program = realpath("/proc/self/exe", NULL);
    const char *all = formatted("%s; pipeline.plugin_path=%s", settings, dirname(program));
    free(program);
    return all;
}

/* They start from zero. */
static inline probe_counts *counts_of(plait_model *model) {
    void *state;
    probe_counts *counts = (void *)plait_model_extension(model, "probe", PROBE_COUNTS, &state);
    *counts = (probe_counts){0};
    return counts;
}

#endif
