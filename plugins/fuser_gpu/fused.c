/* Runs a group, or a lone pointwise node or reduction, as one kernel for each of its loops. */
#include <string.h>

#include "plugins/fuser_gpu/fuser.h"

typedef struct {
    launch launch;
    int64_t offsets[MOST_OPERANDS]; /* of each in its tensor, in bytes */
} prepared_loop;

static bool takes(const plait_fusion_rules *rules, const plait_node *node) {
    plait_role role = plait_role_of(rules, node);
    return host->node_body(node) || role == PLAIT_ROLE_POINTWISE || role == PLAIT_ROLE_FOLD;
}

/* What no loop reads, as a constant that became an argument, need not be on the device. */
static void describe_ports(const plait_fused *fused, bool may_add, plait_claim *claim) {
    plait_fused_describe_ports(fused, claim);
    for (int32_t port = 0; port < host->node_input_count(claim->node); port++)
        claim->inputs[port]->flags |= PLAIT_PORT_UNREAD;
    for (int32_t i = 0; i < fused->loops.count; i++) {
        const plait_fused_loop *each = &fused->loops.at[i];
        for (int32_t k = 0; k < each->loop.operands.count; k++) {
            const plait_operand *o = &each->loop.operands.at[k];
            plait_port *port = (o->written ? claim->outputs : claim->inputs)[each->sites[k].port];
            port->flags &= ~(PLAIT_PORT_UNREAD | PLAIT_PORT_CAN_ADD);
            port->flags |= may_add && o->written && o->dtype != PLAIT_BOOL ? PLAIT_PORT_CAN_ADD : 0;
        }
    }
}

static plait_status compile(kernel *k, plait_claim *claim) {
    PLAIT_TRY(plait_fused_build(&k->arena, &k->owner->rules, claim->node, &k->fused));
    for (int32_t i = 0; i < k->fused.loops.count; i++)
        PLAIT_TRY(add_program(k, &k->fused.loops.at[i].loop, k->fused.folds.domain));
    describe_ports(&k->fused, k->may_add, claim);
    claim->prepared_bytes = k->fused.loops.count * sizeof(prepared_loop);
    return PLAIT_OK;
}

static plait_status prepare_loop(const plait_prepare *call, int32_t i, prepared_loop *prepared) {
    const kernel *k = call->kernel;
    const plait_fused_loop *fused = &k->fused.loops.at[i];
    domain d = {.has_rows = k->fused.folds.domain, .folded = k->fused.folds.axes};
    plait_layout layout = {d.strides, prepared->offsets};
    PLAIT_TRY(plait_lay_out_reads(call, fused, &layout));
    plait_lay_out_results(call, fused, d.folded, &layout);

    d.rank = layout.rank;
    memcpy(d.dims, layout.dims, sizeof d.dims);
    d.main = d.has_rows ? layout.main : fused->loop.n_read;
    for (int32_t o = 0; o < fused->loop.operands.count; o++) {
        d.element_bytes[o] = (int64_t)plait_dtype_bytes(fused->loop.operands.at[o].dtype);
        prepared->offsets[o] *= d.element_bytes[o];
    }
    return launch_prepare(&k->programs.at[i], &d, &prepared->launch);
}

/* With several loops, one may settle the layout of a concat that an earlier one writes a piece of.
 */
static plait_status prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    prepared_loop *loops = call->prepared;
    for (int32_t i = 1; i < k->programs.count; i++)
        PLAIT_TRY(prepare_loop(call, i, &loops[i]));
    for (int32_t i = 0; i < k->programs.count; i++) {
        PLAIT_TRY(prepare_loop(call, i, &loops[i]));
        size_t bytes = launch_scratch_bytes(&k->programs.at[i], &loops[i].launch);
        call->scratch_bytes = PLAIT_MAX(call->scratch_bytes, bytes);
    }
    return PLAIT_OK;
}

static plait_status run(const plait_run *call) {
    const kernel *k = call->kernel;
    for (int32_t i = 0; i < k->programs.count; i++) {
        const plait_fused_loop *fused = &k->fused.loops.at[i];
        prepared_loop *prepared = (prepared_loop *)call->prepared + i;
        for (int32_t o = 0; o < fused->loop.operands.count; o++) {
            int32_t port = fused->sites[o].port;
            bool is_read = o < fused->loop.n_read;
            char *data = is_read ? call->inputs[port]->data : call->outputs[port]->data;
            operand_bind(&prepared->launch.operands[o], data ? data + prepared->offsets[o] : NULL,
                         is_read ? PLAIT_WRITE : call->requests[port]);
        }
        PLAIT_TRY(launch_run(&k->programs.at[i], &prepared->launch, call->scratch, call->stream));
    }
    return PLAIT_OK;
}

const method as_loops = {takes, compile, prepare, run};
