#include "tests/lab/fault.h"

#include <string.h>

plait_status keep_options(const plait_options *options, void **state) {
    *state = (void *)options;
    return PLAIT_OK;
}

bool computes(const plait_node *node, const char *name) {
    const plait_value *result = host->node_output(node, 0);
    if (!result || host->value_type(result)->dtype != PLAIT_F32)
        return false;
    bool found = !*name || strcmp(host->value_name(result), name) == 0;
    plait_graph *body = host->node_body(node);
    for (plait_node *inner = body ? host->graph_first(body) : NULL; inner && !found;
         inner = host->node_next(inner))
        found = computes(inner, name);
    return found;
}

static bool is_candidate(const plait_node *node, const char *name, bool backward) {
    return computes(node, name) && (!backward || host->node_phase(node) == PLAIT_BACKWARD);
}

plait_status strike_in_graph(const plait_pass_call *call,
                             plait_status (*strike)(plait_node *node,
                                                    const plait_options *options)) {
    const char *name = host->option(call->options, "at");
    bool backward = plait_option_bool(call->options, "backward");
    int32_t count = 0, place = 0;
    PLAIT_EACH_NODE (node, call->graph)
        count += is_candidate(node, name, backward);
    int32_t limit = host->graph_node_limit(call->graph);
    PLAIT_EACH_NODE (node, call->graph) {
        if (host->node_index(node) >= limit)
            continue;
        if (!is_candidate(node, name, backward) || place++ != count / 2)
            host->may_rewrite(node, "inspect");
        else if (host->may_rewrite(node, "strike"))
            PLAIT_TRY(strike(node, call->options));
    }
    return PLAIT_OK;
}

plait_status accept_victim(plait_claim *claim) {
    claim->kernel = claim->plugin;
    bool is_victim = computes(claim->node, host->option(claim->plugin, "at"));
    return is_victim && plait_has_plain_form(claim->node) ? PLAIT_OK : PLAIT_DECLINED;
}
