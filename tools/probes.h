/* The loops that peak.c times, in each instruction set. Each returns a number that depends on all
 * of its work, so that the compiler drops none. */
#ifndef PLAIT_TOOLS_PROBES_H
#define PLAIT_TOOLS_PROBES_H

#include <stddef.h>

#include "sdk/simd/isa.h"

typedef struct plait_probes {
    int flops_per_step;
    float (*multiply_add)(float factor, int steps);
    float (*read)(const float *data, size_t count);
} plait_probes;

PLAIT_SIMD_DECLARE(const plait_probes, plait_probes);

#endif
