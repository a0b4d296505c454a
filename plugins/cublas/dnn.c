#include "plugins/cublas/dnn.h"

#include <limits.h>

struct dnn_functions dnn;

PLAIT_LIBRARY(library, "libcudnn.so." PLAIT_QUOTED(CUDNN_MAJOR), dnn, DNN_FUNCTIONS);

typedef struct dnn_handle {
    struct dnn_handle *next;
    CUstream stream;
    cudnnHandle_t handle;
} dnn_handle;

plait_status dnn_status(cudnnStatus_t status, const char *function) {
    if (status == CUDNN_STATUS_SUCCESS)
        return PLAIT_OK;
    plait_set_error("%s failed: %s", function, dnn.cudnnGetErrorString(status));
    return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ? PLAIT_DECLINED
                                                                       : PLAIT_FAILED;
}

bool dnn_takes(library_state *state, const plait_node *node, const plait_type *image) {
    if (state->uses_cudnn && plait_library_open(&library) != PLAIT_OK) {
        plait_prefix_error("without cuDNN, convolutions and pools run on the CPU");
        host->warn(host->node_graph(node), host->last_error());
        state->uses_cudnn = false;
    }
    const char *obstacle = !state->uses_cudnn              ? "cuDNN is turned off, or not installed"
                           : !plait_is_float(image->dtype) ? "cuDNN takes only floats"
                           : image->rank < 3 || image->rank > 2 + DNN_MOST_AXES
                               ? "cuDNN takes from one to three spatial axes"
                               : NULL;
    if (obstacle)
        host->explain(node, obstacle);
    return !obstacle;
}

/* ---- Handles */

static plait_status find_handle(library_state *state, CUstream stream, cudnnHandle_t *handle) {
    for (const dnn_handle *h = state->dnn_handles; h; h = h->next)
        if (h->stream == stream) {
            *handle = h->handle;
            return PLAIT_OK;
        }
    dnn_handle *added = host->allocate(sizeof *added);
    if (!added || DNN(cudnnCreate, handle) != PLAIT_OK) {
        host->free(added);
        return PLAIT_FAILED;
    }
    *added = (dnn_handle){state->dnn_handles, stream, *handle};
    state->dnn_handles = added;
    return PLAIT_OK;
}

/* The stream is set each time, since a new one may have come by a closed one's address. */
plait_status dnn_handle_for(library_state *state, CUstream stream, cudnnHandle_t *handle) {
    if (!stream)
        return find_handle(state, NULL, handle);
    pthread_mutex_lock(&state->lock);
    plait_status status = find_handle(state, stream, handle);
    pthread_mutex_unlock(&state->lock);
    return status == PLAIT_OK ? DNN(cudnnSetStream, *handle, stream) : status;
}

void dnn_close(library_state *state) {
    for (dnn_handle *h = state->dnn_handles, *next; h; h = next) {
        next = h->next;
        dnn.cudnnDestroy(h->handle);
        host->free(h);
    }
}

/* ---- Descriptors */

plait_status dnn_window_of(const plait_window *window, dnn_window *converted) {
    *converted = (dnn_window){PLAIT_MAX(window->rank, 2), {1}, {0}, {1}, {1}};
    for (int32_t i = 0, to = converted->rank - window->rank; i < window->rank; i++, to++) {
        const plait_window_axis *axis = &window->axes[i];
        if ((axis->kernel | axis->pad_before | axis->stride | axis->dilation) > INT_MAX)
            return PLAIT_FAIL("the window is too large for cuDNN");
        converted->sizes[to] = (int)axis->kernel;
        converted->pads[to] = (int)axis->pad_before;
        converted->strides[to] = (int)axis->stride;
        converted->dilations[to] = (int)axis->dilation;
    }
    return PLAIT_OK;
}

cudnnDataType_t dnn_data_type(plait_dtype dtype) {
    return dtype == PLAIT_F16    ? CUDNN_DATA_HALF
           : dtype == PLAIT_BF16 ? CUDNN_DATA_BFLOAT16
           : dtype == PLAIT_F32  ? CUDNN_DATA_FLOAT
                                 : CUDNN_DATA_DOUBLE;
}

typedef struct {
    int rank, dims[2 + DNN_MOST_AXES], strides[2 + DNN_MOST_AXES];
} dnn_shape;

static plait_status shape_of(const plait_tensor *tensor, dnn_shape *shape) {
    if (plait_tensor_count(tensor) > INT_MAX)
        return PLAIT_FAIL("%s has more elements than cuDNN can count",
                          plait_tensor_text(tensor).text);
    int32_t added = tensor->rank == 3;
    *shape = (dnn_shape){tensor->rank + added, {1, 1, 1}};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        shape->dims[axis < 2 ? axis : axis + added] = (int)tensor->dims[axis];
    for (int axis = shape->rank - 1, stride = 1; axis >= 0; stride *= shape->dims[axis--])
        shape->strides[axis] = stride;
    return PLAIT_OK;
}

plait_status dnn_describe(const plait_tensor *tensor, cudnnTensorDescriptor_t *descriptor) {
    dnn_shape shape;
    PLAIT_TRY(shape_of(tensor, &shape));
    if (!*descriptor)
        PLAIT_TRY(DNN(cudnnCreateTensorDescriptor, descriptor));
    return DNN(cudnnSetTensorNdDescriptor, *descriptor, dnn_data_type(tensor->dtype), shape.rank,
               shape.dims, shape.strides);
}

plait_status dnn_describe_filter(const plait_tensor *tensor, cudnnFilterDescriptor_t *descriptor) {
    dnn_shape shape;
    PLAIT_TRY(shape_of(tensor, &shape));
    if (!*descriptor)
        PLAIT_TRY(DNN(cudnnCreateFilterDescriptor, descriptor));
    return DNN(cudnnSetFilterNdDescriptor, *descriptor, dnn_data_type(tensor->dtype),
               CUDNN_TENSOR_NCHW, shape.rank, shape.dims);
}

plait_status dnn_clear(CUstream stream, const plait_tensor *tensor) {
    size_t bytes = plait_tensor_bytes(tensor);
    return bytes ? CU(cuMemsetD8Async, plait_gpu_address(tensor->data), 0, bytes, stream)
                 : PLAIT_OK;
}
