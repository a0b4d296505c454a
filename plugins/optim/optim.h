/* What the parts of the optim plugin share. */
#ifndef PLAIT_OPTIM_H
#define PLAIT_OPTIM_H

#include "sdk/op/op.h"

/* The inputs of an optimiser's node. Its outputs are the next weight, and then the next states. */
enum { WEIGHT, GRADIENT, RATE, SCALE, VELOCITY, STEP = VELOCITY, MEAN, VARIANCE };
enum { MOST_OUTPUTS = 3 };

bool is_adamw(const plait_node *node);
/* The input of which an output is the next value. */
int32_t input_renewed_by(const plait_node *node, int32_t output);

/* The numbers in AdamW's formula that are the same for all weights. */
typedef enum { STEP_SIZE, VARIANCE_ROOT, KEPT_SHARE } adamw_factor;

/* ---- SGDOnRows and AdamWOnRows */

plait_status prepare_rows(plait_prepare *call);
plait_status update_rows(const plait_run *run, int64_t task, int32_t worker);
plait_status run_rows_plainly(const plait_run *run);

/* ---- SquaredNorm */

plait_status prepare_norm(plait_prepare *call);
plait_status run_norm(const plait_run *run);

extern const plait_op step_ops[], clip_ops[];

/* Half floats compute in float. */
static inline plait_dtype working_dtype(plait_dtype dtype) {
    return plait_is_half(dtype) ? PLAIT_F32 : dtype;
}

#endif
