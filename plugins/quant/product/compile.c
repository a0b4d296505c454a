/* Reads a lone product or a group's body, compiles its tail, and has its head pack the weights. */
#include "plugins/quant/product/product.h"

const head *head_for(const plait_node *node) {
    static const head *const heads[] = {&byte_head, &low_bits_head};
    for (int32_t i = 0; i < PLAIT_COUNT(heads); i++)
        if (heads[i]->takes(node))
            return plait_output_type(node, 0)->device <= PLAIT_CPU ? heads[i] : NULL;
    return NULL;
}

static plait_node *product_in(plait_node *node) {
    plait_graph *body = host->node_body(node);
    return body ? host->graph_first(body) : node;
}

static plait_status accept(plait_claim *claim) {
    const plait_node *product = product_in(claim->node);
    return product && head_for(product) && host->node_output_count(claim->node) == 1
               ? PLAIT_OK
               : PLAIT_DECLINED;
}

/* Which of the node's inputs a value is, or in a group stands for. */
static int32_t port_of(const plait_node *node, const plait_value *value) {
    int32_t position = NONE;
    if (value && host->node_body(node))
        return host->value_producer(value, &position) ? NONE : position;
    for (int32_t i = 0; value && i < host->node_input_count(node); i++)
        if (value == host->node_input(node, i))
            return i;
    return NONE;
}

static plait_status compile_tail(kernel *k, const plait_node *node) {
    plait_graph *body = host->node_body(node);
    plait_value *sums = host->node_output(k->product, 0);
    PLAIT_ARRAY(plait_node *) tail = {0};
    for (plait_node *next = body ? host->node_next(k->product) : NULL; next;
         next = host->node_next(next))
        PLAIT_TRY(plait_epilogue_takes(next, sums) ? PLAIT_PUSH(&k->arena, tail, next)
                                                   : PLAIT_DECLINED);
    plait_value *result = body ? host->graph_output(body, 0) : sums;
    PLAIT_TRY(plait_epilogue_compile(&k->arena, tail.at, tail.count, &result, 1, &k->tail));
    k->n_operands = TAIL + k->tail.n_read;
    return k->n_operands <= PLAIT_STACK_OPERANDS ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status fill_kernel(kernel *k, plait_claim *claim) {
    PLAIT_TRY(compile_tail(k, claim->node));
    for (int32_t i = 0; i < k->n_operands; i++)
        k->ports[i] = port_of(claim->node, i < HEAD_INPUTS ? host->node_input(k->product, i)
                                           : i == OUT      ? NULL
                                                           : k->tail.operands[i - TAIL]);
    PLAIT_TRY(k->head->compile(k, claim->node));
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++)
        if (host->node_input(claim->node, i))
            claim->inputs[i]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_UNREAD;
    for (int32_t i = 0; i < k->n_operands; i++)
        if (k->ports[i] != NONE)
            claim->inputs[k->ports[i]]->flags &= ~PLAIT_PORT_UNREAD;
    claim->outputs[0]->flags |= PLAIT_PORT_STRIDED;
    claim->outputs[0]->order = plait_order_for_rows(host->node_output(claim->node, 0));
    return PLAIT_OK;
}

static void release(void *compiled) {
    plait_arena arena = ((kernel *)compiled)->arena;
    plait_arena_free(&arena);
}

static plait_status compile(plait_claim *claim) {
    plait_arena arena = {0};
    kernel *k = PLAIT_NEW(&arena, kernel, 1);
    if (!k)
        return PLAIT_FAILED;
    const plait_node *product = product_in(claim->node);
    *k = (kernel){&quant_products, arena, head_for(product), product};
    plait_status status = fill_kernel(k, claim);
    if (status == PLAIT_OK) {
        claim->kernel = k;
        claim->prepared_bytes = sizeof(schedule);
    } else {
        release(k);
    }
    return status;
}

const plait_provider quant_products = {.size = sizeof quant_products,
                                       .accept = accept,
                                       .compile = compile,
                                       .prepare = product_prepare,
                                       .task = product_task,
                                       .release = release};
