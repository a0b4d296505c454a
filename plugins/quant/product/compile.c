/* Reads a lone product or a group's body, compiles its tail, and has its head pack the weights. */
#include "plugins/quant/product/product.h"
#include "sdk/op/compose.h"
#include "sdk/op/levels.h"

const head *head_for(const plait_node *node) {
    static const head *const heads[] = {&byte_head, &low_bits_head};
    for (int32_t i = 0; i < PLAIT_COUNT(heads); i++)
        if (heads[i]->takes(node))
            return plait_output_type(node, 0)->device <= PLAIT_CPU ? heads[i] : NULL;
    return NULL;
}

static bool accepts(const plait_claim *claim) {
    const plait_node *product = plait_first_inside(claim->node);
    return product && head_for(product) && host->node_output_count(claim->node) == 1;
}

/* The one user of `value`, if it is that operator and its other operand has one row of floats. */
static plait_node *user_by_column(const plait_value *value, const char *op, plait_value **other) {
    plait_node *user = plait_only_user(value);
    if (!plait_is_op(user, op))
        return NULL;
    plait_value *row = host->node_input(user, host->node_input(user, 0) == value);
    plait_type type = *host->value_type(row);
    type.rank -= type.rank > 0;
    if (host->value_producer(row, NULL) || type.dtype != PLAIT_F32 || !plait_is_single(&type))
        return NULL;
    *other = row;
    return user;
}

/* Finds the scale and the bias in a group's body. Gives the value that the tail starts from. */
static plait_value *peel_rescaling(plait_value *sums, plait_value **operands) {
    plait_node *cast = plait_only_user(sums);
    if (dtype_of(sums) != PLAIT_I32 || !plait_is_op(cast, "Cast"))
        return sums;
    plait_node *mul = user_by_column(host->node_output(cast, 0), "Mul", &operands[SCALE]);
    if (!mul)
        return sums;
    plait_value *bias, *scaled = host->node_output(mul, 0);
    plait_node *add = user_by_column(scaled, "Add", &bias);
    if (!add || rank_of(bias) == 0 || !same_size(bias, -1, scaled, -1))
        return scaled;
    operands[BIAS] = bias;
    return host->node_output(add, 0);
}

/* The tail is all that comes after the node that gives `first`. */
static plait_status compile_tail(kernel *k, plait_graph *body, plait_value *first) {
    PLAIT_ARRAY(plait_node *) tail = {0};
    for (plait_node *node = host->value_producer(first, NULL);
         body && (node = host->node_next(node));)
        PLAIT_TRY(plait_epilogue_takes(node, first) ? PLAIT_PUSH(&k->base.arena, tail, node)
                                                    : PLAIT_DECLINED);
    plait_value *result = body ? host->graph_output(body, 0) : first;
    PLAIT_TRY(plait_epilogue_compile(&k->base.arena, tail.at, tail.count, &result, 1, &k->tail));
    k->has_tail = tail.count > 0;
    k->n_operands = TAIL + k->tail.n_read;
    return k->n_operands <= PLAIT_STACK_OPERANDS ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status compile(plait_claim *claim) {
    kernel *k = claim->kernel;
    k->product = plait_first_inside(claim->node);
    k->head = head_for(k->product);
    plait_graph *body = host->node_body(claim->node);
    plait_value *operands[TAIL] = {0}, *sums = host->node_output(k->product, 0);
    for (int32_t i = 0; i < HEAD_INPUTS; i++)
        operands[i] = host->node_input(k->product, i);
    PLAIT_TRY(compile_tail(k, body, body ? peel_rescaling(sums, operands) : sums));
    for (int32_t i = 0; i < k->n_operands; i++)
        k->ports[i] =
            plait_port_of(claim->node, i < TAIL ? operands[i] : k->tail.operands[i - TAIL]);
    PLAIT_TRY(k->head->compile(k, claim->node));
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++)
        if (host->node_input(claim->node, i))
            claim->inputs[i]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_UNREAD;
    for (int32_t i = 0; i < k->n_operands; i++)
        if (k->ports[i] != NONE)
            claim->inputs[k->ports[i]]->flags &= ~PLAIT_PORT_UNREAD;
    for (int32_t i = SCALE; i <= BIAS; i++)
        if (k->ports[i] != NONE)
            claim->inputs[k->ports[i]]->flags &= ~PLAIT_PORT_STRIDED;
    claim->outputs[0]->flags |= PLAIT_PORT_STRIDED;
    claim->outputs[0]->order = plait_order_for_rows(host->node_output(claim->node, 0));
    return PLAIT_OK;
}

const plait_kind quant_products = {
    .kernel_bytes = sizeof(kernel),
    .prepared_bytes = sizeof(schedule),
    .accepts = accepts,
    .compile = compile,
    .prepare = product_prepare,
    .task = product_task,
};
