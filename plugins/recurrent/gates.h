/* The pointwise part of a step, for a block of one sample's units. */
#ifndef PLAIT_RECURRENT_GATES_H
#define PLAIT_RECURRENT_GATES_H

#include "sdk/op/recurrent.h"
#include "sdk/simd/isa.h"

enum { GRU_UPDATE, GRU_RESET, GRU_HIDDEN };

typedef struct {
    const plait_recurrence *r;
    const plait_activation *activations;
    int64_t units;          /* a multiple of a panel's columns */
    int64_t gate_stride;    /* in `gates` and `peepholes` */
    float *gates;           /* their inputs, which are overwritten */
    const float *peepholes; /* may be NULL */
    const float *h;
    float *c, *next_h;
} cells;

typedef void cells_fn(const cells *block);

typedef struct {
    cells_fn *rnn, *lstm;
    /* Leaves the reset state in `c`. With linear_before_reset, `c` comes with the product to reset,
     * and the result is added to the last gate's input. */
    cells_fn *gru_reset;
    cells_fn *gru_update;
} gate_kernels;

PLAIT_SIMD_DECLARE(const gate_kernels, recurrent_gates);

#endif
