/* The pools, and a mean over an image's pixels, which is a global pool by another name. */
#include "plugins/mkldnn/operator.h"
#include "sdk/base/copy.h"
#include "sdk/op/plain.h"

static bool all_are_one(plait_ints list) {
    for (int32_t i = 0; i < list.count; i++)
        if (list.at[i] != 1)
            return false;
    return true;
}

/* Every window must meet the input. And an average that counts the padding would also count what
 * ceil_mode adds to it. */
static bool accepts_window(const plait_node *node) {
    plait_ints kernel = plait_attr_ints(node, "kernel_shape"), pads = plait_attr_ints(node, "pads");
    for (int32_t i = 0; i < pads.count; i++)
        if (!kernel.count || pads.at[i] >= kernel.at[i % kernel.count])
            return false;
    return dnn_is_image(node) && all_are_one(plait_attr_ints(node, "dilations")) &&
           !(plait_attr_int(node, "ceil_mode") && plait_attr_int(node, "count_include_pad"));
}

/* At rank 3 the same axes are more likely a row of features, which should stay row-major. */
static bool accepts_mean_of_pixels(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    plait_reduction reduction = {.size = sizeof reduction};
    int32_t rank = plait_input_type(node, 0)->rank;
    return rank > 3 && dnn_is_image(node) && op->reduction &&
           op->reduction(node, &reduction) == PLAIT_OK && reduction.axes == (1U << rank) - 4;
}

static void pose_pool(const plait_node *node, const plait_tensor *source, dnnl_alg_kind_t algorithm,
                      dnn_problem *problem) {
    plait_window window = plait_window_of(node, source, NULL);
    problem->kind = DNN_POOLING;
    problem->algorithm = algorithm;
    dnn_pose_window(problem, &window, source, source->dims[1]);
}

static void pose_max(const plait_node *node, const plait_tensor *source,
                     const plait_tensor *weights, dnn_problem *problem) {
    pose_pool(node, source, dnnl_pooling_max, problem);
}

static void pose_average(const plait_node *node, const plait_tensor *source,
                         const plait_tensor *weights, dnn_problem *problem) {
    bool counts_padding = plait_attr_int(node, "count_include_pad");
    pose_pool(node, source,
              counts_padding ? dnnl_pooling_avg_include_padding : dnnl_pooling_avg_exclude_padding,
              problem);
}

/* ---- What oneDNN gets wrong goes to the plain kernel, one channel at a time. */

static int64_t plane_count(const plait_tensor *image) {
    return plait_tensor_span(image, 2, image->rank);
}

static size_t plane_bytes(const plait_prepare *call) {
    return (plane_count(call->inputs[0]) + plane_count(call->outputs[0])) * sizeof(float);
}

/* Planes are numbered through all the images of the batch. */
static plait_tensor plane_of(const plait_tensor *images, int64_t index) {
    plait_tensor plane = *images;
    int64_t image = index / images->dims[1], channel = index % images->dims[1];
    plane.dims[0] = plane.dims[1] = 1;
    if (plane_count(images) > 0)
        plane.data = (float *)plane.data + image * plane.strides[0] + channel * plane.strides[1];
    return plane;
}

static plait_status run_plain(const plait_run *run) {
    for (int64_t i = 0; i < plait_tensor_span(run->inputs[0], 0, 2); i++) {
        plait_tensor from = plane_of(run->inputs[0], i), to = plane_of(run->outputs[0], i);
        plait_tensor input = plait_tensor_make(PLAIT_F32, from.rank, from.dims, run->scratch);
        plait_tensor output = plait_tensor_make(PLAIT_F32, to.rank, to.dims,
                                                (float *)run->scratch + plane_count(&from));
        plait_run plain = *run;
        plain.inputs = (const plait_tensor *[]){&input, run->n_inputs > 1 ? run->inputs[1] : NULL};
        plain.outputs = (plait_tensor *[]){&output};
        plait_copy(&input, &from);
        if (plait_plain_run(&plain) != PLAIT_OK)
            return PLAIT_FAILED;
        plait_copy(&to, &output);
    }
    return PLAIT_OK;
}

static plait_status intercept_empty(const plait_run *run) {
    return plane_count(run->inputs[0]) == 0 ? run_plain(run) : PLAIT_DECLINED;
}

/* oneDNN's maximum passes over a NaN, and starts from the least finite number. */
static plait_status intercept_max(const plait_run *run) {
    return dnn_is_finite(run->inputs[0], false) ? intercept_empty(run) : run_plain(run);
}

#define POOL(name, accepts, pose, intercept)                                                       \
    { name, DNN_CHANNELS_LAST, {DNNL_ARG_SRC}, accepts, pose, intercept, plane_bytes }

const dnn_operator dnn_pools[] = {
    POOL("MaxPool", accepts_window, pose_max, intercept_max),
    POOL("GlobalMaxPool", dnn_is_image, pose_max, intercept_max),
    POOL("AveragePool", accepts_window, pose_average, intercept_empty),
    POOL("GlobalAveragePool", dnn_is_image, pose_average, intercept_empty),
    POOL("ReduceMean", accepts_mean_of_pixels, pose_average, intercept_empty),
    {0},
};
