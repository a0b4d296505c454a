/* Reads a lone product or a group's body as chains, compiles their tails, and packs constants. */
#include "plugins/gemm/kernel.h"

typedef PLAIT_ARRAY(plait_node *) node_list;

static plait_status find_ports(chain *c, const plait_node *node) {
    c->n_operands = TAIL + c->tail.n_read;
    if (c->n_operands > PLAIT_STACK_OPERANDS)
        return PLAIT_DECLINED;
    const plait_value *heads[TAIL] = {[A] = c->head.a, [B] = c->head.b, [C] = c->head.c};
    for (int32_t k = 0; k < c->n_operands; k++) {
        if (k == OUT)
            continue;
        const plait_value *value = k < TAIL ? heads[k] : c->tail.operands[k - TAIL];
        c->ports[k] = plait_port_of(node, value);
        if (value && value != c->head.result && c->ports[k] == NONE)
            return PLAIT_DECLINED;
    }
    return PLAIT_OK;
}

/* Gathers the nodes that follow from the chain's product, and finds the one output among them. */
static plait_status find_tail(plait_arena *arena, chain *c, plait_graph *body, node_list *tail) {
    bool *inside = PLAIT_NEW(arena, bool, host->graph_value_limit(body));
    if (!inside)
        return PLAIT_FAILED;
    inside[host->value_index(c->head.result)] = true;
    PLAIT_EACH_NODE (node, body)
        for (int32_t i = 0; i < host->node_input_count(node); i++) {
            const plait_value *input = host->node_input(node, i);
            if (!input || !inside[host->value_index(input)])
                continue;
            if (!extends_tail(&c->head, node, input))
                return PLAIT_DECLINED;
            inside[host->value_index(host->node_output(node, 0))] = true;
            PLAIT_TRY(PLAIT_PUSH(arena, *tail, node));
            break;
        }
    int32_t n_outputs = 0;
    for (int32_t i = 0; i < host->graph_output_count(body); i++)
        if (inside[host->value_index(host->graph_output(body, i))]) {
            c->ports[OUT] = i;
            n_outputs++;
        }
    return n_outputs == 1 ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status add_chain(kernel *k, const plait_claim *claim, const product *head) {
    if (k->n_chains == MOST_CHAINS)
        return PLAIT_DECLINED;
    chain *c = &k->chains[k->n_chains++];
    c->head = *head;

    plait_graph *body = host->node_body(claim->node);
    plait_node *widening = body ? widening_of(head->b) : NULL;
    if (widening)
        c->head.b = host->node_input(widening, 0);
    node_list tail = {0};
    if (body)
        PLAIT_TRY(find_tail(&k->base.arena, c, body, &tail));
    plait_value *result = body ? host->graph_output(body, c->ports[OUT]) : head->result;
    PLAIT_TRY(plait_epilogue_compile(&k->base.arena, tail.at, tail.count, &result, 1, &c->tail));
    c->tail_is_simple = plait_epilogue_is_simple(&c->tail, head->result, &c->simple);
    PLAIT_TRY(find_ports(c, claim->node));
    if (plait_option_bool(claim->plugin, "pack_weights"))
        c->stored = weight_to_pack(head, host->node_input(claim->node, c->ports[B]));
    if (widening && !c->stored.value)
        return PLAIT_DECLINED;
    return plait_option_bool(claim->plugin, "narrow_weights") ? narrow_weight(&c->stored, head)
                                                              : PLAIT_OK;
}

static plait_status find_chains(kernel *k, const plait_claim *claim) {
    plait_graph *body = host->node_body(claim->node);
    product head;
    if (!body)
        return product_of(claim->node, &head) ? add_chain(k, claim, &head) : PLAIT_DECLINED;
    PLAIT_EACH_NODE (node, body)
        if (product_of(node, &head))
            PLAIT_TRY(add_chain(k, claim, &head));
    return k->n_chains == host->node_output_count(claim->node) ? PLAIT_OK : PLAIT_DECLINED;
}

static bool is_read_unpacked(const kernel *k, int32_t port) {
    for (const chain *c = k->chains; c < k->chains + k->n_chains; c++)
        for (int32_t i = 0; i < c->n_operands; i++)
            if (i != OUT && c->ports[i] == port && !(i == B && c->stored.value))
                return true;
    return false;
}

/* The inputs of which only this chain reads anything, and each element just before its result. */
static uint32_t overwritable_inputs(const kernel *k, const chain *own) {
    uint32_t in_turn = 0;
    uint32_t otherwise = 0;
    for (const chain *c = k->chains; c < k->chains + k->n_chains; c++)
        for (int32_t i = 0; i < c->n_operands; i++)
            if (i != OUT && c->ports[i] != NONE && c->ports[i] < 32)
                *(c == own && i >= C ? &in_turn : &otherwise) |= 1U << c->ports[i];
    return in_turn & ~otherwise;
}

static void declare_output(const kernel *k, const chain *c, plait_claim *claim) {
    plait_port *port = claim->outputs[c->ports[OUT]];
    const plait_value *result = host->node_output(claim->node, c->ports[OUT]);
    port->flags |= PLAIT_PORT_STRIDED;
    if (host->value_type(result)->dtype == PLAIT_F32)
        port->flags |= PLAIT_PORT_CAN_ADD;
    port->order = plait_order_for_rows(result);
    port->in_place = overwritable_inputs(k, c);
}

static plait_status declare_ports(const kernel *k, plait_claim *claim) {
    for (const chain *c = k->chains; c < k->chains + k->n_chains; c++) {
        for (int32_t i = 0; i < c->n_operands; i++)
            if (i != OUT && c->ports[i] != NONE)
                claim->inputs[c->ports[i]]->flags |= PLAIT_PORT_STRIDED;
        declare_output(k, c, claim);
        if (c->head.transposes_a && c->stored.value)
            claim->inputs[c->ports[A]]->order = plait_order_make(2, (int32_t[]){1, 0});
        if (!plait_is_constant(c->stored.value))
            continue;
        if (!packed_weight(&c->stored))
            return PLAIT_FAILED;
        if (!is_read_unpacked(k, c->ports[B]))
            claim->inputs[c->ports[B]]->flags |= PLAIT_PORT_UNREAD;
    }
    return PLAIT_OK;
}

static bool accepts(const plait_claim *claim) {
    product head;
    if (host->node_body(claim->node) || product_of(claim->node, &head))
        return true;
    if (plait_is_op(claim->node, "MatMul") || plait_is_op(claim->node, "Gemm"))
        host->explain(claim->node, "it needs dense float32 on the CPU, of known ranks, and an "
                                   "operand that is a matrix");
    return false;
}

static plait_status compile(plait_claim *claim) {
    kernel *k = claim->kernel;
    PLAIT_TRY(find_chains(k, claim));
    claim->prepared_bytes = k->n_chains * sizeof(schedule);
    return declare_ports(k, claim);
}

const plait_kind gemm_chains = {
    .kernel_bytes = sizeof(kernel),
    .accepts = accepts,
    .compile = compile,
    .prepare = gemm_prepare,
    .task = gemm_task,
};
