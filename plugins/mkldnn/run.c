/* A kernel with sizes: finding and binding its primitive, and running that. */
#include <string.h>

#include "plugins/mkldnn/kernel.h"
#include "sdk/base/copy.h"

/* ---- Preparing */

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

static plait_status bind(const dnn_kernel *k, dnn_prepared *p, int32_t n_outputs) {
    const dnn_solution *solution = p->solution;
    PLAIT_TRY(dnn_bind(&p->main, k->engine, &solution->main, k->arguments,
                       k->n_operands + 1 + n_outputs));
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
    return PLAIT_OK;
}

static void drop_solution(dnn_prepared *p) {
    for (int32_t i = 0; i < DNN_REORDERS; i++)
        dnn_unbind(&p->reorders[i]);
    dnn_unbind(&p->main);
    dnn_cache_release(p->solution);
    p->solution = NULL;
}

void dnn_release_prepared(void *kernel, void *prepared) {
    drop_solution(prepared);
}

static plait_status solve(const dnn_kernel *k, dnn_prepared *p, int32_t n_outputs) {
    drop_solution(p);
    plait_status status =
        dnn_cache_acquire(k->cache, &p->problem, p->packed ? k->packer.layout : NULL, &p->solution);
    if (status == PLAIT_OK && bind(k, p, n_outputs) != PLAIT_OK) {
        drop_solution(p);
        return PLAIT_FAILED;
    }
    return status;
}

/* PLAIT_UNCHANGED says that there is nothing for oneDNN to do. */
static plait_status pose(const dnn_kernel *k, dnn_prepared *p, const plait_prepare *call,
                         dnn_problem *problem) {
    const plait_tensor *source = call->inputs[k->source];
    const plait_tensor *weights = k->weights >= 0 ? call->inputs[k->weights] : NULL;
    p->packed = NULL;
    p->zero_bytes = 0;
    if (plait_tensor_count(source) == 0 || plait_tensor_count(call->inputs[k->inputs[0]]) == 0) {
        if (!(k->chain.op->flags & DNN_PRODUCT))
            return PLAIT_UNCHANGED;
        pose_empty_product(k, call->outputs[0], problem);
        p->zero_bytes =
            plait_tensor_bytes(&problem->source) + plait_tensor_bytes(&problem->weights);
        return PLAIT_OK;
    }
    dnn_chain_pose(&k->chain, source, weights, problem);
    if (!k->packer.layout)
        return PLAIT_OK;
    problem->packing = dnn_hash_layout(k->packer.layout, problem->weights.rank);
    const plait_value *weight = host->node_input(k->chain.head, 1);
    p->packed = k->packed ? k->packed : dnn_pack_weights(&k->packer, weight);
    return p->packed ? PLAIT_OK : PLAIT_FAILED;
}

/* A workspace is a tensor of the graph, which was sized without oneDNN. */
static plait_status check_workspace(const dnn_kernel *k, const plait_prepare *call) {
    const dnn_prepared *p = call->prepared;
    if (k->chain.op->part.results[1] != DNNL_ARG_WORKSPACE)
        return PLAIT_OK;
    dnn_layout layout = dnn_layout_of(p->solution->main.description, DNNL_ARG_WORKSPACE);
    return dnnl.memory_desc_get_size(layout) <= plait_tensor_bytes(call->outputs[1])
               ? PLAIT_OK
               : PLAIT_FAIL("oneDNN wants a larger workspace than a byte for each result");
}

/* A parameter's new numbers leave the problem as it was, and so the primitive. */
plait_status dnn_prepare(plait_prepare *call) {
    const dnn_kernel *k = call->kernel;
    const dnn_operator *op = k->chain.op;
    dnn_prepared *p = call->prepared;
    if (refuse_strides(k, call, steps_forward))
        return PLAIT_DECLINED;
    call->scratch_bytes = op->intercept_scratch ? op->intercept_scratch(call) : 0;

    dnn_problem problem = {0};
    plait_status status = pose(k, p, call, &problem);
    p->is_empty = status == PLAIT_UNCHANGED;
    if (status != PLAIT_OK)
        return p->is_empty ? PLAIT_OK : status;
    problem.threads = (int16_t)call->threads;
    if (!p->solution || !dnn_same_problem(&problem, &p->problem)) {
        p->problem = problem;
        status = solve(k, p, call->n_outputs);
    }
    bool is_fast = status == PLAIT_OK && !dnn_is_reference(p->solution->main.description);
    if (status != PLAIT_FAILED && !is_fast && refuse_strides(k, call, is_row_major))
        return PLAIT_DECLINED;
    call->scratch_bytes = PLAIT_MAX(call->scratch_bytes, p->zero_offset + p->zero_bytes);
    return status == PLAIT_OK ? check_workspace(k, call) : PLAIT_FAILED;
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

/* Points `data` at each argument but the first output, as the primitive takes it. */
static plait_status stage_operands(const plait_run *run, const void **data) {
    const dnn_kernel *k = run->kernel;
    const dnn_prepared *p = run->prepared;
    for (int32_t i = 0; i < k->n_operands; i++)
        data[i] = run->inputs[k->inputs[i]]->data;
    data[k->n_operands] = run->scratch;
    for (int32_t i = 1; i < run->n_outputs; i++)
        data[k->n_operands + 1 + i] = run->outputs[i]->data;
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

/* The gradients of what had no effect. */
static plait_status clear_outputs(const plait_run *run) {
    for (int32_t i = 0; i < run->n_outputs; i++)
        if (plait_tensor_count(run->outputs[i]) > 0)
            memset(run->outputs[i]->data, 0, plait_tensor_bytes(run->outputs[i]));
    return PLAIT_OK;
}

plait_status dnn_run(const plait_run *run) {
    const dnn_kernel *k = run->kernel;
    dnn_prepared *p = run->prepared;
    plait_status intercepted =
        k->chain.op->intercept ? k->chain.op->intercept(run) : PLAIT_DECLINED;
    if (intercepted != PLAIT_DECLINED)
        return intercepted;
    if (p->is_empty)
        return clear_outputs(run);
    if (!dnn_cache_keeps(k->cache) && solve(k, p, run->n_outputs) != PLAIT_OK)
        return PLAIT_FAILED;

    const void *data[DNN_MAX_ARGUMENTS] = {0};
    PLAIT_TRY(stage_operands(run, data));
    if (k->addend >= 0)
        PLAIT_TRY(stage_addend(run, run->inputs[k->addend]));

    const plait_tensor *output = run->outputs[0];
    const dnn_binding *back = &p->reorders[DNN_RESULT];
    const float *source = data[DNN_SOURCE];
    void *result = back->primitive ? (char *)run->scratch + p->offsets[DNN_RESULT] : output->data;
    int64_t step = plait_tensor_count(output) / (p->problem.repeats + 1);
    for (int64_t i = 0; i <= p->problem.repeats; i++) {
        data[DNN_SOURCE] = source + i * step;
        data[k->n_operands + 1] = (float *)result + i * step;
        PLAIT_TRY(dnn_execute(&p->main, data));
    }
    return back->primitive ? dnn_execute(back, (const void *[]){result, output->data}) : PLAIT_OK;
}
