/* One token of plait.DeltaRule in float32, for one head: see delta_rule.c. */
#ifndef PLAIT_OPS_DELTA_FLOATS_H
#define PLAIT_OPS_DELTA_FLOATS_H

#include <stdbool.h>
#include <stdint.h>

#include "sdk/simd/isa.h"

typedef struct {
    int64_t queries, rows, columns;
    bool corrects;
    const float *query, *key, *value, *gate;
    float beta;
    const float *before; /* the state; it may be where `after` is */
    float *after, *output;
} delta_step;

typedef void delta_step_fn(const delta_step *step);
PLAIT_SIMD_DECLARE(delta_step_fn, take_delta_step);

#endif
