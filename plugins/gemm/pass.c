/* A group holds up to a few chains. A chain is a product and a tail of pointwise nodes and
 * reshapes, of which only the last value is used elsewhere. No chain of a group reads from another.
 * A constant B of half floats brings its cast along, and is widened only as it is multiplied. */
#include "plugins/gemm/pass.h"

#include "plugins/gemm/kernel.h"
#include "sdk/group/cuts.h"
#include "sdk/group/explain.h"
#include "sdk/group/sums.h"
#include "sdk/group/tails.h"

/* The limits on neighbours keep the pass linear where one value has very many users. */
enum { MOST_CHAIN_NODES = 32, MOST_NEIGHBOURS = 16 };

typedef struct grouping {
    plait_cuts *cuts;
    bool takes_tails, merges, packs;
    plait_node *nodes[MOST_CHAINS * (MOST_CHAIN_NODES + 1)];
    int32_t count;
    int32_t chain_start; /* where the chain that is growing starts among the nodes */
} grouping;

static bool in_chain(const grouping *g, const plait_node *node) {
    for (int32_t i = g->chain_start; i < g->count; i++)
        if (g->nodes[i] == node)
            return true;
    return false;
}

static bool touches_other_chain(const grouping *g, plait_nodes neighbours) {
    if (g->chain_start == 0)
        return false;
    if (neighbours.count > MOST_NEIGHBOURS)
        return true;
    for (int32_t i = 0; i < neighbours.count; i++)
        if (plait_cuts_holds(g->cuts, neighbours.at[i]) && !in_chain(g, neighbours.at[i]))
            return true;
    return false;
}

static bool add(grouping *g, plait_node *node) {
    if (!plait_cuts_is_free(g->cuts, node) || plait_cuts_holds(g->cuts, node) ||
        touches_other_chain(g, plait_cuts_producers(g->cuts, node)) ||
        touches_other_chain(g, plait_cuts_users(g->cuts, node)) || !plait_cuts_add(g->cuts, node))
        return false;
    g->nodes[g->count++] = node;
    return true;
}

/* A sum that nothing else reads can be added into, which needs no node. */
static bool is_left_to_request(const product *head, const plait_node *user,
                               const plait_value *value) {
    if (!plait_is_running_sum(user))
        return false;
    const plait_value *so_far = host->node_input(user, PLAIT_SUM_SO_FAR);
    return value != host->node_input(user, PLAIT_CONTRIBUTION) ||
           (value == head->result && plait_only_user(so_far));
}

/* A derivative is mostly a tree of pointwise nodes, of which a tail could take only the trunk. Each
 * branch would then have to be stored, where a fuser takes the whole tree in one loop. */
static bool has_pointwise_branch(const grouping *g, const plait_node *user) {
    if (host->node_phase(user) != PLAIT_BACKWARD || plait_is_running_sum(user))
        return false;
    plait_nodes producers = plait_cuts_producers(g->cuts, user);
    for (int32_t i = 0; i < producers.count; i++) {
        const plait_node *other = producers.at[i];
        if (!in_chain(g, other) && host->node_phase(other) == PLAIT_BACKWARD &&
            plait_epilogue_takes(other, host->node_output(user, 0)))
            return true;
    }
    return false;
}

/* A user that must wait for another node of the chain is met again as that node's user. */
static void grow_tail(grouping *g, const product *head) {
    int32_t operands = 0;
    for (int32_t i = g->chain_start; i < g->count; i++) {
        const plait_value *value = host->node_output(g->nodes[i], 0);
        plait_nodes users = plait_cuts_users(g->cuts, g->nodes[i]);
        for (int32_t u = 0; users.count <= MOST_NEIGHBOURS && u < users.count; u++) {
            plait_node *user = users.at[u];
            if (g->count - g->chain_start == MOST_CHAIN_NODES ||
                !plait_cuts_is_free(g->cuts, user) || !extends_tail(head, user, value) ||
                is_left_to_request(head, user, value) || has_pointwise_branch(g, user))
                continue;
            int32_t more =
                plait_tail_operands(g->nodes + g->chain_start, g->count - g->chain_start, user);
            if (operands + more <= MOST_TAIL_OPERANDS && add(g, user))
                operands += more;
        }
    }
}

