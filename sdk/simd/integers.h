/* Small integers in the vectors of vec.h: bytes to and from its lanes, and products that are summed
 * within a lane. A lane then holds a pair of 16-bit integers, or a quad of bytes. */
#ifndef PLAIT_SDK_INTEGERS_H
#define PLAIT_SDK_INTEGERS_H

#include <stdbool.h>

#include "sdk/simd/vec.h"

typedef int16_t svec __attribute__((vector_size(sizeof(vec))));
typedef uint16_t usvec __attribute__((vector_size(sizeof(vec))));
typedef long long native_ivec __attribute__((vector_size(sizeof(vec)))); /* as x86 has it */

/* A loop with a constant count. */
#define VEC_FOR(i, count) VEC_UNROLL for (int(i) = 0; (i) < (count); (i)++)

VEC_INLINE ivec ivec_splat(int32_t x) {
    return (ivec){VEC_LIST(VEC_SAME, x)};
}

/* These three need no alignment. */
VEC_INLINE ivec ivec_load(const void *from) {
    ivec x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
}

VEC_INLINE void ivec_store(void *to, ivec x) {
    __builtin_memcpy(to, &x, sizeof x);
}

VEC_INLINE ivec ivec_repeat(const void *four_bytes) {
    int32_t lane;
    __builtin_memcpy(&lane, four_bytes, sizeof lane);
    return ivec_splat(lane);
}

VEC_INLINE bool ivec_any(ivec mask) {
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(VEC_X86)
    return VEC_X86(movemask_epi8)((native_ivec)mask);
#else
    int32_t all = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        all |= mask[lane];
    return all;
#endif
}

VEC_INLINE ivec ivec_greater(ivec a, ivec b) {
#if defined(VEC_X86) && VEC_LANES > 4
    return (ivec)VEC_X86(max_epi32)((native_ivec)a, (native_ivec)b);
#else
    return (ivec)vec_select(a > b, (vec)a, (vec)b);
#endif
}

VEC_INLINE usvec usvec_greater(usvec a, usvec b) {
#if defined(VEC_X86) && VEC_LANES > 4
    return (usvec)VEC_X86(max_epu16)((native_ivec)a, (native_ivec)b);
#else
    return a ^ ((a ^ b) & (usvec)(a < b));
#endif
}

VEC_INLINE vec vec_from_ints(ivec x) {
    return __builtin_convertvector(x, vec);
}

/* ---- Bytes. `count` is from 0 to VEC_LANES, and no other byte is touched. */

typedef uint8_t lane_bytes __attribute__((vector_size(VEC_LANES)));

VEC_INLINE ivec ivec_load_bytes(const void *from, int count, bool is_signed) {
    lane_bytes bytes = {0};
    __builtin_memcpy(&bytes, from, count);
#if defined(__AVX512F__)
    return (ivec)(is_signed ? _mm512_cvtepi8_epi32((__m128i)bytes)
                            : _mm512_cvtepu8_epi32((__m128i)bytes));
#elif defined(VEC_AVX2)
    __m128i low = _mm_cvtsi64_si128((int64_t)bytes);
    return (ivec)(is_signed ? _mm256_cvtepi8_epi32(low) : _mm256_cvtepu8_epi32(low));
#else
    ivec x = __builtin_convertvector(bytes, ivec);
    return is_signed ? (x ^ 0x80) - 0x80 : x;
#endif
}

/* The low byte of each lane. */
VEC_INLINE void ivec_store_bytes(void *to, ivec x, int count) {
#if defined(__AVX512F__)
    __m128i bytes = _mm512_cvtepi32_epi8((__m512i)x);
#elif defined(VEC_AVX2)
    __m256i quads = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
    __m128i bytes =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(quads), _mm256_extracti128_si256(quads, 1));
#elif defined(VEC_X86) && VEC_LANES == 4
    __m128i pairs = _mm_packs_epi32((__m128i)(x & 0xff), (__m128i){0});
    __m128i bytes = _mm_packus_epi16(pairs, pairs);
#else
    lane_bytes bytes = __builtin_convertvector(x, lane_bytes);
#endif
    __builtin_memcpy(to, &bytes, count);
}

/* As plait_nearest_level in sdk/op/levels.h, for bounds and a zero point of up to 16 bits. Adding
 * 1.5 * 2^23 leaves the nearest integer in the low bits. */
