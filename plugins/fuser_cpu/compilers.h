/* The two compilers. Each turns the text of a program (see emit.h) into its stages' functions. */
#ifndef PLAIT_FUSER_COMPILERS_H
#define PLAIT_FUSER_COMPILERS_H

#include <stdio.h>

#include "sdk/loop/block.h"

typedef struct {
    plait_stage_code **stages; /* the caller's, for the compiler to fill in */
    int32_t n_stages;
    void *image; /* NULL until it is loaded */
    size_t image_bytes;
} module;

static inline plait_text stage_name(int32_t stage) {
    plait_text name = {0};
    plait_text_add(&name, "plait_stage_%d", stage);
    return name;
}

/* Ends a text that open_memstream began. */
static inline plait_status close_text(FILE *out) {
    bool is_whole = !ferror(out);
    return fclose(out) == 0 && is_whole ? PLAIT_OK
                                        : PLAIT_FAIL("out of memory for a kernel's text");
}

/* In this plugin `environ` is only a copy, made for libtcc: see tcc.c. */
extern char **__real_environ __attribute__((visibility("default")));

/* libtcc has global state, so one thread at a time may call this. */
plait_status tcc_load(const char *calls, module *m);
void tcc_unload(module *m);

/* What the system's compiler needs from the environment. It is read on a caller's thread, since no
 * thread of a library's own can know when the environment changes. */
typedef struct {
    char **command; /* CC's words and the flags; it has room for CC_FURTHER_WORDS more */
    int32_t n_words;
    char **environment;
    const char *cache; /* the folder, or NULL */
    const char *temporary_folder;
} cc_settings;

enum { CC_FURTHER_WORDS = 4 };

plait_status cc_read_settings(plait_arena *arena, cc_settings *settings);
/* Loads from the disk cache, after compiling into it if need be. It may take a second. */
plait_status cc_load(const cc_settings *settings, const char *vectors, module *m);
void cc_unload(module *m);

/* For the thread in the background: its compiler is stopped if the process exits meanwhile. */
void cc_enter_background(void);
/* To be called around fork, as by pthread_atfork. */
void cc_before_fork(void);
void cc_after_fork(bool in_child);

#endif
