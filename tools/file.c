#include "tools/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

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
    fclose(file);
    return bytes;
}

plait_status plait_file_to_replace(const char *path, char target[PATH_MAX]) {
    if (realpath(path, target))
        return plait_file_length(target, &(size_t){0});
    if (stat(path, &(struct stat){0}) == 0)
        return PLAIT_FAIL("this is not a regular file");
    return snprintf(target, PATH_MAX, "%s", path) < PATH_MAX ? PLAIT_OK
                                                             : PLAIT_FAIL("the path is too long");
}

/* libzip does not free the text of a source's error with the source. */
static plait_status outcome(const plait_new_file *file, bool worked) {
    if (worked)
        return PLAIT_OK;
    zip_error_t *error = zip_source_error(file->source);
    plait_set_error("%s", zip_error_strerror(error));
    zip_error_fini(error);
    return PLAIT_FAILED;
}

plait_status plait_file_start(plait_new_file *file, const char *path) {
    char target[PATH_MAX];
    PLAIT_TRY(plait_file_to_replace(path, target));
    zip_error_t error;
    zip_error_init(&error);
    if (!(file->source = zip_source_file_create(target, 0, 0, &error)))
        plait_set_error("%s", zip_error_strerror(&error));
    zip_error_fini(&error);
    return file->source ? outcome(file, zip_source_begin_write(file->source) == 0) : PLAIT_FAILED;
}

plait_status plait_file_write(plait_new_file *file, const void *bytes, size_t length) {
    return outcome(file, zip_source_write(file->source, bytes, length) == (zip_int64_t)length);
}

plait_status plait_file_flush(plait_new_file *file) {
    return outcome(file, zip_source_seek_write(file->source, 0, SEEK_END) == 0);
}

/* Freeing a source rolls back what it has not committed. */
plait_status plait_file_finish(plait_new_file *file, plait_status status) {
    if (file->source && status == PLAIT_OK)
        status = plait_file_flush(file);
    if (file->source && status == PLAIT_OK)
        status = outcome(file, zip_source_commit_write(file->source) == 0);
    zip_source_free(file->source);
    file->source = NULL;
    return status;
}

plait_status plait_check_writable(const char *path) {
    plait_new_file file = {0};
    plait_status status = path ? plait_file_start(&file, path) : PLAIT_OK;
    plait_file_finish(&file, PLAIT_DECLINED);
    return status == PLAIT_OK ? PLAIT_OK : PLAIT_FAIL_IN("cannot write %s", path);
}

plait_status plait_write_text(const char *path, const char *text) {
    plait_new_file file = {0};
    plait_status status = plait_file_start(&file, path);
    if (status == PLAIT_OK)
        status = plait_file_write(&file, text, strlen(text));
    return plait_file_finish(&file, status) == PLAIT_OK ? PLAIT_OK
                                                        : PLAIT_FAIL_IN("cannot write %s", path);
}
