/* Stages are filled on demand: a fold or a store asks for its argument in its own stage, and that
 * is either computed there, or read from a place where an earlier stage is made to leave it. */
#include "sdk/loop/program.h"

#include "sdk/base/dtype.h"

/* What is known of one of the loop's instructions. */
typedef struct {
    int32_t depth; /* the most folds on any path to it */
    bool per_row;
    bool computed;
    int32_t first_stage, first_position; /* where, if it is computed */
    int32_t place;                       /* where it can be read, or -1 */
    int32_t positions_stage[2];          /* the last stage of either kind that had it, or -1 */
    int32_t positions[2];
} fact;

typedef struct {
    plait_arena *arena;
    const plait_instr *instrs;
    fact *facts;
    plait_program *program;
    plait_status status; /* once it has failed, positions and places are 0 */
} builder;

#define APPEND(b, array, ...)                                                                      \
    (PLAIT_PUSH((b)->arena, array, __VA_ARGS__) == PLAIT_OK ? (array).count - 1                    \
                                                            : ((b)->status = PLAIT_FAILED, 0))

static bool is_leaf(int32_t prim) {
    return prim == PLAIT_PRIM_INPUT || prim == PLAIT_PRIM_CONST || prim == PLAIT_LOOP_LENGTH;
}

static int32_t add_place(builder *b, int kind, plait_dtype dtype, bool per_row, uint64_t bits) {
    int32_t bytes = (int32_t)plait_dtype_bytes(dtype);
    return APPEND(b, b->program->places, (plait_place){kind, dtype, bytes, per_row, bits});
}

/* Adds an instruction that reads or writes a place. */
static int32_t add_access(builder *b, int32_t s, int32_t prim, int32_t place, int32_t position) {
    if (b->status != PLAIT_OK)
        return 0;
    plait_stage *stage = &b->program->stages[s];
    const plait_place *p = &b->program->places.at[place];
    bool uniform = p->kind == PLAIT_PLACE_CONSTANT || p->kind == PLAIT_PLACE_LENGTH;
    bool is_transposed = stage->of_row_values || b->program->across;
    plait_slot slot = {.place = place,
                       .single = is_transposed ? uniform : p->per_row,
                       .written = prim != PLAIT_PRIM_INPUT};
    uint64_t number = APPEND(b, stage->slots, slot);
    return APPEND(b, stage->instrs, (plait_instr){prim, p->dtype, {position, -1, -1}, number});
}

/* Where a leaf lies, or where the stage that computed instruction i leaves it. */
static int32_t place_of(builder *b, int32_t i) {
    const plait_instr *instr = &b->instrs[i];
    fact *f = &b->facts[i];
    if (f->place >= 0)
        return f->place;
    int kind = instr->prim == PLAIT_PRIM_CONST    ? PLAIT_PLACE_CONSTANT
               : instr->prim == PLAIT_LOOP_LENGTH ? PLAIT_PLACE_LENGTH
                                                  : PLAIT_PLACE_KEPT;
    f->place = add_place(b, kind, instr->dtype, f->per_row, instr->bits);
    if (f->computed)
        add_access(b, f->first_stage, PLAIT_LOOP_STORE, f->place, f->first_position);
    return f->place;
}

/* One step from a row and a single value costs less to take again than to keep. */
static bool is_cheap(const builder *b, const plait_instr *instr) {
    bool simple = instr->prim >= PLAIT_PRIM_ADD && instr->prim <= PLAIT_PRIM_MUL;
    return simple && b->facts[instr->args[0]].per_row != b->facts[instr->args[1]].per_row;
}

static int32_t position_in(builder *b, int32_t s, int32_t i);

static int32_t compute(builder *b, int32_t s, int32_t i) {
    plait_instr instr = b->instrs[i];
    for (int32_t k = 0; k < 3 && instr.args[k] >= 0; k++)
        instr.args[k] = position_in(b, s, instr.args[k]);
    int32_t position = APPEND(b, b->program->stages[s].instrs, instr);
    fact *f = &b->facts[i];
    if (!f->computed) {
        f->computed = true;
        f->first_stage = s;
        f->first_position = position;
    }
    return position;
}

