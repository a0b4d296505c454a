#include "kernel/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static _Thread_local char last_error[ERROR_BYTES];

plait_status error_set(const char *message) {
    if (message != last_error)
        snprintf(last_error, sizeof last_error, "%s", message);
    return PLAIT_FAILED;
}

const char *plait_last_error(void) {
    return last_error;
}

/* Huge pages make a large block cheaper both to touch for the first time and to stream through. */
void *memory_allocate(size_t bytes) {
    bool huge = bytes >= HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : MEMORY_ALIGNMENT, PLAIT_MAX(bytes, 1)) != 0) {
        plait_set_error("out of memory: %zu bytes were asked for", bytes);
        return NULL;
    }
    if (huge)
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

void plait_free(void *memory) {
    free(memory);
}
