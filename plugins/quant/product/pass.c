/* Groups each product with the pointwise nodes after it, of which only the last value is used
 * elsewhere. */
#include "plugins/quant/product/product.h"
#include "sdk/group/cuts.h"
#include "sdk/group/explain.h"
#include "sdk/group/tails.h"

/* The limit on users keeps the pass linear where one value has very many. */
enum { MOST_NODES = 32, MOST_USERS = 16 };

typedef struct {
    plait_cuts *cuts;
    plait_node *nodes[MOST_NODES];
    int32_t count, n_operands;
} chain;

static void offer(chain *c, plait_node *user, const plait_value *value) {
    if (c->count == MOST_NODES || !plait_cuts_is_free(c->cuts, user) ||
        plait_cuts_holds(c->cuts, user) || !plait_epilogue_takes(user, value))
        return;
    int32_t n_operands = c->n_operands + plait_tail_operands(c->nodes, c->count, user);
    if (n_operands <= MOST_TAIL_OPERANDS && plait_cuts_add(c->cuts, user)) {
        c->nodes[c->count++] = user;
        c->n_operands = n_operands;
    }
}

/* Dequantising is best left to the reader, who then has a quarter as much to read. */
static bool can_end(const chain *c) {
    return plait_tail_is_closed(c->nodes, c->count) &&
           !plait_is_op(c->nodes[c->count - 1], "DequantizeLinear");
}

static plait_status group_from(void *unused, plait_cuts *cuts, plait_node *product) {
    if (!head_for(product))
        return PLAIT_UNCHANGED;
    chain c = {cuts, {product}, 1};
    plait_cuts_open(cuts, c.nodes, 1);
    for (int32_t i = 0; i < c.count; i++) {
        plait_nodes users = plait_cuts_users(cuts, c.nodes[i]);
        for (int32_t u = 0; users.count <= MOST_USERS && u < users.count; u++)
            offer(&c, users.at[u], host->node_output(c.nodes[i], 0));
    }
    while (!can_end(&c))
        plait_keep_apart(product, c.nodes[--c.count], PLAIT_NEEDED_ELSEWHERE);
    if (!plait_cuts_take(cuts, c.nodes, c.count) || !host->may_rewrite(product, "product"))
        return PLAIT_UNCHANGED;
    return host->group_create(c.nodes, c.count, "quant", NULL) ? PLAIT_OK : PLAIT_FAILED;
}

static bool has_products(plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph)
        if (head_for(node))
            return true;
    return false;
}

plait_status group_products(const plait_pass_call *call) {
    if (!plait_option_bool(call->options, "tails") || !has_products(call->graph))
        return PLAIT_UNCHANGED;
    return plait_cuts_rewrite(call->graph, group_from, NULL);
}
