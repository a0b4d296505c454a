/* Groups each convolution or pool with the pointwise nodes around it, and with the layers after it
 * that can take its rows straight from the cache. */
#include "plugins/conv/pass.h"

#include "plugins/conv/chain.h"
#include "sdk/base/build.h"
#include "sdk/group/cuts.h"
#include "sdk/group/explain.h"
#include "sdk/group/sums.h"
#include "sdk/group/tails.h"

enum {
    MOST_USES = 8,       /* of a value inside a tail */
    MOST_HEAD_NODES = 4, /* enough for a batch norm and its activation */
    THREAD_ROWS = 14,    /* with fewer, too many rows are computed by two threads */
    MOST_NODES = MOST_HEAD_NODES + CONV_MOST_LINKS * (1 + CONV_MOST_TAIL_NODES)
};

typedef struct {
    const plait_options *options;
    bool heads, tails, chains;
    plait_cuts *cuts;
    /* The group in the making, which is also the open set of the cuts. */
    plait_node *nodes[MOST_NODES];
    int32_t count;
    plait_value *result;
} grouping;

static bool add(grouping *g, plait_node *node) {
    if (!plait_cuts_is_free(g->cuts, node) || plait_cuts_holds(g->cuts, node) ||
        !plait_cuts_add(g->cuts, node))
        return false;
    g->nodes[g->count++] = node;
    return true;
}

/* ---- Tails */

/* Whether the nodes from `first` on give one result to the outside, in float32. */
static bool is_closed(const grouping *g, int32_t first) {
    return plait_tail_is_closed(g->nodes + first, g->count - first) &&
           plait_output_type(g->nodes[g->count - 1], 0)->dtype == PLAIT_F32;
}

/* Adds one pointwise user of what the nodes from `first` on give. */
static bool add_user(grouping *g, int32_t first) {
    for (int32_t i = first; i < g->count; i++) {
        const plait_value *value = host->node_output(g->nodes[i], 0);
        int32_t uses = host->value_use_count(value);
        for (int32_t use = 0; use < uses && uses <= MOST_USES; use++) {
            plait_node *user = host->value_user(value, use, NULL);
            if (plait_is_running_sum(user) && host->node_input(user, PLAIT_CONTRIBUTION) != value)
                continue;
            if (!plait_cuts_holds(g->cuts, user) && plait_epilogue_takes(user, value) &&
                add(g, user))
                return true;
        }
    }
    return false;
}

/* Grows as far as it can from the layer that was added last, and then falls back to the last point
 * at which the tail had only one result. */
static void add_tail(grouping *g) {
    int32_t layer = g->count - 1;
    int32_t kept = g->count;
    while (g->tails && g->count - layer <= CONV_MOST_TAIL_NODES && add_user(g, layer))
        if (is_closed(g, layer))
            kept = g->count;
    if (kept < g->count)
        plait_cuts_open(g->cuts, g->nodes, kept);
    g->count = kept;
    g->result = host->node_output(g->nodes[kept - 1], 0);
}

/* Takes the comparisons that only the tail's selections read, as in an activation's gradient. */
static void add_conditions(grouping *g) {
    for (int32_t i = 1, count = g->count; i < count && g->count <= CONV_MOST_TAIL_NODES; i++) {
        const plait_value *condition = host->node_input(g->nodes[i], 0);
        plait_node *maker = host->value_producer(condition, NULL);
        if (plait_is_op(g->nodes[i], "Where") && maker && plait_only_user(condition) &&
            plait_epilogue_takes(maker, g->result))
            add(g, maker);
    }
}

/* ---- Chains */

static bool is_pointwise_convolution(const plait_node *node) {
    const plait_type *weights = plait_input_type(node, 1);
    return plait_attr_int(node, "group") == 1 &&
           plait_dim_product(NULL, weights, 2, weights->rank) == 1;
}

/* A window that is short enough for a ring to hold only a few rows. */
static bool has_small_window(const plait_node *node, conv_kind kind) {
    enum { MOST_ROWS = 7 };
    plait_ints kernel = plait_attr_ints(node, "kernel_shape");
    plait_ints dilations = plait_attr_ints(node, "dilations");
    if (conv_is_pool(kind) && kernel.count == 0)
        return false;
    int64_t taps = conv_is_pool(kind) ? kernel.at[0] : plait_input_type(node, 1)->dims[2];
    return (taps - 1) * (dilations.count ? dilations.at[0] : 1) < MOST_ROWS;
}

/* A chain that ends by mixing channels can be shared among threads by rows alone. */
static bool has_rows_to_share(const plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    int64_t enough = THREAD_ROWS * host->thread_count();
    int64_t batch = conv_hint(node, type->dims[0], 1);
    return batch >= host->thread_count() || batch * conv_hint(node, type->dims[2], 0) >= enough;
}

/* A dense layer may feed a channelwise one, and that a pointwise convolution. */
static bool follows(const grouping *g, conv_kind before, const plait_node *node, conv_kind kind) {
    if (conv_is_reversed(node) || kind == CONV_NORM)
        return false;
    if (conv_is_channelwise(kind))
        return before == CONV_DENSE && has_small_window(node, kind);
    return before == CONV_DEPTHWISE && is_pointwise_convolution(node) && has_rows_to_share(node);
}

