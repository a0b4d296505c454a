#include "sdk/loop/emit.h"

#include <string.h>

#include "sdk/base/embed.h"
/* This also makes the build depend on the files that are embedded below. */
#include "sdk/loop/formulas.h"

PLAIT_EMBED(vec_text, "sdk/simd/vec.h");
PLAIT_EMBED(math_text, "sdk/simd/math.h");
PLAIT_EMBED(power_text, "sdk/simd/power.h");
PLAIT_EMBED(trig_text, "sdk/simd/trig.h");
PLAIT_EMBED(formulas_text, "sdk/loop/formulas.h");

/* GCC takes longer to read the whole of immintrin.h than to compile a kernel several times over. */
static const char fewer_intrinsics[] = "#if defined(__AVX2__) && !defined(__clang__)\n"
                                       "#include <smmintrin.h>\n"
                                       "#define _IMMINTRIN_H_INCLUDED\n"
                                       "#include <avxintrin.h>\n"
                                       "#include <fmaintrin.h>\n"
                                       "#ifdef __AVX512F__\n"
                                       "#include <avx2intrin.h>\n"
                                       "#include <avx512fintrin.h>\n"
                                       "#endif\n"
                                       "#endif\n";

void plait_emit_headers(FILE *out) {
    fputs(fewer_intrinsics, out);
    const char *const texts[] = {vec_text, math_text, power_text, trig_text, formulas_text};
    for (int32_t i = 0; i < PLAIT_COUNT(texts); i++) {
        const char *rest = texts[i];
        for (const char *include; (include = strstr(rest, "#include \""));
             rest = strchr(include, '\n'))
            fwrite(rest, 1, include - rest, out);
        fputs(rest, out);
    }
}

/* plait_slot_rows and plait_tile_call, as generated code spells them. */
static const char types[] =
    "typedef struct { char *data; long step; } slot;\n"
    "typedef struct {\n"
    "    void (*routine)(long, void *, const void *, const void *, const void *);\n"
    "    int out, in[3];\n"
    "} call;\n";

static void open_stage(FILE *out, const plait_stage *stage, int32_t number) {
    fprintf(out, "void plait_stage_%d(long rows, long n, slot *s, char *t, const call *c) {\n",
            number);
    for (int32_t k = 0; k < stage->slots.count; k++)
        fprintf(out, "    char *p%d = s[%d].data;\n", k, k);
    fputs("    for (;;) {\n", out);
}

static void close_stage(FILE *out, const plait_stage *stage) {
    fputs("        if (--rows <= 0)\n            return;\n", out);
    for (int32_t k = 0; k < stage->slots.count; k++)
        fprintf(out, "        p%d += s[%d].step;\n", k, k);
    fputs("    }\n}\n", out);
}

/* ---- Calls */

static void emit_argument(FILE *out, const plait_stage *stage, int32_t at) {
    if (at < 0)
        fputs(", 0", out);
    else if (at < stage->slots.count)
        fprintf(out, ", p%d", at);
    else
        fprintf(out, ", t + %d", (at - stage->slots.count) * stage->temporary_bytes);
}

static void emit_calls(FILE *out, const plait_stage *stage) {
    for (int32_t i = 0; i < stage->calls.count; i++) {
        const plait_tile_call *call = &stage->calls.at[i];
        fprintf(out, "        c[%d].routine(n", i);
        emit_argument(out, stage, call->out);
        for (int32_t k = 0; k < 3; k++)
            emit_argument(out, stage, call->in[k]);
        fputs(");\n", out);
    }
}

/* ---- Vector loops. Instruction i is the variable v<i>: a vec, or for a bool a mask. */

enum { MOST_UNROLLED_COST = 12 };

#define NAME(prim, name) [prim] = #name,
#define FOLD_NAME(prim, name, nothing) [prim] = #name,

/* clang-format off */
static const char *const formulas[PLAIT_LOOP_PRIMS] = {
    [PLAIT_PRIM_SELECT] = "select",
    PLAIT_UNARY_FORMULAS(NAME)
    PLAIT_BINARY_FORMULAS(NAME)
    PLAIT_COMPARING_FORMULAS(NAME)
    PLAIT_FOLD_FORMULAS(FOLD_NAME)
};
/* clang-format on */

/* For what has no formula: the expression, where a and b stand for the operands. Or NULL. */
static const char *mask_expression(int32_t prim, plait_dtype from, plait_dtype to) {
    static const char *const logic[PLAIT_LOOP_PRIMS] = {[PLAIT_PRIM_AND] = "a & b",
                                                        [PLAIT_PRIM_OR] = "a | b",
                                                        [PLAIT_PRIM_XOR] = "a ^ b",
                                                        [PLAIT_PRIM_NOT] = "~a"};
    if (prim != PLAIT_PRIM_CAST)
        return logic[prim];
    return from == to ? "a" : to == PLAIT_BOOL ? "a != 0" : "(vec)(a & 0x3f800000)";
}

