/* The setting that lets a test's pipeline find probe.so, which meson builds beside the test. */
#ifndef TESTS_HOST_PROBE_H
#define TESTS_HOST_PROBE_H

#include <libgen.h>
#include <stdlib.h>

#include "tests/support/support.h"

static inline const char *with_probe(const char *settings) {
    char *program = realpath("/proc/self/exe", NULL);
    const char *all = formatted("%s; pipeline.plugin_path=%s", settings, dirname(program));
    free(program);
    return all;
}

#endif
