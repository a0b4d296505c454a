/* NVIDIA's libraries as a provider: products through cuBLASLt, and convolutions and pools through
 * cuDNN. This file finds the kind of kernel for a node, and hands each step on to it. */
#include "plugins/cublas/cublas.h"

#include <plait/ext/placement.h>
#include <string.h>

#include "plugins/cublas/lt.h"
#ifdef PLAIT_HAS_CUDNN
#include "plugins/cublas/dnn.h"
#endif

static const kernel_kind *const kinds[] = {
    &product_kind,
#ifdef PLAIT_HAS_CUDNN
    &convolution_kind,
    &pool_kind,
#endif
};

typedef struct {
    const kernel_kind *kind;
    library_state *state;
} kernel;

static bool find_gpu(library_state *state, const plait_node *node) {
    if (!state->gpu && (state->gpu = plait_gpu_of(host->node_graph(node))))
        state->gpu_at_stop = *state->gpu;
    return state->gpu;
}

const kernel_kind *kind_for(library_state *state, const plait_node *node) {
    if (!find_gpu(state, node) || !plait_gpu_may_take(state->gpu, node))
        return NULL;
    for (int32_t i = 0; i < PLAIT_COUNT(kinds); i++)
        if (kinds[i]->takes(state, node))
            return kinds[i];
    return NULL;
}

static int32_t device_for(void *plugin, const plait_node *node) {
    library_state *state = plugin;
    return kind_for(state, node) ? state->gpu->device : PLAIT_DEVICE_UNKNOWN;
}

/* ---- The provider */

static plait_status accept(plait_claim *claim) {
    library_state *state = claim->plugin;
    if (!kind_for(state, claim->node))
        return PLAIT_DECLINED;
    claim->device = state->gpu->device;
    claim->flags = PLAIT_KERNEL_REPLAYS;
    return PLAIT_OK;
}

static plait_status compile(plait_claim *claim) {
    library_state *state = claim->plugin;
    PLAIT_ON_GPU(state->gpu);
    kernel *k = claim->kernel = host->graph_allocate(host->node_graph(claim->node), sizeof *k);
    if (!k)
        return PLAIT_FAILED;
    *k = (kernel){kind_for(state, claim->node), state};
    return k->kind ? k->kind->compile(state, claim) : PLAIT_DECLINED;
}

static plait_status prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    PLAIT_ON_GPU(k->state->gpu);
    return k->kind->prepare(k->state, call);
}

static plait_status run(const plait_run *call) {
    const kernel *k = call->kernel;
    PLAIT_ON_GPU(k->state->gpu);
    return k->kind->run(k->state, call) == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}

static void release_prepared(void *compiled, void *prepared) {
    ((const kernel *)compiled)->kind->release_prepared(prepared);
}

static const plait_provider provider = {
    .size = sizeof provider,
    .accept = accept,
    .compile = compile,
    .prepare = prepare,
    .run = run,
    .release_prepared = release_prepared,
};

/* ---- The plugin */

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "tf32", "false",
                 "Let both libraries round float32 operands to 11 bits, for the tensor cores"),
    PLAIT_OPTION(BOOL, "cudnn", "true", "Run convolutions and pools, if cuDNN is installed"),
    PLAIT_OPTION(INT, "workspace_megabytes", "32", "The most workspace that a kernel should take",
                 .max = 1 << 20),
    {0},
};

static plait_status start(const plait_options *given, void **plugin) {
    library_state *state = *plugin = host->allocate(sizeof *state);
    if (!state)
        return PLAIT_FAILED;
    *state = (library_state){.allows_tf32 = plait_option_bool(given, "tf32"),
                             .uses_cudnn = plait_option_bool(given, "cudnn"),
                             .most_workspace =
                                 (size_t)plait_option_int(given, "workspace_megabytes") << 20,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    return PLAIT_OK;
}

static void stop(void *plugin) {
    library_state *state = plugin;
    if (state->gpu) {
        PLAIT_ON_GPU(&state->gpu_at_stop);
        lt_close(state);
#ifdef PLAIT_HAS_CUDNN
        dnn_close(state);
#endif
    }
    host->free(state);
}

static const void *extension(const char *id) {
    static const plait_placement placement = {sizeof placement, device_for};
    return strcmp(id, PLAIT_EXT_PLACEMENT) == 0 ? &placement : NULL;
}

PLAIT_PLUGIN(.summary = "Products through cuBLASLt, and convolutions and pools through cuDNN",
             .options = options, .start = start, .stop = stop, .pass = &cublas_pass,
             .provider = &provider, .extension = extension)
