#include "kernel/store/module.h"

void module_init(module *m) {
    *m = (module){.store_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
}

void module_release(module *m) {
    mappings_close(&m->files);
    shelf_close(&m->packs);
    plait_arena_free(&m->arena);
}

bool module_announce(const module *m, plait_event event) {
    event.size = sizeof event;
    return !m->on_event || m->on_event(m->user, &event);
}
