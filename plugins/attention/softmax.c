#include "plugins/attention/softmax.h"

#include <float.h>
#include <math.h>

#include "sdk/simd/math.h"

/* exp of less than this counts as 0, so that no denormal reaches the second product. */
#define NEGLIGIBLE (-80.0F)

enum { UNROLLED = 4 };

VEC_INLINE int lanes_left(int64_t at, int64_t end) {
    return end - at < VEC_LANES ? (int)(end - at) : VEC_LANES;
}

VEC_INLINE vec plus_masks(vec x, const masks *added, int n_masks, int64_t row, int64_t column,
                          int lanes) {
    VEC_UNROLL
    for (int i = 0; i < n_masks; i++)
        x += vec_load_lanes(added->at[i] + row * added->strides[i] + column, lanes);
    return x;
}

/* ---- The softmax */

/* The lanes past the row's end become -inf, so later passes can take whole vectors. */
VEC_INLINE void mask_rows(strip scores, float scale, masks added, int n_masks, bool changes,
                          float *tops) {
    for (int64_t r = 0; r < scores.count; r++) {
        float *row = scores.at + r * scores.stride;
        vec top[2] = {vec_splat(-INFINITY), vec_splat(-INFINITY)};
        int64_t j = 0;
        for (; j + 2 * VEC_LANES <= scores.length; j += 2 * VEC_LANES) {
            VEC_UNROLL
            for (int v = 0; v < 2; v++) {
                vec x = vec_load(row + j + v * VEC_LANES);
                if (changes) {
                    x = plus_masks(x * scale, &added, n_masks, r, j + v * VEC_LANES, VEC_LANES);
                    vec_store(row + j + v * VEC_LANES, x);
                }
                top[v] = vec_greater(x, top[v]);
            }
        }
        for (; j < scores.length; j += VEC_LANES) {
            int lanes = lanes_left(j, scores.length);
            vec x = plus_masks(vec_load(row + j) * scale, &added, n_masks, r, j, lanes);
            x = vec_select(vec_first(lanes), x, vec_splat(-INFINITY));
            vec_store(row + j, x);
            top[0] = vec_greater(x, top[0]);
        }
        tops[r] = vec_fold_max(vec_greater(top[0], top[1]));
    }
}

static void mask(strip scores, float scale, const masks *added, float *tops) {
    if (added->count == 2)
        mask_rows(scores, scale, *added, 2, true, tops);
    else if (added->count == 1)
        mask_rows(scores, scale, *added, 1, true, tops);
    else if (scale != 1)
        mask_rows(scores, scale, *added, 0, true, tops);
    else
        mask_rows(scores, 1, *added, 0, false, tops);
}

/* exp for x <= 0 or NaN. ln 2 in one part is enough: its error grows only as the weight fades. */
VEC_INLINE vec weight_of(vec x) {
    const float rounder = 0x1.8p23F + 127;
    vec shifted = vec_fma(x, vec_splat(1.44269504F), vec_splat(rounder));
    vec rest = vec_fma(shifted - rounder, vec_splat(-0.693147181F), x);
    vec power = (vec)((uvec)shifted << 23);
    return (vec)((ivec)(vec_exp_of_rest(rest) * power) & ~(x < NEGLIGIBLE));
}

/* Gives the sum of so many vectors of weights. */
VEC_INLINE vec weigh(float *scores, int vectors, vec top) {
    vec weights[UNROLLED];
    VEC_UNROLL
    for (int v = 0; v < vectors; v++)
        weights[v] = weight_of(vec_load(scores + v * VEC_LANES) - top);
    vec sum = weights[0];
    VEC_UNROLL
    for (int v = 0; v < vectors; v++) {
        vec_store(scores + v * VEC_LANES, weights[v]);
        sum = v == 0 ? sum : sum + weights[v];
    }
    return sum;
}

static void exponentiate(strip scores, const float *tops, float *factors) {
    for (int64_t r = 0; r < scores.count; r++) {
        float *row = scores.at + r * scores.stride;
        vec top = vec_splat(tops[r]);
        vec sum = vec_zero();
        int64_t j = 0;
        for (; j + UNROLLED * VEC_LANES <= scores.length; j += UNROLLED * VEC_LANES)
            sum += weigh(row + j, UNROLLED, top);
        for (; j < scores.length; j += VEC_LANES)
            sum += weigh(row + j, 1, top);
        factors[r] = 1 / vec_fold_add(sum);
    }
}

