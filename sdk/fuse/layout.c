/* Turns each operand of a loop into an offset and strides over the loop's domain. */
#include <string.h>

#include "sdk/fuse/body.h"

/* Today's sizes of a value. A lone node has no body to ask, but its values are all ports. */
static plait_type sized(const plait_prepare *call, const plait_value *value) {
    if (host->node_body(call->node))
        return *call->body_type(call, value);
    int32_t port = 0;
    if (host->value_producer(value, &port) == call->node)
        return plait_type_of(call->outputs[port]);
    for (port = 0; host->node_input(call->node, port) != value;)
        port++;
    return plait_type_of(call->inputs[port]);
}

/* ---- Operands that are read */

/* Shows the tensor as the view's output does. */
static plait_status apply_view(const plait_prepare *call, const plait_value *view,
                               plait_tensor *tensor, int64_t *offset) {
    plait_view rule = {.size = sizeof rule};
    rule.node = host->value_producer(view, &rule.index);
    rule.n_inputs = host->node_input_count(rule.node);
    rule.n_outputs = host->node_output_count(rule.node);

    plait_type type = sized(call, host->node_input(rule.node, 0));
    plait_tensor input = plait_broadcast(tensor, type.rank, type.dims);
    const plait_tensor *inputs[PLAIT_MOST_VIEW_INPUTS] = {&input};
    for (int32_t k = 1; k < rule.n_inputs; k++) {
        const plait_value *value = host->node_input(rule.node, k);
        inputs[k] = value ? host->value_constant(value) : NULL;
        if (value && !inputs[k])
            return PLAIT_FAILED;
    }
    type = sized(call, view);
    *tensor = plait_tensor_make(input.dtype, type.rank, type.dims, NULL);
    rule.inputs = inputs;
    rule.output = tensor;
    plait_status status = host->node_op(rule.node)->view(&rule);
    *offset += rule.offset;
    return status == PLAIT_DECLINED
               ? PLAIT_FAIL("%s cannot be read in place", host->node_op(rule.node)->name)
               : status;
}

static plait_status place_read(const plait_prepare *call, const plait_fused_loop *fused,
                               plait_layout *layout, int32_t k) {
    plait_tensor tensor = *call->inputs[fused->sites[k].port];
    layout->offsets[k] = 0;
    for (const plait_route *route = fused->loop.operands.at[k].route; route; route = route->next)
        PLAIT_TRY(apply_view(call, route->view, &tensor, &layout->offsets[k]));
    tensor = plait_broadcast(&tensor, layout->rank, layout->dims);
    memcpy(layout->strides[k], tensor.strides, sizeof tensor.strides);
    return PLAIT_OK;
}

static int32_t first_whole_read(const plait_loop *loop, const plait_layout *layout) {
    for (int32_t k = 0; k < loop->n_read; k++) {
        bool is_whole = true;
        for (int32_t axis = 0; axis < layout->rank; axis++)
            is_whole &= layout->dims[axis] <= 1 || layout->strides[k][axis] != 0;
        if (is_whole)
            return k;
    }
    return loop->n_read;
}

/* Strides other than row-major ones are a wish of the output's readers, and are kept. */
static void follow_order(const plait_prepare *call, int32_t port, const plait_tensor *main) {
    plait_tensor *output = call->outputs[port];
    if (!host->value_is_output(host->node_output(call->node, port)) &&
        call->requests[port] == PLAIT_WRITE && output->rank == main->rank &&
        plait_has_order(output, PLAIT_ROW_MAJOR))
        plait_set_order(output, plait_order_of(main));
}

plait_status plait_lay_out_reads(const plait_prepare *call, const plait_fused_loop *fused,
                                 plait_layout *layout) {
    const plait_loop *loop = &fused->loop;
    plait_type domain = sized(call, fused->domain);
    layout->rank = domain.rank;
    memcpy(layout->dims, domain.dims, sizeof layout->dims);
    for (int32_t k = 0; k < loop->n_read; k++)
        PLAIT_TRY(place_read(call, fused, layout, k));
    layout->main = first_whole_read(loop, layout);
    if (layout->main == loop->n_read)
        return PLAIT_OK;

    plait_tensor main = plait_tensor_make(PLAIT_F32, layout->rank, layout->dims, NULL);
    memcpy(main.strides, layout->strides[layout->main], sizeof main.strides);
    for (int32_t k = loop->n_read; k < loop->operands.count; k++)
        if (fused->sites[k].piece == 0)
            follow_order(call, fused->sites[k].port, &main);
    return PLAIT_OK;
}

/* ---- Results */

static int64_t piece_offset(const plait_prepare *call, const plait_site *piece) {
    const plait_tensor *whole = call->outputs[piece->port];
    int64_t axis = plait_attr_int(piece->concat, "axis");
    axis += axis < 0 ? whole->rank : 0;
    int64_t start = 0;
    for (int32_t k = 0; k < piece->piece; k++)
        start += sized(call, host->node_input(piece->concat, k)).dims[axis];
    return start * whole->strides[axis];
}

/* A result for each row lacks the folded axes, or has them with a size of 1. */
void plait_lay_out_results(const plait_prepare *call, const plait_fused_loop *fused,
                           uint32_t folded, plait_layout *layout) {
    for (int32_t k = fused->loop.n_read; k < fused->loop.operands.count; k++) {
        const plait_site *site = &fused->sites[k];
        const plait_tensor *output = call->outputs[site->port];
        uint32_t absent = fused->loop.operands.at[k].per_row ? folded : 0;
        for (int32_t axis = 0, own = 0; axis < layout->rank; axis++) {
            bool is_absent = absent >> axis & 1;
            layout->strides[k][axis] = is_absent ? 0 : output->strides[own];
            own += !is_absent || output->rank == layout->rank;
        }
        layout->offsets[k] = site->concat ? piece_offset(call, site) : 0;
    }
}
