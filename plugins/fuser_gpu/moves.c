/* Operators that are only copies and fills: ConstantOfShape, Pad, Tile and a slice's gradient. Both
 * are loops on elements of the right size, whatever the dtype. */
#include <string.h>

#include "plugins/fuser_gpu/fuser.h"
#include "sdk/op/margins.h"
#include "sdk/op/wide.h"

enum { FILL, COPY }; /* the programs */
enum { PAD_VALUE = 2, SLICE_INPUTS = 5 };

typedef struct {
    launch launch; /* for each move in turn */
    plait_margins margins;
    plait_tensor slice; /* where a slice's gradient goes, */
    int64_t offset;     /* and how many elements into the output that starts */
} prepared_moves;

static bool takes(const plait_fusion_rules *rules, const plait_node *node) {
    return plait_is_computable(plait_output_type(node, 0)->dtype) &&
           (plait_is_op(node, "ConstantOfShape") || plait_is_op(node, "Pad") ||
            plait_is_op(node, "Tile") || plait_is_op(node, "plait.SliceGradient"));
}

static plait_status compile(kernel *k, plait_claim *claim) {
    static const plait_dtype by_bytes[] = {
        [1] = PLAIT_U8, [2] = PLAIT_U16, [4] = PLAIT_U32, [8] = PLAIT_U64};
    size_t bytes = plait_dtype_bytes(plait_output_type(claim->node, 0)->dtype);
    plait_dtype dtype = by_bytes[bytes];
    bool only_fills = plait_is_op(claim->node, "ConstantOfShape");
    plait_instr fill[] = {{PLAIT_PRIM_CONST, dtype, {-1, -1, -1}},
                          {PLAIT_LOOP_STORE, dtype, {0, -1, -1}}};
    plait_instr copy[] = {{PLAIT_PRIM_INPUT, dtype, {-1, -1, -1}},
                          {PLAIT_LOOP_STORE, dtype, {0, -1, -1}, 1}};
    const plait_attr *value = only_fills ? plait_attr_of(claim->node, "value") : NULL;
    if (value)
        memcpy(&fill[0].bits, ((const plait_tensor *)value->data)->data, bytes);
    k->may_add = false;
    PLAIT_TRY(add_simple_program(k, fill, PLAIT_COUNT(fill)));
    if (!only_fills)
        PLAIT_TRY(add_simple_program(k, copy, PLAIT_COUNT(copy)));

    uint32_t size_inputs = host->node_op(claim->node)->size_inputs;
    for (int32_t port = 0; port < host->node_input_count(claim->node); port++)
        claim->inputs[port]->flags =
            size_inputs >> port & 1 ? PLAIT_PORT_UNREAD : PLAIT_PORT_STRIDED;
    claim->outputs[0]->flags = PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED;
    claim->prepared_bytes = sizeof(prepared_moves);
    return PLAIT_OK;
}

static plait_status find_slice(const plait_prepare *call, prepared_moves *prepared) {
    const plait_tensor *inputs[SLICE_INPUTS] = {call->outputs[0]};
    for (int32_t port = 1; port < SLICE_INPUTS; port++)
        inputs[port] = call->inputs[port];
    prepared->slice = *call->inputs[0];
    plait_view view = {sizeof view, call->node, SLICE_INPUTS, 1, inputs, 0, &prepared->slice};
    PLAIT_TRY(host->find_op(host->node_graph(call->node), NULL, "Slice")->view(&view));
    prepared->offset = view.offset;
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    prepared_moves *prepared = call->prepared;
    prepared->margins = plait_is_op(call->node, "Pad")
                            ? plait_margins_of(call->node, call->inputs, call->n_inputs)
                            : (plait_margins){PLAIT_PAD_WRAP};
    return plait_is_op(call->node, "plait.SliceGradient") ? find_slice(call, prepared) : PLAIT_OK;
}

/* A plait_copier. Without `from`, it fills. */
static plait_status move(const void *arg, const plait_tensor *to, const plait_tensor *from) {
    const plait_run *call = arg;
    const program *p = &((const kernel *)call->kernel)->programs.at[from ? COPY : FILL];
    launch *l = &((prepared_moves *)call->prepared)->launch;
    domain d = {.rank = to->rank, .main = from != NULL};
    memcpy(d.dims, to->dims, sizeof d.dims);
    domain_set_tensor(&d, d.main, to);
    operand_bind(&l->operands[d.main], to->data, PLAIT_WRITE);
    if (from) {
        domain_set_tensor(&d, 0, from);
        operand_bind(&l->operands[0], from->data, PLAIT_WRITE);
    }
    PLAIT_TRY(launch_prepare(p, &d, l));
    return launch_run(p, l, NULL, call->stream);
}

static plait_status run(const plait_run *call) {
    prepared_moves *prepared = call->prepared;
    const plait_tensor *output = call->outputs[0];
    if (plait_is_op(call->node, "Pad") || plait_is_op(call->node, "Tile"))
        return plait_surround(&prepared->margins, output, call->inputs[0],
                              call->n_inputs > PAD_VALUE ? call->inputs[PAD_VALUE] : NULL,
                              (plait_copier){move, call});
    PLAIT_TRY(move(call, output, NULL));
    if (plait_is_op(call->node, "ConstantOfShape"))
        return PLAIT_OK;
    prepared->slice.data = plait_element(output, prepared->offset);
    return move(call, &prepared->slice, call->inputs[0]);
}

const method as_moves = {takes, compile, prepare, run};
