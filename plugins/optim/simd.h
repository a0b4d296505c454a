/* The optim plugin's inner loops, for each instruction set. */
#ifndef PLAIT_OPTIM_SIMD_H
#define PLAIT_OPTIM_SIMD_H

#include <stdbool.h>
#include <stdint.h>

#include "sdk/simd/isa.h"

/* One step's arrays and numbers. Array 0 is the weight, and the others are the states. */
typedef struct step {
    const float *old[3];
    float *next[3];
    float scale, rate; /* for AdamW, `rate` has the mean's bias correction */
    union {
        struct {
            float momentum, decay;
            bool nesterov;
        };
        struct {
            float mean_gain, beta2, variance_gain, variance_root, epsilon, kept_share;
        };
    };
} step;

/* Updates `count` elements from `first`, rounding just as the operator's expansion does. */
typedef void step_fn(const step *s, int64_t first, const float *gradient, int64_t count);

typedef struct optim_loops {
    step_fn *sgd, *adamw;
    double (*sum_of_squares)(const float *x, int64_t count);
} optim_loops;

PLAIT_SIMD_DECLARE(const optim_loops, loops);

#endif
