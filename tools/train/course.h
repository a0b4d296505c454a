/* A whole run of training: epochs of shuffled batches, with validation and checkpoints. All that it
 * does follows from its seed and the number of steps taken, so it can resume anywhere. */
#ifndef PLAIT_TOOLS_TRAIN_COURSE_H
#define PLAIT_TOOLS_TRAIN_COURSE_H

#include "tools/train/dataset.h"

typedef enum plait_schedule {
    PLAIT_SCHEDULE_CONSTANT,
    PLAIT_SCHEDULE_LINEAR, /* falls to 0 by the end */
    PLAIT_SCHEDULE_COSINE
} plait_schedule;

typedef struct plait_course_plan {
    const char *data;
    plait_named_tensors more_data; /* arrays that the file lacks */
    const char *validation_data;   /* or NULL, and then perhaps: */
    double held_out;               /* the fraction of `data` that is kept for validation */
    int64_t epochs;
    int64_t batch; /* rows for each rank; 0 for the default */
    bool keeps_order;
    plait_schedule schedule;
    int64_t warmup_steps;
    const char *checkpoint;   /* written after each epoch, and every few minutes */
    int64_t checkpoint_steps; /* and, if this is not 0, after that many steps */
    bool resumes;
} plait_course_plan;

/* NaN stands for what was not measured. */
typedef struct plait_epoch {
    double loss, validation_loss, validation_accuracy;
} plait_epoch;

typedef struct plait_course {
    plait_course_plan plan;
    plait_trainer *trainer;
    plait_arena arena;
    plait_dataset data, validation; /* the latter's count is 0 if there is none */
    int64_t batch;                  /* rows in a step, over all ranks */
    int64_t steps_in_epoch, steps;  /* the latter in all epochs */

    PLAIT_ARRAY(plait_epoch) epochs; /* that are done */
    double loss_sum, term_count;     /* in the epoch under way */
    int64_t checkpointed;            /* the steps that the last checkpoint holds, or 0 */

    plait_text setup;
    plait_tray tray, validation_tray;
    int64_t *order;
    double peak_rate, checkpoint_time;
} plait_course;

/* Reads and checks the data, and resumes if the plan says so. The caller frees the course, also
 * after a failure. */
plait_status plait_course_start(plait_course *course, plait_trainer *trainer,
                                const plait_course_plan *plan);
/* Takes one step, and what is due after it. A loss that is not finite is a failure. If `*stops` is
 * true on any rank, it becomes so on all, and a checkpoint is written. */
plait_status plait_course_advance(plait_course *course, bool *stops);
void plait_course_free(plait_course *course);

#endif
