#include "sdk/op/contents.h"

#include <string.h>

#include "sdk/op/plain.h"
#include "sdk/op/rules.h"

enum { MOST_OPERANDS = PLAIT_MAX_CONTENTS };

int32_t contents_room(const plait_type *type) {
    if (!plait_type_is_fixed(type) || plait_is_float(type->dtype) ||
        !plait_is_computable(type->dtype))
        return -1;
    int64_t span = 1;
    for (int32_t axis = 0; axis < type->rank; axis++) {
        plait_dim dim = type->dims[axis];
        if (dim < 0 || dim > PLAIT_MAX_CONTENTS || (span *= dim) > PLAIT_MAX_CONTENTS)
            return -1;
    }
    return (int32_t)span;
}

static plait_tensor contents_tensor(const plait_type *type, const plait_dim *contents) {
    return plait_tensor_make(PLAIT_I64, type->rank, type->dims, (void *)contents);
}

/* ---- Pointwise operators */

/* A size is taken to fit in 32 bits where the model casts it so. */
static plait_dim held_in(plait_dtype dtype, plait_dim dim) {
    if (!plait_dim_is_number(dim))
        return dtype == PLAIT_I64 || dtype == PLAIT_I32 ? dim : PLAIT_DIM_UNKNOWN;
    plait_wide number = {.i = dim};
    plait_wide_round(dtype, &number, 1);
    return plait_is_float(dtype) ? PLAIT_DIM_UNKNOWN : number.i;
}

/* Whether a < b. */
static plait_dim less(plait_graph *graph, plait_dim a, plait_dim b) {
    if (never_negative(graph, DIM(SUB, a, b)))
        return false;
    return never_negative(graph, DIM(SUB, DIM(SUB, b, a), 1)) ? true : PLAIT_DIM_UNKNOWN;
}

static plait_dim apply_to_symbols(plait_graph *graph, int32_t prim, plait_dim a, plait_dim b) {
    switch (prim) {
    case PLAIT_PRIM_ADD:
        return DIM(ADD, a, b);
    case PLAIT_PRIM_SUB:
        return DIM(SUB, a, b);
    case PLAIT_PRIM_MUL:
        return DIM(MUL, a, b);
    case PLAIT_PRIM_DIV: /* only for these is truncating rounding down, and b / b surely 1 */
        return never_negative(graph, a) && never_negative(graph, DIM(SUB, b, 1))
                   ? DIM(DIV, a, b)
                   : PLAIT_DIM_UNKNOWN;
    case PLAIT_PRIM_MIN:
        return DIM(MIN, a, b);
    case PLAIT_PRIM_MAX:
        return DIM(MAX, a, b);
    case PLAIT_PRIM_NEG:
        return DIM(SUB, 0, a);
    case PLAIT_PRIM_ABS:
        return never_negative(graph, a) ? a : PLAIT_DIM_UNKNOWN;
    case PLAIT_PRIM_LT:
        return less(graph, a, b);
    case PLAIT_PRIM_LE:
        return less(graph, a, DIM(ADD, b, 1));
    case PLAIT_PRIM_EQ:
        if (less(graph, a, b) == true || less(graph, b, a) == true)
            return false;
        return plait_dim_same(a, b) ? true : PLAIT_DIM_UNKNOWN;
    default:
        return PLAIT_DIM_UNKNOWN;
    }
}

/* Symbols never wrap round, so they must not meet a number that is meant to make them, as in a
 * hash. */
static bool invites_overflow(const plait_instr *instr, plait_dim operand) {
    int32_t bits = instr->dtype == PLAIT_I32 ? 31 : 63;
    bool adds = instr->prim == PLAIT_PRIM_ADD || instr->prim == PLAIT_PRIM_SUB;
    if (!plait_dim_is_number(operand) || (!adds && instr->prim != PLAIT_PRIM_MUL))
        return false;
    int64_t limit = INT64_C(1) << (adds ? bits - 1 : bits / 2);
    return operand > limit || operand < -limit;
}

static plait_dim input_element(const plait_shape *call, int32_t input, int32_t element) {
    const plait_type *out = call->outputs[0];
    plait_tensor own = contents_tensor(call->inputs[input], call->inputs[input]->contents);
    plait_tensor spread = plait_broadcast(&own, out->rank, out->dims);
    plait_wide dim;
    plait_wide_read(&dim, &spread, element, 1);
    return dim.i;
}

