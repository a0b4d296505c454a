/* Joins consecutive steps into segments. The task kernels of a segment share one parallel region,
 * so threads are woken once for all of them. A run can be cancelled only between segments. */
#include <plait/ext/plan.h>

#include "sdk/base/plugin.h"

static plait_status run(const plait_pass_call *call) {
    const plait_plan_api *plans = host->extension(PLAIT_EXT_PLAN);
    int64_t max_forward = plait_option_int(call->options, "max_forward");
    int64_t max_backward = plait_option_int(call->options, "max_backward");
    const plait_claim *last = NULL;
    int32_t segment = 0;
    int32_t length = 0;
    for (int32_t step = 0; step < plans->step_count(call->plan); step++) {
        const plait_claim *claim = plans->step_claim(call->plan, step);
        if (claim->flags & PLAIT_KERNEL_VIEW) {
            plans->step_set_segment(call->plan, step, segment);
            continue;
        }
        int32_t phase = host->node_phase(claim->node);
        int64_t most = phase == PLAIT_FORWARD ? max_forward : max_backward;
        if (last && (length == most || phase != host->node_phase(last->node) ||
                     (claim->flags | last->flags) & PLAIT_KERNEL_ASYNC)) {
            segment++;
            length = 0;
        }
        plans->step_set_segment(call->plan, step, segment);
        length++;
        last = claim;
    }
    return PLAIT_OK;
}

static const plait_option options[] = {
    PLAIT_OPTION(INT, "max_forward", "0", "Most steps in a forward segment; 0 for no limit",
                 .max = INT32_MAX),
    PLAIT_OPTION(INT, "max_backward", "0", "Most steps in any other segment; 0 for no limit",
                 .max = INT32_MAX),
    {0},
};

static const plait_pass pass = {sizeof pass, .run_on_plan = run};

PLAIT_PLUGIN(.summary = "Runs consecutive steps in one parallel region", .options = options,
             .pass = &pass)
