#include "tools/plan.h"

#include <string.h>

#include "sdk/base/dtype.h"

const char *plait_phase_name(int32_t phase) {
    return phase == PLAIT_FORWARD ? "forward" : phase == PLAIT_BACKWARD ? "backward" : "update";
}

plait_text plait_step_ops(const plait_step_report *step) {
    plait_text named = {""};
    plait_text out = {""};
    for (const char *const *op = step->ops; *op && strlen(out.text) + 1 < sizeof out.text; op++) {
        if (plait_has_word(named.text, *op))
            continue;
        int count = 1;
        for (const char *const *other = op + 1; *other; other++)
            count += strcmp(*op, *other) == 0;
        plait_text_add(&named, " %s", *op);
        plait_text_add(&out, "%s%s", *out.text ? " " : "", *op);
        if (count > 1)
            plait_text_add(&out, "*%d", count);
    }
    return out;
}

plait_text plait_step_result(const plait_step_report *step) {
    plait_text out = {""};
    if (*step->result)
        plait_text_add(&out, "%s", step->result);
    else if (*step->sources)
        plait_text_add(&out, "(within %s)", *step->sources);
    else
        plait_text_add(&out, "(unnamed)");
    return out;
}

json_t *plait_step_json(const plait_step_report *step) {
    const plait_tensor *output = &step->output;
    json_t *what = json_pack("{so so ss si so}", "provider", plait_json_text(step->provider), "ops",
                             plait_json_texts(step->ops), "phase", plait_phase_name(step->phase),
                             "segment", step->segment, "sources", plait_json_texts(step->sources));
    json_t *result = json_pack("{so ss so so}", "result", plait_json_text(step->result), "dtype",
                               plait_dtype_name(output->dtype), "shape",
                               plait_json_integers(output->dims, output->rank), "strides",
                               plait_json_integers(output->strides, output->rank));
    json_t *cost =
        json_pack("{sI sI}", "flops", (json_int_t)step->flops, "bytes", (json_int_t)step->bytes);
    json_t *how = json_pack("{si si sb sb sb}", "outputs", step->n_outputs, "skipped",
                            step->n_skipped, "overlaps", step->overlaps, "adds", step->adds,
                            "on_device", output->device > PLAIT_CPU);
    return plait_json_merge(plait_json_merge(what, result), plait_json_merge(cost, how));
}

json_t *plait_plan_json(const plait_report *report) {
    json_t *steps = json_array();
    for (int32_t i = 0; i < report->n_steps; i++)
        steps = plait_json_append(steps, plait_step_json(report->steps[i]));
    return json_pack("{sI so}", "arena_bytes", (json_int_t)report->arena_bytes, "steps", steps);
}
