/* Infers shapes, dtypes and storage types by sweeping the operators' own rules over the graph:
 * forwards, from a node's inputs to its outputs, and backwards, from what a node demands to what
 * its inputs must be. A backward node also takes types from its forward node. Types only ever grow
 * more exact, so the sweeps reach a fixed point. */
#include "plugins/infer/links.h"
#include "sdk/op/gradient.h"

typedef struct inference {
    plait_arena *arena;
    bool learnt; /* something, in this sweep */
    plait_map by_id;

    /* The arguments of a reverse rule, kept from one node to the next. */
    PLAIT_ARRAY(plait_type) copies;
    PLAIT_ARRAY(plait_type *) inputs;
    PLAIT_ARRAY(const plait_type *) outputs;
} inference;

static plait_status sweep_backwards(inference *inf, plait_graph *graph);

static plait_status note(inference *inf, plait_status status) {
    inf->learnt |= status == PLAIT_OK;
    return status;
}

static plait_status sweep_forwards(inference *inf, plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph)
        PLAIT_TRY(note(inf, host->node_infer(node)));
    return PLAIT_OK;
}

static plait_status demand(inference *inf, const plait_node *node, int32_t index,
                           const plait_type *type) {
    if (note(inf, host->value_refine(host->node_input(node, index), type)) == PLAIT_FAILED)
        return PLAIT_FAIL_IN("%s, input %d", plait_node_text(node).text, index + 1);
    return PLAIT_OK;
}

static plait_status gather_types(inference *inf, const plait_node *node) {
    inf->copies.count = inf->inputs.count = inf->outputs.count = 0;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_type *type = plait_input_type(node, i);
        PLAIT_TRY(PLAIT_PUSH(inf->arena, inf->copies, type ? *type : PLAIT_UNKNOWN_TYPE));
    }
    for (int32_t i = 0; i < inf->copies.count; i++) {
        plait_type *copy = host->node_input(node, i) ? &inf->copies.at[i] : NULL;
        PLAIT_TRY(PLAIT_PUSH(inf->arena, inf->inputs, copy));
    }
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        PLAIT_TRY(PLAIT_PUSH(inf->arena, inf->outputs, plait_output_type(node, i)));
    return PLAIT_OK;
}

static plait_status reverse_node(inference *inf, const plait_node *node) {
    PLAIT_TRY(gather_types(inf, node));
    host->node_op(node)->reverse(&(plait_reverse){.size = sizeof(plait_reverse),
                                                  .node = node,
                                                  .n_inputs = inf->inputs.count,
                                                  .n_outputs = inf->outputs.count,
                                                  .inputs = inf->inputs.at,
                                                  .outputs = inf->outputs.at});
    for (int32_t i = 0; i < inf->inputs.count; i++)
        if (inf->inputs.at[i])
            PLAIT_TRY(demand(inf, node, i, inf->inputs.at[i]));
    return PLAIT_OK;
}

/* A group's body always runs, so its demands hold outside it. Those of a branch or a loop's body do
 * not: the host hands such a graph to the pass on its own, and nothing leaves it here. */
static plait_status reverse_group(inference *inf, const plait_node *group, plait_graph *body) {
    for (int32_t i = 0; i < host->node_output_count(group); i++)
        PLAIT_TRY(note(
            inf, host->value_refine(host->graph_output(body, i), plait_output_type(group, i))));
    PLAIT_TRY(sweep_backwards(inf, body));
    for (int32_t i = 0; i < host->node_input_count(group); i++)
        PLAIT_TRY(demand(inf, group, i, host->value_type(host->graph_input(body, i))));
    return PLAIT_OK;
}

static plait_status sweep_backwards(inference *inf, plait_graph *graph) {
    PLAIT_EACH_NODE_BACKWARDS (node, graph) {
        PLAIT_TRY(note(inf, follow_link(&inf->by_id, node)));
        if (host->node_body(node))
            PLAIT_TRY(reverse_group(inf, node, host->node_body(node)));
        else if (host->node_op(node)->reverse)
            PLAIT_TRY(reverse_node(inf, node));
    }
    return PLAIT_OK;
}

static plait_status infer(const plait_pass_call *call) {
    PLAIT_SCOPED_ARENA(arena);
    inference inf = {.arena = &arena};
    PLAIT_TRY(sweep_forwards(&inf, call->graph));
    PLAIT_TRY(index_nodes(&arena, call->graph, &inf.by_id));
    bool changed = inf.learnt;
    for (int64_t left = plait_option_int(call->options, "rounds"); left > 0; left--) {
        inf.learnt = false;
        PLAIT_TRY(sweep_backwards(&inf, call->graph));
        if (!inf.learnt)
            break;
        changed = true;
        PLAIT_TRY(sweep_forwards(&inf, call->graph));
    }
    return changed ? PLAIT_OK : PLAIT_UNCHANGED;
}

static const plait_option options[] = {
    PLAIT_OPTION(INT, "rounds", "16",
                 "The most times to sweep backwards and forwards again; 0 only sweeps forwards",
                 .max = 1000),
    {0}};

static const plait_pass pass = {.size = sizeof pass, .provides = "shapes", .run_on_graph = infer};

PLAIT_PLUGIN(.summary = "Infers shapes, dtypes and storage types", .options = options,
             .pass = &pass)
