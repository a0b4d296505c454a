/* A runner's life, and a run from its inputs to its outputs. */
#include "kernel/exec/runner.h"

#include "sdk/base/clock.h"
#include "sdk/base/graph.h"

void runner_mark_changed(runner *r, live_slot *s) {
    s->changed = r->last_change = r->serial;
}

bool runner_is_cancelled(const runner *r) {
    while (r->outer)
        r = r->outer;
    return r->call->cancelled && !r->is_updating && r->call->cancelled(r->call->user);
}

/* A device tells of a fault, such as a bad index, only when it is waited for. */
plait_status runner_begin_updates(runner *r) {
    if (r->is_updating)
        return PLAIT_OK;
    for (int32_t device = PLAIT_CPU + 1; device < device_limit(r->plan->pipeline); device++)
        PLAIT_TRY(device_finish(r->plan->pipeline, r->streams, device));
    fork_hold();
    r->is_updating = true;
    return PLAIT_OK;
}

/* ---- What a running kernel can ask for */

/* This thread's innermost. A worker has none, so the caller is asked on its own thread, and
 * workers hear of it when that thread's task fails. */
static _Thread_local const runner *running;

/* A kernel may hand a copy of its run to a plain one, so the run's address tells nothing. */
static bool cancelled(const plait_run *run) {
    return running ? runner_is_cancelled(running) : fellow_task_failed();
}

static plait_status allocate_output(const plait_run *run, int32_t index, int32_t rank,
                                    const int64_t *dims) {
    const live_step *s = (const live_step *)run;
    if (!s->step->sizes_itself || index < 0 || index >= run->n_outputs)
        return PLAIT_FAIL("its kernel asked for an output that is not its to size");
    live_slot *output = &s->runner->slots[s->step->outputs[index]];
    PLAIT_TRY(plait_check_sizes(output->tensor.dtype, rank, dims));
    plait_tensor sized = plait_tensor_make(output->tensor.dtype, rank, dims, NULL);
    sized.device = s->step->claim.device;
    PLAIT_TRY(block_reserve(s->runner->plan->pipeline, &output->own, sized.device,
                            plait_tensor_bytes(&sized)));
    if (!plait_same_dims(&sized, &output->tensor))
        runner_mark_changed(s->runner, output);
    sized.data = output->own.data;
    output->tensor = sized;
    return PLAIT_OK;
}

/* ---- Making one */

static plait_status init_step(runner *r, live_step *s, const step *planned) {
    const plait_node *node = planned->node;
    plait_tensor **outputs = PLAIT_NEW(&r->arena, plait_tensor *, node->n_outputs);
    void *prepared = plait_arena_allocate(&r->arena, 1, planned->claim.prepared_bytes);
    s->reads = PLAIT_NEW(&r->arena, int32_t, node->n_inputs);
    s->inputs = PLAIT_NEW(&r->arena, const plait_tensor *, node->n_inputs);
    s->nested = PLAIT_NEW(&r->arena, nested_runner, planned->nested.count);
    s->requests = PLAIT_NEW(&r->arena, int32_t, node->n_outputs);
    if (!outputs || !prepared || !s->reads || !s->inputs || !s->nested || !s->requests)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < node->n_outputs; i++) {
        outputs[i] = &r->slots[planned->outputs[i]].tensor;
        if (!plait_is_used(node->outputs[i]) &&
            planned->claim.outputs[i]->flags & PLAIT_PORT_CAN_SKIP)
            s->requests[i] = PLAIT_SKIP;
    }
    s->runner = r;
    s->step = planned;
    s->random_stream = node->stream;
    s->run = (plait_run){.size = sizeof s->run,
                         .node = node,
                         .kernel = planned->claim.kernel,
                         .prepared = prepared,
                         .n_inputs = node->n_inputs,
                         .n_outputs = node->n_outputs,
                         .inputs = s->inputs,
                         .outputs = outputs,
                         .requests = s->requests,
                         .threads = r->threads,
                         .stream = r->streams[planned->claim.device],
                         .cancelled = cancelled,
                         .allocate_output = allocate_output,
                         .call_graph = step_call_graph,
                         .keep = step_keep};
    for (int32_t i = 0; i < planned->nested.count; i++)
        PLAIT_TRY(nested_init(r, &s->nested[i], planned->nested.at[i].plan));
    return PLAIT_OK;
}

