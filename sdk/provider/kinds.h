/* A provider, made of one or more kinds of kernel that each have steps of their own. A kernel lives
 * in an arena, as does all that it refers to, so no kind has anything to release. */
#ifndef PLAIT_SDK_KINDS_H
#define PLAIT_SDK_KINDS_H

#include "sdk/base/arena.h"

/* The steps are those of plait_provider. */
typedef struct plait_kind {
    size_t kernel_bytes, prepared_bytes;
    /* It is offered lone nodes, and all of its plugin's groups. */
    bool (*accepts)(const plait_claim *claim);
    /* Finds the kernel in the claim, zeroed but for its base. */
    plait_status (*compile)(plait_claim *claim);
    plait_status (*prepare)(plait_prepare *call);
    plait_status (*run)(const plait_run *run);
    plait_status (*task)(const plait_run *run, int64_t index, int32_t worker);
} plait_kind;

/* What each kind's kernel starts with. */
typedef struct plait_kernel_base {
    const plait_kind *kind;
    plait_arena arena;
} plait_kernel_base;

/* Defines `provider`, from the plugin's name and pointers to its kinds. A node goes to the first
 * kind that accepts it. */
#define PLAIT_PROVIDER_OF_KINDS(plugin, ...)                                                       \
    static const plait_kind *const kinds[] = {__VA_ARGS__, NULL};                                  \
    static plait_status accept_any(plait_claim *claim) {                                           \
        return plait_kind_for(claim, plugin, kinds) ? PLAIT_OK : PLAIT_DECLINED;                   \
    }                                                                                              \
    static plait_status compile_any(plait_claim *claim) {                                          \
        return plait_kind_compile(claim, plait_kind_for(claim, plugin, kinds));                    \
    }                                                                                              \
    static const plait_provider provider = {.size = sizeof provider,                               \
                                            .accept = accept_any,                                  \
                                            .compile = compile_any,                                \
                                            .prepare = plait_kind_prepare,                         \
                                            .run = plait_kind_run,                                 \
                                            .task = plait_kind_task,                               \
                                            .release = plait_kind_release}

/* ---- For that macro */

const plait_kind *plait_kind_for(const plait_claim *claim, const char *plugin,
                                 const plait_kind *const *kinds);
plait_status plait_kind_compile(plait_claim *claim, const plait_kind *kind);
plait_status plait_kind_prepare(plait_prepare *call);
plait_status plait_kind_run(const plait_run *run);
plait_status plait_kind_task(const plait_run *run, int64_t index, int32_t worker);
void plait_kind_release(void *kernel);

#endif
