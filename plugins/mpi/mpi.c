/* Data-parallel training over MPI.
 *
 *     y1, ..., yn = AllReduce(x1, ..., xn)      each y is the sum of its x over all ranks
 *
 * The operator's plain kernel waits for the sums. The provider only starts them, and the pass moves
 * them to where they overlap the most work. */
#include <string.h>

#include <plait/ext/ranks.h>

#include "plugins/mpi/buckets.h"
#include "plugins/mpi/courier.h"
#include "sdk/op/op.h"

/* ---- The operator */

static plait_status shape(const plait_shape *call) {
    if (call->n_outputs != call->n_inputs)
        return PLAIT_FAIL("it has one output for each input");
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_FLOAT_SET));
    for (int32_t i = 0; i < call->n_inputs; i++) {
        if (!call->inputs[i])
            return PLAIT_FAIL("none of its inputs may be left out");
        call->outputs[i]->dtype = call->outputs[0]->dtype;
        plait_copy_shape(call->outputs[i], call->inputs[i]);
    }
    return PLAIT_OK;
}

static reduction reduction_of(const plait_run *run, void *packed) {
    return (reduction){plait_attr_int(run->node, "tag"), run->n_inputs, run->inputs, run->outputs,
                       packed};
}

static plait_status reduce_now(reduction job) {
    PLAIT_TRY(courier_start(&job));
    return courier_wait(&job);
}

static plait_status run_plainly(const plait_run *run) {
    void *packed = host->allocate(packed_bytes(run->inputs, run->n_inputs));
    plait_status status = packed ? reduce_now(reduction_of(run, packed)) : PLAIT_FAILED;
    host->free(packed);
    return status;
}

/* What is differentiated is the sum of all ranks' losses, and each of those reads the result. */
static plait_status gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                             plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (wanted[i] && output_grads[i])
            input_grads[i] = PLAIT_BUILD(b, "plait.AllReduce", NULL, output_grads[i]);
    return PLAIT_OK;
}

static const plait_op ops[] = {
    PLAIT_OP_WITH_OUTPUTS("AllReduce", 1, PLAIT_VARIADIC, PLAIT_VARIADIC, .domain = "plait",
                          .flags = PLAIT_OP_IMPURE, .attrs = PLAIT_ATTRS(PLAIT_INT("tag", 0)),
                          .shape = shape, .run = run_plainly, .gradient = gradient),
    {0},
};

/* ---- The provider */

static plait_status accept(plait_claim *claim) {
    if (host->node_op(claim->node)->run != run_plainly)
        return PLAIT_DECLINED;
    claim->flags = PLAIT_KERNEL_ASYNC;
    claim->prepared_bytes = sizeof(reduction);
    if (host->node_input_count(claim->node) == 1)
        claim->outputs[0]->in_place = 1;
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    call->scratch_bytes = packed_bytes(call->inputs, call->n_inputs);
    return PLAIT_OK;
}

static plait_status start_sums(const plait_run *run) {
    *(reduction *)run->prepared = reduction_of(run, run->scratch);
    return courier_start(run->prepared);
}

static plait_status wait_for_sums(const plait_run *run) {
    return courier_wait(run->prepared);
}

/* ---- The extension, and the pass */

static plait_status sum_numbers(double *numbers, int64_t count) {
    plait_tensor tensor = plait_tensor_make(PLAIT_F64, 1, &count, numbers);
    return reduce_now((reduction){.tag = -1,
                                  .count = 1,
                                  .inputs = &(const plait_tensor *){&tensor},
                                  .outputs = &(plait_tensor *){&tensor}});
}

static const void *extension(const char *id) {
    static const plait_ranks ranks = {sizeof ranks, courier_join, sum_numbers};
    return strcmp(id, PLAIT_EXT_RANKS) == 0 ? &ranks : NULL;
}

static plait_status run_on_graph(const plait_pass_call *call) {
    return make_buckets(call->graph, plait_option_int(call->options, "bucket_kb") << 10);
}

static const plait_option options[] = {
    PLAIT_OPTION(INT, "bucket_kb", "2048", "Smaller gradients are sent together, up to this size",
                 .max = 1 << 30),
    {0},
};

static const plait_op *const tables[] = {ops, NULL};
static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph};
static const plait_provider provider = {sizeof provider, .accept = accept, .prepare = prepare,
                                        .run = start_sums, .wait = wait_for_sums};

PLAIT_PLUGIN(.summary = "Sums gradients over the ranks of mpirun, during the backward pass",
             .options = options, .op_tables = tables, .pass = &pass, .provider = &provider,
             .extension = extension)
