/* From floats to levels, and from sums to floats. */
#include "sdk/intmul/kernels.h"
#include "sdk/loop/formulas.h"
#include "sdk/simd/integers.h"

/* Two vectors at a time halve the waiting. A lane of all ones is a NaN. */
static void widen_range(const float *from, int64_t n, float *least, float *most) {
    vec low = vec_splat(*least), high = vec_splat(*most);
    ivec nans = {0};
    for (; n >= 2 * VEC_LANES; n -= 2 * VEC_LANES, from += 2 * VEC_LANES) {
        vec x = vec_load(from), y = vec_load(from + VEC_LANES);
        low = vec_lesser(vec_lesser(x, y), low);
        high = vec_greater(vec_greater(x, y), high);
        nans |= vec_is_nan(x) | vec_is_nan(y);
    }
    *least = vec_fold_min((vec)((ivec)low | nans));
    *most = vec_fold_max((vec)((ivec)high | nans));
    for (int64_t i = 0; i < n; i++) {
        *least = __builtin_isnan(*least) || *least < from[i] ? *least : from[i];
        *most = __builtin_isnan(*most) || *most > from[i] ? *most : from[i];
    }
}

static void quantise(void *to, plait_dtype dtype, const float *from, int64_t n, float scale,
                     int32_t zero_point) {
    int32_t least = dtype == PLAIT_I8 ? INT8_MIN : 0, most = least + UINT8_MAX;
    VEC_EACH(n, ivec_store_bytes(
                    (char *)to + i,
                    vec_nearest_level(vec_get(from, i, count) / scale, zero_point, least, most),
                    count));
}

VEC_INLINE vec rescaled(const plait_rescaling *t, vec single, int64_t i, int count) {
    vec x = vec_from_ints((ivec)vec_get(t->sums, i, count));
    x *= t->scale_stride ? vec_get(t->scales, i, count) : single;
    return t->bias ? x + vec_get(t->bias, i, count) : x;
}

static void rescale(const plait_rescaling *tile) {
    plait_rescaling t = *tile;
    vec single = vec_splat(*t.scales);
    for (float *to = t.to; t.rows > 0; t.rows--, t.sums += t.sums_stride, to += t.to_stride)
        VEC_EACH(t.columns, vec_put(to, i, count, rescaled(&t, single, i, count)));
}

const plait_level_kernels PLAIT_SIMD(plait_level_table) = {
    .widen_range = widen_range, .quantise = quantise, .rescale = rescale};
