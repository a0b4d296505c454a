/* A runner: one thread's use of a plan, with today's sizes, its arenas and its prepared kernels.
 *
 * Each stage of a run is sized (sizing.c) and placed in memory (placement.c), if anything that it
 * depends on has changed since the last run, and then executed (execute.c). */
#ifndef KERNEL_RUNNER_H
#define KERNEL_RUNNER_H

#include "kernel/base/fork.h"
#include "kernel/base/threads.h"
#include "kernel/plan/plan.h"

typedef struct runner runner;

typedef struct {
    plait_tensor tensor;
    int64_t changed;     /* the last run in which its layout, or the data that sizes read, did */
    int64_t version;     /* of a parameter */
    int64_t repacked;    /* the last run in which that changed, under some kernel's packed copy */
    block own;           /* if it is early, or is sized by its kernel */
    int64_t view_offset; /* in elements, if it is a view */

    /* Where placement put it, if it is neither a view nor has memory of its own. */
    int32_t output; /* in the buffer of this output of the graph; or NONE, and then */
    size_t offset;  /* in its stage's arena */
    size_t room;    /* that it has there */
    bool is_part;   /* or instead of either, view_offset into the whole that it is joined to */
} live_slot;

typedef struct kept_piece kept_piece;

/* What kernels have asked to keep. */
typedef struct {
    kept_piece *first, *last;
    size_t bytes;
} heap;

typedef struct nested_runner {
    runner *runner;
    plait_tensor **results; /* of the last call, which may be the inputs of the next */
    plait_tensor **fresh;   /* room for those of the next */

    int64_t called_in; /* the last run of the outer runner that did; the rest is about that run */
    int64_t n_calls;
    size_t sweep_bytes; /* how much may be kept before the next sweep */
    struct nested_runner *next_called;
} nested_runner;

typedef struct {
    plait_run run; /* first: a callback finds the step from it */
    runner *runner;
    const step *step;
    int32_t *reads; /* for each input, its slot or its twin */
    const plait_tensor **inputs;
    int32_t *requests;
    bool is_idle;    /* all its outputs are empty */
    bool is_skipped; /* it is an addition that an earlier step has done */
    bool is_started;
    uint64_t random_stream; /* its node's, kept here so that a run need not touch the graph */
    int64_t n_tasks;
    int64_t flops;
    size_t scratch_bytes; /* the shared part */
    size_t scratch_offset, scratch_room;
    int64_t sized;     /* the last run in which it was */
    uint64_t outline;  /* when it was placed: see growth.c */
    block own_scratch; /* if it is early */
    nested_runner *nested;
} live_step;

typedef enum { JOB_COPY, JOB_KERNEL, JOB_WAIT } job_kind;

typedef struct {
    job_kind kind;
    int32_t step;
    int32_t input;            /* that a copy makes the twin of */
    bool continues, overlaps; /* as in plait_job */
    bool is_recordable;
    void *recording; /* of this job and the recordable ones that continue it */
    double start, seconds;
} job;

/* Three slots. Placement has relied on the view filling the owner's buffer: to write the successor
 * over it, or, if that is NONE, to compute an output of the graph in place. */
typedef struct {
    int32_t view, owner, successor;
} filling;

typedef struct {
    job *jobs;
    task_batch *batches; /* room for one for each step */
    int32_t n_jobs;
    int64_t placed;     /* the run in which it, or a stage before it, last was */
    block *arenas;      /* by device */
    size_t arena_bytes; /* that today's sizes need, on all devices */
    bool has_room;      /* it was placed for sizes that grow */
    filling *fillings;
    int32_t n_fillings;
} live_stage;

typedef struct {
    bool is_direct; /* it is computed in its buffer */
    int32_t device; /* of that buffer */
    void *data;     /* that buffer, in this run */
    void *allocated;
    block turns[2]; /* a nested graph allocates nothing, but writes each of these in turn */
} live_output;

struct runner {
    plait_arena arena;
    const plait_plan *plan;
    live_slot *slots;
    live_step *steps;
    live_stage *stages;
    live_output *outputs;
    void **streams; /* by device */
    int32_t threads;
    runner *next_idle;
    runner *outer; /* the one whose step runs this nested graph, or NULL */

