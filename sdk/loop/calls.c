/* Turns a stage's instructions into calls of tile routines, with as few temporaries as it can: one
 * is used again once its value is dead, and a result is written straight to its slot where that is
 * safe. */
#include "sdk/base/dtype.h"
#include "sdk/loop/block.h"

typedef struct {
    int32_t at;       /* the slot or temporary that holds it */
    int32_t last_use; /* the last instruction that reads it */
    int32_t store;    /* a slot that it goes to, or -1 */
} holding;

typedef struct {
    plait_arena *arena;
    const plait_program *program;
    plait_stage *stage;
    holding *values;
    int32_t *busy_until; /* for each temporary, the last instruction that needs it */
    int32_t last_read;   /* the last instruction that reads one of the loop's operands */
} chooser;

static bool is_operand(const chooser *c, int32_t slot) {
    return c->stage->slots.at[slot].place < c->program->n_operands;
}

static void study(chooser *c) {
    const plait_instr *instrs = c->stage->instrs.at;
    for (int32_t i = 0; i < c->stage->instrs.count; i++) {
        c->values[i] = (holding){.at = (int32_t)instrs[i].bits, .last_use = i, .store = -1};
        for (int32_t k = 0; k < 3 && instrs[i].args[k] >= 0; k++) {
            const plait_instr *arg = &instrs[instrs[i].args[k]];
            c->values[instrs[i].args[k]].last_use = i;
            if (arg->prim == PLAIT_PRIM_INPUT && is_operand(c, (int32_t)arg->bits))
                c->last_read = i;
        }
        if (instrs[i].prim == PLAIT_LOOP_STORE)
            c->values[instrs[i].args[0]].store = (int32_t)instrs[i].bits;
    }
}

/* One that nothing needs from instruction `from` on. */
static int32_t take_temporary(chooser *c, int32_t from, int32_t until, plait_dtype dtype) {
    plait_stage *stage = c->stage;
    int32_t t = 0;
    while (t < stage->n_temporaries && c->busy_until[t] >= from)
        t++;
    c->busy_until[t] = until;
    stage->n_temporaries = PLAIT_MAX(stage->n_temporaries, t + 1);
    int32_t columns = c->program->folds && !c->program->across ? PLAIT_FOLDING_BLOCK : PLAIT_TILE;
    stage->temporary_bytes =
        PLAIT_MAX(stage->temporary_bytes, columns * (int32_t)plait_dtype_bytes(dtype));
    return stage->slots.count + t;
}

static bool is_single(const chooser *c, int32_t i) {
    const plait_instr *instr = i < 0 ? NULL : &c->stage->instrs.at[i];
    return instr && instr->prim == PLAIT_PRIM_INPUT && c->stage->slots.at[instr->bits].single;
}

static int32_t choose_output(chooser *c, int32_t i) {
    const plait_instr *instrs = c->stage->instrs.at;
    const holding *value = &c->values[i];
    if (instrs[i].prim == PLAIT_LOOP_STORE || plait_is_fold(instrs[i].prim))
        return (int32_t)instrs[i].bits;
    if (value->store >= 0 && (!is_operand(c, value->store) || c->last_read <= i))
        return value->store;
    bool may_overwrite = instrs[instrs[i].args[0]].dtype == instrs[i].dtype;
    return take_temporary(c, i + may_overwrite, value->last_use, instrs[i].dtype);
}

/* Single values that the routine cannot take as they are get spread over a temporary first. */
static plait_status add_call(chooser *c, int32_t i) {
    const plait_instr *instrs = c->stage->instrs.at;
    const int32_t *args = instrs[i].args;
    int32_t prim = instrs[i].prim == PLAIT_LOOP_STORE ? PLAIT_PRIM_CAST : instrs[i].prim;
    plait_dtype from = instrs[args[0]].dtype;
    plait_form form = is_single(c, args[1])   ? PLAIT_SINGLE_B
                      : is_single(c, args[0]) ? PLAIT_SINGLE_A
                                              : PLAIT_NO_SINGLE;
    if (!plait_find_routine(prim, from, instrs[i].dtype, form))
        form = PLAIT_NO_SINGLE;
    plait_tile_call call = {plait_find_routine(prim, from, instrs[i].dtype, form), 0, {-1, -1, -1}};
    if (!call.routine)
        return PLAIT_DECLINED;

    for (int32_t k = 0; k < 3 && args[k] >= 0; k++) {
        call.in[k] = c->values[args[k]].at;
        if (!is_single(c, args[k]) || (k < 2 && form == PLAIT_SINGLE_A + (unsigned)k))
            continue;
        plait_dtype dtype = instrs[args[k]].dtype;
        plait_tile_call spread = {
            plait_spreading_routine(dtype), take_temporary(c, i, i, dtype), {call.in[k], -1, -1}};
        PLAIT_TRY(PLAIT_PUSH(c->arena, c->stage->calls, spread));
        call.in[k] = spread.out;
    }
    call.out = c->values[i].at = choose_output(c, i);
    return PLAIT_PUSH(c->arena, c->stage->calls, call);
}

plait_status plait_choose_calls(plait_arena *arena, const plait_program *program,
                                plait_stage *stage) {
    PLAIT_SCOPED_ARENA(scratch);
    int32_t count = stage->instrs.count;
    chooser c = {arena, program, stage, PLAIT_NEW(&scratch, holding, count),
                 PLAIT_NEW(&scratch, int32_t, count + 3)};
    if (!c.values || !c.busy_until)
        return PLAIT_FAILED;
    study(&c);
    for (int32_t i = 0; i < count; i++) {
        const plait_instr *instr = &stage->instrs.at[i];
        bool is_stored =
            instr->prim == PLAIT_LOOP_STORE && c.values[instr->args[0]].at == (int32_t)instr->bits;
        if (instr->prim != PLAIT_PRIM_INPUT && !is_stored)
            PLAIT_TRY(add_call(&c, i));
    }
    return PLAIT_OK;
}
