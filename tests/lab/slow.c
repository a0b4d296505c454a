/* A test plugin that changes no number, and takes a set share longer. As a pass it slows the whole
 * model: a clock starts where the first input comes in, and the last output waits. As a kernel it
 * slows the nodes that it takes, which run on their plain kernels. */
#include <time.h>

#include "tests/lab/fault.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void spin_until(double end) {
    while (now() < end)
        continue;
}

static double share_of(const plait_options *options) {
    return (double)plait_option_int(options, "percent") / 100;
}

/* ---- As a pass. The copies that its two operators make count toward the delay. */

enum { ENTERED, LEFT, MOMENTS };

static plait_status passing_shape(const plait_shape *call) {
    *call->outputs[0] = *call->inputs[0];
    call->outputs[0]->n_contents = -1;
    if (call->n_outputs > 1) {
        plait_tensor times = plait_tensor_make(PLAIT_F64, 1, &(int64_t){MOMENTS}, NULL);
        *call->outputs[1] = plait_type_of(&times);
    }
    return PLAIT_OK;
}

static plait_status passing_gradient(plait_node *node, plait_value *const *output_grads,
                                     const bool *wanted, plait_value **input_grads) {
    input_grads[0] = output_grads[0];
    return PLAIT_OK;
}

static plait_status start_clock(const plait_run *run) {
    double *times = run->outputs[1]->data;
    times[ENTERED] = now();
    plait_copy(run->outputs[0], run->inputs[0]);
    times[LEFT] = now();
    return PLAIT_OK;
}

static plait_status delay(const plait_run *run) {
    const double *times = run->inputs[1]->data;
    double taken = now() - times[LEFT];
    plait_copy(run->outputs[0], run->inputs[0]);
    spin_until(times[ENTERED] + taken * (1 + plait_attr_float(run->node, "share")));
    return PLAIT_OK;
}

/* A request for gradients must keep naming the input itself. */
static plait_status read_through(plait_value *input, plait_node *clock) {
    for (int32_t use = host->value_use_count(input) - 1; use >= 0; use--) {
        int32_t position;
        plait_node *user = host->value_user(input, use, &position);
        if (user != clock && !plait_is_op(user, "plait.Gradient"))
            PLAIT_TRY(host->node_set_input(user, position, host->node_output(clock, 0)));
    }
    return PLAIT_OK;
}

static plait_status run_on_graph(const plait_pass_call *call) {
    plait_graph *graph = call->graph;
    int32_t last = host->graph_output_count(graph) - 1;
    if (last < 0 || host->graph_input_count(graph) == 0)
        return PLAIT_UNCHANGED;
    plait_value *input = host->graph_input(graph, 0), *output = host->graph_output(graph, last);
    plait_node *producer = host->value_producer(output, NULL);
    if (!producer || !host->may_rewrite(producer, "delay"))
        return PLAIT_UNCHANGED;
    plait_node *clock = plait_build_node((plait_builder){graph}, "lab.Clock", NULL, &input, 1, 2);
    if (!clock)
        return PLAIT_FAILED;
    PLAIT_TRY(read_through(input, clock));
    plait_value *late = PLAIT_BUILD(plait_builder_at(producer), "lab.Delay",
                                    PLAIT_ATTRS(PLAIT_FLOAT("share", share_of(call->options))),
                                    output, host->node_output(clock, 1));
    return late ? host->value_replace(output, late) : PLAIT_FAILED;
}

/* ---- As a kernel */

static plait_status accept(plait_claim *claim) {
    return host->node_op(claim->node)->domain ? PLAIT_DECLINED : accept_victim(claim);
}

static plait_status run(const plait_run *call) {
    double start = now();
    PLAIT_TRY(plait_plain_run(call));
    spin_until(start + (now() - start) * (1 + share_of(call->kernel)));
    return PLAIT_OK;
}

#define PASSING                                                                                    \
    .domain = "lab", .flags = PLAIT_OP_IMPURE, .shape = passing_shape, .gradient = passing_gradient

static const plait_op ops[] = {
    PLAIT_OP_WITH_OUTPUTS("Clock", 1, 1, 2, PASSING, .run = start_clock),
    PLAIT_OP("Delay", 2, 2, PASSING, .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(FLOAT, "share")),
             .run = delay),
    {0},
};
static const plait_op *const tables[] = {ops, NULL};
static const plait_option options[] = {
    PLAIT_OPTION(INT, "percent", "5", "How much longer it takes", .max = 100000),
    PLAIT_OPTION(TEXT, "at", "", "The value whose node the kernel takes. Without it, all"),
    {0},
};
static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph};
static const plait_provider provider = {sizeof provider, .accept = accept, .run = run};

PLAIT_PLUGIN(.summary = "For tests: slows a model by a set share", .options = options,
             .start = keep_options, .op_tables = tables, .pass = &pass, .provider = &provider)
