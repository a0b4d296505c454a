#include "tools/lab/facts.h"

#include "tools/plan.h"
#include "tools/timing.h"

enum { MOST_SAMPLES = 2000 };

static json_t *count_steps(const plait_report *report) {
    json_t *counts = json_object();
    for (int32_t i = 0; i < report->n_steps; i++) {
        plait_text kind = {""};
        plait_text_add(&kind, "%s(%s)", report->steps[i]->provider,
                       plait_step_ops(report->steps[i]).text);
        json_t *name = plait_json_text(kind.text);
        const char *key = json_string_value(name);
        json_int_t count = json_integer_value(json_object_get(counts, key)) + 1;
        counts = plait_json_merge(counts, json_pack("{sI}", key, count));
        json_decref(name);
    }
    return counts;
}

json_t *plait_compilation_json(const plait_model *model, const plait_pass_log *passes,
                               const plait_report *report) {
    return json_pack("{si so sI si so}", "threads", plait_model_threads(model), "passes",
                     plait_pass_log_json(passes), "arena_bytes", (json_int_t)report->arena_bytes,
                     "kernels", report->n_steps, "step_counts", count_steps(report));
}

json_t *plait_samples_json(const double *seconds, int32_t count) {
    PLAIT_SCOPED_ARENA(arena);
    double *sorted = plait_arena_copy(&arena, seconds, count, sizeof *seconds);
    if (!sorted)
        return NULL;
    double median = plait_quantile(sorted, count, 0.5);
    json_t *samples = json_array();
    for (int32_t i = 0; i < count; i += (int32_t)plait_ceil_div(count, MOST_SAMPLES))
        samples = plait_json_append(samples, json_real(1e3 * sorted[i]));
    return json_pack("{sf so}", "median_ms", 1e3 * median, "samples_ms", samples);
}

json_t *plait_interval_json(plait_interval a_over_b) {
    return json_pack("{sf sf sf ss}", "ratio", a_over_b.ratio, "low", a_over_b.low, "high",
                     a_over_b.high, "verdict", plait_verdict(a_over_b));
}
