/* For a plugin whose library writes machine code into memory. */
#ifndef PLAIT_SDK_JIT_H
#define PLAIT_SDK_JIT_H

#include <sys/mman.h>

#include "sdk/base/plugin.h"

/* Fails where a policy bans that, which libtcc answers by ending the process, and oneDNN by failing
 * only once it is too late to choose another kernel. */
static inline plait_status plait_check_jit(void) {
    void *page =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return PLAIT_FAIL("generated code may not run here: %m");
    munmap(page, 1);
    return PLAIT_OK;
}

#endif
