/* A model's files in memory.
 *
 * Small files are read whole. Larger ones are mapped, so that a weight is held once, in the form
 * that its kernel wants. But a mapping shows whatever is written to its file later: so runs read
 * only very large weights there, and whoever reads one asks whether the file is still the same. */
#ifndef KERNEL_MAPPING_H
#define KERNEL_MAPPING_H

#include <sys/stat.h>

#include "sdk/base/arena.h"

typedef struct {
    char *start;
    char *path; /* absolute */
    bool is_mapped;
    int file; /* kept open, to be watched under whatever name it gets; or -1 */
    struct stat facts;
    _Atomic bool is_read_by_runs;
} mapping;

/* Zero is an empty set. */
typedef struct {
    plait_arena arena;
    PLAIT_ARRAY(mapping) all;
    size_t bytes_read;
    int32_t n_mapped;
} mappings;

/* NULL on failure, with an error that leaves naming the file to the caller. */
const void *mappings_add(mappings *files, const char *path, size_t *bytes);
void mappings_close(mappings *files);

/* The mapped file that an address lies in, or NULL. */
mapping *mappings_find(const mappings *files, const void *address);
/* Fails if a mapped file has been written to. NULL passes, as does a file that has only lost
 * its name. */
plait_status mapping_check(const mapping *map);
plait_status mappings_check_for_run(const mappings *files);
/* Lets go of the pages under a range. They come back from the file if read. */
void mapping_drop_pages(const mapping *map, const void *start, size_t bytes);

#endif
