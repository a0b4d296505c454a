#include "sdk/provider/kinds.h"

#include <string.h>

#include "sdk/base/attr.h"

const plait_kind *plait_kind_for(const plait_claim *claim, const char *plugin,
                                 const plait_kind *const *kinds) {
    if (host->node_body(claim->node) &&
        strcmp(plait_attr_string(claim->node, "provider"), plugin) != 0)
        return NULL;
    while (*kinds && !(*kinds)->accepts(claim))
        kinds++;
    return *kinds;
}

plait_status plait_kind_compile(plait_claim *claim, const plait_kind *kind) {
    if (!kind)
        return PLAIT_DECLINED;
    plait_arena arena = {0};
    plait_kernel_base *base = plait_arena_allocate(&arena, 1, kind->kernel_bytes);
    if (!base)
        return PLAIT_FAILED;
    *base = (plait_kernel_base){kind, arena};
    claim->kernel = base;
    claim->prepared_bytes = kind->prepared_bytes;
    plait_status status = kind->compile(claim);
    if (status != PLAIT_OK) {
        plait_kind_release(base);
        claim->kernel = NULL;
    }
    return status;
}

static const plait_kind *kind_of(const plait_kernel_base *base) {
    return base->kind;
}

plait_status plait_kind_prepare(plait_prepare *call) {
    return kind_of(call->kernel)->prepare(call);
}

plait_status plait_kind_run(const plait_run *run) {
    return kind_of(run->kernel)->run(run);
}

plait_status plait_kind_task(const plait_run *run, int64_t index, int32_t worker) {
    return kind_of(run->kernel)->task(run, index, worker);
}

void plait_kind_release(void *kernel) {
    plait_arena arena = ((plait_kernel_base *)kernel)->arena;
    plait_arena_free(&arena);
}
