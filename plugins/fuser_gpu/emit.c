/* Instruction i is the variable v<i>. What is the same all along a row is computed once, as soon as
 * its folds have ended. The rest is computed by each sweep over the row that needs it: one for each
 * stage of folds, and one for the results. A later sweep finds the row in the cache. */
#include "plugins/fuser_gpu/emit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/fuser_gpu/device/packs.cuh"
#include "plugins/fuser_gpu/device/scalars.cuh"
#include "sdk/base/dtype.h"
#include "sdk/base/embed.h"

PLAIT_EMBED(mapping_text, "plugins/fuser_gpu/device/mapping.h");
PLAIT_EMBED(scalars_text, "plugins/fuser_gpu/device/scalars.cuh");
PLAIT_EMBED(packs_text, "plugins/fuser_gpu/device/packs.cuh");

enum {
    WIDEST_ACCESS = 16,
    /* Each lane is a copy of the expression, and a register for each operand. Past these counts a
     * kernel would be bound by arithmetic, or spill, so it has narrower packs. */
    USUAL_LANES = 4,
    MOST_LANE_INSTRS = 512,
    MOST_LANE_OPERANDS = 80
};

/* In scalars.cuh. */
/* clang-format off */
static const char *const functions[PLAIT_LOOP_PRIMS] = {
    [PLAIT_PRIM_CAST] = "cast",       [PLAIT_PRIM_SELECT] = "select",  [PLAIT_PRIM_ADD] = "add",
    [PLAIT_PRIM_SUB] = "sub",         [PLAIT_PRIM_MUL] = "mul",        [PLAIT_PRIM_DIV] = "div",
    [PLAIT_PRIM_REM] = "rem",         [PLAIT_PRIM_POW] = "pow",        [PLAIT_PRIM_MIN] = "min",
    [PLAIT_PRIM_MAX] = "max",         [PLAIT_PRIM_NEG] = "neg",        [PLAIT_PRIM_ABS] = "abs",
    [PLAIT_PRIM_EQ] = "eq",           [PLAIT_PRIM_LT] = "lt",          [PLAIT_PRIM_LE] = "le",
    [PLAIT_PRIM_AND] = "bit_and",     [PLAIT_PRIM_OR] = "bit_or",      [PLAIT_PRIM_XOR] = "bit_xor",
    [PLAIT_PRIM_NOT] = "bit_not",     [PLAIT_PRIM_SHL] = "shl",        [PLAIT_PRIM_SHR] = "shr",
    [PLAIT_PRIM_SQRT] = "sqrt",       [PLAIT_PRIM_FLOOR] = "floor",    [PLAIT_PRIM_CEIL] = "ceil",
    [PLAIT_PRIM_RINT] = "rint",       [PLAIT_PRIM_EXP] = "exp",        [PLAIT_PRIM_EXPM1] = "expm1",
    [PLAIT_PRIM_LOG] = "log",         [PLAIT_PRIM_LOG1P] = "log1p",    [PLAIT_PRIM_ERF] = "erf",
    [PLAIT_PRIM_SIGMOID] = "sigmoid", [PLAIT_PRIM_TANH] = "tanh",      [PLAIT_PRIM_SIN] = "sin",
    [PLAIT_PRIM_COS] = "cos",         [PLAIT_PRIM_TAN] = "tan",        [PLAIT_PRIM_ASIN] = "asin",
    [PLAIT_PRIM_ACOS] = "acos",       [PLAIT_PRIM_ATAN] = "atan",      [PLAIT_PRIM_SINH] = "sinh",
    [PLAIT_PRIM_COSH] = "cosh",       [PLAIT_PRIM_ASINH] = "asinh",    [PLAIT_PRIM_ACOSH] = "acosh",
    [PLAIT_PRIM_ATANH] = "atanh",     [PLAIT_LOOP_FOLD_ADD] = "add",   [PLAIT_LOOP_FOLD_MUL] = "mul",
    [PLAIT_LOOP_FOLD_MIN] = "min",    [PLAIT_LOOP_FOLD_MAX] = "max",
};
/* clang-format on */

typedef struct {
    int32_t depth; /* the most folds on any path to it */
    bool per_row;
    bool is_live;
    bool is_swept; /* by the sweep that is being written */
} fact;

