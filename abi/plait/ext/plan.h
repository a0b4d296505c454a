/* What a plan pass sees: the steps, after each node has found its kernel. The host offers this. */
#ifndef PLAIT_EXT_PLAN_H
#define PLAIT_EXT_PLAN_H

#include "../kernel.h"

#define PLAIT_EXT_PLAN "plait.plan/1"

/* Memory that is needed from job `first` to job `last`, both included. */
typedef struct plait_buffer {
    uint32_t size;
    int32_t first, last;
    /* An earlier buffer of the same size whose last job is this one's first, and whose place this
     * one may take; or -1. */
    int32_t overwrites;
    size_t bytes;  /* a multiple of 64 */
    size_t offset; /* the placer's answer, a multiple of 64 */
} plait_buffer;

/* Lays out buffers, which come in the order of `first`, in one arena. Called whenever sizes change,
 * from any thread. */
typedef plait_status (*plait_place_fn)(const void *arg, plait_buffer *const *buffers,
                                       int32_t count);

typedef struct plait_plan_api {
    uint32_t size;
    int32_t (*step_count)(const plait_plan *plan);
    const plait_claim *(*step_claim)(const plait_plan *plan, int32_t step);
    /* Neighbours of one segment run as one job of the executor. Each step starts in its own. */
    void (*step_set_segment)(plait_plan *plan, int32_t step, int32_t segment);
    /* For a step whose kernel joins its inputs along `axis`: where the host can, it has an input
     * computed straight into its place in the output. With all in place, the step does not run. */
    void (*step_join_in_place)(plait_plan *plan, int32_t step, int32_t axis);
    /* Without a placer no two buffers share memory. `arg` must last as long as the graph. */
    void (*set_placer)(plait_plan *plan, plait_place_fn place, const void *arg);
} plait_plan_api;

#endif
