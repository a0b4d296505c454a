#include "tools/see/trace.h"

#include <math.h>

enum { SEGMENT_ROW = 0, MOST_ROWS = 32 };

/* Takes `details` over. */
static json_t *slice(const char *name, const char *category, int32_t row, double start, double end,
                     json_t *details) {
    return json_pack("{so so ss si si sf sf so}", "name", plait_json_text(name), "cat",
                     plait_json_text(category), "ph", "X", "pid", 1, "tid", row, "ts", start * 1e6,
                     "dur", (end - start) * 1e6, "args", details);
}

static json_t *row_name(int32_t row) {
    return json_pack("{ss ss si si s{ss}}", "name", "thread_name", "ph", "M", "pid", 1, "tid", row,
                     "args", "name", row == SEGMENT_ROW ? "segments" : "steps");
}

static json_t *add_segments(json_t *events, const plait_report *report) {
    events = plait_json_append(events, row_name(SEGMENT_ROW));
    for (int32_t first = 0, next = 0; first < report->n_steps; first = next) {
        const plait_step_report *const *steps = report->steps;
        double start = INFINITY, end = 0;
        for (; next < report->n_steps && steps[next]->segment == steps[first]->segment; next++) {
            start = fmin(start, steps[next]->start);
            end = fmax(end, steps[next]->start + steps[next]->seconds);
        }
        plait_text name = {""};
        plait_text_add(&name, "segment %d", steps[first]->segment);
        events = plait_json_append(events, slice(name.text, plait_phase_name(steps[first]->phase),
                                                 SEGMENT_ROW, start, end,
                                                 json_pack("{si}", "steps", next - first)));
    }
    return events;
}

static json_t *add_steps(json_t *events, const plait_report *report) {
    double busy_until[MOST_ROWS] = {0};
    for (int32_t i = 0, rows = 0; i < report->n_steps; i++) {
        const plait_step_report *step = report->steps[i];
        int32_t row = SEGMENT_ROW + 1;
        while (row + 1 < MOST_ROWS && busy_until[row] > step->start + 1e-9)
            row++;
        if (row > rows)
            events = plait_json_append(events, row_name(rows = row));
        busy_until[row] = step->start + step->seconds;
        json_t *details = plait_json_merge(json_pack("{si}", "step", i), plait_step_json(step));
        events = plait_json_append(events, slice(plait_step_ops(step).text, step->provider, row,
                                                 step->start, busy_until[row], details));
    }
    return events;
}

json_t *plait_trace_json(const plait_report *report) {
    return json_pack("{so}", "traceEvents", add_steps(add_segments(json_array(), report), report));
}
