/* The passes over a block of scores, compiled for each instruction set. */
#ifndef PLAIT_ATTENTION_SOFTMAX_H
#define PLAIT_ATTENTION_SOFTMAX_H

#include <stdbool.h>
#include <stdint.h>

#include "sdk/simd/isa.h"

/* Some rows of floats. */
typedef struct strip {
    float *at;
    int64_t count, length, stride;
} strip;

/* Up to two blocks that are added to the scores, one after the other. */
typedef struct masks {
    int32_t count;
    const float *at[2];
    int64_t strides[2];
} masks;

/* Masks that add up to this or less rule their score out. */
#define RULED_OUT (-1e38F)

/* Each row of scores has room up to the end of its last vector. */
typedef struct softmax_kernels {
    /* Scales and masks the scores, and finds each row's greatest that is not NaN. */
    void (*mask)(strip scores, float scale, const masks *added, float *tops);
    /* Leaves exp(score - top), with 0 for what is all but 0, and gives 1 over each row's sum. */
    void (*exponentiate)(strip scores, const float *tops, float *factors);
    /* Leaves the softmax itself, down to the least float. */
    void (*normalise)(strip scores, const float *tops);
    /* Takes what exponentiate left, and the gradient of the softmax in rows that lie alike. Leaves
     * the softmax, and the gradient of the scores. */
    void (*differentiate)(strip weights, const float *factors, float *slopes);

    /* Multiplies each row by its factor, and tells whether all results are finite. */
    bool (*rescale)(strip block, const float *factors);
    void (*copy_scaled)(strip to, const float *from, int64_t from_stride, float scale);
    /* The greatest magnitude, or NaN if there is one. */
    float (*largest)(const float *numbers, int64_t count);
    /* Whether the masks rule out these columns in all of so many rows. */
    bool (*rule_out)(const masks *added, int64_t n_rows, int64_t first, int64_t end);
} softmax_kernels;

PLAIT_SIMD_DECLARE(const softmax_kernels, attention_softmax);

#endif
