/* The steps from bytes to bytes with which a group ends, or of which it consists. */
#ifndef PLAIT_QUANT_STEPS_H
#define PLAIT_QUANT_STEPS_H

#include "plugins/quant/image/forms.h"

enum { MOST_STEPS = 3 };

typedef struct {
    byte_step at[MOST_STEPS];
    int32_t others[MOST_STEPS]; /* of a blend: which input of the group its other operand is */
    int32_t count;
} byte_steps;

/* Reads them back from the result of a group's body, and gives the value that they start from; or
 * NULL if they read something else that the body computes. Their operands may have any strides. */
const plait_value *read_steps(const plait_claim *claim, byte_steps *steps);

/* `others` has a tile for each step, which only a blend reads. */
void apply_steps(const byte_steps *steps, int64_t rows, int64_t columns, byte_tile from,
                 const byte_tile *others, byte_tile to);

#endif
