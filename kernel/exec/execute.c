/* Executing a stage: point each tensor at its memory, then walk the jobs. Nothing here allocates,
 * looks anything up or compiles, except for an early step. */
#include "kernel/exec/runner.h"
#include "sdk/base/clock.h"

plait_status step_failed(const live_step *s) {
    const plait_node *node = s->step->node;
    if (node_body(node))
        return PLAIT_FAIL_IN("a group of %s", s->step->provider->name);
    return PLAIT_FAIL_IN("%s", node_text(node).text);
}

/* ---- Pointers */

static void point_into(live_slot *s, const plait_tensor *whole) {
    int64_t offset = s->view_offset * (int64_t)plait_dtype_bytes(whole->dtype);
    s->tensor.data = offset ? (char *)whole->data + offset : whole->data;
}

static void bind_slot(runner *r, const live_stage *g, int32_t index) {
    live_slot *s = &r->slots[index];
    if (s->is_part) {
        int32_t whole = r->plan->slots.at[index].part.whole;
        bind_slot(r, g, whole);
        point_into(s, &r->slots[whole].tensor);
        return;
    }
    s->tensor.data = s->output != NONE ? r->outputs[s->output].data
                                       : g->arenas[s->tensor.device].data + s->offset;
}

static void bind_view(live_step *s) {
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        point_into(&s->runner->slots[s->step->outputs[i]], s->inputs[s->step->addition.sum]);
}

static void bind_scratch(live_step *s, char *scratch) {
    s->run.scratch = scratch;
    s->run.worker_scratch = scratch + s->scratch_bytes;
}

static void bind_step(runner *r, const live_stage *g, live_step *s) {
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (s->reads[i] != s->step->inputs[i].slot)
            bind_slot(r, g, s->reads[i]);
    if (step_is_view(s->step) || s->is_skipped) {
        bind_view(s);
        return;
    }
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        if (s->requests[i] == PLAIT_ADD)
            s->run.outputs[i]->data =
                r->slots[r->plan->slots.at[s->step->outputs[i]].sum].tensor.data;
        else if (output_is_placed(s, i))
            bind_slot(r, g, s->step->outputs[i]);
        else
            s->run.outputs[i]->data = NULL;
    if (step_scratch_bytes(s) > 0)
        bind_scratch(s, g->arenas[s->step->claim.device].data + s->scratch_offset);
    s->run.seed = (r->seed + s->random_stream) * UINT64_C(0x9e3779b97f4a7c15);
}

/* ---- Kernels */

static plait_status check_wanted(const runner *r) {
    return runner_is_cancelled(r) ? PLAIT_FAIL("the run was cancelled") : PLAIT_OK;
}

/* The run whose task this thread is in. */
static _Thread_local const runner *helped;

bool fellow_task_failed(void) {
    return helped && helped->task_failed;
}

/* Worker 0 is the caller's own thread. */
static plait_status try_task(const live_step *s, int64_t index, int32_t worker) {
    if (worker == 0)
        PLAIT_TRY(check_wanted(s->runner));
    helped = s->runner;
    plait_status status = s->step->kernel->task(&s->run, index, worker);
    helped = NULL;
    return status == PLAIT_FAILED ? step_failed(s) : PLAIT_OK;
}

/* The error belongs to the worker's thread, so the first one is carried over to the caller's. */
static void run_task(void *arg, int64_t index, int32_t worker) {
    live_step *s = arg;
    runner *r = s->runner;
    if (atomic_load_explicit(&r->task_failed, memory_order_relaxed) ||
        try_task(s, index, worker) != PLAIT_FAILED || atomic_exchange(&r->task_failed, true))
        return;
    error_save(r->saved_error);
}

static plait_status run_batches(runner *r, const task_batch *batches, int32_t count) {
    threads_run(batches, count);
    if (!r->task_failed)
        return PLAIT_OK;
    r->task_failed = false;
    return error_set(r->saved_error);
}

static plait_status run_whole(live_step *s) {
    if (!s->step->kernel->run && s->step->kernel->task)
        return PLAIT_OK;
    if (!s->step->kernel->run)
        return PLAIT_FAIL("%s has neither `run` nor `task`", s->step->provider->path);
    if (s->step->kernel->run(&s->run) == PLAIT_FAILED)
        return step_failed(s);
    s->is_started = s->step->claim.flags & PLAIT_KERNEL_ASYNC;
    for (int32_t i = 0; s->step->sizes_itself && i < s->run.n_outputs; i++)
        if (!s->run.outputs[i]->data)
            return PLAIT_FAIL("%s: its kernel did not size output %d",
                              node_text(s->step->node).text, i + 1);
    return PLAIT_OK;
}

static plait_status wait_for(live_step *s) {
    bool started = s->is_started;
    s->is_started = false;
    return started && s->step->kernel->wait(&s->run) == PLAIT_FAILED ? step_failed(s) : PLAIT_OK;
}

static plait_status copy_input(const live_step *s, int32_t input) {
    const runner *r = s->runner;
    return device_copy(r->plan->pipeline, r->streams, s->inputs[input],
                       &r->slots[s->step->inputs[input].slot].tensor);
}

/* ---- Jobs */

static plait_status run_alone(runner *r, const job *j) {
    live_step *s = &r->steps[j->step];
    return j->kind == JOB_COPY   ? copy_input(s, j->input)
           : j->kind == JOB_WAIT ? wait_for(s)
                                 : run_whole(s);
}

