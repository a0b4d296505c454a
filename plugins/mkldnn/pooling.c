/* The pools, their gradients, and a mean over an image's pixels, which is a global pool by another
 * name. */
#include <float.h>
#include <math.h>

#include "plugins/mkldnn/operator.h"
#include "plugins/mkldnn/pairs.h"
#include "sdk/base/copy.h"

static bool has_few_taps(plait_ints kernel) {
    double taps = 1;
    for (int32_t i = 0; i < kernel.count; i++)
        taps *= (double)kernel.at[i];
    return taps <= DNN_MOST_TAPS;
}

/* Every window must meet the input. And an average that counts the padding would also count what
 * ceil_mode adds to it. */
static bool accepts_window(const plait_node *node) {
    plait_ints kernel = plait_attr_ints(node, "kernel_shape"), pads = plait_attr_ints(node, "pads");
    for (int32_t i = 0; i < pads.count; i++)
        if (!kernel.count || pads.at[i] >= kernel.at[i % kernel.count])
            return false;
    return dnn_is_image(node) && has_few_taps(kernel) && dnn_has_modest_window(node, NULL) &&
           plait_attr_is_ones(node, "dilations") &&
           !(plait_attr_int(node, "ceil_mode") && plait_attr_int(node, "count_include_pad"));
}

/* The workspace has a byte for each result, which says where in its window the maximum was. */
static bool accepts_paired_max(const plait_node *node) {
    plait_ints kernel = plait_attr_ints(node, "kernel_shape");
    return accepts_window(node) && dnn_fits_workspace(kernel);
}

/* Only oneDNN's forward primitive fills the workspace. Had it declined, the node would be gone. */
static bool accepts_max_gradient(const plait_node *node) {
    const plait_node *forward = plait_made_by(host->node_input(node, 3), "mkldnn.MaxPool");
    return forward && plait_same_attrs(node, forward) &&
           host->node_input(forward, 0) == host->node_input(node, 1);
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

/* A plane of each input, and of the output. None is larger than input 0's and the output's. */
static size_t plane_bytes(const plait_prepare *call) {
    return call->n_inputs * (plane_count(call->inputs[0]) + plane_count(call->outputs[0])) *
           sizeof(float);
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

/* The first `n_images` inputs are images. */
static plait_status run_plain(const plait_run *run, const plait_op *op, int32_t n_images) {
    plait_tensor planes[DNN_MAX_INPUTS], output;
    const plait_tensor *inputs[DNN_MAX_INPUTS];
    plait_run plain = *run;
    plain.inputs = inputs;
    plain.n_outputs = 1;
    plain.outputs = (plait_tensor *[]){&output};
    for (int64_t plane = 0; plane < plait_tensor_span(run->inputs[0], 0, 2); plane++) {
        float *room = run->scratch;
        for (int32_t i = 0; i < run->n_inputs; i++)
            inputs[i] = i < n_images ? &planes[i] : run->inputs[i];
        for (int32_t i = 0; i < n_images; i++) {
            plait_tensor from = plane_of(run->inputs[i], plane);
            planes[i] = plait_tensor_make(PLAIT_F32, from.rank, from.dims, room);
            plait_copy(&planes[i], &from);
            room += plane_count(&from);
        }
        plait_tensor to = plane_of(run->outputs[0], plane);
        output = plait_tensor_make(PLAIT_F32, to.rank, to.dims, room);
        if (op->run(&plain) != PLAIT_OK)
            return PLAIT_FAILED;
        plait_copy(&to, &output);
    }
    return PLAIT_OK;
}

static plait_status intercept_empty(const plait_run *run) {
    return plane_count(run->inputs[0]) > 0 ? PLAIT_DECLINED
                                           : run_plain(run, dnn_standard_op(run->node), 1);
}

/* oneDNN's maximum passes over a NaN, and starts from the least finite number. */
static plait_status intercept_max(const plait_run *run) {
    return dnn_is_bounded(run->inputs[0], -FLT_MAX) ? intercept_empty(run)
                                                    : run_plain(run, dnn_standard_op(run->node), 1);
}

/* So it does not find that number, either. */
static plait_status intercept_max_gradient(const plait_run *run) {
    return dnn_is_bounded(run->inputs[1], nextafterf(-FLT_MAX, 0))
               ? PLAIT_DECLINED
               : run_plain(run, dnn_standard_op(run->node), 3);
}

#define POOL(name, accepts, pose, intercept)                                                       \
    { name, DNN_CHANNELS_LAST, {DNNL_ARG_SRC}, accepts, pose, intercept, plane_bytes }

const dnn_operator dnn_pools[] = {
    POOL("MaxPool", accepts_window, pose_max, intercept_max),
    POOL("GlobalMaxPool", dnn_is_image, pose_max, intercept_max),
    POOL("AveragePool", accepts_window, pose_average, intercept_empty),
    POOL("GlobalAveragePool", dnn_is_image, pose_average, intercept_empty),
    POOL("ReduceMean", accepts_mean_of_pixels, pose_average, intercept_empty),
    {"plait.AveragePoolGradient",
     DNN_CHANNELS_LAST,
     {DNNL_ARG_DIFF_DST},
     accepts_window,
     pose_average,
     .part = {DNN_BACKWARD, {DNNL_ARG_DIFF_SRC}, .source = 1}},
    {"mkldnn.MaxPool",
     DNN_CHANNELS_LAST,
     {DNNL_ARG_SRC},
     accepts_paired_max,
     pose_max,
     intercept_max,
     plane_bytes,
     {DNN_TRAINING, {DNNL_ARG_DST, DNNL_ARG_WORKSPACE}}},
    {"mkldnn.MaxPoolGradient",
     DNN_CHANNELS_LAST,
     {DNNL_ARG_DIFF_DST, 0, 0, DNNL_ARG_WORKSPACE},
     accepts_max_gradient,
     pose_max,
     intercept_max_gradient,
     plane_bytes,
     {DNN_BACKWARD, {DNNL_ARG_DIFF_SRC}, .source = 1}},
    {0},
};
