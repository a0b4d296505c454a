/* The stand-in's convolutions. It has only the algorithms that repeat bit for bit and multiply
 * directly. As in cuDNN, float32 means TF32 unless the caller says otherwise. It has no bfloat16 on
 * three spatial axes, so that callers meet something that is not supported. */
#include <stdlib.h>

#include "tests/standin/cudnn/shapes.h"

enum { IMAGE, FILTER, RESULT, ROLES };

typedef struct {
    int computes;
    struct cudnnConvolutionStruct convolution;
    shape shapes[ROLES];
    const void *data[ROLES];
    void *workspace;
    size_t workspace_bytes;
    double alpha, beta;
} layer;

static bool fits(const layer *l) {
    const shape *x = &l->shapes[IMAGE], *w = &l->shapes[FILTER], *y = &l->shapes[RESULT];
    const window *v = &l->convolution.window;
    bool fit =
        x->dtype == w->dtype && x->dtype == y->dtype && x->rank == v->rank + 2 &&
        x->rank == w->rank && x->rank == y->rank && x->images == y->images &&
        x->channels == w->channels * l->convolution.groups && y->channels == w->images &&
        y->channels % l->convolution.groups == 0 &&
        l->convolution.compute == (x->dtype == PLAIT_F64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t room =
            x->sizes[axis] + 2 * v->pads[axis] - (w->sizes[axis] - 1) * v->dilations[axis] - 1;
        fit = fit && room >= 0 && y->sizes[axis] == room / v->strides[axis] + 1;
    }
    return fit;
}

static cudnnStatus_t describe(layer *l, int computes, int algorithm, const shape *x,
                              cudnnFilterDescriptor_t w, const shape *y,
                              cudnnConvolutionDescriptor_t convolution) {
    *l = (layer){computes, *convolution, {*x, w->shape, *y}};
    memcpy(l->convolution.window.sizes, w->shape.sizes, sizeof w->shape.sizes);
    if (!fits(l))
        return REFUSE(BAD_PARAM, "a convolution's tensors do not fit together");
    /* Each direction's algorithm 1 takes workspace, and the forward one's 0 takes none. */
    if (algorithm != 1 && (computes != RESULT || algorithm != 0))
        return REFUSE(NOT_SUPPORTED, "algorithm %d is inexact, or does not repeat", algorithm);
    l->workspace_bytes = algorithm * 1000;
    return x->dtype == PLAIT_BF16 && x->rank == 5 ? CUDNN_STATUS_NOT_SUPPORTED
                                                  : CUDNN_STATUS_SUCCESS;
}

/* ---- Computing */

/* One channel of the image, of the filter and of the result. Padding is multiplied as zeros. */
static void relate_planes(const layer *l, const int64_t *map, double *x, double *w, double *y) {
    int64_t taps = l->shapes[FILTER].pixels;
    for (int64_t pixel = 0; pixel < l->shapes[RESULT].pixels; pixel++)
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t under = *map++;
            if (l->computes == RESULT)
                y[pixel] += (under < 0 ? 0 : x[under]) * w[tap];
            else if (l->computes == FILTER)
                w[tap] += (under < 0 ? 0 : x[under]) * y[pixel];
            else if (under >= 0)
                x[under] += w[tap] * y[pixel];
        }
}

static void relate(const layer *l, const int64_t *map, double *const *numbers) {
    const shape *x = &l->shapes[IMAGE], *w = &l->shapes[FILTER], *y = &l->shapes[RESULT];
    for (int64_t plane = 0; plane < y->images * y->channels; plane++) {
        int64_t image = plane / y->channels, k = plane % y->channels;
        int64_t first =
            image * x->channels + k / (y->channels / l->convolution.groups) * w->channels;
        for (int64_t c = 0; c < w->channels; c++)
            relate_planes(l, map, numbers[IMAGE] + (first + c) * x->pixels,
                          numbers[FILTER] + (k * w->channels + c) * w->pixels,
                          numbers[RESULT] + plane * y->pixels);
    }
}

static bool resolve(const layer *l, void **memory) {
    static const char *const names[] = {"the image", "the filter", "the result"};
    for (int role = 0; role < ROLES; role++)
        if (!(memory[role] = memory_of(names[role], &l->shapes[role], l->data[role])))
            return false;
    return true;
}

static void compute(const layer *l, void *const *memory, const int64_t *map, double *room) {
    plait_dtype dtype = l->shapes[IMAGE].dtype;
    double *numbers[ROLES];
    for (int role = 0; role < ROLES; room += count_of(&l->shapes[role++])) {
        numbers[role] = room;
        for (int64_t i = 0; role != l->computes && i < count_of(&l->shapes[role]); i++)
            room[i] = standin_load(dtype, l->convolution.math != CUDNN_FMA_MATH, memory[role], i);
    }
    relate(l, map, numbers);
    void *output = memory[l->computes];
    for (int64_t i = 0; i < count_of(&l->shapes[l->computes]); i++)
        plait_store_double(dtype, output, i,
                           l->alpha * numbers[l->computes][i] +
                               standin_kept(dtype, l->beta, output, i));
}

