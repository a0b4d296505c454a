/* An operator, com.example.Distance, which is |a - b| with broadcasting. From this one definition
 * it runs on a plain kernel, joins fused groups on the CPU and the GPU, and trains. */
#include "sdk/op/op.h"

/* Runs when the node is made, where anything may be unknown, and again for each new shape. */
static plait_status shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, 0, 2, PLAIT_FLOAT_SET));
    return plait_broadcast_inputs(call);
}

static plait_status expression(const plait_node *node, plait_expr *expr) {
    plait_term a = plait_term_input(node, expr, 0);
    plait_term b = plait_term_input(node, expr, 1);
    return plait_term_result(node, PLAIT_TERM(ABS, PLAIT_TERM(SUB, a, b)));
}

/* Without this rule, `grad` would derive one from the expression. */
static plait_status gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                             plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *first = host->node_input(node, 0);
    plait_value *second = host->node_input(node, 1);
    plait_value *sign = PLAIT_BUILD(b, "Sign", NULL, PLAIT_BUILD(b, "Sub", NULL, first, second));
    plait_value *slope = PLAIT_BUILD(b, "Mul", NULL, output_grads[0], sign);
    if (wanted[0])
        input_grads[0] = plait_sum_to(b, slope, first);
    if (wanted[1])
        input_grads[1] = plait_sum_to(b, PLAIT_BUILD(b, "Neg", NULL, slope), second);
    return PLAIT_OK;
}

static const plait_op ops[] = {
    PLAIT_OP("Distance", 2, 2, .domain = "com.example", .shape = shape, .expr = expression,
             .gradient = gradient),
    {0},
};
static const plait_op *const tables[] = {ops, NULL};

PLAIT_PLUGIN(.summary = "The operator com.example.Distance", .op_tables = tables)
