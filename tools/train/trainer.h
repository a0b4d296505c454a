/* The inside of a trainer. Its model holds the weights, and all that it runs is derived
 * from that. */
#ifndef PLAIT_TOOLS_TRAIN_TRAINER_H
#define PLAIT_TOOLS_TRAIN_TRAINER_H

#include <plait/ext/ranks.h>

#include "sdk/base/map.h"
#include "tools/tensor_file.h"
#include "tools/train/loss.h"

typedef enum plait_program {
    PLAIT_PROGRAM_STEP,     /* a batch to its loss, and the update */
    PLAIT_PROGRAM_BACKWARD, /* a batch to its loss, and the gradients */
    PLAIT_PROGRAM_UPDATE,   /* by the gradients */
    PLAIT_PROGRAM_EVALUATE, /* a batch to its loss, and for cross-entropy its accuracy */
    PLAIT_PROGRAM_COUNT
} plait_program;

/* The inputs that a program has after the model's own. An update has only the first two. */
enum {
    PLAIT_FEED_RATE,
    PLAIT_FEED_STEP_NUMBER, /* from 1 */
    PLAIT_FEED_ADDS,        /* whether there are earlier gradients to add to */
    PLAIT_FEED_SHARE,       /* this rank's part of the rows that all ranks are running */
    PLAIT_FEED_FACTORS,     /* see plait_build_loss */
    PLAIT_FEED_TARGET,      /* absent for PLAIT_OUTPUT_IS_LOSS */
    PLAIT_FEED_COUNT
};

struct plait_trainer {
    plait_arena arena;
    plait_training how; /* without its texts */
    plait_model *model;
    uint64_t model_hash; /* of its files; 0 until a checkpoint needs it */
    int32_t output;
    int64_t fixed_rows;    /* the batch size that the model demands, or 0 */
    plait_dtype precision; /* of the optimiser's numbers */
    /* Shapes without data: all the model's parameters, and those of them that are trained. */
    plait_named_tensors parameters, weights;
    plait_map tracked; /* the running means of the batch norms that train */

    plait_loss loss;
    bool has_seen_batch;
    /* Models that never run, whose outputs are the optimiser's state, weight by weight, and the
     * weights' gradients. The programs share these parameters. */
    plait_model *state, *gradients;
    plait_model *programs[PLAIT_PROGRAM_COUNT];

    int64_t steps;  /* taken */
    int64_t passes; /* backward, since the last of those */
    const plait_ranks *ranks;
    int32_t rank, n_ranks;
};

/* ---- programs.c */

plait_status plait_trainer_make_state(plait_trainer *trainer);
/* Derived when it is first asked for. All but the update need a batch to have been seen. */
plait_model *plait_trainer_program(plait_trainer *trainer, plait_program which);

/* ---- steps.c */

/* Runs the model on the first batch that it is shown, and fits the loss to what comes out. */
plait_status plait_trainer_see_batch(plait_trainer *trainer, const plait_batch *batch);
/* Over all ranks, in place. */
plait_status plait_trainer_sum(const plait_trainer *trainer, double *numbers, int64_t count);

/* ---- files.c */

/* What a checkpoint holds for whoever drives the trainer. */
typedef struct plait_bookmark {
    const char *setup;    /* words "KEY=VALUE", which a run that resumes must have too */
    plait_tensor numbers; /* a float64 vector */
} plait_bookmark;

/* Refuses to keep a weight that is not finite. */
plait_status plait_write_checkpoint(plait_trainer *trainer, const char *path,
                                    const plait_bookmark *bookmark);
/* Sets the bookmark's numbers, which live in the arena. A failure changes nothing. */
plait_status plait_read_checkpoint(plait_trainer *trainer, const char *path, plait_arena *arena,
                                   plait_bookmark *bookmark);

#endif
