/* Placement: a sized stage's list of jobs, and from which to which of them each buffer lives. */
#include <string.h>

#include "kernel/exec/placing.h"

size_t tensor_extent(const plait_tensor *tensor) {
    int64_t last = 0;
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        last += (tensor->dims[axis] - 1) * tensor->strides[axis];
    return plait_tensor_count(tensor) ? (last + 1) * plait_dtype_bytes(tensor->dtype) : 0;
}

size_t step_scratch_bytes(const live_step *s) {
    return s->scratch_bytes + s->run.worker_bytes * s->run.threads;
}

/* ---- Jobs, and the lives of buffers. The job being added is number n_jobs. */

static plait_status add_buffer(placing *p, int32_t device, size_t bytes, int32_t index,
                               size_t *offset) {
    int32_t now = p->stage->n_jobs;
    plait_buffer life = {sizeof life, now, now, NONE, bytes};
    return PLAIT_PUSH(p->arena, p->buffers, (buffer){life, device, index, offset});
}

static void touch(placing *p, int32_t index) {
    if (p->buffer_of[index] == NONE)
        return;
    plait_buffer *life = &p->buffers.at[p->buffer_of[index]].public;
    bool outlives_stage = p->runner->plan->slots.at[index].last_use >= p->range.end;
    life->last = outlives_stage ? INT32_MAX : PLAIT_MAX(life->last, p->stage->n_jobs);
}

/* A twin changes with its `source`. Any other slot is its own. */
static plait_status add_slot_buffer(placing *p, int32_t index, int32_t source) {
    live_slot *s = &p->runner->slots[index];
    s->output = NONE;
    p->buffer_of[index] = p->buffers.count;
    s->room = room_for(p->runner, tensor_extent(&s->tensor), p->runner->slots[source].changed);
    PLAIT_TRY(add_buffer(p, s->tensor.device, s->room, index, &s->offset));
    touch(p, index);
    return PLAIT_OK;
}

/* A part lies in the whole only if their strides turned out the same. */
static plait_status add_output_buffer(placing *p, int32_t index) {
    part_of part = p->runner->plan->slots.at[index].part;
    live_slot *s = &p->runner->slots[index];
    plait_tensor place = p->runner->slots[part.whole == NONE ? index : part.whole].tensor;
    place.dims[part.axis] = s->tensor.dims[part.axis];
    s->is_part = part.whole != NONE && plait_same_layout(&s->tensor, &place);
    int32_t owner = s->is_part ? part.whole : index;
    if (p->buffer_of[owner] == NONE)
        PLAIT_TRY(add_slot_buffer(p, owner, owner));
    s->view_offset = s->is_part ? part.start * place.strides[part.axis] : 0;
    p->buffer_of[index] = p->buffer_of[owner];
    touch(p, index);
    return PLAIT_OK;
}

static void share_sums_buffer(placing *p, int32_t index) {
    p->buffer_of[index] = p->buffer_of[p->runner->plan->slots.at[index].sum];
    touch(p, index);
}

static bool is_joined_already(const placing *p, const live_step *s) {
    if (!(s->step->claim.flags & PLAIT_KERNEL_JOINS))
        return false;
    part_of next = {.whole = s->step->outputs[0]};
    if (p->runner->slots[next.whole].is_part)
        next = p->runner->plan->slots.at[next.whole].part;
    for (int32_t i = 0; i < s->run.n_inputs; i++) {
        part_of part = p->runner->plan->slots.at[s->reads[i]].part;
        if (!p->runner->slots[s->reads[i]].is_part || part.whole != next.whole ||
            part.start != next.start)
            return false;
        next.start += s->inputs[i]->dims[part.axis];
    }
    return true;
}

static void touch_inputs(placing *p, const live_step *s) {
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (step_reads(s->step, i))
            touch(p, s->reads[i]);
}

static void end_job(placing *p, job_kind kind, int32_t k, int32_t input) {
    p->stage->jobs[p->stage->n_jobs++] = (job){.kind = kind, .step = k, .input = input};
}

