/* As much of CUDA C as Plait's kernels use, for g++. It stands before a kernel's source.
 *
 * The kernel is built with AddressSanitizer's instrumentation, in the form that calls a function
 * for each access, and with UBSan's for what is as undefined on a GPU. Those functions are here. */
#ifdef __cplusplus

static standin_machine machine;

#define threadIdx machine.thread
#define blockIdx machine.block
#define blockDim machine.block_size
#define gridDim machine.grid_size

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)
#define __shared__ static /* one block runs at a time */

#define UNCHECKED __attribute__((no_sanitize_address, no_sanitize_undefined))

/* ---- Wide types. Each is copied in one access, whose alignment is checked. */

template <class T> static inline void copy_whole(T *to, const T *from) {
    typedef unsigned whole __attribute__((vector_size(sizeof(T))));
    *(volatile whole *)to = *(const volatile whole *)from;
}

#define DEFINE_WIDE(name, bytes, ...)                                                              \
    struct alignas(bytes) name {                                                                   \
        unsigned __VA_ARGS__;                                                                      \
        name() = default;                                                                          \
        name(const name &other) {                                                                  \
            copy_whole(this, &other);                                                              \
        }                                                                                          \
        void operator=(const name &other) {                                                        \
            copy_whole(this, &other);                                                              \
        }                                                                                          \
    }

DEFINE_WIDE(uint2, 8, x, y);
DEFINE_WIDE(uint4, 16, x, y, z, w);

/* ---- Threads */

#define __syncthreads() machine.barrier(__LINE__)
#define __shfl_xor_sync(mask, v, lanes) shuffled(__LINE__, mask, v, (threadIdx.x ^ (lanes)) % 32)

template <class T> static inline T shuffled(int site, unsigned mask, T x, unsigned from_lane) {
    static_assert(sizeof x == 4 || sizeof x == 8, "a shuffle moves 32 or 64 bits");
    unsigned long bits = 0;
    __builtin_memcpy(&bits, &x, sizeof x);
    bits = machine.shuffle(site, mask, bits, from_lane);
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

/* Only one thread runs at a time. */
template <class T> static inline T atomicCAS(T *address, T expected, T desired) {
    T old = *address;
    if (old == expected)
        *address = desired;
    return old;
}

/* ---- Numbers. The C library's functions stand in for CUDA's. */

#define memcpy(to, from, bytes) __builtin_memcpy((void *)(to), from, bytes)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __umulhi(a, b) (unsigned)((unsigned long long)(unsigned)(a) * (b) >> 32)
#define __umul64hi(a, b) (unsigned long long)((unsigned __int128)(a) * (b) >> 64)

#define UNARY(name)                                                                                \
    extern "C" double name(double) noexcept;                                                       \
    extern "C" float name##f(float) noexcept
#define BINARY(name)                                                                               \
    extern "C" double name(double, double) noexcept;                                               \
    extern "C" float name##f(float, float) noexcept

/* clang-format off */
UNARY(fabs); UNARY(sqrt); UNARY(floor); UNARY(ceil); UNARY(rint); UNARY(exp); UNARY(expm1);
UNARY(log); UNARY(log1p); UNARY(erf); UNARY(tanh); UNARY(sin); UNARY(cos); UNARY(tan); UNARY(asin);
UNARY(acos); UNARY(atan); UNARY(sinh); UNARY(cosh); UNARY(asinh); UNARY(acosh); UNARY(atanh);
BINARY(fmod); BINARY(pow); BINARY(nextafter);
/* clang-format on */

#undef UNARY
#undef BINARY

static inline float __double2float_rz(double x) {
    float nearest = (float)x;
    return fabs(nearest) > fabs(x) ? nextafterf(nearest, 0) : nearest;
}

/* An asm statement becomes a call of one of these: see image.c. */
static inline void ptx(const char *code, const char *, float &to, const char *, unsigned short x) {
    if (__builtin_strcmp(code, "cvt.f32.f16 %0, %1;") != 0)
        machine.fault(code);
    to = __builtin_bit_cast(_Float16, x);
}

static inline void ptx(const char *code, const char *, unsigned short &to, const char *, float x) {
    if (__builtin_strcmp(code, "cvt.rn.f16.f32 %0, %1;") != 0)
        machine.fault(code);
    to = __builtin_bit_cast(unsigned short, (_Float16)x);
}

/* ---- What the instrumentation calls */

/* The ends of this shared object, whose own data holds `machine` and the shared memory. */
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

UNCHECKED static void check_access(const char *address, unsigned long bytes) {
    if ((address < machine.stacks.begin || address >= machine.stacks.end) &&
        (address < __ehdr_start || address >= _end))
        machine.check(address, bytes);
}

#define ON_ACCESS(size, ...)                                                                       \
    extern "C" UNCHECKED void __asan_load##size##_noabort(void *address, ##__VA_ARGS__)            \
        __attribute__((alias("__asan_store" #size "_noabort")));                                   \
    extern "C" UNCHECKED void __asan_store##size##_noabort(void *address, ##__VA_ARGS__)
#define ON_SIZED_ACCESS(size)                                                                      \
    ON_ACCESS(size) {                                                                              \
        check_access((const char *)address, size);                                                 \
    }
#define ON_UNDEFINED(name, reason)                                                                 \
    extern "C" UNCHECKED void __ubsan_handle_##name(void *, void *, void *) {                      \
        machine.fault(reason);                                                                     \
    }

ON_SIZED_ACCESS(1)
ON_SIZED_ACCESS(2)
ON_SIZED_ACCESS(4)
ON_SIZED_ACCESS(8)
ON_SIZED_ACCESS(16)

ON_ACCESS(N, long bytes) {
    check_access((const char *)address, 1);
    check_access((const char *)address + bytes - 1, 1);
}

ON_UNDEFINED(add_overflow, "a signed sum overflows")
ON_UNDEFINED(sub_overflow, "a signed difference overflows")
ON_UNDEFINED(mul_overflow, "a signed product overflows")
ON_UNDEFINED(negate_overflow, "a negation overflows")
ON_UNDEFINED(divrem_overflow, "an integer division has no result")
ON_UNDEFINED(shift_out_of_bounds, "a shift is out of range")
ON_UNDEFINED(out_of_bounds, "an index lies outside its array")
ON_UNDEFINED(float_cast_overflow, "a float does not fit the integer that it is cast to")

/* ---- The kernel's description, which follows its source */

template <class Argument> Argument argument_of(void (*)(Argument));

#define STANDIN_DESCRIBE(entry)                                                                    \
    typedef decltype(argument_of(entry)) standin_argument;                                         \
    UNCHECKED static void standin_run(const void *argument) {                                      \
        entry(*(const standin_argument *)argument);                                                \
    }                                                                                              \
    extern "C" __attribute__((visibility("default")))                                              \
    const standin_kernel standin_description = {&machine, standin_run, sizeof(standin_argument)};

#endif
