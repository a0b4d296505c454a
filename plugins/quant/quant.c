/* The quant plugin: the kernels of quantised models, and a pass that groups each with its tail.
 * dynamic.c quantises, product/ multiplies matrices, and image/ has convolutions and pools. */
#include <string.h>

#include "plugins/quant/parts.h"
#include "sdk/base/attr.h"

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "tails", "true",
                 "Apply the pointwise nodes after a product to each tile while it is in cache"),
    {0},
};

static const plait_provider *const providers[] = {&quant_images, &quant_dynamic, &quant_products};
static plait_status (*const passes[])(const plait_pass_call *call) = {group_images, group_products};

static plait_status run_on_graph(const plait_pass_call *call) {
    plait_status result = PLAIT_UNCHANGED;
    for (int32_t i = 0; i < PLAIT_COUNT(passes); i++) {
        plait_status status = passes[i](call);
        PLAIT_TRY(status);
        if (status == PLAIT_OK)
            result = PLAIT_OK;
    }
    return result;
}

static const plait_provider *provider_for(plait_claim *claim) {
    if (host->node_body(claim->node) &&
        strcmp(plait_attr_string(claim->node, "provider"), "quant") != 0)
        return NULL;
    for (int32_t i = 0; i < PLAIT_COUNT(providers); i++)
        if (providers[i]->accept(claim) == PLAIT_OK)
            return providers[i];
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

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = run_on_graph};

static const plait_provider provider = {.size = sizeof provider,
                                        .accept = accept,
                                        .compile = compile,
                                        .prepare = prepare,
                                        .run = run,
                                        .task = task,
                                        .release = release};

PLAIT_PLUGIN(.summary = "Integer and low-bit kernels for quantised models, and their tails",
             .options = options, .pass = &pass, .provider = &provider)
