/* The table of machine code, and the thread that rebuilds hot entries.
 *
 * That thread exists only while there is something to rebuild. No run waits for it: it holds a
 * reference to its entry, and publishes the new code by swapping one pointer. The first tier's code
 * stays loaded beside it, since a run may be in the middle of it. */
#include "plugins/fuser_cpu/code.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "plugins/fuser_cpu/compilers.h"
#include "sdk/base/map.h"
#include "sdk/loop/emit.h"

enum {
    BUCKETS = 1024,
    MOST_IDLE = 64, /* entries that no kernel uses, kept for the next model */
    HOT = 30000000, /* about ten milliseconds of work */
    LOWEST_PRIORITY = 19
};

struct shared_code {
    _Atomic(plait_stage_code *const *) stages;
    atomic_bool may_rebuild;
    _Atomic int64_t heat;

    plait_arena arena;
    char *text; /* the compiler's name, the calls and the vectors, each ending with a NUL */
    size_t length;
    const char *calls, *vectors;
    uint64_t hash;
    module quick, tuned;

    /* Under the lock. */
    int32_t references;
    cc_settings settings;
    shared_code *next_in_bucket, *next_hot;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t rebuilt;
    shared_code *buckets[BUCKETS];
    shared_code *idle[MOST_IDLE]; /* a ring, whose entries each hold a reference */
    int32_t oldest_idle;
    shared_code *hot; /* those that wait for the thread, which each hold one too */
    bool has_thread;
    int32_t n_rebuilding;
} table = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

/* ---- Entries */

static void destroy(shared_code *code) {
    tcc_unload(&code->quick);
    cc_unload(&code->tuned);
    free(code->text);
    plait_arena arena = code->arena;
    plait_arena_free(&arena);
}

static plait_status write_text(shared_code *code, const plait_program *program,
                               const char *compiler) {
    FILE *out = open_memstream(&code->text, &code->length);
    if (!out)
        return PLAIT_FAIL("out of memory");
    fprintf(out, "%s%c", compiler, '\0');
    plait_emit_calls(out, program);
    fputc('\0', out);
    code->may_rebuild = plait_emit_vectors(out, program) && strcmp(compiler, "auto") == 0;
    PLAIT_TRY(close_text(out));
    code->calls = strchr(code->text, '\0') + 1;
    code->vectors = strchr(code->calls, '\0') + 1;
    code->hash = plait_hash(code->text, code->length, 0);
    return PLAIT_OK;
}

/* It is not yet compiled, nor in the table. */
static shared_code *create(const plait_program *program, const char *compiler) {
    plait_arena arena = {0};
    shared_code *code = PLAIT_NEW(&arena, shared_code, 1);
    if (!code)
        return NULL;
    int32_t n_stages = program->n_stages;
    code->quick = (module){PLAIT_NEW(&arena, plait_stage_code *, n_stages), n_stages};
    code->tuned = (module){PLAIT_NEW(&arena, plait_stage_code *, n_stages), n_stages};
    code->arena = arena;
    code->references = 1;
    if (code->quick.stages && code->tuned.stages && write_text(code, program, compiler) == PLAIT_OK)
        return code;
    destroy(code);
    return NULL;
}

/* Under the lock. */
static shared_code *find_equal(const shared_code *wanted) {
    shared_code *code = table.buckets[wanted->hash % BUCKETS];
    while (code && (code->length != wanted->length || code->hash != wanted->hash ||
                    memcmp(code->text, wanted->text, code->length) != 0))
        code = code->next_in_bucket;
    return code;
}

/* Under the lock. Gives the entry if that was its last reference, for the caller to destroy. */
static shared_code *unreference(shared_code *code) {
    if (!code || --code->references > 0)
        return NULL;
    shared_code **link = &table.buckets[code->hash % BUCKETS];
    while (*link != code)
        link = &(*link)->next_in_bucket;
    *link = code->next_in_bucket;
    return code;
}

/* The last kernel's reference passes to the ring, and pushes the oldest out of it. */
void code_release(shared_code *code) {
    if (!code)
        return;
    pthread_mutex_lock(&table.lock);
    if (code->references == 1) {
        code->heat = 0;
        shared_code *oldest = table.idle[table.oldest_idle];
        table.idle[table.oldest_idle] = code;
        table.oldest_idle = (table.oldest_idle + 1) % MOST_IDLE;
        code = oldest;
    }
    shared_code *unused = unreference(code);
    pthread_mutex_unlock(&table.lock);
    if (unused)
        destroy(unused);
}

plait_stage_code *const *code_stages(const shared_code *code) {
    return atomic_load_explicit(&code->stages, memory_order_acquire);
}

const char *code_source(const shared_code *code) {
    return code->vectors;
}

