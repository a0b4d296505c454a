/* Elementary functions on vectors of floats. Each is within 4 units in the last place (erf: 5), and
 * treats NaN, infinities and signed zeros as C does. A lane's result depends on no other lane.
 *
 * The coefficients are minimax fits for the relative error, the highest power first. */
#ifndef PLAIT_SDK_MATH_H
#define PLAIT_SDK_MATH_H

#include "sdk/simd/vec.h"

#define VEC_POLYNOMIAL(x, ...)                                                                     \
    vec_horner(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / 4)

VEC_INLINE vec vec_horner(vec x, const float *coefficients, int count) {
    vec sum = vec_splat(coefficients[0]);
    VEC_UNROLL
    for (int i = 1; i < count; i++)
        sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    return sum;
}

/* ---- Rounding, which is exact */

/* Ties go to even. From 2^23 up, floats are whole numbers. */
VEC_INLINE vec vec_rint(vec x) {
    vec size = vec_abs(x);
    return vec_select(size < 0x1p23F, vec_with_sign(size + 0x1p23F - 0x1p23F, x), x);
}

VEC_INLINE vec vec_floor(vec x) {
    vec near = vec_rint(x);
    return vec_select(near > x, near - 1, near);
}

VEC_INLINE vec vec_ceil(vec x) {
    return -vec_floor(-x);
}

/* ---- Exponentials */

/* ln 2, as a part short enough to multiply exactly, and the rest. */
#define VEC_LN2_HIGH 0x1.62e4p-1F
#define VEC_LN2_LOW 0x1.7f7d1cp-20F

/* x = n ln 2 + rest. The low bits of `biased` hold n + 127, as a float's exponent field does. */
typedef struct vec_reduced {
    vec rest;
    uvec biased;
} vec_reduced;

VEC_INLINE vec_reduced vec_reduce(vec x) {
    const float rounder = 0x1.8p23F + 127;
    vec shifted = vec_fma(x, vec_splat(1.44269504F), vec_splat(rounder));
    vec n = shifted - rounder;
    vec rest = vec_fma(n, vec_splat(-VEC_LN2_LOW), vec_fma(n, vec_splat(-VEC_LN2_HIGH), x));
    return (vec_reduced){rest, (uvec)shifted};
}

VEC_INLINE vec vec_exp_of_rest(vec rest) {
    return VEC_POLYNOMIAL(rest, 0.0082903076F, 0.0418979637F, 0.166676372F, 0.499991506F,
                          0.999999702F, 1);
}

VEC_INLINE vec vec_expm1_of_rest(vec rest) {
    vec tail = VEC_POLYNOMIAL(rest, 0.00138825213F, 0.00836651865F, 0.0416672006F, 0.166665435F,
                              0.49999997F);
    return vec_fma(rest * rest, tail, rest);
}

VEC_INLINE vec vec_clamp(vec x, float low, float high) {
    return vec_lesser(vec_splat(high), vec_greater(vec_splat(low), x));
}

/* 2^n is applied in two halves, so that the result overflows and fades out where it should. */
VEC_INLINE vec vec_exp(vec x) {
    vec_reduced parts = vec_reduce(vec_clamp(x, -105, 89));
    uvec both = parts.biased + 127;
    uvec half = both >> 1;
    return vec_exp_of_rest(parts.rest) * (vec)(half << 23) * (vec)((both - half) << 23);
}

VEC_INLINE vec vec_expm1(vec x) {
    vec_reduced parts = vec_reduce(vec_clamp(x, -20, 89));
    vec half_scale = (vec)((parts.biased - 1) << 23);
    vec half = vec_fma(vec_expm1_of_rest(parts.rest), half_scale, half_scale - 0.5F);
    return vec_select(vec_abs(x) < 0x1p-25F, x, half + half);
}

/* It gives 0 where the answer is far below the least normal float. */
VEC_INLINE vec vec_sigmoid(vec x) {
    vec_reduced parts = vec_reduce(vec_clamp(-x, -80, 88.8F));
    return 1 / vec_fma(vec_exp_of_rest(parts.rest), (vec)(parts.biased << 23), vec_splat(1));
}

/* (e^2x - 1) / (e^2x + 1), without the cancellation. */
VEC_INLINE vec vec_tanh(vec x) {
    vec size = vec_lesser(vec_splat(10), vec_abs(x));
    vec_reduced parts = vec_reduce(size + size);
    vec scale = (vec)(parts.biased << 23);
    vec grown = vec_fma(vec_expm1_of_rest(parts.rest), scale, scale - 1);
    return vec_with_sign(grown / (grown + 2), x);
}

/* From 1 on, the fit is to the eighth root of 1 - erf, so that the last digits before 1 are right:
 * a GELU far below zero is made of them. At 4, erf rounds to 1. */
VEC_INLINE vec vec_erf(vec x) {
    vec size = vec_lesser(vec_splat(4), vec_abs(x));
    vec near = size * VEC_POLYNOMIAL(size * size, -0.000563146546F, 0.0049175634F, -0.0267113242F,
                                     0.112801805F, -0.37612325F, 1.12837911F);
    vec root = VEC_POLYNOMIAL(size, 0.000166439466F, -0.0026410236F, 0.0136416014F, -0.0129240416F,
                              -0.0595874302F, -0.146194533F, 1.00111914F);
    vec fourth = (root * root) * (root * root);
    vec far = vec_fma(-fourth, fourth, vec_splat(1));
    return vec_with_sign(vec_select(size >= 1, far, near), x);
}

/* ---- Logarithms */

/* x = 2^n (1 + rest), where 1 + rest lies between the square roots of 1/2 and of 2. */
VEC_INLINE vec vec_log(vec x) {
    const uint32_t root_half = 0x3f3504f3;
    const float infinity = __builtin_inff();
    ivec tiny = x < 0x1p-126F;
    uvec bits = (uvec)vec_select(tiny, x * 0x1p24F, x) - root_half;
    vec n = __builtin_convertvector(((ivec)bits >> 23) - (tiny & 24), vec);
    vec rest = (vec)((bits & 0x7fffff) + root_half) - 1;
    vec tail = VEC_POLYNOMIAL(rest, 0.0873483643F, -0.143075183F, 0.149179742F, -0.165705085F,
                              0.199620724F, -0.250017554F, 0.333339512F, -0.499999911F);
    vec small = vec_fma(rest * rest, tail, n * VEC_LN2_LOW) + rest;
    vec y = vec_fma(n, vec_splat(VEC_LN2_HIGH), small);
    vec outside = vec_select(x == 0, vec_splat(-infinity), vec_splat(__builtin_nanf("")));
    return vec_select(x > 0, vec_select(x < infinity, y, x), outside);
}

/* The factor makes up for what 1 + x lost in rounding. */
VEC_INLINE vec vec_log1p(vec x) {
    vec sum = x + 1;
    return vec_select((sum == 1) | (x == __builtin_inff()), x, vec_log(sum) * (x / (sum - 1)));
}

#endif
