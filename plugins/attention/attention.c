/* Attention as one kernel, which holds the scores of only a few queries at a time: the pass that
 * finds it, and the provider for the groups that the pass makes. */
#include "plugins/attention/attend.h"
#include "plugins/attention/kinds.h"
#include "sdk/base/build.h"
#include "sdk/group/cuts.h"

static bool holds_op(plait_graph *graph, const char *name) {
    PLAIT_EACH_NODE (node, graph)
        if (plait_is_op(node, name))
            return true;
    return false;
}

/* Before `grad`, attention becomes an operator that has a gradient of its own. */
static plait_status make_operator(void *unused, plait_cuts *cuts, plait_node *node) {
    match m;
    return match_attention(node, &m) ? rewrite_as_attend(&m) : PLAIT_DECLINED;
}

/* After it, that is spelt out again, to become a group like any other attention. */
static plait_status spell_out(void *unused, plait_cuts *cuts, plait_node *node) {
    plait_value *result;
    if (!plait_is_op(node, "plait.Attend") || !host->may_rewrite(node, "expand"))
        return PLAIT_DECLINED;
    PLAIT_TRY(host->node_op(node)->expand(node, &result));
    return plait_replace_node(node, &result);
}

static plait_status make_group(void *unused, plait_cuts *cuts, plait_node *node) {
    match m;
    if (plait_is_op(node, "Softmax"))
        host->explain(node, "it does not stand between two float32 products, along the last axis, "
                            "with nothing in between used elsewhere");
    if (plait_is_op(node, "plait.AttendGradient"))
        m = (match){.nodes = {node}, .count = 1};
    else if (!match_attention(node, &m))
        return PLAIT_DECLINED;
    if (!plait_cuts_take(cuts, m.nodes, m.count) || !host->may_rewrite(node, "attention"))
        return PLAIT_DECLINED;
    return host->group_create(m.nodes, m.count, "attention", NULL) ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status find_attention(const plait_pass_call *call) {
    if (holds_op(call->graph, "plait.Gradient"))
        return plait_cuts_rewrite(call->graph, make_operator, NULL);
    plait_status spelt = holds_op(call->graph, "plait.Attend")
                             ? plait_cuts_rewrite(call->graph, spell_out, NULL)
                             : PLAIT_UNCHANGED;
    PLAIT_TRY(spelt);
    plait_status grouped = plait_cuts_rewrite(call->graph, make_group, NULL);
    return grouped == PLAIT_UNCHANGED ? spelt : grouped;
}

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "skip_masked", "true",
                 "Leave out keys that a mask rules out, where that changes no number"),
    {0},
};

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = find_attention};

PLAIT_PROVIDER_OF_KINDS("attention", &attention_backward, &attention_forward);

static const plait_op *const tables[] = {attend_ops, NULL};

PLAIT_PLUGIN(.summary = "Attention as one kernel that never holds the whole score matrix",
             .options = options, .op_tables = tables, .pass = &pass, .provider = &provider)
