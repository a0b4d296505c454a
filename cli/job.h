/* What the commands that take a model share: loading it, and gathering its inputs. */
#ifndef PLAIT_CLI_JOB_H
#define PLAIT_CLI_JOB_H

#include "cli/command.h"

struct job {
    plait_model *model;
    double load_seconds;
    const plait_tensor *const *inputs; /* set by job_gather_inputs */
};

plait_config config_from(const arguments *args);
plait_status job_load(job *work, const arguments *args);
/* From --input and --shape. The rest are random, if the model fixes their sizes. */
plait_status job_gather_inputs(job *work, const arguments *args);

#endif
