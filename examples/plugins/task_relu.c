/* A kernel provider, for Relu on float32. It says what it can do when it accepts a node, and the
 * host then spreads its tasks over the threads. */
#include "sdk/base/graph.h"

enum { TASK_ELEMENTS = 4096 };

/* Sizes may still be symbolic here, so a yes holds for all of them. */
static plait_status accept(plait_claim *claim) {
    if (!plait_is_op(claim->node, "Relu") || plait_input_type(claim->node, 0)->dtype != PLAIT_F32)
        return PLAIT_DECLINED;
    claim->outputs[0]->flags = PLAIT_PORT_CAN_ADD;
    claim->outputs[0]->in_place = 1U << 0;
    return PLAIT_OK;
}

/* Called again whenever the sizes change. */
static plait_status prepare(plait_prepare *call) {
    call->n_tasks = plait_ceil_div(plait_tensor_count(call->outputs[0]), TASK_ELEMENTS);
    return PLAIT_OK;
}

/* No port asked for strides, so both tensors are dense and row-major. */
static plait_status task(const plait_run *call, int64_t index, int32_t worker) {
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    int64_t end = PLAIT_MIN((index + 1) * TASK_ELEMENTS, plait_tensor_count(call->outputs[0]));
    for (int64_t i = index * TASK_ELEMENTS; i < end; i++) {
        float result = x[i] <= 0 ? 0 : x[i]; /* this way round, a NaN comes through */
        y[i] = call->requests[0] == PLAIT_ADD ? y[i] + result : result;
    }
    return PLAIT_OK;
}

static const plait_provider provider = {sizeof provider, .accept = accept, .prepare = prepare,
                                        .task = task};

PLAIT_PLUGIN(.summary = "Relu on float32", .provider = &provider)
