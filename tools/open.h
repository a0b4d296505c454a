/* Loading the model that a user names. */
#ifndef PLAIT_TOOLS_OPEN_H
#define PLAIT_TOOLS_OPEN_H

#include <plait/plait.h>

/* As plait_model_load, but a file whose name ends in .txt holds a graph as text. */
plait_model *plait_open_model(const char *path, const plait_config *config);

#endif
