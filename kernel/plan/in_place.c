/* Where it is safe for a step not to run, because the kernels before it can leave its result in
 * place: by adding a term into a sum, or by writing each part into the whole that it joins. */
#include "kernel/plan/plan.h"

/* A chain of views may be as long as the graph, and a thread's stack may be small. */
enum { MOST_VIEWS_FOLLOWED = 32 };

/* ---- Additions */

static bool has_one_use(const plait_value *value) {
    return value->uses.count == 1 && value->times_output == 0;
}

/* Whether the value, through whatever views, is read only before step `end`, and once
 * by `adder`. */
static bool is_read_before(const plait_plan *plan, const plait_value *value, int32_t end,
                           const step *adder, int32_t depth) {
    for (int32_t i = value->uses.count - 1; i >= 0; i--) {
        use reader = value->uses.at[i];
        int32_t k = plan->step_of[reader.node->index];
        const step *s = &plan->steps.at[k];
        if (s->inputs[reader.position].decides_size) /* is read after the whole stage has run */
            return false;
        if (!step_reads(s, reader.position) || (s == adder && reader.position == s->addition.sum))
            continue;
        if (s->claim.flags & PLAIT_KERNEL_ASYNC || (k >= end && !step_is_view(s)))
            return false;
        for (int32_t j = 0; step_is_view(s) && j < s->node->n_outputs; j++)
            if (depth == MOST_VIEWS_FOLLOWED ||
                !is_read_before(plan, s->node->outputs[j], end, adder, depth + 1))
                return false;
    }
    return value->times_output == 0;
}

static bool lies_in_arena(const plait_plan *plan, const slot *root, int32_t adder) {
    if (root->producer == NONE || root->part.whole != NONE)
        return false;
    const step *producer = &plan->steps.at[root->producer];
    return !producer->early &&
           !(producer->claim.flags & (PLAIT_KERNEL_ASYNC | PLAIT_KERNEL_JOINS)) &&
           producer->stage == plan->steps.at[adder].stage;
}

/* Whether nothing else reads the slot, its root, or any view between the two. */
static bool is_private(const plait_plan *plan, int32_t index) {
    while (has_one_use(plan->slots.at[index].value)) {
        const step *producer = &plan->steps.at[plan->slots.at[index].producer];
        if (!step_is_view(producer))
            return true;
        if (producer->node->n_outputs > 1)
            return false;
        index = producer->inputs[0].slot;
    }
    return false;
}

static bool can_add(const plait_plan *plan, int32_t k) {
    const step *s = &plan->steps.at[k];
    int32_t term = s->inputs[!s->addition.sum].slot;
    const slot *sum_root = slot_root(plan, s->inputs[s->addition.sum].slot);
    const slot *term_root = slot_root(plan, term);
    if (!lies_in_arena(plan, sum_root, k) || !lies_in_arena(plan, term_root, k) ||
        sum_root->producer == term_root->producer || sum_root->device != term_root->device ||
        plan->slots.at[s->outputs[0]].part.whole != NONE || !is_private(plan, term))
        return false;
    const step *producer = &plan->steps.at[term_root->producer];
    return producer->claim.outputs[term_root->value->position]->flags & PLAIT_PORT_CAN_ADD &&
           !producer->addition.is_planned &&
           plan->slots.at[s->inputs[s->addition.sum].slot].producer < term_root->producer &&
           is_read_before(plan, sum_root->value, term_root->producer, s, 0);
}

void step_add_in_place(plait_plan *plan, int32_t index) {
    step *s = &plan->steps.at[index];
    if (s->node->n_inputs != 2 || s->node->n_outputs != 1 || s->early || !step_reads(s, 0) ||
        !step_reads(s, 1))
        return;
    s->addition.sum =
        slot_root(plan, s->inputs[0].slot)->producer > slot_root(plan, s->inputs[1].slot)->producer;
    s->addition.is_planned = can_add(plan, index);
    if (s->addition.is_planned)
        slot_root(plan, s->inputs[!s->addition.sum].slot)->sum = s->inputs[s->addition.sum].slot;
}

/* ---- Joins */

/* The value must be written with gaps, and no reader may need a copy because of them. */
static bool may_have_gaps(const plait_plan *plan, const slot *part) {
    const step *producer = &plan->steps.at[part->producer];
    if (!(producer->claim.outputs[part->value->position]->flags & PLAIT_PORT_SPACED))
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

static bool can_be_part(const plait_plan *plan, const slot *part, const step *join) {
    const step *producer = part->producer == NONE ? NULL : &plan->steps.at[part->producer];
    return producer && part->part.whole == NONE && part->sum == NONE &&
           !producer->addition.is_planned && !producer->early && !producer->sizes_itself &&
           !(producer->claim.flags & PLAIT_KERNEL_JOINS) && part->device == join->claim.device &&
           producer->stage == join->stage && may_have_gaps(plan, part);
}

/* Whether the inputs already follow each other in another whole, as in DenseNet. */
static bool joins_neighbours(const plait_plan *plan, const step *join, int32_t axis) {
    part_of next = plan->slots.at[join->inputs[0].slot].part;
    for (int32_t i = 0; i < join->node->n_inputs; i++) {
        const slot *input = &plan->slots.at[join->inputs[i].slot];
        if (next.whole == NONE || input->part.whole != next.whole || input->part.axis != axis ||
            input->part.start != next.start)
            return false;
        next.start += input->value->type.dims[axis];
    }
    const step *other = &plan->steps.at[plan->slots.at[next.whole].producer];
    return other != join && other->stage == join->stage &&
           other->claim.device == join->claim.device;
}

/* A part is sized before the others are, so all lengths along the axis must be fixed. */
void step_join_in_place(plait_plan *plan, int32_t index, int32_t axis) {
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
    slot *result = &plan->slots.at[place.whole];
    if (joins_neighbours(plan, join, axis) && may_have_gaps(plan, result))
        result->part = plan->slots.at[join->inputs[0].slot].part;
    for (int32_t i = 0; i < node->n_inputs; i++) {
        slot *part = &plan->slots.at[join->inputs[i].slot];
        if (can_be_part(plan, part, join))
            part->part = place;
        place.start += part->value->type.dims[axis];
    }
}
