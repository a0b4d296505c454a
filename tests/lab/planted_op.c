/* A test plugin for check-plugin: the operator test.Square, whose parts can be made to disagree. */
#include <string.h>

#include "sdk/op/op.h"

/* An operator gets no state, and the process has one setting. */
static plait_text fault;

static plait_status start(const plait_options *options, void **state) {
    fault = (plait_text){""};
    plait_text_add(&fault, "%s", host->option(options, "fault"));
    return PLAIT_OK;
}

static bool is(const char *name) {
    return strcmp(fault.text, name) == 0;
}

static plait_status shape(const plait_shape *call) {
    if (call->inputs[0]->dtype != PLAIT_F32)
        return PLAIT_FAIL("it takes float32");
    call->outputs[0]->dtype = PLAIT_F32;
    plait_copy_shape(call->outputs[0], call->inputs[0]);
    return PLAIT_OK;
}

static plait_status run(const plait_run *call) {
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = is("shape"); i < plait_tensor_count(call->inputs[0]); i++)
        y[i] = x[i] * x[i];
    return PLAIT_OK;
}

static plait_status expression(const plait_node *node, plait_expr *expr) {
    if (is("shape"))
        return PLAIT_DECLINED;
    plait_term x = plait_term_input(node, expr, 0);
    return plait_term_result(node,
                             is("expression") ? PLAIT_TERM(ADD, x, x) : PLAIT_TERM(MUL, x, x));
}

static plait_status gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                             plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *half = PLAIT_BUILD(b, "Mul", NULL, output_grads[0], host->node_input(node, 0));
    input_grads[0] = is("gradient") ? half : PLAIT_BUILD(b, "Add", NULL, half, half);
    return PLAIT_OK;
}

static const plait_op ops[] = {
    PLAIT_OP("Square", 1, 1, .domain = "test", .shape = shape, .run = run, .expr = expression,
             .gradient = gradient),
    {0},
};
static const plait_op *const tables[] = {ops, NULL};
static const plait_option options[] = {
    PLAIT_OPTION(CHOICE, "fault", "none", "The part that disagrees with the kernel",
                 .choices = "none shape expression gradient"),
    {0},
};

PLAIT_PLUGIN(.summary = "For tests: an operator with a planted fault", .options = options,
             .start = start, .op_tables = tables)