static plait_dim interpret(const plait_shape *call, const plait_instr *instrs, int32_t position,
                           const plait_dim *earlier, int32_t element) {
    const plait_instr *instr = &instrs[position];
    plait_dim a = instr->args[0] < 0 ? 0 : earlier[instr->args[0]];
    plait_dim b = instr->args[1] < 0 ? 0 : earlier[instr->args[1]];
    if (instr->prim == PLAIT_PRIM_INPUT)
        return input_element(call, (int32_t)instr->bits, element);
    if (instr->prim == PLAIT_PRIM_CONST)
        return plait_load_int(instr->dtype, &instr->bits, 0);
    if (instr->prim == PLAIT_PRIM_CAST)
        return a;
    if (instr->prim == PLAIT_PRIM_SELECT)
        return plait_dim_is_number(a) ? earlier[instr->args[a ? 1 : 2]] : PLAIT_DIM_UNKNOWN;
    if (!plait_dim_is_number(a) || !plait_dim_is_number(b))
        return invites_overflow(instr, a) || invites_overflow(instr, b)
                   ? PLAIT_DIM_UNKNOWN
                   : apply_to_symbols(call->graph, instr->prim, a, b);
    plait_wide number = {.i = a};
    plait_wide_apply(instr->prim, instrs[instr->args[0]].dtype, &number, &number,
                     &(plait_wide){.i = b}, 1);
    return plait_dim_is_number(number.i) ? number.i : PLAIT_DIM_UNKNOWN;
}

static bool all_carry_contents(const plait_shape *call) {
    for (int32_t i = 0; i < call->n_inputs; i++)
        if (call->inputs[i] && (call->inputs[i]->n_contents < 0 ||
                                call->inputs[i]->dtype != plait_input_type(call->node, i)->dtype))
            return false;
    return true;
}

void compute_contents(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    int32_t count = contents_room(out);
    if (count < 0 || !all_carry_contents(call))
        return;
    plait_instr instrs[PLAIT_EXPR_CAPACITY(MOST_OPERANDS)];
    plait_expr expr = {.size = sizeof expr, .capacity = PLAIT_COUNT(instrs), .instrs = instrs};
    if (host->node_op(call->node)->expr(call->node, &expr) != PLAIT_OK)
        return;
    plait_dim results[PLAIT_COUNT(instrs)] = {0};
    for (int32_t element = 0; element < count; element++) {
        for (int32_t i = 0; i < expr.count; i++)
            results[i] = held_in(instrs[i].dtype, interpret(call, instrs, i, results, element));
        out->contents[element] = held_in(out->dtype, results[expr.count - 1]);
    }
    out->n_contents = count;
}

/* ---- Operators that move elements */

static bool all_numbers(const plait_type *type) {
    for (int32_t i = 0; i < type->n_contents; i++)
        if (!plait_dim_is_number(type->contents[i]))
            return false;
    return type->n_contents >= 0;
}

static bool can_move(const plait_shape *call, int32_t n_moved) {
    bool any_known = false;
    for (int32_t i = 0; i < call->n_inputs; i++) {
        const plait_type *input = call->inputs[i];
        if (input && (contents_room(input) < 0 || (i >= n_moved && !all_numbers(input))))
            return false;
        any_known |= input && i < n_moved && input->n_contents >= 0;
    }
    for (int32_t i = 0; i < call->n_outputs; i++)
        if (contents_room(call->outputs[i]) < 0)
            return false;
    return any_known && call->n_inputs <= MOST_OPERANDS && call->n_outputs <= MOST_OPERANDS;
}

void move_contents(const plait_shape *call, int32_t n_moved) {
    if (!can_move(call, n_moved))
        return;
    plait_dim unknown[PLAIT_MAX_CONTENTS];
    for (int32_t i = 0; i < PLAIT_MAX_CONTENTS; i++)
        unknown[i] = PLAIT_DIM_UNKNOWN;
    plait_tensor from[MOST_OPERANDS], to[MOST_OPERANDS];
    const plait_tensor *inputs[MOST_OPERANDS] = {0};
    plait_tensor *outputs[MOST_OPERANDS];
    for (int32_t i = 0; i < call->n_inputs; i++) {
        const plait_type *input = call->inputs[i];
        if (input) {
            from[i] = contents_tensor(input, input->n_contents < 0 ? unknown : input->contents);
            inputs[i] = &from[i];
        }
    }
    for (int32_t i = 0; i < call->n_outputs; i++) {
        to[i] = contents_tensor(call->outputs[i], call->outputs[i]->contents);
        outputs[i] = &to[i];
    }
    plait_run run = {.size = sizeof run,
                     .node = call->node,
                     .n_inputs = call->n_inputs,
                     .n_outputs = call->n_outputs,
                     .inputs = inputs,
                     .outputs = outputs};
    /* A bad index is an error only once the node runs: it may lie in a branch that never does. */
    if (plait_plain_run(&run) == PLAIT_OK)
        for (int32_t i = 0; i < call->n_outputs; i++)
            call->outputs[i]->n_contents = contents_room(call->outputs[i]);
}
