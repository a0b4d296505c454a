/* What the commands that take a model share: loading it, and gathering its inputs. */
#ifndef PLAIT_CLI_JOB_H
#define PLAIT_CLI_JOB_H

#include "cli/command.h"

struct job {
    plait_model *model;
    double load_seconds;
    const plait_tensor *const *inputs; /* set by job_gather_inputs */
};

/* For plait_config.on_event. */
bool print_warning(void *user, const plait_event *event);
/* Adds the setting that makes an input of each initializer that --input or --shape names. */
plait_status override_initializers(arguments *args);
/* With --wrt, its `edit` leaves the model its first output, followed by the gradients. */
plait_config config_from(const arguments *args);
const char *pipeline_name(const arguments *args);
/* `config` is that of config_from, changed at will. The caller frees the model. */
plait_status job_load(job *work, const arguments *args, const plait_config *config);
/* From --input and --shape. The rest are random, if the model fixes their sizes. */
plait_status job_gather_inputs(job *work, const arguments *args);

#endif
