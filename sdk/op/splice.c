#include "sdk/op/splice.h"

#include <string.h>

#include "sdk/op/expr.h"

typedef struct {
    plait_arena *arena;
    PLAIT_ARRAY(plait_instr) instrs;
    int32_t *found; /* by a value's index: 1 + the position of the instruction that gives it */
    int32_t n_inputs;
} splicing;

static plait_status add_input(splicing *s, const plait_value *value, int32_t number) {
    plait_instr instr = {
        PLAIT_PRIM_INPUT, (int16_t)host->value_type(value)->dtype, {-1, -1, -1}, number};
    PLAIT_TRY(PLAIT_PUSH(s->arena, s->instrs, instr));
    s->found[host->value_index(value)] = s->instrs.count;
    return PLAIT_OK;
}

/* An input is read only if it is used, so one that just feeds a product need not broadcast. */
static plait_status find(splicing *s, const plait_value *value, int32_t *position) {
    int32_t number;
    if (!s->found[host->value_index(value)]) {
        if (host->value_producer(value, &number))
            return PLAIT_FAIL("an expression can read only the first result of a node");
        PLAIT_TRY(add_input(s, value, number));
    }
    *position = s->found[host->value_index(value)] - 1;
    return PLAIT_OK;
}

static plait_status add_node(splicing *s, const plait_node *node) {
    plait_expr own;
    plait_status status = plait_node_expr(s->arena, node, &own);
    if (status == PLAIT_DECLINED)
        return add_input(s, host->node_output(node, 0), s->n_inputs++);
    int32_t *moved = status == PLAIT_OK ? PLAIT_NEW(s->arena, int32_t, own.count) : NULL;
    if (!moved)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < own.count; i++) {
        plait_instr instr = own.instrs[i];
        if (instr.prim == PLAIT_PRIM_INPUT) {
            PLAIT_TRY(find(s, host->node_input(node, (int32_t)instr.bits), &moved[i]));
            continue;
        }
        for (int32_t arg = 0; arg < plait_prim_arity(instr.prim); arg++)
            instr.args[arg] = moved[instr.args[arg]];
        moved[i] = s->instrs.count;
        PLAIT_TRY(PLAIT_PUSH(s->arena, s->instrs, instr));
    }
    s->found[host->value_index(host->node_output(node, 0))] = moved[own.count - 1] + 1;
    return PLAIT_OK;
}

/* The result must come last, so it is given again if it does not. */
static plait_status splice(splicing *s, plait_graph *body) {
    PLAIT_EACH_NODE (node, body)
        PLAIT_TRY(add_node(s, node));
    int32_t result;
    PLAIT_TRY(find(s, host->graph_output(body, 0), &result));
    return result == s->instrs.count - 1 ? PLAIT_OK
                                         : PLAIT_PUSH(s->arena, s->instrs, s->instrs.at[result]);
}

plait_expr *plait_splice_body(plait_graph *body) {
    PLAIT_SCOPED_ARENA(arena);
    splicing s = {.arena = &arena,
                  .found = PLAIT_NEW(&arena, int32_t, host->graph_value_limit(body)),
                  .n_inputs = host->graph_input_count(body)};
    if (!s.found || splice(&s, body) != PLAIT_OK || !s.instrs.at)
        return NULL;
    size_t bytes = s.instrs.count * sizeof *s.instrs.at;
    plait_expr *expr = host->graph_allocate(body, sizeof *expr + bytes);
    if (expr)
        *expr = (plait_expr){sizeof *expr, s.instrs.count, s.instrs.count,
                             memcpy(expr + 1, s.instrs.at, bytes)};
    return expr;
}
