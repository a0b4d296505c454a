#include "tools/profile.h"

#include <stdlib.h>
#include <string.h>

#include "tools/timing.h"

enum { FEWEST_RUNS = 3, MOST_RUNS = 101 };

/* Fills samples[step * MOST_RUNS + run]. */
static plait_status sample(plait_profile *profile, plait_model *model,
                           const plait_tensor *const *inputs, double end, double *samples) {
    while (profile->runs < FEWEST_RUNS || (profile->runs < MOST_RUNS && plait_seconds() < end)) {
        plait_report *report = plait_model_report(model, inputs);
        if (!report)
            return PLAIT_FAILED;
        bool alike = report->n_steps == profile->report->n_steps;
        for (int32_t step = 0; alike && step < report->n_steps; step++)
            samples[step * (size_t)MOST_RUNS + profile->runs] = report->steps[step]->seconds;
        plait_free(report);
        if (!alike)
            return PLAIT_FAIL("the model cannot be profiled: its steps change from run to run");
        profile->runs++;
    }
    return PLAIT_OK;
}

static void add_cost(plait_cost *sum, const plait_cost *cost) {
    sum->steps += cost->steps;
    sum->seconds += cost->seconds;
    sum->flops += cost->flops;
    sum->bytes += cost->bytes;
}

static plait_status add_to_its_kind(plait_profile *profile, const plait_step_report *step,
                                    const plait_cost *cost) {
    plait_step_kind own = {.provider = step->provider, .ops = plait_step_ops(step), .cost = *cost};
    for (int32_t i = 0; i < profile->kinds.count; i++) {
        plait_step_kind *kind = &profile->kinds.at[i];
        if (strcmp(kind->provider, own.provider) == 0 &&
            strcmp(kind->ops.text, own.ops.text) == 0) {
            add_cost(&kind->cost, cost);
            return PLAIT_OK;
        }
    }
    return PLAIT_PUSH(&profile->arena, profile->kinds, own);
}

static int slowest_first(const void *a, const void *b) {
    double x = ((const plait_step_kind *)a)->cost.seconds;
    double y = ((const plait_step_kind *)b)->cost.seconds;
    return (x < y) - (x > y);
}

plait_status plait_profile_measure(plait_profile *profile, plait_model *model,
                                   const plait_tensor *const *inputs, double budget_seconds) {
    double end = plait_seconds() + budget_seconds;
    profile->report = plait_model_report(model, inputs);
    if (!profile->report)
        return PLAIT_FAILED;
    int32_t count = profile->report->n_steps;
    double *samples = PLAIT_NEW(&profile->arena, double, (size_t)MOST_RUNS *count);
    profile->costs = PLAIT_NEW(&profile->arena, plait_cost, count);
    if (!samples || !profile->costs)
        return PLAIT_FAILED;
    PLAIT_TRY(sample(profile, model, inputs, end, samples));

    for (int32_t i = 0; i < count; i++, samples += MOST_RUNS) {
        const plait_step_report *step = profile->report->steps[i];
        profile->costs[i] = (plait_cost){.steps = 1,
                                         .seconds = plait_quantile(samples, profile->runs, 0.5),
                                         .flops = (double)step->flops,
                                         .bytes = (double)step->bytes};
        add_cost(&profile->total, &profile->costs[i]);
        PLAIT_TRY(add_to_its_kind(profile, step, &profile->costs[i]));
    }
    if (profile->kinds.count)
        qsort(profile->kinds.at, profile->kinds.count, sizeof *profile->kinds.at, slowest_first);
    return PLAIT_OK;
}

static double per_second(double amount, const plait_cost *cost) {
    return cost->seconds > 0 ? amount / cost->seconds : 0;
}

static json_t *cost_json(const plait_cost *cost, plait_peak peak) {
    return json_pack("{sf sf sf sf}", "ms", 1e3 * cost->seconds, "floor_ms",
                     1e3 * cost->flops / peak.flops_per_second, "gflop_per_s",
                     per_second(cost->flops, cost) / 1e9, "gb_per_s",
                     per_second(cost->bytes, cost) / 1e9);
}

json_t *plait_peak_json(plait_peak peak) {
    return json_pack("{sf sf}", "peak_gflop_per_s", peak.flops_per_second / 1e9, "peak_gb_per_s",
                     peak.bytes_per_second / 1e9);
}

json_t *plait_profile_json(const plait_profile *profile, plait_peak peak) {
    json_t *steps = json_array();
    for (int32_t i = 0; i < profile->report->n_steps; i++)
        steps =
            plait_json_append(steps, plait_json_merge(plait_step_json(profile->report->steps[i]),
                                                      cost_json(&profile->costs[i], peak)));
    json_t *kinds = json_array();
    for (int32_t i = 0; i < profile->kinds.count; i++) {
        const plait_step_kind *kind = &profile->kinds.at[i];
        json_t *what = json_pack("{so so si}", "provider", plait_json_text(kind->provider), "ops",
                                 plait_json_text(kind->ops.text), "steps", kind->cost.steps);
        kinds = plait_json_append(kinds, plait_json_merge(what, cost_json(&kind->cost, peak)));
    }
    return plait_json_merge(plait_peak_json(peak),
                            json_pack("{sf so so}", "floor_ms",
                                      1e3 * profile->total.flops / peak.flops_per_second, "summary",
                                      kinds, "steps", steps));
}

void plait_profile_free(plait_profile *profile) {
    plait_free(profile->report);
    plait_arena_free(&profile->arena);
    *profile = (plait_profile){0};
}
