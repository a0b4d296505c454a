/* Wiring steps together through slots. */
#include "kernel/plan/plan.h"

#include <string.h>

typedef struct {
    plait_plan *plan;
    plait_arena *arena;
    plait_map twins; /* in `arena` */
} wiring;

static plait_status add_slot(plait_plan *plan, plait_value *value, int32_t device, int32_t *index) {
    if (value->type.kind == PLAIT_OPAQUE)
        return PLAIT_FAIL("'%s' is not a tensor, a sequence or an optional, and only those can run",
                          value->name);
    *index = plan->slots.count;
    slot added = {.value = value,
                  .producer = NONE,
                  .last_use = NONE,
                  .device = device,
                  .part.whole = NONE,
                  .root = *index,
                  .last_reader = NONE,
                  .update = NONE,
                  .sum = NONE};
    return PLAIT_PUSH(graph_arena(plan->graph), plan->slots, added);
}

static plait_status add_parameter_slot(plait_plan *plan, plait_value *value, int32_t *index) {
    plait_arena *arena = graph_arena(plan->graph);
    void **known = plait_map_slot(arena, &plan->parameter_slots, &value->weight, sizeof(void *));
    if (!known)
        return PLAIT_FAILED;
    if (*known) {
        *index = *(const int32_t *)*known;
        return PLAIT_OK;
    }
    *known = index;
    PLAIT_TRY(add_slot(plan, value, PLAIT_CPU, index));
    plan->slots.at[*index].data = value->weight->tensor.data;
    return PLAIT_PUSH(arena, plan->parameters, *index);
}

/* Inputs and weights get their slot when they are first met. */
static plait_status slot_for(plait_plan *plan, plait_value *value, int32_t *index) {
    int32_t *own = &plan->slot_of[value->index];
    if (*own == NONE)
        PLAIT_TRY(value_role(value) == PLAIT_PARAMETER ? add_parameter_slot(plan, value, own)
                                                       : add_slot(plan, value, PLAIT_CPU, own));
    *index = *own;
    return PLAIT_OK;
}

/* Keeps the data of a weight's slot for as long as the plan lives. */
static plait_status read_weight(slot *s, bool any_alignment) {
    weight *w = s->value->weight;
    if (!w || w->is_parameter)
        return PLAIT_OK;
    w->readers += !s->is_read;
    s->is_read = true;
    if (!s->data || !any_alignment)
        s->data = weight_data_for_runs(w, any_alignment);
    return s->data ? PLAIT_OK : PLAIT_FAILED;
}

/* Readers share a twin within a stage, where its life is known. Constants' twins last. */
static plait_status twin_for(wiring *w, const step *s, int32_t input, int32_t stage_index,
                             int32_t *index) {
    plait_plan *plan = w->plan;
    const plait_port *port = s->claim.inputs[input];
    int64_t key[] = {s->inputs[input].slot, (int64_t)port->order, s->claim.device, stage_index,
                     s->early};
    void **known = plait_map_slot(w->arena, &w->twins, key, sizeof key);
    if (!known)
        return PLAIT_FAILED;
    if (!*known) {
        PLAIT_TRY(add_slot(plan, plan->slots.at[key[0]].value, s->claim.device, index));
        plan->slots.at[*index].order = port->order;
        if (!(*known = plait_arena_copy(w->arena, index, 1, sizeof *index)))
            return PLAIT_FAILED;
    }
    *index = *(int32_t *)*known;
    return PLAIT_OK;
}

static plait_status upload(plait_plan *plan, slot *twin) {
    if (twin->data)
        return PLAIT_OK;
    PLAIT_TRY(weight_check_file(twin->value->weight));
    plait_tensor from = weight_unaligned(twin->value->weight);
    plait_tensor to = from;
    PLAIT_TRY(block_reserve(plan->pipeline, &twin->upload, twin->device, plait_tensor_bytes(&to)));
    twin->data = to.data = twin->upload.data;
    to.device = twin->device;
    plait_set_order(&to, twin->order);
    return device_copy(plan->pipeline, NULL, &to, &from);
}

