/* Conv, its gradients, and ConvTranspose. */
#include "plugins/mkldnn/operator.h"
#include "sdk/base/arena.h"
#include "sdk/base/copy.h"
#include "sdk/op/plain.h"

/* Some of oneDNN's kernels with a window are much faster on blocked channels. From so many
 * multiply-adds for each element, that outweighs the copies into that layout and back. */
enum { WORK_THAT_PAYS_FOR_BLOCKING = 512 };

static bool accepts_weights(const plait_node *node, int32_t input) {
    const plait_type *weights = plait_input_type(node, input);
    return dnn_is_image(node) && plait_type_is_fixed(weights) &&
           dnn_has_modest_window(node, weights);
}

static bool accepts_convolution(const plait_node *node) {
    return accepts_weights(node, 1);
}

static bool accepts_weight_gradient(const plait_node *node) {
    return accepts_weights(node, 2);
}

/* With a given output shape, other input sizes may call for padding that oneDNN cannot express. */
static bool accepts_deconvolution(const plait_node *node) {
    return accepts_convolution(node) && (!plait_attr_ints(node, "output_shape").count ||
                                         plait_type_is_fixed(plait_input_type(node, 0)));
}

/* The weights with their first axis split into groups, if there are several. */
static plait_tensor in_groups(const plait_tensor *weights, int64_t groups) {
    if (groups == 1)
        return dnn_row_major(weights->rank, weights->dims);
    int64_t dims[PLAIT_MAX_RANK] = {groups, weights->dims[0] / groups};
    for (int32_t axis = 1; axis < weights->rank; axis++)
        dims[axis + 1] = weights->dims[axis];
    return dnn_row_major(weights->rank + 1, dims);
}

static void pose_convolution(const plait_node *node, const plait_tensor *source,
                             const plait_tensor *weights, dnn_problem *problem) {
    plait_window window = plait_window_of(node, source, weights);
    int64_t groups = plait_attr_int(node, "group");
    problem->kind = DNN_CONVOLUTION;
    problem->weights = in_groups(weights, groups);
    dnn_pose_window(problem, &window, source, weights->dims[0]);
    int64_t channels = PLAIT_MIN(weights->dims[0], weights->dims[1]);
    int64_t taps = plait_tensor_span(weights, 2, weights->rank);
    problem->blocks_images =
        groups == 1 && taps > 1 && taps * channels >= WORK_THAT_PAYS_FOR_BLOCKING;
}

/* ONNX puts the input channels first here, and oneDNN the output channels, as ever. */
static void pose_deconvolution(const plait_node *node, const plait_tensor *source,
                               const plait_tensor *weights, dnn_problem *problem) {
    plait_window window = plait_window_of(node, source, weights);
    int64_t groups = plait_attr_int(node, "group");
    problem->kind = DNN_DECONVOLUTION;
    problem->weights = in_groups(weights, groups);
    dnn_swap_axes(&problem->weights, groups > 1);
    dnn_pose_window(problem, &window, source, weights->dims[1] * groups);
}

/* ---- The weights' gradient, where oneDNN would get it wrong */

enum { DY, X, W };

/* With AVX-512, oneDNN 2.6 drops taps in 3-D, where the padding along the depth is wide and no
 * window lies clear of it. And it writes nothing for an empty image, whose padding still gives the
 * bias a gradient. */
static bool misleads_onednn(const plait_run *run) {
    const plait_tensor *x = run->inputs[X];
    if (plait_tensor_count(x) == 0)
        return plait_tensor_count(run->inputs[DY]) > 0;
    plait_window_axis depth = plait_window_of(run->node, x, run->inputs[W]).axes[0];
    return x->rank == 5 && depth.pad_before > 1 &&
           (depth.kernel - 1) * depth.dilation + depth.stride > depth.input;
}

static plait_status make_room(plait_arena *arena, const plait_tensor *like, plait_tensor *made) {
    void *data = PLAIT_NEW(arena, float, plait_tensor_count(like));
    *made = plait_tensor_make(PLAIT_F32, like->rank, like->dims, data);
    return data ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status intercept_weight_gradient(const plait_run *run) {
    if (!misleads_onednn(run))
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(arena);
    plait_tensor in[2], out[2];
    for (int32_t i = DY; i <= X; i++) {
        PLAIT_TRY(make_room(&arena, run->inputs[i], &in[i]));
        plait_copy(&in[i], run->inputs[i]);
    }
    for (int32_t i = 0; i < run->n_outputs; i++)
        PLAIT_TRY(make_room(&arena, run->outputs[i], &out[i]));
    plait_run plain = *run;
    plain.inputs = (const plait_tensor *[]){&in[DY], &in[X], run->inputs[W]};
    plain.outputs = (plait_tensor *[]){&out[0], &out[1]};
    PLAIT_TRY(plait_plain_run(&plain));
    for (int32_t i = 0; i < run->n_outputs; i++)
        if (run->requests[i] != PLAIT_SKIP)
            plait_copy(run->outputs[i], &out[i]);
    return PLAIT_OK;
}

/* A deconvolution's post-ops would run on reference code. */
const dnn_operator dnn_convolutions[] = {
    {"Conv",
     DNN_CHANNELS_LAST | DNN_PRODUCT | DNN_POST_OPS,
     {DNN_PRODUCT_ARGUMENTS},
     accepts_convolution,
     pose_convolution},
    {"ConvTranspose",
     DNN_CHANNELS_LAST | DNN_PRODUCT,
     {DNN_PRODUCT_ARGUMENTS},
     accepts_deconvolution,
     pose_deconvolution},
    {"plait.ConvInputGradient",
     DNN_CHANNELS_LAST,
     {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS},
     accepts_convolution,
     pose_convolution,
     .part = {DNN_BACKWARD, {DNNL_ARG_DIFF_SRC}, .source = 2, .weights = 1}},
    {"plait.ConvWeightGradient",
     DNN_CHANNELS_LAST,
     {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC},
     accepts_weight_gradient,
     pose_convolution,
     intercept_weight_gradient,
     .part = {DNN_BACKWARD_WEIGHTS,
              {DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS},
              .source = 1,
              .weights = 2}},
    {0},
};
