/* A test plugin that makes one value wrong, by adding 1: as a pass to all of it, and as a kernel to
 * its first element. */
#include "tests/lab/fault.h"

static plait_status add_one(plait_node *node, const plait_options *options) {
    plait_builder b = plait_builder_at(node);
    plait_value *right = host->node_output(node, 0);
    plait_value *wrong = PLAIT_BUILD(b, "Add", NULL, right, plait_build_scalar(b, PLAIT_F32, 1));
    return wrong ? host->value_replace(right, wrong) : PLAIT_FAILED;
}

static plait_status run_on_graph(const plait_pass_call *call) {
    return strike_in_graph(call, add_one);
}

static plait_status run(const plait_run *call) {
    PLAIT_TRY(plait_plain_run(call));
    if (plait_tensor_count(call->outputs[0]) > 0)
        *(float *)call->outputs[0]->data += 1;
    return PLAIT_OK;
}

static const plait_option options[] = {AT_OPTION, {0}};
static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph};
static const plait_provider provider = {sizeof provider, .accept = accept_victim, .run = run};

PLAIT_PLUGIN(.summary = "For tests: makes one value wrong", .options = options,
             .start = keep_options, .pass = &pass, .provider = &provider)
