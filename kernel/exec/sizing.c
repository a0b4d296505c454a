/* Sizing: for each step whose inputs have changed, its outputs' sizes and strides, which of its
 * inputs must be copied first, and its kernel's prepare. */
#include <string.h>

#include "kernel/exec/runner.h"

typedef struct {
    plait_prepare call; /* first: body_type finds the rest from it */
    sized_node sized;
    const plait_tensor **inputs;
    plait_tensor **outputs;
} preparing;

static const plait_type *body_type(const plait_prepare *call, const plait_value *value) {
    const plait_type **types = ((const preparing *)call)->sized.body_types;
    return types && types[value->index] ? types[value->index] : &value->type;
}

void step_read_slot(live_step *s, int32_t input, int32_t index) {
    s->reads[input] = index;
    s->inputs[input] = index == NONE ? NULL : &s->runner->slots[index].tensor;
}

static void read_twin(live_step *s, int32_t input) {
    step_input planned = s->step->inputs[input];
    const slot *twin = &s->runner->plan->slots.at[planned.twin];
    plait_tensor *tensor = &s->runner->slots[planned.twin].tensor;
    *tensor = s->runner->slots[planned.slot].tensor;
    tensor->device = twin->device;
    plait_set_order(tensor, twin->order);
    step_read_slot(s, input, planned.twin);
}

static void choose_inputs(live_step *s) {
    for (int32_t i = 0; i < s->run.n_inputs; i++) {
        step_read_slot(s, i, s->step->inputs[i].slot);
        if (!step_reads(s->step, i))
            continue;
        const plait_port *port = s->step->claim.inputs[i];
        bool fits = port->flags & PLAIT_PORT_STRIDED || plait_has_order(s->inputs[i], port->order);
        bool is_near = s->step->follows_input || s->inputs[i]->device == s->step->claim.device;
        if (!fits || !is_near)
            read_twin(s, i);
    }
}

/* A wish that was made for another rank, because the rank was unknown then, is dropped. */
static bool orders_rank(plait_order order, int32_t rank) {
    uint32_t axes = 0;
    for (int32_t position = 0; position < rank; position++)
        axes |= 1U << plait_order_axis(order, position);
    return axes == (1U << rank) - 1;
}

static plait_status shape_output(const live_step *s, int32_t index, const plait_type *type,
                                 plait_tensor *tensor) {
    const slot *planned = &s->runner->plan->slots.at[s->step->outputs[index]];
    plait_dtype dtype = type->dtype ? type->dtype : planned->value->type.dtype;
    if (s->step->sizes_itself) {
        *tensor = *s->run.outputs[index];
        tensor->dtype = dtype;
        return PLAIT_OK;
    }
    if (!plait_type_is_fixed(type))
        return PLAIT_FAIL("output %d comes out as %s: a size overflows or cannot be worked out",
                          index + 1, plait_type_text(type).text);
    PLAIT_TRY(plait_check_sizes(dtype, type->rank, type->dims));
    const plait_port *port = s->step->claim.outputs[index];
    bool grants_wish = port->flags & PLAIT_PORT_STRIDED && planned->order &&
                       orders_rank(planned->order, type->rank);
    *tensor = plait_tensor_make(dtype, type->rank, type->dims, NULL);
    tensor->device = s->step->follows_input ? s->inputs[0]->device : planned->device;
    plait_set_order(tensor, grants_wish ? planned->order : port->order);
    if (s->requests[index] == PLAIT_ADD)
        memcpy(tensor->strides, s->run.outputs[index]->strides, sizeof tensor->strides);
    return PLAIT_OK;
}

static plait_status shape_outputs(live_step *s, preparing *p) {
    s->is_idle = !s->step->sizes_itself && !(s->step->node->op->flags & PLAIT_OP_IMPURE);
    for (int32_t i = 0; i < s->run.n_outputs; i++) {
        PLAIT_TRY(shape_output(s, i, p->sized.rule.call.outputs[i], p->outputs[i]));
        s->is_idle &= plait_tensor_count(p->outputs[i]) == 0;
        p->call.view_offsets[i] = 0;
    }
    return PLAIT_OK;
}

/* Gives each output that is part of a larger tensor the strides that it would have there, in the
 * order that the kernel has just chosen. False if there is none. */
static bool space_out(const live_step *s, const preparing *p) {
    bool any = false;
    for (int32_t i = 0; i < s->run.n_outputs; i++) {
        part_of part = s->runner->plan->slots.at[s->step->outputs[i]].part;
        if (part.whole == NONE)
            continue;
        plait_tensor *tensor = p->outputs[i];
        plait_order order = plait_order_of(tensor);
        int64_t length = tensor->dims[part.axis];
        tensor->dims[part.axis] = part.total;
        plait_set_order(tensor, order);
        tensor->dims[part.axis] = length;
        any = true;
    }
    return any;
}

static plait_status call_prepare(live_step *s, preparing *p) {
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        p->inputs[i] = s->step->inputs[i].decides_size ? p->sized.rule.data[i] : s->inputs[i];
    p->call = (plait_prepare){.size = sizeof p->call,
                              .node = s->run.node,
                              .kernel = s->run.kernel,
                              .prepared = s->run.prepared,
                              .n_inputs = s->run.n_inputs,
                              .n_outputs = s->run.n_outputs,
                              .inputs = p->inputs,
                              .outputs = p->outputs,
                              .requests = s->run.requests,
                              .threads = s->run.threads,
                              .body_type = body_type,
                              .view_offsets = p->call.view_offsets};
    if (s->is_idle || !s->step->kernel->prepare)
        return PLAIT_OK;
    s->runner->plan->graph->family->module->kernels_prepared++;
    return s->step->kernel->prepare(&p->call);
}

