/* The standard operators, and a provider that runs any operator, whoever defined it, by its plain
 * kernel, its expression or its view rule. */
#include <string.h>

#include "sdk/op/evaluate.h"
#include "sdk/op/op.h"
#include "sdk/op/plain.h"

static bool interprets(const plait_op *op) {
    return !op->run && op->expr;
}

static plait_status accept(plait_claim *claim) {
    const plait_op *op = host->node_op(claim->node);
    if (!plait_has_plain_form(claim->node))
        return PLAIT_DECLINED;
    bool any_strides = op->flags & PLAIT_OP_ANY_STRIDES;
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++) {
        if (!host->node_input(claim->node, i))
            continue;
        bool is_size = i < 32 && op->size_inputs >> i & 1;
        if (op->flags & PLAIT_OP_SHAPE_ONLY)
            claim->inputs[i]->flags |= PLAIT_PORT_UNREAD | PLAIT_PORT_STRIDED;
        else if (interprets(op) || (any_strides && !is_size))
            claim->inputs[i]->flags |= PLAIT_PORT_STRIDED;
    }
    if (op->flags & PLAIT_OP_LOOKS_UP)
        claim->inputs[0]->flags |= PLAIT_PORT_UNALIGNED;
    if (any_strides)
        claim->outputs[0]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED;
    if (op->flags & PLAIT_OP_JOINS)
        claim->flags |= PLAIT_KERNEL_JOINS;
    if (interprets(op))
        claim->outputs[0]->in_place = UINT32_MAX;
    if (op->flags & PLAIT_OP_AMENDS)
        claim->outputs[0]->in_place = 1;
    return PLAIT_OK;
}

/* The kernel is the node's expression, if that is what runs. */
static plait_status compile(plait_claim *claim) {
    if (!interprets(host->node_op(claim->node)))
        return PLAIT_OK;
    PLAIT_SCOPED_ARENA(arena);
    plait_expr expr;
    PLAIT_TRY(plait_node_expr(&arena, claim->node, &expr));
    size_t bytes = expr.count * sizeof *expr.instrs;
    plait_expr *kept = host->graph_allocate(host->node_graph(claim->node), sizeof expr + bytes);
    if (!kept)
        return PLAIT_FAILED;
    *kept = expr;
    kept->instrs = memcpy(kept + 1, expr.instrs, bytes);
    claim->kernel = kept;
    return PLAIT_OK;
}

/* Unless the output's readers asked for a layout, channels that came in last stay last. */
static void keep_channels_last(const plait_prepare *call) {
    plait_tensor *output = call->outputs[0];
    if (output->rank < 3 || !plait_has_order(output, PLAIT_ROW_MAJOR))
        return;
    int64_t votes = 0;
    for (int32_t i = 0; i < call->n_inputs; i++) {
        const plait_tensor *input = call->inputs[i];
        if (!input || input->rank != output->rank || input->dims[1] == 1)
            continue;
        bool last = input->strides[1] == 1 && plait_tensor_span(input, 2, input->rank) > 1;
        votes += last ? plait_tensor_count(input) : -plait_tensor_count(input);
    }
    if (votes > 0)
        plait_set_order(output, plait_channels_last(output->rank));
}

static plait_status prepare(plait_prepare *call) {
    if (call->kernel)
        call->worker_bytes = plait_evaluation_bytes(call->kernel);
    if (host->node_op(call->node)->flags & PLAIT_OP_ANY_STRIDES)
        keep_channels_last(call);
    return PLAIT_OK;
}

static plait_status run(const plait_run *call) {
    if (!call->kernel)
        return plait_plain_run(call);
    plait_evaluate(call->kernel, call);
    return PLAIT_OK;
}

static const plait_provider provider = {
    .size = sizeof provider, .accept = accept, .compile = compile, .prepare = prepare, .run = run};

/* Each is the table at the end of the file of that name. */
// clang-format off
#define FAMILIES(X) \
    X(activation) X(arithmetic) X(attention) X(backward) X(batch_norm) X(cast) X(channel_norm) \
    X(control) X(convolution) X(delta_rule) X(determinant) X(dropout) X(einsum) X(experts) \
    X(flex_attention) X(fourier) X(functions) X(gather) X(generate) X(gguf) X(grid_sample) \
    X(integer_convolution) X(integer_matmul) X(join) X(logic) X(loop) X(loop_scan) X(loss) \
    X(matmul) X(ngrams) X(norm) X(optional) X(pack) X(pool) X(quantise) X(ragged) X(random) \
    X(rearrange) X(recurrent) X(reduce) X(regex) X(reshape) X(resize) X(roi_align) X(roi_pool) \
    X(scan) X(scatter) X(search) X(sequence) X(slice) X(softmax) X(sparse) X(spectrogram) \
    X(stateful) X(strings) X(suppression) X(training) X(unique) X(unwindow) X(warp)
// clang-format on
#define DECLARE(family) extern const plait_op family##_ops[];
#define LIST(family) family##_ops,

FAMILIES(DECLARE)
static const plait_op *const tables[] = {FAMILIES(LIST) NULL};

PLAIT_PLUGIN(.summary = "ONNX's operators, and plain kernels for any operator", .op_tables = tables,
             .provider = &provider)
