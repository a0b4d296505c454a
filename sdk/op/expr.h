/* Writing a pointwise operator's expression, and asking a node for its own.
 *
 *     static plait_status softsign(const plait_node *node, plait_expr *expr) {
 *         plait_term x = plait_term_input(node, expr, 0);
 *         plait_term one = plait_term_number(x, 1);
 *         return plait_term_result(node, PLAIT_TERM(DIV, x, PLAIT_TERM(ADD, one, PLAIT_TERM(ABS,
 * x))));
 *     }
 */
#ifndef PLAIT_SDK_EXPR_H
#define PLAIT_SDK_EXPR_H

#include "sdk/base/arena.h"
#include "sdk/base/graph.h"

/* Fills `expr` with the node's expression, which lives in the arena. Declines if the operator has
 * none or a dtype is unknown, and fails if what it wrote breaks the rules of plait/expr.h. */
plait_status plait_node_expr(plait_arena *arena, const plait_node *node, plait_expr *expr);

/* How many of `args` the primitive uses. */
int32_t plait_prim_arity(int32_t prim);

/* An instruction's result. Running out of room is reported once, by plait_term_result. */
typedef struct plait_term {
    plait_expr *expr;
    int32_t position;
    plait_dtype dtype;
} plait_term;

/* An input as it is, and one that is ready for arithmetic: a half float arrives as f32. */
plait_term plait_term_raw_input(const plait_node *node, plait_expr *expr, int32_t index);
plait_term plait_term_input(const plait_node *node, plait_expr *expr, int32_t index);
/* A constant of the dtype of `like`. */
plait_term plait_term_number(plait_term like, double number);
plait_term plait_term_cast(plait_term term, plait_dtype dtype);

/* PLAIT_TERM(EXP, x), PLAIT_TERM(ADD, x, y), PLAIT_TERM(SELECT, condition, x, y). */
#define PLAIT_TERM(prim, ...) plait_term_apply(PLAIT_PRIM_##prim, (plait_term[3]){__VA_ARGS__})
plait_term plait_term_apply(int32_t prim, const plait_term *operands);

/* Ends the expression with this term, cast to the dtype of the node's output. */
plait_status plait_term_result(const plait_node *node, plait_term term);

#endif