static plait_status prepare_once(live_step *s, preparing *p) {
    PLAIT_TRY(shape_outputs(s, p));
    PLAIT_TRY(call_prepare(s, p));
    return space_out(s, p) ? call_prepare(s, p) : PLAIT_OK;
}

static plait_status prepare(live_step *s, preparing *p) {
    choose_inputs(s);
    plait_status status;
    while ((status = prepare_once(s, p)) == PLAIT_DECLINED) {
        int32_t input = p->call.refused_input;
        if (input < 0 || input >= s->run.n_inputs || !step_reads(s->step, input) ||
            s->reads[input] == s->step->inputs[input].twin)
            return PLAIT_FAIL("%s accepted it, and then declined its sizes",
                              s->step->provider->name);
        read_twin(s, input);
    }
    return status;
}

static void keep_results(live_step *s, const preparing *p) {
    for (int32_t i = 0; i < s->run.n_outputs; i++) {
        live_slot *output = &s->runner->slots[s->step->outputs[i]];
        if (s->step->early || !plait_same_layout(p->outputs[i], &output->tensor) ||
            p->outputs[i]->device != output->tensor.device)
            runner_mark_changed(s->runner, output);
        output->tensor = *p->outputs[i];
        if (step_is_view(s->step)) /* else it is placement's, which may still hold */
            output->view_offset = p->call.view_offsets[i];
    }
    s->sized = s->runner->serial;
    s->flops = p->sized.flops;
    s->n_tasks = p->call.n_tasks;
    s->scratch_bytes = plait_round_up((int64_t)p->call.scratch_bytes, MEMORY_ALIGNMENT);
    s->run.worker_bytes = plait_round_up((int64_t)p->call.worker_bytes, MEMORY_ALIGNMENT);
}

/* Both shape rules and prepare may ask the store for a weight. */
plait_status size_step(live_step *s) {
    HOLD_FORK;
    PLAIT_SCOPED_ARENA(arena);
    preparing p = {.inputs = PLAIT_NEW(&arena, const plait_tensor *, s->run.n_inputs),
                   .outputs = PLAIT_NEW_EACH(&arena, plait_tensor, s->run.n_outputs),
                   .call.view_offsets = PLAIT_NEW(&arena, int64_t, s->run.n_outputs)};
    if (!p.inputs || !p.outputs || !p.call.view_offsets)
        return PLAIT_FAILED;
    PLAIT_TRY(size_node(s, &arena, &p.sized));
    PLAIT_TRY(prepare(s, &p));
    if (p.call.n_tasks > 0 && !s->step->kernel->task)
        return PLAIT_FAIL("%s asks for tasks, but has no `task`", s->step->provider->path);
    keep_results(s, &p);
    return PLAIT_OK;
}

static bool is_stale(const runner *r, const live_step *s) {
    const step_input *inputs = s->step->inputs;
    for (int32_t i = 0; i < s->run.n_inputs; i++)
        if (inputs[i].slot != NONE && r->slots[inputs[i].slot].changed == r->serial)
            return true;
    return s->step->watches_data || addition_is_withdrawn(s);
}

static bool needs_repacking(const runner *r, const step *s) {
    for (int32_t i = 0; r->last_repack == r->serial && i < s->node->n_inputs; i++)
        if (s->inputs[i].slot != NONE && r->slots[s->inputs[i].slot].repacked == r->serial)
            return true;
    return false;
}

/* Of all that placement rests on. */
static uint64_t footprint(const live_step *s) {
    size_t needs[] = {step_scratch_bytes(s), s->n_tasks > 0};
    uint64_t hash = plait_hash(needs, sizeof needs, 0);
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        hash = plait_hash(&s->runner->slots[s->step->outputs[i]].changed, sizeof(int64_t), hash);
    return plait_hash(s->reads, s->run.n_inputs * sizeof *s->reads, hash);
}

/* As happens at every step of training. PLAIT_UNCHANGED if no job has to move for it. */
static plait_status repack(live_step *s) {
    /* A kernel may pack a parameter that it is given through a view, such as a transpose. */
    for (int32_t i = 0; s->step->node->op->view && i < s->run.n_outputs; i++)
        s->runner->slots[s->step->outputs[i]].repacked = s->runner->serial;
    uint64_t before = footprint(s);
    PLAIT_TRY(size_step(s));
    bool holds = s->step->claim.device == PLAIT_CPU && footprint(s) == before;
    return holds ? PLAIT_UNCHANGED : PLAIT_OK;
}

static plait_status resize(live_step *s, bool all_hold) {
    if (all_hold && !is_stale(s->runner, s))
        return needs_repacking(s->runner, s->step) ? repack(s) : PLAIT_UNCHANGED;
    s->sized = s->runner->serial;
    withdraw_additions(s);
    return s->step->addition.is_planned ? size_addition(s) : size_step(s);
}

plait_status size_stage(runner *r, int32_t index) {
    stage range = r->plan->stages.at[index];
    bool all_hold = r->is_sized && !r->is_timing;
    if (all_hold && PLAIT_MAX(r->last_change, r->last_repack) != r->serial && !range.watches_data)
        return PLAIT_UNCHANGED;
    plait_status status = all_hold ? PLAIT_UNCHANGED : PLAIT_OK;
    for (int32_t k = range.begin; k < range.end; k++) {
        live_step *s = &r->steps[k];
        plait_status sized = resize(s, all_hold);
        if (sized == PLAIT_FAILED)
            return step_failed(s);
        if (sized == PLAIT_DECLINED) {
            r->is_sized = false;
            return size_stage(r, index);
        }
        if (sized == PLAIT_UNCHANGED)
            continue;
        if (s->step->early)
            PLAIT_TRY(execute_early(s));
        status = PLAIT_OK;
    }
    return status;
}
