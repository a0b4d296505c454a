/* MatMul and Gemm. A product with a weight is posed as a 1x1 convolution over one row of pixels,
 * which packs the weight, and is much the faster for it. */
#include "plugins/mkldnn/operator.h"

/* oneDNN adds the bias before any post-op, so alpha can scale only a product that has none. */
static bool accepts_product(const plait_node *node) {
    bool adds_scaled = host->node_input(node, 2) && (plait_attr_float(node, "alpha") != 1 ||
                                                     plait_attr_float(node, "beta") != 1);
    return !adds_scaled && plait_input_type(node, 0)->rank >= 2 &&
           plait_input_type(node, 1)->rank >= 2;
}

static bool accepts_product_with_weight(const plait_node *node) {
    return accepts_product(node) && plait_is_weight(host->node_input(node, 1)) &&
           plait_input_type(node, 1)->rank == 2 && !plait_attr_int(node, "transA");
}

static void pose_as_convolution(const plait_node *node, const plait_tensor *source,
                                const plait_tensor *weights, dnn_problem *problem) {
    problem->kind = DNN_CONVOLUTION;
    problem->weights = dnn_row_major(3, (int64_t[]){weights->dims[0], weights->dims[1], 1});
    if (!plait_attr_int(node, "transB"))
        dnn_swap_axes(&problem->weights, 0);
    int64_t rows = plait_tensor_span(source, 0, source->rank - 1);
    problem->source = dnn_channels_last(3, (int64_t[]){1, problem->weights.dims[1], rows});
    problem->destination = dnn_channels_last(3, (int64_t[]){1, problem->weights.dims[0], rows});
    problem->strides[0] = 1;
}

/* Matrices with axes in front up to `rank`. oneDNN heeds the stride of an axis of size 1, so that
 * gets one which it takes for dense. */
static plait_tensor matrices(const plait_tensor *given, int32_t rank, bool transposed) {
    plait_tensor tensor = {.size = sizeof tensor, .dtype = PLAIT_F32, .rank = rank};
    int64_t extent = 1;
    for (int32_t axis = rank - 1, from = given->rank - 1; axis >= 0; axis--, from--) {
        tensor.dims[axis] = from >= 0 ? given->dims[from] : 1;
        tensor.strides[axis] = tensor.dims[axis] > 1 ? given->strides[from] : extent;
        extent = PLAIT_MAX(extent, tensor.dims[axis] * tensor.strides[axis]);
    }
    if (transposed)
        dnn_swap_axes(&tensor, rank - 2);
    return tensor;
}

static void pose_matmul(const plait_node *node, const plait_tensor *source,
                        const plait_tensor *weights, dnn_problem *problem) {
    int32_t rank = PLAIT_MAX(source->rank, weights->rank);
    problem->kind = DNN_MATMUL;
    problem->source = matrices(source, rank, plait_attr_int(node, "transA"));
    problem->weights = matrices(weights, rank, plait_attr_int(node, "transB"));
    int64_t dims[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < rank - 2; axis++)
        dims[axis] = PLAIT_MAX(problem->source.dims[axis], problem->weights.dims[axis]);
    dims[rank - 2] = problem->source.dims[rank - 2];
    dims[rank - 1] = problem->weights.dims[rank - 1];
    problem->destination = dnn_row_major(rank, dims);
}

enum { PACKED = DNN_PRODUCT | DNN_POST_OPS, UNPACKED = PACKED | DNN_STRIDED };

const dnn_operator dnn_products[] = {
    {"MatMul", PACKED, {DNN_PRODUCT_ARGUMENTS}, accepts_product_with_weight, pose_as_convolution},
    {"Gemm", PACKED, {DNN_PRODUCT_ARGUMENTS}, accepts_product_with_weight, pose_as_convolution},
    {"MatMul", UNPACKED, {DNN_PRODUCT_ARGUMENTS}, accepts_product, pose_matmul},
    {"Gemm", UNPACKED, {DNN_PRODUCT_ARGUMENTS}, accepts_product, pose_matmul},
    {0},
};
