#include "plugins/mkldnn/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "sdk/base/map.h"

typedef struct entry {
    dnn_solution solution; /* first, so that a release finds the rest */
    char key[sizeof(dnn_problem)];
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

void dnn_step_destroy(dnn_step *step) {
    dnnl.primitive_destroy(step->primitive);
    dnnl.primitive_desc_destroy(step->description);
    *step = (dnn_step){0};
}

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
        plait_status status = dnn_describe(engine, problem, packed, &step->description);
        if (status == PLAIT_FAILED || (status == PLAIT_OK && !dnn_is_reference(step->description)))
            return status;
        dnn_step_destroy(step);
    }
    return dnn_describe(engine, problem, NULL, &step->description);
}

static plait_status describe_reorders(dnnl_engine_t engine, const dnn_problem *problem,
                                      dnn_layout packed, dnn_solution *solution) {
    dnn_layout source = dnn_layout_of(solution->main.description, DNNL_ARG_SRC);
    dnn_layout weights = dnn_layout_of(solution->main.description, DNNL_ARG_WEIGHTS);
    dnn_layout destination = dnn_layout_of(solution->main.description, DNNL_ARG_DST);
    dnn_step *steps = solution->reorders;
    if (dnn_blocks_weights(problem))
        PLAIT_TRY(dnn_describe_reorder(engine, &problem->weights, packed, weights,
                                       &steps[DNN_WEIGHTS].description));
    if (!problem->blocks_images)
        return PLAIT_OK;
    PLAIT_TRY(dnn_describe_reorder(engine, &problem->source, NULL, source,
                                   &steps[DNN_SOURCE].description));
    if (problem->post_ops.adds_destination)
        PLAIT_TRY(dnn_describe_reorder(engine, &problem->destination, NULL, destination,
                                       &steps[DNN_ADDEND].description));
    return dnn_describe_reorder(engine, &problem->destination, destination, NULL,
                                &steps[DNN_RESULT].description);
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

/* Puts a new entry last, in place of the one that has gone unused the longest. */
static plait_status add(dnn_cache *cache, const dnn_problem *problem, dnn_layout packed,
                        uint64_t hash) {
    entry *fresh = host->allocate(sizeof *fresh);
    if (!fresh)
        return PLAIT_FAILED;
    *fresh = (entry){.holders = 1};
    memcpy(fresh->key, problem, sizeof *problem);
    plait_status status = solve(cache->engine, problem, packed, &fresh->solution);
    if (status != PLAIT_OK) {
        dnn_cache_release(&fresh->solution);
        return status;
    }
    if (cache->count == cache->capacity)
        dnn_cache_release(&cache->slots[--cache->count].entry->solution);
    cache->slots[cache->count++] = (slot){hash, fresh};
    return PLAIT_OK;
}

static bool holds(slot candidate, const void *key, uint64_t hash) {
    return candidate.hash == hash &&
           memcmp(candidate.entry->key, key, sizeof candidate.entry->key) == 0;
}

static plait_status acquire(dnn_cache *cache, const dnn_problem *problem, dnn_layout packed,
                            const dnn_solution **solution) {
    uint64_t hash = plait_hash(problem, sizeof *problem, 0);
    int32_t place = 0;
    while (place < cache->count && !holds(cache->slots[place], problem, hash))
        place++;
    if (place == cache->count) {
        PLAIT_TRY(add(cache, problem, packed, hash));
        place = cache->count - 1;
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