typedef struct {
    plait_arena *arena;
    const plait_loop *loop;
    const plait_instr *instrs;
    int32_t count;
    fact *facts;
    kernel_text *kernel;
    FILE *out;
} emitter;

static const char *type_of(const plait_instr *instr) {
    return plait_dtype_short_name(instr->dtype);
}

/* ---- Studying the loop */

static bool is_known(int32_t prim) {
    return functions[prim] || prim == PLAIT_PRIM_INPUT || prim == PLAIT_PRIM_CONST ||
           prim == PLAIT_LOOP_STORE || prim == PLAIT_LOOP_LENGTH;
}

static plait_status study_instr(emitter *e, int32_t i) {
    const plait_instr *instr = &e->instrs[i];
    fact *f = &e->facts[i];
    f->per_row = true;
    for (int32_t k = 0; k < 3 && instr->args[k] >= 0; k++) {
        f->depth = PLAIT_MAX(f->depth, e->facts[instr->args[k]].depth);
        f->per_row &= e->facts[instr->args[k]].per_row;
    }
    f->depth += plait_is_fold(instr->prim);
    f->per_row |= plait_is_fold(instr->prim);
    e->kernel->n_stages = PLAIT_MAX(e->kernel->n_stages, f->depth);
    if (instr->prim != PLAIT_PRIM_INPUT && instr->prim != PLAIT_LOOP_STORE)
        return is_known(instr->prim) ? PLAIT_OK : PLAIT_DECLINED;

    const plait_operand *o = &e->loop->operands.at[instr->bits];
    if (o->per_row && !f->per_row)
        return PLAIT_DECLINED;
    f->per_row = o->per_row;
    if (!o->per_row) {
        int32_t lanes = WIDEST_ACCESS / (int32_t)plait_dtype_bytes(o->dtype);
        e->kernel->lanes = PLAIT_MIN(e->kernel->lanes, lanes);
        e->kernel->writes_packs |= o->written;
    }
    return PLAIT_OK;
}

static plait_status study(emitter *e) {
    for (int32_t i = 0; i < e->count; i++)
        PLAIT_TRY(study_instr(e, i));
    for (int32_t i = e->count - 1; i >= 0; i--) {
        e->facts[i].is_live |= e->instrs[i].prim == PLAIT_LOOP_STORE;
        for (int32_t k = 0; e->facts[i].is_live && k < 3 && e->instrs[i].args[k] >= 0; k++)
            e->facts[e->instrs[i].args[k]].is_live = true;
    }
    kernel_text *kernel = e->kernel;
    while (kernel->lanes > USUAL_LANES && (kernel->lanes * e->count > MOST_LANE_INSTRS ||
                                           kernel->lanes * kernel->n_operands > MOST_LANE_OPERANDS))
        kernel->lanes /= 2;
    return PLAIT_OK;
}

/* ---- Values */

static void emit_call(emitter *e, const plait_instr *instr) {
    fprintf(e->out, "prim::%s", functions[instr->prim]);
    if (instr->prim == PLAIT_PRIM_CAST)
        fprintf(e->out, "<%s>", type_of(instr));
    for (int32_t k = 0; k < 3 && instr->args[k] >= 0; k++)
        fprintf(e->out, "%sv%d", k ? ", " : "(", instr->args[k]);
    fputs(");\n", e->out);
}

static size_t argument_bytes(const kernel_text *kernel) {
    return sizeof(mapping) + kernel->n_operands * sizeof(operand) +
           kernel->constants.count * sizeof(uint64_t);
}

/* It is an argument while there is room, so that loops with other numbers share the kernel. */
static plait_status emit_constant(emitter *e, const plait_instr *instr) {
    if (argument_bytes(e->kernel) + sizeof instr->bits > ARGUMENT_BYTES) {
        fprintf(e->out, "from_bits<%s>(%#" PRIx64 "ULL);\n", type_of(instr), instr->bits);
        return PLAIT_OK;
    }
    fprintf(e->out, "from_bits<%s>(a.constants[%d]);\n", type_of(instr),
            e->kernel->constants.count);
    return PLAIT_PUSH(e->arena, e->kernel->constants, instr->bits);
}

