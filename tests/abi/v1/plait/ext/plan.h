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

/* From `begin` up to but without `end`. Two spans overlap if the memory that they stand for may. */
typedef struct plait_span {
    uint64_t begin, end;
} plait_span;

enum {
    PLAIT_JOB_TASKS = 1, /* the executor spreads its tasks, so it can share a parallel region */
    PLAIT_JOB_ASYNC = 2  /* it starts an asynchronous kernel */
};

/* Something that executes, with today's sizes: a kernel, or a copy that the host makes for one.
 * Views, and steps that turned out to have nothing to do, are not jobs. */
typedef struct plait_job {
    uint32_t size;
    uint32_t flags;
    int32_t phase, device;
    int32_t n_reads, n_writes;
    const plait_span *reads, *writes; /* scratch is written; what no job writes may be left out */

    /* The answers, false on entry. */
    bool continues; /* it is of the same segment as the job before it */
    bool overlaps;  /* and may start while the jobs since the last that did not are still running */
} plait_job;

/* Cuts jobs into segments. Called whenever sizes change, from any thread. */
typedef plait_status (*plait_segment_fn)(const void *arg, plait_job *const *jobs, int32_t count);

typedef struct plait_plan_api {
    uint32_t size;
    int32_t (*step_count)(const plait_plan *plan);
    const plait_claim *(*step_claim)(const plait_plan *plan, int32_t step);
    /* For a step that only adds its two inputs: where the host can, it asks the kernel that
     * computes the later one to add into the earlier one instead, and the step does not run. */
    void (*step_add_in_place)(plait_plan *plan, int32_t step);
    /* For a step whose kernel joins its inputs along `axis`: where the host can, it has an input
     * computed straight into its place in the output. With all in place, the step does not run. */
    void (*step_join_in_place)(plait_plan *plan, int32_t step, int32_t axis);
    /* Without a placer no two buffers share memory. `arg` must last as long as the graph. */
    void (*set_placer)(plait_plan *plan, plait_place_fn place, const void *arg);
    /* Without a segmenter each job is a segment. `arg` must last as long as the graph. */
    void (*set_segmenter)(plait_plan *plan, plait_segment_fn segment, const void *arg);
} plait_plan_api;

#endif
