/* One side of a comparison: a model under one pipeline, in a process of its own. So two sides share
 * no plugin, thread or cache, and one that crashes can be reported. The process is stopped except
 * during its turns, since its idle threads would spin against the other side's. */
#ifndef PLAIT_TOOLS_LAB_SIDE_H
#define PLAIT_TOOLS_LAB_SIDE_H

#include "tools/child.h"
#include "tools/difference.h"
#include "tools/json.h"
#include "tools/lab/interval.h"
#include "tools/peak.h"

/* What all the sides run. `gather` is called in each one's process. */
typedef struct plait_workload {
    const char *model;
    plait_status (*gather)(const void *arg, plait_model *model, const plait_tensor *const **inputs);
    const void *arg;
} plait_workload;

/* The caller fills in the first three, zeroes the rest, and calls plait_side_free. */
typedef struct plait_side {
    const char *name;
    plait_config config;
    const char *cache; /* its own folder for compiled kernels, within the user's; or NULL */

    /* Found when it first starts. */
    plait_arena arena;
    plait_named_tensors outputs;
    json_t *facts; /* its plan, passes and threads; and its profile, once that is taken */
    double tolerance;
    bool has_gradients;
    double compile_seconds; /* from the file to the first answer, less one run; the least seen */
    double run_seconds;

    /* Found by a race. The last two compare it with the first side. */
    PLAIT_ARRAY(double) samples; /* seconds, one for each round */
    plait_interval speedup;
    plait_difference difference;

    plait_child child;
} plait_side;

/* Each of these fails, naming the side, if it is silent for `patience` seconds. */

/* Returns once the model has run and its background compilation is over. */
plait_status plait_side_start(plait_side *side, const plait_workload *work, double patience);
/* Warms its caches, runs for a few milliseconds or else once, and gives the median time. */
plait_status plait_side_take_turn(plait_side *side, double patience, double *seconds);
/* Of one that is not started. */
plait_status plait_side_profile(plait_side *side, const plait_workload *work, plait_peak peak);

void plait_side_stop(plait_side *side);
void plait_side_free(plait_side *side);

#endif
