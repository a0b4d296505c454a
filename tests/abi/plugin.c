/* A plugin on the ABI's headers alone. test_abi.py builds it against the frozen headers and against
 * made-up newer ones, and with -DFAULT=... to go wrong in one way. */
#include <plait/ext/plan.h>
#include <plait/plugin.h>
#include <string.h>

#ifndef FAULT
#define FAULT
#endif

static const plait_host *host;
static uint32_t kernel_flags;
static int64_t n_tasks;

static plait_status shape(const plait_shape *call) {
    *call->outputs[0] = *call->inputs[0];
    return PLAIT_OK;
}

/* The pass puts its operator after the first output, and the provider runs that. */
static plait_status append(const plait_pass_call *call) {
    plait_value *output = host->graph_output(call->graph, 0);
    plait_node_spec spec = {sizeof spec,       "test",        "Twice",
                            .inputs = &output, .n_inputs = 1, .n_outputs = 1};
    plait_node *node = host->node_create(call->graph, &spec);
    return node ? host->value_replace(output, host->node_output(node, 0)) : PLAIT_FAILED;
}

static plait_status accept(plait_claim *claim) {
    claim->flags = kernel_flags;
    return strcmp(host->node_op(claim->node)->name, "Twice") == 0 ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status prepare(plait_prepare *call) {
    call->n_tasks = n_tasks;
    return PLAIT_OK;
}

static plait_status run(const plait_run *call) {
    for (int64_t i = 0; i < call->outputs[0]->dims[0]; i++)
        ((float *)call->outputs[0]->data)[i] = 2 * ((const float *)call->inputs[0]->data)[i];
    return PLAIT_OK;
}

static plait_status start(const plait_options *options, void **state) {
    return strcmp(host->option(options, "starts"), "true") == 0 ? PLAIT_OK
                                                                : host->fail("no licence");
}

static plait_op ops[] = {{sizeof(plait_op), 0, "test", "Twice", 1, 1, 1, 1, .shape = shape}, {0}};
static const plait_op *const tables[] = {ops, NULL};
static plait_option options[] = {{sizeof(plait_option), PLAIT_OPTION_BOOL, "starts", "true"}, {0}};
static plait_pass pass = {sizeof pass, .run_on_graph = append};
static plait_provider provider = {sizeof provider, .accept = accept, .prepare = prepare,
                                  .run = run};

plait_status function_of_nobody(void);

const plait_plugin *plait_plugin_entry(const plait_host *table) {
    static plait_plugin plugin = {sizeof plugin,      PLAIT_ABI_MAJOR,      PLAIT_ABI_MINOR,
                                  .options = options, .start = start,       .op_tables = tables,
                                  .pass = &pass,      .provider = &provider};
    host = table;
    FAULT;
    return &plugin;
}
