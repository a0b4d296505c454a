/* The plugins that a pipeline names, as lists that a tool can change. None of them is opened. */
#ifndef PLAIT_TOOLS_LINEUP_H
#define PLAIT_TOOLS_LINEUP_H

#include <plait/plait.h>

#include "tools/text.h"

enum { PLAIT_LOAD, PLAIT_PASSES, PLAIT_KERNELS, PLAIT_LISTS };

typedef struct plait_lineup {
    plait_words lists[PLAIT_LISTS];
} plait_lineup;

/* The list's key in [pipeline]. */
const char *plait_list_key(int32_t list);

plait_status plait_read_lineup(plait_arena *arena, const plait_config *config,
                               plait_lineup *lineup);
/* Adds settings to the config, which give its pipeline this lineup. */
plait_status plait_apply_lineup(plait_arena *arena, const plait_lineup *lineup,
                                plait_config *config);

#endif
