/* Kernels from oneDNN. An operator (operator.h) poses a node as a problem (problem.h), the cache
 * finds a primitive that solves it, and the base handler (kernel.h) binds and runs that. The
 * property (chain.h) gathers the nodes that can be post-ops, and the pass (pairs.h) gives a forward
 * node the outputs that its backward one needs. */
#include <string.h>

#include "plugins/mkldnn/kernel.h"
#include "plugins/mkldnn/pairs.h"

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

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = dnn_pair_nodes};

static const plait_op *const op_tables[] = {dnn_paired_ops, NULL};

static const plait_option options[] = {
    PLAIT_OPTION(INT, "cache", "256",
                 "How many primitives a model keeps for sizes that may return. With 0, each run "
                 "makes its own",
                 .max = 65536),
    {0},
};

PLAIT_PLUGIN(
        .summary =
            "Convolutions, products, pools and normalisations from oneDNN, forward and backward",
        .options = options, .start = start, .stop = stop, .op_tables = op_tables, .pass = &pass,
        .provider = &provider, .extension = extension)