static void init_slot(live_slot *s, const slot *planned) {
    const plait_type *type = &planned->value->type;
    s->output = NONE;
    s->tensor = plait_tensor_make(type->dtype, planned->value->weight ? type->rank : 0, type->dims,
                                  (void *)planned->data);
    s->tensor.device = planned->device;
    if (planned->upload.data)
        plait_set_order(&s->tensor, planned->order);
}

static plait_status init_stage(runner *r, live_stage *s, stage planned) {
    int32_t most_jobs = 0, most_buffers = 0;
    for (int32_t k = planned.begin; k < planned.end; k++) {
        const plait_node *node = r->plan->steps.at[k].node;
        most_jobs += node->n_inputs + 2;
        most_buffers += node->n_inputs + node->n_outputs;
    }
    s->fillings = PLAIT_NEW(&r->arena, filling, most_buffers);
    s->jobs = PLAIT_NEW(&r->arena, job, most_jobs);
    s->batches = PLAIT_NEW(&r->arena, task_batch, planned.end - planned.begin);
    s->arenas = PLAIT_NEW(&r->arena, block, device_limit(r->plan->pipeline));
    return s->fillings && s->jobs && s->batches && s->arenas ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status open_streams(runner *r) {
    for (int32_t device = PLAIT_CPU + 1; device < device_limit(r->plan->pipeline); device++) {
        const plugin *owner = device_plugin(r->plan->pipeline, device);
        if (owner->device->open_stream)
            PLAIT_TRY(owner->device->open_stream(owner->state, &r->streams[device]));
    }
    return PLAIT_OK;
}

static plait_status init(runner *r) {
    const plait_plan *plan = r->plan;
    r->slots = PLAIT_NEW(&r->arena, live_slot, plan->slots.count);
    r->steps = PLAIT_NEW(&r->arena, live_step, plan->steps.count);
    r->stages = PLAIT_NEW(&r->arena, live_stage, plan->stages.count);
    r->streams = PLAIT_NEW(&r->arena, void *, device_limit(plan->pipeline));
    r->outputs = PLAIT_NEW(&r->arena, live_output, plan->graph->outputs.count);
    r->saved_error = PLAIT_NEW(&r->arena, char, ERROR_BYTES);
    if (!r->slots || !r->steps || !r->stages || !r->streams || !r->outputs || !r->saved_error)
        return PLAIT_FAILED;
    PLAIT_TRY(open_streams(r));
    for (int32_t i = 0; i < plan->slots.count; i++)
        init_slot(&r->slots[i], &plan->slots.at[i]);
    for (int32_t k = 0; k < plan->steps.count; k++)
        PLAIT_TRY(init_step(r, &r->steps[k], &plan->steps.at[k]));
    for (int32_t g = 0; g < plan->stages.count; g++)
        PLAIT_TRY(init_stage(r, &r->stages[g], plan->stages.at[g]));
    return PLAIT_OK;
}

runner *runner_create(const plait_plan *plan, int32_t threads) {
    runner *r = memory_allocate(sizeof *r);
    if (!r)
        return NULL;
    *r = (runner){.plan = plan, .threads = threads};
    if (init(r) == PLAIT_OK)
        return r;
    runner_destroy(r);
    return NULL;
}

static void release_step(const pipeline *p, live_step *s) {
    if (!s->step)
        return;
    if (s->step->kernel->release_prepared)
        s->step->kernel->release_prepared(s->run.kernel, s->run.prepared);
    block_release(p, &s->own_scratch);
    for (int32_t i = 0; i < s->step->nested.count; i++)
        runner_destroy(s->nested[i].runner);
}

void runner_destroy(runner *r) {
    if (!r)
        return;
    const pipeline *p = r->plan->pipeline;
    for (int32_t g = 0; r->stages && g < r->plan->stages.count; g++)
        drop_recordings(r, &r->stages[g]);
    for (int32_t k = 0; r->steps && k < r->plan->steps.count; k++)
        release_step(p, &r->steps[k]);
    for (int32_t i = 0; r->slots && i < r->plan->slots.count; i++)
        block_release(p, &r->slots[i].own);
    for (int32_t i = 0; r->outputs && i < r->plan->graph->outputs.count; i++)
        for (int32_t turn = 0; turn < PLAIT_COUNT(r->outputs[i].turns); turn++)
            block_release(p, &r->outputs[i].turns[turn]);
    for (int32_t device = PLAIT_CPU; device < device_limit(p); device++) {
        for (int32_t g = 0; r->stages && g < r->plan->stages.count && r->stages[g].arenas; g++)
            block_release(p, &r->stages[g].arenas[device]);
        const plugin *owner = device_plugin(p, device);
        if (r->streams && r->streams[device] && owner->device->close_stream)
            owner->device->close_stream(owner->state, r->streams[device]);
    }
    plait_arena_free(&r->arena);
    plait_free(r);
}

/* ---- A run */

static void bind_inputs(runner *r) {
    const plait_plan *plan = r->plan;
    r->is_growing = true;
    for (int32_t i = 0; i < plan->graph->inputs.count; i++) {
        const plait_value *value = plan->graph->inputs.at[i];
        if (value->weight)
            continue;
        live_slot *s = &r->slots[plan->slot_of[value->index]];
        const plait_tensor *given = r->call->inputs[i];
        int32_t device = PLAIT_MAX(given->device, PLAIT_CPU);
        if (!plait_same_layout(given, &s->tensor) || device != s->tensor.device)
            runner_mark_changed(r, s);
        r->is_growing &= grows_slowly(&s->tensor, given);
        s->tensor = *given;
        s->tensor.device = device;
        if (plait_has_order(given, PLAIT_ROW_MAJOR))
            plait_set_order(&s->tensor, PLAIT_ROW_MAJOR);
    }
}

static plait_status bind_parameters(runner *r) {
    for (int32_t i = 0; i < r->plan->parameters.count; i++) {
        live_slot *s = &r->slots[r->plan->parameters.at[i]];
        weight *w = r->plan->slots.at[r->plan->parameters.at[i]].value->weight;
        PLAIT_TRY(weight_refresh_on(w, s->tensor.device));
        if (s->version != w->version && w->packs)
            s->repacked = r->last_repack = r->serial;
        s->version = w->version;
    }
    return PLAIT_OK;
}

static plait_status run_stage(runner *r, int32_t index) {
    plait_status sized = size_stage(r, index);
    PLAIT_TRY(sized);
    live_stage *g = &r->stages[index];
    if (sized != PLAIT_UNCHANGED || (index > 0 && g[-1].placed == r->serial)) {
        drop_recordings(r, g);
        g->placed = r->serial;
    }
    if (sized != PLAIT_UNCHANGED && !placement_holds(r, index))
        PLAIT_TRY(place_stage(r, index));
    PLAIT_TRY(outputs_find_direct_buffers(r, r->plan->stages.at[index]));
    return execute_stage(r, index);
}

static plait_status check_files(const runner *r) {
    return r->outer ? PLAIT_OK : mappings_check_for_run(&r->plan->graph->family->module->files);
}

static plait_status compute(runner *r) {
    PLAIT_TRY(check_files(r));
    bind_inputs(r);
    PLAIT_TRY(bind_parameters(r));
    outputs_begin(r);
    for (int32_t g = 0; g < r->plan->stages.count; g++)
        PLAIT_TRY(run_stage(r, g));
    PLAIT_TRY(check_files(r));
    return outputs_copy(r);
}

/* Even after a failure, whose message stands: the devices may still be using the caller's memory.
 */
static plait_status finish_devices(runner *r, plait_status status) {
    for (int32_t device = PLAIT_CPU + 1; device < device_limit(r->plan->pipeline); device++) {
        if (status != PLAIT_OK)
            error_save(r->saved_error);
        plait_status finished = device_finish(r->plan->pipeline, r->streams, device);
        status = status == PLAIT_OK ? finished : error_set(r->saved_error);
    }
    return status;
}

plait_status runner_run(runner *r, const plait_call *call) {
    r->call = call;
    r->serial++;
    r->is_updating = false;
    r->start = r->outer ? r->outer->start : r->is_timing ? plait_seconds() : 0;
    const runner *around = running;
    running = r;
    r->is_sized = finish_devices(r, compute(r)) == PLAIT_OK;
    running = around;
    outputs_end(r, r->is_sized);
    if (r->is_updating)
        fork_allow();
    kept_end_run(r);
    return r->is_sized ? PLAIT_OK : PLAIT_FAILED;
}