VEC_INLINE ivec vec_nearest_level(vec quotient, int32_t zero_point, int32_t least, int32_t most) {
    vec clamped = vec_greater(quotient, vec_splat((float)(least - zero_point)));
    clamped = vec_lesser(clamped, vec_splat((float)(most - zero_point)));
    return ((ivec)(clamped + 0x1.8p23F) + (zero_point - 0x4b400000)) & ~vec_is_nan(quotient);
}

/* ---- Products. Sums wrap. As in sdk/matmul/tile.h, naming the instructions keeps gcc from moving
 * sums between registers. */

/* Adds a[0] * b[0] + a[1] * b[1], of each lane's signed pairs. */
VEC_INLINE ivec ivec_add_pair_products(ivec sums, ivec a, ivec b) {
#if defined(VEC_X86) && VEC_LANES > 4
    ivec products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+v"(sums), "=&v"(products)
            : "v"(a), "v"(b));
    return sums;
#elif defined(VEC_X86)
    return (ivec)_mm_add_epi32((__m128i)sums, _mm_madd_epi16((__m128i)a, (__m128i)b));
#elif defined(__aarch64__)
    int32x4_t low = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return vaddq_s32(sums, vpaddq_s32(low, vmull_high_s16((int16x8_t)a, (int16x8_t)b)));
#else
    ivec low = ((ivec)((uvec)a << 16) >> 16) * ((ivec)((uvec)b << 16) >> 16);
    return (ivec)((uvec)sums + (uvec)low + (uvec)((a >> 16) * (b >> 16)));
#endif
}

/* The first and third bytes of each quad as a signed pair; and the second and fourth. */
VEC_INLINE svec svec_even_bytes(ivec quads) {
    return (svec)((usvec)quads << 8) >> 8;
}

VEC_INLINE svec svec_odd_bytes(ivec quads) {
    return (svec)quads >> 8;
}

/* Whether multiplying bytes is faster than multiplying pairs. */
#if VEC_LANES > 4
#define VEC_MULTIPLIES_BYTES 1
#else
#define VEC_MULTIPLIES_BYTES 0
#endif

/* Adds to each 16-bit sum the products of its two unsigned bytes of a and signed bytes of b. Those
 * two products must sum to what 16 signed bits can hold. */
VEC_INLINE svec svec_add_byte_products(svec sums, ivec a, ivec b) {
#if defined(VEC_X86) && VEC_LANES > 4
    ivec products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+v"(sums), "=&v"(products)
            : "v"(a), "v"(b));
    return sums;
#else
    return (svec)((usvec)sums + ((usvec)a & 0xff) * (usvec)svec_even_bytes(b) +
                  ((usvec)a >> 8) * (usvec)svec_odd_bytes(b));
#endif
}

/* The same, but neither adding nor widening. */
VEC_INLINE svec svec_byte_products(ivec a, ivec b) {
#if defined(VEC_X86) && VEC_LANES > 4
    return (svec)VEC_X86(maddubs_epi16)((native_ivec)a, (native_ivec)b);
#else
    return svec_add_byte_products((svec){0}, a, b);
#endif
}

/* The sum of both halves of each lane. The second form adds it to `sums`. */
VEC_INLINE ivec ivec_sum_halves(svec halves) {
#ifdef VEC_X86
    return (ivec)VEC_X86(madd_epi16)((native_ivec)halves, (native_ivec)ivec_splat(0x10001));
#else
    return ivec_add_pair_products((ivec){0}, (ivec)halves, ivec_splat(0x10001));
#endif
}

VEC_INLINE ivec ivec_add_halves(ivec sums, svec halves) {
    return ivec_add_pair_products(sums, (ivec)halves, ivec_splat(0x10001));
}

/* Whether this processor has ivec_add_quad_products. The emulation does, as nothing else would test
 * the loops that use it. */
VEC_INLINE bool vec_multiplies_quads(void) {
#ifdef __AVX512F__
    return __builtin_cpu_supports("avx512vnni");
#elif defined(VEC_EMULATED)
    return true;
#else
    return false;
#endif
}

/* Adds the four products of each lane's unsigned bytes of a and signed bytes of b, whatever their
 * size. */
VEC_INLINE ivec ivec_add_quad_products(ivec sums, ivec a, ivec b) {
#ifdef __AVX512F__
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
#else
    sums = ivec_add_pair_products(sums, (ivec)((usvec)a & 0xff), (ivec)svec_even_bytes(b));
    return ivec_add_pair_products(sums, (ivec)((usvec)a >> 8), (ivec)svec_odd_bytes(b));
#endif
}

#endif
