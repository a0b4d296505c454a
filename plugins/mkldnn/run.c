/* A kernel with sizes: finding and binding its primitive, and running that. */
#include <string.h>

#include "plugins/mkldnn/kernel.h"
#include "plugins/mkldnn/weights.h"
#include "sdk/base/copy.h"

/* ---- Preparing */

void dnn_release_prepared(void *kernel, void *prepared) {
    dnn_prepared *p = prepared;
    for (int32_t i = 0; i < DNN_REORDERS; i++)
        dnn_unbind(&p->reorders[i]);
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
    size_t bytes = bytes_of(&solution->main, DNNL_ARG_SCRATCHPAD);
    for (int32_t i = 0; i < DNN_REORDERS; i++) {
        const dnn_step *reorder = &solution->reorders[i];
        p->offsets[i] = bytes;
        if (!reorder->primitive)
            continue;
        PLAIT_TRY(dnn_bind_reorder(&p->reorders[i], k->engine, reorder));
        if (i != DNN_ADDEND) /* it lies where the result will */
            bytes += bytes_of(reorder, i == DNN_RESULT ? DNNL_ARG_FROM : DNNL_ARG_TO);
    }
    p->zero_offset = bytes;
    bytes += p->zero_bytes;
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

/* If the primitive wants this operand in another layout, makes `data` a copy in that. */
static plait_status reorder_in(const plait_run *run, int32_t operand, const void **data) {
    const dnn_prepared *p = run->prepared;
    if (!p->reorders[operand].primitive)
        return PLAIT_OK;
    const void *plain = *data;
    *data = (char *)run->scratch + p->offsets[operand];
    return dnn_execute(&p->reorders[operand], (const void *[]){plain, *data});
}

/* Points `data` at each argument but the destination, as the primitive takes it. */
static plait_status stage_operands(const plait_run *run, const void **data) {
    const dnn_kernel *k = run->kernel;
    const dnn_prepared *p = run->prepared;
    for (int32_t i = 0; i < k->n_operands; i++)
        data[i] = run->inputs[k->inputs[i]]->data;
    data[k->n_operands] = run->scratch;
    if (p->packed)
        data[DNN_WEIGHTS] = p->packed;
    if (p->zero_bytes)
        data[DNN_SOURCE] = data[DNN_WEIGHTS] =
            memset((char *)run->scratch + p->zero_offset, 0, p->zero_bytes);
    PLAIT_TRY(reorder_in(run, DNN_SOURCE, &data[DNN_SOURCE]));
    return reorder_in(run, DNN_WEIGHTS, &data[DNN_WEIGHTS]);
}

/* Puts the addend where the primitive will write. */
static plait_status stage_addend(const plait_run *run, const plait_tensor *addend) {
    const plait_tensor *output = run->outputs[0];
    if (addend->data != output->data)
        plait_copy(output, addend);
    return reorder_in(run, DNN_ADDEND, &(const void *){output->data});
}

plait_status dnn_run(const plait_run *run) {
    const dnn_kernel *k = run->kernel;
    const dnn_prepared *p = run->prepared;
    plait_status intercepted =
        k->chain.op->intercept ? k->chain.op->intercept(run) : PLAIT_DECLINED;
    if (intercepted != PLAIT_DECLINED)
        return intercepted;

    const void *data[DNN_MAX_ARGUMENTS] = {0};
    PLAIT_TRY(stage_operands(run, data));
    if (k->addend >= 0)
        PLAIT_TRY(stage_addend(run, run->inputs[k->addend]));

    const plait_tensor *output = run->outputs[0];
    const dnn_binding *back = &p->reorders[DNN_RESULT];
    const float *source = data[DNN_SOURCE];
    void *result = back->primitive ? (char *)run->scratch + p->offsets[DNN_RESULT] : output->data;
    int64_t step = plait_tensor_count(output) / (p->repeats + 1);
    for (int64_t i = 0; i <= p->repeats; i++) {
        data[DNN_SOURCE] = source + i * step;
        data[k->n_operands + 1] = (float *)result + i * step;
        PLAIT_TRY(dnn_execute(&p->main, data));
    }
    return back->primitive ? dnn_execute(back, (const void *[]){result, output->data}) : PLAIT_OK;
}
