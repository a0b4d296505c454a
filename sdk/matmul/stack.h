/* Tensors of one shape, seen side by side as stacks of matrices. */
#ifndef PLAIT_SDK_MATMUL_STACK_H
#define PLAIT_SDK_MATMUL_STACK_H

#include "sdk/base/tensor.h"

enum { PLAIT_STACK_OPERANDS = 16 };

/* Zero holds no operand yet. */
typedef struct plait_stack {
    int64_t matrices, rows;
    int64_t row_strides[PLAIT_STACK_OPERANDS], column_strides[PLAIT_STACK_OPERANDS];

    int32_t n_operands, rank;
    int64_t dims[PLAIT_MAX_RANK];
    int64_t strides[PLAIT_STACK_OPERANDS][PLAIT_MAX_RANK];
} plait_stack;

/* Adds the next operand. Its last axis gives the columns, and may have any size. The others
 * broadcast to those of `shape`, which is the same for all operands. */
void plait_stack_add(plait_stack *stack, const plait_tensor *operand, const plait_tensor *shape);

/* Ends the adding. The rows become the longest run of axes that every operand steps through evenly,
 * and along which the operands in the mask `fixed` do not move at all. */
void plait_stack_settle(plait_stack *stack, uint32_t fixed);

/* Where each operand's row starts, in elements. */
void plait_stack_locate(const plait_stack *stack, int64_t matrix, int64_t row, int64_t *offsets);

/* The layout for a result that is written row by row: the one that makes a Transpose after it
 * row-major, if that keeps the rows whole. Else row-major. */
plait_order plait_order_for_rows(const plait_value *result);

#endif
