/* Running a pipeline's passes. */
#include "kernel/plan/plan.h"
#include "sdk/base/clock.h"

static plait_status call_pass(const pass_use *pass, plait_graph *graph, plait_plan *plan) {
    const plait_pass *offered = pass->plugin->offers->pass;
    plait_pass_call call = {sizeof call, pass->plugin->state, pass->options, graph,
                            plan,        pass->plugin->name};
    graph->family->module->passes_run++;
    graph->family->module->speaker = pass->name;
    plait_status status = plan ? offered->run_on_plan(&call) : offered->run_on_graph(&call);
    return status == PLAIT_FAILED ? status : graph_status(graph);
}

static bool may_begin(const pass_use *pass, plait_graph *graph) {
    plait_event event = {.kind = PLAIT_EVENT_PASS_BEGINS, .name = pass->name, .graph = graph};
    return module_announce(graph->family->module, event);
}

static plait_status run_everywhere(const pass_use *pass, plait_graph *graph) {
    PLAIT_TRY(call_pass(pass, graph, NULL));
    if (!graph->family->has_nested_graphs)
        return PLAIT_OK;
    for (plait_node *node = graph->first; node; node = node->next)
        EACH_NESTED(nested, node)
    if (!node_body(node))
        PLAIT_TRY(run_everywhere(pass, nested));
    return PLAIT_OK;
}

plait_status run_graph_passes(plait_graph *root) {
    const module *m = root->family->module;
    for (int32_t i = 0; i < m->pipeline->passes.count; i++) {
        const pass_use *pass = &m->pipeline->passes.at[i];
        if (!pass->plugin->offers->pass->run_on_graph || !may_begin(pass, root))
            continue;
        double start = plait_seconds();
        if (run_everywhere(pass, root) == PLAIT_FAILED)
            return PLAIT_FAIL_IN("pass %s", pass->name);
        if (!root->family->is_verified && graph_verify(root) != PLAIT_OK)
            return PLAIT_FAIL_IN("pass %s left an unsound graph", pass->name);
        root->family->is_verified = true;
        graph_collect_weights(root);
        module_announce(m, (plait_event){.kind = PLAIT_EVENT_PASS,
                                         .name = pass->name,
                                         .graph = root,
                                         .seconds = plait_seconds() - start});
    }
    return PLAIT_OK;
}

plait_status run_plan_passes(plait_plan *plan) {
    for (int32_t i = 0; i < plan->pipeline->passes.count; i++) {
        const pass_use *pass = &plan->pipeline->passes.at[i];
        if (pass->plugin->offers->pass->run_on_plan && may_begin(pass, plan->graph) &&
            call_pass(pass, plan->graph, plan) == PLAIT_FAILED)
            return PLAIT_FAIL_IN("pass %s", pass->name);
    }
    return PLAIT_OK;
}
