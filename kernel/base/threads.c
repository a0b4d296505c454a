/* Each worker owns an equal share of a batch, so that it tends to meet the data that it wrote in
 * the last one, and then takes what is left of the others' shares.
 *
 * Tasks are numbered on from one batch to the next. So the cursors never need a reset, and a wave
 * begins when the count of finished tasks reaches its first number: nobody waits for a worker that
 * the system has put to sleep between tasks. */
#include "kernel/base/threads.h"

#include <omp.h>
#include <sched.h>
#include <stdatomic.h>

#include "kernel/base/manners.h"
#include "kernel/base/quota.h"

enum { SPINS_BEFORE_YIELDING = 4096 };

typedef struct {
    _Alignas(64) _Atomic int64_t value;
} counter;

typedef struct {
    const task_batch *batches;
    int32_t n_batches;
    budget *budget;
    counter finished;
    counter cursors[PLAIT_MAX_THREADS];
} region;

int32_t threads_available(void) {
    int64_t quota = cpu_quota();
    int32_t processors = PLAIT_MIN(omp_get_num_procs(), PLAIT_MAX_THREADS);
    return (int32_t)PLAIT_MIN(processors, quota);
}

int32_t threads_use(int32_t count) {
    int32_t before = omp_get_max_threads();
    omp_set_num_threads(count);
    return before;
}

int32_t threads_count(void) {
    return omp_in_parallel() ? 1 : PLAIT_MIN(omp_get_max_threads(), PLAIT_MAX_THREADS);
}

static void wait_until(counter *finished, int64_t count) {
    for (int spins = 0; atomic_load_explicit(&finished->value, memory_order_acquire) < count;) {
        if (spins == SPINS_BEFORE_YIELDING) {
            sched_yield();
            continue;
        }
        spins++;
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

/* The next task from `begin` up to `end`, or -1. */
static int64_t take(counter *cursor, int64_t begin, int64_t end) {
    int64_t seen = atomic_load_explicit(&cursor->value, memory_order_relaxed);
    for (int64_t next; (next = PLAIT_MAX(seen, begin)) < end;)
        if (atomic_compare_exchange_weak(&cursor->value, &seen, next + 1))
            return next;
    return -1;
}

/* Returns how many tasks it ran. A lone task is left to worker 0, where its inputs likely are,
 * unless it is `shared`: no cursor may pass a task that has not been taken. */
static int64_t work_on(region *r, const task_batch *batch, int64_t first, bool shared) {
    int32_t worker = omp_get_thread_num();
    int32_t team = omp_get_num_threads();
    int64_t done = 0;
    for (int32_t turn = 0; turn < (shared ? team : 1); turn++) {
        int32_t owner = (worker + turn) % team;
        int64_t begin = first + plait_ceil_div(batch->count * owner, team);
        int64_t end = first + plait_ceil_div(batch->count * (owner + 1), team);
        for (int64_t task; (task = take(&r->cursors[owner], begin, end)) >= 0; done++)
            batch->fn(batch->arg, task - first, worker);
    }
    return done;
}

/* A wave is a batch with those that overlap it. */
static void work(region *r) {
    PLAIT_MANNERS(r->budget); /* the program may use the same pool */
    const task_batch *batch = r->batches;
    const task_batch *end = batch + r->n_batches;
    for (int64_t first = 0; batch < end;) {
        const task_batch *wave_end = batch;
        bool shared = false;
        do
            shared |= wave_end++->count > 1;
        while (wave_end < end && wave_end->overlaps);
        wait_until(&r->finished, first);
        int64_t done = 0;
        for (; batch < wave_end; first += batch++->count)
            done += work_on(r, batch, first, shared);
        if (done)
            atomic_fetch_add_explicit(&r->finished.value, done, memory_order_release);
    }
}

__attribute__((noinline)) static void open_region(const task_batch *batches, int32_t n_batches,
                                                  int32_t threads) {
    region r;
    r.batches = batches;
    r.n_batches = n_batches;
    r.budget = budget_in_use();
    atomic_init(&r.finished.value, 0);
    for (int32_t worker = 0; worker < threads; worker++)
        atomic_init(&r.cursors[worker].value, 0);
#pragma omp parallel num_threads(threads)
    work(&r);
}

void threads_run(const task_batch *batches, int32_t n_batches) {
    bool worth_it = false;
    for (int32_t b = 0; b < n_batches && !worth_it; b++)
        worth_it = batches[b].count > 1;
    if (worth_it && threads_count() > 1) {
        open_region(batches, n_batches, threads_count());
        return;
    }
    for (int32_t b = 0; b < n_batches; b++)
        for (int64_t index = 0; index < batches[b].count; index++)
            batches[b].fn(batches[b].arg, index, 0);
}

void threads_for(int64_t count, plait_task_fn fn, void *arg) {
    threads_run(&(task_batch){count, fn, arg, false}, 1);
}
