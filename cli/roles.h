/* A command does not write over a file that has another role in it. Any path may be NULL. */
#ifndef PLAIT_CLI_ROLES_H
#define PLAIT_CLI_ROLES_H

#include "cli/command.h"

/* `role` is that of `other`, as in "the model". Neither file need exist yet. */
plait_status check_apart(const char *written, const char *other, const char *role);
/* Against the inputs, the pipeline and the model; once that is loaded, its external data too. */
plait_status check_unread(const char *written, const arguments *args, const plait_model *model);
/* For --output and --report. A model may replace a model, and a pipeline a pipeline. */
plait_status check_roles(const arguments *args, const plait_model *model);

#endif
