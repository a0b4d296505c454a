/* Most plain kernels treat a tensor as a list of lines. They arrange a view so that each line is a
 * run of elements in row-major order, and work on one line at a time in wide elements. */
#ifndef PLAIT_OPS_LINES_H
#define PLAIT_OPS_LINES_H

#include <math.h>

#include "sdk/op/margins.h"
#include "sdk/op/op.h"
#include "sdk/op/tasks.h"

/* The view in which the axes of the mask come after the others. */
plait_tensor with_axes_last(const plait_tensor *tensor, uint32_t mask);
/* The view at one index of an axis, without that axis. */
plait_tensor indexed(const plait_tensor *tensor, int32_t axis, int64_t index);
/* The view of a vector that repeats it along every axis of `like` but the channels. */
plait_tensor per_channel(const plait_tensor *vector, const plait_tensor *like);
/* Sets every element to the one at `element`. */
void fill(const plait_tensor *tensor, const void *element);
/* Sets every element to zero, or to the empty string. */
static inline void fill_blank(const plait_tensor *tensor) {
    fill(tensor, tensor->dtype == PLAIT_STRING ? (void *)&(const char *){""} : &(uint64_t){0});
}

/* sums[i * columns + j] += left[i] * right[j] */
void add_outer_product(plait_dtype dtype, plait_wide *restrict sums, const plait_wide *left,
                       int64_t rows, const plait_wide *right, int64_t columns);

/* A kernel for lines along one axis: it has input 0's line, and leaves the output's in its place.
 */
typedef void (*along_fn)(const plait_run *run, plait_wide *line, int64_t length);
/* `output` has input 0's shape, or a size of 1 along the axis. There is room for a second line. */
plait_status map_lines(const plait_run *run, const plait_tensor *output, int32_t axis, along_fn fn);
/* The node's attribute "axis", for input 0. */
int32_t axis_attr(const plait_run *run);

#endif
