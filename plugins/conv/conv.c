/* The conv plugin: convolutions and pools in float32, channels-last.
 *
 * The pass (pass.c) groups nodes into chains. The provider compiles a chain (chain.c), plans it for
 * the sizes of the day (plan.c, cut.c), and runs its tasks (task.c) on the kernels in simd/. The
 * gradient of a layer's input is a layer too. That of its weights (filter.c) and the sums of a
 * batch norm (norm.c) have kernels of their own. */
#include <string.h>

#include "plugins/conv/operator.h"
#include "plugins/conv/pass.h"
#include "plugins/conv/providers.h"

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "winograd", "true",
                 "Use Winograd's method for 3x3 and 1-D convolutions where it is faster. It rounds "
                 "differently, and may spread a NaN or an infinity over its tile of results"),
    PLAIT_OPTION(BOOL, "depthwise", "true", "Run depthwise convolutions"),
    PLAIT_OPTION(BOOL, "pools", "true", "Run pools, and means over whole images"),
    PLAIT_OPTION(BOOL, "tails", "true", "Take in the pointwise nodes that follow a layer"),
    PLAIT_OPTION(BOOL, "heads", "true",
                 "Take in the scales, shifts and activations before a 1x1 or a 1-D convolution"),
    PLAIT_OPTION(BOOL, "chains", "true",
                 "Run a depthwise convolution or a pool together with the convolutions around it, "
                 "a few rows at a time"),
    {0},
};

static const plait_provider *provider_for(plait_claim *claim) {
    static const plait_provider *const all[] = {&conv_filter_gradients, &conv_norms, &conv_chains};
    if (host->node_body(claim->node) &&
        strcmp(plait_attr_string(claim->node, "provider"), "conv") != 0)
        return NULL;
    for (int32_t i = 0; i < PLAIT_COUNT(all); i++)
        if (all[i]->accept(claim) == PLAIT_OK)
            return all[i];
    return NULL;
}

static const plait_provider *provider_of(const void *kernel) {
    return *(const plait_provider *const *)kernel;
}

static plait_status accept(plait_claim *claim) {
    return provider_for(claim) ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status compile(plait_claim *claim) {
    const plait_provider *provider = provider_for(claim);
    return provider ? provider->compile(claim) : PLAIT_DECLINED;
}

static plait_status prepare(plait_prepare *call) {
    return provider_of(call->kernel)->prepare(call);
}

static plait_status run(const plait_run *call) {
    return provider_of(call->kernel)->run(call);
}

static plait_status task(const plait_run *call, int64_t index, int32_t worker) {
    return provider_of(call->kernel)->task(call, index, worker);
}

static void release(void *kernel) {
    if (provider_of(kernel)->release)
        provider_of(kernel)->release(kernel);
}

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = conv_group_chains};

static const plait_provider provider = {.size = sizeof provider,
                                        .accept = accept,
                                        .compile = compile,
                                        .prepare = prepare,
                                        .run = run,
                                        .task = task,
                                        .release = release};

PLAIT_PLUGIN(.summary = "Convolutions, pools and their gradients in float32, channels-last",
             .options = options, .pass = &pass, .provider = &provider)
