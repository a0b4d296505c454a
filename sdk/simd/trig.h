/* The sine, the cosine and the arc tangent on vectors of floats, within 4 units in the last place
 * for arguments of any size. A lane's result depends on no other lane. */
#ifndef PLAIT_SDK_TRIG_H
#define PLAIT_SDK_TRIG_H

#include "sdk/simd/math.h"

/* An angle as n pi + rest, where the rest is at most a right angle. The sign bit of `flip` says
 * whether n is odd. */
typedef struct vec_angle {
    vec rest;
    uvec flip;
} vec_angle;

/* Up to here, n and n - 1/2 have 11 bits. */
#define VEC_NEAR_ANGLE 3000.0F

/* 64 bits of 1 / pi, of which bit 64 is the first after the point. */
VEC_INLINE uint64_t vec_bits_of_inverse_pi(uint32_t first) {
    static const uint64_t words[] = {0, 0x517cc1b727220a94, 0xfe13abe8fa9a6ee0, 0x6db14acc9e21c820,
                                     0xff28b1d5ef5de2b0};
    return words[first / 64] << first % 64 | words[first / 64 + 1] >> 1 >> (63 - first % 64);
}

/* After Payne and Hanek: only those bits of 1 / pi count that the exponent brings near the point.
 * `turns` is the angle's share of a whole turn, in units of 2^-64. */
static __attribute__((noinline, unused)) vec_angle vec_far_angles(vec_angle angle, vec size,
                                                                  uint64_t right_angles) {
    for (int lane = 0; lane < VEC_LANES; lane++) {
        if (!(size[lane] > VEC_NEAR_ANGLE))
            continue;
        uint32_t bits = ((uvec)size)[lane];
        uint64_t digits = (bits & 0x7fffff) | 0x800000;
        uint32_t first = (bits >> 23) - 150 + 63;
        uint64_t turns = digits * vec_bits_of_inverse_pi(first) + (right_angles << 62) +
                         (digits * (vec_bits_of_inverse_pi(first + 64) >> 32) >> 32);
        double rest = (double)(int64_t)(turns << 1) * (3.141592653589793 * 0x1p-64);
        angle.rest[lane] = size[lane] < __builtin_inff() ? (float)rest : __builtin_nanf("");
        angle.flip[lane] = (uint32_t)((turns + (1ULL << 62)) >> 63) << 31;
    }
    return angle;
}

/* The sine of `size`, which is not negative, plus 0 or 1 right angles. Pi is taken off in parts of
 * 13 bits, whose products with n are exact even where they are rounded by themselves. */
VEC_INLINE vec vec_shifted_sine(vec size, int right_angles) {
    const float rounder = 0x1.8p23F, half = 0.5F * (float)right_angles;
    vec shifted = vec_fma(size, vec_splat(0.318309886F), vec_splat(half)) + rounder;
    vec n = shifted - rounder - half;
    vec rest = vec_fma(n, vec_splat(0x1.2afp-17F), vec_fma(n, vec_splat(-0x1.922p1F), size));
    rest = vec_fma(n, vec_splat(-0x1.84698ap-47F), vec_fma(n, vec_splat(-0x1.0b4p-33F), rest));
    vec_angle angle = {rest, (uvec)shifted << 31};
    if (__builtin_expect(vec_fold_add((vec)(size > VEC_NEAR_ANGLE)) != 0, 0))
        angle = vec_far_angles(angle, size, right_angles);
    vec r = (vec)((uvec)angle.rest ^ angle.flip);
    vec tail =
        VEC_POLYNOMIAL(r * r, 2.60529055e-06F, -0.000198093927F, 0.00833306368F, -0.166666597F);
    return vec_clamp(vec_fma(r * r * tail, r, r), -1, 1);
}

VEC_INLINE vec vec_sin(vec x) {
    return (vec)((ivec)vec_shifted_sine(vec_abs(x), 0) ^ ((ivec)x & INT32_MIN));
}

VEC_INLINE vec vec_cos(vec x) {
    return vec_select(vec_abs(x) < 0x1p-12F, vec_splat(1), vec_shifted_sine(vec_abs(x), 1));
}

/* Beyond 1 it is a right angle less that of the inverse. */
VEC_INLINE vec vec_atan(vec x) {
    vec size = vec_abs(x);
    ivec is_steep = size > 1;
    vec t = vec_select(is_steep, 1 / size, size);
    vec tail = VEC_POLYNOMIAL(t * t, 0.00291931815F, -0.0163628366F, 0.0432042591F, -0.075516291F,
                              0.106657587F, -0.142110005F, 0.199937671F, -0.333331525F);
    vec angle = vec_fma(t * t * tail, t, t);
    return vec_with_sign(vec_select(is_steep, 1.57079637F - angle, angle), x);
}

#endif
