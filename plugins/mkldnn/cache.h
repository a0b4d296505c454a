/* A model's primitives, by the problem that each solves. Any thread may use it. */
#ifndef PLAIT_MKLDNN_CACHE_H
#define PLAIT_MKLDNN_CACHE_H

#include "plugins/mkldnn/problem.h"

typedef struct dnn_cache dnn_cache;

/* The first two are a primitive's first two operands. On the way back those are the result's
 * gradient, and the weights or the source. */
enum { DNN_SOURCE, DNN_WEIGHTS, DNN_ADDEND, DNN_RESULT, DNN_REORDERS };

/* It never changes, so many threads may execute it at once. */
typedef struct dnn_solution {
    dnn_step main;
    /* Into the layouts of `main`, and for the result out of it. Zero where none is needed. */
    dnn_step reorders[DNN_REORDERS];
} dnn_solution;

/* It keeps the `capacity` solutions that were last asked for. NULL on failure. */
dnn_cache *dnn_cache_create(int32_t capacity);
/* Every solution must have been released. */
void dnn_cache_destroy(dnn_cache *cache);

/* Whether its capacity is above 0. */
bool dnn_cache_keeps(const dnn_cache *cache);

/* The first call loads oneDNN. */
plait_status dnn_cache_engine(dnn_cache *cache, dnnl_engine_t *engine);

/* `packed` is the layout that problem->packing stands for, or NULL. The solution stays valid until
 * it is released, even if the cache drops it. */
plait_status dnn_cache_acquire(dnn_cache *cache, const dnn_problem *problem, dnn_layout packed,
                               const dnn_solution **solution);
void dnn_cache_release(const dnn_solution *solution);

#endif