static void add_links(grouping *g, conv_kind kind) {
    for (int32_t links = 1; g->chains && links < CONV_MOST_LINKS; links++) {
        if (host->value_use_count(g->result) != 1 || host->value_is_output(g->result))
            return;
        plait_node *node = host->value_user(g->result, 0, NULL);
        conv_kind next;
        if (host->node_input(node, 0) != g->result || !conv_recognise(g->options, node, &next) ||
            !follows(g, kind, node, next) || !add(g, node))
            return;
        add_tail(g);
        kind = next;
        if (kind == CONV_DENSE)
            return;
    }
}

/* ---- Heads */

/* The strips of a 1-D layer are long, and share only the few inputs where they meet. */
static bool reads_inputs_once(const plait_node *node) {
    return plait_input_type(node, 0)->rank == 3 || is_pointwise_convolution(node);
}

/* Takes the scales, shifts and activations that only this layer reads. */
static void add_head(grouping *g, const plait_node *layer) {
    const plait_value *value = host->node_input(layer, 0);
    for (int32_t count = 0; count < MOST_HEAD_NODES; count++) {
        plait_node *node = host->value_producer(value, NULL);
        if (!node || host->value_use_count(value) != 1 || host->value_is_output(value))
            return;
        int32_t index = conv_image_input(node);
        if (index < 0 || !add(g, node))
            return;
        value = host->node_input(node, index);
    }
}

static const char *why_it_ends(const grouping *g, const plait_node *user) {
    if (!plait_cuts_is_free(g->cuts, user))
        return PLAIT_ALREADY_CLAIMED;
    if (!plait_only_user(g->result))
        return PLAIT_NEEDED_ELSEWHERE;
    if (!plait_epilogue_takes(user, g->result))
        return "a tail is pointwise and keeps its layer's shape, and only a depthwise layer or a "
               "pool is chained with its neighbours";
    return g->tails ? "the tail would be too long, or not end in one float32 result"
                    : "the option `tails` is off";
}

static void explain_end(const grouping *g) {
    const plait_node *last = host->value_producer(g->result, NULL);
    for (int32_t use = 0; use < PLAIT_MIN(host->value_use_count(g->result), MOST_USES); use++) {
        const plait_node *user = host->value_user(g->result, use, NULL);
        plait_keep_apart(last, user, why_it_ends(g, user));
    }
}

static plait_status group_from(grouping *g, plait_node *node, conv_kind kind) {
    plait_cuts_open(g->cuts, &node, 1);
    g->nodes[0] = node;
    g->count = 1;
    add_tail(g);
    bool is_forward = !conv_is_reversed(node);
    if (conv_is_gradient(node))
        add_conditions(g);
    if (is_forward && (kind != CONV_DENSE || !conv_suits_winograd(g->options, node)))
        add_links(g, kind);
    if (is_forward && g->heads && kind == CONV_DENSE && reads_inputs_once(node))
        add_head(g, node);
    explain_end(g);
    plait_cuts_close(g->cuts);
    if (!host->may_rewrite(node, "conv"))
        return PLAIT_UNCHANGED;
    return host->group_create(g->nodes, g->count, "conv", NULL) ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Batch norms in training */

static bool normalises_by_batch(const plait_node *node) {
    return plait_is_op(node, "BatchNormalization") && plait_attr_int(node, "training_mode") &&
           conv_is_image(plait_input_type(node, 0));
}

/* It becomes its moments, a norm by those, and some arithmetic on the running statistics. */
static plait_status expand_batch_norms(plait_graph *graph) {
    plait_status status = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, graph) {
        plait_value *results[3] = {0};
        if (!normalises_by_batch(node) || !host->may_rewrite(node, "expand"))
            continue;
        plait_status made = host->node_op(node)->expand(node, results);
        if (made == PLAIT_DECLINED)
            continue;
        PLAIT_TRY(made);
        PLAIT_TRY(plait_replace_node(node, results));
        for (int32_t i = 0; i < PLAIT_COUNT(results); i++)
            PLAIT_TRY(results[i] ? plait_prune(host->value_producer(results[i], NULL)) : PLAIT_OK);
        status = PLAIT_OK;
    }
    return status;
}

/* A group of its own keeps it from a fuser, which would expand it. */
static plait_status group_alone(plait_node *node) {
    if (!host->may_rewrite(node, "conv"))
        return PLAIT_UNCHANGED;
    return host->group_create(&node, 1, "conv", NULL) ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- The pass */

static plait_status group_layer(void *state, plait_cuts *cuts, plait_node *node) {
    grouping *g = state;
    g->cuts = cuts;
    conv_kind kind;
    if (conv_recognise(g->options, node, &kind))
        return group_from(g, node, kind);
    return conv_is_norm(node) ? group_alone(node) : PLAIT_UNCHANGED;
}

plait_status conv_group_chains(const plait_pass_call *call) {
    plait_status expanded = expand_batch_norms(call->graph);
    PLAIT_TRY(expanded);
    grouping g = {.options = call->plugin,
                  .heads = plait_option_bool(call->options, "heads"),
                  .tails = plait_option_bool(call->options, "tails"),
                  .chains = plait_option_bool(call->options, "chains")};
    plait_status grouped = plait_cuts_rewrite(call->graph, group_layer, &g);
    return grouped == PLAIT_UNCHANGED ? expanded : grouped;
}
