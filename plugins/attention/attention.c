/* Attention as one kernel, which holds the scores of only a few queries at a time: the pass that
 * finds it, and the provider for the groups that the pass makes. */
#include "plugins/attention/kernel.h"
#include "sdk/group/cuts.h"

static plait_status group_attention(const plait_pass_call *call) {
    PLAIT_SCOPED_ARENA(arena);
    plait_cuts *cuts = plait_cuts_create(&arena, call->graph);
    if (!cuts)
        return PLAIT_FAILED;
    plait_status result = PLAIT_UNCHANGED;
    plait_nodes nodes = plait_cuts_nodes(cuts);
    for (int32_t i = 0; i < nodes.count; i++) {
        match m;
        if (!plait_cuts_is_free(cuts, nodes.at[i]))
            continue;
        if (plait_is_op(nodes.at[i], "Softmax"))
            host->explain(nodes.at[i], "it does not stand between two float32 products, along the "
                                       "last axis, with nothing in between used elsewhere");
        if (!match_attention(nodes.at[i], &m) || !plait_cuts_take(cuts, m.nodes, m.count) ||
            !host->may_rewrite(nodes.at[i], "attention"))
            continue;
        if (!host->group_create(m.nodes, m.count, "attention", NULL))
            return PLAIT_FAILED;
        result = PLAIT_OK;
    }
    return result;
}

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "skip_masked", "true",
                 "Leave out keys that a mask rules out, where that changes no number"),
    {0},
};

static plait_status start(const plait_options *given, void **state) {
    settings *chosen = host->allocate(sizeof *chosen);
    if (!chosen)
        return PLAIT_FAILED;
    chosen->skips_masked = plait_option_bool(given, "skip_masked");
    *state = chosen;
    return PLAIT_OK;
}

static void stop(void *state) {
    host->free(state);
}

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = group_attention};

static const plait_provider provider = {
    .size = sizeof provider,
    .accept = attention_accept,
    .compile = attention_compile,
    .prepare = attention_prepare,
    .run = attention_run,
    .release = attention_release,
};

PLAIT_PLUGIN(.summary = "Attention as one kernel that never holds the whole score matrix",
             .options = options, .start = start, .stop = stop, .pass = &pass, .provider = &provider)
