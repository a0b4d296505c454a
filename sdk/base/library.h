/* Opening a library when it is first needed, so that other models neither wait for it nor need it.
 *
 *     #define NVRTC_FUNCTIONS(X) X(nvrtcCreateProgram) X(nvrtcDestroyProgram)
 *     struct { NVRTC_FUNCTIONS(PLAIT_FUNCTION_FIELD) } nvrtc;
 *     PLAIT_LIBRARY(library, "libnvrtc.so.13", nvrtc, NVRTC_FUNCTIONS);
 *
 * After plait_library_open(&library), nvrtc.nvrtcCreateProgram(...) has the header's prototype. A
 * name that the header redefines, as it makes cuMemAlloc_v2 of cuMemAlloc, gets that symbol. */
#ifndef PLAIT_SDK_LIBRARY_H
#define PLAIT_SDK_LIBRARY_H

#include <pthread.h>

#include "sdk/base/plugin.h"

typedef struct plait_library {
    const char *file;
    const char *symbols; /* with one space after each */
    void *table;         /* a pointer for each */
    pthread_mutex_t lock;
    bool is_open;
} plait_library;

#define PLAIT_QUOTED(text) PLAIT_QUOTED_AS_IS(text)
#define PLAIT_QUOTED_AS_IS(text) #text
#define PLAIT_FUNCTION_FIELD(name) __typeof__(name) *(name);
#define PLAIT_FUNCTION_SYMBOL(name) PLAIT_QUOTED(name) " "

#define PLAIT_LIBRARY(name, file, table, FUNCTIONS)                                                \
    static plait_library name = {file, FUNCTIONS(PLAIT_FUNCTION_SYMBOL), &(table),                 \
                                 PTHREAD_MUTEX_INITIALIZER}

/* Finds it by the dynamic loader's search, and fills in the table. It stays open. Any thread. */
plait_status plait_library_open(plait_library *library);

#endif
