/* What the float operators' shape rules and expansions share. */
#ifndef PLAIT_CONTRIB_PIECES_H
#define PLAIT_CONTRIB_PIECES_H

#include "plugins/contrib/contrib.h"

/* For a required input that comes after one that may be left out. */
plait_status need_input(const plait_shape *call, int32_t index, const char *name);
/* The input, unless it is left out, has a dtype of the set, and this rank. */
plait_status need_tensor(const plait_shape *call, int32_t index, uint32_t set, int32_t rank);
/* Runs a standard operator's shape rule on these inputs. The node has all of its attributes. */
plait_status shape_as(const plait_shape *call, const char *op, const plait_type *const *inputs,
                      int32_t n_inputs);
/* Axis i of the result is axis perm[i] of the type, whose rank is known. */
plait_type permuted(const plait_type *type, const int64_t *perm);

/* Whether the node that is being expanded has this output, and something reads it. */
bool is_wanted(plait_builder b, int32_t output);
/* x + y in at least float32, or x if there is no y. */
plait_value *plus(plait_builder b, plait_value *x, plait_value *y);
/* The size of one axis, as a vector. */
plait_value *size_of(plait_builder b, plait_value *x, int32_t axis);
/* What lies from `start` up to `end` along an axis, or at one index of it, without that axis. */
plait_value *between(plait_builder b, plait_value *x, plait_value *start, plait_value *end,
                     int32_t axis);
plait_value *at_index(plait_builder b, plait_value *x, int64_t index, int32_t axis);
/* The integers as an int64 vector, whatever their rank. */
plait_value *as_vector(plait_builder b, plait_value *integers);

#endif
