/* Carrying the values of shape computations (plait_type.contents) through a node. A shape rule
 * calls one of these last. Both work from the operator's own definition, so they cannot disagree
 * with it. */
#ifndef PLAIT_SDK_CONTENTS_H
#define PLAIT_SDK_CONTENTS_H

#include "sdk/op/op.h"

/* The number of elements, if the type could carry them all; else -1. */
int32_t contents_room(const plait_type *type);

/* For a pointwise operator: interprets its expression over symbolic integers. */
void compute_contents(const plait_shape *call);

/* For an operator that only moves the elements of its first `n_moved` inputs: runs it on their
 * contents. The other inputs steer it, and must be known. */
void move_contents(const plait_shape *call, int32_t n_moved);

#endif