/* A constant that can never be read as it lies is copied now, once for all runs. */
static plait_status connect_data(wiring *w, step *s, int32_t input) {
    plait_plan *plan = w->plan;
    step_input *in = &s->inputs[input];
    const plait_port *port = s->claim.inputs[input];
    if (in->decides_size)
        PLAIT_TRY(read_weight(&plan->slots.at[in->slot], false));
    if (!step_reads(s, input))
        return PLAIT_OK;
    const plait_value *value = plan->slots.at[in->slot].value;
    bool misplaced = s->claim.device != PLAIT_CPU ||
                     (!(port->flags & PLAIT_PORT_STRIDED) && port->order != PLAIT_ROW_MAJOR);
    if (value_role(value) == PLAIT_CONSTANT && misplaced && !in->decides_size) {
        PLAIT_TRY(twin_for(w, s, input, NONE, &in->slot));
        PLAIT_TRY(upload(plan, &plan->slots.at[in->slot]));
    } else {
        PLAIT_TRY(read_weight(&plan->slots.at[in->slot], port->flags & PLAIT_PORT_UNALIGNED));
    }
    return twin_for(w, s, input, s->stage, &in->twin);
}

static plait_status connect_input(plait_plan *plan, int32_t k, int32_t input) {
    step *s = &plan->steps.at[k];
    step_input *in = &s->inputs[input];
    plait_value *value = s->node->inputs[input].value;
    *in = (step_input){.slot = NONE, .twin = NONE};
    if (!value)
        return PLAIT_OK;
    PLAIT_TRY(slot_for(plan, value, &in->slot));
    if (value_role(value) == PLAIT_CONSTANT || value->type.kind != PLAIT_TENSOR)
        in->fixed_type = &value->type;
    plait_port *port = s->claim.inputs[input];
    in->decides_size =
        !(s->sizes_itself && node_body(s->node)) && input_decides_size(s->node, input);
    if (in->decides_size) /* prepare sees a row-major copy, so run must see the same */
        *port = (plait_port){.size = sizeof *port, .flags = port->flags & PLAIT_PORT_UNREAD};
    if (!step_reads(s, input))
        return PLAIT_OK;
    slot *read = &plan->slots.at[in->slot];
    if (read->last_use == NONE && read->producer != NONE) {
        step *producer = &plan->steps.at[read->producer];
        producer->first_reader = PLAIT_MIN(producer->first_reader, k);
        read->order = value->type.order ? value->type.order : port->order;
    }
    read->last_use = k;
    return PLAIT_OK;
}

static plait_status connect_step(plait_plan *plan, int32_t k) {
    plait_arena *arena = graph_arena(plan->graph);
    step *s = &plan->steps.at[k];
    const plait_node *node = s->node;
    plan->step_of[node->index] = k;
    s->first_reader = plan->steps.count;
    s->inputs = PLAIT_NEW(arena, step_input, node->n_inputs);
    s->outputs = PLAIT_NEW(arena, int32_t, node->n_outputs);
    if (!s->inputs || !s->outputs)
        return PLAIT_FAILED;
    if (s->claim.device < PLAIT_CPU || s->claim.device >= device_limit(plan->pipeline))
        return PLAIT_FAIL("%s names a device that does not exist", s->provider->name);
    if (s->claim.flags & PLAIT_KERNEL_ASYNC && !s->kernel->wait)
        return PLAIT_FAIL("%s says that its kernel is asynchronous, but has no `wait`",
                          s->provider->path);
    for (int32_t i = 0; i < node->n_inputs; i++) {
        PLAIT_TRY(connect_input(plan, k, i));
        if (s->inputs[i].decides_size)
            plan->slots.at[s->inputs[i].slot].last_use = k;
    }
    for (int32_t i = 0; i < node->n_outputs; i++) {
        plait_value *value = node->outputs[i];
        PLAIT_TRY(add_slot(plan, value, s->claim.device, &s->outputs[i]));
        plan->slot_of[value->index] = s->outputs[i];
        plan->slots.at[s->outputs[i]].producer = k;
        if (step_is_view(s))
            plan->slots.at[s->outputs[i]].root = plan->slots.at[s->inputs[0].slot].root;
    }
    return PLAIT_OK;
}

