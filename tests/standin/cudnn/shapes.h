/* A stand-in for cuDNN: convolutions and pools of row-major tensors, forward and backward. */
#ifndef PLAIT_TESTS_STANDIN_CUDNN_SHAPES_H
#define PLAIT_TESTS_STANDIN_CUDNN_SHAPES_H

#include <cudnn.h>

#include "tests/standin/numbers.h"

#define REFUSE(status, ...) (standin_refuse(0, __VA_ARGS__), CUDNN_STATUS_##status)
#define ENTER                                                                                      \
    __attribute__((cleanup(standin_leave))) CUresult entered_ = standin_enter(__func__);           \
    if (entered_)                                                                                  \
    return CUDNN_STATUS_NOT_INITIALIZED

/* With two spatial axes, the first of these three has a size of 1. */
enum { AXES = 3 };

struct cudnnContext {
    CUstream stream;
};

typedef struct cudnnTensorStruct {
    plait_dtype dtype;
    int rank;
    int64_t images, channels, sizes[AXES], pixels;
} shape;

struct cudnnFilterStruct {
    shape shape;
};

typedef struct {
    int rank;
    int64_t sizes[AXES], pads[AXES], strides[AXES], dilations[AXES];
} window;

struct cudnnConvolutionStruct {
    window window; /* without sizes */
    int groups;
    cudnnDataType_t compute;
    cudnnMathType_t math;
};

struct cudnnPoolingStruct {
    window window;
    cudnnPoolingMode_t mode;
    cudnnNanPropagation_t nans;
};

static inline int64_t count_of(const shape *s) {
    return s->images * s->channels * s->pixels;
}

static inline int64_t taps_of(const window *w) {
    return w->sizes[0] * w->sizes[1] * w->sizes[2];
}

/* The CPU's address of a tensor, or NULL after a refusal. */
void *memory_of(const char *name, const shape *s, const void *address);
/* For each pixel of the result, the image's pixel under each tap, or -1 for padding. The caller
 * frees it. */
int64_t *map_taps(const window *w, const shape *image, const shape *result);
cudnnStatus_t enqueue(cudnnHandle_t handle, standin_work work, const void *arguments, size_t bytes);

#endif
