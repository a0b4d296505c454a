/* A vector of floats as wide as the instruction set that the file is compiled for (see isa.h).
 *
 * The operators + - * / work lane by lane, between two vectors or a vector and a float. A cast
 * between vec and ivec keeps the bits. A comparison gives an ivec mask: all ones in the lanes where
 * it holds. No pointer needs more than a float's alignment.
 *
 * Intrinsics are named only in this folder. This file includes none of Plait's headers, because
 * generated kernels are compiled against its text. */
#ifndef PLAIT_SDK_VEC_H
#define PLAIT_SDK_VEC_H

#include <stdint.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VEC_LANES 16
#define VEC_REGISTERS 32
#define VEC_X86(name) _mm512_##name
#elif defined(VEC_EMULATED) /* AVX-512's shape in plain C, for tests on a machine without it */
#define VEC_LANES 16
#define VEC_REGISTERS 32
#elif defined(__AVX2__)
#include <immintrin.h>
#define VEC_AVX2
#define VEC_LANES 8
#define VEC_REGISTERS 16
#define VEC_X86(name) _mm256_##name
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VEC_LANES 4
#define VEC_REGISTERS 16
#define VEC_X86(name) _mm_##name
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VEC_LANES 4
#define VEC_REGISTERS 32
#else
#define VEC_LANES 4
#define VEC_REGISTERS 16
#endif

typedef float vec __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * VEC_LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * VEC_LANES)));
typedef float vec_unaligned __attribute__((vector_size(4 * VEC_LANES), aligned(4), may_alias));

#define VEC_INLINE static inline __attribute__((always_inline, unused))
/* Goes before a loop with a constant count, so that an array of vectors can live in registers. */
#define VEC_UNROLL _Pragma("GCC unroll 32")

/* The lanes f(0, arg), f(1, arg) and so on, as a list. */
#define VEC_FOUR(f, arg, i) f((i), arg), f((i) + 1, arg), f((i) + 2, arg), f((i) + 3, arg)
#if VEC_LANES == 4
#define VEC_LIST(f, arg) VEC_FOUR(f, arg, 0)
#elif VEC_LANES == 8
#define VEC_LIST(f, arg) VEC_FOUR(f, arg, 0), VEC_FOUR(f, arg, 4)
#else
#define VEC_LIST(f, arg)                                                                           \
    VEC_FOUR(f, arg, 0), VEC_FOUR(f, arg, 4), VEC_FOUR(f, arg, 8), VEC_FOUR(f, arg, 12)
#endif
#define VEC_SAME(lane, x) (x)
#define VEC_PARTNER(lane, distance) ((lane) ^ (distance))

/* ---- Making, loading and storing */

VEC_INLINE vec vec_splat(float x) {
    return (vec){VEC_LIST(VEC_SAME, x)};
}

VEC_INLINE vec vec_zero(void) {
    return (vec){0};
}

/* The mask of the first `count` lanes. */
VEC_INLINE ivec vec_first(int count) {
    return (ivec){VEC_LIST(VEC_PARTNER, 0)} < count;
}

VEC_INLINE vec vec_load(const float *from) {
    return *(const vec_unaligned *)from;
}

VEC_INLINE void vec_store(float *to, vec x) {
    *(vec_unaligned *)to = x;
}

/* The first `count` lanes, from 0 to VEC_LANES. The others are zero, and their memory is not
 * touched. */
VEC_INLINE vec vec_load_part(const float *from, int count) {
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif defined(VEC_AVX2)
    return _mm256_maskload_ps(from, (__m256i)vec_first(count));
#else
    vec x = {0};
    VEC_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        if (lane < count)
            x[lane] = from[lane];
    return x;
#endif
}

VEC_INLINE void vec_store_part(float *to, vec x, int count) {
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), x);
#else
    /* AVX2 has a masked store, but AMD's takes some forty operations. */
    union {
        vec whole;
        float lanes[VEC_LANES];
    } copy = {x};
    const float *from = copy.lanes;
    VEC_UNROLL
    for (int run = VEC_LANES; run > 0; run /= 2)
        if (count & run) {
            __builtin_memcpy(to, from, run * sizeof(float));
            to += run;
            from += run;
        }
#endif
}

/* For a count that is usually, or known to be, a whole vector. */
VEC_INLINE vec vec_load_lanes(const float *from, int lanes) {
    return lanes == VEC_LANES ? vec_load(from) : vec_load_part(from, lanes);
}

VEC_INLINE void vec_store_lanes(float *to, vec x, int lanes) {
    if (lanes == VEC_LANES)
        vec_store(to, x);
    else
        vec_store_part(to, x, lanes);
}

/* ---- Arithmetic */

