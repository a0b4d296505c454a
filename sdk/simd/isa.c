#include "sdk/simd/isa.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const char *plait_isa_name(plait_isa isa) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[isa];
}

static plait_isa supported(void) {
#ifdef __x86_64__
    /* Every processor with these two also has F16C. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return PLAIT_ISA_BASELINE;
#ifndef PLAIT_EMULATE_AVX512
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return PLAIT_ISA_AVX2;
#endif
    return PLAIT_ISA_AVX512;
#else
    return PLAIT_ISA_BASELINE;
#endif
}

static plait_isa allowed(void) {
    const char *cap = getenv("PLAIT_ISA");
    plait_isa best = supported();
    for (plait_isa isa = PLAIT_ISA_BASELINE; cap && isa < best; isa++)
        if (strcmp(cap, plait_isa_name(isa)) == 0)
            return isa;
    return best;
}

plait_isa plait_isa_best(void) {
    static atomic_int settled = -1;
    int isa = atomic_load_explicit(&settled, memory_order_relaxed);
    if (isa < 0)
        atomic_store_explicit(&settled, isa = (int)allowed(), memory_order_relaxed);
    return (plait_isa)isa;
}
