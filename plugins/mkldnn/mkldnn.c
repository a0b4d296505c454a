/* Kernels from oneDNN. An operator (operator.h) poses a node as a problem (problem.h), the cache
 * finds a primitive that solves it, and the base handler (kernel.h) binds and runs that. The
 * property (chain.h) gathers the nodes that can be post-ops. */
#include <string.h>

#include "plugins/mkldnn/kernel.h"

static plait_status start(const plait_options *options, void **state) {
    *state = dnn_cache_create((int32_t)plait_option_int(options, "cache"));
    return *state ? PLAIT_OK : PLAIT_FAILED;
}

static void stop(void *state) {
    dnn_cache_destroy(state);
}

static const void *extension(const char *id) {
    return strcmp(id, PLAIT_EXT_PROPERTY) == 0 ? &dnn_property : NULL;
}

static const plait_provider provider = {
    .size = sizeof provider,
    .accept = dnn_accept,
    .compile = dnn_compile,
    .prepare = dnn_prepare,
    .run = dnn_run,
    .release_prepared = dnn_release_prepared,
    .release = dnn_release,
};

static const plait_option options[] = {
    PLAIT_OPTION(INT, "cache", "256", "How many primitives a model keeps for sizes that may return",
                 .min = 1, .max = 65536),
    {0},
};

PLAIT_PLUGIN(.summary = "Convolutions, products, pools and normalisations from oneDNN",
             .options = options, .start = start, .stop = stop, .provider = &provider,
             .extension = extension)
