/* What plait train says: before it starts, as it goes, and to a program at the end. */
#ifndef PLAIT_CLI_PROGRESS_H
#define PLAIT_CLI_PROGRESS_H

#include "tools/json.h"
#include "tools/train/course.h"

typedef struct progress {
    bool prints;    /* the plan and each epoch, on the standard output */
    bool has_gauge; /* a line on the standard error that is written over */
    int32_t epochs_shown;
    int64_t first_step;
    double start_time, epoch_time, gauge_time;
} progress;

progress progress_start(const plait_course *course, bool prints, bool has_gauge);
/* After each step. */
void progress_show(progress *shown, const plait_course *course);

json_t *course_json(const plait_course *course);

#endif
