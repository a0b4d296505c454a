/* A report of what ran, for people and for programs. */
#ifndef PLAIT_TOOLS_PLAN_H
#define PLAIT_TOOLS_PLAN_H

#include <plait/plait.h>

#include "sdk/base/plugin.h"
#include "tools/json.h"

const char *plait_phase_name(int32_t phase);
/* Its operators in order of first use, with counts, as in "MatMul Add*3 Relu". */
plait_text plait_step_ops(const plait_step_report *step);

/* The name of its result. A value that a pass made has none, and is told by the model's node that
 * the step stands for, as in "(within /layer1/Conv)". */
plait_text plait_step_result(const plait_step_report *step);

/* These hold no times, so two plans are the same if their JSON is. */
json_t *plait_step_json(const plait_step_report *step);
json_t *plait_plan_json(const plait_report *report);

#endif
