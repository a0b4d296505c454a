/* What is known of each dtype, and reading and writing one element of any. */
#ifndef PLAIT_SDK_DTYPE_H
#define PLAIT_SDK_DTYPE_H

#include "sdk/base/plugin.h"

/* X(dtype, C type, name), for code that is written once and compiled for each. */
#define PLAIT_SIGNED_TYPES(X)                                                                      \
    X(PLAIT_I8, int8_t, i8)                                                                        \
    X(PLAIT_I16, int16_t, i16) X(PLAIT_I32, int32_t, i32) X(PLAIT_I64, int64_t, i64)
#define PLAIT_UNSIGNED_TYPES(X)                                                                    \
    X(PLAIT_U8, uint8_t, u8)                                                                       \
    X(PLAIT_U16, uint16_t, u16) X(PLAIT_U32, uint32_t, u32) X(PLAIT_U64, uint64_t, u64)
#define PLAIT_INTEGER_TYPES(X) PLAIT_SIGNED_TYPES(X) PLAIT_UNSIGNED_TYPES(X)
#define PLAIT_NATIVE_FLOAT_TYPES(X) X(PLAIT_F32, float, f32) X(PLAIT_F64, double, f64)

/* All but PLAIT_LIST lie below this. */
enum { PLAIT_DTYPE_LIMIT = 32 };

/* 0 for a number that is no dtype of Plait's. */
size_t plait_dtype_bytes(plait_dtype dtype);
/* As NumPy spells it: "float32". */
const char *plait_dtype_name(plait_dtype dtype);
/* As the graph's text spells it: "f32". */
const char *plait_dtype_short_name(plait_dtype dtype);
/* By either spelling; PLAIT_DTYPE_UNKNOWN if there is none. */
plait_dtype plait_dtype_named(const char *name);

static inline bool plait_is_half(plait_dtype dtype) {
    return dtype == PLAIT_F16 || dtype == PLAIT_BF16;
}

static inline bool plait_is_float(plait_dtype dtype) {
    return dtype == PLAIT_F32 || dtype == PLAIT_F64 || plait_is_half(dtype);
}

static inline bool plait_is_signed(plait_dtype dtype) {
    return dtype == PLAIT_I8 || dtype == PLAIT_I16 || dtype == PLAIT_I32 || dtype == PLAIT_I64;
}

static inline bool plait_is_unsigned(plait_dtype dtype) {
    return dtype == PLAIT_U8 || dtype == PLAIT_U16 || dtype == PLAIT_U32 || dtype == PLAIT_U64;
}

static inline bool plait_is_integer(plait_dtype dtype) {
    return plait_is_signed(dtype) || plait_is_unsigned(dtype);
}

/* The formats of 8 bits or fewer that numbers are only stored in. They are moved and converted, but
 * never computed in, so they count as neither floats nor integers above. */
static inline bool plait_is_narrow(plait_dtype dtype) {
    return dtype >= PLAIT_F8E4M3FN && dtype <= PLAIT_F6E3M2;
}

static inline bool plait_is_narrow_integer(plait_dtype dtype) {
    return dtype == PLAIT_U4 || dtype == PLAIT_I4 || dtype == PLAIT_U2 || dtype == PLAIT_I2;
}

/* A float of any width, narrow ones too. */
static inline bool plait_is_fractional(plait_dtype dtype) {
    return plait_is_float(dtype) || (plait_is_narrow(dtype) && !plait_is_narrow_integer(dtype));
}

static inline bool plait_is_pointer(plait_dtype dtype) {
    return dtype == PLAIT_STRING || dtype == PLAIT_LIST;
}

/* Whether expressions can compute in it: see plait/expr.h. */
static inline bool plait_is_computable(plait_dtype dtype) {
    return plait_is_float(dtype) || plait_is_integer(dtype) || dtype == PLAIT_BOOL;
}

/* How many of an element's bits count. */
int32_t plait_dtype_bits(plait_dtype dtype);

/* A narrow element's number, and the element nearest to a number, with ties to even. What is out of
 * range becomes the largest of its sign if `saturate`, or if the format has no NaN. Else it becomes
 * infinite or, where the format has no infinity, NaN; an integer wraps. */
double plait_narrow_to_double(plait_dtype dtype, uint8_t bits);
uint8_t plait_narrow_from(plait_dtype dtype, double value, bool saturate);

/* Narrowing rounds once, to nearest and even. */
float plait_f16_to_float(uint16_t bits);
float plait_bf16_to_float(uint16_t bits);
uint16_t plait_f16_from(double value);
uint16_t plait_bf16_from(double value);

/* Element `index` of `data`, aligned or not, converted as PLAIT_PRIM_CAST converts. As an int64_t,
 * a uint64 keeps its bits. Not for pointers. */
double plait_load_double(plait_dtype dtype, const void *data, int64_t index);
int64_t plait_load_int(plait_dtype dtype, const void *data, int64_t index);
void plait_store_double(plait_dtype dtype, void *data, int64_t index, double value);
void plait_store_int(plait_dtype dtype, void *data, int64_t index, int64_t value);

#endif
