/* Groups each product with the pointwise nodes after it, of which only the last value is used
 * elsewhere. */
#include "plugins/quant/product/product.h"
#include "sdk/group/cuts.h"
#include "sdk/group/explain.h"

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
    int32_t n_operands = c->n_operands;
    for (int32_t i = 0; i < host->node_input_count(user); i++) {
        const plait_value *input = host->node_input(user, i);
        const plait_node *maker = input ? host->value_producer(input, NULL) : NULL;
        n_operands += input && !(maker && plait_cuts_holds(c->cuts, maker)) &&
                      !plait_constant_scalar(input, &(double){0});
    }
    if (n_operands <= MOST_TAIL_OPERANDS && plait_cuts_add(c->cuts, user)) {
        c->nodes[c->count++] = user;
        c->n_operands = n_operands;
    }
}

/* Whether a node after the first `count` reads the value, or the graph's caller does. */
static bool is_read_later(const chain *c, const plait_value *value, int32_t count) {
    int32_t uses = host->value_use_count(value);
    for (int32_t i = 0; i < count; i++)
        for (int32_t k = 0; k < host->node_input_count(c->nodes[i]); k++)
            uses -= host->node_input(c->nodes[i], k) == value;
    return uses > 0 || host->value_is_output(value);
}

/* Dequantising is best left to the reader, who then has a quarter as much to read. */
static bool can_end_at(const chain *c, int32_t count) {
    for (int32_t i = 0; i < count - 1; i++)
        if (is_read_later(c, host->node_output(c->nodes[i], 0), count))
            return false;
    return !plait_is_op(c->nodes[count - 1], "DequantizeLinear");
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
    while (!can_end_at(&c, c.count))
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