static void normalise(strip scores, const float *tops) {
    for (int64_t r = 0; r < scores.count; r++) {
        float *row = scores.at + r * scores.stride;
        vec sum = vec_zero();
        for (int64_t j = 0; j < scores.length; j += VEC_LANES) {
            vec_store(row + j, vec_exp(vec_load(row + j) - tops[r]));
            sum += vec_load(row + j);
        }
        float total = vec_fold_add(sum);
        for (int64_t j = 0; j < scores.length; j += VEC_LANES)
            vec_store(row + j, vec_load(row + j) / total);
    }
}

/* A slope too small for a normal float counts as 0, as such a weight does. */
static void differentiate(strip weights, const float *factors, float *slopes) {
    int64_t whole = weights.length - weights.length % VEC_LANES;
    for (int64_t r = 0; r < weights.count; r++) {
        float *row = weights.at + r * weights.stride;
        float *slope = slopes + r * weights.stride;
        if (whole < weights.length)
            vec_store(slope + whole, vec_load_part(slope + whole, (int)(weights.length - whole)));
        vec sums[2] = {vec_zero(), vec_zero()};
        for (int64_t j = 0; j < weights.length; j += VEC_LANES) {
            vec sum = vec_fma(vec_load(row + j), vec_load(slope + j), sums[0]);
            sums[0] = sums[1];
            sums[1] = sum;
        }
        float factor = factors[r];
        float mean = vec_fold_add(sums[0] + sums[1]) * factor;
        for (int64_t j = 0; j < weights.length; j += VEC_LANES) {
            vec weight = vec_load(row + j) * factor;
            vec x = (vec_load(slope + j) - mean) * weight;
            vec_store(row + j, weight);
            vec_store(slope + j, (vec)((ivec)x & ~(vec_abs(x) < FLT_MIN)));
        }
    }
}

/* ---- Around it */

/* Times 0, a finite number gives 0, and any other NaN. */
static bool rescale(strip block, const float *factors) {
    ivec strays = {0};
    for (int64_t r = 0; r < block.count; r++) {
        float *row = block.at + r * block.stride;
        vec factor = vec_splat(factors[r]);
        for (int64_t j = 0; j < block.length; j += VEC_LANES) {
            int lanes = lanes_left(j, block.length);
            vec x = vec_load_lanes(row + j, lanes) * factor;
            vec_store_lanes(row + j, x, lanes);
            strays |= vec_is_nan(x * 0);
        }
    }
    return vec_fold_add((vec)strays) == 0;
}

static void copy_scaled(strip to, const float *from, int64_t from_stride, float scale) {
    for (int64_t r = 0; r < to.count; r++)
        for (int64_t j = 0; j < to.length; j += VEC_LANES) {
            int lanes = lanes_left(j, to.length);
            vec_store_lanes(to.at + r * to.stride + j,
                            vec_load_lanes(from + r * from_stride + j, lanes) * scale, lanes);
        }
}

static float largest(const float *numbers, int64_t count) {
    vec top = vec_zero();
    ivec nans = {0};
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        vec x = vec_abs(vec_load_lanes(numbers + i, lanes_left(i, count)));
        top = vec_greater(x, top);
        nans |= vec_is_nan(x);
    }
    return vec_fold_max((vec)((ivec)top | nans));
}

/* The last row goes first: under a causal mask it is the one that says no. */
static bool rule_out(const masks *added, int64_t n_rows, int64_t first, int64_t end) {
    ivec open = {0};
    for (int64_t r = n_rows - 1; r >= 0; r--) {
        for (int64_t j = first; j < end; j += VEC_LANES) {
            int lanes = lanes_left(j, end);
            vec sum = added->count == 1 ? plus_masks(vec_zero(), added, 1, r, j, lanes)
                                        : plus_masks(vec_zero(), added, 2, r, j, lanes);
            open |= ~(sum <= RULED_OUT) & vec_first(lanes);
        }
        if ((r == n_rows - 1 || r == 0) && vec_fold_add((vec)open) != 0)
            return false;
    }
    return true;
}

const softmax_kernels PLAIT_SIMD(attention_softmax) = {
    .mask = mask,
    .exponentiate = exponentiate,
    .normalise = normalise,
    .differentiate = differentiate,
    .rescale = rescale,
    .copy_scaled = copy_scaled,
    .largest = largest,
    .rule_out = rule_out,
};
