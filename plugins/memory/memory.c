/* The plan pass that lets values share memory. */
#include "plugins/memory/place.h"
#include "sdk/base/plugin.h"

static plait_status run(const plait_pass_call *call) {
    const plait_plan_api *plans = host->extension(PLAIT_EXT_PLAN);
    bool in_place = plait_option_bool(call->options, "in_place");
    plans->set_placer(call->plan, in_place ? place_and_overwrite : place_by_lifetime, NULL);
    return PLAIT_OK;
}

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "in_place", "true", "Write a result over an operand that dies with it"),
    {0},
};

static const plait_pass pass = {sizeof pass, .run_on_plan = run};

PLAIT_PLUGIN(.summary = "Lays all values out in one arena, by their lifetimes", .options = options,
             .pass = &pass)
