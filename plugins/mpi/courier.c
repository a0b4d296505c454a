#include "plugins/mpi/courier.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugins/mpi/transport.h"
#include "sdk/base/copy.h"

/* MPI starts once in a process, so all models share this. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    reduction *first, *last;
    plait_text failure; /* once set, it is the outcome of all that follows */

    const transport *mpi;
    pthread_t thread;
    pid_t process;
    int32_t rank, count;
} courier = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .count = 1};

/* The first job opens MPI, and the last closes it. */
static reduction opening, leaving;

/* ---- On the courier's thread */

/* Half floats travel as floats. */
static plait_dtype travels_as(plait_dtype dtype) {
    return dtype == PLAIT_F64 ? PLAIT_F64 : PLAIT_F32;
}

static int64_t count_elements(const plait_tensor *const *inputs, int32_t count) {
    int64_t total = 0;
    for (int32_t i = 0; i < count; i++)
        total += plait_tensor_count(inputs[i]);
    return total;
}

size_t packed_bytes(const plait_tensor *const *inputs, int32_t count) {
    plait_dtype dtype = travels_as(inputs[0]->dtype);
    bool lies_ready = count == 1 && dtype == inputs[0]->dtype;
    return lies_ready ? 0 : count_elements(inputs, count) * plait_dtype_bytes(dtype);
}

static void convert(plait_dtype to_dtype, void *to, plait_dtype from_dtype, const void *from,
                    int64_t count) {
    if (to_dtype == from_dtype && count > 0)
        memcpy(to, from, count * plait_dtype_bytes(to_dtype));
    for (int64_t i = 0; to_dtype != from_dtype && i < count; i++)
        plait_store_double(to_dtype, to, i, plait_load_double(from_dtype, from, i));
}

static const char *sum_job(const reduction *job) {
    plait_dtype own = job->inputs[0]->dtype, sent = travels_as(own);
    int64_t total = count_elements(job->inputs, job->count);
    if (packed_bytes(job->inputs, job->count) == 0)
        return courier.mpi->sum(job->inputs[0]->data, job->outputs[0]->data, total,
                                sent == PLAIT_F64);
    char *at = job->packed;
    for (int32_t i = 0; i < job->count; i++) {
        convert(sent, at, own, job->inputs[i]->data, plait_tensor_count(job->inputs[i]));
        at += plait_tensor_count(job->inputs[i]) * plait_dtype_bytes(sent);
    }
    const char *error = courier.mpi->sum(job->packed, job->packed, total, sent == PLAIT_F64);
    at = job->packed;
    for (int32_t i = 0; i < job->count; i++) {
        convert(own, job->outputs[i]->data, sent, at, plait_tensor_count(job->outputs[i]));
        at += plait_tensor_count(job->outputs[i]) * plait_dtype_bytes(sent);
    }
    return error;
}

/* Before each job the ranks say what they are about to do. So when one has gone, or gone another
 * way, all learn of it at once, and none is left waiting. */
static plait_text agree_on(const reduction *job) {
    enum { LEAVER, TAG, ELEMENTS, DTYPE, TERMS };
    int64_t said[2 * TERMS] = {[LEAVER] = job == &leaving ? courier.rank : -1};
    if (job != &leaving) {
        said[TAG] = job->tag;
        said[ELEMENTS] = count_elements(job->inputs, job->count);
        said[DTYPE] = job->inputs[0]->dtype;
    }
    for (int32_t term = 0; term < TERMS; term++)
        said[TERMS + term] = -said[term];
    plait_text failure = {""};
    const char *error = courier.mpi->largest(said, PLAIT_COUNT(said));
    bool differs = false;
    for (int32_t term = TAG; term < TERMS; term++)
        differs |= said[term] != -said[TERMS + term];
    if (error)
        plait_text_add(&failure, "MPI: %s", error);
    else if (said[LEAVER] >= 0)
        plait_text_add(&failure, "rank %d has exited", (int)said[LEAVER]);
    else if (differs)
        plait_text_add(&failure, "the ranks are not summing the same things: give them all the "
                                 "same model, data and options");
    return failure;
}

static plait_text carry_out(const reduction *job) {
    plait_text failure = job == &opening ? (plait_text){""} : agree_on(job);
    const char *error = job == &opening ? courier.mpi->open(&courier.rank, &courier.count)
                        : *failure.text ? NULL
                                        : sum_job(job);
    if (error)
        plait_text_add(&failure, "MPI: %s", error);
    return failure;
}

