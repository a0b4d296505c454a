#include "sdk/group/kinds.h"

#include <string.h>

#include "sdk/base/attr.h"

const plait_provider *plait_kind_for(plait_claim *claim, const char *plugin,
                                     const plait_provider *const *kinds) {
    if (host->node_body(claim->node) &&
        strcmp(plait_attr_string(claim->node, "provider"), plugin) != 0)
        return NULL;
    while (*kinds && (*kinds)->accept(claim) != PLAIT_OK)
        kinds++;
    return *kinds;
}

static const plait_provider *kind_of(const void *kernel) {
    return *(const plait_provider *const *)kernel;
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
    if (kind_of(kernel)->release)
        kind_of(kernel)->release(kernel);
}
