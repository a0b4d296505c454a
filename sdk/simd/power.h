/* Powers of vectors of floats, with C's special cases. The logarithm and the exponential are taken
 * in doubles, so the error is under one unit in the last place, and a power that a float can hold
 * is exact. */
#ifndef PLAIT_SDK_POWER_H
#define PLAIT_SDK_POWER_H

#include "sdk/simd/math.h"

/* Two registers wide, so no function takes or gives one. */
typedef double vec_doubles __attribute__((vector_size(8 * VEC_LANES)));

#define VEC_WIDEN(x) __builtin_convertvector(x, vec_doubles)

/* For x >= 0, and neither 0^0, 1^infinity nor infinity^0. With x = 2^n m, the logarithm of m is
 * twice the series of atanh((m - 1) / (m + 1)). */
VEC_INLINE vec vec_pow_of_size(vec x, vec y) {
    const uint32_t root_half = 0x3f3504f3;
    const float infinity = __builtin_inff();
    const double ln2 = 0.6931471805599453;
    ivec tiny = x < 0x1p-126F;
    uvec bits = (uvec)vec_select(tiny, x * 0x1p24F, x) - root_half;
    vec n = __builtin_convertvector(((ivec)bits >> 23) - (tiny & 24), vec);
    n = vec_select(x == 0, vec_splat(-infinity), vec_select(x < infinity, n, x));
    vec_doubles m = VEC_WIDEN((vec)((bits & 0x7fffff) + root_half));
    vec_doubles s = (m - 1) / (m + 1), q = s * s, qq = q * q;
    vec_doubles series =
        1 + q * (1. / 3) + qq * (1. / 5 + q * (1. / 7) + qq * (1. / 9 + q * (1. / 11)));
    vec_doubles exponent = VEC_WIDEN(y) * (VEC_WIDEN(n) + s * (2 / ln2) * series);

    const float rounder = 0x1.8p23F + 254;
    vec rough = __builtin_convertvector(exponent, vec), shifted = rough + rounder;
    vec_doubles r = (exponent - VEC_WIDEN(shifted - rounder)) * ln2, rr = r * r;
    vec_doubles high =
        1. / 24 + r * (1. / 120) + rr * (1. / 720 + r * (1. / 5040) + rr * (1. / 40320));
    vec_doubles grown = 1 + r + rr * (0.5 + r * (1. / 6)) + rr * rr * high;
    uvec both = (uvec)shifted, half = both >> 1;
    vec power =
        __builtin_convertvector(grown, vec) * (vec)(half << 23) * (vec)((both - half) << 23);
    return vec_select(vec_abs(rough) < 160, power,
                      vec_select(rough < 0, vec_zero(), rough * infinity));
}

VEC_INLINE vec vec_pow(vec x, vec y) {
    const float infinity = __builtin_inff();
    vec size = vec_abs(x), half = y * 0.5F;
    ivec is_whole = vec_rint(y) == y, is_odd = is_whole & (vec_rint(half) != half);
    vec power = vec_select((y == 0) | (x == 1) | ((size == 1) & is_whole), vec_splat(1),
                           vec_pow_of_size(size, y));
    power = vec_select(is_odd, vec_with_sign(power, x), power);
    return vec_select((x < 0) & (x > -infinity) & ~is_whole, vec_splat(__builtin_nanf("")), power);
}

#endif
