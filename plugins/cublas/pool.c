/* Maximum and average pools, and their gradients, through cuDNN. It is told only of the padding
 * before each axis: the output's size says how far the windows reach past the end. */
#include "plugins/cublas/dnn.h"

typedef struct {
    const char *name;
    bool is_max, is_gradient;
} form;

static const form forms[] = {
    {"MaxPool", true, false},
    {"AveragePool", false, false},
    {"plait.MaxPoolGradient", true, true},      /* of dy, x and y */
    {"plait.AveragePoolGradient", false, true}, /* of dy and x */
};

typedef struct {
    const form *form;
    cudnnTensorDescriptor_t image, result;
    cudnnPoolingDescriptor_t pooling;
} pool;

static const form *form_of(const plait_node *node) {
    for (int32_t i = 0; i < PLAIT_COUNT(forms); i++)
        if (plait_is_op(node, forms[i].name))
            return &forms[i];
    return NULL;
}

static bool any_above(plait_ints numbers, int64_t limit) {
    for (int32_t i = 0; i < numbers.count; i++)
        if (numbers.at[i] > limit)
            return true;
    return false;
}

static bool pads_a_whole_window(const plait_node *node) {
    plait_ints pads = plait_attr_ints(node, "pads"), sizes = plait_attr_ints(node, "kernel_shape");
    for (int32_t i = 0; sizes.count > 0 && i < pads.count; i++)
        if (pads.at[i] >= sizes.at[i % sizes.count])
            return true;
    return false;
}

static const char *obstacle_of(const plait_node *node) {
    if (host->node_output_count(node) > 1)
        return "cuDNN does not say where a maximum lies";
    if (any_above(plait_attr_ints(node, "dilations"), 1))
        return "cuDNN's pools have no dilation";
    if (plait_attr_int(node, "count_include_pad") && plait_attr_int(node, "ceil_mode"))
        return "cuDNN would count what ceil_mode adds past the pads";
    if (pads_a_whole_window(node))
        return "a window may hold nothing but padding";
    return plait_output_type(node, 0)->dtype == PLAIT_BF16 ? "bfloat16 is not pooled here" : NULL;
}

static bool takes(library_state *state, const plait_node *node) {
    if (!form_of(node) || !dnn_takes(state, node, plait_output_type(node, 0)))
        return false;
    const char *obstacle = obstacle_of(node);
    if (obstacle)
        host->explain(node, obstacle);
    return !obstacle;
}

static plait_status compile(library_state *state, plait_claim *claim) {
    claim->prepared_bytes = sizeof(pool);
    return PLAIT_OK;
}

static plait_status describe(const plait_node *node, const plait_tensor *image,
                             const plait_tensor *result, pool *p) {
    plait_window window = plait_window_of(node, image, NULL);
    dnn_window w;
    PLAIT_TRY(dnn_window_of(&window, &w));
    PLAIT_TRY(dnn_describe(image, &p->image));
    PLAIT_TRY(dnn_describe(result, &p->result));
    if (!p->pooling)
        PLAIT_TRY(DNN(cudnnCreatePoolingDescriptor, &p->pooling));
    cudnnPoolingMode_t mode = p->form->is_max ? CUDNN_POOLING_MAX_DETERMINISTIC
                              : plait_attr_int(node, "count_include_pad")
                                  ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                  : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
    return DNN(cudnnSetPoolingNdDescriptor, p->pooling, mode, CUDNN_PROPAGATE_NAN, w.rank, w.sizes,
               w.pads, w.strides);
}

static plait_status prepare(library_state *state, plait_prepare *call) {
    pool *p = call->prepared;
    p->form = form_of(call->node);
    const plait_tensor *x = call->inputs[0], *y = call->outputs[0];
    if (plait_tensor_count(x) == 0)
        return p->form->is_max && plait_tensor_count(y) > 0 && !p->form->is_gradient
                   ? PLAIT_FAIL("cuDNN cannot take the maximum of an empty image")
                   : PLAIT_OK;
    plait_status status =
        p->form->is_gradient ? describe(call->node, y, x, p) : describe(call->node, x, y, p);
    return status == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}

static void release_prepared(void *prepared) {
    pool *p = prepared;
    if (p->image)
        dnn.cudnnDestroyTensorDescriptor(p->image);
    if (p->result)
        dnn.cudnnDestroyTensorDescriptor(p->result);
    if (p->pooling)
        dnn.cudnnDestroyPoolingDescriptor(p->pooling);
}

/* An average of padding alone is 0 / 0, unless that counts. Bytes of all ones make a NaN. */
static plait_status pool_nothing(const plait_run *run) {
    const pool *p = run->prepared;
    size_t bytes = plait_tensor_bytes(run->outputs[0]);
    if (!bytes || p->form->is_gradient || plait_attr_int(run->node, "count_include_pad"))
        return dnn_clear(run->stream, run->outputs[0]);
    return CU(cuMemsetD8Async, plait_gpu_address(run->outputs[0]->data), 0xFF, bytes, run->stream);
}

static plait_status run(library_state *state, const plait_run *run) {
    const pool *p = run->prepared;
    const plait_tensor *first = run->inputs[0], *output = run->outputs[0];
    if (plait_tensor_count(first) == 0)
        return pool_nothing(run);
    cudnnHandle_t handle;
    PLAIT_TRY(dnn_handle_for(state, run->stream, &handle));
    factor one = factor_of(output->dtype, 1), zero = factor_of(output->dtype, 0);
    if (!p->form->is_gradient)
        return DNN(cudnnPoolingForward, handle, p->pooling, &one, p->image, first->data, &zero,
                   p->result, output->data);
    /* An average's gradient does not depend on y, for which dy stands in. */
    const plait_tensor *y = p->form->is_max ? run->inputs[2] : first;
    return DNN(cudnnPoolingBackward, handle, p->pooling, &one, p->result, y->data, p->result,
               first->data, p->image, run->inputs[1]->data, &zero, p->image, output->data);
}

const kernel_kind pool_kind = {takes, compile, prepare, run, release_prepared};
