/* What the normalisations share. The variance is always that of the centred values, which does not
 * cancel when the mean is large. */
#ifndef PLAIT_OPS_NORMALISE_H
#define PLAIT_OPS_NORMALISE_H

#include "sdk/op/op.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE };

#define EPSILON PLAIT_FLOAT("epsilon", 1e-5)

/* ---- The kernel: y = (x - mean) / sqrt(variance + epsilon) * scale + bias */

typedef struct {
    double mean, variance;
} moments;

typedef struct normalisation normalisation;
struct normalisation {
    const plait_run *run;
    plait_tensor x, scale, bias, y; /* of one shape, with whole lines last; bias may lack data */
    int64_t length;
    double epsilon;
    moments (*moments_of)(const normalisation *n, int64_t line, const plait_wide *values);
};

/* The caller fills in the tensors and moments_of. */
plait_status normalise(const plait_run *run, normalisation *n, int64_t lines);
double mean_square(const plait_wide *values, int64_t length, double centre);
moments centred_moments(const normalisation *n, int64_t line, const plait_wide *values);
/* Does nothing if the node lacks that output. */
void store_statistic(const plait_run *run, int32_t output, int64_t line, double value);

/* ---- With a scale and a bias for each channel */

/* Every input but the first has one element for each channel. */
plait_status channel_shape(const plait_shape *call);
normalisation by_channel(const plait_run *run);

/* ---- Pieces of expansions */

plait_value *inverse_deviation(plait_builder b, plait_value *variance);
/* Also stores the mean and the inverse deviation along the axes. */
plait_value *standardised(plait_builder b, plait_value *x, plait_value *axes,
                          plait_value **statistics);
/* An input of the node, in the dtype of x, and with so many axes after its own. */
plait_value *norm_operand(plait_builder b, int32_t index, const plait_value *x, int32_t trailing);
plait_value *scaled_and_biased(plait_builder b, plait_value *x, int32_t trailing);

#endif
