/* Turning a step that adds two values into a request: the kernel that computes the later value, the
 * term, adds into the earlier one, the sum, and the step itself becomes a view of that.
 *
 * The plan says where this is safe. Whether the two lie alike is known only with the sizes. */
#include "kernel/exec/runner.h"

/* ---- Planning */

static bool has_one_use(const plait_value *value) {
    return value->uses.count == 1 && value->times_output == 0;
}

/* Whether the value, through whatever views, is read only before step `end`, and once by `adder`.
 */
static bool is_read_before(const plait_plan *plan, const plait_value *value, int32_t end,
                           const step *adder) {
    for (int32_t i = value->uses.count - 1; i >= 0; i--) {
        use reader = value->uses.at[i];
        int32_t k = plan->step_of[reader.node->index];
        const step *s = &plan->steps.at[k];
        if (!step_reads(s, reader.position) || (s == adder && reader.position == s->addition.sum))
            continue;
        if (s->claim.flags & PLAIT_KERNEL_ASYNC || (k >= end && !step_is_view(s)))
            return false;
        for (int32_t j = 0; step_is_view(s) && j < s->node->n_outputs; j++)
            if (!is_read_before(plan, s->node->outputs[j], end, adder))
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
           stage_of(plan, root->producer) == stage_of(plan, adder);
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
           is_read_before(plan, sum_root->value, term_root->producer, s);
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

/* ---- Sizing */

static bool is_dense(const plait_tensor *tensor) {
    return plait_tensor_count(tensor) > 0 && plait_has_order(tensor, plait_order_of(tensor));
}

/* Whether the term's views show all of their root, where it lies. */
static bool shows_whole_root(const runner *r, int32_t index) {
    int32_t root = r->plan->slots.at[index].root;
    bool shows =
        is_dense(&r->slots[root].tensor) && is_dense(&r->slots[index].tensor) &&
        plait_tensor_count(&r->slots[root].tensor) == plait_tensor_count(&r->slots[index].tensor);
    while (shows && index != root) {
        const live_step *view = &r->steps[r->plan->slots.at[index].producer];
        index = view->step->inputs[0].slot;
        shows = view->reads[0] == index;
    }
    return shows;
}

/* The layout in which the term's kernel would have to add, or NULL if there is none. */
static const plait_tensor *layout_for_adding(const runner *r, int32_t sum, int32_t term) {
    const slot *root = slot_root(r->plan, term);
    const plait_tensor *held = &r->slots[sum].tensor;
    const plait_tensor *added = &r->slots[term].tensor;
    if (held->dtype != added->dtype || held->device != added->device || !is_dense(held) ||
        !plait_same_dims(held, added) || !shows_whole_root(r, term))
        return NULL;
    if (plait_same_layout(held, added))
        return &r->slots[root->root].tensor;
    const plait_port *port = r->plan->steps.at[root->producer].claim.outputs[root->value->position];
    return root->root == term && port->flags & PLAIT_PORT_STRIDED ? held : NULL;
}

/* Steps after the producer have been sized already, so none of its other outputs may change. */
static plait_status ask_to_add(live_step *producer, int32_t output, const plait_tensor *layout) {
    PLAIT_SCOPED_ARENA(arena);
    plait_tensor *wanted = PLAIT_NEW(&arena, plait_tensor, producer->run.n_outputs);
    if (!wanted)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < producer->run.n_outputs; i++)
        wanted[i] = i == output ? *layout : *producer->run.outputs[i];
    *producer->run.outputs[output] = wanted[output];
    producer->requests[output] = PLAIT_ADD;
    PLAIT_TRY(size_step(producer));
    bool complies = true;
    for (int32_t i = 0; i < producer->run.n_outputs; i++) {
        complies &= plait_same_layout(producer->run.outputs[i], &wanted[i]);
        *producer->run.outputs[i] = wanted[i];
    }
    if (complies)
        return PLAIT_OK;
    producer->requests[output] = PLAIT_WRITE;
    return size_step(producer);
}

plait_status size_addition(live_step *s) {
    runner *r = s->runner;
    int32_t sum = s->step->inputs[s->step->addition.sum].slot;
    int32_t term = s->step->inputs[!s->step->addition.sum].slot;
    const slot *root = slot_root(r->plan, term);
    live_step *producer = &r->steps[root->producer];
    const int32_t *request = &producer->requests[root->value->position];
    if (*request == PLAIT_ADD)
        return PLAIT_DECLINED;
    const plait_tensor *layout = layout_for_adding(r, sum, term);
    if (layout)
        PLAIT_TRY(ask_to_add(producer, root->value->position, layout));
    s->is_skipped = *request == PLAIT_ADD;
    if (!s->is_skipped)
        return size_step(s);
    for (int32_t i = 0; i < 2; i++)
        step_read_slot(s, i, s->step->inputs[i].slot);
    live_slot *result = &r->slots[s->step->outputs[0]];
    *result = (live_slot){.tensor = r->slots[sum].tensor, .output = NONE};
    runner_mark_changed(r, result);
    return PLAIT_OK;
}

void withdraw_additions(live_step *s) {
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        if (s->requests[i] == PLAIT_ADD) {
            s->requests[i] = PLAIT_WRITE;
            runner_mark_changed(s->runner, &s->runner->slots[s->step->outputs[i]]);
        }
}
