/* Compiles a lone node, or a group that the pass made, into a chain. */
#include "plugins/conv/chain.h"

#include "plugins/conv/kinds.h"
#include "plugins/conv/plan.h"
#include "plugins/conv/weights.h"

typedef struct {
    plait_claim *claim;
    conv_chain *chain;
    plait_value *current; /* the latest layer's result, before its tail */
    plait_node *pending[CONV_MOST_TAIL_NODES];
    int32_t n_pending;
} compiler;

/* Which input of the claimed node arrives as that input of one of its layers. */
static plait_status find_input(const compiler *c, const plait_node *node, int32_t index,
                               int32_t *input) {
    const plait_value *value = host->node_input(node, index);
    *input = value ? index : CONV_NO_INPUT;
    if (value && node != c->claim->node && host->value_producer(value, input))
        return PLAIT_DECLINED;
    return PLAIT_OK;
}

/* Says that a layer does not read one of its inputs in a run, unless something else does. */
static plait_status leave_unread(const compiler *c, const plait_node *node, int32_t index) {
    int32_t input;
    PLAIT_TRY(find_input(c, node, index, &input));
    if (node == c->claim->node || host->value_use_count(host->node_input(node, index)) == 1)
        c->claim->inputs[input]->flags |= PLAIT_PORT_UNREAD | PLAIT_PORT_STRIDED;
    return PLAIT_OK;
}

/* A parameter is left to prepare. */
static plait_status pack_link(compiler *c, conv_link *link) {
    if (!plait_is_constant(host->node_input(link->node, 1)))
        return PLAIT_OK;
    PLAIT_TRY(conv_pack_weights(link->node, link->kind, &link->weights));
    return leave_unread(c, link->node, 1);
}

/* ---- Reading a body, in order */

/* Makes a tail of the pointwise nodes since the latest layer. It must give `result`. */
static plait_status close_tail(compiler *c, conv_tail *tail, const plait_value *result) {
    int32_t count = c->n_pending;
    c->n_pending = 0;
    if (result != (count ? host->node_output(c->pending[count - 1], 0) : c->current))
        return PLAIT_DECLINED;
    if (count == 0)
        return PLAIT_OK;
    PLAIT_TRY(conv_compile_tail(&c->chain->base.arena, c->pending, count, c->current, tail));
    for (int32_t i = 0; i < tail->epilogue.n_read; i++)
        if (tail->inputs[i] != CONV_NO_INPUT)
            c->claim->inputs[tail->inputs[i]]->flags |= PLAIT_PORT_STRIDED;
    return PLAIT_OK;
}

/* The image is the input that has the shape of the head's result. */
static plait_status find_image(compiler *c, const plait_node *first_layer) {
    const plait_node *reader = c->n_pending ? c->pending[0] : first_layer;
    int32_t index = c->n_pending ? conv_image_input(reader) : 0;
    if (index < 0)
        return PLAIT_DECLINED;
    c->current = host->node_input(reader, index);
    return find_input(c, reader, index, &c->chain->input);
}

static conv_link *start_link(compiler *c, const plait_node *node, conv_kind kind) {
    conv_link *link = &c->chain->links[c->chain->n_links++];
    *link = (conv_link){node, kind};
    link->bias = link->scale = link->mean = link->variance = link->forward_input = CONV_NO_INPUT;
    c->current = host->node_output(node, 0);
    return link;
}

static plait_status add_link(compiler *c, plait_node *node, conv_kind kind) {
    conv_chain *chain = c->chain;
    bool is_first = chain->n_links == 0 && c->n_pending == 0;
    if (chain->n_links == CONV_MOST_LINKS || (conv_is_reversed(node) && !is_first) ||
        (chain->n_links > 0 && conv_is_reversed(chain->links[0].node)))
        return PLAIT_DECLINED;
    if (chain->n_links == 0)
        PLAIT_TRY(find_image(c, node));
    conv_tail *before = chain->n_links ? &chain->links[chain->n_links - 1].tail : &chain->head;
    PLAIT_TRY(close_tail(c, before, host->node_input(node, 0)));
    conv_link *link = start_link(c, node, kind);
    if (kind == CONV_NORM) {
        PLAIT_TRY(find_input(c, node, 1, &link->scale));
        PLAIT_TRY(find_input(c, node, 3, &link->mean));
        PLAIT_TRY(find_input(c, node, 4, &link->variance));
    }
    return conv_is_pool(kind) ? PLAIT_OK : find_input(c, node, 2, &link->bias);
}

