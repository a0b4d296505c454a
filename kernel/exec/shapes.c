/* A step's shapes for today's inputs: the same rules that compilation used, now given numbers. */
#include "kernel/exec/runner.h"

typedef struct {
    plait_arena *arena;
    bool count_flops;
    int64_t flops;
} evaluation;

static plait_status evaluate(evaluation *e, rule_call *rule, const plait_type ***body_types);

static int64_t flops_of(const plait_shape *call) {
    const plait_op *op = call->node->op;
    if (op->flops)
        return op->flops(call);
    const plait_type *output = call->n_outputs ? call->outputs[0] : NULL;
    bool computes = !op->view && output && plait_type_is_fixed(output);
    return computes ? plait_dim_product(NULL, output, 0, output->rank) : 0;
}

/* A size input inside a body comes from outside it or is a constant, or the step sizes itself. */
static plait_status evaluate_inner(evaluation *e, const plait_node *node, const rule_call *outer,
                                   const plait_type **types) {
    rule_call rule;
    PLAIT_TRY(rule_call_init(&rule, e->arena, node));
    for (int32_t i = 0; i < node->n_inputs; i++) {
        const plait_value *value = node->inputs[i].value;
        if (!value)
            continue;
        if (!types[value->index])
            types[value->index] = &value->type;
        rule.inputs[i] = types[value->index];
        if (input_decides_size(node, i))
            rule.data[i] = value->is_input ? outer->data[value->position] : value_constant(value);
    }
    if (evaluate(e, &rule, NULL) != PLAIT_OK)
        return PLAIT_FAIL_IN("%s", node_text(node).text);
    for (int32_t i = 0; i < node->n_outputs; i++)
        types[node->outputs[i]->index] = rule.call.outputs[i];
    return PLAIT_OK;
}

static plait_status evaluate(evaluation *e, rule_call *rule, const plait_type ***body_types) {
    const plait_node *node = rule->call.node;
    const plait_graph *body = node_body(node);
    if (!body) {
        if (node->op->shape && node->op->shape(&rule->call) == PLAIT_FAILED)
            return PLAIT_FAILED;
        e->flops += e->count_flops ? flops_of(&rule->call) : 0;
        return PLAIT_OK;
    }
    const plait_type **types = PLAIT_NEW(e->arena, const plait_type *, body->value_limit);
    if (!types)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < node->n_inputs; i++)
        types[body->inputs.at[i]->index] = rule->inputs[i];
    for (const plait_node *inner = body->first; inner; inner = inner->next)
        PLAIT_TRY(evaluate_inner(e, inner, rule, types));
    for (int32_t i = 0; i < node->n_outputs; i++) {
        const plait_value *result = body->outputs.at[i].value;
        *rule->call.outputs[i] = types[result->index] ? *types[result->index] : result->type;
    }
    if (body_types)
        *body_types = types;
    return PLAIT_OK;
}

/* The data of a size input as a rule wants it: row-major, and on the CPU. */
static const plait_tensor *readable(const runner *r, plait_arena *arena,
                                    const plait_tensor *tensor) {
    if (tensor->device == PLAIT_CPU && plait_has_order(tensor, PLAIT_ROW_MAJOR))
        return tensor;
    plait_tensor *copy = PLAIT_NEW(arena, plait_tensor, 1);
    void *data = copy ? plait_arena_allocate(arena, 1, plait_tensor_bytes(tensor)) : NULL;
    if (!data)
        return NULL;
    *copy = plait_tensor_make(tensor->dtype, tensor->rank, tensor->dims, data);
    return device_copy(r->plan->pipeline, r->streams, copy, tensor) == PLAIT_OK ? copy : NULL;
}

plait_status size_node(const live_step *s, plait_arena *arena, sized_node *sized) {
    const plait_node *node = s->step->node;
    rule_call *rule = &sized->rule;
    plait_type *types = PLAIT_NEW(arena, plait_type, node->n_inputs);
    if (!types || rule_call_init(rule, arena, node) != PLAIT_OK)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < node->n_inputs; i++) {
        step_input input = s->step->inputs[i];
        if (input.slot == NONE)
            continue;
        const plait_tensor *tensor = &s->runner->slots[input.slot].tensor;
        if (input.decides_size && !(rule->data[i] = readable(s->runner, arena, tensor)))
            return PLAIT_FAILED;
        rule->inputs[i] = input.fixed_type ? input.fixed_type : &types[i];
        if (input.fixed_type)
            continue;
        types[i] = plait_type_of(tensor);
        if (input.decides_size)
            type_carry(&types[i], rule->data[i]);
    }
    if (s->step->sizes_itself && node_body(node))
        return PLAIT_OK;
    evaluation e = {.arena = arena, .count_flops = s->runner->is_timing};
    PLAIT_TRY(evaluate(&e, rule, &sized->body_types));
    sized->flops = e.flops;
    return PLAIT_OK;
}
