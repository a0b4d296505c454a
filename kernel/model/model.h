/* A model: its graph as read, and a few compilations of it. */
#ifndef KERNEL_MODEL_H
#define KERNEL_MODEL_H

#include "kernel/base/fork.h"
#include "kernel/base/manners.h"
#include "kernel/exec/runner.h"

enum { MOST_VARIANTS = 8 };

/* One compilation. It serves all inputs that agree with its key. */
typedef struct {
    plait_graph *graph;
    plait_plan *plan;
    /* For each input, its dtype, its rank and those sizes that a pass has pinned. */
    plait_type *key;
    /* Whether sizes that the model gives one name were equal. Files break that promise, and
     * runtimes let them; such inputs get a compilation that assumes nothing of the kind. */
    bool names_hold;
    int32_t references;
    runner *idle;
} variant;

/* What a model shares with those that are derived from it. */
typedef struct {
    module module;
    pipeline pipeline;
    plait_source file;
    void *bytes; /* the copy of a model that was given in memory */
    int32_t threads;
    budget *budget;                  /* NULL if there is no cap */
    pthread_rwlock_t parameter_lock; /* a run reads, unless it updates */
    _Atomic int32_t generation;      /* of the process whose threads that lock knows */
    pthread_mutex_t lock;            /* over compiling, and every model's variants */
} household;

struct plait_model {
    household *home;
    bool is_derived;
    plait_graph *source;
    plait_type *output_types;
    PLAIT_ARRAY(plait_value *) parameters;
    _Atomic uint64_t runs;
    variant *variants[MOST_VARIANTS]; /* the most recently used first */
};

/* ---- household.c */

household *household_create(const plait_config *config);
/* Opens its pipeline. */
plait_status household_open(household *home, const plait_config *config);
void household_destroy(household *home);

/* What the calling thread had before it came to work for a model. */
typedef struct {
    manners manners;
    int32_t threads;
} guest;

guest household_enter(const household *home);
void household_leave(const guest *own);
#define WORK_FOR(home)                                                                             \
    __attribute__((cleanup(household_leave))) const guest caller = household_enter(home)

void household_lock(household *home);
void household_unlock(household *home);
void parameters_lock(household *home, bool to_write);
void parameters_unlock(household *home);

/* ---- inputs.c */

plait_status check_memory(const pipeline *p, const plait_tensor *tensor);
plait_status check_inputs(const plait_graph *graph, const plait_tensor *const *inputs);
/* Of inputs that have been checked: against a compiled graph, which may know more of them. */
plait_status check_input_types(const plait_graph *graph, const plait_tensor *const *inputs);
/* Whether they have the right shapes shows only in the run. */
plait_status check_output_buffers(const plait_graph *graph, plait_tensor *const *outputs);
bool size_names_hold(const plait_graph *source, const plait_tensor *const *inputs);

/* ---- variants.c. `inputs` have been checked, or are NULL for those that the model declares. */

/* A copy of the source after the graph passes. The caller holds the lock. */
plait_graph *optimised_graph(plait_model *model, const plait_tensor *const *inputs);
/* A runner of the variant that serves the inputs, which is compiled if there is none. */
runner *borrow_runner(plait_model *model, const plait_tensor *const *inputs, variant **from);
void return_runner(plait_model *model, variant *to, runner *r);
plait_status compile_variant(plait_model *model, const plait_tensor *const *inputs);
void drop_variants(plait_model *model);

#endif
