#include "kernel/graph/module.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void module_init(module *m) {
    *m = (module){.store_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
}

void module_release(module *m) {
    for (int32_t i = 0; i < m->mappings.count; i++)
        munmap(m->mappings.at[i].start, m->mappings.at[i].bytes);
    shelf_close(&m->packs);
    plait_arena_free(&m->arena);
}

static plait_status map_descriptor(int file, mapping *map) {
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return PLAIT_FAIL("%m");
    if (!S_ISREG(facts.st_mode))
        return PLAIT_FAIL("%s", S_ISDIR(facts.st_mode) ? "is a folder" : "is not a regular file");
    map->bytes = facts.st_size;
    map->start = map->bytes ? mmap(NULL, map->bytes, PROT_READ, MAP_PRIVATE, file, 0) : "";
    return map->start == MAP_FAILED ? PLAIT_FAIL("cannot be mapped: %m") : PLAIT_OK;
}

const void *module_map_file(module *m, const char *path, size_t *bytes) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        plait_set_error("%m");
        return NULL;
    }
    mapping map = {0};
    plait_status status = map_descriptor(file, &map);
    close(file);
    if (status != PLAIT_OK)
        return NULL;
    if (map.bytes && PLAIT_PUSH(&m->arena, m->mappings, map) != PLAIT_OK) {
        munmap(map.start, map.bytes);
        return NULL;
    }
    *bytes = map.bytes;
    return map.start;
}

void module_drop_pages(const module *m, const void *start, size_t bytes) {
    size_t page = getpagesize();
    for (int32_t i = 0; i < m->mappings.count; i++) {
        mapping map = m->mappings.at[i];
        size_t offset = (uintptr_t)start - (uintptr_t)map.start;
        if (offset < map.bytes)
            madvise(map.start + offset - offset % page, bytes + offset % page, MADV_DONTNEED);
    }
}

bool module_announce(const module *m, plait_event event) {
    event.size = sizeof event;
    return !m->on_event || m->on_event(m->user, &event);
}
