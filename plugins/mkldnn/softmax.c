/* Softmax and LogSoftmax, along the last axis. */
#include <math.h>

#include "plugins/mkldnn/operator.h"
#include "sdk/op/plain.h"

static bool accepts_last_axis(const plait_node *node) {
    int64_t axis = plait_attr_int(node, "axis");
    return axis == -1 || axis == plait_input_type(node, 0)->rank - 1;
}

static void pose(const plait_node *node, const plait_tensor *source, const plait_tensor *weights,
                 dnn_problem *problem) {
    problem->kind = DNN_SOFTMAX;
    problem->algorithm = plait_is_op(node, "Softmax") ? dnnl_softmax_accurate : dnnl_softmax_log;
    problem->source = problem->destination = dnn_rows(source, source->rank - 1);
}

static bool has_masked_row(const plait_tensor *source) {
    int64_t length = source->dims[source->rank - 1];
    const float *end = (const float *)source->data + plait_tensor_count(source);
    for (const float *row = source->data; row < end; row += length) {
        int64_t masked = 0;
        while (masked < length && row[masked] == -INFINITY)
            masked++;
        if (masked == length)
            return true;
    }
    return false;
}

/* A row whose maximum is not finite should come out as NaN, but oneDNN's exponential clamps it. */
static plait_status intercept(const plait_run *run) {
    if (dnn_is_finite(run->inputs[0], true) && !has_masked_row(run->inputs[0]))
        return PLAIT_DECLINED;
    return plait_plain_run(run) == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}

const dnn_operator dnn_softmaxes[] = {
    {"Softmax", 0, {DNNL_ARG_SRC}, accepts_last_axis, pose, intercept},
    {"LogSoftmax", 0, {DNNL_ARG_SRC}, accepts_last_axis, pose, intercept},
    {0},
};
