/* The primitives on vectors of floats. The tile routines and the generated kernels are both made of
 * these, which is why they agree bit for bit. Generated kernels are compiled against this text. */
#ifndef PLAIT_SDK_FORMULAS_H
#define PLAIT_SDK_FORMULAS_H

#include "sdk/simd/power.h"
#include "sdk/simd/trig.h"

/* Runs the statements for each `count` elements from `i` on, below n. They are compiled apart for
 * the tail, so that elsewhere `count` is a constant. VEC_EACH_UNROLLED is for statements so cheap
 * that the loop itself would count. */
#define VEC_EACH(n, ...) VEC_LOOP(n, 0, __VA_ARGS__)
#define VEC_EACH_UNROLLED(n, ...) VEC_LOOP(n, 4, __VA_ARGS__)
#define VEC_LOOP(n, times, ...)                                                                    \
    do {                                                                                           \
        int64_t i = 0;                                                                             \
        int count = VEC_LANES;                                                                     \
        while ((times) && i + (times)*VEC_LANES <= (n)) {                                          \
            VEC_UNROLL                                                                             \
            for (int time = 0; time < (times); time++, i += VEC_LANES) {                           \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        }                                                                                          \
        for (; i + VEC_LANES <= (n); i += VEC_LANES) {                                             \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        count = (int)(n) & (VEC_LANES - 1);                                                        \
        if (count) {                                                                               \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

VEC_INLINE vec vec_get(const void *floats, int64_t i, int count) {
    const float *from = (const float *)floats + i;
    return count == VEC_LANES ? vec_load(from) : vec_load_part(from, count);
}

VEC_INLINE void vec_put(void *floats, int64_t i, int count, vec x) {
    if (count == VEC_LANES)
        vec_store((float *)floats + i, x);
    else
        vec_store_part((float *)floats + i, x, count);
}

/* Bools are bytes in memory, and masks in registers. Four of them travel in each word. */
#define VEC_WORD_OF(lane, unused) ((lane) / 4)
#define VEC_BIT_OF(lane, unused) (1 << 8 * ((lane) % 4))

VEC_INLINE ivec vec_get_mask(const void *bools, int64_t i, int count) {
    typedef uint64_t wide __attribute__((vector_size(sizeof(vec))));
    uint64_t bytes[2] = {0};
    __builtin_memcpy(bytes, (const char *)bools + i, count);
    ivec words = (ivec)(wide){bytes[0], bytes[1]};
    words = __builtin_shufflevector(words, words, VEC_LIST(VEC_WORD_OF, 0));
    return (words & (ivec){VEC_LIST(VEC_BIT_OF, 0)}) != 0;
}

VEC_INLINE void vec_put_mask(void *bools, int64_t i, int count, ivec mask) {
    ivec bits = mask & (ivec){VEC_LIST(VEC_BIT_OF, 0)};
    bits |= VEC_SWAPPED(bits, 1);
    bits |= VEC_SWAPPED(bits, 2);
    int32_t words[VEC_LANES / 4];
    for (int word = 0; word < VEC_LANES / 4; word++)
        words[word] = bits[4 * word];
    __builtin_memcpy((char *)bools + i, words, count);
}

/* ---- X(primitive, name), where vec_NAME is its formula */

#define PLAIT_UNARY_FORMULAS(X)                                                                    \
    X(PLAIT_PRIM_NEG, neg)                                                                         \
    X(PLAIT_PRIM_ABS, abs)                                                                         \
    X(PLAIT_PRIM_SQRT, sqrt)                                                                       \
    X(PLAIT_PRIM_FLOOR, floor)                                                                     \
    X(PLAIT_PRIM_CEIL, ceil)                                                                       \
    X(PLAIT_PRIM_RINT, rint)                                                                       \
    X(PLAIT_PRIM_EXP, exp)                                                                         \
    X(PLAIT_PRIM_EXPM1, expm1)                                                                     \
    X(PLAIT_PRIM_LOG, log)                                                                         \
    X(PLAIT_PRIM_LOG1P, log1p)                                                                     \
    X(PLAIT_PRIM_SIGMOID, sigmoid)                                                                 \
    X(PLAIT_PRIM_ERF, erf)                                                                         \
    X(PLAIT_PRIM_TANH, tanh)                                                                       \
    X(PLAIT_PRIM_SIN, sin)                                                                         \
    X(PLAIT_PRIM_COS, cos)                                                                         \
    X(PLAIT_PRIM_ATAN, atan)                                                                       \
    X(PLAIT_LOOP_EXP_BELOW_MAX, exp_below_max)                                                     \
    X(PLAIT_LOOP_GELU, gelu)                                                                       \
    X(PLAIT_LOOP_GELU_DIVIDED, gelu_divided)                                                       \
    X(PLAIT_LOOP_GELU_TANH, gelu_tanh)                                                             \
    X(PLAIT_LOOP_SILU, silu)                                                                       \
    X(PLAIT_LOOP_HARD_SWISH, hard_swish)

#define PLAIT_BINARY_FORMULAS(X)                                                                   \
    X(PLAIT_PRIM_ADD, add)                                                                         \
    X(PLAIT_PRIM_SUB, sub)                                                                         \
    X(PLAIT_PRIM_MUL, mul)                                                                         \
    X(PLAIT_PRIM_DIV, div)                                                                         \
    X(PLAIT_PRIM_POW, pow)                                                                         \
    X(PLAIT_PRIM_MIN, min)                                                                         \
    X(PLAIT_PRIM_MAX, max)                                                                         \
    X(PLAIT_LOOP_LEAKY, leaky)

#define PLAIT_COMPARING_FORMULAS(X)                                                                \
    X(PLAIT_PRIM_EQ, equal)                                                                        \
    X(PLAIT_PRIM_LT, less)                                                                         \
    X(PLAIT_PRIM_LE, at_most)

VEC_INLINE vec vec_neg(vec x) {
    return -x;
}

VEC_INLINE vec vec_sub(vec a, vec b) {
    return a - b;
}

VEC_INLINE vec vec_div(vec a, vec b) {
    return a / b;
}

VEC_INLINE ivec vec_equal(vec a, vec b) {
    return a == b;
}

VEC_INLINE ivec vec_less(vec a, vec b) {
    return a < b;
}

VEC_INLINE ivec vec_at_most(vec a, vec b) {
    return a <= b;
}

/* Each idiom rounds where the primitives that it stands for do: see idioms.c. */

/* As x is not positive, the result can only fade out, and one half of vec_exp's scale is fixed. */
VEC_INLINE vec vec_exp_below_max(vec x) {
    vec_reduced parts = vec_reduce(vec_greater(vec_splat(-105), x));
    return vec_exp_of_rest(parts.rest) * (vec)((parts.biased + 64) << 23) * 0x1p-64F;
}

VEC_INLINE vec vec_gelu(vec x) {
    return (x * 0.5F) * (1 + vec_erf(x * 0.707106781F));
}

VEC_INLINE vec vec_gelu_divided(vec x) {
    return (x * (1 + vec_erf(x / 1.41421356F))) * 0.5F;
}

VEC_INLINE vec vec_gelu_tanh(vec x) {
    return (x * 0.5F) * (1 + vec_tanh(0.797884561F * (x + 0.044715F * (x * x * x))));
}

VEC_INLINE vec vec_silu(vec x) {
    return x * vec_sigmoid(x);
}

/* The sum is never -0, so this clamp is that of MIN and MAX. */
VEC_INLINE vec vec_hard_swish(vec x) {
    return x * vec_clamp(x * 0.166666667F + 0.5F, 0, 1);
}

VEC_INLINE vec vec_leaky(vec x, vec slope) {
    return vec_select(x < 0, x * slope, x);
}

/* ---- Folds: X(primitive, name, the total of no elements) */

#define PLAIT_FOLD_FORMULAS(X)                                                                     \
    X(PLAIT_LOOP_FOLD_ADD, add, 0)                                                                 \
    X(PLAIT_LOOP_FOLD_MUL, mul, 1)                                                                 \
    X(PLAIT_LOOP_FOLD_MIN, min, __builtin_inff())                                                  \
    X(PLAIT_LOOP_FOLD_MAX, max, -__builtin_inff())

/* Four running totals take turns, so that no step waits for the one before it. */
typedef struct vec_total {
    vec a, b, c, d;
} vec_total;

#define VEC_DEFINE_TOTAL(prim, name, nothing)                                                      \
    VEC_INLINE vec_total vec_start_##name(void) {                                                  \
        vec none = vec_splat(nothing);                                                             \
        return (vec_total){none, none, none, none};                                                \
    }                                                                                              \
    VEC_INLINE vec_total vec_step_##name(vec_total total, vec x, int count) {                      \
        if (count < VEC_LANES)                                                                     \
            x = vec_select(vec_first(count), x, vec_splat(nothing));                               \
        return (vec_total){total.b, total.c, total.d, vec_##name(total.a, x)};                     \
    }                                                                                              \
    VEC_INLINE float vec_finish_##name(vec_total total) {                                          \
        return vec_fold_##name(                                                                    \
            vec_##name(vec_##name(total.a, total.b), vec_##name(total.c, total.d)));               \
    }

PLAIT_FOLD_FORMULAS(VEC_DEFINE_TOTAL)

#endif
