/* What all the graphs of one model share: its pipeline, its mapped files, and who is listening. */
#ifndef KERNEL_MODULE_H
#define KERNEL_MODULE_H

#include <pthread.h>
#include <stdatomic.h>

#include "kernel/base/memory.h"
#include "kernel/store/mapping.h"
#include "kernel/store/shelf.h"
#include "sdk/base/arena.h"

typedef struct module {
    plait_arena arena;
    struct pipeline *pipeline;
    mappings files;
    const char *speaker; /* the pass or provider that the host is calling while it compiles */
    shelf packs;
    pthread_mutex_t
        store_lock; /* over every weight's copies; recursive, as a packer may read one */

    bool (*on_event)(void *user, const plait_event *event);
    void *user;
    _Atomic int64_t passes_run, kernels_compiled, kernels_prepared, weights_packed, stages_placed;
} module;

void module_init(module *m);
void module_release(module *m);

/* The listener's answer, or true if there is none. */
bool module_announce(const module *m, plait_event event);

#endif
