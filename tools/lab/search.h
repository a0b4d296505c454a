/* Searching for a faster pipeline, by climbing: each move that wins a short race against the best
 * so far, and then a longer one, is kept. */
#ifndef PLAIT_TOOLS_LAB_SEARCH_H
#define PLAIT_TOOLS_LAB_SEARCH_H

#include "tools/lab/moves.h"
#include "tools/lab/race.h"

typedef enum {
    PLAIT_MOVE_KEPT,
    PLAIT_MOVE_NO_FASTER,
    PLAIT_MOVE_CHANGES_RESULTS,
    PLAIT_MOVE_FAILS
} plait_move_outcome;

typedef struct plait_tried_move {
    const char *change;
    plait_move_outcome outcome;
    const char *why; /* in words */
    double second;   /* of the search, at which it ended */
    double speedup;  /* over the best before it; 0 if it was not timed */
} plait_tried_move;

typedef struct plait_search plait_search;

/* The caller fills in the first group, zeroes the rest, and calls plait_search_free. */
struct plait_search {
    const plait_workload *work;
    plait_config config; /* with the pipeline to start from */
    double seconds;
    double tolerance; /* as for a race */
    void (*on_trial)(const plait_search *search, const plait_tried_move *trial);

    plait_arena arena;
    plait_ingredients known;
    plait_recipe best; /* the start's, unless `is_better` */
    PLAIT_ARRAY(plait_tried_move) trials;
    plait_race final; /* a fresh comparison of the start with the best that was found */
    plait_side sides[2];
    bool is_better;
};

plait_status plait_search_run(plait_search *search);
void plait_search_free(plait_search *search);

#endif
