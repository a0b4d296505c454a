/* The tile routines that are plain C loops: integers, doubles, casts, and the rarer functions of
 * floats. Each family is a list of X(primitive, result of x and y), made for every dtype. */
#include "sdk/loop/routines.h"

#include <math.h>
#include <string.h>

#include "sdk/base/dtype.h"

#define DEFINE(name, From, To, result)                                                             \
    PLAIT_ROUTINE(name) {                                                                          \
        for (int64_t i = 0; i < n; i++) {                                                          \
            From x = ((const From *)a)[i];                                                         \
            ((To *)out)[i] = (To)(result);                                                         \
        }                                                                                          \
    }

/* The second operand, for the results that have one. */
#define Y (((const __typeof__(x) *)b)[i])

/* ---- Arithmetic */

#define IS_SIGNED(x) ((__typeof__(x))-1 < 1)
#define IS_MINUS_ONE(x) (IS_SIGNED(x) && (x) == (__typeof__(x))-1)
#define IS_NEGATIVE(x) (IS_SIGNED(x) && (uint64_t)(x) >> 63)
#define CAN_SHIFT(x, by) ((uint64_t)(by) < 8 * sizeof(x))

static uint64_t power(uint64_t base, uint64_t exponent) {
    uint64_t product = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1)
            product *= base;
    return product;
}

/* Unsigned arithmetic wraps, and the result is cut to its dtype. */
#define INTEGER_PRIMS(X, ...)                                                                      \
    X(__VA_ARGS__, ADD, (uint64_t)x + Y)                                                           \
    X(__VA_ARGS__, SUB, (uint64_t)x - Y)                                                           \
    X(__VA_ARGS__, MUL, Y *(uint64_t)x)                                                            \
    X(__VA_ARGS__, DIV, Y == 0 ? 0 : IS_MINUS_ONE(Y) ? -(uint64_t)x : (uint64_t)(x / Y))           \
    X(__VA_ARGS__, REM, Y == 0 || IS_MINUS_ONE(Y) ? 0 : x % Y)                                     \
    X(__VA_ARGS__, POW, IS_NEGATIVE(Y) && x != 1 && !IS_MINUS_ONE(x) ? 0 : power(x, Y))            \
    X(__VA_ARGS__, MIN, PLAIT_MIN(x, Y))                                                           \
    X(__VA_ARGS__, MAX, PLAIT_MAX(x, Y))                                                           \
    X(__VA_ARGS__, NEG, -(uint64_t)x)                                                              \
    X(__VA_ARGS__, ABS, IS_NEGATIVE(x) ? -(uint64_t)x : (uint64_t)x)                               \
    X(__VA_ARGS__, AND, (x) & (Y))                                                                 \
    X(__VA_ARGS__, OR, x | Y)                                                                      \
    X(__VA_ARGS__, XOR, x ^ Y)                                                                     \
    X(__VA_ARGS__, NOT, ~x)                                                                        \
    X(__VA_ARGS__, SHL, CAN_SHIFT(x, Y) ? (uint64_t)x << Y : 0)                                    \
    X(__VA_ARGS__, SHR, CAN_SHIFT(x, Y) ? x >> Y : 0)

#define COMPARISONS(X, ...)                                                                        \
    X(__VA_ARGS__, EQ, x == Y)                                                                     \
    X(__VA_ARGS__, LT, x < Y)                                                                      \
    X(__VA_ARGS__, LE, x <= Y)

