/* Where a run's outputs go: to the caller's buffers, to new ones, or to the parameters that they
 * update. One that is `direct` was computed there, and the rest are copied at the end. */
#include "kernel/exec/runner.h"
#include "sdk/base/deep.h"

static const plait_tensor *computed(const runner *r, int32_t index) {
    return &r->slots[output_slot(r->plan, index)].tensor;
}

static bool is_update(const runner *r, int32_t index) {
    return index >= graph_result_count(r->plan->graph);
}

/* The caller's buffer, the parameter, or NULL. */
static const plait_tensor *destination(const runner *r, int32_t index) {
    if (is_update(r, index))
        return &r->slots[updated_slot(r->plan, index)].tensor;
    const plait_tensor *given = r->call->outputs[index];
    return given && given->data ? given : NULL;
}

void outputs_begin(runner *r) {
    r->has_outputs_on_devices = false;
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++) {
        const plait_tensor *to = destination(r, i);
        int32_t device = to ? PLAIT_MAX(to->device, PLAIT_CPU) : PLAIT_CPU;
        r->is_sized &= device == r->outputs[i].device;
        r->outputs[i].device = device;
        r->has_outputs_on_devices |= device != PLAIT_CPU && !is_update(r, i);
    }
}

static plait_status allocate(runner *r, int32_t index) {
    live_output *output = &r->outputs[index];
    size_t bytes = plait_tensor_bytes(computed(r, index));
    block *turn = output_turn(r, index);
    if (r->outer)
        PLAIT_TRY(block_reserve(r->plan->pipeline, turn, PLAIT_CPU, bytes));
    output->data = output->allocated = r->outer ? turn->data : memory_allocate(bytes);
    return output->data ? PLAIT_OK : PLAIT_FAILED;
}

/* Once the output's sizes are known. */
static plait_status find_buffer(runner *r, int32_t index) {
    const plait_tensor *result = computed(r, index);
    const plait_tensor *to = destination(r, index);
    const char *name = r->plan->graph->outputs.at[index].name;
    if (!to)
        return allocate(r, index);
    bool fits = to->dtype == result->dtype && plait_same_dims(to, result);
    if (!fits && is_update(r, index))
        return PLAIT_FAIL("parameter '%s' is %s, but its update is %s", name,
                          plait_tensor_text(to).text, plait_tensor_text(result).text);
    if (!fits || !plait_has_order(to, PLAIT_ROW_MAJOR))
        return PLAIT_FAIL("output '%s' needs a row-major %s buffer, and was given %s", name,
                          plait_tensor_text(result).text, plait_tensor_text(to).text);
    r->outputs[index].data = to->data;
    return PLAIT_OK;
}

plait_status outputs_find_direct_buffers(runner *r, stage range) {
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++) {
        int32_t producer = r->plan->slots.at[output_slot(r->plan, i)].producer;
        if (r->outputs[i].is_direct && producer >= range.begin && producer < range.end)
            PLAIT_TRY(find_buffer(r, i));
    }
    return PLAIT_OK;
}

static plait_tensor laid_out(const runner *r, int32_t index, void *data, int32_t device) {
    const plait_tensor *result = computed(r, index);
    plait_tensor tensor = plait_tensor_make(result->dtype, result->rank, result->dims, data);
    tensor.device = device;
    return tensor;
}

/* An update that is itself a view of a parameter is set aside before any parameter is written. */
static plait_status set_aside(runner *r, int32_t index) {
    if (slot_root(r->plan, output_slot(r->plan, index))->update == NONE)
        return PLAIT_OK;
    PLAIT_TRY(allocate(r, index));
    plait_tensor aside = laid_out(r, index, r->outputs[index].allocated, PLAIT_CPU);
    return device_copy(r->plan->pipeline, r->streams, &aside, computed(r, index));
}

/* The caller gets all that it points to, in the same block. */
static plait_status copy_deeply(runner *r, int32_t index) {
    live_output *output = &r->outputs[index];
    if (destination(r, index))
        return PLAIT_FAIL("output '%s' is a %s, so it cannot go in the caller's buffer",
                          r->plan->graph->outputs.at[index].name,
                          plait_dtype_name(computed(r, index)->dtype));
    if (!(output->allocated = memory_allocate(plait_deep_bytes(computed(r, index)))))
        return PLAIT_FAILED;
    plait_deep_copy(computed(r, index), output->allocated);
    return PLAIT_OK;
}

/* What a kernel has sized lies in a block of its own, which the caller can have. */
static bool gives_away(runner *r, int32_t index) {
    int32_t source = output_slot(r->plan, index), producer = r->plan->slots.at[source].producer;
    block *own = &r->slots[source].own;
    if (r->outer || destination(r, index) || producer == NONE ||
        !r->plan->steps.at[producer].sizes_itself || !own->data || own->device != PLAIT_CPU)
        return false;
    r->outputs[index].allocated = own->data;
    *own = (block){0};
    return true;
}

static plait_status copy_output(runner *r, int32_t index) {
    live_output *output = &r->outputs[index];
    if (output->is_direct || !(is_update(r, index) || r->call->outputs[index]))
        return PLAIT_OK;
    if (plait_is_pointer(computed(r, index)->dtype) && !r->outer)
        return copy_deeply(r, index);
    if (gives_away(r, index))
        return PLAIT_OK;
    plait_tensor from =
        output->allocated ? laid_out(r, index, output->allocated, PLAIT_CPU) : *computed(r, index);
    PLAIT_TRY(find_buffer(r, index));
    if (is_update(r, index))
        PLAIT_TRY(runner_begin_updates(r));
    plait_tensor to = laid_out(r, index, output->data, output->device);
    return device_copy(r->plan->pipeline, r->streams, &to, &from);
}

plait_status outputs_copy(runner *r) {
    const plait_graph *graph = r->plan->graph;
    for (int32_t i = graph_result_count(graph); i < graph->outputs.count; i++)
        PLAIT_TRY(set_aside(r, i));
    for (int32_t i = 0; i < graph->outputs.count; i++)
        PLAIT_TRY(copy_output(r, i));
    return PLAIT_OK;
}

static void hand_over(const runner *r, int32_t index) {
    void *data = r->outputs[index].allocated;
    *r->call->outputs[index] = laid_out(r, index, data, PLAIT_CPU);
    if (!r->outer)
        memory_disown(data);
}

void outputs_end(runner *r, bool succeeded) {
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++) {
        live_output *output = &r->outputs[i];
        if (is_update(r, i) && r->is_updating)
            weight_written_on(r->plan->graph->outputs.at[i].updates->weight, output->device);
        if (output->allocated && succeeded && !is_update(r, i) && r->call->outputs[i])
            hand_over(r, i);
        else if (!r->outer)
            plait_free(output->allocated);
        output->data = output->allocated = NULL;
    }
}
