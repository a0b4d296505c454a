/* Provides every operator that has a view rule, at no cost: its outputs are its input's memory,
 * seen through other strides. Whoever then needs a dense tensor gets a copy from the host. */
#include "sdk/base/graph.h"

static plait_status accept(plait_claim *claim) {
    if (!host->node_op(claim->node)->view)
        return PLAIT_DECLINED;
    claim->flags = PLAIT_KERNEL_VIEW;
    claim->device = PLAIT_MAX(plait_output_type(claim->node, 0)->device, PLAIT_CPU);
    claim->inputs[0]->flags = PLAIT_PORT_STRIDED;
    for (int32_t i = 1; i < host->node_input_count(claim->node); i++)
        claim->inputs[i]->flags = PLAIT_PORT_UNREAD;
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    for (int32_t i = 0; i < call->n_outputs; i++) {
        plait_view view = {.size = sizeof view,
                           .node = call->node,
                           .n_inputs = call->n_inputs,
                           .n_outputs = call->n_outputs,
                           .inputs = call->inputs,
                           .index = i,
                           .output = call->outputs[i]};
        call->refused_input = 0;
        PLAIT_TRY(host->node_op(call->node)->view(&view));
        call->view_offsets[i] = view.offset;
    }
    return PLAIT_OK;
}

static const plait_provider provider = {sizeof provider, .accept = accept, .prepare = prepare};

PLAIT_PLUGIN(.summary = "Reshapes, transposes, slices and splits as views, without a copy",
             .provider = &provider)
