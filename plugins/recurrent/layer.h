/* An LSTM, a GRU or an RNN at today's sizes. It computes in floats, whatever its dtype.
 *
 * Each gate has a unit for each element of the hidden state, and is padded to whole panels of a
 * product. A run takes a stretch of time steps at once: it multiplies all their inputs by W, and
 * then goes through them, adding the product with R to each and applying the gates. */
#ifndef PLAIT_RECURRENT_LAYER_H
#define PLAIT_RECURRENT_LAYER_H

#include "sdk/matmul/matmul.h"
#include "sdk/op/recurrent.h"

/* Offsets in the scratch, in floats. All but the weights are for one direction after another.
 */
typedef struct {
    int64_t weights[2]; /* W and R, if they are computed and so must be packed in each run */
    int64_t bias;       /* for each gate, and then one more row: the part that a GRU resets */
    int64_t peepholes;
    int64_t h[2]; /* a step reads one and writes the other */
    int64_t c;    /* or a GRU's reset state */
    int64_t gates;
} offsets;

typedef struct {
    plait_recurrence r;
    int64_t steps, batch, input, hidden;
    int64_t padded;  /* units in a gate */
    int64_t stretch; /* in steps */
    int64_t ring; /* the steps whose gates have room: two stretches, if spare threads work ahead */

    /* How the work is cut. If the units are, the threads meet after each step. */
    int64_t part_samples, part_units;
    int64_t block_units;     /* go through their products and gates together, in the first cache */
    int64_t projected_units; /* in each part of the product with W */

    const float *packed[2]; /* W and R, unless they are in the scratch */
    offsets at;
} layer;

/* ---- weights.c */

/* Either side may be of half floats, and `from` may be unaligned. */
void convert_row(void *to, plait_dtype to_dtype, const void *from, plait_dtype from_dtype,
                 int64_t count);
/* Of a weight of this shape, once it is packed. */
int64_t packed_floats(const plait_recurrence *r, const int64_t *dims);
/* A plait_pack_fn, whose argument is the recurrence. */
plait_status pack_weight(void *recurrence, const plait_tensor *weight, void *packed);
/* A constant or parameter from the model's store. NULL on failure. */
const float *stored_weight(const plait_recurrence *r, const plait_value *weight);

/* ---- run.c */

plait_status run_layer(const plait_run *run);

#endif
