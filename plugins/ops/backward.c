/* The request for gradients, and the operators that any backward pass may hold. The request is
 * defined here and not by the pass that answers it, so that it can say when that pass is missing.
 */
#include "plugins/ops/shared/fold.h"
#include "plugins/ops/shared/gradients.h"
#include "sdk/op/rules.h"

/* ---- Gradient(y, x...) gives the gradient of the sum of y with respect to each x. */

static plait_status need_float(const plait_shape *call, int32_t index) {
    if (plait_need_dtype(call, index, PLAIT_FLOAT_SET) == PLAIT_OK)
        return PLAIT_OK;
    return PLAIT_FAIL("only floats have gradients, and '%s' is %s",
                      host->value_name(host->node_input(call->node, index)),
                      plait_type_text(call->inputs[index]).text);
}

static plait_status request_shape(const plait_shape *call) {
    if (call->n_outputs != call->n_inputs - 1)
        return PLAIT_FAIL("it has %d outputs for %d values", call->n_outputs, call->n_inputs - 1);
    for (int32_t i = 0; i < call->n_inputs; i++)
        PLAIT_TRY(need_float(call, i));
    for (int32_t i = 0; i < call->n_outputs; i++)
        set_output(call, i, call->inputs[1 + i]->dtype, call->inputs[1 + i]);
    return PLAIT_OK;
}

static plait_status request_run(const plait_run *run) {
    return PLAIT_FAIL("gradients need the pass 'grad': add it to the pipeline's 'passes', or use "
                      "the pipeline 'train'");
}

/* ---- SumTo(x, shape) undoes a broadcast whose axes are known only once sizes are. */

static plait_status given_shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_FLOAT_SET));
    return read_shape(call, 1, call->outputs[0]);
}

static plait_status sum_to_shape(const plait_shape *call) {
    const plait_type *whole = call->inputs[0], *part = call->outputs[0];
    PLAIT_TRY(given_shape(call));
    bool fits = whole->rank < 0 || part->rank <= whole->rank;
    for (int32_t back = 1; fits && back <= part->rank; back++)
        fits = dim_of(part, -back) == 1 ||
               !plait_dim_differs(dim_of(part, -back), dim_of(whole, -back));
    return fits ? PLAIT_OK
                : PLAIT_FAIL("%s cannot be summed to %s", plait_type_text(whole).text,
                             plait_type_text(part).text);
}

static plait_status sum_to_run(const plait_run *run) {
    const plait_tensor *whole = run->inputs[0], *part = run->outputs[0];
    int32_t added = whole->rank - part->rank;
    plait_reduction how = {.prim = PLAIT_PRIM_ADD};
    for (int32_t axis = 0; axis < whole->rank; axis++)
        how.axes |= (uint32_t)(axis < added || part->dims[axis - added] != whole->dims[axis])
                    << axis;
    if (how.axes)
        return fold_tensor(run, part, whole, &how);
    plait_copy(part, whole);
    return PLAIT_OK;
}

GRADIENT(sum_to_gradient) {
    return plait_expand_like(b, dy, x);
}

/* ---- InputGradient(x, shape) is x, known to have that shape, and to be the gradient of its
 * forward node's input number `input`. */

static plait_status input_gradient_shape(const plait_shape *call) {
    PLAIT_TRY(given_shape(call));
    return need_shape(call, 0, call->outputs[0]);
}

const plait_op backward_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("Gradient", 2, PLAIT_VARIADIC, PLAIT_VARIADIC, .domain = "plait",
                          .shape = request_shape, .run = request_run),
    PLAIT_OP("SumTo", 2, 2, .domain = "plait", .flags = PLAIT_OP_ANY_STRIDES, .size_inputs = 2,
             .shape = sum_to_shape, .reverse = reverse_dtype, .run = sum_to_run,
             .gradient = sum_to_gradient),
    PLAIT_OP("InputGradient", 2, 2, .domain = "plait", .flags = PLAIT_OP_RESHAPES, .size_inputs = 2,
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "input")), .shape = input_gradient_shape,
             .reverse = reverse_type, .view = reshape_view, .gradient = reshape_gradient),
    {0},
};
