/* Resampling a tensor one axis at a time, for Resize. */
#ifndef PLAIT_OPS_RESAMPLE_H
#define PLAIT_OPS_RESAMPLE_H

#include "sdk/op/op.h"

/* The weight of an input at a distance: linear, or Keys' cubic with the coefficient `a`. */
double filter_weight(bool cubic, double a, double distance);

/* Output j is the sum of weights[j * taps + t] times input indices[j * taps + t]. Without weights
 * there is one tap, which is copied; with them, taps is even. An axis without indices stays as it
 * is. */
typedef struct {
    int64_t taps;
    int64_t *indices;
    double *weights;
} sampling;

/* There is a sampling for each axis; all have weights or none has. Any strides serve. */
plait_status resample(const plait_tensor *output, const plait_tensor *input, const sampling *axes);

#endif
