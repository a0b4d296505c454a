#include "plugins/ops/shared/scanning.h"

#include "sdk/op/compose.h"

enum { INPUTS, OUTPUTS };

/* A list that is left out is all zeros. */
static int64_t setting(const plait_node *scan, const char *attr, int32_t index) {
    plait_ints list = plait_attr_ints(scan, attr);
    return list.count > 0 ? list.at[index] : 0;
}

course input_course(const plait_node *scan, int32_t scanned) {
    return (course){setting(scan, "scan_input_axes", scanned),
                    setting(scan, "scan_input_directions", scanned)};
}

course output_course(const plait_node *scan, int32_t stacked) {
    return (course){setting(scan, "scan_output_axes", stacked),
                    setting(scan, "scan_output_directions", stacked)};
}

static void add_course(new_scan *s, int32_t side, course along) {
    s->failed |= PLAIT_PUSH(s->arena, s->axes[side], along.axis) != PLAIT_OK ||
                 PLAIT_PUSH(s->arena, s->directions[side], along.reversed) != PLAIT_OK;
}

/* Its shape comes once the body is whole. */
plait_value *scan_carry(new_scan *s, plait_value *first) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.dtype = dtype_of(first);
    s->failed |= !first || PLAIT_PUSH(s->arena, s->inputs, first) != PLAIT_OK;
    if (first && type.dtype == PLAIT_LIST)
        type = *host->value_type(first);
    return host->graph_add_input(s->body.graph, NULL, &type);
}

plait_value *scan_over(new_scan *s, plait_value *whole, course along) {
    add_course(s, INPUTS, along);
    return scan_carry(s, whole);
}

plait_value *scan_capture(new_scan *s, plait_value *value) {
    s->n_captures++;
    return scan_carry(s, value);
}

void scan_carry_on(new_scan *s, plait_value *result) {
    host->graph_add_output(s->body.graph, NULL, result, NULL);
}

void scan_stack(new_scan *s, plait_value *result, course along) {
    add_course(s, OUTPUTS, along);
    scan_carry_on(s, result);
}

plait_value **scan_finish(new_scan *s) {
    int32_t n_scanned = s->axes[INPUTS].count, n_stacked = s->axes[OUTPUTS].count;
    plait_node_spec spec = {
        .size = sizeof spec,
        .op = "Scan",
        .inputs = s->inputs.at,
        .n_inputs = s->inputs.count,
        .n_outputs = host->graph_output_count(s->body.graph),
        .attrs =
            PLAIT_ATTRS(PLAIT_ATTR(GRAPH, "body", .data = s->body.graph),
                        PLAIT_INT("num_scan_inputs", n_scanned),
                        PLAIT_INTS("scan_input_axes", s->axes[INPUTS].at, n_scanned),
                        PLAIT_INTS("scan_input_directions", s->directions[INPUTS].at, n_scanned),
                        PLAIT_INTS("scan_output_axes", s->axes[OUTPUTS].at, n_stacked),
                        PLAIT_INTS("scan_output_directions", s->directions[OUTPUTS].at, n_stacked)),
        .n_captures = s->n_captures,
        .origin = s->outer.origin,
        .phase = s->outer.phase,
        .forward_id = s->outer.forward_id};
    plait_value **outputs = s->failed ? NULL : PLAIT_NEW(s->arena, plait_value *, spec.n_outputs);
    return outputs && settle_body(s->outer.graph, &spec, 0, outputs) == PLAIT_OK ? outputs : NULL;
}
