/* Batch, instance and layer normalisation, and LRN; and the gradients of a batch's and a layer's.
 */
#include <math.h>

#include "plugins/mkldnn/operator.h"

/* The same pixels at rank 4, for which oneDNN has the most fast code. */
static plait_tensor as_picture(const plait_tensor *image) {
    int32_t last = image->rank - 1;
    return dnn_channels_last(4, (int64_t[]){image->dims[0], image->dims[1],
                                            plait_tensor_span(image, 2, last), image->dims[last]});
}

static bool accepts_batch_norm(const plait_node *node) {
    return dnn_is_image(node) && !plait_attr_int(node, "training_mode");
}

static bool accepts_batch_gradient(const plait_node *node) {
    return dnn_is_image(node) && host->node_output_count(node) == 3;
}

static void pose_batch_norm(const plait_node *node, const plait_tensor *source,
                            const plait_tensor *weights, dnn_problem *problem) {
    problem->kind = DNN_BATCH_NORM;
    problem->flags = dnnl_use_scale | dnnl_use_shift;
    if (!plait_attr_int(node, "training_mode"))
        problem->flags |= dnnl_use_global_stats;
    problem->epsilon = (float)plait_attr_float(node, "epsilon");
    problem->source = problem->destination = as_picture(source);
}

/* It is a batch norm of each image alone, by that image's own statistics. */
static void pose_instance_norm(const plait_node *node, const plait_tensor *source,
                               const plait_tensor *weights, dnn_problem *problem) {
    plait_tensor image = *source;
    image.dims[0] = 1;
    pose_batch_norm(node, &image, NULL, problem);
    problem->flags &= ~dnnl_use_global_stats;
    problem->repeats = source->dims[0] - 1;
}

static int32_t first_normalized_axis(const plait_node *node) {
    int64_t axis = plait_attr_int(node, "axis");
    return (int32_t)(axis < 0 ? axis + plait_input_type(node, 0)->rank : axis);
}

/* Whether the input has one number for each element of a row, or is left out. */
static bool spans_row(const plait_node *node, int32_t index) {
    const plait_type *source = plait_input_type(node, 0), *type = plait_input_type(node, index);
    if (type && type->rank != source->rank - first_normalized_axis(node))
        return false;
    for (int32_t i = 1; type && i <= type->rank; i++)
        if (!plait_dim_same(type->dims[type->rank - i], source->dims[source->rank - i]))
            return false;
    return true;
}

static bool accepts_layer_norm(const plait_node *node) {
    return plait_attr_int(node, "stash_type") == PLAIT_F32 && spans_row(node, 1) &&
           spans_row(node, 2);
}

static bool accepts_layer_gradient(const plait_node *node) {
    return spans_row(node, 2);
}

static void pose_layer_norm(const plait_node *node, const plait_tensor *source,
                            const plait_tensor *weights, dnn_problem *problem) {
    problem->kind = DNN_LAYER_NORM;
    problem->flags = dnnl_use_scale | (host->node_input(node, 2) ? dnnl_use_shift : 0);
    problem->epsilon = (float)plait_attr_float(node, "epsilon");
    problem->source = problem->destination = dnn_rows(source, first_normalized_axis(node));
}

/* The mean and the variance of an empty row are NaN. */
static plait_status intercept_empty_rows(const plait_run *run) {
    if (plait_tensor_count(run->inputs[0]) > 0)
        return PLAIT_DECLINED;
    for (int32_t i = 1; i < run->n_outputs; i++)
        for (int64_t row = 0; row < plait_tensor_count(run->outputs[i]); row++)
            ((float *)run->outputs[i]->data)[row] = NAN;
    return PLAIT_OK;
}

/* oneDNN's window always has a middle. */
static bool accepts_lrn(const plait_node *node) {
    int64_t size = plait_attr_int(node, "size");
    return dnn_is_image(node) && size % 2 == 1 && size <= DNN_MOST_TAPS;
}

static void pose_lrn(const plait_node *node, const plait_tensor *source,
                     const plait_tensor *weights, dnn_problem *problem) {
    problem->kind = DNN_LRN;
    problem->kernel[0] = plait_attr_int(node, "size");
    problem->alpha = (float)plait_attr_float(node, "alpha");
    problem->beta = (float)plait_attr_float(node, "beta");
    problem->epsilon = (float)plait_attr_float(node, "bias");
    problem->source = problem->destination = as_picture(source);
}

#define AFFINE DNNL_ARG_SRC, DNNL_ARG_SCALE, DNNL_ARG_SHIFT
#define STATISTICS DNNL_ARG_MEAN, DNNL_ARG_VARIANCE
#define GRADIENT(name, flags, accepts, pose)                                                       \
    {                                                                                              \
        name, flags, {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, DNNL_ARG_SCALE, STATISTICS}, accepts, pose, \
            .part = {                                                                              \
                DNN_BACKWARD,                                                                      \
                {DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT}                      \
            }                                                                                      \
    }
enum { IMAGE = DNN_CHANNELS_LAST | DNN_IN_PLACE };

const dnn_operator dnn_normalizations[] = {
    {"BatchNormalization", IMAGE, {AFFINE, STATISTICS}, accepts_batch_norm, pose_batch_norm},
    {"InstanceNormalization", IMAGE, {AFFINE}, dnn_is_image, pose_instance_norm},
    {"LayerNormalization", DNN_IN_PLACE, {AFFINE}, accepts_layer_norm, pose_layer_norm},
    {"LRN", DNN_CHANNELS_LAST, {DNNL_ARG_SRC}, accepts_lrn, pose_lrn},
    {"mkldnn.LayerNormalization",
     0,
     {AFFINE},
     accepts_layer_norm,
     pose_layer_norm,
     intercept_empty_rows,
     .part = {DNN_TRAINING, {DNNL_ARG_DST, STATISTICS}}},
    GRADIENT("mkldnn.LayerNormalizationGradient", 0, accepts_layer_gradient, pose_layer_norm),
    GRADIENT("plait.BatchNormalizationGradient", DNN_CHANNELS_LAST, accepts_batch_gradient,
             pose_batch_norm),
    {0},
};