static plait_status plan_nested(plait_plan *plan, step *s) {
    if (node_body(s->node) && !(s->claim.flags & PLAIT_KERNEL_NESTED))
        return PLAIT_OK;
    EACH_NESTED(nested, s->node) {
        PLAIT_TRY(PLAIT_PUSH(graph_arena(plan->graph), s->nested, (nested_plan){nested, NULL}));
        if (!(s->nested.at[s->nested.count - 1].plan = plan_create(nested)))
            return PLAIT_FAILED;
    }
    return PLAIT_OK;
}

static plait_status connect_boundary(plait_plan *plan) {
    const plait_graph *graph = plan->graph;
    int32_t index;
    for (int32_t i = 0; i < graph->inputs.count; i++)
        PLAIT_TRY(slot_for(plan, graph->inputs.at[i], &index));
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        PLAIT_TRY(slot_for(plan, graph->outputs.at[i].value, &index));
        plan->slots.at[index].last_use = plan->steps.count;
        plan->slots.at[index].order = PLAIT_ROW_MAJOR;
        PLAIT_TRY(read_weight(&plan->slots.at[index], true));
        if (graph->outputs.at[i].updates)
            PLAIT_TRY(slot_for(plan, graph->outputs.at[i].updates, &index));
    }
    return PLAIT_OK;
}

/* A view lies wherever its input does, unless its provider has named a device. */
static void locate_views(plait_plan *plan) {
    for (step *s = plan->steps.at; s < plan->steps.at + plan->steps.count; s++) {
        if (!step_is_view(s) || s->claim.device != PLAIT_CPU)
            continue;
        s->follows_input = true;
        s->claim.device = plan->slots.at[s->inputs[0].slot].device;
        for (int32_t i = 0; i < s->node->n_outputs; i++)
            plan->slots.at[s->outputs[i]].device = s->claim.device;
    }
}

static plait_status connect_all_data(plait_plan *plan) {
    PLAIT_SCOPED_ARENA(arena);
    wiring w = {.plan = plan, .arena = &arena};
    for (int32_t k = 0; k < plan->steps.count; k++)
        for (int32_t i = 0; i < plan->steps.at[k].node->n_inputs; i++)
            PLAIT_TRY(connect_data(&w, &plan->steps.at[k], i));
    return PLAIT_OK;
}

static plait_status fill(plait_plan *plan) {
    PLAIT_TRY(choose_kernels(plan));
    plan->slot_of = PLAIT_NEW(graph_arena(plan->graph), int32_t, plan->graph->value_limit);
    plan->step_of = PLAIT_NEW(graph_arena(plan->graph), int32_t, plan->graph->node_limit);
    if (!plan->slot_of || !plan->step_of)
        return PLAIT_FAILED;
    memset(plan->slot_of, NONE, plan->graph->value_limit * sizeof *plan->slot_of);
    for (int32_t k = 0; k < plan->steps.count; k++)
        if (connect_step(plan, k) != PLAIT_OK || plan_nested(plan, &plan->steps.at[k]) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s", node_text(plan->steps.at[k].node).text);
    PLAIT_TRY(connect_boundary(plan));
    PLAIT_TRY(plan_parameters(plan));
    locate_views(plan);
    PLAIT_TRY(cut_stages(plan));
    PLAIT_TRY(connect_all_data(plan));
    return run_plan_passes(plan);
}

plait_plan *plan_create(plait_graph *graph) {
    plait_plan *plan = graph_allocate(graph, sizeof *plan);
    if (!plan)
        return NULL;
    plan->graph = graph;
    plan->pipeline = graph->family->module->pipeline;
    if (fill(plan) == PLAIT_OK)
        return plan;
    plan_release(plan);
    return NULL;
}

void plan_release(plait_plan *plan) {
    for (int32_t k = 0; plan && k < plan->steps.count; k++) {
        const step *s = &plan->steps.at[k];
        if (s->kernel->release)
            s->kernel->release(s->claim.kernel);
        for (int32_t i = 0; i < s->nested.count; i++)
            plan_release(s->nested.at[i].plan);
    }
    for (int32_t i = 0; plan && i < plan->slots.count; i++) {
        slot *s = &plan->slots.at[i];
        if (s->is_read)
            s->value->weight->readers--;
        block_release(plan->pipeline, &s->upload);
    }
}