static plait_status run_region(runner *r, const live_stage *g, const job *jobs, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        live_step *s = &r->steps[jobs[i].step];
        g->batches[i] = (task_batch){s->n_tasks, run_task, s, jobs[i].overlaps};
    }
    return run_batches(r, g->batches, count);
}

static int32_t job_device(const runner *r, const job *j) {
    return r->plan->steps.at[j->step].claim.device;
}

static plait_status record(runner *r, const plugin *owner, job *jobs, int32_t count) {
    void *stream = r->streams[job_device(r, jobs)];
    PLAIT_TRY(owner->device->begin_recording(owner->state, stream));
    plait_status status = PLAIT_OK;
    for (int32_t i = 0; i < count && status == PLAIT_OK; i++)
        status = run_alone(r, &jobs[i]);
    if (status != PLAIT_OK)
        error_save(r->saved_error);
    plait_status ended = owner->device->end_recording(owner->state, stream, &jobs->recording);
    return status == PLAIT_OK ? ended : error_set(r->saved_error);
}

static plait_status replay(runner *r, job *jobs, int32_t count) {
    int32_t device = job_device(r, jobs);
    const plugin *owner = device_plugin(r->plan->pipeline, device);
    if (!jobs->recording)
        PLAIT_TRY(record(r, owner, jobs, count));
    return owner->device->replay(owner->state, r->streams[device], jobs->recording);
}

void drop_recordings(const runner *r, live_stage *g) {
    for (job *j = g->jobs; j && j < g->jobs + g->n_jobs; j++)
        if (j->recording) {
            const plugin *owner = device_plugin(r->plan->pipeline, job_device(r, j));
            owner->device->free_recording(owner->state, j->recording);
            j->recording = NULL;
        }
}

/* How many jobs from this one on run as one: a segment's tasks, or what its device can record.
 * Nothing is recorded for sizes that have been seen only once. */
static int32_t run_length(const runner *r, const live_stage *g, const job *first) {
    bool is_tasks = job_is_tasks(r, first);
    if (r->is_timing || !(is_tasks || (first->is_recordable && g->placed != r->serial)))
        return 1;
    const job *end = first + 1;
    while (end < g->jobs + g->n_jobs && end->continues &&
           (is_tasks ? job_is_tasks(r, end)
                     : end->is_recordable && job_device(r, end) == job_device(r, first)))
        end++;
    return (int32_t)(end - first);
}

static plait_status run_jobs(runner *r, const live_stage *g, job *first, int32_t count) {
    PLAIT_TRY(check_wanted(r));
    for (int32_t i = 0; i < count && r->plan->graph->n_updates > 0; i++)
        if (r->plan->steps.at[first[i].step].node->phase == PLAIT_UPDATE)
            PLAIT_TRY(runner_begin_updates(r));
    return job_is_tasks(r, first) ? run_region(r, g, first, count)
           : count > 1            ? replay(r, first, count)
                                  : run_alone(r, first);
}

static plait_status time_job(runner *r, const live_stage *g, job *j) {
    j->start = plait_seconds() - r->start;
    PLAIT_TRY(run_jobs(r, g, j, 1));
    PLAIT_TRY(device_finish(r->plan->pipeline, r->streams, job_device(r, j)));
    j->seconds = plait_seconds() - r->start - j->start;
    return PLAIT_OK;
}

static plait_status run_all_jobs(runner *r, live_stage *g) {
    for (job *j = g->jobs; j < g->jobs + g->n_jobs;) {
        int32_t count = run_length(r, g, j);
        PLAIT_TRY(r->is_timing ? time_job(r, g, j) : run_jobs(r, g, j, count));
        j += count;
    }
    return PLAIT_OK;
}

plait_status execute_stage(runner *r, int32_t index) {
    stage range = r->plan->stages.at[index];
    live_stage *g = &r->stages[index];
    for (int32_t k = range.begin; k < range.end; k++)
        if (!r->steps[k].step->early)
            bind_step(r, g, &r->steps[k]);
    if (run_all_jobs(r, g) == PLAIT_OK)
        return PLAIT_OK;
    /* What is still under way writes to memory that the next run will use. */
    error_save(r->saved_error);
    for (int32_t k = range.begin; k < range.end; k++)
        wait_for(&r->steps[k]);
    return error_set(r->saved_error);
}

/* ---- Early steps */

static plait_status give_own_memory(runner *r, int32_t index) {
    live_slot *s = &r->slots[index];
    PLAIT_TRY(
        block_reserve(r->plan->pipeline, &s->own, s->tensor.device, tensor_extent(&s->tensor)));
    s->tensor.data = s->own.data;
    return PLAIT_OK;
}

plait_status execute_early(live_step *s) {
    runner *r = s->runner;
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (s->reads[i] != s->step->inputs[i].slot) {
            PLAIT_TRY(give_own_memory(r, s->reads[i]));
            PLAIT_TRY(copy_input(s, i));
        }
    if (step_is_view(s->step)) {
        bind_view(s);
        return PLAIT_OK;
    }
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        PLAIT_TRY(give_own_memory(r, s->step->outputs[i]));
    PLAIT_TRY(block_reserve(r->plan->pipeline, &s->own_scratch, s->step->claim.device,
                            step_scratch_bytes(s)));
    bind_scratch(s, s->own_scratch.data);
    if (s->is_idle)
        return PLAIT_OK;
    return s->n_tasks > 0 ? run_batches(r, &(task_batch){s->n_tasks, run_task, s, false}, 1)
                          : run_whole(s);
}
