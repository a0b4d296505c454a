#include "tools/timing.h"

#include <stdlib.h>

enum { FEWEST_RUNS = 3, MOST_RUNS = 1 << 20 };

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

double plait_quantile(double *samples, int32_t count, double fraction) {
    qsort(samples, count, sizeof *samples, ascending);
    double place = fraction * (count - 1);
    int32_t below = (int32_t)place;
    int32_t above = PLAIT_MIN(below + 1, count - 1);
    return samples[below] + (place - below) * (samples[above] - samples[below]);
}

plait_status plait_time_run(plait_model *model, const plait_tensor *const *inputs,
                            plait_results *results, double *seconds) {
    double start = plait_seconds();
    plait_status status = plait_results_compute(results, model, inputs);
    *seconds = plait_seconds() - start;
    return status;
}

plait_status plait_time_steady_runs(plait_model *model, const plait_tensor *const *inputs,
                                    plait_results *results, double budget_seconds,
                                    plait_timing *timing) {
    PLAIT_ARRAY(double) samples = {0};
    plait_model_settle(model);
    double warm = plait_seconds() + budget_seconds / 10;
    double end = plait_seconds() + budget_seconds;
    while (samples.count < FEWEST_RUNS || (samples.count < MOST_RUNS && plait_seconds() < end)) {
        bool counts = plait_seconds() >= warm;
        double seconds;
        PLAIT_TRY(plait_time_run(model, inputs, results, &seconds));
        if (counts)
            PLAIT_TRY(PLAIT_PUSH(&results->arena, samples, seconds));
    }
    timing->runs = samples.count;
    timing->samples = samples.at;
    timing->least = plait_quantile(samples.at, samples.count, 0);
    timing->median = plait_quantile(samples.at, samples.count, 0.5);
    timing->p90 = plait_quantile(samples.at, samples.count, 0.9);
    return PLAIT_OK;
}
