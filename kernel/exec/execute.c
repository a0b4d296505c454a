/* Executing a stage: point each tensor at its memory, then walk the jobs. Nothing here allocates,
 * looks anything up or compiles, except for an early step. */
#include <stdio.h>

#include "kernel/exec/runner.h"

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
    s->tensor.data = s->output != NONE ? r->output_data[s->output]
                                       : g->arenas[s->tensor.device].data + s->offset;
}

static void bind_view(live_step *s) {
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        point_into(&s->runner->slots[s->step->outputs[i]], s->inputs[0]);
}

static void bind_scratch(live_step *s, char *scratch) {
    s->run.scratch = scratch;
    s->run.worker_scratch = scratch + s->scratch_bytes;
}

static void bind_step(runner *r, const live_stage *g, live_step *s) {
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (s->reads[i] != s->step->inputs[i].slot)
            bind_slot(r, g, s->reads[i]);
    if (step_is_view(s->step)) {
        bind_view(s);
        return;
    }
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        if (step_output_is_placed(s->step, i))
            bind_slot(r, g, s->step->outputs[i]);
        else
            s->run.outputs[i]->data = NULL;
    if (step_scratch_bytes(s) > 0)
        bind_scratch(s, g->arenas[s->step->claim.device].data + s->scratch_offset);
    s->run.seed = (r->seed + (uint64_t)s->step->node->id) * UINT64_C(0x9e3779b97f4a7c15);
}

/* ---- Kernels */

/* The error belongs to the worker's thread, so the first one is carried over to the caller's. */
static void run_task(void *arg, int64_t index, int32_t worker) {
    live_step *s = arg;
    runner *r = s->runner;
    if (atomic_load_explicit(&r->task_failed, memory_order_relaxed) ||
        s->step->kernel->task(&s->run, index, worker) != PLAIT_FAILED ||
        atomic_exchange(&r->task_failed, true))
        return;
    step_failed(s);
    snprintf(r->task_error, ERROR_BYTES, "%s", plait_last_error());
}

static plait_status run_batches(runner *r, const task_batch *batches, int32_t count) {
    threads_run(batches, count);
    if (!r->task_failed)
        return PLAIT_OK;
    r->task_failed = false;
    return error_set(r->task_error);
}

static plait_status run_whole(live_step *s) {
    if (!s->step->kernel->run)
        return PLAIT_OK;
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

static bool is_tasks(const runner *r, const job *j) {
    return j->kind == JOB_KERNEL && r->steps[j->step].n_tasks > 0;
}

/* Runs the job at `*next`, with the task kernels that follow it in its segment, in one region. */
static plait_status run_jobs(runner *r, const live_stage *g, int32_t *next) {
    const job *first = &g->jobs[*next];
    live_step *s = &r->steps[first->step];
    if (!is_tasks(r, first)) {
        ++*next;
        return first->kind == JOB_COPY   ? copy_input(s, first->input)
               : first->kind == JOB_WAIT ? wait_for(s)
                                         : run_whole(s);
    }
    int32_t count = 0;
    do {
        live_step *member = &r->steps[g->jobs[(*next)++].step];
        g->batches[count++] = (task_batch){member->n_tasks, run_task, member};
    } while (!r->is_timing && *next < g->n_jobs && is_tasks(r, &g->jobs[*next]) &&
             r->steps[g->jobs[*next].step].step->segment == s->step->segment);
    return run_batches(r, g->batches, count);
}

static plait_status run_all_jobs(runner *r, live_stage *g) {
    for (int32_t next = 0; next < g->n_jobs;) {
        if (r->call->cancelled && r->call->cancelled(r->call->user))
            return PLAIT_FAIL("the run was cancelled");
        job *j = &g->jobs[next];
        double start = r->is_timing ? seconds_now() : 0;
        PLAIT_TRY(run_jobs(r, g, &next));
        if (r->is_timing)
            j->seconds = seconds_now() - start;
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
    snprintf(r->task_error, ERROR_BYTES, "%s", plait_last_error());
    for (int32_t k = range.begin; k < range.end; k++)
        wait_for(&r->steps[k]);
    return error_set(r->task_error);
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
    return s->n_tasks > 0 ? run_batches(r, &(task_batch){s->n_tasks, run_task, s}, 1)
                          : run_whole(s);
}