static CUresult convolve(const void *arguments) {
    const layer *l = arguments;
    const shape *s = l->shapes;
    void *memory[ROLES];
    if (!resolve(l, memory) || !standin_use_workspace(l->workspace, l->workspace_bytes))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    int64_t *map = map_taps(&l->convolution.window, &s[IMAGE], &s[RESULT]);
    double *room =
        calloc(count_of(&s[IMAGE]) + count_of(&s[FILTER]) + count_of(&s[RESULT]), sizeof *room);
    if (map && room)
        compute(l, memory, map, room);
    free(map);
    free(room);
    return map && room ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* ---- The API */

static cudnnStatus_t answer(cudnnStatus_t described, const layer *l, size_t *bytes) {
    *bytes = l->workspace_bytes;
    return described;
}

static cudnnStatus_t start(cudnnHandle_t handle, layer *l, const void *const *data,
                           const void *alpha, const void *beta, void *workspace,
                           size_t workspace_bytes) {
    memcpy(l->data, data, sizeof l->data);
    l->workspace = workspace;
    l->alpha = standin_factor(l->shapes[IMAGE].dtype, alpha);
    l->beta = standin_factor(l->shapes[IMAGE].dtype, beta);
    if (workspace_bytes < l->workspace_bytes || !resolve(l, (void *[ROLES]){NULL}))
        return REFUSE(BAD_PARAM, "a convolution lacks memory");
    return enqueue(handle, convolve, l, sizeof *l);
}

cudnnStatus_t
cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                        cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t c,
                                        cudnnTensorDescriptor_t y,
                                        cudnnConvolutionFwdAlgo_t algorithm, size_t *bytes) {
    ENTER;
    layer l;
    return answer(describe(&l, RESULT, algorithm, x, w, y, c), &l, bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t c, cudnnTensorDescriptor_t x,
    cudnnConvolutionBwdDataAlgo_t algorithm, size_t *bytes) {
    ENTER;
    layer l;
    return answer(describe(&l, IMAGE, algorithm, x, w, y, c), &l, bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t c, cudnnFilterDescriptor_t w,
    cudnnConvolutionBwdFilterAlgo_t algorithm, size_t *bytes) {
    ENTER;
    layer l;
    return answer(describe(&l, FILTER, algorithm, x, w, y, c), &l, bytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x_shape, const void *x,
                                      cudnnFilterDescriptor_t w_shape, const void *w,
                                      cudnnConvolutionDescriptor_t c,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t bytes, const void *beta,
                                      cudnnTensorDescriptor_t y_shape, void *y) {
    ENTER;
    layer l;
    cudnnStatus_t status = describe(&l, RESULT, algorithm, x_shape, w_shape, y_shape, c);
    return status ? status
                  : start(handle, &l, (const void *[]){x, w, y}, alpha, beta, workspace, bytes);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t w_shape, const void *w,
                                           cudnnTensorDescriptor_t y_shape, const void *dy,
                                           cudnnConvolutionDescriptor_t c,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t bytes, const void *beta,
                                           cudnnTensorDescriptor_t x_shape, void *dx) {
    ENTER;
    layer l;
    cudnnStatus_t status = describe(&l, IMAGE, algorithm, x_shape, w_shape, y_shape, c);
    return status ? status
                  : start(handle, &l, (const void *[]){dx, w, dy}, alpha, beta, workspace, bytes);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t x_shape, const void *x,
                                             cudnnTensorDescriptor_t y_shape, const void *dy,
                                             cudnnConvolutionDescriptor_t c,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                             void *workspace, size_t bytes, const void *beta,
                                             cudnnFilterDescriptor_t w_shape, void *dw) {
    ENTER;
    layer l;
    cudnnStatus_t status = describe(&l, FILTER, algorithm, x_shape, w_shape, y_shape, c);
    return status ? status
                  : start(handle, &l, (const void *[]){x, dw, dy}, alpha, beta, workspace, bytes);
}

/* The sums take the filter's role. */
static CUresult sum_channels(const void *arguments) {
    const layer *l = arguments;
    const shape *y = &l->shapes[RESULT];
    const void *dy = memory_of("dy", y, l->data[RESULT]);
    void *db = memory_of("db", &l->shapes[FILTER], l->data[FILTER]);
    for (int64_t c = 0; dy && db && c < y->channels; c++) {
        double sum = 0;
        for (int64_t i = 0; i < y->images * y->pixels; i++)
            sum += plait_load_double(y->dtype, dy,
                                     (i / y->pixels * y->channels + c) * y->pixels + i % y->pixels);
        plait_store_double(y->dtype, db, c,
                           l->alpha * sum + standin_kept(y->dtype, l->beta, db, c));
    }
    return dy && db ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS;
}

cudnnStatus_t cudnnConvolutionBackwardBias(cudnnHandle_t handle, const void *alpha,
                                           cudnnTensorDescriptor_t y, const void *dy,
                                           const void *beta, cudnnTensorDescriptor_t b, void *db) {
    ENTER;
    if (b->dtype != y->dtype || b->rank != y->rank || b->channels != y->channels ||
        count_of(b) != b->channels)
        return REFUSE(BAD_PARAM, "a bias needs one element for each channel");
    layer l = {.shapes = {[FILTER] = *b, *y},
               .data = {[FILTER] = db, dy},
               .alpha = standin_factor(y->dtype, alpha),
               .beta = standin_factor(y->dtype, beta)};
    return enqueue(handle, sum_channels, &l, sizeof l);
}
