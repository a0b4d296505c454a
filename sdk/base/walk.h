/* Strided iteration: tensors of one shape, side by side, a row at a time.
 *
 *     plait_walk walk;
 *     for (plait_walk_start(&walk, 2, tensors); walk.rows_left; plait_walk_next(&walk))
 *         for (int64_t i = 0; i < walk.length; i++)
 *             use(walk.at[0] + i * walk.step[0], walk.at[1] + i * walk.step[1]);
 */
#ifndef PLAIT_SDK_WALK_H
#define PLAIT_SDK_WALK_H

#include "sdk/base/tensor.h"

/* Rewrites a shape and each operand's strides with the axes in `order`, dropping those of size 1
 * and joining those that every operand steps through evenly. Returns the new rank, at least 1. */
int32_t plait_merge_axes(int32_t rank, int64_t *dims, plait_order order, int32_t n_operands,
                         int64_t (*strides)[PLAIT_MAX_RANK]);

enum { PLAIT_WALK_OPERANDS = 4 };

typedef struct plait_walk {
    int64_t rows_left;
    int64_t length;                    /* of each row */
    char *at[PLAIT_WALK_OPERANDS];     /* the row's first element */
    int64_t step[PLAIT_WALK_OPERANDS]; /* in bytes */

    int32_t n_operands, rank;
    int64_t dims[PLAIT_MAX_RANK], index[PLAIT_MAX_RANK];
    int64_t strides[PLAIT_WALK_OPERANDS][PLAIT_MAX_RANK]; /* in bytes */
} plait_walk;

/* Goes in row-major order over the first tensor's shape, to which the others broadcast. */
void plait_walk_start(plait_walk *walk, int32_t n_operands, const plait_tensor *const *tensors);
void plait_walk_next(plait_walk *walk);
/* Passes over rows, on a walk that has just started. */
void plait_walk_skip(plait_walk *walk, int64_t rows);

#endif
