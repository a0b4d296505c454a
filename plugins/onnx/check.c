/* Finds all that is wrong with a model, by reading it as a load does. A part that fails is reported
 * and marked, and values of unknown type stand in for its results, so that what follows is checked
 * too and nothing fails on its account. */
#include <string.h>

#include "plugins/onnx/reader.h"

/* A failed edit spoils the graph, so each one means building the model again. This bounds the nodes
 * of all those attempts together. */
enum { MOST_NODES_BUILT = 2000000 };

struct checker {
    const plait_check_call *call;
    plait_arena *arena;
    model_proto model;
    int64_t nodes_built;
    bool must_restart; /* a fault has been reported, and has spoilt the graph */
    bool gave_up;      /* the caller failed to take a report */
};

/* The last error, from after the "Add node 'name': " with which it may start. */
static const char *cause_alone(const char *name) {
    plait_text ending = {""};
    plait_text_add(&ending, "'%s': ", name);
    const char *cause = host->last_error();
    for (const char *at; name[0] && (at = strstr(cause, ending.text));)
        cause = at + strlen(ending.text);
    return cause;
}

plait_status report_fault(const reader *r, int32_t kind, const node_proto *node, const char *name) {
    checker *c = r->check;
    if (!c || c->gave_up)
        return PLAIT_FAILED;
    plait_fault fault = {
        sizeof fault,         kind, node ? node->domain : "",
        node ? node->op : "", name, plait_arena_string(r->arena, cause_alone(name))};
    c->gave_up = !fault.cause || c->call->report(c->call->user, &fault) == PLAIT_FAILED;
    return c->gave_up ? PLAIT_FAILED : PLAIT_OK;
}

plait_status blame(const reader *r, int32_t kind, const node_proto *node, const char *name,
                   bool *is_faulty) {
    if (!r->check || r->check->must_restart)
        return PLAIT_FAILED;
    PLAIT_TRY(report_fault(r, kind, node, name));
    *is_faulty = true;
    r->check->must_restart = host->graph_status(r->model) == PLAIT_FAILED;
    return r->check->must_restart ? PLAIT_FAILED : PLAIT_OK;
}

static reader reader_for(checker *c, plait_arena *arena, plait_graph *graph) {
    return (reader){.state = c->call->plugin,
                    .arena = arena,
                    .model = graph,
                    .path = c->call->source->path,
                    .check = c};
}

static plait_status prepare(void *arg, plait_graph *graph) {
    checker *c = arg;
    reader r = reader_for(c, c->arena, graph);
    return prepare_model(&r, &c->model);
}

static plait_status attempt(void *arg, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    checker *c = arg;
    reader r = reader_for(c, &arena, graph);
    plait_status status = build_model(&r, c->model.graph);
    c->nodes_built += r.n_nodes_built + c->model.graph->initializers.count + 1;
    return status;
}

static plait_status find_faults(checker *c) {
    PLAIT_TRY(parse_source(c->arena, c->call->source, &c->model));
    PLAIT_TRY(c->call->with_graph(c->call->user, prepare, c));
    while (c->nodes_built < MOST_NODES_BUILT) {
        c->must_restart = false;
        plait_status status = c->call->with_graph(c->call->user, attempt, c);
        if (!c->must_restart)
            return status;
    }
    return PLAIT_FAIL("the check stops here, and there may be more faults");
}

plait_status check_model(const plait_check_call *call) {
    PLAIT_SCOPED_ARENA(arena);
    checker c = {.call = call, .arena = &arena};
    if (find_faults(&c) != PLAIT_FAILED)
        return PLAIT_OK;
    reader r = reader_for(&c, &arena, NULL);
    return report_fault(&r, PLAIT_FAULT_FILE, NULL, "");
}
