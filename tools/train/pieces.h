/* A batch is run whole if it can be. Otherwise it is cut into pieces, of the model's fixed size or
 * one for each rank. A piece that lacks rows is filled with repeated ones, whose factor is 0. */
#ifndef PLAIT_TOOLS_TRAIN_PIECES_H
#define PLAIT_TOOLS_TRAIN_PIECES_H

#include "tools/train/trainer.h"

/* A batch's inputs and then its target, if it has one. */
typedef struct {
    plait_trainer *trainer;
    plait_batch batch;
    plait_arena arena;
    const plait_tensor **tensors;
    int32_t n_inputs, n_tensors;
    int64_t rows, piece_rows;
    int64_t rounds; /* in each, every rank runs one piece */
} plait_cutting;

static inline void plait_free_cutting(plait_cutting *cut) {
    plait_arena_free(&cut->arena);
}

#define PLAIT_SCOPED_CUTTING(name)                                                                 \
    __attribute__((cleanup(plait_free_cutting))) plait_cutting name = {0}

typedef struct {
    int64_t rows;                /* that count */
    const plait_tensor **inputs; /* the model's, with room for a program's further ones */
    const plait_tensor *target;
} plait_piece;

/* Checks the batch, and counts its pieces. */
plait_status plait_start_cutting(plait_cutting *cut, plait_trainer *trainer,
                                 const plait_batch *batch);
/* It lasts as long as the cutting. */
plait_status plait_cut_piece(plait_cutting *cut, int64_t index, plait_piece *p);

#endif
