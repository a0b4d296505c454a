/* A kernel with sizes: finding and binding its primitive, and running that. */
#include <string.h>

#include "plugins/mkldnn/kernel.h"
#include "plugins/mkldnn/weights.h"
#include "sdk/base/copy.h"

/* ---- Preparing */

void dnn_release_prepared(void *kernel, void *prepared) {
    dnn_prepared *p = prepared;
    dnn_unbind(&p->reorder);
    dnn_unbind(&p->main);
    dnn_cache_release(p->solution);
    *p = (dnn_prepared){0};
}

/* Given nothing to sum, oneDNN writes nothing. So a column of zeros is multiplied by a row of them,
 * to the same effect, and the post-ops run as ever. */
static void pose_empty_product(const dnn_kernel *k, const plait_tensor *output,
                               dnn_problem *problem) {
    int64_t columns = output->dims[k->chain.op->flags & DNN_CHANNELS_LAST ? 1 : output->rank - 1];
    int64_t rows = plait_tensor_count(output) / columns;
    *problem = (dnn_problem){.kind = DNN_MATMUL,
                             .source = dnn_row_major(2, (int64_t[]){rows, 1}),
                             .weights = dnn_row_major(2, (int64_t[]){1, columns}),
                             .destination = dnn_row_major(2, (int64_t[]){rows, columns}),
                             .post_ops = k->chain.post_ops};
}

/* oneDNN takes strides of 0 or less, but its fast code does not heed them. */
static bool steps_forward(const plait_tensor *tensor) {
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] > 1 && tensor->strides[axis] <= 0)
            return false;
    return true;
}

static bool is_row_major(const plait_tensor *tensor) {
    return plait_has_order(tensor, PLAIT_ROW_MAJOR);
}

/* Asks for a copy of the first strided operand that does not suit, if there is one. */
static bool refuse_strides(const dnn_kernel *k, plait_prepare *call,
                           bool (*suits)(const plait_tensor *tensor)) {
    for (int32_t i = DNN_SOURCE; k->chain.op->flags & DNN_STRIDED && i <= DNN_WEIGHTS; i++)
        if (!suits(call->inputs[k->inputs[i]])) {
            call->refused_input = k->inputs[i];
            return true;
        }
    return false;
}

static size_t bytes_of(const dnn_step *step, int argument) {
    return plait_round_up(dnnl.memory_desc_get_size(dnn_layout_of(step->description, argument)),
                          64);
}

static plait_status bind(const dnn_kernel *k, dnn_prepared *p, plait_prepare *call) {
    const dnn_solution *solution = p->solution;
    PLAIT_TRY(dnn_bind(&p->main, k->engine, &solution->main, k->arguments, k->n_operands + 2));
    p->scratchpad_bytes = bytes_of(&solution->main, DNNL_ARG_SCRATCHPAD);
    size_t bytes = p->scratchpad_bytes + p->zero_bytes;
    if (solution->reorder.primitive) {
        PLAIT_TRY(dnn_bind_reorder(&p->reorder, k->engine, &solution->reorder));
        bytes += bytes_of(&solution->reorder, DNNL_ARG_TO);
    }
    call->scratch_bytes = PLAIT_MAX(call->scratch_bytes, bytes);
    return PLAIT_OK;
}

static plait_status find_packed_weights(const dnn_kernel *k, dnn_prepared *p,
                                        dnn_problem *problem) {
    problem->packing = dnn_hash_layout(k->packing, problem->weights.rank);
    const plait_value *weight = host->node_input(k->chain.head, 1);
    p->packed = k->packed ? k->packed : dnn_pack_weights(k->engine, weight, problem, k->packing);
    return p->packed ? PLAIT_OK : PLAIT_FAILED;
}

plait_status dnn_prepare(plait_prepare *call) {
    const dnn_kernel *k = call->kernel;
    const dnn_operator *op = k->chain.op;
    dnn_prepared *p = call->prepared;
    dnn_release_prepared(NULL, p);
    if (refuse_strides(k, call, steps_forward))
        return PLAIT_DECLINED;
    call->scratch_bytes = op->intercept_scratch ? op->intercept_scratch(call) : 0;

    const plait_tensor *source = call->inputs[k->inputs[DNN_SOURCE]];
    const plait_tensor *weights =
        op->flags & DNN_PRODUCT ? call->inputs[k->inputs[DNN_WEIGHTS]] : NULL;
    dnn_problem problem = {0};
    if (plait_tensor_count(source) > 0) {
        dnn_chain_pose(&k->chain, source, weights, &problem);
        if (k->packing)
            PLAIT_TRY(find_packed_weights(k, p, &problem));
    } else if (weights) {
        pose_empty_product(k, call->outputs[0], &problem);
        p->zero_bytes = plait_tensor_bytes(&problem.source) + plait_tensor_bytes(&problem.weights);
    } else {
        return PLAIT_OK;
    }
    problem.threads = call->threads;
    p->repeats = problem.repeats;

    plait_status status =
        dnn_cache_acquire(k->cache, &problem, p->packed ? k->packing : NULL, &p->solution);
    bool is_fast = status == PLAIT_OK && !dnn_is_reference(p->solution->main.description);
    if (status != PLAIT_FAILED && !is_fast && refuse_strides(k, call, is_row_major))
        return PLAIT_DECLINED;
    return status == PLAIT_OK && bind(k, p, call) == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Running */

/* Points `data` at the source and the weights as the primitive takes them. */
static plait_status stage_operands(const dnn_prepared *p, void *room, const void **data) {
    if (p->zero_bytes)
        data[DNN_SOURCE] = data[DNN_WEIGHTS] = memset(room, 0, p->zero_bytes);
    if (p->packed)
        data[DNN_WEIGHTS] = p->packed;
    if (p->reorder.primitive) {
        PLAIT_TRY(dnn_execute(&p->reorder, (const void *[]){data[DNN_WEIGHTS], room}));
        data[DNN_WEIGHTS] = room;
    }
    return PLAIT_OK;
}

plait_status dnn_run(const plait_run *run) {
    const dnn_kernel *k = run->kernel;
    const dnn_prepared *p = run->prepared;
    plait_status intercepted =
        k->chain.op->intercept ? k->chain.op->intercept(run) : PLAIT_DECLINED;
    if (intercepted != PLAIT_DECLINED)
        return intercepted;

    const plait_tensor *output = run->outputs[0];
    if (k->addend >= 0 && run->inputs[k->addend]->data != output->data)
        plait_copy(output, run->inputs[k->addend]);
    const void *data[DNN_MAX_ARGUMENTS] = {0};
    for (int32_t i = 0; i < k->n_operands; i++)
        data[i] = run->inputs[k->inputs[i]]->data;
    data[k->n_operands] = run->scratch;
    if (p->zero_bytes || p->packed || p->reorder.primitive)
        PLAIT_TRY(stage_operands(p, (char *)run->scratch + p->scratchpad_bytes, data));

    const float *source = data[DNN_SOURCE];
    int64_t step = plait_tensor_count(output) / (p->repeats + 1);
    for (int64_t i = 0; i <= p->repeats; i++) {
        data[DNN_SOURCE] = source + i * step;
        data[k->n_operands + 1] = (float *)output->data + i * step;
        PLAIT_TRY(dnn_execute(&p->main, data));
    }
    return PLAIT_OK;
}