/* a * b + c. It rounds once, except on baseline x86-64. */
VEC_INLINE vec vec_fma(vec a, vec b, vec c) {
#if defined(VEC_X86) && VEC_LANES > 4
    return VEC_X86(fmadd_ps)(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#elif defined(VEC_EMULATED)
    for (int lane = 0; lane < VEC_LANES; lane++)
        c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    return c;
#else
    return a * b + c;
#endif
}

VEC_INLINE vec vec_sqrt(vec x) {
#if defined(VEC_X86)
    return VEC_X86(sqrt_ps)(x);
#elif defined(__aarch64__)
    return vsqrtq_f32(x);
#else
    for (int lane = 0; lane < VEC_LANES; lane++)
        x[lane] = __builtin_sqrtf(x[lane]);
    return x;
#endif
}

VEC_INLINE vec vec_abs(vec x) {
    return (vec)((ivec)x & INT32_MAX);
}

/* `magnitude`, whose sign bit is clear, with the sign of x. */
VEC_INLINE vec vec_with_sign(vec magnitude, vec x) {
    return (vec)((ivec)magnitude | ((ivec)x & INT32_MIN));
}

/* ---- Choosing */

VEC_INLINE vec vec_select(ivec mask, vec yes, vec no) {
#ifdef VEC_AVX2
    return _mm256_blendv_ps(no, yes, (vec)mask);
#else
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
#endif
}

VEC_INLINE ivec vec_is_nan(vec x) {
    return x != x; /* NOLINT(misc-redundant-expression) */
}

/* a < b ? a : b, and a > b ? a : b. So a NaN in b is kept, and one in a is lost. */
VEC_INLINE vec vec_lesser(vec a, vec b) {
#ifdef VEC_X86
    return VEC_X86(min_ps)(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}

VEC_INLINE vec vec_greater(vec a, vec b) {
#ifdef VEC_X86
    return VEC_X86(max_ps)(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

/* PLAIT_PRIM_MIN and PLAIT_PRIM_MAX: a NaN in either is kept. */
VEC_INLINE vec vec_min(vec a, vec b) {
    return vec_select(vec_is_nan(a), a, vec_lesser(a, b));
}

VEC_INLINE vec vec_max(vec a, vec b) {
    return vec_select(vec_is_nan(a), a, vec_greater(a, b));
}

/* ---- Across lanes */

VEC_INLINE vec vec_add(vec a, vec b) {
    return a + b;
}

VEC_INLINE vec vec_mul(vec a, vec b) {
    return a * b;
}

#define VEC_SWAPPED(x, distance)                                                                   \
    __builtin_shufflevector(x, x, VEC_LIST(VEC_PARTNER, (distance) % VEC_LANES))
#define VEC_FOLD(name, join)                                                                       \
    VEC_INLINE float name(vec x) {                                                                 \
        if (VEC_LANES > 8)                                                                         \
            x = join(x, VEC_SWAPPED(x, 8));                                                        \
        if (VEC_LANES > 4)                                                                         \
            x = join(x, VEC_SWAPPED(x, 4));                                                        \
        x = join(x, VEC_SWAPPED(x, 2));                                                            \
        return join(x, VEC_SWAPPED(x, 1))[0];                                                      \
    }

/* Each gives one float from all the lanes, and NaN if one of them is. */
VEC_FOLD(vec_fold_add, vec_add)
VEC_FOLD(vec_fold_mul, vec_mul)
VEC_FOLD(vec_fold_min, vec_min)
VEC_FOLD(vec_fold_max, vec_max)

/* Lane j of rows[i] changes places with lane i of rows[j]. */
#define VEC_KEPT(lane, d) ((lane) & (d) ? VEC_LANES + (lane) - (d) : (lane))
#define VEC_GIVEN(lane, d) ((lane) & (d) ? VEC_LANES + (lane) : (lane) + (d))
#define VEC_EXCHANGE(rows, d)                                                                      \
    VEC_UNROLL                                                                                     \
    for (int i = 0; (d) && i < VEC_LANES; i++)                                                     \
        if (!(i & (d))) {                                                                          \
            vec a = (rows)[i];                                                                     \
            vec b = (rows)[i + (d)];                                                               \
            (rows)[i] = __builtin_shufflevector(a, b, VEC_LIST(VEC_KEPT, d));                      \
            (rows)[i + (d)] = __builtin_shufflevector(a, b, VEC_LIST(VEC_GIVEN, d));               \
        }

VEC_INLINE void vec_transpose(vec rows[VEC_LANES]) {
    VEC_EXCHANGE(rows, 1)
    VEC_EXCHANGE(rows, 2)
    VEC_EXCHANGE(rows, 4 % VEC_LANES)
    VEC_EXCHANGE(rows, 8 % VEC_LANES)
}

#endif
