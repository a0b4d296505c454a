/* A test plugin that makes one value wrong, by adding 1: as a pass to all of it, and as a kernel to
 * its first element. As a property for `partition` it makes a group for that kernel. */
#include <plait/ext/property.h>
#include <string.h>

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
    plait_graph *body = host->node_body(call->node);
    plait_run plain = *call;
    plain.node = body ? host->graph_first(body) : call->node;
    PLAIT_TRY(plait_plain_run(&plain));
    if (plait_tensor_count(call->outputs[0]) > 0)
        *(float *)call->outputs[0]->data += 1;
    return PLAIT_OK;
}

static plait_status accept(plait_claim *claim) {
    return host->node_body(claim->node) ? PLAIT_OK : accept_victim(claim);
}

static bool starts(void *options, const plait_node *node) {
    return host->node_input_count(node) == 1 && computes(node, host->option(options, "at"));
}

static const void *extension(const char *id) {
    static const plait_property property = {sizeof property, .starts = starts};
    return strcmp(id, PLAIT_EXT_PROPERTY) == 0 ? &property : NULL;
}

static const plait_option options[] = {VICTIM_OPTIONS, {0}};
static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph};
static const plait_provider provider = {sizeof provider, .accept = accept, .run = run};

PLAIT_PLUGIN(.summary = "For tests: makes one value wrong", .options = options,
             .start = keep_options, .pass = &pass, .provider = &provider, .extension = extension)
