/* cuDNN's functions and handles, and what its convolutions and pools have in common. It is used
 * through its descriptor API, on row-major tensors of two or three spatial axes. */
#ifndef PLAIT_CUBLAS_DNN_H
#define PLAIT_CUBLAS_DNN_H

#include <cudnn.h>

#include "plugins/cublas/cublas.h"
#include "sdk/op/window.h"

#define DNN_FUNCTIONS(X)                                                                           \
    X(cudnnConvolutionBackwardBias)                                                                \
    X(cudnnConvolutionBackwardData)                                                                \
    X(cudnnConvolutionBackwardFilter)                                                              \
    X(cudnnConvolutionForward)                                                                     \
    X(cudnnCreate)                                                                                 \
    X(cudnnCreateConvolutionDescriptor)                                                            \
    X(cudnnCreateFilterDescriptor)                                                                 \
    X(cudnnCreatePoolingDescriptor)                                                                \
    X(cudnnCreateTensorDescriptor)                                                                 \
    X(cudnnDestroy)                                                                                \
    X(cudnnDestroyConvolutionDescriptor)                                                           \
    X(cudnnDestroyFilterDescriptor)                                                                \
    X(cudnnDestroyPoolingDescriptor)                                                               \
    X(cudnnDestroyTensorDescriptor)                                                                \
    X(cudnnGetConvolutionBackwardDataWorkspaceSize)                                                \
    X(cudnnGetConvolutionBackwardFilterWorkspaceSize)                                              \
    X(cudnnGetConvolutionForwardWorkspaceSize)                                                     \
    X(cudnnGetErrorString)                                                                         \
    X(cudnnPoolingBackward)                                                                        \
    X(cudnnPoolingForward)                                                                         \
    X(cudnnSetConvolutionGroupCount)                                                               \
    X(cudnnSetConvolutionMathType)                                                                 \
    X(cudnnSetConvolutionNdDescriptor)                                                             \
    X(cudnnSetFilterNdDescriptor)                                                                  \
    X(cudnnSetPoolingNdDescriptor)                                                                 \
    X(cudnnSetStream)                                                                              \
    X(cudnnSetTensorNdDescriptor)

extern struct dnn_functions { DNN_FUNCTIONS(PLAIT_FUNCTION_FIELD) } dnn;

/* What cuDNN does not support is declined, with the error set. */
plait_status dnn_status(cudnnStatus_t status, const char *function);
#define DNN(function, ...) dnn_status(dnn.function(__VA_ARGS__), #function)

/* Whether cuDNN is wanted and installed, and takes images of that type. If not, it explains. */
bool dnn_takes(library_state *state, const plait_node *node, const plait_type *image);
/* The handle for a runner's stream, which only that runner uses. It is made at the first call,
 * which must not be recorded. For questions there is that of the NULL stream, under the lock. */
plait_status dnn_handle_for(library_state *state, CUstream stream, cudnnHandle_t *handle);
void dnn_close(library_state *state);

enum { DNN_MOST_AXES = 3 };

/* A window in cuDNN's terms. One of a single axis has gained an axis before it. */
typedef struct {
    int rank;
    int sizes[DNN_MOST_AXES], pads[DNN_MOST_AXES], strides[DNN_MOST_AXES], dilations[DNN_MOST_AXES];
} dnn_window;

plait_status dnn_window_of(const plait_window *window, dnn_window *converted);
cudnnDataType_t dnn_data_type(plait_dtype dtype);
/* Each makes the descriptor if it is NULL. Only the tensor's dtype and sizes are read. */
plait_status dnn_describe(const plait_tensor *tensor, cudnnTensorDescriptor_t *descriptor);
plait_status dnn_describe_filter(const plait_tensor *tensor, cudnnFilterDescriptor_t *descriptor);

/* Queues the zeroing of a dense tensor. */
plait_status dnn_clear(CUstream stream, const plait_tensor *tensor);

#endif
