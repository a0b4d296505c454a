/* Keeping a stage's placement while its sizes creep up, as a decoder's do with each token.
 *
 * In a run whose inputs have grown by at most one along each axis, placement leaves spare room in
 * each buffer that has changed, and notes what else it relied on. Further such runs only check
 * that. */
#include "kernel/exec/placing.h"

bool grows_slowly(const plait_tensor *before, const plait_tensor *now) {
    bool slowly = before->rank == now->rank && before->device == PLAIT_MAX(now->device, PLAIT_CPU);
    for (int32_t axis = 0; slowly && axis < now->rank; axis++)
        slowly = now->dims[axis] == before->dims[axis] || now->dims[axis] == before->dims[axis] + 1;
    return slowly;
}

/* Whether an optimiser may write over its parameter rests on more than is noted here. */
static bool expects_growth(const runner *r) {
    return r->is_growing && r->is_sized && !r->is_timing && r->plan->graph->n_updates == 0;
}

size_t room_for(const runner *r, size_t bytes, int64_t changed) {
    enum { LEAST_SPARE = 1024 };
    bool may_grow = bytes > 0 && changed == r->serial && expects_growth(r);
    size_t spare = may_grow ? PLAIT_MAX(bytes / 4, LEAST_SPARE) : 0;
    return plait_round_up((int64_t)(bytes + spare), MEMORY_ALIGNMENT);
}

/* A view that is as large as its buffer and has no stride below 1 starts where the buffer does. */
bool fills(const plait_tensor *view, const plait_tensor *whole) {
    return plait_has_order(view, plait_order_of(view)) && plait_tensor_count(view) > 0 &&
           plait_tensor_bytes(view) == tensor_extent(whole);
}

/* A hash of all that decides the step's jobs and buffers, but for their sizes. Where a part lies in
 * a whole depends on the layouts of both, so those may not change at all. */
static uint64_t outline_of(const live_step *s) {
    const runner *r = s->runner;
    bool facts[] = {s->is_idle, s->is_skipped, s->n_tasks > 0}, has_parts = false;
    uint64_t hash = plait_hash(facts, sizeof facts, 0);
    for (int32_t i = 0; s->step->claim.flags & PLAIT_KERNEL_JOINS && i < s->run.n_inputs; i++)
        has_parts |= r->plan->slots.at[s->step->inputs[i].slot].part.whole != NONE;
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        if (has_parts || r->plan->slots.at[s->step->outputs[i]].part.whole != NONE)
            hash = plait_hash(&r->slots[s->step->outputs[i]].changed, sizeof(int64_t), hash);
    hash = plait_hash(s->requests, s->run.n_outputs * sizeof *s->requests, hash);
    return plait_hash(s->reads, s->run.n_inputs * sizeof *s->reads, hash);
}

void note_outlines(runner *r, int32_t index) {
    stage range = r->plan->stages.at[index];
    r->stages[index].has_room = expects_growth(r);
    for (int32_t k = range.begin; r->stages[index].has_room && k < range.end; k++)
        r->steps[k].outline = outline_of(&r->steps[k]);
}

static bool slot_fits(const live_slot *s) {
    return s->output != NONE || s->is_part || tensor_extent(&s->tensor) <= s->room;
}

static bool step_fits(const live_step *s) {
    const live_slot *slots = s->runner->slots;
    bool fits = outline_of(s) == s->outline;
    for (int32_t i = 0; fits && i < s->run.n_inputs; i++)
        fits = s->reads[i] == s->step->inputs[i].slot || slot_fits(&slots[s->reads[i]]);
    if (step_is_view(s->step) || s->is_skipped)
        return fits;
    for (int32_t i = 0; fits && i < s->run.n_outputs; i++)
        fits = s->requests[i] == PLAIT_ADD || !output_is_placed(s, i) ||
               slot_fits(&slots[s->step->outputs[i]]);
    return fits && step_scratch_bytes(s) <= s->scratch_room;
}

static bool still_fills(const runner *r, const filling *f) {
    const plait_tensor *view = &r->slots[f->view].tensor;
    if (!fills(view, &r->slots[f->owner].tensor))
        return false;
    return f->successor == NONE ? plait_has_order(view, PLAIT_ROW_MAJOR)
                                : plait_same_layout(view, &r->slots[f->successor].tensor);
}

bool placement_holds(const runner *r, int32_t index) {
    const live_stage *g = &r->stages[index];
    stage range = r->plan->stages.at[index];
    bool holds = g->has_room && expects_growth(r);
    for (const live_step *s = r->steps + range.begin; holds && s < r->steps + range.end; s++)
        holds = s->sized != r->serial || s->step->early || step_fits(s);
    for (int32_t i = 0; holds && i < g->n_fillings; i++)
        holds = still_fills(r, &g->fillings[i]);
    return holds;
}
