/* What plan passes may read of a plan, and add to it. */
#include "kernel/exec/plan.h"

static int32_t step_count(const plait_plan *plan) {
    return plan->steps.count;
}

static const plait_claim *step_claim(const plait_plan *plan, int32_t index) {
    return &plan->steps.at[index].claim;
}

/* The value must be written with gaps, and no reader may need a copy because of them. */
static bool can_be_part(const plait_plan *plan, const slot *part, const step *join) {
    const step *producer = part->producer == NONE ? NULL : &plan->steps.at[part->producer];
    if (!producer || part->part.whole != NONE || part->sum != NONE ||
        producer->addition.is_planned || producer->early || producer->sizes_itself ||
        producer->claim.flags & PLAIT_KERNEL_JOINS || part->device != join->claim.device ||
        !(producer->claim.outputs[part->value->position]->flags & PLAIT_PORT_SPACED) ||
        &plan->steps.at[stage_of(plan, part->producer)->end] <= join)
        return false;
    for (int32_t i = 0; i < part->value->uses.count; i++) {
        use reader = part->value->uses.at[i];
        if (reader.node->n_outputs == 0)
            continue;
        const slot *result = &plan->slots.at[plan->slot_of[reader.node->outputs[0]->index]];
        const step *s = &plan->steps.at[result->producer];
        if (!(s->claim.inputs[reader.position]->flags & PLAIT_PORT_STRIDED))
            return false;
    }
    return true;
}

/* A part is sized before the others are, so all lengths along the axis must be fixed. */
static void step_join_in_place(plait_plan *plan, int32_t index, int32_t axis) {
    const step *join = &plan->steps.at[index];
    const plait_node *node = join->node;
    if (!(join->claim.flags & PLAIT_KERNEL_JOINS) || join->early || axis < 0)
        return;
    part_of place = {.whole = join->outputs[0], .axis = axis};
    for (int32_t i = 0; i < node->n_inputs; i++) {
        const plait_type *type = &node->inputs[i].value->type;
        if (axis >= type->rank || !plait_dim_is_number(type->dims[axis]))
            return;
        place.total += type->dims[axis];
    }
    for (int32_t i = 0; i < node->n_inputs; i++) {
        slot *part = &plan->slots.at[join->inputs[i].slot];
        if (can_be_part(plan, part, join))
            part->part = place;
        place.start += part->value->type.dims[axis];
    }
}

static void set_placer(plait_plan *plan, plait_place_fn place, const void *arg) {
    plan->place = place;
    plan->place_arg = arg;
}

static void set_segmenter(plait_plan *plan, plait_segment_fn segment, const void *arg) {
    plan->segment = segment;
    plan->segment_arg = arg;
}

const plait_plan_api plan_api = {.size = sizeof plan_api,
                                 .step_count = step_count,
                                 .step_claim = step_claim,
                                 .step_add_in_place = step_add_in_place,
                                 .step_join_in_place = step_join_in_place,
                                 .set_placer = set_placer,
                                 .set_segmenter = set_segmenter};
