#include "plugins/optim/simd.h"

#include "sdk/simd/vec.h"

VEC_INLINE int lanes_at(int64_t at, int64_t count) {
    return count - at < VEC_LANES ? (int)(count - at) : VEC_LANES;
}

static void sgd(const step *shared, int64_t first, const float *gradient, int64_t count) {
    const step s = *shared;
    for (int64_t i = 0, at = first; i < count; i += VEC_LANES, at += VEC_LANES) {
        int lanes = lanes_at(i, count);
        vec weight = vec_load_lanes(s.old[0] + at, lanes);
        vec direction = vec_load_lanes(gradient + i, lanes) * s.scale;
        if (s.decay != 0)
            direction += weight * s.decay;
        if (s.old[1]) {
            vec velocity = vec_load_lanes(s.old[1] + at, lanes) * s.momentum + direction;
            vec_store_lanes(s.next[1] + at, velocity, lanes);
            direction = s.nesterov ? direction + velocity * s.momentum : velocity;
        }
        vec_store_lanes(s.next[0] + at, weight - direction * s.rate, lanes);
    }
}

static void adamw(const step *shared, int64_t first, const float *gradient, int64_t count) {
    const step s = *shared;
    for (int64_t i = 0, at = first; i < count; i += VEC_LANES, at += VEC_LANES) {
        int lanes = lanes_at(i, count);
        vec g = vec_load_lanes(gradient + i, lanes) * s.scale;
        vec kept = vec_load_lanes(s.old[0] + at, lanes) * s.kept_share;
        vec mean = vec_load_lanes(s.old[1] + at, lanes);
        vec variance = vec_load_lanes(s.old[2] + at, lanes) * s.beta2 + g * s.variance_gain * g;
        mean += (g - mean) * s.mean_gain;
        vec spread = vec_sqrt(variance) / s.variance_root + s.epsilon;
        vec_store_lanes(s.next[0] + at, kept - mean * s.rate / spread, lanes);
        vec_store_lanes(s.next[1] + at, mean, lanes);
        vec_store_lanes(s.next[2] + at, variance, lanes);
    }
}

static double sum_of_squares(const float *x, int64_t count) {
    enum { CHAINS = 4, STRIDE = CHAINS * VEC_LANES };
    vec sums[CHAINS] = {0};
    int64_t at = 0;
    for (; at + STRIDE <= count; at += STRIDE) {
        VEC_UNROLL
        for (int64_t k = 0; k < CHAINS; k++) {
            vec part = vec_load(x + at + k * VEC_LANES);
            sums[k] = vec_fma(part, part, sums[k]);
        }
    }
    for (; at < count; at += VEC_LANES) {
        vec part = vec_load_lanes(x + at, lanes_at(at, count));
        sums[0] = vec_fma(part, part, sums[0]);
    }
    return vec_fold_add(sums[0] + sums[1] + (sums[2] + sums[3]));
}

const optim_loops PLAIT_SIMD(loops) = {sgd, adamw, sum_of_squares};
