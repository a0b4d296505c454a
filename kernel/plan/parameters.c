/* Where a plan keeps its parameters, and when an update may overwrite one. */
#include "kernel/plan/plan.h"

static bool is_parameter(const slot *s) {
    return value_role(s->value) == PLAIT_PARAMETER;
}

/* A parameter stays on the first device that reads it, or computes its next value. */
static plait_status move_to(slot *s, int32_t device) {
    if (!is_parameter(s) || device == PLAIT_CPU || s->device != PLAIT_CPU)
        return PLAIT_OK;
    weight *w = s->value->weight;
    PLAIT_TRY(weight_reserve_on(w, device));
    if (w->resident.device == device) {
        s->device = device;
        s->data = w->resident.data;
    }
    return PLAIT_OK;
}

static plait_status note_reader(plait_plan *plan, int32_t index, int32_t k, int32_t device) {
    slot *root = slot_root(plan, index);
    root->last_reader = PLAIT_MAX(root->last_reader, k);
    return move_to(root, device);
}

/* A nested graph may hold the parameter without being given it. */
static int32_t last_nested_step(const plait_plan *plan) {
    int32_t k = plan->steps.count - 1;
    while (k >= 0 && plan->steps.at[k].nested.count == 0)
        k--;
    return k;
}

plait_status plan_parameters(plait_plan *plan) {
    const plait_graph *graph = plan->graph;
    for (int32_t k = 0; k < plan->steps.count; k++) {
        const step *s = &plan->steps.at[k];
        int32_t until = s->claim.flags & PLAIT_KERNEL_ASYNC ? plan->steps.count : k;
        for (int32_t i = 0; i < s->node->n_inputs; i++) {
            bool on_device = step_reads(s, i) && !s->inputs[i].decides_size;
            if (s->inputs[i].slot != NONE)
                PLAIT_TRY(note_reader(plan, s->inputs[i].slot, until,
                                      on_device ? s->claim.device : PLAIT_CPU));
        }
    }
    for (int32_t i = 0; i < graph->outputs.count; i++)
        slot_root(plan, output_slot(plan, i))->last_reader = plan->steps.count;
    int32_t nested = last_nested_step(plan);
    for (int32_t i = graph_result_count(graph); i < graph->outputs.count; i++) {
        slot *parameter = &plan->slots.at[updated_slot(plan, i)];
        parameter->update = i;
        parameter->last_reader = PLAIT_MAX(parameter->last_reader, nested);
        PLAIT_TRY(move_to(parameter, slot_root(plan, output_slot(plan, i))->device));
    }
    return PLAIT_OK;
}
