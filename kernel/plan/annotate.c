/* What plan passes may read of a plan, and add to it. */
#include "kernel/plan/plan.h"

static int32_t step_count(const plait_plan *plan) {
    return plan->steps.count;
}

static const plait_claim *step_claim(const plait_plan *plan, int32_t index) {
    return &plan->steps.at[index].claim;
}

static void set_placer(plait_plan *plan, plait_place_fn place, const void *arg) {
    plan->place = place;
    plan->place_arg = arg;
}

static void set_segmenter(plait_plan *plan, plait_segment_fn segment, const void *arg) {
    plan->segment = segment;
    plan->segment_arg = arg;
}

const plait_plan_api plan_api = {.size = sizeof plan_api,
                                 .step_count = step_count,
                                 .step_claim = step_claim,
                                 .step_add_in_place = step_add_in_place,
                                 .step_join_in_place = step_join_in_place,
                                 .set_placer = set_placer,
                                 .set_segmenter = set_segmenter};
