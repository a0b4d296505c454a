/* A branch may read a parameter by itself, without its node's inputs showing it. Before a graph is
 * differentiated, each parameter that is asked for becomes a capture, and so has a path to follow.
 */
#include <string.h>

#include "plugins/grad/grad.h"
#include "sdk/op/nested.h"

typedef struct search {
    plait_arena *arena;
    const plait_map *wanted;
    bool by_value; /* else each parameter is found once, however many values stand for it */
    plait_map seen;
    PLAIT_ARRAY(plait_value *) found;
} search;

const char *parameter_name(const plait_value *value) {
    const char *name = value ? host->value_name(value) : "";
    return *name && host->value_role(value) == PLAIT_PARAMETER ? name : NULL;
}

/* An input of a group's body has its parameter's role, and is no read of its own. */
static plait_status note_read(search *s, const plait_graph *graph, plait_value *value) {
    const char *name = parameter_name(value);
    if (!name || !plait_map_get(s->wanted, name, strlen(name)))
        return PLAIT_OK;
    int32_t position = 0;
    host->value_producer(value, &position);
    if (position >= 0 && position < host->graph_input_count(graph) &&
        host->graph_input(graph, position) == value)
        return PLAIT_OK;
    void **slot = s->by_value ? plait_map_slot(s->arena, &s->seen, &value, sizeof value)
                              : plait_map_slot(s->arena, &s->seen, name, strlen(name));
    if (!slot || *slot)
        return slot ? PLAIT_OK : PLAIT_FAILED;
    *slot = value;
    return PLAIT_PUSH(s->arena, s->found, value);
}

static plait_status find_reads(search *s, plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph) {
        for (int32_t i = 0; i < host->node_input_count(node); i++)
            PLAIT_TRY(note_read(s, graph, host->node_input(node, i)));
        PLAIT_EACH_GRAPH (nested, node)
            PLAIT_TRY(find_reads(s, nested));
    }
    for (int32_t i = 0; i < host->graph_output_count(graph); i++)
        PLAIT_TRY(note_read(s, graph, host->graph_output(graph, i)));
    return PLAIT_OK;
}

/* A group was made for a weight, and cannot be given an input in its place. */
static plait_status open_readers(const plait_value *weight) {
    for (int32_t use = 0; use < host->value_use_count(weight); use++)
        if (host->node_body(host->value_user(weight, use, NULL))) {
            PLAIT_TRY(host->group_inline(host->value_user(weight, use, NULL)));
            use = -1;
        }
    return PLAIT_OK;
}

/* Has one of the node's graphs read the parameters from its inputs. */
static plait_status redirect(const search *outer, const plait_node *node, plait_graph *graph) {
    search s = {outer->arena, outer->wanted, .by_value = true};
    PLAIT_TRY(capture_parameters(graph, s.wanted));
    PLAIT_TRY(find_reads(&s, graph));
    int32_t offset = host->graph_input_count(graph) - host->node_input_count(node);
    for (int32_t k = 0; k < s.found.count; k++) {
        int32_t i = host->node_input_count(node) - outer->found.count;
        while (strcmp(host->value_name(host->node_input(node, i)),
                      host->value_name(s.found.at[k])) != 0)
            i++;
        PLAIT_TRY(open_readers(s.found.at[k]));
        PLAIT_TRY(host->value_replace(s.found.at[k], host->graph_input(graph, offset + i)));
    }
    return PLAIT_OK;
}

static plait_status rebuild(const search *s, plait_node *node) {
    plait_builder b = plait_builder_at(node);
    int32_t n_own = host->node_input_count(node), n_inputs = n_own + s->found.count;
    plait_value **inputs = PLAIT_NEW(s->arena, plait_value *, n_inputs);
    for (int32_t i = 0; inputs && i < n_inputs; i++)
        inputs[i] = i < n_own ? host->node_input(node, i)
                              : host->graph_share_weight(b.graph, s->found.at[i - n_own]);
    const plait_node *copy = inputs ? plait_build_like(b, node, inputs, n_inputs) : NULL;
    if (!copy)
        return PLAIT_FAILED;
    PLAIT_EACH_GRAPH (nested, copy)
        PLAIT_TRY(redirect(s, copy, nested));
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        PLAIT_TRY(host->value_replace(host->node_output(node, i), host->node_output(copy, i)));
    return host->node_remove(node);
}

plait_status capture_parameters(plait_graph *graph, const plait_map *wanted) {
    bool has_inlined = false;
    PLAIT_EACH_NODE (node, graph) {
        PLAIT_SCOPED_ARENA(arena);
        search s = {&arena, wanted};
        PLAIT_EACH_GRAPH (nested, node)
            PLAIT_TRY(find_reads(&s, nested));
        if (s.found.count == 0)
            continue;
        has_inlined |= host->node_body(node) != NULL;
        PLAIT_TRY(host->node_body(node) ? host->group_inline(node) : rebuild(&s, node));
    }
    return has_inlined ? capture_parameters(graph, wanted) : PLAIT_OK;
}
