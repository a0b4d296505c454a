/* Pieces for the operators of attention. An operand has its heads merged, as [batch, sequence,
 * heads * size], or first, as [batch, heads, sequence, size]. */
#ifndef PLAIT_SDK_HEADS_H
#define PLAIT_SDK_HEADS_H

#include "sdk/op/op.h"

/* For a shape rule: the type of an input of either form, with its heads first. `attr` counts them.
 */
plait_status with_heads(const plait_shape *call, int32_t index, const char *attr, plait_type *type);
/* Gives an output, if the node has it, the type of `like` but for one size. */
void set_output_like(const plait_shape *call, int32_t index, const plait_type *like, int32_t axis,
                     plait_dim size);

/* From the merged form to [batch, sequence, heads, size], and back. */
plait_value *split_heads(plait_builder b, plait_value *x, int64_t heads);
plait_value *merge_heads(plait_builder b, plait_value *x);
/* Between that and the form with the heads first, either way. */
plait_value *swap_heads(plait_builder b, plait_value *x);
/* Repeats each head of x for the heads of q that share it, in q's dtype. Both have them first. */
plait_value *shared_heads(plait_builder b, plait_value *x, plait_value *q);
/* One over the root of the size of q's heads. */
plait_value *usual_scale(plait_builder b, plait_value *q);

#endif
