/* The fast Fourier transform of any length. */
#ifndef PLAIT_OPS_FFT_H
#define PLAIT_OPS_FFT_H

#include "sdk/base/arena.h"

/* The real part, and the imaginary one. */
typedef double phasor __attribute__((vector_size(16), may_alias));
typedef float single_phasor __attribute__((vector_size(8), may_alias));

typedef struct {
    int64_t length;
    int64_t room;                /* a length with only small factors, at which the work is done */
    phasor *roots;               /* of unity, clockwise: `room` of them */
    single_phasor *single_roots; /* NULL unless it computes in floats */
    /* Where the two lengths differ, the transform is a convolution with a chirp (Bluestein). */
    phasor *chirp, *chirp_spectrum;
} fft_plan;

/* The length is positive. One with a large factor is computed in doubles in any case. */
plait_status fft_prepare(plait_arena *arena, int64_t length, bool in_floats, fft_plan *plan);

/* `work` has twice the plan's room, and begins with the signal. Returns where in it the spectrum
 * lies. */
phasor *fft_forward(const fft_plan *plan, phasor *work);

static inline phasor conjugate(phasor z) {
    return (phasor){z[0], -z[1]};
}

#endif
