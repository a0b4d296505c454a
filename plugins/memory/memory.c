/* The pass that keeps the working set small: it orders the nodes, and then lets values share
 * memory. */
#include "plugins/memory/place.h"
#include "plugins/memory/schedule.h"
#include "sdk/base/graph.h"

static plait_status run_on_graph(const plait_pass_call *call) {
    return plait_option_bool(call->options, "reorder") ? schedule(call->graph) : PLAIT_UNCHANGED;
}

/* The last goes first, since it may hold the others' results. */
static void join_in_place(const plait_plan_api *plans, plait_plan *plan) {
    for (int32_t step = plans->step_count(plan) - 1; step >= 0; step--) {
        const plait_claim *claim = plans->step_claim(plan, step);
        if (!(claim->flags & PLAIT_KERNEL_JOINS))
            continue;
        int32_t axis = (int32_t)plait_attr_int(claim->node, "axis");
        int32_t rank = plait_output_type(claim->node, 0)->rank;
        plans->step_join_in_place(plan, step, axis < 0 ? axis + rank : axis);
    }
}

/* Whether the node is an Add of its two inputs, alone in a group or not. */
static bool only_adds(const plait_node *node) {
    plait_graph *body = host->node_body(node);
    if (!body)
        return plait_is_op(node, "Add");
    const plait_node *inner = host->graph_first(body);
    return inner && !host->node_next(inner) && only_adds(inner) &&
           host->graph_input_count(body) == 2 &&
           host->node_input(inner, 0) == host->graph_input(body, 0) &&
           host->node_input(inner, 1) == host->graph_input(body, 1) &&
           host->graph_output(body, 0) == host->node_output(inner, 0);
}

static void add_in_place(const plait_plan_api *plans, plait_plan *plan) {
    for (int32_t step = 0; step < plans->step_count(plan); step++)
        if (only_adds(plans->step_claim(plan, step)->node))
            plans->step_add_in_place(plan, step);
}

static plait_status run_on_plan(const plait_pass_call *call) {
    const plait_plan_api *plans = host->extension(PLAIT_EXT_PLAN);
    if (plait_option_bool(call->options, "concat"))
        join_in_place(plans, call->plan);
    if (plait_option_bool(call->options, "add"))
        add_in_place(plans, call->plan);
    bool in_place = plait_option_bool(call->options, "in_place");
    plans->set_placer(call->plan, in_place ? place_and_overwrite : place_by_lifetime, NULL);
    return PLAIT_OK;
}

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "reorder", "true", "Compute each value just before it is read"),
    PLAIT_OPTION(BOOL, "in_place", "true", "Write a result over an operand that dies with it"),
    PLAIT_OPTION(BOOL, "concat", "true", "Compute the parts of a Concat straight into its result"),
    PLAIT_OPTION(BOOL, "add", "true",
                 "Have a kernel add into an earlier value, in place of an Add"),
    {0},
};

static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph,
                                .run_on_plan = run_on_plan};

PLAIT_PLUGIN(.summary = "Orders the nodes, and lays all values out in one arena by their lifetimes",
             .options = options, .pass = &pass)
