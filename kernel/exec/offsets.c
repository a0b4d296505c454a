/* Where a stage's buffers lie: in an output, over one that has just died, or where the
 * placer says. */
#include "kernel/exec/placing.h"

/* ---- Buffers that need no place of their own */

static int32_t owner_of(const placing *p, int32_t index) {
    return p->buffers.at[p->buffer_of[index]].slot;
}

static bool fills_buffer(const placing *p, int32_t index) {
    return fills(&p->runner->slots[index].tensor, &p->runner->slots[owner_of(p, index)].tensor);
}

static void rely_on_filling(const placing *p, int32_t view, int32_t successor) {
    p->stage->fillings[p->stage->n_fillings++] = (filling){view, owner_of(p, view), successor};
}

static uint32_t in_place_mask(const placing *p, const buffer *result) {
    const slot *planned = &p->runner->plan->slots.at[result->slot];
    return p->runner->plan->steps.at[planned->producer]
        .claim.outputs[planned->value->position]
        ->in_place;
}

/* Only an optimiser writes over a parameter, so a run that fails before it changes nothing. */
static bool may_update(const placing *p, const buffer *result, int32_t parameter) {
    const runner *r = p->runner;
    int32_t k = r->plan->slots.at[result->slot].producer;
    int32_t last_reader = r->plan->slots.at[parameter].last_reader;
    if (k == NONE || k < last_reader || r->steps[k].step->node->phase != PLAIT_UPDATE ||
        p->stage->jobs[result->public.first].step != k || r->steps[k].step->nested.count > 0)
        return false;
    const live_step *s = &r->steps[k];
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (step_reads(s->step, i) && r->plan->slots.at[s->reads[i]].root == parameter &&
            (i >= 32 || !(in_place_mask(p, result) >> i & 1) || s->reads[i] != parameter ||
             !plait_same_layout(s->inputs[i], &r->slots[result->slot].tensor)))
            return false;
    return true;
}

/* An output of the graph is computed straight into its buffer, if it lies that way. */
static void find_direct_outputs(placing *p) {
    runner *r = p->runner;
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++) {
        int32_t index = output_slot(r->plan, i);
        int32_t producer = r->plan->slots.at[index].producer;
        if (producer < p->range.begin || producer >= p->range.end)
            continue;
        buffer *b = p->buffer_of[index] == NONE ? NULL : &p->buffers.at[p->buffer_of[index]];
        r->outputs[i].is_direct =
            b && b->ordinal != NONE && b->device == r->outputs[i].device &&
            fills_buffer(p, index) && plait_has_order(&r->slots[index].tensor, PLAIT_ROW_MAJOR) &&
            (i < graph_result_count(r->plan->graph) || may_update(p, b, updated_slot(r->plan, i)));
        r->outputs[i].is_direct &= !plait_is_pointer(r->slots[index].tensor.dtype);
        if (r->outputs[i].is_direct) {
            r->slots[b->slot].output = i;
            b->ordinal = NONE;
            rely_on_filling(p, index, NONE);
        }
    }
}

static bool may_overwrite(const placing *p, const live_step *s, int32_t input,
                          const buffer *result) {
    int32_t index = s->reads[input];
    if (!step_reads(s->step, input) || p->buffer_of[index] == NONE)
        return false;
    const buffer *old = &p->buffers.at[p->buffer_of[index]];
    const plait_tensor *written = &p->runner->slots[result->slot].tensor;
    if (old->public.last != result->public.first || old->is_overwritten || old->ordinal == NONE ||
        old->public.bytes != result->public.bytes || s->inputs[input]->dtype != written->dtype ||
        !plait_same_layout(s->inputs[input], written) || !fills_buffer(p, index))
        return false;
    uint32_t allowed = in_place_mask(p, result);
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (step_reads(s->step, i) && p->buffer_of[s->reads[i]] == p->buffer_of[index] &&
            (s->reads[i] != index || i >= 32 || !(allowed >> i & 1)))
            return false;
    return true;
}

static void find_overwritten(placing *p, buffer *result) {
    const slot *planned = result->slot == NONE ? NULL : &p->runner->plan->slots.at[result->slot];
    if (!planned || planned->producer == NONE || p->runner->steps[planned->producer].is_idle)
        return;
    const live_step *s = &p->runner->steps[planned->producer];
    uint32_t allowed = in_place_mask(p, result);
    for (int32_t i = 0; i < PLAIT_MIN(s->run.n_inputs, 32); i++)
        if (allowed >> i & 1 && may_overwrite(p, s, i, result)) {
            buffer *old = &p->buffers.at[p->buffer_of[s->reads[i]]];
            old->is_overwritten = true;
            result->public.overwrites = old->ordinal;
            rely_on_filling(p, s->reads[i], result->slot);
            return;
        }
}

/* ---- Offsets */

static plait_status place_apart(const void *arg, plait_buffer *const *buffers, int32_t count) {
    for (int32_t i = 1; i < count; i++)
        buffers[i]->offset = buffers[i - 1]->offset + buffers[i - 1]->bytes;
    return PLAIT_OK;
}

static plait_status place_on(placing *p, int32_t device) {
    const plait_plan *plan = p->runner->plan;
    plait_buffer **given = PLAIT_NEW(p->arena, plait_buffer *, p->buffers.count);
    if (!given)
        return PLAIT_FAILED;
    int32_t count = 0;
    for (int32_t i = 0; i < p->buffers.count; i++) {
        buffer *b = &p->buffers.at[i];
        if (b->device != device || b->ordinal == NONE)
            continue;
        b->public.last = PLAIT_MIN(b->public.last, p->stage->n_jobs);
        find_overwritten(p, b);
        b->ordinal = count;
        given[count++] = &b->public;
    }
    if (count == 0)
        return PLAIT_OK;
    PLAIT_TRY((plan->place ? plan->place : place_apart)(plan->place_arg, given, count));
    size_t end = 0;
    for (int32_t i = 0; i < count; i++) {
        *((buffer *)given[i])->offset = given[i]->offset;
        end = PLAIT_MAX(end, given[i]->offset + given[i]->bytes);
    }
    p->stage->arena_bytes += end;
    return block_reserve(plan->pipeline, &p->stage->arenas[device], device, end);
}

plait_status place_buffers(placing *p) {
    find_direct_outputs(p);
    for (int32_t device = PLAIT_CPU; device < device_limit(p->runner->plan->pipeline); device++)
        PLAIT_TRY(place_on(p, device));
    return PLAIT_OK;
}
