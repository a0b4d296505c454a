#include "tools/probes.h"

#include "sdk/simd/vec.h"

/* Enough to hide the latency of every multiply-add unit, and few enough for the registers. */
enum { CHAINS = VEC_REGISTERS * 3 / 4 };

VEC_INLINE float total(const vec *sums) {
    vec sum = vec_zero();
    VEC_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sum += sums[i];
    return vec_fold_add(sum);
}

static float multiply_add(float factor, int steps) {
    vec factors = vec_splat(factor);
    vec sums[CHAINS];
    VEC_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = factors + (float)i;
    for (int step = 0; step < steps; step++) {
        VEC_UNROLL
        for (int i = 0; i < CHAINS; i++)
            sums[i] = vec_fma(sums[i], factors, factors);
    }
    return total(sums);
}

static float read_all(const float *data, size_t count) {
    vec sums[CHAINS] = {0};
    for (size_t at = 0; at + CHAINS * VEC_LANES <= count; at += CHAINS * VEC_LANES) {
        VEC_UNROLL
        for (int i = 0; i < CHAINS; i++)
            sums[i] += vec_load(data + at + i * VEC_LANES);
    }
    return total(sums);
}

const plait_probes PLAIT_SIMD(plait_probes) = {2 * CHAINS * VEC_LANES, multiply_add, read_all};
