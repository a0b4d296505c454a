/* Sharing a plain kernel's work among threads, a line at a time, and stopping one that is long. */
#ifndef PLAIT_SDK_TASKS_H
#define PLAIT_SDK_TASKS_H

#include <stdatomic.h>

#include "sdk/base/plugin.h"
#include "sdk/op/wide.h"

typedef void (*line_fn)(const void *job, int64_t line, plait_wide *scratch);

/* Calls fn for each line, on all threads. `cost` is about how many elements one call touches. */
plait_status for_each_line(int64_t count, int64_t cost, int64_t scratch_elements, line_fn fn,
                           const void *job);

/* ---- Kernels whose work outgrows their tensors */

/* One thread's count of that work, in multiply-adds or the like. Start with {run}. */
typedef struct meter {
    const plait_run *run;
    int64_t unasked;               /* since it last asked whether the run is cancelled */
    const atomic_bool *has_failed; /* whether another thread has been told so; may be NULL */
} meter;

/* Constant folding counts on this, to tell from the asking how much has been done. */
enum { WORK_PER_ASK = 1 << 16 };

/* Asks once for each WORK_PER_ASK on the meter, and at least once. */
plait_status ask_to_go_on(meter *m);

/* Fails once the run is cancelled. It is cheap enough for any loop but the innermost. */
static inline plait_status spend(meter *m, int64_t work) {
    return (m->unasked += work) < WORK_PER_ASK ? PLAIT_OK : ask_to_go_on(m);
}

/* The host's parallel_for with the run as its argument, which fails once that is cancelled. */
plait_status for_each_task(const plait_run *run, int64_t count, plait_task_fn fn);

/* It fails only where `spend` does. */
typedef plait_status (*costly_line_fn)(const void *job, int64_t line, plait_wide *scratch,
                                       meter *m);

plait_status for_each_costly_line(const plait_run *run, int64_t count, int64_t cost,
                                  int64_t scratch_elements, costly_line_fn fn, const void *job);

#endif
