/* From a node to a kernel: which input is which argument, the layouts, and the packed weights. */
#include "plugins/mkldnn/kernel.h"
#include "sdk/op/shape.h"

/* Stands for a size that the first inputs do not tell, while weights are given their layout. */
enum { TYPICAL_SIZE = 64 };

/* Which input of a group, or failing that of a single node, brings the value. */
static int32_t input_for(const plait_node *node, const plait_value *value, int32_t own_position) {
    if (host->node_body(node))
        host->value_producer(value, &own_position);
    return own_position;
}

static void add_operand(dnn_kernel *k, int argument, int32_t input) {
    k->arguments[k->n_operands] = argument;
    k->inputs[k->n_operands++] = input;
}

static void find_operands(dnn_kernel *k, const plait_node *node) {
    const dnn_chain *chain = &k->chain;
    for (int32_t i = 0; i < DNN_MAX_INPUTS; i++) {
        int argument = chain->op->arguments[i];
        const plait_value *value =
            argument == DNNL_ARG_BIAS ? chain->bias : host->node_input(chain->head, i);
        if (argument && value)
            add_operand(k, argument, input_for(node, value, i));
        /* oneDNN 2 asks for a shift in order to give its gradient, though it reads none. */
        if (DNNL_VERSION_MAJOR < 3 && argument == DNNL_ARG_SCALE && dnn_is_backward(chain->op))
            add_operand(k, DNNL_ARG_SHIFT, i);
    }
    k->arguments[k->n_operands] = DNNL_ARG_SCRATCHPAD;
    const dnn_part *part = &chain->op->part;
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        k->arguments[k->n_operands + 1 + i] = part->direction ? part->results[i] : DNNL_ARG_DST;
    k->source = part->source ? part->source : k->inputs[DNN_SOURCE];
    k->weights = part->weights                    ? part->weights
                 : chain->op->flags & DNN_PRODUCT ? k->inputs[DNN_WEIGHTS]
                                                  : -1;
    k->addend = chain->addend ? input_for(node, chain->addend, 2) : -1;
}

static plait_order with_axis_last(int32_t rank, int32_t last) {
    int32_t axes[PLAIT_MAX_RANK];
    for (int32_t i = 0; i < rank; i++)
        axes[i] = i == rank - 1 ? last : i + (i >= last);
    return plait_order_make(rank, axes);
}

/* In training, each tensor of the source's rank lies as that does, but for the weights. An input
 * that is no argument gives only sizes, unless the operator may intercept. */
static void set_training_ports(const dnn_kernel *k, plait_claim *claim) {
    const dnn_operator *op = k->chain.op;
    int32_t rank = plait_input_type(claim->node, 0)->rank;
    plait_order order = op->flags & DNN_CHANNELS_LAST ? plait_channels_last(rank) : PLAIT_ROW_MAJOR;
    if (op->flags & DNN_AXIS_LAST)
        order = with_axis_last(rank, plait_axis(plait_attr_int(claim->node, "axis"), rank));
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++)
        if (!op->arguments[i] && !op->intercept)
            claim->inputs[i]->flags |= PLAIT_PORT_UNREAD | PLAIT_PORT_STRIDED;
        else if (i != k->weights && plait_input_type(claim->node, i)->rank == rank)
            claim->inputs[i]->order = order;
    for (int32_t i = 0; i < host->node_output_count(claim->node); i++)
        if (op->part.direction != DNN_BACKWARD_WEIGHTS &&
            plait_output_type(claim->node, i)->rank == rank)
            claim->outputs[i]->order = order;
}

static void set_ports(const dnn_kernel *k, plait_claim *claim) {
    uint32_t flags = k->chain.op->flags;
    plait_port *source = claim->inputs[k->inputs[DNN_SOURCE]], *output = claim->outputs[0];
    if (flags & DNN_CHANNELS_LAST) {
        source->order = plait_channels_last(plait_input_type(k->chain.head, 0)->rank);
        output->order = plait_channels_last(plait_output_type(claim->node, 0)->rank);
    }
    if (flags & DNN_STRIDED) {
        source->flags |= PLAIT_PORT_STRIDED;
        claim->inputs[k->inputs[DNN_WEIGHTS]]->flags |= PLAIT_PORT_STRIDED;
    }
    if (flags & DNN_IN_PLACE)
        output->in_place = 1U << k->inputs[DNN_SOURCE];
    if (k->addend >= 0) {
        claim->inputs[k->addend]->flags |= PLAIT_PORT_STRIDED;
        claim->inputs[k->addend]->order =
            plait_input_type(claim->node, k->addend)->rank > 2 ? output->order : PLAIT_ROW_MAJOR;
        output->in_place = 1U << k->addend;
    }
}

