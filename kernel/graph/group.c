/* Groups: moving nodes into a nested graph that one provider has claimed, and back out. */
#include "kernel/graph/graph.h"

static plait_status group_shape(const plait_shape *call) {
    const plait_graph *body = node_body(call->node);
    if (body->inputs.count != call->n_inputs || body->outputs.count != call->n_outputs)
        return PLAIT_FAIL("its inputs and outputs do not match its body's");
    for (int32_t i = 0; i < call->n_outputs; i++)
        *call->outputs[i] = body->outputs.at[i].value->type;
    return PLAIT_OK;
}

const plait_op group_op = {
    .size = sizeof group_op,
    .name = GROUP_OP_NAME,
    .max_inputs = PLAIT_VARIADIC,
    .max_outputs = PLAIT_VARIADIC,
    .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(STRING, "provider"), PLAIT_REQUIRED(GRAPH, "body")),
    .shape = group_shape,
};

plait_graph *node_body(const plait_node *node) {
    return node->op == &group_op ? attr_graph(&node->attrs[1]) : NULL;
}

typedef struct {
    plait_arena *arena;
    plait_graph *graph, *body;
    plait_node **members; /* in order */
    int32_t count;
    PLAIT_ARRAY(plait_value *) inputs, outputs; /* the boundary, as values of `graph` */
} grouping;

static plait_status add_boundary_input(grouping *g, plait_value *value) {
    if (!value || (value->image && value->image->graph == g->body))
        return PLAIT_OK;
    if (!(value->image = graph_add_input(g->body, value->name, &value->type)))
        return PLAIT_FAILED;
    if (value->weight)
        PLAIT_TRY(value_hold(value->image, value->weight));
    return PLAIT_PUSH(g->arena, g->inputs, value);
}

/* Once the members are detached, whatever still uses one of their values is outside. */
static plait_status fill_body(grouping *g) {
    for (int32_t m = 0; m < g->count; m++) {
        plait_node *member = g->members[m];
        for (int32_t i = 0; i < member->n_inputs; i++)
            PLAIT_TRY(add_boundary_input(g, member->inputs[i].value));
        if (!node_copy(g->body, member, NULL))
            return PLAIT_FAILED;
        node_detach(member);
    }
    for (int32_t m = 0; m < g->count; m++)
        for (int32_t i = 0; i < g->members[m]->n_outputs; i++) {
            plait_value *value = g->members[m]->outputs[i];
            if (value->uses.count == 0 && value->times_output == 0)
                continue;
            PLAIT_TRY(graph_add_output(g->body, value->name, value->image, NULL));
            PLAIT_TRY(PLAIT_PUSH(g->arena, g->outputs, value));
        }
    return PLAIT_OK;
}

static plait_status set_group_attrs(grouping *g, plait_node *group, const char *provider,
                                    const plait_attr *more) {
    PLAIT_ARRAY(plait_attr) attrs = {0};
    PLAIT_TRY(PLAIT_PUSH(g->arena, attrs, (plait_attr)PLAIT_STRING("provider", provider)));
    PLAIT_TRY(PLAIT_PUSH(g->arena, attrs, (plait_attr)PLAIT_ATTR(GRAPH, "body", .data = g->body)));
    PLAIT_EACH_ROW (plait_attr, attr, more) {
        PLAIT_TRY(PLAIT_PUSH(g->arena, attrs, *attr));
        attrs.at[attrs.count - 1].size = sizeof *attr;
    }
    PLAIT_TRY(PLAIT_PUSH(g->arena, attrs, (plait_attr){0}));
    return node_set_attrs(group, attrs.at);
}

/* The boundary's values stay the same objects, and only change their producer. */
static plait_node *add_group_node(grouping *g, const char *provider, const plait_attr *attrs) {
    const plait_node *last = g->members[g->count - 1];
    plait_node *group = node_allocate(g->graph, &group_op, g->inputs.at, g->inputs.count, 0);
    if (!group)
        return NULL;
    group->outputs = plait_arena_copy(graph_arena(g->graph), g->outputs.at, g->outputs.count,
                                      sizeof(plait_value *));
    if (!group->outputs)
        return NULL;
    group->n_outputs = g->outputs.count;
    for (int32_t i = 0; i < group->n_outputs; i++) {
        group->outputs[i]->producer = group;
        group->outputs[i]->position = i;
    }
    group->n_captures = group->n_inputs;
    group->name = g->members[0]->name;
    group->phase = last->phase;
    group->id = ++g->graph->family->last_node_id;
    for (int32_t m = 0; m < g->count; m++)
        if (node_add_sources(group, g->members[m]->sources) != PLAIT_OK)
            return NULL;
    node_link(group, node_next(last));
    g->graph->unsorted = true;
    return set_group_attrs(g, group, provider, attrs) == PLAIT_OK ? group : NULL;
}

static plait_status check_members(plait_node *const *nodes, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (nodes[i]->removed || nodes[i]->graph != nodes[0]->graph ||
            nodes[i]->phase != nodes[0]->phase)
            return PLAIT_FAIL("%s cannot join a group: it is removed, or of another graph or phase",
                              node_text(nodes[i]).text);
    return PLAIT_OK;
}

plait_node *group_create(plait_node *const *nodes, int32_t count, const char *provider,
                         const plait_attr *attrs) {
    if (count < 1) {
        plait_set_error("a group needs at least one node");
        return NULL;
    }
    PLAIT_SCOPED_ARENA(arena);
    grouping g = {.arena = &arena, .graph = nodes[0]->graph, .count = count};
    bool filled = (g.body = graph_create(g.graph)) && check_members(nodes, count) == PLAIT_OK &&
                  (g.members = nodes_sorted(&arena, nodes, count)) && fill_body(&g) == PLAIT_OK;
    return graph_made(g.graph, filled ? add_group_node(&g, provider, attrs) : NULL);
}

static plait_status inline_body(plait_node *group, plait_graph *body) {
    plait_graph *graph = group->graph;
    PLAIT_TRY(graph_sort(body));
    for (int32_t i = 0; i < group->n_inputs; i++)
        body->inputs.at[i]->image = group->inputs[i].value;
    for (const plait_node *node = body->first; node; node = node->next)
        if (!node_copy(graph, node, group))
            return PLAIT_FAILED;
    for (int32_t i = 0; i < group->n_outputs; i++) {
        plait_value *result = body->outputs.at[i].value;
        bool own_weight = result->weight && !result->is_input;
        PLAIT_TRY(value_replace(group->outputs[i],
                                own_weight ? graph_share_weight(graph, result) : result->image));
    }
    return node_remove(group);
}

plait_status group_inline(plait_node *group) {
    PLAIT_TRY(graph_status(group->graph));
    plait_graph *body = node_body(group);
    if (!body || group->removed)
        return graph_record(group->graph, PLAIT_FAIL("%s is no group", node_text(group).text));
    group->sources = NULL; /* each of its nodes has kept its own */
    return graph_record(group->graph, inline_body(group, body));
}
