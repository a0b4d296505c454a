/* A test plugin whose plan pass is wrong: it puts all buffers in one place. */
#include <plait/ext/plan.h>

#include "sdk/base/plugin.h"

static plait_status place(const void *arg, plait_buffer *const *buffers, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        buffers[i]->offset = 0;
    return PLAIT_OK;
}

static plait_status run_on_plan(const plait_pass_call *call) {
    const plait_plan_api *plans = host->extension(PLAIT_EXT_PLAN);
    plans->set_placer(call->plan, place, NULL);
    return PLAIT_OK;
}

static const plait_pass pass = {sizeof pass, .run_on_plan = run_on_plan};

PLAIT_PLUGIN(.summary = "For tests: lets all values share memory", .pass = &pass)
