#include "tools/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

plait_status plait_file_length(const char *path, size_t *length) {
    struct stat status;
    if (stat(path, &status) != 0)
        return PLAIT_FAIL("%m");
    *length = status.st_size;
    return S_ISREG(status.st_mode) ? PLAIT_OK : PLAIT_FAIL("this is not a regular file");
}

void *plait_allocate_data(plait_arena *arena, size_t length) {
    enum { LINE = 64 };
    char *memory = plait_arena_allocate(arena, length / LINE + 2, LINE);
    return memory ? memory + -(uintptr_t)memory % LINE : NULL;
}

char *plait_read_file(plait_arena *arena, const char *path, size_t *length) {
    char *bytes =
        plait_file_length(path, length) == PLAIT_OK ? plait_allocate_data(arena, *length) : NULL;
    if (!bytes)
        return NULL;
    FILE *file = fopen(path, "rbe");
    if (!file) {
        plait_set_error("%m");
        return NULL;
    }
    *length = fread(bytes, 1, *length, file);
    if (ferror(file)) {
        plait_set_error("%m");
        bytes = NULL;
    }
    fclose(file);
    return bytes;
}

plait_status plait_file_to_replace(const char *path, char target[PATH_MAX]) {
    if (realpath(path, target))
        return plait_file_length(target, &(size_t){0});
    if (lstat(path, &(struct stat){0}) == 0)
        return PLAIT_FAIL("this is not a regular file, or a link to one");
    return snprintf(target, PATH_MAX, "%s", path) < PATH_MAX ? PLAIT_OK
                                                             : PLAIT_FAIL("the path is too long");
}

/* ---- Writing */

/* `target` is the file's name to be. Where the file system allows, the bytes have no name until
 * they are complete, so that a process which is killed leaves nothing behind. */
struct plait_file_names {
    char target[PATH_MAX], temporary[PATH_MAX];
    bool is_named; /* `temporary` exists */
};

#define DESCRIPTORS "/proc/self/fd"

static int open_folder_of(const char *path, int flags) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return open(dirname(copy), flags | O_CLOEXEC, 0666);
}

static plait_status choose_temporary(struct plait_file_names *names) {
    uint64_t number;
    if (getentropy(&number, sizeof number) != 0)
        return PLAIT_FAIL("%m");
    const char *slash = strrchr(names->target, '/');
    int folder = slash ? (int)(slash + 1 - names->target) : 0;
    int length = snprintf(names->temporary, PATH_MAX, "%.*s.plait-%016" PRIx64, folder,
                          names->target, number);
    return length < PATH_MAX ? PLAIT_OK : PLAIT_FAIL("the path is too long");
}

static plait_status open_unfinished(plait_new_file *file, const char *path) {
    struct plait_file_names *names = file->names;
    PLAIT_TRY(plait_file_to_replace(path, names->target));
    PLAIT_TRY(choose_temporary(names));
    int descriptor =
        access(DESCRIPTORS, X_OK) == 0 ? open_folder_of(names->target, O_TMPFILE | O_WRONLY) : -1;
    if (descriptor < 0) {
        descriptor = open(names->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        names->is_named = descriptor >= 0;
    }
    if (descriptor < 0)
        return PLAIT_FAIL("%m");
    struct stat earlier;
    if (stat(names->target, &earlier) == 0)
        fchmod(descriptor, earlier.st_mode & ACCESSPERMS);
    if ((file->stream = fdopen(descriptor, "wb")))
        return PLAIT_OK;
    plait_set_error("%m");
    close(descriptor);
    return PLAIT_FAILED;
}

plait_status plait_file_start(plait_new_file *file, const char *path) {
    if (!(file->names = host->allocate(sizeof *file->names)))
        return PLAIT_FAILED;
    file->names->is_named = false;
    return open_unfinished(file, path);
}

plait_status plait_file_write(plait_new_file *file, const void *bytes, size_t length) {
    return !length || fwrite(bytes, 1, length, file->stream) == length ? PLAIT_OK
                                                                       : PLAIT_FAIL("%m");
}

plait_status plait_file_flush(plait_new_file *file) {
    return fflush(file->stream) == 0 && fsync(fileno(file->stream)) == 0 ? PLAIT_OK
                                                                         : PLAIT_FAIL("%m");
}

/* A link cannot replace a file, so it takes the temporary name for a moment if the
 * target exists. */
static plait_status give_name(plait_new_file *file) {
    struct plait_file_names *names = file->names;
    plait_text self = {""};
    plait_text_add(&self, DESCRIPTORS "/%d", fileno(file->stream));
    if (!names->is_named) {
        if (linkat(AT_FDCWD, self.text, AT_FDCWD, names->target, AT_SYMLINK_FOLLOW) == 0)
            return PLAIT_OK;
        if (linkat(AT_FDCWD, self.text, AT_FDCWD, names->temporary, AT_SYMLINK_FOLLOW) != 0)
            return PLAIT_FAIL("%m");
    }
    names->is_named = rename(names->temporary, names->target) != 0;
    return names->is_named ? PLAIT_FAIL("%m") : PLAIT_OK;
}

/* If the folder cannot be synced, a crash may bring back the earlier file, which is still whole. */
static plait_status put_in_place(plait_new_file *file) {
    PLAIT_TRY(plait_file_flush(file));
    PLAIT_TRY(give_name(file));
    int folder = open_folder_of(file->names->target, O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return PLAIT_OK;
}

plait_status plait_file_finish(plait_new_file *file, plait_status status) {
    if (file->stream && status == PLAIT_OK)
        status = put_in_place(file);
    if (file->stream)
        fclose(file->stream);
    if (file->names && file->names->is_named)
        unlink(file->names->temporary);
    host->free(file->names);
    *file = (plait_new_file){0};
    return status;
}

plait_status plait_check_writable(const char *path) {
    plait_new_file file = {0};
    plait_status status = path ? plait_file_start(&file, path) : PLAIT_OK;
    plait_file_finish(&file, PLAIT_DECLINED);
    return status == PLAIT_OK ? PLAIT_OK : PLAIT_FAIL_IN("cannot write %s", path);
}

plait_status plait_write_file(const char *path, const void *bytes, size_t length) {
    plait_new_file file = {0};
    plait_status status = plait_file_start(&file, path);
    if (status == PLAIT_OK)
        status = plait_file_write(&file, bytes, length);
    return plait_file_finish(&file, status) == PLAIT_OK ? PLAIT_OK
                                                        : PLAIT_FAIL_IN("cannot write %s", path);
}

plait_status plait_write_text(const char *path, const char *text) {
    return plait_write_file(path, text, strlen(text));
}
