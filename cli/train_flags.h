/* The flags of plait train. */
#ifndef PLAIT_CLI_TRAIN_FLAGS_H
#define PLAIT_CLI_TRAIN_FLAGS_H

#include "cli/command.h"
#include "tools/train/course.h"

typedef struct train_flags {
    plait_training how;
    plait_course_plan plan;
    plait_words frozen;
    bool has_weight_decay;
} train_flags;

extern const struct argp_option train_options[];
error_t parse_train_flag(int key, char *text, struct argp_state *state);

#endif