static plait_dtype operand_dtype(const plait_stage *stage, const plait_instr *instr) {
    return instr->prim == PLAIT_PRIM_SELECT ? instr->dtype : stage->instrs.at[instr->args[0]].dtype;
}

static bool has_vector_form(const plait_stage *stage) {
    for (int32_t i = 0; i < stage->instrs.count; i++) {
        const plait_instr *instr = &stage->instrs.at[i];
        if (instr->dtype != PLAIT_F32 && instr->dtype != PLAIT_BOOL)
            return false;
        if (instr->prim == PLAIT_PRIM_INPUT || instr->prim == PLAIT_LOOP_STORE)
            continue;
        plait_dtype from = operand_dtype(stage, instr);
        if (!(formulas[instr->prim] && from == PLAIT_F32) &&
            !mask_expression(instr->prim, from, instr->dtype))
            return false;
    }
    return true;
}

static void emit_value(FILE *out, const plait_stage *stage, const plait_instr *instr) {
    const char *text = mask_expression(instr->prim, operand_dtype(stage, instr), instr->dtype);
    for (; text && *text; text++)
        if (*text == 'a' || *text == 'b')
            fprintf(out, "v%d", instr->args[*text - 'a']);
        else
            fputc(*text, out);
    if (text)
        return;
    fprintf(out, "vec_%s(v%d", formulas[instr->prim], instr->args[0]);
    for (int32_t k = 1; k < 3 && instr->args[k] >= 0; k++)
        fprintf(out, ", v%d", instr->args[k]);
    fputc(')', out);
}

static bool is_single(const plait_stage *stage, const plait_instr *instr) {
    return instr->prim == PLAIT_PRIM_INPUT && stage->slots.at[instr->bits].single;
}

static void emit_before_row(FILE *out, const plait_stage *stage, int32_t i) {
    const plait_instr *instr = &stage->instrs.at[i];
    int slot = (int)instr->bits;
    if (plait_is_fold(instr->prim))
        fprintf(out, "        vec_total v%d = vec_start_%s();\n", i, formulas[instr->prim]);
    else if (is_single(stage, instr) && instr->dtype == PLAIT_BOOL)
        fprintf(out, "        ivec v%d = (ivec){0} - *p%d;\n", i, slot);
    else if (is_single(stage, instr))
        fprintf(out, "        vec v%d = vec_splat(*(float *)p%d);\n", i, slot);
}

static void emit_in_row(FILE *out, const plait_stage *stage, int32_t i) {
    const plait_instr *instr = &stage->instrs.at[i];
    const char *type = instr->dtype == PLAIT_BOOL ? "ivec" : "vec";
    const char *suffix = instr->dtype == PLAIT_BOOL ? "_mask" : "";
    int slot = (int)instr->bits;
    if (is_single(stage, instr))
        return;
    fputs("            ", out);
    if (instr->prim == PLAIT_PRIM_INPUT) {
        fprintf(out, "%s v%d = vec_get%s(p%d, i, count)", type, i, suffix, slot);
    } else if (instr->prim == PLAIT_LOOP_STORE) {
        fprintf(out, "vec_put%s(p%d, i, count, v%d)", suffix, slot, instr->args[0]);
    } else if (plait_is_fold(instr->prim)) {
        fprintf(out, "v%d = vec_step_%s(v%d, v%d, count)", i, formulas[instr->prim], i,
                instr->args[0]);
    } else {
        fprintf(out, "%s v%d = ", type, i);
        emit_value(out, stage, instr);
    }
    fputs(";\n", out);
}

static void emit_vector_loop(FILE *out, const plait_stage *stage) {
    const plait_instr *instrs = stage->instrs.at;
    for (int32_t i = 0; i < stage->instrs.count; i++)
        emit_before_row(out, stage, i);
    fprintf(out, "        VEC_EACH%s(n,\n", stage->cost <= MOST_UNROLLED_COST ? "_UNROLLED" : "");
    for (int32_t i = 0; i < stage->instrs.count; i++)
        emit_in_row(out, stage, i);
    fputs("        );\n", out);
    for (int32_t i = 0; i < stage->instrs.count; i++)
        if (plait_is_fold(instrs[i].prim))
            fprintf(out, "        *(float *)p%d = vec_finish_%s(v%d);\n", (int)instrs[i].bits,
                    formulas[instrs[i].prim], i);
}

static bool emit_stages(FILE *out, const plait_program *program, bool with_vectors) {
    bool has_vectors = false;
    fputs(types, out);
    for (int32_t s = 0; s < program->n_stages; s++) {
        const plait_stage *stage = &program->stages[s];
        bool is_vector = with_vectors && has_vector_form(stage);
        open_stage(out, stage, s);
        (is_vector ? emit_vector_loop : emit_calls)(out, stage);
        close_stage(out, stage);
        has_vectors |= is_vector;
    }
    return has_vectors;
}

void plait_emit_calls(FILE *out, const plait_program *program) {
    emit_stages(out, program, false);
}

bool plait_emit_vectors(FILE *out, const plait_program *program) {
    return emit_stages(out, program, true);
}
