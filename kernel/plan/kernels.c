/* Giving each node to the first provider that takes it. */
#include "kernel/plan/plan.h"

/* Bounds expansions that lead back to themselves. */
enum { EXPANSIONS_PER_NODE = 100 };

static bool decides_size(const plait_value *value) {
    for (int32_t i = 0; i < value->uses.count; i++)
        if (input_decides_size(value->uses.at[i].node, value->uses.at[i].position))
            return true;
    return false;
}

bool input_decides_size(const plait_node *node, int32_t index) {
    const plait_graph *body = node_body(node);
    if (body)
        return decides_size(body->inputs.at[index]);
    return index < 32 && node->op->size_inputs >> index & 1;
}

/* A group's sizes cannot be worked out ahead if they depend on what its body computes. */
static bool sizes_itself(const plait_node *node) {
    const plait_graph *body = node_body(node);
    for (const plait_node *inner = body ? body->first : NULL; inner; inner = inner->next) {
        for (int32_t i = 0; i < inner->n_outputs; i++)
            if (decides_size(inner->outputs[i]))
                return true;
        if (sizes_itself(inner))
            return true;
    }
    return node->op->flags & PLAIT_OP_SIZES_ITSELF;
}

static void reset_claim(step *s, const plugin *provider) {
    const plait_port plain = {.size = sizeof plain};
    for (int32_t i = 0; i < s->node->n_inputs; i++)
        *s->claim.inputs[i] = plain;
    for (int32_t i = 0; i < s->node->n_outputs; i++)
        *s->claim.outputs[i] = plain;
    s->provider = provider;
    s->kernel = provider->offers->provider;
    s->claim = (plait_claim){.size = sizeof s->claim,
                             .plugin = provider->state,
                             .node = s->node,
                             .inputs = s->claim.inputs,
                             .outputs = s->claim.outputs,
                             .device = PLAIT_CPU};
}

static plait_status offer(plait_plan *plan, step *s, const plugin *provider) {
    module *m = plan->graph->family->module;
    plait_event accepted = {
        .kind = PLAIT_EVENT_KERNEL, .name = provider->name, .graph = plan->graph, .node = s->node};
    m->speaker = provider->name;
    reset_claim(s, provider);
    PLAIT_TRY(s->kernel->accept(&s->claim));
    if (!module_announce(m, accepted))
        return PLAIT_DECLINED;
    if (s->kernel->compile)
        PLAIT_TRY(s->kernel->compile(&s->claim));
    m->kernels_compiled++;
    bool unfit = s->sizes_itself && node_body(s->node) && !(s->claim.flags & PLAIT_KERNEL_NESTED);
    plait_status status =
        unfit ? PLAIT_DECLINED : PLAIT_PUSH(graph_arena(plan->graph), plan->steps, *s);
    if (status != PLAIT_OK && s->kernel->release)
        s->kernel->release(s->claim.kernel);
    return status;
}

static plait_status offer_group(plait_plan *plan, step *s) {
    const char *name = plait_attr_string(s->node, "provider");
    const plugin *provider = pipeline_find_plugin(plan->pipeline, name);
    if (!provider || !provider->offers->provider)
        return PLAIT_DECLINED;
    plait_status status = offer(plan, s, provider);
    if (status != PLAIT_FAILED)
        return status;
    plait_prefix_error("%s could not compile a group, which runs unfused", name);
    host->warn(plan->graph, plait_last_error());
    return PLAIT_DECLINED;
}

static plait_status add_step(plait_plan *plan, plait_node *node) {
    plait_arena *arena = graph_arena(plan->graph);
    step s = {.node = node,
              .sizes_itself = sizes_itself(node),
              .claim.inputs = PLAIT_NEW_EACH(arena, plait_port, node->n_inputs),
              .claim.outputs = PLAIT_NEW_EACH(arena, plait_port, node->n_outputs)};
    if (!s.claim.inputs || !s.claim.outputs)
        return PLAIT_FAILED;
    if (node_body(node))
        return offer_group(plan, &s);
    plait_status status = PLAIT_DECLINED;
    for (int32_t i = 0; i < plan->pipeline->providers.count && status == PLAIT_DECLINED; i++)
        status = offer(plan, &s, plan->pipeline->providers.at[i]);
    return status == PLAIT_FAILED ? PLAIT_FAIL_IN("%s", s.provider->name) : status;
}

static plait_status expand(plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    plait_value **results = PLAIT_NEW(&arena, plait_value *, node->n_outputs);
    if (!results)
        return PLAIT_FAILED;
    PLAIT_TRY(node->op->expand ? node->op->expand(node, results) : PLAIT_DECLINED);
    for (int32_t i = 0; i < node->n_outputs; i++)
        if (results[i])
            PLAIT_TRY(value_replace(node->outputs[i], results[i]));
    return node_remove(node);
}

static plait_status refuse(const plait_node *node) {
    plait_text types = {""};
    for (int32_t i = 0; i < node->n_inputs; i++)
        if (node->inputs[i].value)
            plait_text_add(&types, " %s",
                           type_text(node->graph, &node->inputs[i].value->type).text);
    return PLAIT_FAIL("no provider in 'kernels' runs it%s%s", *types.text ? " on" : "", types.text);
}

static plait_status take_apart(plait_node *node, int64_t *expansions_left) {
    if (node_body(node))
        return group_inline(node);
    plait_status status = --*expansions_left > 0 ? expand(node) : PLAIT_DECLINED;
    return status == PLAIT_DECLINED ? refuse(node) : status;
}

/* An operator that has only an expansion may have had no shape rule, so its users know more now. */
static plait_status complete_types(plait_node *node) {
    for (int32_t i = 0; i < node->n_outputs; i++)
        if (!node->outputs[i]->type.dtype || node->outputs[i]->type.rank < 0)
            return node_infer(node);
    return PLAIT_OK;
}

/* What replaces a node is put just before it, in order, so the walk goes on from there. */
plait_status choose_kernels(plait_plan *plan) {
    plait_graph *graph = plan->graph;
    PLAIT_TRY(graph_sort(graph));
    int64_t expansions_left = (int64_t)EXPANSIONS_PER_NODE * graph->node_limit;
    for (plait_node *done = NULL, *node; (node = done ? done->next : graph->first);) {
        PLAIT_TRY(complete_types(node));
        plait_status status = add_step(plan, node);
        if (status == PLAIT_DECLINED)
            status = take_apart(node, &expansions_left);
        else
            done = node;
        if (status == PLAIT_FAILED)
            return PLAIT_FAIL_IN("%s", node_text(node).text);
    }
    return PLAIT_OK;
}
