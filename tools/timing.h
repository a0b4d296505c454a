/* Timing a model's runs. */
#ifndef PLAIT_TOOLS_TIMING_H
#define PLAIT_TOOLS_TIMING_H

#include "sdk/base/clock.h"
#include "tools/results.h"

/* Sorts the samples, of which there is at least one, and interpolates. The median is at 0.5. */
double plait_quantile(double *samples, int32_t count, double fraction);

/* One run into `results`, whose buffers it makes only if there are none yet. */
plait_status plait_time_run(plait_model *model, const plait_tensor *const *inputs,
                            plait_results *results, double *seconds);

typedef struct plait_timing {
    int32_t runs;
    double least, median, p90; /* seconds */
    const double *samples;     /* sorted; they last as long as the results */
} plait_timing;

/* For a model that has run into `results`. Lets it settle, warms up for a tenth of the budget and
 * times for the rest, but for at least three runs. */
plait_status plait_time_steady_runs(plait_model *model, const plait_tensor *const *inputs,
                                    plait_results *results, double budget_seconds,
                                    plait_timing *timing);

#endif
