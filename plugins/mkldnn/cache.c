#include "plugins/mkldnn/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "sdk/base/map.h"

typedef struct entry {
    dnn_solution solution; /* first, so that a release finds the rest */
    dnn_problem key;
    atomic_int holders; /* the cache is one */
} entry;

typedef struct slot {
    uint64_t hash;
    entry *entry;
} slot;

struct dnn_cache {
    pthread_mutex_t lock;
    dnnl_engine_t engine;
    int32_t count, capacity;
    slot slots[]; /* the last used first */
};

void dnn_cache_release(const dnn_solution *solution) {
    entry *self = (entry *)solution;
    if (!self || atomic_fetch_sub(&self->holders, 1) > 1)
        return;
    for (int32_t i = 0; i < DNN_REORDERS; i++)
        dnn_step_destroy(&self->solution.reorders[i]);
    dnn_step_destroy(&self->solution.main);
    host->free(self);
}

dnn_cache *dnn_cache_create(int32_t capacity) {
    dnn_cache *cache = host->allocate(sizeof *cache + capacity * sizeof(slot));
    if (cache)
        *cache = (dnn_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .capacity = capacity};
    return cache;
}

void dnn_cache_destroy(dnn_cache *cache) {
    for (int32_t i = 0; i < cache->count; i++)
        dnn_cache_release(&cache->slots[i].entry->solution);
    if (cache->engine)
        dnnl.engine_destroy(cache->engine);
    pthread_mutex_destroy(&cache->lock);
    host->free(cache);
}

bool dnn_cache_keeps(const dnn_cache *cache) {
    return cache->capacity > 0;
}

plait_status dnn_cache_engine(dnn_cache *cache, dnnl_engine_t *engine) {
    PLAIT_TRY(dnn_open_library());
    pthread_mutex_lock(&cache->lock);
    dnnl_status_t status =
        cache->engine ? dnnl_success : dnnl.engine_create(&cache->engine, dnnl_cpu, 0);
    *engine = cache->engine;
    pthread_mutex_unlock(&cache->lock);
    return dnn_status(status);
}

/* Weights stay as they were packed for the first sizes, if any fast code can read them so. */
static plait_status describe_main(dnnl_engine_t engine, const dnn_problem *problem,
                                  dnn_layout packed, dnn_step *step) {
    if (packed) {
        plait_status status = dnn_describe(engine, problem, packed, step);
        if (status == PLAIT_FAILED || (status == PLAIT_OK && !dnn_is_reference(step->description)))
            return status;
        dnn_step_destroy(step);
    }
    return dnn_describe(engine, problem, NULL, step);
}

/* An operand or the result of a convolution, and its tensor in the problem. */
typedef struct role {
    int argument;
    const plait_tensor *plain;
} role;

static role role_of(const dnn_problem *p, int32_t reorder) {
    const role forward[] = {{DNNL_ARG_SRC, &p->source},
                            {DNNL_ARG_WEIGHTS, &p->weights},
                            {DNNL_ARG_DST, &p->destination}};
    const role to_source[] = {{DNNL_ARG_DIFF_DST, &p->destination},
                              {DNNL_ARG_WEIGHTS, &p->weights},
                              {DNNL_ARG_DIFF_SRC, &p->source}};
    const role to_weights[] = {{DNNL_ARG_DIFF_DST, &p->destination},
                               {DNNL_ARG_SRC, &p->source},
                               {DNNL_ARG_DIFF_WEIGHTS, &p->weights}};
    const role *roles = p->direction == DNN_BACKWARD           ? to_source
                        : p->direction == DNN_BACKWARD_WEIGHTS ? to_weights
                                                               : forward;
    return roles[PLAIT_MIN(reorder, DNN_ADDEND)];
}

static plait_status describe_reorders(dnnl_engine_t engine, const dnn_problem *problem,
                                      dnn_layout packed, dnn_solution *solution) {
    for (int32_t i = 0; dnn_blocks_weights(problem) && i < DNN_REORDERS; i++) {
        role r = role_of(problem, i);
        if ((r.plain != &problem->weights && !problem->blocks_images) ||
            (i == DNN_ADDEND && !problem->post_ops.adds_destination))
            continue;
        dnn_layout own = dnn_layout_of(solution->main.description, r.argument);
        dnn_layout from = i == DNN_RESULT ? own : i == DNN_WEIGHTS ? packed : NULL;
        PLAIT_TRY(dnn_describe_reorder(engine, r.plain, from, i == DNN_RESULT ? NULL : own,
                                       &solution->reorders[i].description));
    }
    return PLAIT_OK;
}

static plait_status solve(dnnl_engine_t engine, const dnn_problem *problem, dnn_layout packed,
                          dnn_solution *solution) {
    PLAIT_TRY(describe_main(engine, problem, packed, &solution->main));
    PLAIT_TRY(describe_reorders(engine, problem, packed, solution));
    for (dnn_step *step = solution->reorders; step < solution->reorders + DNN_REORDERS; step++)
        if (step->description)
            DNN_TRY(dnnl.primitive_create(&step->primitive, step->description));
    return dnn_status(dnnl.primitive_create(&solution->main.primitive, solution->main.description));
}

/* A new entry, with one holder. */
static plait_status create(const dnn_cache *cache, const dnn_problem *problem, dnn_layout packed,
                           entry **result) {
    entry *fresh = host->allocate(sizeof *fresh);
    if (!fresh)
        return PLAIT_FAILED;
    *fresh = (entry){.key = *problem, .holders = 1};
    plait_status status = solve(cache->engine, problem, packed, &fresh->solution);
    if (status == PLAIT_OK)
        *result = fresh;
    else
        dnn_cache_release(&fresh->solution);
    return status;
}

static bool holds(slot candidate, const dnn_problem *key, uint64_t hash) {
    return candidate.hash == hash && dnn_same_problem(&candidate.entry->key, key);
}

static plait_status acquire(dnn_cache *cache, const dnn_problem *problem, dnn_layout packed,
                            const dnn_solution **solution) {
    uint64_t hash = plait_hash(problem, sizeof *problem, 0);
    int32_t place = 0;
    while (place < cache->count && !holds(cache->slots[place], problem, hash))
        place++;
    if (place == cache->count) {
        entry *fresh;
        PLAIT_TRY(create(cache, problem, packed, &fresh));
        *solution = &fresh->solution;
        if (cache->capacity == 0)
            return PLAIT_OK;
        if (cache->count == cache->capacity)
            dnn_cache_release(&cache->slots[--cache->count].entry->solution);
        place = cache->count++;
        cache->slots[place] = (slot){hash, fresh};
    }
    slot found = cache->slots[place];
    memmove(cache->slots + 1, cache->slots, place * sizeof(slot));
    cache->slots[0] = found;
    atomic_fetch_add(&found.entry->holders, 1);
    *solution = &found.entry->solution;
    return PLAIT_OK;
}

plait_status dnn_cache_acquire(dnn_cache *cache, const dnn_problem *problem, dnn_layout packed,
                               const dnn_solution **solution) {
    pthread_mutex_lock(&cache->lock);
    plait_status status = acquire(cache, problem, packed, solution);
    pthread_mutex_unlock(&cache->lock);
    return status;
}
