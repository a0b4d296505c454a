#include "sdk/op/plain.h"

#include "sdk/base/copy.h"
#include "sdk/op/evaluate.h"
#include "sdk/op/expr.h"
#include "sdk/op/wide.h"

static bool is_only_stored(const plait_type *type) {
    return type && type->dtype && !plait_is_computable(type->dtype);
}

bool plait_has_plain_form(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (op->run || !op->expr)
        return op->run || op->view;
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (is_only_stored(plait_input_type(node, i)))
            return false;
    return !is_only_stored(plait_output_type(node, 0));
}

static plait_status run_expression(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    plait_expr expr;
    PLAIT_TRY(plait_node_expr(&arena, run->node, &expr));
    plait_run with_scratch = *run;
    with_scratch.worker_bytes = plait_evaluation_bytes(&expr);
    with_scratch.worker_scratch = host->allocate(with_scratch.worker_bytes * host->thread_count());
    if (!with_scratch.worker_scratch)
        return PLAIT_FAILED;
    plait_evaluate(&expr, &with_scratch);
    host->free(with_scratch.worker_scratch);
    return PLAIT_OK;
}

static plait_status copy_views(const plait_op *op, const plait_run *run) {
    for (int32_t index = 0; index < run->n_outputs; index++) {
        const plait_tensor *output = run->outputs[index];
        if (!output || plait_tensor_count(output) == 0)
            continue;
        plait_tensor seen = *output;
        plait_view call = {.size = sizeof call,
                           .node = run->node,
                           .n_inputs = run->n_inputs,
                           .n_outputs = run->n_outputs,
                           .inputs = run->inputs,
                           .index = index,
                           .output = &seen};
        PLAIT_TRY(op->view(&call));
        seen.data = plait_element(run->inputs[0], call.offset);
        plait_copy(output, &seen);
    }
    return PLAIT_OK;
}

static bool has_work(const plait_run *run) {
    for (int32_t index = 0; index < run->n_outputs; index++)
        if (run->outputs[index] && plait_tensor_count(run->outputs[index]) > 0)
            return true;
    return false;
}

plait_status plait_plain_run(const plait_run *run) {
    const plait_op *op = host->node_op(run->node);
    if (!plait_has_plain_form(run->node))
        return PLAIT_DECLINED;
    if (op->flags & PLAIT_OP_SIZES_ITSELF)
        return op->run && run->allocate_output ? op->run(run) : PLAIT_DECLINED;
    if (!has_work(run) && !(op->flags & PLAIT_OP_IMPURE))
        return PLAIT_OK;
    return op->run ? op->run(run) : op->expr ? run_expression(run) : copy_views(op, run);
}
