/* Says on which device each node runs, in the types of its outputs. The host then makes the copies.
 *
 * A node goes to the first provider's device that would run it, and is expanded if none would.
 * Then two kinds are reconsidered, from the last node to the first: light work that both comes from
 * the CPU and returns there stays there, and a view moves to its readers, so that its input is
 * copied once instead of piece by piece. */
#include <plait/ext/placement.h>

#include "sdk/base/arena.h"
#include "sdk/base/build.h"

/* Bounds expansions that lead back to themselves. */
enum { MOST_ROUNDS = 8 };

typedef struct {
    const plait_placement *placement;
    void *plugin;
} provider;

typedef struct {
    int32_t device;
    bool may_stay; /* on the CPU: it is light, and all its data is there or may stay there */
} verdict;

typedef struct {
    plait_graph *graph;
    PLAIT_ARRAY(provider) providers;
    verdict *verdicts; /* by node */
    plait_status result;
} placing;

static plait_status find_providers(placing *p, plait_arena *arena, const char *names) {
    for (plait_text name; plait_next_word(&names, &name);) {
        provider found;
        found.placement =
            host->find_extension(p->graph, name.text, PLAIT_EXT_PLACEMENT, &found.plugin);
        if (!found.placement)
            return PLAIT_FAIL("'%s' has no kernels for a device", name.text);
        PLAIT_TRY(PLAIT_PUSH(arena, p->providers, found));
    }
    return PLAIT_OK;
}

static int32_t offered_device(const placing *p, const plait_node *node) {
    int32_t device = PLAIT_DEVICE_UNKNOWN;
    for (int32_t i = 0; i < p->providers.count && device == PLAIT_DEVICE_UNKNOWN; i++)
        device = p->providers.at[i].placement->device_for(p->providers.at[i].plugin, node);
    return device;
}

/* Sizing needs such results on the CPU, before anything runs. */
static bool is_shape_arithmetic(const plait_node *node) {
    return host->node_op(node)->flags & PLAIT_OP_SHAPE_ONLY ||
           plait_output_type(node, 0)->n_contents >= 0;
}

static bool is_open(const plait_node *node) {
    return host->node_output_count(node) > 0 &&
           plait_output_type(node, 0)->device == PLAIT_DEVICE_UNKNOWN;
}

static bool reads_data(const plait_node *node, int32_t input) {
    const plait_op *op = host->node_op(node);
    return !(op->flags & PLAIT_OP_SHAPE_ONLY) && !(input < 32 && op->size_inputs >> input & 1);
}

/* ---- Expanding */

static plait_status expand(const placing *p, plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (!op->expand || op->view || !is_open(node) || is_shape_arithmetic(node) ||
        offered_device(p, node) != PLAIT_DEVICE_UNKNOWN || !host->may_rewrite(node, "expand"))
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(arena);
    plait_value **results = PLAIT_NEW(&arena, plait_value *, host->node_output_count(node));
    PLAIT_TRY(results ? op->expand(node, results) : PLAIT_FAILED);
    return plait_replace_node(node, results);
}

/* What replaces a node stands before it, so it is met in the next round. */
static plait_status expand_all(placing *p) {
    bool any = true;
    for (int32_t round = 0; any && round < MOST_ROUNDS; round++) {
        any = false;
        PLAIT_EACH_NODE (node, p->graph) {
            plait_status status = expand(p, node);
            if (status == PLAIT_FAILED)
                return status;
            any |= status != PLAIT_DECLINED;
        }
        p->result = any ? PLAIT_OK : p->result;
    }
    return PLAIT_OK;
}

/* ---- Deciding */

static verdict *verdict_on(const placing *p, const plait_node *node) {
    return &p->verdicts[host->node_index(node)];
}

/* Inputs and constants come from the CPU. A parameter lives where it is used. */
static verdict source_of(const placing *p, const plait_value *value) {
    const plait_node *producer = host->value_producer(value, NULL);
    return producer ? *verdict_on(p, producer)
                    : (verdict){PLAIT_CPU, host->value_role(value) != PLAIT_PARAMETER};
}