/* It has no head, so nodes before it are part of its tail. Its last input gives only sizes. */
static plait_status add_gradient(compiler *c, plait_node *node, conv_kind kind) {
    if (c->chain->n_links > 0)
        return PLAIT_DECLINED;
    conv_link *link = start_link(c, node, kind);
    PLAIT_TRY(find_input(c, node, 0, &c->chain->input));
    PLAIT_TRY(find_input(c, node, conv_is_pool(kind) ? 1 : 2, &link->forward_input));
    plait_port *port = c->claim->inputs[link->forward_input];
    port->flags |= PLAIT_PORT_STRIDED;
    port->order = plait_channels_last(plait_input_type(node, 0)->rank);
    return leave_unread(c, node, host->node_input_count(node) - 1);
}

static plait_status add_node(compiler *c, plait_node *node) {
    conv_kind kind;
    if (conv_recognise(c->claim->plugin, node, &kind))
        return (conv_is_gradient(node) ? add_gradient : add_link)(c, node, kind);
    if (c->n_pending == CONV_MOST_TAIL_NODES)
        return PLAIT_DECLINED;
    c->pending[c->n_pending++] = node;
    return PLAIT_OK;
}

static plait_status read_body(compiler *c, plait_graph *body) {
    PLAIT_EACH_NODE (node, body)
        PLAIT_TRY(add_node(c, node));
    if (c->chain->n_links == 0 || host->graph_output_count(body) != 1)
        return PLAIT_DECLINED;
    return close_tail(c, &c->chain->links[c->chain->n_links - 1].tail, host->graph_output(body, 0));
}

/* ---- The claim */

static void declare_layouts(const compiler *c) {
    const conv_chain *chain = c->chain;
    plait_port *in = c->claim->inputs[chain->input];
    in->flags |= PLAIT_PORT_STRIDED;
    in->order = plait_channels_last(plait_input_type(chain->links[0].node, 0)->rank);

    /* These are read as plain vectors, even if a tail, which takes any strides, reads them too. */
    for (const conv_link *link = chain->links; link < chain->links + chain->n_links; link++) {
        const int32_t vectors[] = {link->bias, link->scale, link->mean, link->variance};
        for (int32_t i = 0; i < PLAIT_COUNT(vectors); i++)
            if (vectors[i] != CONV_NO_INPUT)
                c->claim->inputs[vectors[i]]->flags &= ~PLAIT_PORT_STRIDED;
    }

    plait_port *out = c->claim->outputs[0];
    out->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED;
    out->order = plait_channels_last(plait_output_type(c->claim->node, 0)->rank);

    /* The sum that is asked for takes the place of a residual. */
    const conv_link *last = &chain->links[chain->n_links - 1];
    if (!last->tail.exists && (!conv_is_pool(last->kind) || conv_is_gradient(last->node)))
        out->flags |= PLAIT_PORT_CAN_ADD;

    /* A residual that is added in registers is read just before its place is written. With a gate,
     * only the strides of the day tell whether it is. */
    const conv_link *link = &chain->links[0];
    int32_t addend = link->tail.is_simple ? link->tail.addend : CONV_NO_INPUT;
    if (chain->n_links == 1 && !chain->head.exists && !conv_is_pool(link->kind) &&
        addend != CONV_NO_INPUT && addend != chain->input && link->tail.gate == CONV_NO_INPUT &&
        addend < 32)
        out->in_place = 1U << addend;
}

static plait_status compile(plait_claim *claim) {
    compiler *c = &(compiler){claim, claim->kernel};
    plait_graph *body = host->node_body(claim->node);
    PLAIT_TRY(body ? read_body(c, body) : add_node(c, claim->node));
    conv_chain *chain = c->chain;
    conv_link *first = &chain->links[0];
    chain->allows_winograd = plait_option_bool(claim->plugin, "winograd");
    if (chain->n_links == 1 && !chain->head.exists && first->kind == CONV_DENSE &&
        conv_suits_winograd(claim->plugin, first->node))
        first->kind = CONV_WINOGRAD;
    for (int32_t i = 0; i < chain->n_links; i++)
        if (conv_has_weights(chain->links[i].kind))
            PLAIT_TRY(pack_link(c, &chain->links[i]));
    declare_layouts(c);
    return PLAIT_OK;
}

static bool accepts(const plait_claim *claim) {
    conv_kind kind;
    return host->node_body(claim->node) || conv_recognise(claim->plugin, claim->node, &kind);
}

const plait_kind conv_chains = {
    .kernel_bytes = sizeof(conv_chain),
    .prepared_bytes = sizeof(conv_plan),
    .accepts = accepts,
    .compile = compile,
    .prepare = conv_prepare,
    .task = conv_task,
};