/* ---- Fork. The child has no thread, so it starts one when it next finds something hot. */

static void before_fork(void) {
    pthread_mutex_lock(&table.lock);
    cc_before_fork();
}

static void after_fork_in_parent(void) {
    cc_after_fork(false);
    pthread_mutex_unlock(&table.lock);
}

static void after_fork_in_child(void) {
    cc_after_fork(true);
    table.has_thread = false;
    table.n_rebuilding = 0;
    pthread_cond_init(&table.rebuilt, NULL);
    pthread_mutex_unlock(&table.lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* ---- Compiling */

static plait_status compile_now(shared_code *code) {
    if (strcmp(code->text, "cc") == 0) {
        PLAIT_SCOPED_ARENA(arena);
        cc_settings settings;
        PLAIT_TRY(cc_read_settings(&arena, &settings));
        code->stages = code->tuned.stages;
        return cc_load(&settings, code->vectors, &code->tuned);
    }
    code->stages = code->quick.stages;
    pthread_mutex_lock(&table.lock);
    plait_status status = tcc_load(code->calls, &code->quick);
    pthread_mutex_unlock(&table.lock);
    return status;
}

/* Two threads that miss at once both compile, and both entries work. */
plait_status code_acquire(const plait_program *program, const char *compiler, shared_code **code) {
    shared_code *wanted = create(program, compiler);
    if (!wanted)
        return PLAIT_FAILED;
    pthread_mutex_lock(&table.lock);
    *code = find_equal(wanted);
    if (*code)
        (*code)->references++;
    pthread_mutex_unlock(&table.lock);
    if (*code || compile_now(wanted) != PLAIT_OK) {
        destroy(wanted);
        return *code ? PLAIT_OK : PLAIT_FAILED;
    }
    pthread_mutex_lock(&table.lock);
    wanted->next_in_bucket = table.buckets[wanted->hash % BUCKETS];
    *code = table.buckets[wanted->hash % BUCKETS] = wanted;
    pthread_mutex_unlock(&table.lock);
    return PLAIT_OK;
}

/* ---- Rebuilding. If that fails, as it does without a compiler, the first tier's code stays. */

/* Under the lock. */
static void make_hot(shared_code *code) {
    if (!atomic_exchange(&code->may_rebuild, false) ||
        cc_read_settings(&code->arena, &code->settings) != PLAIT_OK)
        return;
    code->references++;
    code->next_hot = table.hot;
    table.hot = code;
}

/* Under the lock, which it gives up while it compiles. It leaves no entry waiting. */
static void rebuild_all(void) {
    while (table.hot) {
        shared_code *code = table.hot;
        table.hot = code->next_hot;
        table.n_rebuilding++;
        pthread_mutex_unlock(&table.lock);
        if (cc_load(&code->settings, code->vectors, &code->tuned) == PLAIT_OK)
            atomic_store_explicit(&code->stages, code->tuned.stages, memory_order_release);
        code_release(code);
        pthread_mutex_lock(&table.lock);
        table.n_rebuilding--;
        pthread_cond_broadcast(&table.rebuilt);
    }
}

/* On Linux a priority belongs to a thread, and the compiler inherits it. */
static void *rebuild_hot(void *unused) {
    setpriority(PRIO_PROCESS, gettid(), LOWEST_PRIORITY);
    cc_enter_background();
    pthread_mutex_lock(&table.lock);
    rebuild_all();
    table.has_thread = false;
    pthread_mutex_unlock(&table.lock);
    return NULL;
}

/* The program's signals are not for this thread. */
static bool start_thread(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool is_started = pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
                      pthread_create(&thread, &attributes, rebuild_hot, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return is_started;
}

/* A run does not wait for the lock: if it is taken, a later run asks again. */
void code_add_heat(shared_code *code, int64_t cost) {
    if (!atomic_load_explicit(&code->may_rebuild, memory_order_relaxed) ||
        atomic_fetch_add_explicit(&code->heat, cost, memory_order_relaxed) < HOT ||
        pthread_mutex_trylock(&table.lock) != 0)
        return;
    make_hot(code);
    table.has_thread = table.has_thread || (table.hot && start_thread());
    pthread_mutex_unlock(&table.lock);
}

void code_settle(void) {
    pthread_mutex_lock(&table.lock);
    for (int32_t i = 0; i < BUCKETS; i++)
        for (shared_code *code = table.buckets[i]; code; code = code->next_in_bucket)
            if (code->heat > 0)
                make_hot(code);
    rebuild_all();
    while (table.n_rebuilding > 0)
        pthread_cond_wait(&table.rebuilt, &table.lock);
    pthread_mutex_unlock(&table.lock);
}
