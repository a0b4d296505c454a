#include "sdk/loop/idioms.h"

#include <string.h>

#include "sdk/op/expr.h"

/* A pattern is a function of one or two arguments, in prefix notation. It must say exactly what the
 * idiom's formula in formulas.h does, but for the order of the operands of a sum or a product. */
typedef struct {
    int32_t prim;
    float number; /* of a constant, or which argument an input is */
} token;

/* clang-format off */
#define X {PLAIT_PRIM_INPUT}
#define Y {PLAIT_PRIM_INPUT, 1}
#define NUMBER(x) {PLAIT_PRIM_CONST, x}
#define OF(prim, ...) {PLAIT_PRIM_##prim}, __VA_ARGS__
#define PLUS_ONE(...) OF(ADD, NUMBER(1), __VA_ARGS__)
#define TIMES(x, ...) OF(MUL, NUMBER(x), __VA_ARGS__)

static const struct {
    int32_t prim;
    const token *pattern;
} idioms[] = {
    {PLAIT_LOOP_GELU, (const token[]){
        OF(MUL, TIMES(0.5F, X), PLUS_ONE(OF(ERF, TIMES(0.707106781F, X))))}},
    {PLAIT_LOOP_GELU_DIVIDED, (const token[]){
        TIMES(0.5F, OF(MUL, X, PLUS_ONE(OF(ERF, OF(DIV, X, NUMBER(1.41421356F))))))}},
    {PLAIT_LOOP_GELU_TANH, (const token[]){
        OF(MUL, TIMES(0.5F, X), PLUS_ONE(OF(TANH, TIMES(0.797884561F,
            OF(ADD, X, TIMES(0.044715F, OF(MUL, OF(MUL, X, X), X)))))))}},
    {PLAIT_LOOP_SILU, (const token[]){
        OF(MUL, X, OF(SIGMOID, X))}},
    {PLAIT_LOOP_HARD_SWISH, (const token[]){
        OF(MUL, X, OF(MIN, OF(MAX, OF(ADD, TIMES(0.166666667F, X), NUMBER(0.5F)), NUMBER(0)),
                          NUMBER(1)))}},
    {PLAIT_LOOP_LEAKY, (const token[]){
        OF(SELECT, OF(LT, X, NUMBER(0)), OF(MUL, X, Y), X)}},
};
/* clang-format on */

typedef struct {
    const plait_instr *instrs;
    const int32_t *uses;
    int32_t root;
    int32_t arguments[2]; /* -1 until the pattern has met them */
} matcher;

/* Gives the rest of the pattern, or NULL. */
static const token *match(matcher *m, const token *pattern, int32_t position) {
    const plait_instr *instr = &m->instrs[position];
    if (!pattern || instr->dtype != (pattern->prim == PLAIT_PRIM_LT ? PLAIT_BOOL : PLAIT_F32))
        return NULL;
    if (pattern->prim == PLAIT_PRIM_INPUT) {
        int32_t *argument = &m->arguments[(int)pattern->number];
        if (*argument < 0)
            *argument = position;
        return *argument == position ? pattern + 1 : NULL;
    }
    if (pattern->prim != instr->prim)
        return NULL;
    if (pattern->prim == PLAIT_PRIM_CONST) {
        uint32_t bits;
        memcpy(&bits, &pattern->number, sizeof bits);
        return (uint32_t)instr->bits == bits ? pattern + 1 : NULL;
    }
    if (position != m->root && m->uses[position] > 1)
        return NULL;

    matcher before = *m;
    const token *rest = pattern + 1;
    for (int32_t k = 0; k < plait_prim_arity(instr->prim); k++)
        rest = match(m, rest, instr->args[k]);
    if (rest || (instr->prim != PLAIT_PRIM_ADD && instr->prim != PLAIT_PRIM_MUL))
        return rest;
    *m = before;
    return match(m, match(m, pattern + 1, instr->args[1]), instr->args[0]);
}

static bool is_below_max(const plait_instr *instrs, const plait_instr *instr) {
    return instr->prim == PLAIT_PRIM_SUB && instrs[instr->args[1]].prim == PLAIT_LOOP_FOLD_MAX &&
           instrs[instr->args[1]].args[0] == instr->args[0];
}

plait_status plait_find_idioms(plait_arena *scratch, plait_loop *loop) {
    plait_instr *instrs = loop->instrs.at;
    int32_t *uses = PLAIT_NEW(scratch, int32_t, loop->instrs.count);
    if (!uses)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < loop->instrs.count; i++)
        for (int32_t k = 0; k < 3 && instrs[i].args[k] >= 0; k++)
            uses[instrs[i].args[k]]++;
    for (int32_t i = 0; i < loop->instrs.count; i++)
        for (int32_t k = 0; k < PLAIT_COUNT(idioms); k++) {
            matcher m = {instrs, uses, .root = i, .arguments = {-1, -1}};
            if (match(&m, idioms[k].pattern, i))
                instrs[i] =
                    (plait_instr){idioms[k].prim, PLAIT_F32, {m.arguments[0], m.arguments[1], -1}};
        }
    for (int32_t i = 0; i < loop->instrs.count; i++)
        if (instrs[i].prim == PLAIT_PRIM_EXP && is_below_max(instrs, &instrs[instrs[i].args[0]]))
            instrs[i].prim = PLAIT_LOOP_EXP_BELOW_MAX;
    return PLAIT_OK;
}
