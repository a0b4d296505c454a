#include "sdk/op/tasks.h"

enum { TASK_COST = 1 << 14, CACHE_LINE = 64 / sizeof(plait_wide) };

#define CANCELLED "the run was cancelled"

plait_status ask_to_go_on(meter *m) {
    do {
        if ((m->has_failed && *m->has_failed) || (m->run->cancelled && m->run->cancelled(m->run)))
            return PLAIT_FAIL(CANCELLED);
        m->unasked = PLAIT_MAX(m->unasked - WORK_PER_ASK, 0);
    } while (m->unasked >= WORK_PER_ASK);
    return PLAIT_OK;
}

typedef struct {
    const plait_run *run;
    plait_task_fn fn;
    atomic_bool has_failed;
} wanted_tasks;

static void run_if_wanted(void *arg, int64_t index, int32_t worker) {
    wanted_tasks *tasks = arg;
    if (ask_to_go_on(&(meter){tasks->run, .has_failed = &tasks->has_failed}) == PLAIT_OK)
        tasks->fn((void *)tasks->run, index, worker);
    else
        tasks->has_failed = true;
}

plait_status for_each_task(const plait_run *run, int64_t count, plait_task_fn fn) {
    wanted_tasks tasks = {run, fn};
    host->parallel_for(count, run_if_wanted, &tasks);
    return tasks.has_failed ? PLAIT_FAIL(CANCELLED) : PLAIT_OK;
}

/* It has one of the two functions. */
typedef struct {
    line_fn fn;
    costly_line_fn costly_fn;
    const plait_run *run;
    const void *job;
    int64_t count, per_task, per_worker;
    plait_wide *scratch;
    _Atomic int64_t unasked; /* what tasks leave on their meters, for the next to take over */
    atomic_bool has_failed;
} line_tasks;

static void run_costly_lines(line_tasks *tasks, int64_t first, int64_t end, plait_wide *scratch) {
    meter m = {tasks->run, atomic_exchange(&tasks->unasked, 0), &tasks->has_failed};
    for (int64_t line = first; line < end && !tasks->has_failed; line++)
        if (tasks->costly_fn(tasks->job, line, scratch, &m) != PLAIT_OK)
            tasks->has_failed = true;
    tasks->unasked += m.unasked;
}

static void run_lines(void *arg, int64_t index, int32_t worker) {
    line_tasks *tasks = arg;
    plait_wide *scratch = tasks->scratch ? tasks->scratch + worker * tasks->per_worker : NULL;
    int64_t first = index * tasks->per_task, end = PLAIT_MIN(tasks->count, first + tasks->per_task);
    if (tasks->costly_fn)
        run_costly_lines(tasks, first, end, scratch);
    else
        for (int64_t line = first; line < end; line++)
            tasks->fn(tasks->job, line, scratch);
}

/* Even a task that is skipped takes a moment, so there must not be billions. */
static plait_status share_out(line_tasks *tasks, int64_t cost, int64_t scratch_elements) {
    enum { MOST_TASKS = 1 << 16 };
    tasks->per_task = PLAIT_MAX(plait_ceil_div(TASK_COST, PLAIT_MAX(cost, 1)),
                                plait_ceil_div(tasks->count, MOST_TASKS));
    tasks->per_worker = plait_round_up(scratch_elements, CACHE_LINE);
    size_t bytes = tasks->per_worker * sizeof(plait_wide) * host->thread_count();
    if (bytes > 0 && !(tasks->scratch = host->allocate(bytes)))
        return PLAIT_FAILED;
    host->parallel_for(plait_ceil_div(tasks->count, tasks->per_task), run_lines, tasks);
    host->free(tasks->scratch);
    return tasks->has_failed ? PLAIT_FAIL(CANCELLED) : PLAIT_OK;
}

plait_status for_each_line(int64_t count, int64_t cost, int64_t scratch_elements, line_fn fn,
                           const void *job) {
    return share_out(&(line_tasks){.fn = fn, .job = job, .count = count}, cost, scratch_elements);
}

plait_status for_each_costly_line(const plait_run *run, int64_t count, int64_t cost,
                                  int64_t scratch_elements, costly_line_fn fn, const void *job) {
    line_tasks tasks = {.costly_fn = fn, .run = run, .job = job, .count = count};
    return share_out(&tasks, cost, scratch_elements);
}
