/* The stand-in's handles and descriptors. */
#include <limits.h>
#include <stdlib.h>

#include "tests/standin/cudnn/shapes.h"

#define CREATE_AND_DESTROY(kind)                                                                   \
    cudnnStatus_t cudnnCreate##kind##Descriptor(cudnn##kind##Descriptor_t *made) {                 \
        *made = calloc(1, sizeof **made);                                                          \
        return *made ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR;                         \
    }                                                                                              \
    cudnnStatus_t cudnnDestroy##kind##Descriptor(cudnn##kind##Descriptor_t made) {                 \
        free(made);                                                                                \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }

CREATE_AND_DESTROY(Tensor)
CREATE_AND_DESTROY(Filter)
CREATE_AND_DESTROY(Convolution)
CREATE_AND_DESTROY(Pooling)

const char *cudnnGetErrorString(cudnnStatus_t status) {
    return "refused by the stand-in";
}

/* ---- Handles */

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    ENTER;
    *handle = standin_forbid_in_capture(__func__) ? NULL : calloc(1, sizeof **handle);
    return *handle ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    ENTER;
    free(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    ENTER;
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t enqueue(cudnnHandle_t handle, standin_work work, const void *arguments,
                      size_t bytes) {
    return standin_enqueue(handle->stream, work, arguments, bytes) ? CUDNN_STATUS_EXECUTION_FAILED
                                                                   : CUDNN_STATUS_SUCCESS;
}

/* ---- Tensors and filters */

/* Leaves `otherwise` for an axis that is not given, and says whether all are at least `least`. */
static bool read_axes(int64_t *to, int rank, const int *from, int otherwise, int least) {
    bool fit = rank == 2 || rank == 3;
    for (int axis = 0; fit && axis < AXES; axis++)
        fit = (to[axis] = from && axis >= AXES - rank ? from[axis - (AXES - rank)] : otherwise) >=
              least;
    return fit;
}

static cudnnStatus_t set_shape(shape *s, cudnnDataType_t type, int rank, const int *dims) {
    s->dtype = type == CUDNN_DATA_HALF       ? PLAIT_F16
               : type == CUDNN_DATA_BFLOAT16 ? PLAIT_BF16
               : type == CUDNN_DATA_FLOAT    ? PLAIT_F32
               : type == CUDNN_DATA_DOUBLE   ? PLAIT_F64
                                             : PLAIT_DTYPE_UNKNOWN;
    if (!s->dtype || !read_axes(s->sizes, rank - 2, dims + 2, 1, 1) || dims[0] < 1 || dims[1] < 1)
        return REFUSE(BAD_PARAM, "a tensor needs floats, 4 or 5 axes, and elements");
    s->rank = rank;
    s->images = dims[0];
    s->channels = dims[1];
    s->pixels = s->sizes[0] * s->sizes[1] * s->sizes[2];
    return count_of(s) > INT_MAX ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type,
                                         int rank, const int dims[], const int strides[]) {
    for (int axis = 0; axis < rank; axis++)
        if (strides[axis] != (axis + 1 < rank ? strides[axis + 1] * dims[axis + 1] : 1))
            return REFUSE(NOT_SUPPORTED, "only row-major tensors are imitated");
    return set_shape(tensor, type, rank, dims);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int dims[]) {
    if (format != CUDNN_TENSOR_NCHW)
        return REFUSE(NOT_SUPPORTED, "only row-major filters are imitated");
    return set_shape(&filter->shape, type, rank, dims);
}

void *memory_of(const char *name, const shape *s, const void *address) {
    size_t item = plait_dtype_bytes(s->dtype);
    return standin_operand(name, address, count_of(s) * item, item);
}

/* ---- Windows */

static cudnnStatus_t set_window(window *w, int rank, const int *sizes, const int *pads,
                                const int *strides, const int *dilations) {
    w->rank = rank;
    if (read_axes(w->sizes, rank, sizes, 1, 1) && read_axes(w->pads, rank, pads, 0, 0) &&
        read_axes(w->strides, rank, strides, 1, 1) &&
        read_axes(w->dilations, rank, dilations, 1, 1))
        return CUDNN_STATUS_SUCCESS;
    return REFUSE(BAD_PARAM, "a window needs 2 or 3 axes, and no negative padding");
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t c, int rank,
                                              const int pads[], const int strides[],
                                              const int dilations[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
    if (mode != CUDNN_CROSS_CORRELATION)
        return REFUSE(NOT_SUPPORTED, "a flipped filter is not imitated");
    c->compute = compute;
    c->groups = PLAIT_MAX(c->groups, 1);
    return set_window(&c->window, rank, NULL, pads, strides, dilations);
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t c, int groups) {
    c->groups = groups;
    return groups > 0 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t c, cudnnMathType_t math) {
    c->math = math;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t p, const cudnnPoolingMode_t mode,
                                          const cudnnNanPropagation_t nans, int rank,
                                          const int sizes[], const int pads[],
                                          const int strides[]) {
    p->mode = mode;
    p->nans = nans;
    return set_window(&p->window, rank, sizes, pads, strides, NULL);
}

static int64_t pixel_under(const window *w, const shape *image, const shape *result, int64_t pixel,
                           int64_t tap) {
    int64_t under = 0, stride = 1;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        int64_t at = pixel % result->sizes[axis] * w->strides[axis] +
                     tap % w->sizes[axis] * w->dilations[axis] - w->pads[axis];
        if (at < 0 || at >= image->sizes[axis])
            return -1;
        under += at * stride;
        stride *= image->sizes[axis];
        pixel /= result->sizes[axis];
        tap /= w->sizes[axis];
    }
    return under;
}

int64_t *map_taps(const window *w, const shape *image, const shape *result) {
    int64_t taps = taps_of(w);
    int64_t *map = calloc(result->pixels * taps, sizeof *map);
    for (int64_t i = 0; map && i < result->pixels * taps; i++)
        map[i] = pixel_under(w, image, result, i / taps, i % taps);
    return map;
}
