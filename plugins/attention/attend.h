/* Attention as one operator, so that `grad` gives it one node for a gradient and no scores are kept
 * from the forward pass to the backward.
 *
 *     y          = plait.Attend<scale, guarded>(queries, keys, values, bias)
 *     dq, dk, dv = plait.AttendGradient<scale, guarded>(queries, keys, values, bias, dy)
 *
 * y is Softmax(scale * queries keys + bias) values, so the keys come transposed. The three have the
 * same batch axes. The bias is optional. With `guarded`, a weight that is NaN counts as 0. */
#ifndef PLAIT_ATTENTION_ATTEND_H
#define PLAIT_ATTENTION_ATTEND_H

#include "plugins/attention/match.h"

enum { QUERIES, KEYS, VALUES, BIAS, RESULT_GRADIENT, GRADIENT_INPUTS };

extern const plait_op attend_ops[];

/* Puts plait.Attend in the place of a match. Declines, and says why, one that it cannot express. */
plait_status rewrite_as_attend(const match *m);

#endif
