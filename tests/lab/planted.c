/* A test plugin for check-plugin: a Relu kernel and a pass, with one fault of the user's choice. */
#include <string.h>
#include <unistd.h>

#include "tests/lab/fault.h"

enum { LANES = 8, SHARED_ELEMENTS = 64 };

static bool is(const void *options, const char *fault) {
    return strcmp(host->option(options, "fault"), fault) == 0;
}

/* ---- The kernel */

static plait_status accept(plait_claim *claim) {
    if (!plait_is_op(claim->node, "Relu") || plait_input_type(claim->node, 0)->dtype != PLAIT_F32)
        return PLAIT_DECLINED;
    claim->kernel = claim->plugin;
    claim->inputs[0]->flags = is(claim->plugin, "strides") ? PLAIT_PORT_STRIDED : 0;
    claim->outputs[0]->flags = PLAIT_PORT_CAN_ADD;
    return PLAIT_OK;
}

/* Right for one caller at a time. The sleep makes sure that another comes between. */
static void pass_through_shared_memory(float *y, int64_t count) {
    static float shared[SHARED_ELEMENTS];
    size_t bytes = PLAIT_MIN(count, SHARED_ELEMENTS) * sizeof(float);
    memcpy(shared, y, bytes);
    usleep(1000);
    memcpy(y, shared, bytes);
}

static plait_status run(const plait_run *call) {
    const void *options = call->kernel;
    float *x = call->inputs[0]->data, *y = call->outputs[0]->data;
    int64_t count = plait_tensor_count(call->outputs[0]);
    bool adds = call->requests[0] == PLAIT_ADD && !is(options, "add");
    bool swallows = is(options, "nan");
    if (is(options, "tail") && count > LANES)
        count -= count % LANES;
    for (int64_t i = 0; i < count; i++)
        y[i] = (adds ? y[i] : 0) + ((swallows ? x[i] > 0 : !(x[i] <= 0)) ? x[i] : 0);
    if (is(options, "overrun") && count % LANES)
        y[count] = 0;
    if (is(options, "input"))
        x[0] = y[0];
    if (is(options, "race"))
        pass_through_shared_memory(y, count);
    if (is(options, "crash") && count > LANES)
        __builtin_trap();
    while (is(options, "hang"))
        pause();
    return PLAIT_OK;
}

/* ---- The pass */

static plait_status rewrite(plait_node *node, const plait_options *options) {
    plait_value *x = host->node_input(node, 0);
    if (is(options, "unannounced") && plait_is_op(node, "Identity"))
        return plait_replace_node(node, &x);
    if (is(options, "rewrite") && plait_is_op(node, "Abs") && host->may_rewrite(node, "drop"))
        return plait_replace_node(node, &x);
    plait_node *user = plait_only_user(host->node_output(node, 0));
    if (is(options, "cycle") && plait_is_op(node, "Relu") && plait_is_op(user, "Abs") &&
        host->may_rewrite(node, "loop"))
        return host->node_set_input(node, 0, host->node_output(user, 0));
    return PLAIT_UNCHANGED;
}

static plait_status run_on_graph(const plait_pass_call *call) {
    PLAIT_EACH_NODE (node, call->graph) {
        plait_status status = rewrite(node, call->options);
        if (status != PLAIT_UNCHANGED)
            return status;
    }
    return PLAIT_UNCHANGED;
}

static const plait_option options[] = {
    PLAIT_OPTION(CHOICE, "fault", "none", "What it gets wrong",
                 .choices = "none tail add nan strides overrun input race crash hang "
                            "rewrite unannounced cycle"),
    {0},
};
static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph};
static const plait_provider provider = {sizeof provider, .accept = accept, .run = run};

PLAIT_PLUGIN(.summary = "For tests: a kernel and a pass with a planted fault", .options = options,
             .start = keep_options, .pass = &pass, .provider = &provider)
