/* The tile routines for float32, compiled once for each instruction set. */
#include "sdk/loop/formulas.h"
#include "sdk/loop/routines.h"
#include "sdk/simd/halves.h"
#include "sdk/simd/integers.h"

#define GET(operand) vec_get(operand, i, count)
#define SINGLE(operand) vec_splat(*(const float *)(operand))

#define DEFINE_UNARY(prim, name)                                                                   \
    PLAIT_ROUTINE(name##_floats) {                                                                 \
        VEC_EACH(n, vec_put(out, i, count, vec_##name(GET(a))));                                   \
    }

#define DEFINE_FORMS(name, put)                                                                    \
    PLAIT_ROUTINE(name##_floats) {                                                                 \
        VEC_EACH_UNROLLED(n, put(out, i, count, vec_##name(GET(a), GET(b))));                      \
    }                                                                                              \
    PLAIT_ROUTINE(name##_single_a) {                                                               \
        vec single = SINGLE(a);                                                                    \
        VEC_EACH_UNROLLED(n, put(out, i, count, vec_##name(single, GET(b))));                      \
    }                                                                                              \
    PLAIT_ROUTINE(name##_single_b) {                                                               \
        vec single = SINGLE(b);                                                                    \
        VEC_EACH_UNROLLED(n, put(out, i, count, vec_##name(GET(a), single)));                      \
    }
#define DEFINE_BINARY(prim, name) DEFINE_FORMS(name, vec_put)
#define DEFINE_COMPARING(prim, name) DEFINE_FORMS(name, vec_put_mask)

#define DEFINE_FOLD(prim, name, nothing)                                                           \
    PLAIT_ROUTINE(fold_##name) {                                                                   \
        vec_total total = vec_start_##name();                                                      \
        VEC_EACH_UNROLLED(n, total = vec_step_##name(total, GET(a), count));                       \
        *(float *)out = vec_finish_##name(total);                                                  \
    }

PLAIT_UNARY_FORMULAS(DEFINE_UNARY)
PLAIT_BINARY_FORMULAS(DEFINE_BINARY)
PLAIT_COMPARING_FORMULAS(DEFINE_COMPARING)
PLAIT_FOLD_FORMULAS(DEFINE_FOLD)

PLAIT_ROUTINE(select_floats) {
    VEC_EACH(n, vec_put(out, i, count, vec_select(vec_get_mask(a, i, count), GET(b), GET(c))));
}

PLAIT_ROUTINE(copy_floats) {
    VEC_EACH_UNROLLED(n, vec_put(out, i, count, GET(a)));
}

PLAIT_ROUTINE(spread) {
    vec single = SINGLE(a);
    VEC_EACH(n, vec_put(out, i, count, single));
}

/* ---- Half floats */

PLAIT_ROUTINE(from_f16) {
    VEC_EACH(n, vec_put(out, i, count, vec_load_f16((const uint16_t *)a + i, count)));
}

PLAIT_ROUTINE(from_bf16) {
    VEC_EACH(n, vec_put(out, i, count, vec_load_bf16((const uint16_t *)a + i, count)));
}

PLAIT_ROUTINE(to_f16) {
    VEC_EACH(n, vec_store_f16((uint16_t *)out + i, GET(a), count));
}

PLAIT_ROUTINE(to_bf16) {
    VEC_EACH(n, vec_store_bf16((uint16_t *)out + i, GET(a), count));
}

/* ---- The integers of quantised models */

PLAIT_ROUTINE(from_i32) {
    VEC_EACH_UNROLLED(n, vec_put(out, i, count, vec_from_ints((ivec)GET(a))));
}

#define GET_BYTES(is_signed) vec_from_ints(ivec_load_bytes((const char *)a + i, count, is_signed))

PLAIT_ROUTINE(from_i8) {
    VEC_EACH_UNROLLED(n, vec_put(out, i, count, GET_BYTES(true)));
}

PLAIT_ROUTINE(from_u8) {
    VEC_EACH_UNROLLED(n, vec_put(out, i, count, GET_BYTES(false)));
}

/* From 2^31 on, a float is a multiple of 256, until it saturates as the greatest int64. */
VEC_INLINE ivec low_bits(vec x) {
    vec small = (vec)((ivec)x & (vec_abs(x) < 0x1p31F));
    return __builtin_convertvector(small, ivec) | (x >= 0x1p63F);
}

PLAIT_ROUTINE(to_byte) {
    VEC_EACH_UNROLLED(n, ivec_store_bytes((char *)out + i, low_bits(GET(a)), count));
}

/* A short is in the high half of a lane when it is loaded as a bfloat16. */
#define GET_SHORTS(type)                                                                           \
    vec_from_ints((ivec)((type)vec_load_bf16((const uint16_t *)a + i, count) >> 16))

PLAIT_ROUTINE(from_i16) {
    VEC_EACH(n, vec_put(out, i, count, GET_SHORTS(ivec)));
}

PLAIT_ROUTINE(from_u16) {
    VEC_EACH(n, vec_put(out, i, count, GET_SHORTS(uvec)));
}

/* Taking off multiples of 2^23 is exact, and leaves what an int32 can hold. */
VEC_INLINE void store_shorts(uint16_t *to, vec x, int count) {
    typedef uint16_t shorts __attribute__((vector_size(2 * VEC_LANES)));
    vec rest = vec_select(vec_abs(x) < 0x1p31F, x, x - vec_rint(x * 0x1p-23F) * 0x1p23F);
    shorts low = __builtin_convertvector(low_bits(rest) | (x >= 0x1p63F), shorts);
    __builtin_memcpy(to, &low, count * sizeof *to);
}

PLAIT_ROUTINE(to_short) {
    VEC_EACH(n, store_shorts((uint16_t *)out + i, GET(a), count));
}

/* ---- Moving */

/* Element j of line i of `from` becomes element i of line j of `to`. */
VEC_INLINE void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step) {
    vec square[VEC_LANES];
    VEC_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        square[i] = vec_load((const float *)(from + i * from_step));
    vec_transpose(square);
    VEC_UNROLL
    for (int j = 0; j < VEC_LANES; j++)
        vec_store((float *)(to + j * to_step), square[j]);
}

/* The last square in each direction overlaps the one before it. */
static bool transpose(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t lines,
                      int64_t length) {
    if (lines < VEC_LANES || length < VEC_LANES)
        return false;
    for (int64_t line = 0; line < lines; line += VEC_LANES)
        for (int64_t first = 0; first < length; first += VEC_LANES) {
            int64_t i = PLAIT_MIN(line, lines - VEC_LANES);
            int64_t j = PLAIT_MIN(first, length - VEC_LANES);
            transpose_square(to + j * to_step + 4 * i, to_step, from + i * from_step + 4 * j,
                             from_step);
        }
    return true;
}

static bool move(const plait_area *to, const plait_area *from, int64_t rows, int64_t columns) {
    if (to->column_step == 4 && (from->column_step == 4 || from->column_step == 0)) {
        for (int64_t row = 0; row < rows; row++)
            (from->column_step ? copy_floats : spread)(columns, to->data + row * to->row_step,
                                                       from->data + row * from->row_step, NULL,
                                                       NULL);
        return true;
    }
    if (to->column_step == 4 && from->row_step == 4)
        return transpose(to->data, to->row_step, from->data, from->column_step, columns, rows);
    if (to->row_step == 4 && from->column_step == 4)
        return transpose(to->data, to->column_step, from->data, from->row_step, rows, columns);
    return false;
}

#define LIST_UNARY(prim, name) [prim] = {name##_floats},
#define LIST_FORMS(prim, name) [prim] = {name##_floats, name##_single_a, name##_single_b},
#define LIST_FOLD(prim, name, nothing) [prim] = {fold_##name},

/* clang-format off */
const plait_float_routines PLAIT_SIMD(plait_floats) = {
    .prims = {
        [PLAIT_PRIM_CAST] = {copy_floats},
        [PLAIT_PRIM_SELECT] = {select_floats},
        PLAIT_UNARY_FORMULAS(LIST_UNARY)
        PLAIT_BINARY_FORMULAS(LIST_FORMS)
        PLAIT_COMPARING_FORMULAS(LIST_FORMS)
        PLAIT_FOLD_FORMULAS(LIST_FOLD)
    },
    .spread = spread,
    .from_f16 = from_f16,
    .from_bf16 = from_bf16,
    .to_f16 = to_f16,
    .to_bf16 = to_bf16,
    .from_i32 = from_i32,
    .from_i8 = from_i8,
    .from_u8 = from_u8,
    .from_i16 = from_i16,
    .from_u16 = from_u16,
    .to_short = to_short,
    .to_byte = to_byte,
    .move = move,
};
/* clang-format on */
