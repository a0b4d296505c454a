/* Describing a placed stage's jobs to the pipeline's segmenter, and keeping its answers. */
#include "kernel/exec/runner.h"

/* A span's place is made up, since only overlaps matter. Its top byte says whose memory it is. */
enum { OWNER_SHIFT = 56, CALLERS = 254, PARAMETERS = 255 };

static plait_span span_in(uint64_t owner, size_t offset, size_t bytes) {
    uint64_t begin = (owner << OWNER_SHIFT) + offset;
    return (plait_span){begin, begin + bytes};
}

/* Empty for memory that stays where it is, and that no job of this stage writes. */
static plait_span span_of(const runner *r, const int32_t *owners, int32_t index) {
    const slot *root = slot_root(r->plan, index);
    if (owners[index] == NONE && root->update != NONE)
        return span_in(PARAMETERS, root->update, 1);
    if (owners[index] == NONE) {
        bool may_be_callers = root->producer == NONE ? root->value->is_input && !root->value->weight
                                                     : r->has_outputs_on_devices;
        return span_in(CALLERS, INT32_MAX, may_be_callers);
    }
    const live_slot *s = &r->slots[owners[index]];
    if (s->output == NONE)
        return span_in(s->tensor.device, s->offset, s->room);
    return span_in(s->output < graph_result_count(r->plan->graph) ? CALLERS : PARAMETERS, s->output,
                   1);
}

static void add_span(plait_span *spans, int32_t *count, plait_span span) {
    if (span.begin < span.end)
        spans[(*count)++] = span;
}

static void list_spans(const runner *r, const int32_t *owners, const job *j, plait_span *spans,
                       plait_job *shown) {
    const live_step *s = &r->steps[j->step];
    bool is_copy = j->kind == JOB_COPY;
    for (int32_t i = 0; !is_copy && i < s->run.n_inputs; i++)
        if (step_reads(s->step, i))
            add_span(spans, &shown->n_reads, span_of(r, owners, s->reads[i]));
    if (is_copy)
        add_span(spans, &shown->n_reads, span_of(r, owners, s->step->inputs[j->input].slot));
    shown->reads = spans;
    shown->writes = spans += shown->n_reads;
    if (is_copy) {
        add_span(spans, &shown->n_writes, span_of(r, owners, s->reads[j->input]));
        return;
    }
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        add_span(spans, &shown->n_writes, span_of(r, owners, s->step->outputs[i]));
    add_span(spans, &shown->n_writes,
             span_in(s->step->claim.device, s->scratch_offset, s->scratch_room));
}

/* A recording holds addresses, and the caller's differ from run to run. */
static bool can_be_recorded(const runner *r, const job *j, const plait_job *shown) {
    const live_step *s = &r->steps[j->step];
    const plugin *owner = device_plugin(r->plan->pipeline, shown->device);
    if (!owner || !owner->device->replay)
        return false;
    for (int32_t i = 0; i < shown->n_reads + shown->n_writes; i++)
        if (shown->reads[i].begin >> OWNER_SHIFT == CALLERS)
            return false;
    if (j->kind == JOB_COPY)
        return r->slots[s->step->inputs[j->input].slot].tensor.device == shown->device;
    return s->step->claim.flags & PLAIT_KERNEL_REPLAYS;
}

static plait_job *show(const runner *r, const int32_t *owners, job *j, plait_arena *arena) {
    const live_step *s = &r->steps[j->step];
    plait_job *shown = PLAIT_NEW(arena, plait_job, 1);
    plait_span *spans = PLAIT_NEW(arena, plait_span, s->run.n_inputs + s->run.n_outputs + 2);
    if (!shown || !spans)
        return NULL;
    bool is_async = j->kind == JOB_KERNEL && s->step->claim.flags & PLAIT_KERNEL_ASYNC;
    *shown = (plait_job){.size = sizeof *shown,
                         .flags = (job_is_tasks(r, j) ? PLAIT_JOB_TASKS : 0) |
                                  (is_async ? PLAIT_JOB_ASYNC : 0),
                         .phase = s->step->node->phase,
                         .device = s->step->claim.device};
    list_spans(r, owners, j, spans, shown);
    j->is_recordable = can_be_recorded(r, j, shown);
    return shown;
}

plait_status cut_segments(runner *r, live_stage *g, const int32_t *owners) {
    if (!r->plan->segment)
        return PLAIT_OK;
    PLAIT_SCOPED_ARENA(arena);
    plait_job **shown = PLAIT_NEW(&arena, plait_job *, g->n_jobs);
    if (!shown)
        return PLAIT_FAILED;
    int32_t count = 0;
    for (job *j = g->jobs; j < g->jobs + g->n_jobs; j++)
        if (j->kind != JOB_WAIT && !(shown[count++] = show(r, owners, j, &arena)))
            return PLAIT_FAILED;
    PLAIT_TRY(r->plan->segment(r->plan->segment_arg, shown, count));
    for (job *j = g->jobs; j < g->jobs + g->n_jobs; j++)
        if (j->kind != JOB_WAIT) {
            j->continues = j > g->jobs && (*shown)->continues;
            j->overlaps = j->continues && (*shown)->overlaps;
            shown++;
        }
    return PLAIT_OK;
}
