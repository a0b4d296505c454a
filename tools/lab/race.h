/* Comparing sides for results and for speed.
 *
 * In a round each side takes one turn, in random order, so that a machine's drift falls on all
 * alike. A heat is the rounds between one start of the sides and the next: see interval.h. */
#ifndef PLAIT_TOOLS_LAB_RACE_H
#define PLAIT_TOOLS_LAB_RACE_H

#include "tools/lab/side.h"

enum { PLAIT_MOST_SIDES = 26 };

typedef struct plait_race {
    const plait_workload *work;
    plait_side *sides; /* at least two, none started yet; each is compared with the first */
    int32_t count;
    /* Of timing. It ends sooner once every interval is tight, and never before three rounds. */
    double seconds;
    double patience;  /* how long a side may be silent; 0 for ever */
    double tolerance; /* the relative difference that changes results; 0 for the model's usual */

    /* For a search. With `wanted`, results are compared with those, and a side that changes them
     * ends the race untimed. */
    const plait_named_tensors *wanted;
} plait_race;

/* Leaves its findings in the sides, which are stopped. */
plait_status plait_race_run(const plait_race *race);
bool plait_race_changed_results(const plait_race *race, int32_t side);
int32_t plait_race_threads(const plait_race *race);

/* For a page. It measures the peak, unless that is done. */
plait_status plait_race_profile(const plait_race *race, plait_peak *peak);

/* `model`, `inputs` and `sides`. Each side after the first has a ratio, a verdict, and the steps
 * that only it has and that only the first has. */
json_t *plait_race_json(const plait_race *race, const char *inputs);

#endif