static int32_t position_in(builder *b, int32_t s, int32_t i) {
    const plait_instr *instr = &b->instrs[i];
    fact *f = &b->facts[i];
    bool of_row_values = b->program->stages[s].of_row_values;
    if (f->positions_stage[of_row_values] == s)
        return f->positions[of_row_values];

    bool is_given = is_leaf(instr->prim) || plait_is_fold(instr->prim);
    if (!is_given && !f->computed && f->per_row && !of_row_values)
        position_in(b, s - 1, i);
    bool is_read = is_given || (f->computed && !is_cheap(b, instr));
    f->positions_stage[of_row_values] = s;
    return f->positions[of_row_values] =
               is_read ? add_access(b, s, PLAIT_PRIM_INPUT, place_of(b, i), -1) : compute(b, s, i);
}

/* Gives the depth of the deepest. */
static int32_t study(builder *b, const plait_loop *loop) {
    int32_t deepest = 0;
    for (int32_t i = 0; i < loop->instrs.count; i++) {
        const plait_instr *instr = &b->instrs[i];
        fact f = {.per_row = b->program->folds, .place = -1, .positions_stage = {-1, -1}};
        for (int32_t k = 0; k < 3 && instr->args[k] >= 0; k++) {
            f.depth = PLAIT_MAX(f.depth, b->facts[instr->args[k]].depth);
            f.per_row &= b->facts[instr->args[k]].per_row;
        }
        f.depth += plait_is_fold(instr->prim);
        f.per_row |= plait_is_fold(instr->prim) || is_leaf(instr->prim);
        if (instr->prim == PLAIT_PRIM_INPUT) {
            f.place = (int32_t)instr->bits;
            f.per_row = loop->operands.at[f.place].per_row;
        }
        b->facts[i] = f;
        deepest = PLAIT_MAX(deepest, f.depth);
    }
    return deepest;
}

/* A result is never stored straight from a slot, which an earlier store may have overwritten. */
static int32_t result_in(builder *b, int32_t s, int32_t i) {
    int32_t position = position_in(b, s, i);
    plait_stage *stage = &b->program->stages[s];
    if (b->status != PLAIT_OK || stage->instrs.at[position].prim != PLAIT_PRIM_INPUT)
        return position;
    return APPEND(b, stage->instrs,
                  (plait_instr){PLAIT_PRIM_CAST, b->instrs[i].dtype, {position, -1, -1}});
}

/* One result may take the memory of an input, so all are stored after everything has been read.
 * Whole rows that need none of the last folds are stored beside those, and so need not be kept. */
static int32_t storing_stage(const builder *b, const plait_instr *stores, int32_t count) {
    int32_t s = PLAIT_MAX(b->program->n_stages - 3, 1);
    for (int32_t k = 0; k < count; k++)
        if (!b->program->places.at[stores[k].bits].per_row)
            s = PLAIT_MAX(s, 2 * b->facts[stores[k].args[0]].depth + 1);
    return s;
}

static plait_status add_stores(builder *b, const plait_loop *loop, bool per_row) {
    const plait_instr *stores =
        b->instrs + loop->instrs.count - (loop->operands.count - loop->n_read);
    int32_t count = loop->operands.count - loop->n_read;
    int32_t s = per_row ? b->program->n_stages - 2 : storing_stage(b, stores, count);
    int32_t *positions = PLAIT_NEW(b->arena, int32_t, count);
    if (!positions)
        return PLAIT_FAILED;
    for (int32_t k = 0; k < count; k++) {
        if (loop->operands.at[stores[k].bits].per_row != per_row)
            continue;
        if (per_row && !b->facts[stores[k].args[0]].per_row)
            return PLAIT_DECLINED;
        positions[k] = result_in(b, s, stores[k].args[0]);
    }
    for (int32_t k = 0; k < count; k++)
        if (loop->operands.at[stores[k].bits].per_row == per_row)
            add_access(b, s, PLAIT_LOOP_STORE, (int32_t)stores[k].bits, positions[k]);
    return b->status;
}

