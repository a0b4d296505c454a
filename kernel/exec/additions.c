/* Turning a step that adds two values into a request: the kernel that computes the later value, the
 * term, adds into the earlier one, the sum, and the step itself becomes a view of that.
 *
 * The plan says where this is safe (plan/in_place.c). Whether the two lie alike is known only with
 * the sizes. */
#include "kernel/exec/runner.h"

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

bool addition_is_withdrawn(const live_step *s) {
    if (!s->is_skipped)
        return false;
    const slot *root = slot_root(s->runner->plan, s->step->inputs[!s->step->addition.sum].slot);
    return s->runner->steps[root->producer].requests[root->value->position] != PLAIT_ADD;
}

void withdraw_additions(live_step *s) {
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        if (s->requests[i] == PLAIT_ADD) {
            s->requests[i] = PLAIT_WRITE;
            runner_mark_changed(s->runner, &s->runner->slots[s->step->outputs[i]]);
        }
}
