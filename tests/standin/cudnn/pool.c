/* The stand-in's pools. The result's size is the caller's to choose, and the first maximum wins. */
#include <math.h>
#include <stdlib.h>

#include "tests/standin/cudnn/shapes.h"

typedef struct {
    struct cudnnPoolingStruct pooling;
    shape image, result;
    const void *x, *dy; /* no dy on the way forward */
    void *output;
} pool;

static bool is_max(const pool *p) {
    return p->pooling.mode == CUDNN_POOLING_MAX_DETERMINISTIC;
}

/* What each pixel under the window is worth, and for a maximum which one alone counts. */
static double weigh(const pool *p, const void *x, int64_t plane, const int64_t *under,
                    int64_t *winner) {
    int64_t taps = taps_of(&p->pooling.window), inside = 0;
    double most = 0;
    *winner = -1;
    for (int64_t tap = 0; tap < taps; tap++) {
        if (under[tap] < 0)
            continue;
        double value = plait_load_double(p->image.dtype, x, plane + under[tap]);
        bool is_first_nan = isnan(value) && !isnan(most) && p->pooling.nans == CUDNN_PROPAGATE_NAN;
        if (inside++ == 0 || value > most || is_first_nan) {
            most = value;
            *winner = under[tap];
        }
    }
    return is_max(p)
               ? 1
               : 1.0 / (p->pooling.mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING ? taps
                                                                                       : inside);
}

static void compute(const pool *p, const void *x, const void *dy, const int64_t *map,
                    double *sums) {
    int64_t taps = taps_of(&p->pooling.window);
    for (int64_t i = 0; i < count_of(&p->result); i++) {
        int64_t plane = i / p->result.pixels * p->image.pixels, winner;
        const int64_t *under = map + i % p->result.pixels * taps;
        double weight = weigh(p, x, plane, under, &winner);
        for (int64_t tap = 0; tap < taps; tap++) {
            if (under[tap] < 0 || (is_max(p) && under[tap] != winner))
                continue;
            int64_t pixel = plane + under[tap];
            sums[dy ? pixel : i] +=
                weight * plait_load_double(p->image.dtype, dy ? dy : x, dy ? i : pixel);
        }
    }
}

static CUresult run_pool(const void *arguments) {
    const pool *p = arguments;
    const shape *written = p->dy ? &p->image : &p->result;
    const void *x = memory_of("x", &p->image, p->x);
    const void *dy = p->dy ? memory_of("dy", &p->result, p->dy) : NULL;
    void *output = memory_of("the output", written, p->output);
    if (!x || !output || (p->dy && !dy))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    int64_t *map = map_taps(&p->pooling.window, &p->image, &p->result);
    double *sums = map ? calloc(count_of(written), sizeof *sums) : NULL;
    if (sums)
        compute(p, x, dy, map, sums);
    for (int64_t i = 0; sums && i < count_of(written); i++)
        plait_store_double(written->dtype, output, i, sums[i]);
    free(map);
    free(sums);
    return sums ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static cudnnStatus_t start(cudnnHandle_t handle, const pool *p, const void *alpha,
                           const void *beta) {
    const shape *x = &p->image, *y = &p->result;
    const window *w = &p->pooling.window;
    if (x->dtype != y->dtype || x->rank != y->rank || x->rank != w->rank + 2 ||
        x->images != y->images || x->channels != y->channels)
        return REFUSE(BAD_PARAM, "a pool's tensors do not fit together");
    for (int axis = 0; axis < AXES; axis++)
        if (w->pads[axis] >= w->sizes[axis] ||
            (y->sizes[axis] - 1) * w->strides[axis] - w->pads[axis] >= x->sizes[axis])
            return REFUSE(NOT_SUPPORTED, "a window holds nothing but padding");
    if (p->pooling.mode == CUDNN_POOLING_MAX || x->dtype == PLAIT_BF16 ||
        standin_factor(x->dtype, alpha) != 1 || standin_factor(x->dtype, beta) != 0)
        return REFUSE(NOT_SUPPORTED, "that pool does not repeat, or is not imitated");
    return enqueue(handle, run_pool, p, sizeof *p);
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling,
                                  const void *alpha, cudnnTensorDescriptor_t x_shape, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t y_shape, void *y) {
    ENTER;
    return start(handle, &(pool){*pooling, *x_shape, *y_shape, x, NULL, y}, alpha, beta);
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling,
                                   const void *alpha, cudnnTensorDescriptor_t y_shape,
                                   const void *y, cudnnTensorDescriptor_t dy_shape, const void *dy,
                                   cudnnTensorDescriptor_t x_shape, const void *x, const void *beta,
                                   cudnnTensorDescriptor_t dx_shape, void *dx) {
    ENTER;
    if (memcmp(y_shape, dy_shape, sizeof(shape)) != 0 ||
        memcmp(x_shape, dx_shape, sizeof(shape)) != 0 || !dy || !memory_of("y", y_shape, y))
        return REFUSE(BAD_PARAM, "a gradient does not lie as its tensor does");
    return start(handle, &(pool){*pooling, *x_shape, *y_shape, x, dy, dx}, alpha, beta);
}
