/* The number formats of 8 bits or fewer. */
#include <math.h>

#include "sdk/base/dtype.h"

enum { NO_CODE = -1 };

/* Codes are those of a positive number, but for a NaN that takes the place of minus zero. */
typedef struct {
    int fraction_bits, bias;
    int largest, infinity, nan;
} format;

static const format formats[] = {
    [PLAIT_F8E4M3FN] = {3, 7, 0x7e, NO_CODE, 0x7f},
    [PLAIT_F8E4M3FNUZ] = {3, 8, 0x7f, NO_CODE, 0x80},
    [PLAIT_F8E5M2] = {2, 15, 0x7b, 0x7c, 0x7e},
    [PLAIT_F8E5M2FNUZ] = {2, 16, 0x7f, NO_CODE, 0x80},
    [PLAIT_F6E2M3] = {3, 1, 0x1f, NO_CODE, NO_CODE},
    [PLAIT_F6E3M2] = {2, 3, 0x1f, NO_CODE, NO_CODE},
    [PLAIT_F4E2M1] = {1, 1, 0x07, NO_CODE, NO_CODE},
};

/* PLAIT_F8E8M0 is an exponent alone, with no sign and no zero. */
enum { POWER_BIAS = 127, POWER_NAN = 0xff };

static int sign_bit(plait_dtype dtype) {
    return 1 << (plait_dtype_bits(dtype) - 1);
}

static bool has_sign(plait_dtype dtype) {
    return dtype == PLAIT_I4 || dtype == PLAIT_I2;
}

double plait_narrow_to_double(plait_dtype dtype, uint8_t bits) {
    int sign = bits & sign_bit(dtype);
    int code = bits & (sign_bit(dtype) - 1);
    if (plait_is_narrow_integer(dtype))
        return code + (has_sign(dtype) ? -sign : sign);
    if (dtype == PLAIT_F8E8M0)
        return bits == POWER_NAN ? NAN : ldexp(1, bits - POWER_BIAS);
    const format *f = &formats[dtype];
    int exponent = PLAIT_MAX(code >> f->fraction_bits, 1);
    int significand = code - ((exponent - 1) << f->fraction_bits);
    double magnitude = code == f->infinity ? INFINITY
                       : code > f->largest || bits == f->nan
                           ? NAN
                           : ldexp(significand, exponent - f->bias - f->fraction_bits);
    return sign ? -magnitude : magnitude;
}

static int integer_from(plait_dtype dtype, double value, bool saturate) {
    int count = 2 * sign_bit(dtype);
    int least = has_sign(dtype) ? -sign_bit(dtype) : 0;
    double whole = roundeven(saturate ? fmin(fmax(value, least), least + count - 1) : value);
    return isfinite(whole) && !isnan(value) ? (int)fmod(whole, count) & (count - 1) : 0;
}

/* Here a tie goes up, as there is no last digit to make even. */
static int power_from(double value, bool saturate) {
    if (isnan(value) || value < 0)
        return POWER_NAN;
    double code = logb(value / 0.75) + POWER_BIAS;
    bool fits = code >= 0 && code < POWER_NAN;
    return fits || saturate ? (int)fmin(fmax(code, 0), POWER_NAN - 1) : POWER_NAN;
}

uint8_t plait_narrow_from(plait_dtype dtype, double value, bool saturate) {
    if (plait_is_narrow_integer(dtype))
        return integer_from(dtype, value, saturate);
    if (dtype == PLAIT_F8E8M0)
        return power_from(value, saturate);
    const format *f = &formats[dtype];
    int sign = signbit(value) ? sign_bit(dtype) : 0;
    if (isnan(value))
        return f->nan == NO_CODE ? sign ^ sign_bit(dtype) : sign | f->nan;
    double magnitude = fmin(fabs(value), 0x1p20);
    int exponent = (int)fmax(logb(magnitude), 1 - f->bias);
    int code = ((exponent + f->bias - 1) << f->fraction_bits) +
               (int)roundeven(ldexp(magnitude, f->fraction_bits - exponent));
    if (code > f->largest)
        code = saturate || f->nan == NO_CODE ? f->largest
               : f->infinity != NO_CODE      ? f->infinity
                                             : f->nan;
    return code == 0 && f->nan == sign_bit(dtype) ? 0 : sign | code;
}
