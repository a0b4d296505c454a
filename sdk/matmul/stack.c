#include "sdk/matmul/stack.h"

#include <string.h>

#include "sdk/base/graph.h"
#include "sdk/base/walk.h"

void plait_stack_add(plait_stack *stack, const plait_tensor *operand, const plait_tensor *shape) {
    plait_tensor view = plait_broadcast(operand, shape->rank, shape->dims);
    stack->rank = shape->rank - 1;
    memcpy(stack->dims, shape->dims, sizeof stack->dims);
    memcpy(stack->strides[stack->n_operands], view.strides, sizeof view.strides);
    stack->column_strides[stack->n_operands++] = view.strides[stack->rank];
}

static bool moves_along(const plait_stack *stack, uint32_t operands, int32_t axis) {
    for (int32_t k = 0; k < stack->n_operands; k++)
        if (operands >> k & 1 && stack->strides[k][axis] != 0)
            return true;
    return false;
}

void plait_stack_settle(plait_stack *stack, uint32_t fixed) {
    stack->rank = plait_merge_axes(stack->rank, stack->dims, PLAIT_ROW_MAJOR, stack->n_operands,
                                   stack->strides);
    int32_t row_axis = -1;
    stack->rows = 1;
    for (int32_t axis = 0; axis < stack->rank; axis++)
        if (stack->dims[axis] >= stack->rows && !moves_along(stack, fixed, axis)) {
            row_axis = axis;
            stack->rows = stack->dims[axis];
        }
    for (int32_t k = 0; k < stack->n_operands; k++)
        stack->row_strides[k] = row_axis < 0 ? 0 : stack->strides[k][row_axis];
    if (row_axis >= 0)
        stack->dims[row_axis] = 1;
    stack->matrices = 1;
    for (int32_t axis = 0; axis < stack->rank; axis++)
        stack->matrices *= stack->dims[axis];
}

void plait_stack_locate(const plait_stack *stack, int64_t matrix, int64_t row, int64_t *offsets) {
    for (int32_t k = 0; k < stack->n_operands; k++)
        offsets[k] = row * stack->row_strides[k];
    for (int32_t axis = stack->rank - 1; matrix > 0; axis--) {
        int64_t index = matrix % stack->dims[axis];
        matrix /= stack->dims[axis];
        for (int32_t k = 0; k < stack->n_operands; k++)
            offsets[k] += index * stack->strides[k][axis];
    }
}

plait_order plait_order_for_rows(const plait_value *result) {
    const plait_node *user = plait_only_user(result);
    if (!plait_is_op(user, "Transpose"))
        return PLAIT_ROW_MAJOR;
    plait_ints perm = plait_attr_ints(user, "perm");
    if (perm.count == 0 || perm.at[perm.count - 1] != perm.count - 1)
        return PLAIT_ROW_MAJOR;
    int32_t axes[PLAIT_MAX_RANK];
    for (int32_t i = 0; i < perm.count; i++)
        axes[i] = (int32_t)(perm.at[i] + perm.count) % perm.count;
    return plait_order_make(perm.count, axes);
}
