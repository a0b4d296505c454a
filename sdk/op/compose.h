/* Pieces for expansions and upgrades. As in sdk/base/build.h, a failure gives NULL, every function
 * takes that NULL, and one check at the end is enough. */
#ifndef PLAIT_SDK_COMPOSE_H
#define PLAIT_SDK_COMPOSE_H

#include "sdk/op/op.h"

/* These need a plait_builder named `b`. MAKE(Add, x, y) is a node without attributes. */
#define MAKE(op, ...) PLAIT_BUILD(b, #op, NULL, __VA_ARGS__)
#define INTS(...)                                                                                  \
    plait_build_ints(b, (int64_t[]){__VA_ARGS__},                                                  \
                     sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
/* Joins vectors. */
#define JOIN(...) PLAIT_BUILD(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 0)), __VA_ARGS__)

plait_dtype dtype_of(const plait_value *value);
int32_t rank_of(const plait_value *value);
/* Whether it is a constant of this one element. */
bool is_number(const plait_value *value, double wanted);
/* Whether it is a constant without a NaN or an infinity. */
bool is_finite_constant(const plait_value *value);
/* Whether an axis of x and one of y have the same size in every run. */
bool same_size(const plait_value *x, int32_t axis, const plait_value *y, int32_t other);
/* Whether the dtypes and ranks of all the node's inputs are known. */
bool knows_inputs(const plait_node *node);
/* The same for an expansion that the node cannot run without. An input of unknown rank is first
 * replaced by a view of the one rank that the shape rule lets through, if there is only one. */
bool learns_inputs(plait_node *node);

/* Makes a half float f32, and adds no node to any other. */
plait_value *widened(plait_builder b, plait_value *x);
/* A scalar of the dtype of `like`. */
plait_value *number_like(plait_builder b, const plait_value *like, double number);

/* The vector of the axes from `first` up to, but without, `end`; and that of x's sizes there. */
plait_value *axes_between(plait_builder b, int32_t first, int32_t end);
plait_value *sizes_between(plait_builder b, plait_value *x, int32_t first, int32_t end);
/* Appends so many axes of size 1. */
plait_value *with_trailing_axes(plait_builder b, plait_value *x, int32_t count);
/* A 0 in the shape is a size of 0. */
plait_value *reshaped(plait_builder b, plait_value *x, plait_value *shape);
plait_value *transposed(plait_builder b, plait_value *x, const int64_t *perm, int32_t rank);
/* What lies from `start` up to `end` along an axis, or at one index of it, without that axis. */
plait_value *sliced(plait_builder b, plait_value *x, plait_value *start, plait_value *end,
                    int32_t axis);
plait_value *at_index(plait_builder b, plait_value *x, int64_t index, int32_t axis);
/* 0, 1, ... for each index along the axis of x. */
plait_value *positions_along(plait_builder b, plait_value *x, int32_t axis);

/* Ends an expansion: stores the result for an output, in that output's dtype, if the node has it.
 */
plait_status give(plait_builder b, plait_value **results, int32_t index, plait_value *result);

#endif
