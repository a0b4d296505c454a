/* Whether two runs gave the same results, but for rounding. */
#ifndef PLAIT_TOOLS_DIFFERENCE_H
#define PLAIT_TOOLS_DIFFERENCE_H

#include <plait/plait.h>

#include "tools/tensor_file.h"

/* Both measures are infinite where a NaN, an infinity, a dtype or a shape differs, and the relative
 * one where an integer does. */
typedef struct plait_difference {
    double absolute;
    double relative; /* to the largest magnitude in the wanted tensor */
    int32_t output;  /* which of them it is */
    int64_t element; /* in row-major order; -1 if the dtype, the shape or a string differs */
    double got, wanted;
} plait_difference;

/* Of row-major tensors: that of the output with the largest relative difference, but with the
 * largest `absolute` of any.
 *
 * With `gradients`, all outputs but the first are such, and are compared by their norms, since one
 * Relu that tips moves a few elements far. One that is zero on paper comes out as mere rounding, so
 * no norm counts as less than a hundredth of the largest. */
plait_difference plait_largest_difference(const plait_named_tensors *got,
                                          const plait_named_tensors *wanted, bool gradients);

/* The relative difference that reordered sums stay below, given the narrowest floats in the graph
 * and whether it takes gradients. */
double plait_default_tolerance(plait_graph *graph);

/* As in "element 7 is 1.5, and should be 0.5". */
plait_text plait_difference_text(const plait_difference *difference);

#endif
