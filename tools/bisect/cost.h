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
    bool is_blamed;         /* a second race has confirmed that it costs time */
} plait_omission;

typedef struct plait_cost_search {
    plait_arena *arena;
    plait_workload work;
    plait_config config;
    double seconds, tolerance;                        /* as for a race */
    void (*progress)(const plait_omission *omission); /* may be NULL */

    /* Found. */
    PLAIT_ARRAY(plait_omission) omissions; /* those that are blamed first, and then the costliest */
} plait_cost_search;

plait_status plait_find_cost(plait_cost_search *search);

#endif
