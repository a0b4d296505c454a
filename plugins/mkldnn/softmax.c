/* Softmax along the last axis, and the gradients of Softmax and LogSoftmax along any. LogSoftmax
 * itself is left out: oneDNN's logarithm of 1 can be 1.4e-6, which drowns a small loss. */
#include <math.h>
#include <string.h>

#include "plugins/mkldnn/operator.h"
#include "sdk/op/plain.h"
#include "sdk/op/shape.h"

static bool accepts_last_axis(const plait_node *node) {
    int64_t axis = plait_attr_int(node, "axis");
    return axis == -1 || axis == plait_input_type(node, 0)->rank - 1;
}

static void pose(const plait_node *node, const plait_tensor *source, const plait_tensor *weights,
                 dnn_problem *problem) {
    problem->kind = DNN_SOFTMAX;
    bool is_log = strstr(host->node_op(node)->name, "Log");
    int64_t length = source->dims[plait_axis(plait_attr_int(node, "axis"), source->rank)];
    problem->algorithm = is_log ? dnnl_softmax_log : dnnl_softmax_accurate;
    problem->source = problem->destination =
        dnn_row_major(2, (int64_t[]){plait_tensor_count(source) / length, length});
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
    if (dnn_is_bounded(run->inputs[0], -INFINITY) && !has_masked_row(run->inputs[0]))
        return PLAIT_DECLINED;
    return plait_plain_run(run) == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}

static bool accepts_any_axis(const plait_node *node) {
    return true;
}

/* The same exponential would lose a NaN in the forward result. */
static plait_status intercept_log_gradient(const plait_run *run) {
    return dnn_is_bounded(run->inputs[1], -INFINITY) ? PLAIT_DECLINED : plait_plain_run(run);
}

/* Before AVX-512, oneDNN 2 has only reference code for these. It is fair on dense rows. */
#define GRADIENT(name, ...)                                                                        \
    {                                                                                              \
        name, DNN_AXIS_LAST | DNN_EVEN_SLOWLY, {DNNL_ARG_DIFF_DST, DNNL_ARG_DST},                  \
            accepts_any_axis, pose, __VA_ARGS__, .part = {                                         \
                DNN_BACKWARD,                                                                      \
                {DNNL_ARG_DIFF_SRC}                                                                \
            }                                                                                      \
    }

const dnn_operator dnn_softmaxes[] = {
    {"Softmax", 0, {DNNL_ARG_SRC}, accepts_last_axis, pose, intercept},
    GRADIENT("plait.SoftmaxGradient", NULL),
    GRADIENT("plait.LogSoftmaxGradient", intercept_log_gradient),
    {0},
};