static plait_status add_copies(placing *p, int32_t k) {
    const live_step *s = &p->runner->steps[k];
    for (int32_t i = 0; i < s->run.n_inputs; i++) {
        step_input input = s->step->inputs[i];
        if (s->reads[i] == input.slot || p->buffer_of[input.twin] != NONE)
            continue;
        touch(p, input.slot);
        PLAIT_TRY(add_slot_buffer(p, input.twin, input.slot));
        end_job(p, JOB_COPY, k, i);
    }
    return PLAIT_OK;
}

/* An asynchronous step holds all its memory until it has been waited for. */
static void add_waits(placing *p, int32_t before_step) {
    int32_t kept = 0;
    for (int32_t i = 0; i < p->under_way.count; i++) {
        int32_t started = p->under_way.at[i];
        int32_t k = p->stage->jobs[started].step;
        const live_step *s = &p->runner->steps[k];
        if (s->step->first_reader > before_step) {
            p->under_way.at[kept++] = started;
            continue;
        }
        touch_inputs(p, s);
        for (int32_t b = p->buffers.count - 1; b >= 0 && p->buffers.at[b].public.first >= started;
             b--) {
            plait_buffer *life = &p->buffers.at[b].public;
            if (life->first == started)
                life->last = PLAIT_MAX(life->last, p->stage->n_jobs);
        }
        end_job(p, JOB_WAIT, k, NONE);
    }
    p->under_way.count = kept;
}

static void add_view(placing *p, const live_step *s, int32_t input) {
    for (int32_t i = 0; i < s->run.n_outputs; i++) {
        int32_t output = s->step->outputs[i];
        p->buffer_of[output] = p->buffer_of[s->reads[input]];
        if (p->runner->plan->slots.at[output].last_use >= p->range.end)
            touch(p, output);
    }
}

static plait_status add_step(placing *p, int32_t k) {
    live_step *s = &p->runner->steps[k];
    s->scratch_room = room_for(p->runner, step_scratch_bytes(s), s->sized);
    add_waits(p, k);
    PLAIT_TRY(add_copies(p, k));
    if (step_is_view(s->step) || s->is_skipped) {
        add_view(p, s, s->step->addition.sum);
        return PLAIT_OK;
    }
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        if (s->requests[i] == PLAIT_ADD)
            share_sums_buffer(p, s->step->outputs[i]);
        else if (output_is_placed(s, i))
            PLAIT_TRY(add_output_buffer(p, s->step->outputs[i]));
    if (s->is_idle || is_joined_already(p, s))
        return PLAIT_OK;
    touch_inputs(p, s);
    if (s->scratch_room > 0)
        PLAIT_TRY(add_buffer(p, s->step->claim.device, s->scratch_room, NONE, &s->scratch_offset));
    if (s->step->claim.flags & PLAIT_KERNEL_ASYNC)
        PLAIT_TRY(PLAIT_PUSH(p->arena, p->under_way, p->stage->n_jobs));
    end_job(p, JOB_KERNEL, k, NONE);
    return PLAIT_OK;
}

plait_status place_stage(runner *r, int32_t index) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t usual = r->plan->stages.at[index].end - r->plan->stages.at[index].begin + 1;
    placing p = {.arena = &arena,
                 .runner = r,
                 .range = r->plan->stages.at[index],
                 .stage = &r->stages[index],
                 .buffer_of = PLAIT_NEW(&arena, int32_t, r->plan->slots.count),
                 .buffers = {PLAIT_NEW(&arena, buffer, usual), 0, usual}};
    if (!p.buffer_of || !p.buffers.at)
        return PLAIT_FAILED;
    memset(p.buffer_of, NONE, r->plan->slots.count * sizeof *p.buffer_of);
    r->plan->graph->family->module->stages_placed++;
    p.stage->n_jobs = p.stage->n_fillings = 0;
    p.stage->arena_bytes = 0;
    for (int32_t k = p.range.begin; k < p.range.end; k++)
        if (!r->plan->steps.at[k].early)
            PLAIT_TRY(add_step(&p, k));
    add_waits(&p, INT32_MAX);
    PLAIT_TRY(place_buffers(&p));
    note_outlines(r, index);
    int32_t *owners = p.buffer_of;
    for (int32_t i = 0; i < r->plan->slots.count; i++)
        owners[i] = owners[i] == NONE ? NONE : p.buffers.at[owners[i]].slot;
    return cut_segments(r, p.stage, owners);
}
