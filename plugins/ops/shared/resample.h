/* Resampling a tensor one axis at a time, for Resize. */
#ifndef PLAIT_OPS_RESAMPLE_H
#define PLAIT_OPS_RESAMPLE_H

#include "sdk/op/op.h"

/* The weight of an input at a distance: linear, or Keys' cubic with the coefficient `a`. */
double filter_weight(bool cubic, double a, double distance);
/* Its derivative by the distance. The linear one has none at 0 and 1, so this is for Keys'. */
double cubic_slope(double a, double distance);

/* Output j is the sum of weights[j * taps + t] times input indices[j * taps + t]. Without weights
 * there is one tap, which is copied; with them, taps is even. An axis without indices stays as it
 * is. */
typedef struct {
    int64_t taps;
    int64_t *indices;
    double *weights;
} sampling;

/* Turns the sampling of `n_outputs` from `n_inputs` into the one that gives its gradient, which has
 * weights. The outputs for which `is_blank` says so have taken nothing. */
plait_status transpose_sampling(plait_arena *arena, sampling *s, int64_t n_inputs,
                                int64_t n_outputs, const bool *is_blank);

/* There is a sampling for each axis; all have weights or none has. Any strides serve. */
plait_status resample(const plait_tensor *output, const plait_tensor *input, const sampling *axes);

#endif
