#include "sdk/op/upgrade.h"

#include <string.h>

plait_status draft_start(draft *d, plait_graph *graph, const plait_node_spec *old) {
    if (old->n_inputs < 1 || old->n_inputs > DRAFT_INPUTS || !old->inputs[0] || old->n_outputs < 1)
        return PLAIT_DECLINED;
    *d = (draft){.builder = {graph, old->origin, old->name}, .spec = *old};
    memcpy(d->inputs, old->inputs, old->n_inputs * sizeof *old->inputs);
    PLAIT_EACH_ROW (plait_attr, attr, old->attrs) {
        /* No operator here has so many, and the rest is room for what an upgrade adds. */
        if (d->n_attrs == DRAFT_ATTRS - 4)
            return PLAIT_DECLINED;
        d->attrs[d->n_attrs] = *attr;
        d->attrs[d->n_attrs++].size = sizeof *attr;
    }
    return PLAIT_OK;
}

plait_attr draft_take(draft *d, const char *name, int32_t kind) {
    const plait_attr *found = plait_attr_find(d->attrs, name);
    if (!found || found->kind != kind)
        return (plait_attr){0};
    plait_attr taken = *found;
    d->attrs[found - d->attrs] = d->attrs[--d->n_attrs];
    d->attrs[d->n_attrs] = (plait_attr){0};
    return taken;
}

void draft_set_attr(draft *d, plait_attr attr) {
    draft_take(d, attr.name, attr.kind);
    d->attrs[d->n_attrs++] = attr;
}

void draft_set_input(draft *d, int32_t index, plait_value *value) {
    d->inputs[index] = value;
    d->spec.n_inputs = PLAIT_MAX(d->spec.n_inputs, index + 1);
}

void draft_move_ints(draft *d, const char *name, int32_t index) {
    plait_attr list = draft_take(d, name, PLAIT_ATTR_INTS);
    if (list.size)
        draft_set_input(d, index, plait_build_ints(d->builder, list.data, (int32_t)list.count));
}

plait_status draft_finish(draft *d, plait_value **results) {
    d->spec.inputs = d->inputs;
    d->spec.attrs = d->attrs;
    plait_node *node = host->node_create(d->builder.graph, &d->spec);
    if (!node)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < d->spec.n_outputs; i++)
        results[i] = host->node_output(node, i);
    return PLAIT_OK;
}
