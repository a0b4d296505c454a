#include "plugins/mkldnn/operator.h"

#include <float.h>
#include <stdatomic.h>

static const dnn_operator *const tables[] = {dnn_convolutions, dnn_products, dnn_pools,
                                             dnn_softmaxes, dnn_normalizations};

bool dnn_is_dense_float(const plait_type *type) {
    return plait_is_dense_float(type) && type->device <= PLAIT_CPU;
}

static bool has_plain_tensors(const dnn_operator *op, const plait_node *node) {
    for (int32_t i = 0; i < DNN_MAX_INPUTS; i++) {
        const plait_type *type = plait_input_type(node, i);
        bool is_float =
            op->arguments[i] ? op->arguments[i] != DNNL_ARG_WORKSPACE : dnn_is_backward(op);
        if (type && is_float && !dnn_is_dense_float(type))
            return false;
    }
    return (op->part.direction || host->node_output_count(node) == 1) &&
           dnn_is_dense_float(plait_output_type(node, 0));
}

static bool suits(const dnn_operator *op, const plait_node *node) {
    bool is_plain = has_plain_tensors(op, node);
    if (is_plain && op->accepts(node))
        return true;
    host->explain(node, is_plain
                            ? "no primitive of oneDNN's computes it with these attributes and ranks"
                            : "it needs one result, and dense float32 of known ranks on the CPU");
    return false;
}

const dnn_operator *dnn_operator_for(const plait_node *node) {
    for (int32_t i = 0; i < PLAIT_COUNT(tables); i++)
        for (const dnn_operator *op = tables[i]; op->name; op++)
            if (plait_is_op(node, op->name) && suits(op, node))
                return op;
    return NULL;
}

bool dnn_is_image(const plait_node *node) {
    int32_t rank = plait_input_type(node, 0)->rank;
    return rank > 2 && rank <= 2 + DNN_MAX_SPATIAL;
}

bool dnn_has_modest_window(const plait_node *node, const plait_type *weights) {
    static const char *const lists[] = {"strides", "dilations", "pads", "output_padding"};
    for (int32_t i = 0; i < PLAIT_COUNT(lists); i++) {
        plait_ints list = plait_attr_ints(node, lists[i]);
        for (int32_t k = 0; k < list.count; k++)
            if (list.at[k] > DNN_LONGEST_STEP)
                return false;
    }
    plait_ints dilations = plait_attr_ints(node, "dilations");
    for (int32_t axis = 2; weights && axis < weights->rank; axis++) {
        int64_t dilation = axis - 2 < dilations.count ? dilations.at[axis - 2] : 1;
        if (weights->dims[axis] > DNN_MOST_TAPS / dilation)
            return false;
    }
    return true;
}

plait_tensor dnn_row_major(int32_t rank, const int64_t *dims) {
    return plait_tensor_make(PLAIT_F32, rank, dims, NULL);
}

plait_tensor dnn_channels_last(int32_t rank, const int64_t *dims) {
    plait_tensor tensor = dnn_row_major(rank, dims);
    plait_set_order(&tensor, plait_channels_last(rank));
    return tensor;
}

plait_tensor dnn_rows(const plait_tensor *tensor, int32_t axis) {
    return dnn_row_major(2, (int64_t[]){plait_tensor_span(tensor, 0, axis),
                                        plait_tensor_span(tensor, axis, tensor->rank)});
}

void dnn_swap_axes(plait_tensor *tensor, int32_t axis) {
    plait_tensor before = *tensor;
    for (int32_t i = 0; i < 2; i++) {
        tensor->dims[axis + i] = before.dims[axis + 1 - i];
        tensor->strides[axis + i] = before.strides[axis + 1 - i];
    }
}

void dnn_pose_window(dnn_problem *problem, const plait_window *window, const plait_tensor *source,
                     int64_t channels_out) {
    int64_t dims[2 + DNN_MAX_SPATIAL] = {source->dims[0], channels_out};
    for (int32_t i = 0; i < window->rank; i++) {
        const plait_window_axis *axis = &window->axes[i];
        dims[2 + i] = axis->output;
        problem->kernel[i] = axis->kernel;
        problem->strides[i] = axis->stride;
        problem->gaps[i] = axis->kernel > 1 ? axis->dilation - 1 : 0;
        problem->pad_before[i] = axis->pad_before;
        problem->pad_after[i] = axis->pad_after + axis->overhang;
    }
    problem->source = dnn_channels_last(source->rank, source->dims);
    problem->destination = dnn_channels_last(source->rank, dims);
}

enum { SCAN_BLOCK = 1 << 15 };

typedef struct scan {
    const float *data;
    int64_t count;
    float least;
    atomic_bool failed;
} scan;

static void scan_block(void *arg, int64_t block, int32_t worker) {
    scan *s = arg;
    const float *data = s->data + block * SCAN_BLOCK, least = s->least;
    int64_t count = PLAIT_MIN(s->count - block * SCAN_BLOCK, (int64_t)SCAN_BLOCK);
    int32_t inside = 0;
    for (int64_t i = 0; i < count; i++)
        inside += (data[i] >= least) & (data[i] <= FLT_MAX);
    if (inside < count)
        s->failed = true;
}

bool dnn_is_bounded(const plait_tensor *tensor, float least) {
    scan s = {tensor->data, plait_tensor_count(tensor), least};
    host->parallel_for(plait_ceil_div(s.count, SCAN_BLOCK), scan_block, &s);
    return !s.failed;
}
