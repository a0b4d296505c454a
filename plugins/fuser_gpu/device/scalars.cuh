/* The dtypes, and the primitives of plait/expr.h on them, in CUDA C. */
#ifdef __cplusplus

#define DEVICE __device__ __forceinline__

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 {
    u16 bits;
};
struct bf16 {
    u16 bits;
};

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T> constexpr bool is_signed = T(-1) < T(1);

/* From the low bytes. */
template <class T, class Bits> DEVICE T from_bits(Bits bits) {
    T x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

namespace prim {

/* ---- Casts */

DEVICE f32 widened(f16 x) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

DEVICE f32 widened(bf16 x) {
    return __uint_as_float((u32)x.bits << 16);
}

DEVICE void narrow(f16 &to, f32 x) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(x));
}

DEVICE void narrow(bf16 &to, f32 x) {
    u32 bits = __float_as_uint(x);
    to.bits = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* The float is rounded to odd, so that the two roundings give what one would. */
template <class Half> DEVICE void narrow(Half &to, f64 x) {
    f32 cut = __double2float_rz(x);
    narrow(to, __uint_as_float(__float_as_uint(cut) | (cut != x)));
}

template <class To, class From> DEVICE To cast(From x) {
    if constexpr (is_half<From>) {
        return widened(x);
    } else if constexpr (is_half<To>) {
        To half;
        narrow(half, x);
        return half;
    } else if constexpr (is_float<From> && is_same<To, u64>) {
        return x >= From(0x1p64) ? ~0ULL : x > 0 ? (u64)x : 0;
    } else if constexpr (is_float<From> && !is_float<To> && !is_same<To, bool>) {
        const From limit = 0x1p63;
        return (To)(x >= limit ? ~0ULL >> 1 : x > -limit ? (u64)(i64)x : x == x ? 1ULL << 63 : 0);
    } else {
        return (To)x;
    }
}

/* ---- For any dtype */

#define ON_ANY(Result, name, result)                                                               \
    template <class T> DEVICE Result name(T a, T b) {                                              \
        return result;                                                                             \
    }

ON_ANY(T, min, a != a || a < b ? a : b)
ON_ANY(T, max, a != a || a > b ? a : b)
ON_ANY(bool, eq, a == b)
ON_ANY(bool, lt, a < b)
ON_ANY(bool, le, a <= b)

template <class T> DEVICE T select(bool condition, T yes, T no) {
    return condition ? yes : no;
}

/* ---- Integers. They wrap by way of u64, which the compiler narrows again. */

template <class T> DEVICE bool is_negative(T x) {
    return is_signed<T> && (i64)x < 0;
}

template <class T> DEVICE bool is_minus_one(T x) {
    return is_signed<T> && x == T(-1);
}

ON_ANY(T, add, T((u64)a + (u64)b))
ON_ANY(T, sub, T((u64)a - (u64)b))
ON_ANY(T, mul, T((u64)a *(u64)b))
ON_ANY(T, div, b == 0 ? T(0) : is_minus_one(b) ? sub(T(0), a) : T(a / b))
ON_ANY(T, rem, b == 0 || is_minus_one(b) ? T(0) : T(a % b))
ON_ANY(T, bit_and, T(a &b))
ON_ANY(T, bit_or, T(a | b))
ON_ANY(T, bit_xor, T(a ^ b))
ON_ANY(T, shl, (u64)b < 8 * sizeof a ? T((u64)a << b) : T(0))
ON_ANY(T, shr, (u64)b < 8 * sizeof a ? T(a >> b) : T(0))

template <class T> DEVICE T bit_not(T x) {
    return bit_xor(x, T(-1));
}

template <class T> DEVICE T neg(T x) {
    return sub(T(0), x);
}

template <class T> DEVICE T abs(T x) {
    return is_negative(x) ? neg(x) : x;
}

template <class T> DEVICE T pow(T base, T exponent) {
    if (is_negative(exponent))
        return base != 1 && !is_minus_one(base) ? T(0) : exponent & 1 ? base : T(1);
    T power = 1;
    for (; exponent; exponent >>= 1, base = mul(base, base))
        power = exponent & 1 ? mul(power, base) : power;
    return power;
}

/* ---- Floats */

#define ON_FLOATS(name, parameters, of_f32, of_f64)                                                \
    DEVICE f32 name parameters(f32) {                                                              \
        return of_f32;                                                                             \
    }                                                                                              \
    DEVICE f64 name parameters(f64) {                                                              \
        return of_f64;                                                                             \
    }
#define ONE(T) (T a)
#define TWO(T) (T a, T b)
#define OPERATOR(name, symbol) ON_FLOATS(name, TWO, a symbol b, a symbol b)
#define FUNCTION(name) ON_FLOATS(name, ONE, ::name##f(a), ::name(a))

OPERATOR(add, +)
OPERATOR(sub, -)
OPERATOR(mul, *)
OPERATOR(div, /)
ON_FLOATS(rem, TWO, fmodf(a, b), fmod(a, b))
ON_FLOATS(pow, TWO, powf(a, b), ::pow(a, b))
ON_FLOATS(neg, ONE, -a, -a)
ON_FLOATS(abs, ONE, fabsf(a), fabs(a))
FUNCTION(sqrt)
FUNCTION(floor)
FUNCTION(ceil)
FUNCTION(rint)
FUNCTION(exp)
FUNCTION(expm1)
FUNCTION(log)
FUNCTION(log1p)
FUNCTION(erf)
FUNCTION(tanh)
FUNCTION(sin)
FUNCTION(cos)
FUNCTION(tan)
FUNCTION(asin)
FUNCTION(acos)
FUNCTION(atan)
FUNCTION(sinh)
FUNCTION(cosh)
FUNCTION(asinh)
FUNCTION(acosh)
FUNCTION(atanh)

template <class T> DEVICE T sigmoid(T x) {
    T small = exp(-abs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* For a result that is added to. */
DEVICE f16 add(f16 a, f16 b) {
    return cast<f16>(widened(a) + widened(b));
}

DEVICE bf16 add(bf16 a, bf16 b) {
    return cast<bf16>(widened(a) + widened(b));
}

/* ---- The totals of no elements */

template <class T> DEVICE T none_add() {
    return 0;
}

template <class T> DEVICE T none_mul() {
    return 1;
}

template <class T> DEVICE T none_min() {
    if constexpr (is_float<T>)
        return __uint_as_float(0x7f800000);
    else
        return T(~0ULL >> (64 - 8 * sizeof(T) + is_signed<T>));
}

template <class T> DEVICE T none_max() {
    if constexpr (is_float<T>)
        return -none_min<T>();
    else
        return bit_not(none_min<T>());
}

} // namespace prim

#endif
