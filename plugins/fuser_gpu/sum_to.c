/* plait.SumTo, a sum whose axes are known only once sizes are. To a kernel they are arguments. */
#include <string.h>

#include "plugins/fuser_gpu/fuser.h"

enum { WHOLE, PART }; /* the operands */

static bool takes(const plait_fusion_rules *rules, const plait_node *node) {
    return plait_is_op(node, "plait.SumTo") && plait_is_float(plait_output_type(node, 0)->dtype);
}

static plait_status compile(kernel *k, plait_claim *claim) {
    plait_dtype dtype = plait_output_type(claim->node, 0)->dtype;
    plait_dtype wide = plait_is_half(dtype) ? PLAIT_F32 : dtype;
    plait_instr sum[] = {{PLAIT_PRIM_INPUT, dtype, {-1, -1, -1}, WHOLE},
                         {PLAIT_PRIM_CAST, wide, {0, -1, -1}},
                         {PLAIT_LOOP_FOLD_ADD, wide, {1, -1, -1}},
                         {PLAIT_PRIM_CAST, dtype, {2, -1, -1}},
                         {PLAIT_LOOP_STORE, dtype, {3, -1, -1}, PART}};
    plait_instr copy[] = {sum[0], {PLAIT_LOOP_STORE, dtype, {0, -1, -1}, PART}};
    claim->inputs[0]->flags = PLAIT_PORT_STRIDED;
    claim->inputs[1]->flags = PLAIT_PORT_UNREAD;
    claim->outputs[0]->flags =
        PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED | (k->may_add ? PLAIT_PORT_CAN_ADD : 0);
    claim->prepared_bytes = sizeof(launch);
    PLAIT_TRY(add_simple_program(k, copy, PLAIT_COUNT(copy)));
    return add_simple_program(k, sum, PLAIT_COUNT(sum));
}

/* Where no axis was broadcast after all, it is a copy. */
static bool sums(const plait_tensor *whole, const plait_tensor *part) {
    return plait_tensor_count(whole) != plait_tensor_count(part);
}

static plait_status prepare(plait_prepare *call) {
    const plait_tensor *whole = call->inputs[0], *part = call->outputs[0];
    domain d = {.rank = whole->rank, .has_rows = sums(whole, part)};
    const program *p = &((const kernel *)call->kernel)->programs.at[d.has_rows];
    memcpy(d.dims, whole->dims, sizeof d.dims);
    for (int32_t axis = 0, own = part->rank - whole->rank; axis < whole->rank; axis++, own++)
        d.folded |= (uint32_t)(own < 0 || part->dims[own] != whole->dims[axis]) << axis;
    d.main = d.has_rows ? WHOLE : PART;
    domain_set_tensor(&d, WHOLE, whole);
    domain_set_tensor(&d, PART, part);
    PLAIT_TRY(launch_prepare(p, &d, call->prepared));
    call->scratch_bytes = launch_scratch_bytes(p, call->prepared);
    return PLAIT_OK;
}

static plait_status run(const plait_run *call) {
    const kernel *k = call->kernel;
    launch *l = call->prepared;
    operand_bind(&l->operands[WHOLE], call->inputs[0]->data, PLAIT_WRITE);
    operand_bind(&l->operands[PART], call->outputs[0]->data, call->requests[0]);
    return launch_run(&k->programs.at[sums(call->inputs[0], call->outputs[0])], l, call->scratch,
                      call->stream);
}

const method as_sum_to = {takes, compile, prepare, run};