static plait_status emit_row_values(emitter *e, int32_t depth) {
    for (int32_t i = 0; i < e->count; i++) {
        const plait_instr *instr = &e->instrs[i];
        const fact *f = &e->facts[i];
        if (!f->is_live || !f->per_row || f->depth != depth || plait_is_fold(instr->prim) ||
            instr->prim == PLAIT_LOOP_STORE)
            continue;
        fprintf(e->out, "    %s v%d = ", type_of(instr), i);
        if (instr->prim == PLAIT_PRIM_CONST)
            PLAIT_TRY(emit_constant(e, instr));
        else if (instr->prim == PLAIT_LOOP_LENGTH)
            fprintf(e->out, "(%s)a.length;\n", type_of(instr));
        else if (instr->prim == PLAIT_PRIM_INPUT)
            fprintf(e->out, "*element<%s>(a, %s, %d);\n", type_of(instr),
                    e->kernel->use.has_rows ? "me.start" : "c", (int)instr->bits);
        else
            emit_call(e, instr);
    }
    return PLAIT_OK;
}

/* ---- Sweeps */

/* Whether the stage's sweep exists for the sake of this instruction. */
static bool ends_sweep(const emitter *e, int32_t stage, int32_t i) {
    const fact *f = &e->facts[i];
    return stage == e->kernel->n_stages
               ? e->instrs[i].prim == PLAIT_LOOP_STORE && !f->per_row
               : plait_is_fold(e->instrs[i].prim) && f->is_live && f->depth == stage + 1;
}

static void mark_swept(emitter *e, int32_t stage) {
    for (int32_t i = 0; i < e->count; i++)
        e->facts[i].is_swept = ends_sweep(e, stage, i);
    for (int32_t i = e->count - 1; i >= 0; i--)
        for (int32_t k = 0; e->facts[i].is_swept && k < 3 && e->instrs[i].args[k] >= 0; k++)
            e->facts[e->instrs[i].args[k]].is_swept |= !e->facts[e->instrs[i].args[k]].per_row;
}

static void emit_in_lane(emitter *e, int32_t i) {
    const plait_instr *instr = &e->instrs[i];
    fputs("            ", e->out);
    if (instr->prim == PLAIT_LOOP_STORE) {
        fprintf(e->out, "p%d.lanes[lane] = v%d;\n", (int)instr->bits, instr->args[0]);
    } else if (plait_is_fold(instr->prim)) {
        fprintf(e->out, "v%d = lane < c.count ? prim::%s(v%d, v%d) : v%d;\n", i,
                functions[instr->prim], i, instr->args[0], i);
    } else if (instr->prim == PLAIT_PRIM_INPUT) {
        fprintf(e->out, "%s v%d = p%d.lanes[lane];\n", type_of(instr), i, (int)instr->bits);
    } else {
        fprintf(e->out, "%s v%d = ", type_of(instr), i);
        emit_call(e, instr);
    }
}

static bool sweeps_with(const emitter *e, int32_t i, int32_t prim) {
    return e->facts[i].is_swept && e->instrs[i].prim == prim;
}

/* All loads are under way before any is waited for, and done before a store may overwrite one. */
static void emit_sweep(emitter *e, int32_t stage) {
    mark_swept(e, stage);
    fputs(e->kernel->use.has_rows
              ? "    EACH_PACK {\n        cursor c = find_pack(a, me.start, index);\n"
              : "    {\n",
          e->out);
    for (int32_t i = 0; i < e->count; i++) {
        const char *type = type_of(&e->instrs[i]);
        int k = (int)e->instrs[i].bits;
        if (sweeps_with(e, i, PLAIT_PRIM_INPUT))
            fprintf(e->out, "        pack<%s> p%d = load<%s>(a, c, %d);\n", type, k, type, k);
        else if (sweeps_with(e, i, PLAIT_LOOP_STORE))
            fprintf(e->out, "        pack<%s> p%d;\n", type, k);
    }
    fputs("        EACH_LANE {\n", e->out);
    for (int32_t i = 0; i < e->count; i++)
        if (e->facts[i].is_swept)
            emit_in_lane(e, i);
    fputs("        }\n", e->out);
    for (int32_t i = 0; i < e->count; i++)
        if (sweeps_with(e, i, PLAIT_LOOP_STORE))
            fprintf(e->out, "        store(a, c, %1$d, p%1$d);\n", (int)e->instrs[i].bits);
    fputs("    }\n", e->out);
}

