/* What a model shares with those derived from it, and how a thread takes its turn at that. */
#include "kernel/model/model.h"

#define FREE_PARAMETERS PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

household *household_create(const plait_config *config) {
    if (config->threads < 0 || config->threads > PLAIT_MAX_THREADS) {
        plait_set_error("threads is %d, but must be from 1 to %d", config->threads,
                        PLAIT_MAX_THREADS);
        return NULL;
    }
    household *home = memory_allocate(sizeof *home);
    if (!home)
        return NULL;
    *home = (household){.threads = config->threads ? config->threads : threads_available(),
                        .parameter_lock = FREE_PARAMETERS,
                        .generation = fork_generation(),
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    module_init(&home->module);
    home->module.pipeline = &home->pipeline;
    home->module.on_event = config->on_event;
    home->module.user = config->user;
    return home;
}

plait_status household_open(household *home, const plait_config *config) {
    HOLD_FORK;
    WORK_FOR(home);
    PLAIT_TRY(pipeline_open(&home->pipeline, config));
    int64_t cap = home->pipeline.memory_megabytes;
    return cap == 0 || (home->budget = budget_create(cap)) ? PLAIT_OK : PLAIT_FAILED;
}

void household_destroy(household *home) {
    HOLD_FORK;
    pipeline_close(&home->pipeline);
    module_release(&home->module);
    budget_release(home->budget);
    plait_free(home->bytes);
    plait_free(home);
}

guest household_enter(const household *home) {
    return (guest){manners_adopt(home->budget), threads_use(home->threads)};
}

void household_leave(const guest *own) {
    threads_use(own->threads);
    manners_restore(&own->manners);
}

void household_lock(household *home) {
    fork_hold();
    pthread_mutex_lock(&home->lock);
}

void household_unlock(household *home) {
    pthread_mutex_unlock(&home->lock);
    fork_allow();
}

/* Runs that were under way at a fork never end in the child. None had written a parameter. */
static void forget_parents_runs(household *home) {
    household_lock(home);
    if (home->generation != fork_generation())
        home->parameter_lock = (pthread_rwlock_t)FREE_PARAMETERS;
    home->generation = fork_generation();
    household_unlock(home);
}

void parameters_lock(household *home, bool to_write) {
    if (home->generation != fork_generation())
        forget_parents_runs(home);
    (to_write ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&home->parameter_lock);
}

void parameters_unlock(household *home) {
    pthread_rwlock_unlock(&home->parameter_lock);
}
