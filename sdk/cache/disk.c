#include "sdk/cache/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sdk/base/map.h"

/* An entry takes about 16 KB. */
enum { MOST_ENTRIES = 1024, LARGEST_ENTRY = 4 << 20, ABANDONED_SECONDS = 3600 };

/* A relative path would depend on the working directory, and counts as none. */
const char *plait_folder_named(const char *variable) {
    const char *path = secure_getenv(variable);
    return path && path[0] == '/' ? path : NULL;
}

const char *plait_disk_folder(plait_arena *arena, const char *name) {
    const char *caches = plait_folder_named("XDG_CACHE_HOME");
    const char *home = plait_folder_named("HOME");
    return caches ? plait_format(arena, "%s/plait/%s", caches, name)
           : home ? plait_format(arena, "%s/.cache/plait/%s", home, name)
                  : NULL;
}

bool plait_disk_open(const char *folder) {
    char *path = strdup(folder);
    for (char *slash = path; slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    free(path);
    mkdir(folder, 0700);
    struct stat status;
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && access(folder, W_OK) == 0;
}

/* NULL if it cannot be read, or is too large. */
static char *read_file(plait_arena *arena, int file, size_t *length) {
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || status.st_size > LARGEST_ENTRY)
        return NULL;
    *length = status.st_size;
    char *bytes = PLAIT_NEW(arena, char, *length);
    return bytes && read(file, bytes, *length) == (ssize_t)*length ? bytes : NULL;
}

plait_status plait_disk_seal(const char *path, uint64_t key) {
    PLAIT_SCOPED_ARENA(arena);
    int file = open(path, O_RDWR | O_CLOEXEC);
    size_t length;
    const char *bytes = read_file(&arena, file, &length);
    uint64_t sum = bytes ? plait_hash(bytes, length, key) : 0;
    bool is_written = bytes && write(file, &sum, sizeof sum) == sizeof sum;
    if (file >= 0)
        close(file);
    return is_written ? PLAIT_OK : PLAIT_FAIL("cannot finish %s", path);
}

static const char *read_sound(plait_arena *arena, const char *path, uint64_t key) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t length;
    const char *bytes = read_file(arena, file, &length);
    if (file >= 0)
        close(file);
    if (!bytes || length <= sizeof(uint64_t))
        return NULL;
    length -= sizeof(uint64_t);
    uint64_t sum = plait_hash(bytes, length, key);
    return memcmp(bytes + length, &sum, sizeof sum) == 0 ? bytes : NULL;
}

bool plait_disk_is_sound(const char *path, uint64_t key) {
    PLAIT_SCOPED_ARENA(arena);
    return read_sound(&arena, path, key);
}

static const char *entry_path(plait_arena *arena, const char *folder, uint64_t key) {
    return plait_format(arena, "%s/%016" PRIx64, folder, key);
}

const void *plait_disk_read(plait_arena *arena, const char *folder, uint64_t key) {
    const char *path = entry_path(arena, folder, key);
    const char *bytes = path ? read_sound(arena, path, key) : NULL;
    if (bytes)
        plait_disk_touch(path);
    return bytes;
}

void plait_disk_write(const char *folder, uint64_t key, const void *bytes, size_t length) {
    PLAIT_SCOPED_ARENA(arena);
    const char *path = entry_path(&arena, folder, key);
    char *draft = plait_format(&arena, "%s/draft-XXXXXX", folder);
    int file = path && draft ? mkostemp(draft, O_CLOEXEC) : -1;
    if (file < 0)
        return;
    bool is_written = write(file, bytes, length) == (ssize_t)length;
    close(file);
    if (!is_written || plait_disk_seal(draft, key) != PLAIT_OK || rename(draft, path) != 0)
        unlink(draft);
    plait_disk_trim(folder);
}

void plait_disk_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

typedef struct {
    time_t used;
    const char *name;
} entry;

static int newest_first(const void *a, const void *b) {
    time_t x = ((const entry *)a)->used;
    time_t y = ((const entry *)b)->used;
    return (x < y) - (x > y);
}

void plait_disk_trim(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    PLAIT_SCOPED_ARENA(arena);
    PLAIT_ARRAY(entry) entries = {0};
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat status;
        if (fstatat(dirfd(listing), file->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
            continue;
        if (strncmp(file->d_name, "draft-", strlen("draft-")) == 0) {
            if (time(NULL) - status.st_mtime > ABANDONED_SECONDS)
                unlinkat(dirfd(listing), file->d_name, 0);
            continue;
        }
        entry found = {status.st_mtime, plait_arena_string(&arena, file->d_name)};
        if (!found.name || PLAIT_PUSH(&arena, entries, found) != PLAIT_OK)
            break;
    }
    if (entries.count > MOST_ENTRIES)
        qsort(entries.at, entries.count, sizeof(entry), newest_first);
    for (int32_t i = MOST_ENTRIES; i < entries.count; i++)
        unlinkat(dirfd(listing), entries.at[i].name, 0);
    closedir(listing);
}