/* A reshape at the end is left out, since it is free as a view and may have sizes to compute. */
static bool can_end(const grouping *g) {
    return plait_tail_is_closed(g->nodes + g->chain_start, g->count - g->chain_start) &&
           !(host->node_op(g->nodes[g->count - 1])->flags & PLAIT_OP_RESHAPES);
}

static void explain_end(const grouping *g, const product *head) {
    const plait_node *last = g->nodes[g->count - 1];
    plait_nodes users = plait_cuts_users(g->cuts, last);
    for (int32_t u = 0; u < PLAIT_MIN(users.count, MOST_NEIGHBOURS); u++)
        if (!plait_cuts_is_free(g->cuts, users.at[u]))
            plait_keep_apart(last, users.at[u], PLAIT_ALREADY_CLAIMED);
        else if (!g->takes_tails)
            plait_keep_apart(last, users.at[u], "the option `epilogue` is off");
        else if (!extends_tail(head, users.at[u], host->node_output(last, 0)))
            plait_keep_apart(last, users.at[u],
                             "a product's tail is pointwise, and keeps its shape");
}

/* The cast of a constant B, if no other node needs it. */
static plait_node *own_widening(const grouping *g, const product *head) {
    plait_node *cast = widening_of(head->b);
    bool is_own = cast && host->value_use_count(head->b) == 1 && plait_only_user(head->b);
    return g->packs && is_own && plait_is_constant(host->node_input(cast, 0)) ? cast : NULL;
}

static bool has_weight(const grouping *g, const product *head) {
    return plait_is_weight(head->b) || own_widening(g, head);
}

static bool add_chain(grouping *g, plait_node *node, const product *head) {
    g->chain_start = g->count;
    if (!add(g, node))
        return false;
    if (g->takes_tails)
        grow_tail(g, head);
    while (!can_end(g)) {
        const plait_node *left = g->nodes[--g->count];
        if (host->node_op(left)->expr)
            host->explain(left, "a value between the product and it is needed elsewhere");
    }
    plait_cuts_open(g->cuts, g->nodes, g->count);
    explain_end(g, head);
    if (own_widening(g, head))
        add(g, own_widening(g, head));
    return true;
}

static void add_siblings(grouping *g, const product *first) {
    plait_node *siblings[MOST_NEIGHBOURS];
    int32_t count = host->value_use_count(first->a);
    if (count > MOST_NEIGHBOURS)
        return;
    for (int32_t use = 0; use < count; use++)
        siblings[use] = host->value_user(first->a, use, NULL);
    for (int32_t i = 0, chains = 1; i < count && chains < MOST_CHAINS; i++) {
        product next;
        if (product_of(siblings[i], &next) && next.a == first->a && has_weight(g, &next) &&
            next.transposes_a == first->transposes_a)
            chains += add_chain(g, siblings[i], &next);
    }
}

static plait_status group_from(void *state, plait_cuts *cuts, plait_node *node) {
    product head;
    if (!product_of(node, &head))
        return PLAIT_UNCHANGED;
    grouping *g = state;
    g->cuts = cuts;
    g->count = 0;
    plait_cuts_open(g->cuts, NULL, 0);
    if (!add_chain(g, node, &head))
        return PLAIT_UNCHANGED;
    if (g->merges && has_weight(g, &head))
        add_siblings(g, &head);
    if (!plait_cuts_take(g->cuts, g->nodes, g->count) || !host->may_rewrite(node, "gemm"))
        return PLAIT_UNCHANGED;
    return host->group_create(g->nodes, g->count, "gemm", NULL) ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status group_products(const plait_pass_call *call) {
    plait_status widened = widen_products(call->graph);
    PLAIT_TRY(widened);
    grouping g = {.takes_tails = plait_option_bool(call->options, "epilogue"),
                  .merges = plait_option_bool(call->options, "merge"),
                  .packs = plait_option_bool(call->options, "pack_weights")};
    plait_status grouped = plait_cuts_rewrite(call->graph, group_from, &g);
    return grouped == PLAIT_UNCHANGED ? widened : grouped;
}

const plait_pass gemm_pass = {.size = sizeof gemm_pass, .run_on_graph = group_products};
