/* Instruction sets: one source is compiled for each, and the best is chosen at run time.
 *
 * A file that meson.build lists in `simd_sources` includes vec.h, and defines its symbols through
 * PLAIT_SIMD. Ordinary code declares them all, and chooses one:
 *
 *     const struct kernels PLAIT_SIMD(my_kernels) = {...};       in the SIMD source
 *     PLAIT_SIMD_DECLARE(const struct kernels, my_kernels);      in a header
 *     const struct kernels *k = PLAIT_SIMD_CHOOSE(my_kernels);   anywhere
 *
 * The type may also be that of a function. Nothing here needs the host. */
#ifndef PLAIT_SDK_ISA_H
#define PLAIT_SDK_ISA_H

/* The baseline is SSE2 on x86-64, and NEON on Arm. AVX2 comes with FMA and F16C, and AVX-512 is
 * Skylake's: F, BW, DQ and VL. */
typedef enum plait_isa { PLAIT_ISA_BASELINE, PLAIT_ISA_AVX2, PLAIT_ISA_AVX512 } plait_isa;

enum { PLAIT_CACHE_LINE = 64, PLAIT_LINE_FLOATS = PLAIT_CACHE_LINE / 4 };

/* The best that this processor runs, but none above the one that the environment variable PLAIT_ISA
 * names. It is settled by the first call. */
plait_isa plait_isa_best(void);
/* "baseline", "avx2" or "avx512". */
const char *plait_isa_name(plait_isa isa);

#define PLAIT_SIMD_JOIN(name, isa) name##_##isa
#define PLAIT_SIMD_NAME(name, isa) PLAIT_SIMD_JOIN(name, isa)
#define PLAIT_SIMD(name) PLAIT_SIMD_NAME(name, PLAIT_SIMD_ISA)

#ifdef PLAIT_WITHOUT_AVX512
#define PLAIT_SIMD_DECLARE(type, name) extern type name##_baseline, name##_avx2
#define PLAIT_SIMD_CHOOSE(name) (plait_isa_best() ? &name##_avx2 : &name##_baseline)
#elif defined(__x86_64__)
#define PLAIT_SIMD_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#define PLAIT_SIMD_CHOOSE(name)                                                                    \
    (plait_isa_best() == PLAIT_ISA_AVX512 ? &name##_avx512                                         \
     : plait_isa_best() == PLAIT_ISA_AVX2 ? &name##_avx2                                           \
                                          : &name##_baseline)
#else
#define PLAIT_SIMD_DECLARE(type, name) extern type name##_baseline
#define PLAIT_SIMD_CHOOSE(name) (&name##_baseline)
#endif

#endif
