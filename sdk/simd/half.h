/* Vectors of float16 and bfloat16 numbers, as they lie in memory. */
#ifndef PLAIT_SDK_HALF_H
#define PLAIT_SDK_HALF_H

#include "sdk/simd/vec.h"

typedef uint16_t hvec __attribute__((vector_size(2 * VEC_LANES), aligned(2), may_alias));

VEC_INLINE uvec vec_load_u16(const uint16_t *from) {
#if defined(__AVX512F__)
    return (uvec)_mm512_cvtepu16_epi32((__m256i) * (const hvec *)from);
#elif defined(VEC_AVX2)
    return (uvec)_mm256_cvtepu16_epi32((__m128i) * (const hvec *)from);
#else
    return __builtin_convertvector(*(const hvec *)from, uvec);
#endif
}

VEC_INLINE vec vec_load_bf16(const uint16_t *from) {
    return (vec)(vec_load_u16(from) << 16);
}

VEC_INLINE vec vec_load_f16(const uint16_t *from) {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps((__m256i) * (const hvec *)from);
#elif defined(VEC_AVX2)
    return _mm256_cvtph_ps((__m128i) * (const hvec *)from);
#elif defined(__aarch64__) && VEC_LANES == 4
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
#else
    uvec bits = vec_load_u16(from);
    uvec size = (uvec)((vec)((bits & 0x7fff) << 13) * 0x1p112F);
    uvec is_special = (uvec)((bits & 0x7c00) == 0x7c00);
    return (vec)(size | (is_special & 0x7f800000) | (bits & 0x8000) << 16);
#endif
}

#endif
