/* What the float operators' shape rules and expansions share. */
#ifndef PLAIT_CONTRIB_PIECES_H
#define PLAIT_CONTRIB_PIECES_H

#include "plugins/contrib/contrib.h"

/* For a required input that comes after one that may be left out. */
plait_status need_input(const plait_shape *call, int32_t index, const char *name);

/* Axis i of the result is axis perm[i] of the type, whose rank is known. */
plait_type permuted(const plait_type *type, const int64_t *perm);

/* Both move the last axis to the second place, or with `to_last` back. */
plait_type with_channels_moved(const plait_type *type, bool to_last);
plait_value *channels_moved(plait_builder b, plait_value *x, bool to_last);

/* Whether the node that is being expanded has this output, and something reads it. */
bool is_wanted(plait_builder b, int32_t output);
/* x + y in at least float32, or x if there is no y. */
plait_value *plus(plait_builder b, plait_value *x, plait_value *y);
/* The size of one axis, as a vector. */
plait_value *size_of(plait_builder b, plait_value *x, int32_t axis);

/* The integers as an int64 vector, whatever their rank. */
plait_value *as_vector(plait_builder b, plait_value *integers);

#endif
