/* Where a run's time goes: step by step, and summed over steps of one kind. */
#ifndef PLAIT_TOOLS_PROFILE_H
#define PLAIT_TOOLS_PROFILE_H

#include "sdk/base/arena.h"
#include "tools/peak.h"
#include "tools/plan.h"

typedef struct plait_cost {
    int32_t steps;
    double seconds, flops, bytes;
} plait_cost;

/* All the steps that have one provider and the same operators. */
typedef struct plait_step_kind {
    const char *provider;
    plait_text ops;
    plait_cost cost;
} plait_step_kind;

/* Zero is an empty one. */
typedef struct plait_profile {
    plait_arena arena;
    plait_report *report;
    int32_t runs;
    plait_cost *costs;                  /* of each step in the report, with its median time */
    PLAIT_ARRAY(plait_step_kind) kinds; /* the slowest first */
    plait_cost total;
} plait_profile;

/* Runs for about the budget. The caller frees the profile, also after a failure. */
plait_status plait_profile_measure(plait_profile *profile, plait_model *model,
                                   const plait_tensor *const *inputs, double budget_seconds);
void plait_profile_free(plait_profile *profile);

json_t *plait_peak_json(plait_peak peak);
/* The peak, floor_ms, `steps`, and their `summary` by kind. */
json_t *plait_profile_json(const plait_profile *profile, plait_peak peak);

#endif