static void emit_folds(emitter *e, int32_t stage) {
    for (int32_t i = 0; i < e->count; i++)
        if (ends_sweep(e, stage, i))
            fprintf(e->out, "    %1$s v%2$d = prim::none_%3$s<%1$s>();\n", type_of(&e->instrs[i]),
                    i, functions[e->instrs[i].prim]);
    fprintf(e->out, "    if (sweeps(a, %d))\n", stage);
    emit_sweep(e, stage);
    for (int32_t i = 0; i < e->count; i++)
        if (ends_sweep(e, stage, i))
            fprintf(e->out, "    v%d = finish<%s, prim::%s>(a, me, %d, %d, v%d);\n", i,
                    type_of(&e->instrs[i]), functions[e->instrs[i].prim], stage,
                    e->kernel->n_folds++, i);
    fprintf(e->out, "    if (a.stage == %d)\n        return;\n", stage);
}

static plait_status emit_function(emitter *e) {
    fprintf(e->out,
            "extern \"C\" __global__ void __launch_bounds__(%d)\n" ENTRY
            "(const __grid_constant__ arguments a) {\n",
            THREADS);
    fputs(e->kernel->use.has_rows
              ? "    worker me = find_worker(a);\n"
              : "    cursor c;\n    if (!find_only_pack(a, c))\n        return;\n",
          e->out);
    PLAIT_TRY(emit_row_values(e, 0));
    for (int32_t stage = 0; stage < e->kernel->n_stages; stage++) {
        emit_folds(e, stage);
        PLAIT_TRY(emit_row_values(e, stage + 1));
    }
    if (e->kernel->writes_packs)
        emit_sweep(e, e->kernel->n_stages);
    for (int32_t i = 0; i < e->count; i++)
        if (e->instrs[i].prim == PLAIT_LOOP_STORE && e->facts[i].per_row)
            fprintf(e->out, "    store_for_row(a, me, %d, v%d);\n", (int)e->instrs[i].bits,
                    e->instrs[i].args[0]);
    fputs("}\n", e->out);
    return PLAIT_OK;
}

plait_status emit_kernel(plait_arena *arena, const plait_loop *loop, kernel_use use,
                         kernel_text *kernel) {
    PLAIT_SCOPED_ARENA(scratch);
    *kernel = (kernel_text){.use = use, .n_operands = loop->operands.count, .lanes = WIDEST_ACCESS};
    emitter e = {arena,
                 loop,
                 loop->instrs.at,
                 loop->instrs.count,
                 PLAIT_NEW(&scratch, fact, loop->instrs.count),
                 kernel};
    if (!e.facts)
        return PLAIT_FAILED;
    PLAIT_TRY(study(&e));

    char *text = NULL;
    size_t length;
    if (!(e.out = open_memstream(&text, &length)))
        return PLAIT_FAIL("out of memory");
    bool is_whole = emit_function(&e) == PLAIT_OK && !ferror(e.out);
    if (fclose(e.out) == 0 && is_whole)
        kernel->text = plait_arena_string(arena, text);
    free(text);
    return kernel->text ? PLAIT_OK : PLAIT_FAIL("out of memory for a kernel's text");
}

const char *emit_source(plait_arena *arena, const kernel_text *kernel, bool is_huge) {
    plait_text counts = {0};
    plait_text_add(&counts, "constexpr int OPERANDS = %d, CONSTANTS = %d, LANES = %d;\n",
                   kernel->n_operands, PLAIT_MAX(kernel->constants.count, 1), kernel->lanes);
    plait_text_add(&counts, "constexpr bool MAY_ADD = %s;\ntypedef %s place;\n",
                   kernel->use.may_add ? "true" : "false", is_huge ? "long long" : "int");
    const char *parts[] = {counts.text, mapping_text, scalars_text, packs_text, kernel->text};
    size_t length = 0;
    for (int32_t i = 0; i < PLAIT_COUNT(parts); i++)
        length += strlen(parts[i]);
    char *source = PLAIT_NEW(arena, char, length + 1);
    char *end = source;
    for (int32_t i = 0; source && i < PLAIT_COUNT(parts); i++)
        end = stpcpy(end, parts[i]);
    return source;
}
