/* One provider for a plugin that has several kinds of kernel, each with steps of its own. Every
 * kernel starts with a pointer to the provider of its kind. */
#ifndef PLAIT_SDK_KINDS_H
#define PLAIT_SDK_KINDS_H

#include "sdk/base/plugin.h"

/* The first kind that accepts the node, or NULL. A group must be the named plugin's. */
const plait_provider *plait_kind_for(plait_claim *claim, const char *plugin,
                                     const plait_provider *const *kinds);

plait_status plait_kind_prepare(plait_prepare *call);
plait_status plait_kind_run(const plait_run *run);
plait_status plait_kind_task(const plait_run *run, int64_t index, int32_t worker);
void plait_kind_release(void *kernel);

/* Defines `provider`, from the plugin's name and pointers to its kinds. */
#define PLAIT_PROVIDER_OF_KINDS(plugin, ...)                                                       \
    static const plait_provider *const kinds[] = {__VA_ARGS__, NULL};                              \
    static plait_status accept_any(plait_claim *claim) {                                           \
        return plait_kind_for(claim, plugin, kinds) ? PLAIT_OK : PLAIT_DECLINED;                   \
    }                                                                                              \
    static plait_status compile_any(plait_claim *claim) {                                          \
        const plait_provider *kind = plait_kind_for(claim, plugin, kinds);                         \
        return kind ? kind->compile(claim) : PLAIT_DECLINED;                                       \
    }                                                                                              \
    static const plait_provider provider = {.size = sizeof provider,                               \
                                            .accept = accept_any,                                  \
                                            .compile = compile_any,                                \
                                            .prepare = plait_kind_prepare,                         \
                                            .run = plait_kind_run,                                 \
                                            .task = plait_kind_task,                               \
                                            .release = plait_kind_release}

#endif
