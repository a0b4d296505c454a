/* A loop, made ready to run on blocks of rows and columns.
 *
 * It is cut into stages, since nothing that needs a fold can start until the fold has seen its
 * whole row. Stages over whole rows alternate with stages over the rows' own values, where a
 * block's rows take the place of columns. A loop without folds is one stage.
 *
 * Each stage is held twice: as instructions, for a compiler to vectorise, and as calls of tile
 * routines. Neither holds a constant, so equal loops with other numbers can share their code. */
#ifndef PLAIT_SDK_PROGRAM_H
#define PLAIT_SDK_PROGRAM_H

#include "sdk/loop/routines.h"

/* A stage gets at most so many columns at a time, so that its temporaries stay in the L1 cache.
 * Only a fold along a long row gets more: see PLAIT_FOLDING_BLOCK. */
enum { PLAIT_TILE = 1024 };

/* Memory that stages read and write. */
typedef struct plait_place {
    enum {
        PLAIT_PLACE_OPERAND, /* the loop's operands come first, in their order */
        PLAIT_PLACE_CONSTANT,
        PLAIT_PLACE_LENGTH,
        PLAIT_PLACE_KEPT /* what one stage leaves for later ones */
    } kind;
    plait_dtype dtype;
    int32_t bytes; /* of an element */
    bool per_row;
    uint64_t bits; /* of a constant */
} plait_place;

/* A stage's use of a place. Its columns lie next to each other, unless there is only a single one.
 */
typedef struct plait_slot {
    int32_t place;
    bool single, written;
    int32_t fold; /* the primitive that writes it, if that is a fold; else 0 */
} plait_slot;

/* `out` and `in` number a stage's slots and then its temporaries; -1 is none. */
typedef struct plait_tile_call {
    plait_routine *routine;
    int32_t out, in[3];
} plait_tile_call;

typedef struct plait_stage {
    bool of_row_values;
    PLAIT_ARRAY(plait_slot) slots;
    /* INPUT, STORE and the folds name a slot in `bits`. Results are stored after every INPUT. */
    PLAIT_ARRAY(plait_instr) instrs;
    PLAIT_ARRAY(plait_tile_call) calls;
    int32_t n_temporaries;
    int32_t temporary_bytes; /* of each */
    int32_t cost;            /* roughly, the cycles for each vector */
} plait_stage;

typedef struct plait_program {
    PLAIT_ARRAY(plait_place) places;
    int32_t n_operands;
    plait_stage *stages;
    int32_t n_stages;
    bool folds;
    /* Each lane of a vector works on a row of its own, which suits rows that are interleaved in
     * memory, or very short. All stages then see blocks transposed, and a fold is a running total
     * that the caller starts. */
    bool across;
    int32_t cost; /* of the stages over whole rows */
} plait_program;

/* Declines a primitive that has no routine for its dtypes. The program lives in the arena. */
plait_status plait_program_build(plait_arena *arena, const plait_loop *loop, bool across,
                                 plait_program *program);

/* The step of that which fills in a stage's calls and temporaries. */
plait_status plait_choose_calls(plait_arena *arena, const plait_program *program,
                                plait_stage *stage);

#endif
