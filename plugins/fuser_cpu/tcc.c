/* The first tier: libtcc compiles in memory, in about a millisecond, and needs no file. */
#include <errno.h>
#include <libtcc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "plugins/fuser_cpu/compilers.h"
#include "sdk/cache/jit.h"

/* Debian's libtcc.a is not position-independent: it reaches these three of libc's variables as if
 * they lay in the same object. The linker sends it to copies that do. */
extern FILE *__real_stdout __attribute__((visibility("default")));
extern FILE *__real_stderr __attribute__((visibility("default")));
FILE *__wrap_stdout, *__wrap_stderr;
char **__wrap_environ;

__attribute__((constructor)) static void copy_variables(void) {
    __wrap_stdout = __real_stdout;
    __wrap_stderr = __real_stderr;
    __wrap_environ = __real_environ;
}

static void keep_message(void *unused, const char *message) {
    plait_set_error("libtcc: %s", message);
}

static plait_status build(TCCState *tcc, const char *calls, module *m) {
    tcc_set_error_func(tcc, NULL, keep_message);
    tcc_set_options(tcc, "-nostdlib -nostdinc");
    if (tcc_set_output_type(tcc, TCC_OUTPUT_MEMORY) < 0 || tcc_compile_string(tcc, calls) < 0)
        return PLAIT_FAILED;
    int bytes = tcc_relocate(tcc, NULL);
    if (bytes < 0)
        return PLAIT_FAILED;
    void *image = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED)
        return PLAIT_FAIL("out of memory for a kernel's code");
    m->image = image;
    m->image_bytes = bytes;
    if (tcc_relocate(tcc, image) < 0)
        return PLAIT_FAILED;
    if (mprotect(image, bytes, PROT_READ | PROT_EXEC) != 0)
        return PLAIT_FAIL("generated code may not run here: %s", strerror(errno));
    for (int32_t s = 0; s < m->n_stages; s++) {
        m->stages[s] = (plait_stage_code *)tcc_get_symbol(tcc, stage_name(s).text);
        if (!m->stages[s])
            return PLAIT_FAIL("libtcc left out %s", stage_name(s).text);
    }
    return PLAIT_OK;
}

plait_status tcc_load(const char *calls, module *m) {
    PLAIT_TRY(plait_check_jit());
    TCCState *tcc = tcc_new();
    if (!tcc)
        return PLAIT_FAIL("out of memory for libtcc");
    plait_status status = build(tcc, calls, m);
    tcc_delete(tcc);
    return status;
}

void tcc_unload(module *m) {
    if (m->image)
        munmap(m->image, m->image_bytes);
}