/* Only this thread writes the failure, so it may read it without the lock. */
static void *serve(void *unused) {
    bool is_open = false;
    for (reduction *job = NULL; job != &leaving;) {
        pthread_mutex_lock(&courier.lock);
        while (!(job = courier.first))
            pthread_cond_wait(&courier.changed, &courier.lock);
        courier.first = job->next;
        pthread_mutex_unlock(&courier.lock);

        plait_text failure = *courier.failure.text ? courier.failure : carry_out(job);
        is_open |= !*failure.text;

        pthread_mutex_lock(&courier.lock);
        courier.failure = failure;
        job->is_done = true;
        pthread_cond_broadcast(&courier.changed);
        pthread_mutex_unlock(&courier.lock);
    }
    if (is_open)
        courier.mpi->close();
    return NULL;
}

/* ---- On any other */

static void post(reduction *job) {
    job->next = NULL;
    job->is_done = false;
    pthread_mutex_lock(&courier.lock);
    *(courier.first ? &courier.last->next : &courier.first) = job;
    courier.last = job;
    pthread_cond_broadcast(&courier.changed);
    pthread_mutex_unlock(&courier.lock);
}

plait_status courier_wait(reduction *job) {
    pthread_mutex_lock(&courier.lock);
    while (!job->is_done)
        pthread_cond_wait(&courier.changed, &courier.lock);
    plait_status status = *courier.failure.text ? PLAIT_FAIL("%s", courier.failure.text) : PLAIT_OK;
    pthread_mutex_unlock(&courier.lock);
    return status;
}

static void leave(void) {
    if (getpid() != courier.process)
        return;
    post(&leaving);
    pthread_join(courier.thread, NULL);
}

/* The second is MPICH's launcher's, whose ranks would otherwise each train alone. */
static int64_t ranks_launched(void) {
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    count = count ? count : getenv("PMI_SIZE");
    return count ? strtoll(count, NULL, 10) : 1;
}

static plait_status open_transport(void) {
    Dl_info plugin;
    char path[PATH_MAX];
    if (!dladdr(&courier, &plugin))
        return PLAIT_FAIL("the mpi plugin cannot find its own file");
    snprintf(path, sizeof path, "%s.transport", plugin.dli_fname);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    courier.mpi = library ? dlsym(library, TRANSPORT_SYMBOL) : NULL;
    return courier.mpi ? PLAIT_OK
                       : PLAIT_FAIL("to run under mpirun, install Open MPI and build Plait with "
                                    "it: %s",
                                    dlerror());
}

static plait_status meet_others(void) {
    PLAIT_TRY(open_transport());
    int error = pthread_create(&courier.thread, NULL, serve, NULL);
    if (error)
        return PLAIT_FAIL("cannot start a thread for MPI: %s", strerror(error));
    courier.process = getpid();
    post(&opening);
    PLAIT_TRY(courier_wait(&opening));
    if (atexit(leave) != 0)
        return PLAIT_FAIL("cannot arrange to leave MPI at exit");
    if (courier.count != ranks_launched())
        return PLAIT_FAIL("this mpirun is not Open MPI's, so its ranks cannot meet");
    return PLAIT_OK;
}

static plait_text why_not_joined;

static void join_once(void) {
    if (ranks_launched() > 1 && meet_others() != PLAIT_OK)
        plait_text_add(&why_not_joined, "%s", host->last_error());
}

plait_status courier_join(int32_t *rank, int32_t *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_once);
    if (*why_not_joined.text)
        return PLAIT_FAIL("%s", why_not_joined.text);
    if (courier.count > 1 && getpid() != courier.process)
        return PLAIT_FAIL("a process that a rank has forked cannot use MPI");
    *rank = courier.rank;
    *count = courier.count;
    return PLAIT_OK;
}

plait_status courier_start(reduction *job) {
    int32_t count;
    PLAIT_TRY(courier_join(&(int32_t){0}, &count));
    if (count > 1) {
        post(job);
        return PLAIT_OK;
    }
    for (int32_t i = 0; i < job->count; i++)
        plait_copy(job->outputs[i], job->inputs[i]);
    job->is_done = true;
    return PLAIT_OK;
}
