/* Running a program's stages on one block of rows and columns. A stage wants columns side by side,
 * so an operand that lies otherwise goes through a buffer. */
#ifndef PLAIT_SDK_BLOCK_H
#define PLAIT_SDK_BLOCK_H

#include "sdk/loop/program.h"

/* What a stage sees of a slot. */
typedef struct plait_slot_rows {
    char *data;
    int64_t step; /* in bytes */
} plait_slot_rows;

/* A stage as machine code: see emit.h. It may change `slots`. */
typedef void plait_stage_code(int64_t rows, int64_t columns, plait_slot_rows *slots,
                              char *temporaries, const plait_tile_call *calls);

/* A place, as one thread sees it. */
typedef struct plait_binding {
    plait_area area; /* at the block's first element */
    int32_t request; /* of a result */
    char *buffer;
    /* What the buffer holds of an operand that is read. */
    const char *buffered;
    int64_t buffered_rows, buffered_columns;
} plait_binding;

typedef struct plait_work {
    const plait_program *program;
    plait_stage_code *const *code; /* for each stage; or NULL, to make the calls from here */
    plait_binding *bindings;       /* for each place. The caller sets the operands' areas */
    plait_slot_rows *slots;
    char *temporaries;
    float length;
} plait_work;

/* The most elements in a block of a program with folds, and as a rule the most rows. No block has
 * more rows than PLAIT_TILE, and without folds none has more elements. */
enum { PLAIT_FOLDING_BLOCK = 4 * PLAIT_TILE, PLAIT_FOLDING_ROWS = 256 };

/* For a program with folds, `rows` is the most in a block, and `length` that of a whole row. The
 * bytes are a multiple of 64, as is the address of `scratch`. */
size_t plait_work_bytes(const plait_program *program, int64_t rows, int64_t length);
/* The operands that are read must not change until the work is done. */
void plait_work_start(plait_work *work, const plait_program *program, int64_t rows, int64_t length,
                      void *scratch);

static inline bool plait_is_transposed(int64_t row_stride, int64_t column_stride) {
    return row_stride == 1 && (column_stride > 1 || column_stride < -1);
}

/* Cuts `rows` and `columns` down to a block of a program without folds. */
void plait_choose_block(bool has_transposed_operand, int64_t *rows, int64_t *columns);

void plait_run_stage(plait_work *work, int32_t stage, int64_t rows, int64_t columns);

#endif
