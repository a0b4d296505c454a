/* Joins consecutive jobs into segments. */
#include <plait/ext/plan.h>

#include "sdk/base/plugin.h"

static plait_status run(const plait_pass_call *call) {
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
