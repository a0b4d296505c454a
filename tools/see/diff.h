/* How two graphs' texts differ. */
#ifndef PLAIT_TOOLS_SEE_DIFF_H
#define PLAIT_TOOLS_SEE_DIFF_H

#include "tools/text.h"

/* The hunks of a unified diff, or "" if the texts are the same. NULL on failure. */
char *plait_diff(plait_arena *arena, const char *before, const char *after);

#endif
