/* Finding the pass or provider that makes a model slower: each is left out in turn, and the rest
 * is raced against the whole. Halving would not do, since sound passes change the time too. */
#ifndef PLAIT_TOOLS_BISECT_COST_H
#define PLAIT_TOOLS_BISECT_COST_H

#include "tools/bisect/bisect.h"
#include "tools/lab/race.h"

typedef struct plait_omission {
    plait_suspect left_out;
    plait_config config;
    const char *refusal;    /* why it cannot be left out, or NULL */
    plait_interval slowing; /* the time with it, over that without */
} plait_omission;

typedef struct plait_cost_search {
    plait_arena *arena;
    plait_workload work;
    plait_config config;
    double seconds, tolerance;                        /* as for a race */
    void (*progress)(const plait_omission *omission); /* may be NULL */

    /* Found. */
    PLAIT_ARRAY(plait_omission) omissions; /* the costliest first */
    const plait_omission *culprit;         /* NULL unless a second race has confirmed it */
} plait_cost_search;

plait_status plait_find_cost(plait_cost_search *search);

#endif
