/* Reading files, and writing them whole or not at all: the bytes go to a temporary file, which
 * takes the name only when it is complete and on the disk. */
#ifndef PLAIT_TOOLS_FILE_H
#define PLAIT_TOOLS_FILE_H

#include <limits.h>
#include <stdio.h>

#include "sdk/base/arena.h"

/* ---- These give the cause of a failure, and leave naming the file to the caller. */

/* Fails unless it is a regular file: opening a pipe could wait for ever. */
plait_status plait_file_length(const char *path, size_t *length);
/* Aligned to a cache line, so that a timing does not depend on where its inputs came from. */
void *plait_allocate_data(plait_arena *arena, size_t length);
/* All of the file, aligned likewise and followed by a NUL. NULL on failure. */
char *plait_read_file(plait_arena *arena, const char *path, size_t *length);

/* The file that writing to `path` replaces: through a link, its target. Refuses a folder or a
 * device, which a rename would destroy. */
plait_status plait_file_to_replace(const char *path, char target[PATH_MAX]);

/* Zero is one that has not been started. */
typedef struct plait_new_file {
    FILE *stream;
    struct plait_file_names *names;
} plait_new_file;

/* Even after a failure it must be finished. */
plait_status plait_file_start(plait_new_file *file, const char *path);
plait_status plait_file_write(plait_new_file *file, const void *bytes, size_t length);
/* Waits until the bytes are on the disk, so that a full one shows now. */
plait_status plait_file_flush(plait_new_file *file);
/* Puts the file in place if `status` is PLAIT_OK, and else removes it. Gives the outcome. */
plait_status plait_file_finish(plait_new_file *file, plait_status status);

/* ---- These name the file in an error. */

/* For refusing a path before time is spent on its contents. NULL is let through. */
plait_status plait_check_writable(const char *path);
plait_status plait_write_file(const char *path, const void *bytes, size_t length);
plait_status plait_write_text(const char *path, const char *text);

#endif
