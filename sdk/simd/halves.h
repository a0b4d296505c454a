/* Loading and storing the first `count` lanes of a vector as half floats. A store rounds to nearest
 * and even. A NaN stays one, with any payload. */
#ifndef PLAIT_SDK_HALVES_H
#define PLAIT_SDK_HALVES_H

#include "sdk/simd/math.h"

typedef uint16_t hvec __attribute__((vector_size(2 * VEC_LANES)));

#if defined(__AVX512F__)
#define VEC_X86_HALVES __m256i
#elif defined(VEC_AVX2)
#define VEC_X86_HALVES __m128i
#endif

enum { INFINITE = 0x7f800000, F16_INFINITE = 0x7c00, F16_QUIET = 0x200, BF16_NAN = 0x7fc0 };

VEC_INLINE hvec load_halves(const uint16_t *from, int count) {
    hvec bits = {0};
    __builtin_memcpy(&bits, from, count * sizeof *from);
    return bits;
}

VEC_INLINE uvec get_halves(const uint16_t *from, int count) {
#ifdef VEC_X86_HALVES
    return (uvec)VEC_X86(cvtepu16_epi32)((VEC_X86_HALVES)load_halves(from, count));
#else
    return __builtin_convertvector(load_halves(from, count), uvec);
#endif
}

/* `size` has the bits of the half's magnitude. */
VEC_INLINE void put_halves(uint16_t *to, int count, uvec size, vec sign) {
    hvec bits = __builtin_convertvector(size | ((uvec)sign >> 16 & 0x8000), hvec);
    __builtin_memcpy(to, &bits, count * sizeof *to);
}

VEC_INLINE uvec choose(ivec mask, uvec yes, uvec no) {
    return (uvec)vec_select(mask, (vec)yes, (vec)no);
}

/* A subnormal is what is left of a normal number once its leading 1 is taken away. */
VEC_INLINE vec widen_f16(uvec bits) {
    uvec exponent = bits & F16_INFINITE;
    uvec normal = ((bits & 0x7fff) << 13) + (112 << 23);
    uvec subnormal = (uvec)((vec)(normal + (1 << 23)) - 0x1p-14F);
    uvec finite = choose(exponent == 0, subnormal, normal);
    return vec_with_sign((vec)choose(exponent == F16_INFINITE, normal | INFINITE, finite),
                         (vec)(bits << 16));
}

/* Drops the low bits, rounding to nearest and even. */
VEC_INLINE uvec shorten(uvec bits, int dropped) {
    return (bits + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped;
}

/* Adding 0.5 rounds to a multiple of 2^-24, which is the least subnormal. */
VEC_INLINE uvec narrow_to_f16(vec x) {
    vec size = vec_lesser(vec_splat(0x1p16F), vec_abs(x));
    uvec subnormal = (uvec)(size + 0.5F) - (uvec)vec_splat(0.5F);
    uvec number = choose(size < 0x1p-14F, subnormal, shorten((uvec)size - (112 << 23), 13));
    return choose(vec_is_nan(x), (uvec){0} + (F16_INFINITE | F16_QUIET), number);
}

VEC_INLINE uvec narrow_to_bf16(vec x) {
    return choose(vec_is_nan(x), (uvec){0} + BF16_NAN, shorten((uvec)vec_abs(x), 16));
}

VEC_INLINE vec vec_load_bf16(const uint16_t *from, int count) {
    return (vec)(get_halves(from, count) << 16);
}

VEC_INLINE void vec_store_bf16(uint16_t *to, vec x, int count) {
    put_halves(to, count, narrow_to_bf16(x), x);
}

VEC_INLINE vec vec_load_f16(const uint16_t *from, int count) {
#ifdef VEC_X86_HALVES
    return VEC_X86(cvtph_ps)((VEC_X86_HALVES)load_halves(from, count));
#elif defined(__aarch64__) && VEC_LANES == 4
    return vcvt_f32_f16((float16x4_t)load_halves(from, count));
#else
    return widen_f16(get_halves(from, count));
#endif
}

VEC_INLINE void vec_store_f16(uint16_t *to, vec x, int count) {
#ifdef VEC_X86_HALVES
    VEC_X86_HALVES bits = VEC_X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT);
    __builtin_memcpy(to, &bits, count * sizeof *to);
#else
    put_halves(to, count, narrow_to_f16(x), x);
#endif
}

#endif