static void add_fold(builder *b, int32_t s, int32_t i) {
    static const int16_t joins[] = {PLAIT_PRIM_ADD, PLAIT_PRIM_MUL, PLAIT_PRIM_MIN, PLAIT_PRIM_MAX};
    plait_stage *stage = &b->program->stages[s];
    int32_t prim = b->instrs[i].prim;
    int32_t row = position_in(b, s, b->instrs[i].args[0]);
    if (b->program->across) {
        int32_t total = add_access(b, s, PLAIT_PRIM_INPUT, place_of(b, i), -1);
        plait_instr join = {joins[prim - PLAIT_LOOP_FOLD_ADD], PLAIT_F32, {total, row, -1}};
        row = APPEND(b, stage->instrs, join);
    }
    add_access(b, s, b->program->across ? PLAIT_LOOP_STORE : prim, place_of(b, i), row);
    if (b->status == PLAIT_OK)
        stage->slots.at[stage->slots.count - 1].fold = prim;
}

static int32_t cost_of(const plait_instr *instr) {
    int32_t prim = instr->prim;
    bool is_libm = prim == PLAIT_PRIM_REM || (prim >= PLAIT_PRIM_TAN && prim <= PLAIT_PRIM_ATANH);
    if (prim == PLAIT_LOOP_LEAKY)
        return 2;
    if (prim > PLAIT_LOOP_FOLD_MAX || prim == PLAIT_PRIM_ATAN || prim == PLAIT_PRIM_POW ||
        (prim >= PLAIT_PRIM_EXP && prim <= PLAIT_PRIM_COS))
        return instr->dtype == PLAIT_F32 ? 10 : 200;
    return is_libm ? 200 : prim == PLAIT_PRIM_DIV || prim == PLAIT_PRIM_SQRT ? 4 : 1;
}

/* Drops the stages that nothing was asked of, and chooses the others' calls. */
static plait_status finish_stages(plait_arena *arena, plait_program *program) {
    int32_t kept = 0;
    for (int32_t s = 0; s < program->n_stages; s++) {
        plait_stage stage = program->stages[s];
        if (stage.instrs.count == 0)
            continue;
        PLAIT_TRY(plait_choose_calls(arena, program, &stage));
        for (int32_t i = 0; i < stage.instrs.count; i++)
            stage.cost += cost_of(&stage.instrs.at[i]);
        program->cost += stage.of_row_values ? 0 : stage.cost;
        program->stages[kept++] = stage;
    }
    program->n_stages = kept;
    return PLAIT_OK;
}

plait_status plait_program_build(plait_arena *arena, const plait_loop *loop, bool across,
                                 plait_program *program) {
    PLAIT_SCOPED_ARENA(scratch);
    *program = (plait_program){.n_operands = loop->operands.count, .across = across};
    builder b = {arena, loop->instrs.at, PLAIT_NEW(&scratch, fact, loop->instrs.count), program};
    if (!b.facts)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < loop->instrs.count; i++)
        program->folds |= plait_is_fold(b.instrs[i].prim);
    for (int32_t k = 0; k < loop->operands.count; k++) {
        const plait_operand *operand = &loop->operands.at[k];
        add_place(&b, PLAIT_PLACE_OPERAND, operand->dtype, operand->per_row, 0);
    }

    int32_t deepest = study(&b, loop);
    program->n_stages = 2 * deepest + 2;
    program->stages = PLAIT_NEW(arena, plait_stage, program->n_stages);
    if (!program->stages)
        return PLAIT_FAILED;
    for (int32_t s = 0; s < program->n_stages; s += 2)
        program->stages[s].of_row_values = true;
    for (int32_t depth = 1; depth <= deepest; depth++)
        for (int32_t i = 0; i < loop->instrs.count; i++)
            if (plait_is_fold(b.instrs[i].prim) && b.facts[i].depth == depth)
                add_fold(&b, 2 * depth - 1, i);
    PLAIT_TRY(add_stores(&b, loop, false));
    PLAIT_TRY(add_stores(&b, loop, true));
    return finish_stages(arena, program);
}
