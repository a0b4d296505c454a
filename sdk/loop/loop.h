/* The loop IR: what some nodes compute for one element of a domain, as one list of instructions.
 * It is lowered from the operators' own expressions, view rules and reductions, so it knows no
 * operator by name, and no size or stride. */
#ifndef PLAIT_SDK_LOOP_H
#define PLAIT_SDK_LOOP_H

#include "sdk/base/arena.h"

/* A loop has the primitives of expr.h, where INPUT reads operand number `bits`, and these. */
enum {
    PLAIT_LOOP_STORE = PLAIT_PRIM_ATANH + 1, /* writes a to operand number `bits` */
    PLAIT_LOOP_LENGTH,                       /* the number of elements in a row */

    /* One number from a whole row of them; half floats fold as f32. */
    PLAIT_LOOP_FOLD_ADD,
    PLAIT_LOOP_FOLD_MUL,
    PLAIT_LOOP_FOLD_MIN,
    PLAIT_LOOP_FOLD_MAX,

    /* Idioms: runs of primitives on floats that are done in one step, to the same bits. */
    PLAIT_LOOP_EXP_BELOW_MAX, /* EXP, where a is an element less the greatest of its row */
    PLAIT_LOOP_GELU,
    PLAIT_LOOP_GELU_DIVIDED,
    PLAIT_LOOP_GELU_TANH,
    PLAIT_LOOP_SILU,
    PLAIT_LOOP_HARD_SWISH,
    PLAIT_LOOP_LEAKY, /* a, times b if it is negative */

    PLAIT_LOOP_PRIMS
};

static inline bool plait_is_fold(int32_t prim) {
    return prim >= PLAIT_LOOP_FOLD_ADD && prim <= PLAIT_LOOP_FOLD_MAX;
}

/* The views that lie between a tensor and the domain, the one nearest to the tensor first. */
typedef struct plait_route {
    const plait_value *view; /* the output of a node with a view rule */
    const struct plait_route *next;
} plait_route;

typedef struct plait_operand {
    plait_value *value;
    const plait_route *route; /* NULL if it is read or written as it is */
    plait_dtype dtype;
    bool written;
    bool per_row; /* it is the same all along a row; without folds, all over the domain */
} plait_operand;

typedef struct plait_loop {
    PLAIT_ARRAY(plait_instr) instrs;
    PLAIT_ARRAY(plait_operand) operands; /* those read, then one for each result */
    int32_t n_read;
} plait_loop;

typedef struct plait_lowering {
    /* The nodes, in any order. Whatever else they read becomes an operand. */
    plait_node *const *nodes;
    int32_t n_nodes;
    /* Each has the domain's shape, or is per row. */
    plait_value *const *results;
    int32_t n_results;

    /* For nodes with reductions: the domain, and the axes that all of them fold, which make a row.
     * The caller sees to it that every value lines up with these. */
    const plait_type *domain;
    uint32_t axes;

    /* A reshape is its input: the caller has its own way to line the operands up. */
    bool ignores_reshapes;
    bool keeps_primitives; /* no run of them becomes an idiom */
} plait_lowering;

/* Constants of one element become instructions. Declines what is too large, or not made of
 * pointwise nodes, views, and reductions. The loop lives in the arena. */
plait_status plait_loop_lower(plait_arena *arena, const plait_lowering *lowering, plait_loop *loop);

/* Whether the node has an expression for its dtypes, and only dense tensors. */
bool plait_is_pointwise(const plait_node *node);
/* Whether it is a reduction that a loop can do, over at least one axis. */
bool plait_is_reduction(const plait_node *node, plait_reduction *reduction);
/* And one that folds as f32, which is all that a program (program.h) can do. */
bool plait_is_foldable(const plait_node *node, plait_reduction *reduction);

#endif
