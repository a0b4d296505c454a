/* Optimisers and gradient clipping, as operators. A dense step is the fusers' work; the provider
 * here runs a step on a row-sparse gradient, and a gradient's norm. */
#include "plugins/optim/optim.h"

static bool steps_on_rows(const plait_node *node) {
    return host->node_op(node)->run == run_rows_plainly;
}

static plait_status accept(plait_claim *claim) {
    const plait_node *node = claim->node;
    if (steps_on_rows(node)) {
        for (int32_t i = 0; i < host->node_output_count(node); i++)
            claim->outputs[i]->in_place = 1U << input_renewed_by(node, i);
        return PLAIT_OK;
    }
    if (!plait_is_op(node, "plait.SquaredNorm") || plait_input_type(node, 0)->dtype != PLAIT_F32)
        return PLAIT_DECLINED;
    claim->inputs[0]->flags = PLAIT_PORT_STRIDED;
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    return steps_on_rows(call->node) ? prepare_rows(call) : prepare_norm(call);
}

static const plait_provider provider = {sizeof provider, .accept = accept, .prepare = prepare,
                                        .run = run_norm, .task = update_rows};
static const plait_op *const tables[] = {step_ops, clip_ops, NULL};

PLAIT_PLUGIN(.summary = "SGD, AdamW and gradient clipping", .op_tables = tables,
             .provider = &provider)
