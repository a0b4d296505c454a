/* Groups each form with those after it that can take its results straight from the cache. */
#include "plugins/quant/image/image.h"
#include "plugins/quant/image/steps.h"
#include "plugins/quant/parts.h"
#include "sdk/group/cuts.h"
#include "sdk/loop/epilogue.h"

enum { MOST_NODES = (1 + MOST_STEPS) * FORM_NODES, MOST_TAIL_NODES = 7 };

static plait_status sweep(plait_graph *graph, plait_status (*rewrite)(plait_node *node)) {
    plait_status result = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, graph) {
        plait_status status = rewrite(node);
        if (status == PLAIT_FAILED)
            return status;
        result = PLAIT_MIN(result, status);
    }
    return result;
}

/* Gives a node that a form may hold its own copy of each DequantizeLinear that it shares. */
static plait_status unshare(plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (op->domain || !plait_has_word("Add Sub Mul GlobalAveragePool ReduceMean", op->name))
        return PLAIT_DECLINED;
    plait_status status = PLAIT_DECLINED;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        plait_grid grid;
        const plait_value *value = host->node_input(node, i);
        const plait_node *shared = dequantiser_of(value, &grid);
        if (!shared || (host->value_use_count(value) == 1 && !host->value_is_output(value)) ||
            !host->may_rewrite(node, "unshare"))
            continue;
        plait_value *own = PLAIT_BUILD(plait_builder_at(node), "DequantizeLinear",
                                       host->node_attrs(shared), host->node_input(shared, 0),
                                       host->node_input(shared, 1), host->node_input(shared, 2));
        PLAIT_TRY(own ? host->node_set_input(node, i, own) : PLAIT_FAILED);
        status = PLAIT_OK;
    }
    return status;
}

/* ---- Grouping */

typedef struct {
    bool tails;
    plait_cuts *cuts;
    /* The group in the making, which is also the open set of the cuts. */
    plait_node *nodes[MOST_NODES];
    int32_t count;
    const plait_value *result;
} grouping;

/* Adds all of the form's nodes, or none. */
static bool add_form(grouping *g, const form_nodes *form) {
    for (int32_t i = 0; i < form->count; i++) {
        plait_node *node = g->nodes[g->count + i] = form->at[form->count - 1 - i];
        if (!plait_cuts_is_free(g->cuts, node) || !plait_cuts_add(g->cuts, node)) {
            plait_cuts_open(g->cuts, g->nodes, g->count);
            return false;
        }
    }
    g->count += form->count;
    g->result = host->node_output(form->at[0], 0);
    return true;
}

static bool add_node(grouping *g, plait_node *node) {
    return add_form(g, &(form_nodes){{node}, 1});
}

/* The first bytes that come of the value, along nodes that nothing else reads; or NULL. */
static const plait_value *next_bytes(const plait_value *value) {
    for (int32_t i = 0; i < FORM_NODES; i++) {
        const plait_node *user = plait_only_user(value);
        value = user ? host->node_output(user, 0) : NULL;
        if (!value || plait_is_byte(host->value_type(value)->dtype))
            return value;
    }
    return NULL;
}

static bool add_step(grouping *g) {
    form_nodes form = {0};
    byte_step step;
    return read_step(next_bytes(g->result), g->result, &form, &step) && step.x == g->result &&
           add_form(g, &form);
}

static void add_steps(grouping *g, int32_t most) {
    while (g->tails && most > 0 && add_step(g))
        most--;
}

static void add_tail(grouping *g) {
    for (int32_t i = 0; g->tails && i < MOST_TAIL_NODES; i++) {
        plait_node *user = plait_only_user(g->result);
        if (!user || !plait_epilogue_takes(user, g->result) || !add_node(g, user))
            return;
    }
}

static bool add_convolution(grouping *g, plait_node *node) {
    form_nodes form = {0};
    scaling_form found;
    if (read_scaling(next_bytes(host->node_output(node, 0)), &form, &found) &&
        found.convolution == node && add_form(g, &form)) {
        add_steps(g, MOST_STEPS);
        return true;
    }
    if (!add_node(g, node))
        return false;
    add_tail(g);
    return true;
}

/* Gives the kind of the group that it has opened, or 0. */
static int32_t open_group(grouping *g, plait_node *node) {
    const plait_value *result = host->node_output(node, 0);
    form_nodes form = {0};
    if (is_byte_convolution(node))
        return add_convolution(g, node) ? IMAGE_CONVOLUTION : 0;
    if (plait_is_op(node, "ConvInteger"))
        host->explain(node, "its kernels need constant weights, and 1 or 2 spatial axes");
    if (is_byte_pool(node))
        return add_node(g, node) ? IMAGE_MAXIMUM : 0;
    if (read_mean(result, &form, &(plait_grid){0}))
        return add_form(g, &form) ? IMAGE_MEAN : 0;
    form.count = 0;
    if (!read_step(result, NULL, &form, &(byte_step){0}) || !add_form(g, &form))
        return 0;
    add_steps(g, MOST_STEPS - 1);
    return IMAGE_MAP;
}

static plait_status group_from(void *tails, plait_cuts *cuts, plait_node *node) {
    grouping g = {*(bool *)tails, cuts};
    plait_cuts_open(cuts, g.nodes, 0);
    int32_t kind = open_group(&g, node);
    if (!kind || !host->may_rewrite(node, "quant"))
        return PLAIT_UNCHANGED;
    plait_cuts_close(cuts);
    const plait_attr *attrs = PLAIT_ATTRS(PLAIT_INT("image", kind));
    return host->group_create(g.nodes, g.count, "quant", attrs) ? PLAIT_OK : PLAIT_FAILED;
}

static bool holds_bytes(plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph)
        if (host->node_input(node, 0) && plait_is_byte(plait_input_type(node, 0)->dtype))
            return true;
    return false;
}

plait_status group_images(const plait_pass_call *call) {
    if (!holds_bytes(call->graph))
        return PLAIT_UNCHANGED;
    plait_status rewritten = sweep(call->graph, tabulate);
    PLAIT_TRY(rewritten);
    plait_status unshared = sweep(call->graph, unshare);
    PLAIT_TRY(unshared);
    bool tails = plait_option_bool(call->options, "tails");
    plait_status grouped = plait_cuts_rewrite(call->graph, group_from, &tails);
    PLAIT_TRY(grouped);
    return PLAIT_MIN(PLAIT_MIN(rewritten, unshared), grouped);
}
