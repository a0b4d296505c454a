/* Making, rewiring and removing nodes. */
#include <string.h>

#include "kernel/graph/graph.h"
#include "kernel/pipeline/pipeline.h"

plait_text node_text(const plait_node *node) {
    plait_text out = {""};
    plait_text_add(&out, "%s node", node->op->name);
    if (*node->name)
        plait_text_add(&out, " '%s'", node->name);
    else if (node->n_outputs > 0 && *node->outputs[0]->name)
        plait_text_add(&out, " that computes '%s'", node->outputs[0]->name);
    return out;
}

static plait_status add_use(plait_node *node, int32_t position, plait_value *value) {
    if (value && value->graph != node->graph)
        return PLAIT_FAIL("input %d belongs to another graph", position + 1);
    if (value)
        PLAIT_TRY(PLAIT_PUSH(graph_arena(node->graph), value->uses, (use){node, position}));
    node->inputs[position] = (operand){value, value ? value->uses.count - 1 : 0};
    return PLAIT_OK;
}

static void drop_use(operand input) {
    if (!input.value)
        return;
    use last = input.value->uses.at[--input.value->uses.count];
    input.value->uses.at[input.use] = last;
    last.node->inputs[last.position].use = input.use;
}

plait_node *node_allocate(plait_graph *graph, const plait_op *op, plait_value *const *inputs,
                          int32_t n_inputs, int32_t n_outputs) {
    plait_arena *arena = graph_arena(graph);
    plait_node *node = PLAIT_NEW(&graph->family->nodes, plait_node, 1);
    operand *operands = PLAIT_NEW(arena, operand, n_inputs);
    plait_value **outputs = PLAIT_NEW(arena, plait_value *, n_outputs);
    if (!node || !operands || !outputs)
        return NULL;
    *node = (plait_node){.graph = graph,
                         .op = op,
                         .name = "",
                         .inputs = operands,
                         .outputs = outputs,
                         .n_inputs = n_inputs,
                         .n_outputs = n_outputs,
                         .index = graph->node_limit++};
    for (int32_t i = 0; i < n_inputs; i++)
        if (add_use(node, i, inputs[i]) != PLAIT_OK)
            return NULL;
    for (int32_t i = 0; i < n_outputs; i++) {
        if (!(outputs[i] = value_create(graph, NULL)))
            return NULL;
        outputs[i]->producer = node;
        outputs[i]->position = i;
    }
    return node;
}

plait_status node_add_sources(plait_node *node, const lineage *sources) {
    if (!sources || sources == node->sources)
        return PLAIT_OK;
    if (node->sources) {
        lineage joined = {.left = node->sources, .right = sources};
        if (!(sources = plait_arena_copy(graph_arena(node->graph), &joined, 1, sizeof joined)))
            return PLAIT_FAILED;
    }
    node->sources = sources;
    return PLAIT_OK;
}

static plait_status check_count(const char *what, int32_t count, int32_t least, int32_t most) {
    if (count >= least && count <= most)
        return PLAIT_OK;
    const char *bound = least == most ? "" : count < least ? "at least " : "at most ";
    return PLAIT_FAIL("it has %d %s%s, but takes %s%d", count, what, count == 1 ? "" : "s", bound,
                      count < least ? least : most);
}

static plait_status check_arity(const plait_node *node) {
    const plait_op *op = node->op;
    int32_t own = node->n_inputs - node->n_captures;
    PLAIT_TRY(check_count("capture", node->n_captures, 0, node->n_inputs));
    PLAIT_TRY(check_count("input", own, op->min_inputs, op->max_inputs));
    PLAIT_TRY(check_count("output", node->n_outputs, op->min_outputs, op->max_outputs));
    for (int32_t i = 0; i < node->n_inputs; i++) {
        bool optional = i >= op->min_inputs && i < own && op->max_inputs != PLAIT_VARIADIC;
        if (!node->inputs[i].value && !optional)
            return PLAIT_FAIL("input %d is left out, but is not optional", i + 1);
    }
    return PLAIT_OK;
}

