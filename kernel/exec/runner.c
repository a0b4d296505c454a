/* A runner's life, and a run from its inputs to its outputs. */
#include "kernel/exec/runner.h"

#include <string.h>

void runner_mark_changed(runner *r, live_slot *s) {
    s->changed = r->last_change = r->serial;
}

/* ---- What a running kernel can ask for */

static bool cancelled(const plait_run *run) {
    const plait_call *call = ((const live_step *)run)->runner->call;
    return call->cancelled && call->cancelled(call->user);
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

static void free_results(const nested_runner *nested) {
    for (int32_t i = 0; nested->results && i < nested->runner->plan->graph->outputs.count; i++) {
        plait_free(nested->results[i]->data);
        nested->results[i]->data = NULL;
    }
}

static plait_status call_graph(const plait_run *run, const plait_graph *graph,
                               const plait_tensor *const *inputs, const plait_tensor **results) {
    const live_step *s = (const live_step *)run;
    int32_t which = 0;
    while (which < s->step->nested.count && s->step->nested.at[which].graph != graph)
        which++;
    if (which == s->step->nested.count)
        return PLAIT_FAIL("its kernel called a graph that has no plan");
    const nested_runner *nested = &s->nested[which];
    plait_call call = *s->runner->call;
    call.inputs = inputs;
    call.outputs = nested->results;
    free_results(nested);
    nested->runner->seed = run->seed + nested->runner->serial;
    PLAIT_TRY(runner_run(nested->runner, &call));
    for (int32_t i = 0; i < graph->outputs.count; i++)
        results[i] = nested->results[i];
    return PLAIT_OK;
}

/* ---- Making one */

static plait_status init_nested(runner *r, nested_runner *nested, const plait_plan *plan) {
    int32_t count = plan->graph->outputs.count;
    plait_tensor **results = PLAIT_NEW(&r->arena, plait_tensor *, count);
    plait_tensor *tensors = PLAIT_NEW(&r->arena, plait_tensor, count);
    if (!results || !tensors || !(nested->runner = runner_create(plan, r->threads)))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++) {
        tensors[i].size = sizeof *tensors;
        results[i] = &tensors[i];
    }
    nested->results = results;
    return PLAIT_OK;
}

static plait_status init_step(runner *r, live_step *s, const step *planned) {
    const plait_node *node = planned->node;
    plait_tensor **outputs = PLAIT_NEW(&r->arena, plait_tensor *, node->n_outputs);
    void *prepared = plait_arena_allocate(&r->arena, 1, planned->claim.prepared_bytes);
    s->reads = PLAIT_NEW(&r->arena, int32_t, node->n_inputs);
    s->inputs = PLAIT_NEW(&r->arena, const plait_tensor *, node->n_inputs);
    s->nested = PLAIT_NEW(&r->arena, nested_runner, planned->nested.count);
    if (!outputs || !prepared || !s->reads || !s->inputs || !s->nested)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < node->n_outputs; i++)
        outputs[i] = &r->slots[planned->outputs[i]].tensor;
    s->runner = r;
    s->step = planned;
    s->run = (plait_run){.size = sizeof s->run,
                         .node = node,
                         .kernel = planned->claim.kernel,
                         .prepared = prepared,
                         .n_inputs = node->n_inputs,
                         .n_outputs = node->n_outputs,
                         .inputs = s->inputs,
                         .outputs = outputs,
                         .requests = planned->requests,
                         .threads = r->threads,
                         .stream = r->streams[planned->claim.device],
                         .cancelled = cancelled,
                         .allocate_output = allocate_output,
                         .call_graph = call_graph};
    for (int32_t i = 0; i < planned->nested.count; i++)
        PLAIT_TRY(init_nested(r, &s->nested[i], planned->nested.at[i].plan));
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
    int32_t most_jobs = 0;
    for (int32_t k = planned.begin; k < planned.end; k++)
        most_jobs += r->plan->steps.at[k].node->n_inputs + 2;
    s->jobs = PLAIT_NEW(&r->arena, job, most_jobs);
    s->batches = PLAIT_NEW(&r->arena, task_batch, planned.end - planned.begin);
    s->arenas = PLAIT_NEW(&r->arena, block, device_limit(r->plan->pipeline));
    return s->jobs && s->batches && s->arenas ? PLAIT_OK : PLAIT_FAILED;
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
    int32_t n_outputs = plan->graph->outputs.count;
    r->slots = PLAIT_NEW(&r->arena, live_slot, plan->slots.count);
    r->steps = PLAIT_NEW(&r->arena, live_step, plan->steps.count);
    r->stages = PLAIT_NEW(&r->arena, live_stage, plan->stages.count);
    r->streams = PLAIT_NEW(&r->arena, void *, device_limit(plan->pipeline));
    r->direct = PLAIT_NEW(&r->arena, int32_t, n_outputs);
    r->owns_output = PLAIT_NEW(&r->arena, bool, n_outputs);
    r->output_data = PLAIT_NEW(&r->arena, void *, n_outputs);
    r->task_error = PLAIT_NEW(&r->arena, char, ERROR_BYTES);
    if (!r->slots || !r->steps || !r->stages || !r->streams || !r->direct || !r->owns_output ||
        !r->output_data || !r->task_error)
        return PLAIT_FAILED;
    memset(r->direct, NONE, n_outputs * sizeof *r->direct);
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
    for (int32_t i = 0; i < s->step->nested.count; i++) {
        free_results(&s->nested[i]);
        runner_destroy(s->nested[i].runner);
    }
}

