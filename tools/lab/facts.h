/* What is known of one model under one pipeline, as the JSON that programs and pages read. */
#ifndef PLAIT_TOOLS_LAB_FACTS_H
#define PLAIT_TOOLS_LAB_FACTS_H

#include "tools/lab/interval.h"
#include "tools/pass_log.h"

/* threads, passes, arena_bytes, kernels, and step_counts by kinds such as "gemm(MatMul Add)". */
json_t *plait_compilation_json(const plait_model *model, const plait_pass_log *passes,
                               const plait_report *report);
/* median_ms, and samples_ms: sorted, and thinned evenly if there are thousands. */
json_t *plait_samples_json(const double *seconds, int32_t count);
/* ratio, low, high and verdict. */
json_t *plait_interval_json(plait_interval a_over_b);

#endif
