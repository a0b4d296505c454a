#include "sdk/op/expr.h"

int32_t plait_prim_arity(int32_t prim) {
    if (prim == PLAIT_PRIM_INPUT || prim == PLAIT_PRIM_CONST)
        return 0;
    if (prim == PLAIT_PRIM_SELECT)
        return 3;
    bool unary = prim == PLAIT_PRIM_CAST || prim == PLAIT_PRIM_NEG || prim == PLAIT_PRIM_ABS ||
                 prim == PLAIT_PRIM_NOT || prim >= PLAIT_PRIM_SQRT;
    return unary ? 1 : 2;
}

static bool compares(int32_t prim) {
    return prim >= PLAIT_PRIM_EQ && prim <= PLAIT_PRIM_LE;
}

/* ---- Writing */

static plait_term append(plait_expr *expr, plait_instr instr) {
    if (expr->count < expr->capacity)
        expr->instrs[expr->count] = instr;
    return (plait_term){expr, expr->count++, instr.dtype};
}

plait_term plait_term_raw_input(const plait_node *node, plait_expr *expr, int32_t index) {
    plait_dtype dtype = plait_input_type(node, index)->dtype;
    return append(expr, (plait_instr){PLAIT_PRIM_INPUT, dtype, {-1, -1, -1}, index});
}

plait_term plait_term_input(const plait_node *node, plait_expr *expr, int32_t index) {
    plait_term input = plait_term_raw_input(node, expr, index);
    return plait_is_half(input.dtype) ? plait_term_cast(input, PLAIT_F32) : input;
}

plait_term plait_term_number(plait_term like, double number) {
    plait_instr instr = {PLAIT_PRIM_CONST, like.dtype, {-1, -1, -1}};
    plait_store_double(like.dtype, &instr.bits, 0, number);
    return append(like.expr, instr);
}

plait_term plait_term_cast(plait_term term, plait_dtype dtype) {
    if (term.dtype == dtype)
        return term;
    return append(term.expr, (plait_instr){PLAIT_PRIM_CAST, dtype, {term.position, -1, -1}});
}

plait_term plait_term_apply(int32_t prim, const plait_term *operands) {
    plait_dtype dtype = compares(prim) ? PLAIT_BOOL : operands[prim == PLAIT_PRIM_SELECT].dtype;
    plait_instr instr = {prim, dtype, {-1, -1, -1}};
    for (int32_t i = 0; i < plait_prim_arity(prim); i++)
        instr.args[i] = operands[i].position;
    return append(operands[0].expr, instr);
}

plait_status plait_term_result(const plait_node *node, plait_term term) {
    /* A shape rule may ask for the expression before the output has a dtype. */
    const plait_type *output = plait_output_type(node, 0);
    if (output && output->dtype)
        term = plait_term_cast(term, output->dtype);
    term.expr->count = term.position + 1;
    if (term.expr->count > term.expr->capacity)
        return PLAIT_FAIL("its expression needs more than %d instructions", term.expr->capacity);
    return PLAIT_OK;
}

/* ---- Asking */

static bool operates_on(int32_t prim, plait_dtype dtype) {
    if (prim >= PLAIT_PRIM_SQRT)
        return dtype == PLAIT_F32 || dtype == PLAIT_F64;
    return prim >= PLAIT_PRIM_AND ? !plait_is_float(dtype) : !plait_is_half(dtype);
}

static bool is_sound(const plait_node *node, const plait_instr *instrs, int32_t position) {
    plait_instr instr = instrs[position];
    if (instr.prim < 0 || instr.prim > PLAIT_PRIM_ATANH || !plait_is_computable(instr.dtype))
        return false;
    plait_dtype operands[3] = {0};
    int32_t arity = plait_prim_arity(instr.prim);
    for (int32_t i = 0; i < arity; i++) {
        if (instr.args[i] < 0 || instr.args[i] >= position)
            return false;
        operands[i] = instrs[instr.args[i]].dtype;
    }
    if (instr.prim == PLAIT_PRIM_INPUT) {
        const plait_type *input =
            instr.bits <= INT32_MAX ? plait_input_type(node, (int32_t)instr.bits) : NULL;
        return input && input->dtype == instr.dtype;
    }
    if (instr.prim == PLAIT_PRIM_CONST || instr.prim == PLAIT_PRIM_CAST)
        return true;
    if (instr.prim == PLAIT_PRIM_SELECT)
        return operands[0] == PLAIT_BOOL && operands[1] == instr.dtype &&
               operands[2] == instr.dtype;
    return operates_on(instr.prim, operands[0]) && (arity == 1 || operands[1] == operands[0]) &&
           instr.dtype == (compares(instr.prim) ? PLAIT_BOOL : operands[0]);
}

static bool is_computable(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_type *input = plait_input_type(node, i);
        if (input && !plait_is_computable(input->dtype))
            return false;
    }
    return plait_is_computable(plait_output_type(node, 0)->dtype);
}

plait_status plait_node_expr(plait_arena *arena, const plait_node *node, plait_expr *expr) {
    const plait_op *op = host->node_op(node);
    if (!op->expr || !is_computable(node))
        return PLAIT_DECLINED;
    int32_t capacity = PLAIT_EXPR_CAPACITY(host->node_input_count(node));
    plait_instr *instrs = PLAIT_NEW(arena, plait_instr, capacity);
    if (!instrs)
        return PLAIT_FAILED;
    *expr = (plait_expr){.size = sizeof *expr, .capacity = capacity, .instrs = instrs};
    PLAIT_TRY(op->expr(node, expr));

    if (expr->count < 1 || expr->count > capacity ||
        instrs[expr->count - 1].dtype != plait_output_type(node, 0)->dtype)
        return PLAIT_FAIL("its expression does not end in the output's dtype");
    for (int32_t position = 0; position < expr->count; position++)
        if (!is_sound(node, instrs, position))
            return PLAIT_FAIL("instruction %d of its expression is not valid", position);
    return PLAIT_OK;
}
