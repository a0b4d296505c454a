#include "sdk/base/dtype.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name, *short_name;
    size_t bytes;
    int32_t unused_bits;
} dtypes[PLAIT_LIST + 1] = {
    [PLAIT_F16] = {"float16", "f16", 2},
    [PLAIT_F32] = {"float32", "f32", 4},
    [PLAIT_BF16] = {"bfloat16", "bf16", 2},
    [PLAIT_F64] = {"float64", "f64", 8},
    [PLAIT_I8] = {"int8", "i8", 1},
    [PLAIT_U8] = {"uint8", "u8", 1},
    [PLAIT_I16] = {"int16", "i16", 2},
    [PLAIT_U16] = {"uint16", "u16", 2},
    [PLAIT_I32] = {"int32", "i32", 4},
    [PLAIT_U32] = {"uint32", "u32", 4},
    [PLAIT_I64] = {"int64", "i64", 8},
    [PLAIT_U64] = {"uint64", "u64", 8},
    [PLAIT_BOOL] = {"bool", "bool", 1},
    [PLAIT_STRING] = {"string", "string", sizeof(void *)},
    [PLAIT_LIST] = {"list", "list", sizeof(void *)},
    [PLAIT_F8E4M3FN] = {"float8_e4m3fn", "f8e4m3fn", 1},
    [PLAIT_F8E4M3FNUZ] = {"float8_e4m3fnuz", "f8e4m3fnuz", 1},
    [PLAIT_F8E5M2] = {"float8_e5m2", "f8e5m2", 1},
    [PLAIT_F8E5M2FNUZ] = {"float8_e5m2fnuz", "f8e5m2fnuz", 1},
    [PLAIT_F8E8M0] = {"float8_e8m0fnu", "f8e8m0", 1},
    [PLAIT_F6E2M3] = {"float6_e2m3fn", "f6e2m3", 1, 2},
    [PLAIT_F6E3M2] = {"float6_e3m2fn", "f6e3m2", 1, 2},
    [PLAIT_F4E2M1] = {"float4_e2m1fn", "f4e2m1", 1, 4},
    [PLAIT_I4] = {"int4", "i4", 1, 4},
    [PLAIT_U4] = {"uint4", "u4", 1, 4},
    [PLAIT_I2] = {"int2", "i2", 1, 6},
    [PLAIT_U2] = {"uint2", "u2", 1, 6},
};

size_t plait_dtype_bytes(plait_dtype dtype) {
    return dtype >= 0 && dtype <= PLAIT_LIST ? dtypes[dtype].bytes : 0;
}

int32_t plait_dtype_bits(plait_dtype dtype) {
    size_t bytes = plait_dtype_bytes(dtype);
    return bytes ? 8 * (int32_t)bytes - dtypes[dtype].unused_bits : 0;
}

const char *plait_dtype_name(plait_dtype dtype) {
    return plait_dtype_bytes(dtype) ? dtypes[dtype].name : "?";
}

const char *plait_dtype_short_name(plait_dtype dtype) {
    return plait_dtype_bytes(dtype) ? dtypes[dtype].short_name : "?";
}

plait_dtype plait_dtype_named(const char *name) {
    for (plait_dtype dtype = 0; dtype < PLAIT_DTYPE_LIMIT; dtype++)
        if (dtypes[dtype].bytes &&
            (strcmp(name, dtypes[dtype].name) == 0 || strcmp(name, dtypes[dtype].short_name) == 0))
            return dtype;
    return PLAIT_DTYPE_UNKNOWN;
}

static float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float plait_f16_to_float(uint16_t bits) {
    uint32_t exponent = bits >> 10 & 31;
    uint32_t fraction = bits & 1023;
    float magnitude = exponent == 0    ? (float)fraction * 0x1p-24F
                      : exponent == 31 ? float_of_bits(0x7f800000 | fraction << 13)
                                       : float_of_bits((exponent + 112) << 23 | fraction << 13);
    return bits >> 15 ? -magnitude : magnitude;
}

float plait_bf16_to_float(uint16_t bits) {
    return float_of_bits((uint32_t)bits << 16);
}

