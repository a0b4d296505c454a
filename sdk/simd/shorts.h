/* Vectors of 16-bit integers that lie side by side in memory, as against the pairs within a lane of
 * integers.h. They are unsigned, so that their arithmetic wraps. Nothing needs alignment. */
#ifndef PLAIT_SDK_SHORTS_H
#define PLAIT_SDK_SHORTS_H

#include "sdk/simd/integers.h"

enum { USVEC_LANES = 2 * VEC_LANES };

typedef uint8_t usvec_bytes __attribute__((vector_size(USVEC_LANES)));

VEC_INLINE usvec usvec_load(const void *from) {
    return (usvec)ivec_load(from);
}

VEC_INLINE void usvec_store(void *to, usvec x) {
    ivec_store(to, (ivec)x);
}

VEC_INLINE usvec usvec_load_bytes(const uint8_t *from) {
    usvec_bytes bytes;
    __builtin_memcpy(&bytes, from, sizeof bytes);
#if defined(__AVX512F__)
    return (usvec)_mm512_cvtepu8_epi16((__m256i)bytes);
#elif defined(VEC_AVX2)
    return (usvec)_mm256_cvtepu8_epi16((__m128i)bytes);
#else
    return __builtin_convertvector(bytes, usvec);
#endif
}

/* The low byte of each lane of two vectors. */
VEC_INLINE usvec_bytes ivec_low_bytes(ivec first, ivec second) {
#if defined(__AVX512F__)
    return (usvec_bytes)_mm256_set_m128i(_mm512_cvtepi32_epi8((__m512i)second),
                                         _mm512_cvtepi32_epi8((__m512i)first));
#elif defined(VEC_AVX2)
    __m256i shorts = _mm256_packus_epi32((__m256i)(first & 0xff), (__m256i)(second & 0xff));
    __m128i quads =
        _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    return (usvec_bytes)_mm_shuffle_epi32(quads, _MM_SHUFFLE(3, 1, 2, 0));
#else
    usvec_bytes bytes;
    ivec_store_bytes(&bytes, first, VEC_LANES);
    ivec_store_bytes((char *)&bytes + VEC_LANES, second, VEC_LANES);
    return bytes;
#endif
}

/* Replaces each byte of a vector with its entry in a table of 256. */
VEC_INLINE ivec ivec_look_up_bytes(const uint8_t *table, ivec bytes) {
#if defined(VEC_X86) && VEC_LANES > 4
    /* A shuffle reads 16 entries, and gives 0 where the index has its top bit set. */
    typedef __typeof__(VEC_X86(set1_epi8)(0)) native;
    native found = {0}, index = (native)bytes;
    for (const uint8_t *part = table; part < table + 256; part += 16) {
        __m128i entries = _mm_loadu_si128((const __m128i *)part);
#ifdef VEC_AVX2
        native repeated = _mm256_broadcastsi128_si256(entries);
#else
        native repeated = _mm512_broadcast_i32x4(entries);
#endif
        found |=
            VEC_X86(shuffle_epi8)(repeated, VEC_X86(adds_epu8)(index, VEC_X86(set1_epi8)(112)));
        index = VEC_X86(sub_epi8)(index, VEC_X86(set1_epi8)(16));
    }
    return (ivec)found;
#else
    uint8_t each[sizeof bytes];
    ivec_store(each, bytes);
    for (unsigned i = 0; i < sizeof each; i++)
        each[i] = table[each[i]];
    return ivec_load(each);
#endif
}

/* Pairs each element of a with the same one of b. Of every eight elements, the first four go to the
 * low vector and the others to the high one, which is what one instruction can do. */
#define USVEC_PAIR(lane, half)                                                                     \
    (lane) / 4 * 8 + (lane) % 4 + 4 * (half), USVEC_LANES + (lane) / 4 * 8 + (lane) % 4 + 4 * (half)

VEC_INLINE ivec usvec_pair_low(usvec a, usvec b) {
    return (ivec)__builtin_shufflevector(a, b, VEC_LIST(USVEC_PAIR, 0));
}

VEC_INLINE ivec usvec_pair_high(usvec a, usvec b) {
    return (ivec)__builtin_shufflevector(a, b, VEC_LIST(USVEC_PAIR, 1));
}

/* Puts the lanes of such a low and a high vector back in the elements' order. */
#define USVEC_PLACE(lane, first)                                                                   \
    (((first) + (lane)) % 8 / 4 * VEC_LANES + ((first) + (lane)) / 8 * 4 + (lane) % 4)

VEC_INLINE void ivec_order_pairs(ivec *low, ivec *high) {
    ivec first = __builtin_shufflevector(*low, *high, VEC_LIST(USVEC_PLACE, 0));
    *high = __builtin_shufflevector(*low, *high, VEC_LIST(USVEC_PLACE, VEC_LANES));
    *low = first;
}

#endif