static int32_t first_choice(const placing *p, const plait_node *node) {
    if (!is_open(node))
        return host->node_output_count(node) ? plait_output_type(node, 0)->device : PLAIT_CPU;
    if (is_shape_arithmetic(node))
        return PLAIT_CPU;
    if (host->node_op(node)->view)
        return source_of(p, host->node_input(node, 0)).device;
    int32_t device = offered_device(p, node);
    if (device == PLAIT_DEVICE_UNKNOWN)
        host->explain(node, "no provider has a kernel for it on a device");
    return PLAIT_MAX(device, PLAIT_CPU);
}

/* An operator that counts its own flops does more than one for each element. */
static verdict first_verdict(const placing *p, const plait_node *node) {
    const plait_op *op = host->node_op(node);
    verdict v = {first_choice(p, node), !op->flops && !host->node_body(node)};
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (host->node_input(node, i) && reads_data(node, i))
            v.may_stay &= source_of(p, host->node_input(node, i)).may_stay;
    v.may_stay |= v.device == PLAIT_CPU && !op->view;
    return v;
}

/* The one device on which all that reads the node's results runs, if there is one. */
static int32_t readers_device(const placing *p, const plait_node *node) {
    int32_t common = PLAIT_DEVICE_UNKNOWN;
    for (int32_t i = 0; i < host->node_output_count(node); i++) {
        const plait_value *value = host->node_output(node, i);
        if (host->value_is_output(value))
            return PLAIT_DEVICE_UNKNOWN;
        for (int32_t use = 0, input; use < host->value_use_count(value); use++) {
            const plait_node *user = host->value_user(value, use, &input);
            if (host->node_op(user)->flags & PLAIT_OP_SHAPE_ONLY)
                continue;
            int32_t device = reads_data(user, input) ? verdict_on(p, user)->device : PLAIT_CPU;
            if (common != PLAIT_DEVICE_UNKNOWN && device != common)
                return PLAIT_DEVICE_UNKNOWN;
            common = device;
        }
    }
    return common;
}

static void reconsider(const placing *p, const plait_node *node) {
    verdict *v = verdict_on(p, node);
    int32_t readers = readers_device(p, node);
    if (readers == PLAIT_CPU && v->may_stay && v->device != PLAIT_CPU) {
        host->explain(node, "its data comes from the CPU, and its result is needed only there");
        v->device = PLAIT_CPU;
    } else if (readers > PLAIT_CPU && v->device == PLAIT_CPU && host->node_op(node)->view &&
               !is_shape_arithmetic(node)) {
        v->device = readers;
    }
}

/* A group that nobody spoke for is left to its provider. */
static plait_status mark(placing *p, plait_node *node) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.device = verdict_on(p, node)->device;
    if ((type.device == PLAIT_CPU && host->node_body(node)) || !host->may_rewrite(node, "place"))
        return PLAIT_OK;
    p->result = PLAIT_OK;
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        PLAIT_TRY(host->value_refine(host->node_output(node, i), &type));
    return PLAIT_OK;
}

static plait_status place(const plait_pass_call *call) {
    PLAIT_SCOPED_ARENA(arena);
    placing p = {.graph = call->graph, .result = PLAIT_UNCHANGED};
    PLAIT_TRY(find_providers(&p, &arena, host->option(call->options, "providers")));
    PLAIT_TRY(expand_all(&p));
    if (!(p.verdicts = PLAIT_NEW(&arena, verdict, host->graph_node_limit(p.graph))))
        return PLAIT_FAILED;
    PLAIT_EACH_NODE (node, p.graph)
        *verdict_on(&p, node) = first_verdict(&p, node);
    PLAIT_EACH_NODE_BACKWARDS (node, p.graph)
        if (is_open(node)) {
            reconsider(&p, node);
            PLAIT_TRY(mark(&p, node));
        }
    return p.result;
}

static const plait_option options[] = {
    PLAIT_OPTION(PLUGINS, "providers", "", "Plugins with kernels for a device, in order"),
    {0},
};

static const plait_pass pass = {sizeof pass, .run_on_graph = place};

PLAIT_PLUGIN(.summary = "Keeps values on a device, and what has no kernel there on the CPU",
             .options = options, .pass = &pass)