    /* This run. */
    const plait_call *call;
    heap kept;
    nested_runner *called; /* a list of those that have been */
    int64_t serial;        /* counts runs */
    int64_t last_change;   /* the last run in which any slot changed */
    int64_t last_repack;
    uint64_t seed;
    bool is_sized;   /* the last run ended well, so what it sized still holds */
    bool is_growing; /* no input has shrunk since then, or grown by more than one along an axis */
    bool is_timing;  /* each job's seconds are measured */
    bool has_outputs_on_devices;
    bool is_updating; /* a parameter may have been written, so it is too late to cancel */
    double start;
    _Atomic bool task_failed;
    char *saved_error; /* the first, while it crosses threads or the run cleans up */
};

static inline bool output_is_placed(const live_step *s, int32_t output) {
    return !s->step->sizes_itself && s->requests[output] != PLAIT_SKIP;
}

static inline block *output_turn(const runner *r, int32_t output) {
    return &r->outputs[output].turns[r->serial % PLAIT_COUNT(r->outputs->turns)];
}

static inline bool job_is_tasks(const runner *r, const job *j) {
    return j->kind == JOB_KERNEL && r->steps[j->step].n_tasks > 0;
}

/* ---- runner.c */

runner *runner_create(const plait_plan *plan, int32_t threads);
void runner_destroy(runner *r);
/* The inputs are sound and of the graph's dtypes and ranks. */
plait_status runner_run(runner *r, const plait_call *call);
void runner_mark_changed(runner *r, live_slot *s);
bool runner_is_cancelled(const runner *r);
/* Whether this thread is in a task of a run in which another has failed. */
bool fellow_task_failed(void);
/* Before anything that may write a parameter. */
plait_status runner_begin_updates(runner *r);

/* ---- nested.c */

plait_status nested_init(runner *r, nested_runner *nested, const plait_plan *plan);
/* The callbacks of plait_run. */
plait_status step_call_graph(const plait_run *run, const plait_graph *graph,
                             const plait_tensor *const *inputs, const plait_tensor **results);
void *step_keep(const plait_run *run, size_t bytes);
/* Takes over what the nested runners have kept. The outermost runner then frees it all. */
void kept_end_run(runner *r);

/* ---- outputs.c, in the order of a run */

void outputs_begin(runner *r);
plait_status outputs_find_direct_buffers(runner *r, stage range);
plait_status outputs_copy(runner *r);
void outputs_end(runner *r, bool succeeded);

/* ---- sizing.c */

/* PLAIT_UNCHANGED if the last run's placement still holds. */
plait_status size_stage(runner *r, int32_t index);
plait_status size_step(live_step *s);
void step_read_slot(live_step *s, int32_t input, int32_t index);

/* ---- additions.c */

/* In place of size_step, for a step whose addition is planned. PLAIT_DECLINED if a request to add
 * still stands that no longer holds: the whole stage must then be sized afresh. */
plait_status size_addition(live_step *s);
/* Before a step is sized for new inputs: each request to add is made anew, if it still holds. */
void withdraw_additions(live_step *s);
/* Whether the step counts on a request that was withdrawn. Its inputs need not have changed. */
bool addition_is_withdrawn(const live_step *s);

/* ---- shapes.c */

/* Today's types of a node's inputs and outputs, and of all values if it is a group. */
typedef struct {
    rule_call rule;
    const plait_type **body_types; /* by index */
    int64_t flops;                 /* counted only in a run that is timed */
} sized_node;

plait_status size_node(const live_step *s, plait_arena *arena, sized_node *sized);

/* ---- placement.c */

plait_status place_stage(runner *r, int32_t index);
/* From the first element to past the last, for strides that are not negative. */
size_t tensor_extent(const plait_tensor *tensor);
size_t step_scratch_bytes(const live_step *s);

/* ---- growth.c */

bool grows_slowly(const plait_tensor *before, const plait_tensor *now);
/* For a stage that has been sized anew: whether it can stay where it was last placed. */
bool placement_holds(const runner *r, int32_t index);

/* ---- segments.c */

/* `owners` has, for each slot, the one in whose buffer of this stage it lies, or NONE. */
plait_status cut_segments(runner *r, live_stage *g, const int32_t *owners);

/* ---- execute.c */

void drop_recordings(const runner *r, live_stage *g);
plait_status execute_stage(runner *r, int32_t index);
/* Runs an early step at once, in memory of its own. */
plait_status execute_early(live_step *s);
/* Names the step in the error that is set. */
plait_status step_failed(const live_step *s);

/* ---- report.c */

/* Of the run that has just ended. */
plait_report *runner_report(const runner *r);

#endif
