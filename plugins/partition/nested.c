#include "plugins/partition/nested.h"

#include "sdk/base/copy.h"
#include "sdk/base/graph.h"

static bool can_cross(const plait_type *type) {
    return !type || (type->kind == PLAIT_TENSOR && type->device <= PLAIT_CPU);
}

bool nested_can_run(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (!can_cross(plait_input_type(node, i)))
            return false;
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (!can_cross(plait_output_type(node, i)))
            return false;
    return true;
}

static plait_status accept_group(plait_claim *claim) {
    if (!host->node_body(claim->node))
        return PLAIT_DECLINED;
    claim->flags |= PLAIT_KERNEL_NESTED;
    return PLAIT_OK;
}

/* The `prepared` block is room for the body's results. */
static plait_status compile(plait_claim *claim) {
    claim->prepared_bytes = host->node_output_count(claim->node) * sizeof(const plait_tensor *);
    return PLAIT_OK;
}

static plait_status run_body(const plait_run *run) {
    const plait_tensor **results = run->prepared;
    PLAIT_TRY(run->call_graph(run, host->node_body(run->node), run->inputs, results));
    for (int32_t i = 0; i < run->n_outputs; i++) {
        if (!run->outputs[i]->data)
            PLAIT_TRY(run->allocate_output(run, i, results[i]->rank, results[i]->dims));
        plait_copy(run->outputs[i], results[i]);
    }
    return PLAIT_OK;
}

const plait_provider nested_provider = {
    .size = sizeof nested_provider,
    .accept = accept_group,
    .compile = compile,
    .run = run_body,
};
