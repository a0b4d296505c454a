#include "kernel/store/mapping.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel/base/memory.h"

enum { MOST_BYTES_READ = 8 << 20 };
/* A model may have a file for each weight, and must not use up the process's descriptors. */
enum { MOST_KEPT_OPEN = 16 };

static void close_mapping(const mapping *map) {
    if (!map->is_mapped)
        plait_free(map->start);
    else if (map->start != MAP_FAILED)
        munmap(map->start, map->facts.st_size);
    if (map->file >= 0)
        close(map->file);
    free(map->path);
}

static plait_status read_whole(mapping *map) {
    if (!(map->start = memory_allocate(map->facts.st_size)))
        return PLAIT_FAILED;
    ssize_t got = read(map->file, map->start, map->facts.st_size);
    if (got < 0)
        return PLAIT_FAIL("%m");
    return got == map->facts.st_size ? PLAIT_OK : PLAIT_FAIL("changed while it was being read");
}

static plait_status fill(mappings *files, mapping *map, const char *path) {
    if (map->file < 0 || fstat(map->file, &map->facts) != 0)
        return PLAIT_FAIL("%m");
    if (!S_ISREG(map->facts.st_mode))
        return PLAIT_FAIL(S_ISDIR(map->facts.st_mode) ? "is a folder" : "is not a regular file");
    if (!(map->path = realpath(path, NULL) ?: strdup(path))) /* /proc/self/fd/N may have no other */
        return PLAIT_FAIL("%m");
    size_t bytes = map->facts.st_size;
    if (bytes <= MOST_BYTES_READ - files->bytes_read) {
        files->bytes_read += bytes;
        return read_whole(map);
    }
    map->is_mapped = true;
    map->start = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, map->file, 0);
    return map->start == MAP_FAILED ? PLAIT_FAIL("cannot be mapped: %m") : PLAIT_OK;
}

const void *mappings_add(mappings *files, const char *path, size_t *bytes) {
    mapping map = {.file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    plait_status status = fill(files, &map, path);
    if (status == PLAIT_OK && (!map.is_mapped || files->n_mapped++ >= MOST_KEPT_OPEN)) {
        close(map.file);
        map.file = -1;
    }
    if (status != PLAIT_OK || PLAIT_PUSH(&files->arena, files->all, map) != PLAIT_OK) {
        close_mapping(&map);
        return NULL;
    }
    *bytes = map.facts.st_size;
    return map.start;
}

void mappings_close(mappings *files) {
    for (int32_t i = 0; i < files->all.count; i++)
        close_mapping(&files->all.at[i]);
    plait_arena_free(&files->arena);
}

mapping *mappings_find(const mappings *files, const void *address) {
    for (int32_t i = 0; i < files->all.count; i++) {
        mapping *map = &files->all.at[i];
        if (map->is_mapped &&
            (uintptr_t)address - (uintptr_t)map->start < (size_t)map->facts.st_size)
            return map;
    }
    return NULL;
}

plait_status mapping_check(const mapping *map) {
    struct stat now;
    if (!map || !map->is_mapped ||
        (map->file >= 0 ? fstat(map->file, &now) : stat(map->path, &now)) != 0)
        return PLAIT_OK;
    const struct stat *then = &map->facts;
    if (now.st_dev != then->st_dev || now.st_ino != then->st_ino ||
        (now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == then->st_mtim.tv_nsec))
        return PLAIT_OK;
    return PLAIT_FAIL("%s was overwritten after the model was loaded, and its weights are needed; "
                      "load it again",
                      map->path);
}

plait_status mappings_check_for_run(const mappings *files) {
    for (int32_t i = 0; i < files->all.count; i++)
        if (files->all.at[i].is_read_by_runs)
            PLAIT_TRY(mapping_check(&files->all.at[i]));
    return PLAIT_OK;
}

void mapping_drop_pages(const mapping *map, const void *start, size_t bytes) {
    size_t into_page = (uintptr_t)start % getpagesize();
    if (map)
        madvise((char *)start - into_page, bytes + into_page, MADV_DONTNEED);
}
