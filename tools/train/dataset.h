/* Examples to train or validate on: an array for each of a model's inputs, and a target. */
#ifndef PLAIT_TOOLS_TRAIN_DATASET_H
#define PLAIT_TOOLS_TRAIN_DATASET_H

#include "tools/train/trainer.h"

/* All of it lives in the arena that it was read into. */
typedef struct plait_dataset {
    const char *path;
    int32_t n_inputs, n_arrays;
    const plait_tensor **arrays; /* the inputs, and then the target if the loss has one */
    int64_t count;
    int64_t *rows;  /* which of the arrays' rows the examples are */
    int64_t *terms; /* by the arrays' rows: how many terms each adds to the loss's mean */
} plait_dataset;

/* From a .npz file and `more`, which may be NULL. Refuses arrays that the model would not take, or
 * that differ in their rows. */
plait_status plait_dataset_read(plait_dataset *data, plait_arena *arena, const char *path,
                                const plait_named_tensors *more, const plait_trainer *trainer);
/* Refuses a target that does not go with the model's output, in any row, and sets `terms`. The
 * model runs on the first `batch_rows` examples. */
plait_status plait_dataset_check(plait_dataset *data, plait_trainer *trainer, int64_t batch_rows);
/* Moves that fraction of the examples, chosen by the seed, to `held`. The rest keep their order. */
plait_status plait_dataset_hold_out(plait_dataset *data, double fraction, uint64_t seed,
                                    plait_dataset *held);
/* Of all its arrays, as they lie. */
uint64_t plait_dataset_hash(const plait_dataset *data);

void plait_shuffle(int64_t *rows, int64_t count, uint64_t seed);

/* Room for batches of a data set. */
typedef struct plait_tray {
    const plait_dataset *data;
    plait_tensor *tensors;
    const plait_tensor **pointers;
} plait_tray;

plait_status plait_tray_make(plait_tray *tray, plait_arena *arena, const plait_dataset *data,
                             int64_t most_rows);
/* These rows of the arrays. The batch lasts until the tray is filled again. */
plait_batch plait_tray_fill(const plait_tray *tray, const int64_t *rows, int64_t count);

#endif
