/* Placement: a sized stage's list of jobs, and where in its arenas each buffer lies. */
#include <string.h>

#include "kernel/exec/runner.h"

typedef struct {
    plait_buffer public;
    int32_t device;
    int32_t slot;    /* whose memory it is, or NONE for scratch */
    size_t *offset;  /* where the answer goes */
    int32_t ordinal; /* among those that the placer is given, or NONE if an output holds it */
    bool is_overwritten;
} buffer;

typedef struct {
    plait_arena *arena;
    runner *runner;
    stage range;
    live_stage *stage;
    PLAIT_ARRAY(buffer) buffers;
    int32_t
        *buffer_of; /* by slot: the buffer that it lies in, or NONE if that is not this stage's */
    PLAIT_ARRAY(int32_t) under_way; /* asynchronous steps that nothing has waited for */
} placing;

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
    plait_buffer life = {sizeof life, now, now, NONE,
                         plait_round_up((int64_t)bytes, MEMORY_ALIGNMENT)};
    return PLAIT_PUSH(p->arena, p->buffers, (buffer){life, device, index, offset});
}

static void touch(placing *p, int32_t index) {
    if (p->buffer_of[index] == NONE)
        return;
    plait_buffer *life = &p->buffers.at[p->buffer_of[index]].public;
    bool outlives_stage = p->runner->plan->slots.at[index].last_use >= p->range.end;
    life->last = outlives_stage ? INT32_MAX : PLAIT_MAX(life->last, p->stage->n_jobs);
}

static plait_status add_slot_buffer(placing *p, int32_t index) {
    live_slot *s = &p->runner->slots[index];
    s->output = NONE;
    p->buffer_of[index] = p->buffers.count;
    PLAIT_TRY(add_buffer(p, s->tensor.device, tensor_extent(&s->tensor), index, &s->offset));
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
        PLAIT_TRY(add_slot_buffer(p, owner));
    s->view_offset = s->is_part ? part.start * place.strides[part.axis] : 0;
    p->buffer_of[index] = p->buffer_of[owner];
    touch(p, index);
    return PLAIT_OK;
}

static bool is_joined_already(const placing *p, const live_step *s) {
    if (!(s->step->claim.flags & PLAIT_KERNEL_JOINS))
        return false;
    int64_t start = 0;
    for (int32_t i = 0; i < s->run.n_inputs; i++) {
        part_of part = p->runner->plan->slots.at[s->reads[i]].part;
        if (!p->runner->slots[s->reads[i]].is_part || part.whole != s->step->outputs[0] ||
            part.start != start)
            return false;
        start += s->inputs[i]->dims[part.axis];
    }
    return true;
}

static void touch_inputs(placing *p, const live_step *s) {
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (step_reads(s->step, i))
            touch(p, s->reads[i]);
}

static void end_job(placing *p, job_kind kind, int32_t k, int32_t input) {
    p->stage->jobs[p->stage->n_jobs++] = (job){kind, k, input, 0};
}

static plait_status add_copies(placing *p, int32_t k) {
    const live_step *s = &p->runner->steps[k];
    for (int32_t i = 0; i < s->run.n_inputs; i++) {
        step_input input = s->step->inputs[i];
        if (s->reads[i] == input.slot || p->buffer_of[input.twin] != NONE)
            continue;
        touch(p, input.slot);
        PLAIT_TRY(add_slot_buffer(p, input.twin));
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

static void add_view(placing *p, const live_step *s) {
    for (int32_t i = 0; i < s->run.n_outputs; i++) {
        int32_t output = s->step->outputs[i];
        p->buffer_of[output] = p->buffer_of[s->reads[0]];
        if (p->runner->plan->slots.at[output].last_use >= p->range.end)
            touch(p, output);
    }
}

static plait_status add_step(placing *p, int32_t k) {
    live_step *s = &p->runner->steps[k];
    add_waits(p, k);
    PLAIT_TRY(add_copies(p, k));
    if (step_is_view(s->step)) {
        add_view(p, s);
        return PLAIT_OK;
    }
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        if (step_output_is_placed(s->step, i))
            PLAIT_TRY(add_output_buffer(p, s->step->outputs[i]));
    if (s->is_idle || is_joined_already(p, s))
        return PLAIT_OK;
    touch_inputs(p, s);
    if (step_scratch_bytes(s) > 0)
        PLAIT_TRY(
            add_buffer(p, s->step->claim.device, step_scratch_bytes(s), NONE, &s->scratch_offset));
    if (s->step->claim.flags & PLAIT_KERNEL_ASYNC)
        PLAIT_TRY(PLAIT_PUSH(p->arena, p->under_way, p->stage->n_jobs));
    end_job(p, JOB_KERNEL, k, NONE);
    return PLAIT_OK;
}

/* ---- Buffers that need no place of their own */

/* A view that is as large as its buffer and has no stride below 1 starts where the buffer does. */
static bool fills_buffer(const placing *p, int32_t index) {
    const plait_tensor *tensor = &p->runner->slots[index].tensor;
    const plait_tensor *whole = &p->runner->slots[p->buffers.at[p->buffer_of[index]].slot].tensor;
    return plait_has_order(tensor, plait_order_of(tensor)) && plait_tensor_count(tensor) > 0 &&
           plait_tensor_bytes(tensor) == tensor_extent(whole);
}

/* An output of the graph is computed straight into the caller's buffer, if it lies that way. */
static void find_direct_outputs(placing *p) {
    runner *r = p->runner;
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++) {
        int32_t index = r->plan->slot_of[r->plan->graph->outputs.at[i].value->index];
        int32_t producer = r->plan->slots.at[index].producer;
        if (producer < p->range.begin || producer >= p->range.end)
            continue;
        r->direct[i] = NONE;
        buffer *b = p->buffer_of[index] == NONE ? NULL : &p->buffers.at[p->buffer_of[index]];
        if (b && b->ordinal != NONE && b->device == PLAIT_CPU && fills_buffer(p, index) &&
            plait_has_order(&r->slots[index].tensor, PLAIT_ROW_MAJOR)) {
            r->direct[i] = b->slot;
            r->slots[b->slot].output = i;
            b->ordinal = NONE;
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
    uint32_t allowed =
        s->step->claim.outputs[p->runner->plan->slots.at[result->slot].value->position]->in_place;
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
    uint32_t allowed = s->step->claim.outputs[planned->value->position]->in_place;
    for (int32_t i = 0; i < PLAIT_MIN(s->run.n_inputs, 32); i++)
        if (allowed >> i & 1 && may_overwrite(p, s, i, result)) {
            buffer *old = &p->buffers.at[p->buffer_of[s->reads[i]]];
            old->is_overwritten = true;
            result->public.overwrites = old->ordinal;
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
    p.stage->n_jobs = 0;
    p.stage->arena_bytes = 0;
    for (int32_t k = p.range.begin; k < p.range.end; k++)
        if (!r->plan->steps.at[k].early)
            PLAIT_TRY(add_step(&p, k));
    add_waits(&p, INT32_MAX);
    find_direct_outputs(&p);
    for (int32_t device = PLAIT_CPU; device < device_limit(r->plan->pipeline); device++)
        PLAIT_TRY(place_on(&p, device));
    return PLAIT_OK;
}