static double sigmoid(double x) {
    double small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* floats.c has these for floats. */
#define DOUBLE_PRIMS(X, ...)                                                                       \
    X(__VA_ARGS__, ADD, x + Y)                                                                     \
    X(__VA_ARGS__, SUB, x - Y)                                                                     \
    X(__VA_ARGS__, MUL, (x) * (Y))                                                                 \
    X(__VA_ARGS__, DIV, x / Y)                                                                     \
    X(__VA_ARGS__, MIN, isnan(x) || x < Y ? x : Y)                                                 \
    X(__VA_ARGS__, MAX, isnan(x) || x > Y ? x : Y)                                                 \
    X(__VA_ARGS__, NEG, -x)                                                                        \
    X(__VA_ARGS__, ABS, fabs(x))                                                                   \
    X(__VA_ARGS__, POW, pow(x, Y))                                                                 \
    X(__VA_ARGS__, SQRT, sqrt(x))                                                                  \
    X(__VA_ARGS__, FLOOR, floor(x))                                                                \
    X(__VA_ARGS__, CEIL, ceil(x))                                                                  \
    X(__VA_ARGS__, RINT, roundeven(x))                                                             \
    X(__VA_ARGS__, EXP, exp(x))                                                                    \
    X(__VA_ARGS__, EXPM1, expm1(x))                                                                \
    X(__VA_ARGS__, LOG, log(x))                                                                    \
    X(__VA_ARGS__, LOG1P, log1p(x))                                                                \
    X(__VA_ARGS__, SIGMOID, sigmoid(x))                                                            \
    X(__VA_ARGS__, ERF, erf(x))                                                                    \
    X(__VA_ARGS__, TANH, tanh(x))                                                                  \
    X(__VA_ARGS__, SIN, sin(x))                                                                    \
    X(__VA_ARGS__, COS, cos(x))                                                                    \
    X(__VA_ARGS__, ATAN, atan(x))

#define LIBM(function) _Generic(x, float : function##f, double : (function))
#define LIBM_PRIMS(X, ...)                                                                         \
    X(__VA_ARGS__, REM, LIBM(fmod)(x, Y))                                                          \
    X(__VA_ARGS__, TAN, LIBM(tan)(x))                                                              \
    X(__VA_ARGS__, ASIN, LIBM(asin)(x))                                                            \
    X(__VA_ARGS__, ACOS, LIBM(acos)(x))                                                            \
    X(__VA_ARGS__, SINH, LIBM(sinh)(x))                                                            \
    X(__VA_ARGS__, COSH, LIBM(cosh)(x))                                                            \
    X(__VA_ARGS__, ASINH, LIBM(asinh)(x))                                                          \
    X(__VA_ARGS__, ACOSH, LIBM(acosh)(x))                                                          \
    X(__VA_ARGS__, ATANH, LIBM(atanh)(x))

#define DEFINE_PRIM(T, name, prim, result) DEFINE(prim##_##name, T, T, result)
#define DEFINE_COMPARISON(T, name, prim, result) DEFINE(prim##_##name, T, uint8_t, result)
#define DEFINE_INTEGER(dtype, T, name)                                                             \
    INTEGER_PRIMS(DEFINE_PRIM, T, name) COMPARISONS(DEFINE_COMPARISON, T, name)
#define LIST_PRIM(name, prim, result) [PLAIT_PRIM_##prim] = prim##_##name,
#define LIST_INTEGER(dtype, T, name)                                                               \
    [dtype] = {INTEGER_PRIMS(LIST_PRIM, name) COMPARISONS(LIST_PRIM, name)},

/* clang-format off */
PLAIT_INTEGER_TYPES(DEFINE_INTEGER)
DOUBLE_PRIMS(DEFINE_PRIM, double, f64)
COMPARISONS(DEFINE_COMPARISON, double, f64)
LIBM_PRIMS(DEFINE_PRIM, double, f64)
LIBM_PRIMS(DEFINE_PRIM, float, f32)
DEFINE(NOT_bool, uint8_t, uint8_t, x ^ 1)

static plait_routine *const arithmetic[PLAIT_BF16 + 1][PLAIT_LOOP_PRIMS] = {
    PLAIT_INTEGER_TYPES(LIST_INTEGER)
    [PLAIT_F32] = {LIBM_PRIMS(LIST_PRIM, f32)},
    [PLAIT_F64] = {
        DOUBLE_PRIMS(LIST_PRIM, f64) COMPARISONS(LIST_PRIM, f64) LIBM_PRIMS(LIST_PRIM, f64)
    },
    [PLAIT_BOOL] = {
        [PLAIT_PRIM_MIN] = AND_u8, [PLAIT_PRIM_MAX] = OR_u8, [PLAIT_PRIM_AND] = AND_u8,
        [PLAIT_PRIM_OR] = OR_u8, [PLAIT_PRIM_XOR] = XOR_u8, [PLAIT_PRIM_NOT] = NOT_bool,
        COMPARISONS(LIST_PRIM, u8)
    },
};
/* clang-format on */

/* ---- Casts. Between integers only the source's sign matters, so the targets are widths. */

static inline int64_t truncated(double x) {
    return fabs(x) < 0x1p63 ? (int64_t)x : isnan(x) ? 0 : x > 0 ? INT64_MAX : INT64_MIN;
}

static inline uint64_t truncated_unsigned(double x) {
    return x >= 0x1p64 ? UINT64_MAX : x > 0 ? (uint64_t)x : 0;
}

#define WHOLE(x) _Generic((x), float : truncated(x), double : truncated(x), default : (x))
#define NATURAL(x)                                                                                 \
    _Generic((x), float : truncated_unsigned(x), double : truncated_unsigned(x), default : (x))

#define DEFINE_CASTS(dtype, T, name)                                                               \
    DEFINE(name##_to_8, T, uint8_t, WHOLE(x))                                                      \
    DEFINE(name##_to_16, T, uint16_t, WHOLE(x))                                                    \
    DEFINE(name##_to_32, T, uint32_t, WHOLE(x))                                                    \
    DEFINE(name##_to_i64, T, int64_t, WHOLE(x))                                                    \
    DEFINE(name##_to_u64, T, uint64_t, NATURAL(x))                                                 \
    DEFINE(name##_to_bool, T, uint8_t, x != 0)                                                     \
    DEFINE(name##_to_f32, T, float, x)                                                             \
    DEFINE(name##_to_f64, T, double, x)
#define LIST_CASTS(dtype, T, name)                                                                 \
    [dtype] = {                                                                                    \
        [PLAIT_I8] = name##_to_8,    [PLAIT_U8] = name##_to_8,    [PLAIT_I16] = name##_to_16,      \
        [PLAIT_U16] = name##_to_16,  [PLAIT_I32] = name##_to_32,  [PLAIT_U32] = name##_to_32,      \
        [PLAIT_I64] = name##_to_i64, [PLAIT_U64] = name##_to_u64, [PLAIT_BOOL] = name##_to_bool,   \
        [PLAIT_F32] = name##_to_f32, [PLAIT_F64] = name##_to_f64,                                  \
    },

/* clang-format off */
PLAIT_INTEGER_TYPES(DEFINE_CASTS)
PLAIT_NATIVE_FLOAT_TYPES(DEFINE_CASTS)
DEFINE(f64_to_f16, double, uint16_t, plait_f16_from(x))
DEFINE(f64_to_bf16, double, uint16_t, plait_bf16_from(x))

static plait_routine *const casts[PLAIT_BF16 + 1][PLAIT_BF16 + 1] = {
    PLAIT_INTEGER_TYPES(LIST_CASTS)
    PLAIT_NATIVE_FLOAT_TYPES(LIST_CASTS)
    LIST_CASTS(PLAIT_BOOL, uint8_t, u8)
};
/* clang-format on */

/* A half float comes from a float or a double, and goes to a float. */
static plait_routine *find_cast(plait_dtype from, plait_dtype to) {
    const plait_float_routines *floats = PLAIT_SIMD_CHOOSE(plait_floats);
    if (plait_is_half(from) && to == from)
        return u16_to_16;
    if (plait_is_half(from) && to == PLAIT_F32)
        return from == PLAIT_F16 ? floats->from_f16 : floats->from_bf16;
    if (plait_is_half(to) && from == PLAIT_F32)
        return to == PLAIT_F16 ? floats->to_f16 : floats->to_bf16;
    if (plait_is_half(to) && from == PLAIT_F64)
        return to == PLAIT_F16 ? f64_to_f16 : f64_to_bf16;
    if (from == PLAIT_F32 && (to == PLAIT_I8 || to == PLAIT_U8))
        return floats->to_byte;
    if (to == PLAIT_F32 && (from == PLAIT_I8 || from == PLAIT_U8))
        return from == PLAIT_I8 ? floats->from_i8 : floats->from_u8;
    if (from == PLAIT_F32 && (to == PLAIT_I16 || to == PLAIT_U16))
        return floats->to_short;
    if (to == PLAIT_F32 && (from == PLAIT_I16 || from == PLAIT_U16))
        return from == PLAIT_I16 ? floats->from_i16 : floats->from_u16;
    return from == PLAIT_I32 && to == PLAIT_F32 ? floats->from_i32 : casts[from][to];
}

/* ---- Routines that need only an element's size */

typedef struct {
    plait_routine *select, *spread;
    void (*move)(plait_area to, plait_area from, int64_t rows, int64_t columns);
} sized_routines;

#define DEFINE_SIZED(dtype, T, name)                                                               \
    PLAIT_ROUTINE(select_##name) {                                                                 \
        for (int64_t i = 0; i < n; i++) {                                                          \
            T yes = ((const T *)b)[i];                                                             \
            T no = ((const T *)c)[i];                                                              \
            ((T *)out)[i] = ((const uint8_t *)a)[i] ? yes : no;                                    \
        }                                                                                          \
    }                                                                                              \
    PLAIT_ROUTINE(spread_##name) {                                                                 \
        T single = *(const T *)a;                                                                  \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((T *)out)[i] = single;                                                                \
    }                                                                                              \
    static void move_##name(plait_area to, plait_area from, int64_t rows, int64_t columns) {       \
        for (; rows > 0; rows--, to.data += to.row_step, from.data += from.row_step)               \
            for (int64_t j = 0; j < columns; j++)                                                  \
                memcpy(to.data + j * to.column_step, from.data + j * from.column_step, sizeof(T)); \
    }
#define LIST_SIZED(dtype, T, name) [sizeof(T)] = {select_##name, spread_##name, move_##name},

PLAIT_UNSIGNED_TYPES(DEFINE_SIZED)

static const sized_routines sized[] = {PLAIT_UNSIGNED_TYPES(LIST_SIZED)};

plait_routine *plait_find_routine(int32_t prim, plait_dtype from, plait_dtype to, plait_form form) {
    bool on_floats = prim == PLAIT_PRIM_CAST     ? from == PLAIT_F32 && to == PLAIT_F32
                     : prim == PLAIT_PRIM_SELECT ? to == PLAIT_F32
                                                 : from == PLAIT_F32;
    plait_routine *quick = PLAIT_SIMD_CHOOSE(plait_floats)->prims[prim][form];
    if (on_floats && quick)
        return quick;
    if (form != PLAIT_NO_SINGLE)
        return NULL;
    if (prim == PLAIT_PRIM_SELECT)
        return sized[plait_dtype_bytes(to)].select;
    return prim == PLAIT_PRIM_CAST ? find_cast(from, to) : arithmetic[from][prim];
}

plait_routine *plait_spreading_routine(plait_dtype dtype) {
    return dtype == PLAIT_F32 ? PLAIT_SIMD_CHOOSE(plait_floats)->spread
                              : sized[plait_dtype_bytes(dtype)].spread;
}

void plait_move(plait_area to, plait_area from, int64_t rows, int64_t columns, int64_t bytes) {
    if (bytes == 4 && PLAIT_SIMD_CHOOSE(plait_floats)->move(&to, &from, rows, columns))
        return;
    if (to.column_step != bytes || from.column_step != bytes) {
        sized[bytes].move(to, from, rows, columns);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        memcpy(to.data + row * to.row_step, from.data + row * from.row_step, columns * bytes);
}