void runner_destroy(runner *r) {
    if (!r)
        return;
    const pipeline *p = r->plan->pipeline;
    for (int32_t k = 0; r->steps && k < r->plan->steps.count; k++)
        release_step(p, &r->steps[k]);
    for (int32_t i = 0; r->slots && i < r->plan->slots.count; i++)
        block_release(p, &r->slots[i].own);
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
    for (int32_t i = 0; i < plan->graph->inputs.count; i++) {
        const plait_value *value = plan->graph->inputs.at[i];
        if (value->weight)
            continue;
        live_slot *s = &r->slots[plan->slot_of[value->index]];
        const plait_tensor *given = r->call->inputs[i];
        int32_t device = PLAIT_MAX(given->device, PLAIT_CPU);
        if (!plait_same_layout(given, &s->tensor) || device != s->tensor.device)
            runner_mark_changed(r, s);
        s->tensor = *given;
        s->tensor.device = device;
        if (plait_has_order(given, PLAIT_ROW_MAJOR))
            plait_set_order(&s->tensor, PLAIT_ROW_MAJOR);
    }
    for (int32_t i = 0; i < plan->parameters.count; i++) {
        live_slot *s = &r->slots[plan->parameters.at[i]];
        int64_t version = plan->slots.at[plan->parameters.at[i]].value->weight->version;
        if (s->version != version)
            runner_mark_changed(r, s);
        s->version = version;
    }
}

static const plait_tensor *output_tensor(const runner *r, int32_t index) {
    return &r->slots[r->plan->slot_of[r->plan->graph->outputs.at[index].value->index]].tensor;
}

static plait_tensor *wanted_output(const runner *r, int32_t index) {
    return index < graph_result_count(r->plan->graph) ? r->call->outputs[index] : NULL;
}

/* Takes the caller's buffer for an output whose sizes are now known, or allocates one. */
static plait_status find_output_buffer(runner *r, int32_t index) {
    const plait_tensor *result = output_tensor(r, index);
    const plait_tensor *given = wanted_output(r, index);
    if (r->output_data[index])
        return PLAIT_OK;
    if (!given || !given->data) {
        r->output_data[index] = memory_allocate(plait_tensor_bytes(result));
        r->owns_output[index] = true;
        return r->output_data[index] ? PLAIT_OK : PLAIT_FAILED;
    }
    if (given->dtype != result->dtype || !plait_same_dims(given, result) ||
        !plait_has_order(given, PLAIT_ROW_MAJOR) || given->device > PLAIT_CPU)
        return PLAIT_FAIL("output '%s' needs a row-major %s buffer on the CPU, and was given %s",
                          r->plan->graph->outputs.at[index].name, plait_tensor_text(result).text,
                          plait_tensor_text(given).text);
    r->output_data[index] = given->data;
    return PLAIT_OK;
}

static plait_status run_stage(runner *r, int32_t index) {
    plait_status sized = size_stage(r, index);
    PLAIT_TRY(sized);
    if (sized != PLAIT_UNCHANGED)
        PLAIT_TRY(place_stage(r, index));
    stage range = r->plan->stages.at[index];
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++) {
        const plait_value *value = r->plan->graph->outputs.at[i].value;
        int32_t producer = r->plan->slots.at[r->plan->slot_of[value->index]].producer;
        if (r->direct[i] != NONE && producer >= range.begin && producer < range.end)
            PLAIT_TRY(find_output_buffer(r, i));
    }
    return execute_stage(r, index);
}

static plait_status copy_output(runner *r, int32_t index) {
    if (r->direct[index] != NONE ||
        !(wanted_output(r, index) || r->plan->graph->outputs.at[index].updates))
        return PLAIT_OK;
    PLAIT_TRY(find_output_buffer(r, index));
    const plait_tensor *from = output_tensor(r, index);
    plait_tensor to = plait_tensor_make(from->dtype, from->rank, from->dims, r->output_data[index]);
    return device_copy(r->plan->pipeline, r->streams, &to, from);
}

static plait_status compute(runner *r) {
    bind_inputs(r);
    for (int32_t g = 0; g < r->plan->stages.count; g++)
        PLAIT_TRY(run_stage(r, g));
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++)
        PLAIT_TRY(copy_output(r, i));
    for (int32_t i = graph_result_count(r->plan->graph); i < r->plan->graph->outputs.count; i++) {
        weight *w = r->plan->graph->outputs.at[i].updates->weight;
        if (w->tensor.dtype != output_tensor(r, i)->dtype ||
            !plait_same_dims(&w->tensor, output_tensor(r, i)))
            return PLAIT_FAIL("an update does not fit its parameter");
        memcpy(w->tensor.data, r->output_data[i], plait_tensor_bytes(&w->tensor));
        w->version++;
    }
    return PLAIT_OK;
}

plait_status runner_run(runner *r, const plait_call *call) {
    r->call = call;
    r->serial++;
    r->is_sized = compute(r) == PLAIT_OK;
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++) {
        const plait_tensor *result = output_tensor(r, i);
        if (r->owns_output[i] && r->is_sized && wanted_output(r, i))
            *call->outputs[i] =
                plait_tensor_make(result->dtype, result->rank, result->dims, r->output_data[i]);
        else if (r->owns_output[i])
            plait_free(r->output_data[i]);
        r->owns_output[i] = false;
        r->output_data[i] = NULL;
    }
    return r->is_sized ? PLAIT_OK : PLAIT_FAILED;
}
