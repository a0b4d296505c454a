#include "kernel/base/fork.h"

#include <omp.h>
#include <pthread.h>

#define OPEN_GATE PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

static pthread_rwlock_t gate = OPEN_GATE; /* fork is its only writer */
static int32_t generation;
static _Thread_local int32_t holds;
static _Thread_local int32_t handlers_run; /* they are registered many times, and act once */

void fork_hold(void) {
    if (holds++ == 0)
        pthread_rwlock_rdlock(&gate);
}

void fork_allow(void) {
    if (--holds == 0)
        pthread_rwlock_unlock(&gate);
}

int32_t fork_generation(void) {
    return generation;
}

/* A child that inherited OpenMP's pool would wait forever for threads that it does not have. And a
 * plugin that forks while the host calls it cannot wait for itself. */
static void before_fork(void) {
    if (handlers_run++ > 0)
        return;
    omp_pause_resource_all(omp_pause_hard);
    if (holds == 0)
        pthread_rwlock_wrlock(&gate);
}

static void in_parent(void) {
    if (--handlers_run == 0 && holds == 0)
        pthread_rwlock_unlock(&gate);
}

static void in_child(void) {
    if (--handlers_run > 0 || holds > 0)
        return;
    gate = (pthread_rwlock_t)OPEN_GATE;
    generation++;
}

__attribute__((constructor)) void fork_watch_first(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}