plait_status dnn_accept(plait_claim *claim) {
    dnn_chain chain;
    return dnn_chain_of(claim->node, &chain) ? PLAIT_OK : PLAIT_DECLINED;
}

typedef enum { TOLD, GUESSED, NO_GUESS } certainty;

/* An empty tensor's other sizes may be anything, and oneDNN must not be asked about a vast one. */
static certainty first_sizes(const plait_node *node, int32_t input, plait_tensor *tensor) {
    const plait_type *type = plait_input_type(node, input);
    int64_t dims[PLAIT_MAX_RANK];
    certainty known = TOLD;
    double count = 1;
    for (int32_t axis = 0; axis < type->rank; axis++) {
        dims[axis] = host->dim_hint(host->node_graph(node), type->dims[axis]);
        if (dims[axis] <= 0) {
            dims[axis] = TYPICAL_SIZE;
            known = GUESSED;
        }
        count *= (double)dims[axis];
    }
    if (known == GUESSED && count > INT32_MAX)
        return NO_GUESS;
    *tensor = dnn_row_major(type->rank, dims);
    return known;
}

/* Declines a node that oneDNN would run on reference code at its first sizes. If those are in
 * doubt, oneDNN's word is not held against the node. */
static plait_status try_first_sizes(dnn_kernel *k, const plait_node *node, dnn_problem *problem) {
    plait_tensor source, weights;
    certainty known = first_sizes(node, k->source, &source);
    if (known == NO_GUESS || (k->weights >= 0 && first_sizes(node, k->weights, &weights) != TOLD))
        return PLAIT_OK;
    dnn_chain_pose(&k->chain, &source, k->weights >= 0 ? &weights : NULL, problem);
    plait_status status = dnn_describe(k->engine, problem, NULL, &k->first);
    if (status == PLAIT_OK && dnn_is_reference(k->first.description) &&
        !(k->chain.op->flags & DNN_EVEN_SLOWLY)) {
        host->explain(node, "oneDNN has only its slow reference code for these sizes");
        return PLAIT_DECLINED;
    }
    return status == PLAIT_DECLINED && known == GUESSED ? PLAIT_OK : status;
}

static plait_status pack_weights(dnn_kernel *k, plait_claim *claim, const dnn_problem *problem) {
    const plait_value *weight = host->node_input(k->chain.head, 1);
    if (!k->first.description || !dnn_blocks_weights(problem) ||
        k->arguments[DNN_WEIGHTS] != DNNL_ARG_WEIGHTS || !plait_is_weight(weight))
        return PLAIT_OK;
    PLAIT_TRY(dnn_packer_start(&k->packer, k->engine, problem,
                               dnn_layout_of(k->first.description, DNNL_ARG_WEIGHTS)));
    if (!plait_is_constant(weight))
        return PLAIT_OK;
    k->packed = dnn_pack_weights(&k->packer, weight);
    dnn_step_destroy(&k->packer.reorder);
    claim->inputs[k->inputs[DNN_WEIGHTS]]->flags |= PLAIT_PORT_UNREAD;
    return k->packed ? PLAIT_OK : PLAIT_FAILED;
}

void dnn_release(void *kernel) {
    dnn_kernel *k = kernel;
    dnn_step_destroy(&k->packer.reorder);
    dnn_step_destroy(&k->first);
}

plait_status dnn_compile(plait_claim *claim) {
    plait_graph *graph = host->node_graph(claim->node);
    dnn_kernel *k = host->graph_allocate(graph, sizeof *k);
    if (!k)
        return PLAIT_FAILED;
    k->cache = claim->plugin;
    if (dnn_cache_engine(k->cache, &k->engine) != PLAIT_OK) {
        host->warn(graph, host->last_error());
        return PLAIT_DECLINED;
    }
    dnn_chain_of(claim->node, &k->chain);
    find_operands(k, claim->node);
    dnn_problem problem = {0};
    plait_status status = try_first_sizes(k, claim->node, &problem);
    if (status == PLAIT_OK)
        status = pack_weights(k, claim, &problem);
    if (status != PLAIT_OK) {
        dnn_release(k);
        return status;
    }
    if (k->chain.op->part.direction)
        set_training_ports(k, claim);
    else
        set_ports(k, claim);
    claim->kernel = k;
    claim->prepared_bytes = sizeof(dnn_prepared);
    return PLAIT_OK;
}