/* To a 16-bit IEEE format. The significand keeps its leading 1, which adds one to the exponent
 * field, so subnormals and a carry out of the fraction need no case of their own. */
static uint16_t narrow(double value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1;
    int infinity = (2 * bias + 1) << fraction_bits;
    int sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return sign | infinity | 1 << (fraction_bits - 1);
    if (value == 0 || isinf(value))
        return sign | (value == 0 ? 0 : infinity);
    int exponent = PLAIT_MAX(ilogb(value), 1 - bias);
    int significand = (int)roundeven(ldexp(fabs(value), fraction_bits - exponent));
    int bits = ((exponent + bias - 1) << fraction_bits) + significand;
    return sign | PLAIT_MIN(bits, infinity);
}

uint16_t plait_f16_from(double value) {
    return narrow(value, 10);
}

uint16_t plait_bf16_from(double value) {
    return narrow(value, 7);
}

static int64_t truncated(double value) {
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

static uint64_t truncated_unsigned(double value) {
    return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)value : 0;
}

#define LOAD(type)                                                                                 \
    (*(type *)memcpy(&(type){0}, (const char *)data + index * sizeof(type), sizeof(type)))
#define STORE(type, x) memcpy((char *)data + index * sizeof(type), &(type){(type)(x)}, sizeof(type))
#define LOAD_DOUBLE(dtype, type, name)                                                             \
    case dtype:                                                                                    \
        return (double)LOAD(type);
#define LOAD_INT(dtype, type, name)                                                                \
    case dtype:                                                                                    \
        return (int64_t)LOAD(type);
#define STORE_VALUE(dtype, type, name)                                                             \
    case dtype:                                                                                    \
        STORE(type, value);                                                                        \
        break;

double plait_load_double(plait_dtype dtype, const void *data, int64_t index) {
    switch (dtype) {
        PLAIT_INTEGER_TYPES(LOAD_DOUBLE)
        PLAIT_NATIVE_FLOAT_TYPES(LOAD_DOUBLE)
    case PLAIT_F16:
        return plait_f16_to_float(LOAD(uint16_t));
    case PLAIT_BF16:
        return plait_bf16_to_float(LOAD(uint16_t));
    default:
        return plait_is_narrow(dtype) ? plait_narrow_to_double(dtype, LOAD(uint8_t))
                                      : LOAD(uint8_t) != 0;
    }
}

int64_t plait_load_int(plait_dtype dtype, const void *data, int64_t index) {
    switch (dtype) {
        PLAIT_INTEGER_TYPES(LOAD_INT)
    default:
        return truncated(plait_load_double(dtype, data, index));
    }
}

void plait_store_double(plait_dtype dtype, void *data, int64_t index, double value) {
    switch (dtype) {
        PLAIT_NATIVE_FLOAT_TYPES(STORE_VALUE)
    case PLAIT_F16:
        STORE(uint16_t, plait_f16_from(value));
        break;
    case PLAIT_BF16:
        STORE(uint16_t, plait_bf16_from(value));
        break;
    case PLAIT_U64:
        STORE(uint64_t, truncated_unsigned(value));
        break;
    default:
        if (plait_is_narrow(dtype) && !plait_is_narrow_integer(dtype))
            STORE(uint8_t, plait_narrow_from(dtype, value, true));
        else
            plait_store_int(dtype, data, index,
                            dtype == PLAIT_BOOL ? value != 0 : truncated(value));
    }
}

void plait_store_int(plait_dtype dtype, void *data, int64_t index, int64_t value) {
    switch (dtype) {
        PLAIT_INTEGER_TYPES(STORE_VALUE)
        PLAIT_NATIVE_FLOAT_TYPES(STORE_VALUE)
    case PLAIT_F16:
        STORE(uint16_t, plait_f16_from((double)value));
        break;
    case PLAIT_BF16:
        STORE(uint16_t, plait_bf16_from((double)value));
        break;
    default:
        STORE(uint8_t, plait_is_narrow_integer(dtype) ? value & ((1 << plait_dtype_bits(dtype)) - 1)
                       : plait_is_narrow(dtype) ? plait_narrow_from(dtype, (double)value, true)
                                                : value != 0);
    }
}
