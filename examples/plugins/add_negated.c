/* A graph pass. It rewrites a + (-b) as a - b, which is the same for every number: NaNs, signed
 * zeros and integers that wrap. */
#include "sdk/base/build.h"

static plait_status rewrite(plait_node *add, int32_t side) {
    const plait_node *negation = plait_made_by(host->node_input(add, side), "Neg");
    /* Announcing a rewrite by name lets `plait bisect` single it out. */
    if (!negation || !host->may_rewrite(add, "subtract"))
        return PLAIT_UNCHANGED;
    plait_value *difference =
        PLAIT_BUILD(plait_builder_at(add), "Sub", NULL, host->node_input(add, !side),
                    host->node_input(negation, 0));
    /* This also removes the Neg, unless something else reads it. */
    return plait_replace_node(add, &difference);
}

static plait_status run_on_graph(const plait_pass_call *call) {
    bool either_side = plait_option_bool(call->options, "either_side");
    plait_status result = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, call->graph) {
        if (!plait_is_op(node, "Add"))
            continue;
        plait_status status = rewrite(node, 1);
        if (status == PLAIT_UNCHANGED && either_side)
            status = rewrite(node, 0);
        PLAIT_TRY(status);
        result = status == PLAIT_OK ? PLAIT_OK : result;
    }
    return result;
}

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "either_side", "true", "Also rewrite (-a) + b"),
    {0},
};

static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph};

PLAIT_PLUGIN(.summary = "Subtracts, in place of adding a negation", .options = options,
             .pass = &pass)