static plait_status set_identity(plait_node *node, const plait_node_spec *spec) {
    plait_arena *arena = graph_arena(node->graph);
    plait_node *origin = spec->origin;
    node->id = ++node->graph->family->last_node_id;
    node->phase = spec->phase || !origin ? spec->phase : origin->phase;
    node->forward_id = spec->phase || !origin ? spec->forward_id : origin->forward_id;
    node->stream = node->id;
    if (origin && origin->op->flags & node->op->flags & PLAIT_OP_IMPURE)
        node->stream = origin->stream += UINT64_C(1) << 40;
    if (origin) {
        node->name = origin->name;
        node->sources = origin->sources;
    }
    if (!spec->name || !*spec->name)
        return PLAIT_OK;
    lineage own = {.name = plait_arena_string(arena, spec->name)};
    if (!own.name)
        return PLAIT_FAILED;
    node->name = own.name;
    if (!origin && !(node->sources = plait_arena_copy(arena, &own, 1, sizeof own)))
        return PLAIT_FAILED;
    return PLAIT_OK;
}

static plait_status complete(plait_node *node, const plait_node_spec *spec) {
    node->n_captures = node->op == &group_op ? node->n_inputs : spec->n_captures;
    PLAIT_TRY(set_identity(node, spec));
    if (node->graph->family->is_source && node->id > MAX_NODES)
        return PLAIT_FAIL("the model is past the limit of %d nodes", MAX_NODES);
    if (check_arity(node) != PLAIT_OK || node_set_attrs(node, spec->attrs) != PLAIT_OK)
        return PLAIT_FAIL_IN("%s", node_text(node).text);
    plait_node *anchor = spec->origin;
    if (anchor && anchor->removed)
        anchor = node_next(anchor);
    node_link(node, anchor && anchor->graph == node->graph ? anchor : NULL);
    return node_infer(node);
}

const plait_op *find_op(const plait_graph *graph, const char *domain, const char *name) {
    if (!(domain && *domain) && strcmp(name, GROUP_OP_NAME) == 0)
        return &group_op;
    return pipeline_find_op(graph->family->module->pipeline, domain, name);
}

plait_node *node_create(plait_graph *graph, const plait_node_spec *spec) {
    if (graph->family->failed)
        return NULL;
    const plait_op *op = find_op(graph, spec->domain, spec->op);
    if (!op) {
        graph_record(graph,
                     PLAIT_FAIL("no plugin of the pipeline defines the operator %s", spec->op));
        return NULL;
    }
    int32_t n_inputs = spec->n_inputs;
    while (n_inputs > op->min_inputs && !spec->inputs[n_inputs - 1])
        n_inputs--;
    plait_node *node = node_allocate(graph, op, spec->inputs, n_inputs, spec->n_outputs);
    return graph_made(graph, node && complete(node, spec) != PLAIT_FAILED ? node : NULL);
}

static plait_status set_input(plait_node *node, int32_t index, plait_value *value) {
    if (!value || node->removed || index < 0 || index >= node->n_inputs)
        return PLAIT_FAIL("%s: input %d cannot be set", node_text(node).text, index + 1);
    drop_use(node->inputs[index]);
    node->graph->unsorted |= value->producer != NULL;
    PLAIT_TRY(add_use(node, index, value));
    plait_graph *body = node_body(node);
    plait_value *inside = body ? body->inputs.at[index] : NULL;
    if (inside && inside->weight && !value->weight)
        return PLAIT_FAIL("%s: a weight cannot become a computed value", node_text(node).text);
    if (inside && value->weight)
        PLAIT_TRY(value_hold(inside, value->weight));
    return PLAIT_OK;
}

plait_status node_set_input(plait_node *node, int32_t index, plait_value *value) {
    PLAIT_TRY(graph_status(node->graph));
    return graph_record(node->graph, set_input(node, index, value));
}

void node_detach(plait_node *node) {
    for (int32_t i = 0; i < node->n_inputs; i++)
        drop_use(node->inputs[i]);
    node_unlink(node);
    node->removed = true;
}

plait_status node_remove(plait_node *node) {
    PLAIT_TRY(graph_status(node->graph));
    for (int32_t i = 0; i < node->n_outputs; i++)
        if (node->outputs[i]->uses.count > 0 || node->outputs[i]->times_output > 0)
            return graph_record(node->graph,
                                PLAIT_FAIL("%s is removed while in use", node_text(node).text));
    if (!node->removed)
        node_detach(node);
    return PLAIT_OK;
}
