#include "tools/peak.h"

#include <string.h>

#include "sdk/base/plugin.h"
#include "tools/probes.h"
#include "tools/timing.h"

enum { STEPS = 1 << 19, ARITHMETIC_ROUNDS = 40 };
enum { BUFFER_BYTES = 256 << 20, READING_ROUNDS = 5 };

/* The best round counts, since noise only ever slows one down. */
static double peak_flops(const plait_probes *probe, int32_t threads) {
    double best = 0;
    for (int round = 0; round < ARITHMETIC_ROUNDS; round++) {
        double start = plait_seconds();
#pragma omp parallel for num_threads(threads)
        for (int32_t thread = 0; thread < threads; thread++) {
            volatile float value = 0.5F;
            value = probe->multiply_add(value, STEPS);
        }
        double rate = (double)probe->flops_per_step * STEPS * threads / (plait_seconds() - start);
        best = PLAIT_MAX(best, rate);
    }
    return best;
}

static double peak_bandwidth(const plait_probes *probe, int32_t threads, float *buffer) {
    size_t share = BUFFER_BYTES / 64 / threads * 64 / sizeof *buffer;
    /* Pages that were never written would all be the kernel's one page of zeros. */
#pragma omp parallel for num_threads(threads)
    for (int32_t thread = 0; thread < threads; thread++)
        memset(buffer + thread * share, 1, share * sizeof *buffer);

    double best = 0;
    for (int round = 0; round < READING_ROUNDS; round++) {
        double start = plait_seconds();
#pragma omp parallel for num_threads(threads)
        for (int32_t thread = 0; thread < threads; thread++) {
            volatile float sum = probe->read(buffer + thread * share, share);
            (void)sum;
        }
        double rate = BUFFER_BYTES / (plait_seconds() - start);
        best = PLAIT_MAX(best, rate);
    }
    return best;
}

plait_status plait_measure_peak(int32_t threads, plait_peak *peak) {
    float *buffer = host->allocate(BUFFER_BYTES);
    if (!buffer)
        return PLAIT_FAIL_IN("measuring the memory's bandwidth");
    peak->flops_per_second = peak_flops(PLAIT_SIMD_CHOOSE(plait_probes), threads);
    peak->bytes_per_second = peak_bandwidth(PLAIT_SIMD_CHOOSE(plait_probes), threads, buffer);
    host->free(buffer);
    return PLAIT_OK;
}
