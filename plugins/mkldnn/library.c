#include "plugins/mkldnn/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "sdk/cache/jit.h"

#ifndef DNN_FOLDER
#define DNN_FOLDER "" /* the dynamic loader's own search */
#endif
#define QUOTED(text) #text
#define LIBRARY_FILE(major) DNN_FOLDER "libdnnl.so." QUOTED(major)

struct dnn_functions dnnl;

static plait_text open_error;

#define ROW_AS(name, symbol) {#symbol, &dnnl.name},
#define ROW(name) ROW_AS(name, dnnl_##name)
static const struct {
    const char *symbol;
    void *field;
} functions[] = {DNN_FUNCTIONS(ROW, ROW_AS)};

/* It is never closed: its threads' destructors may run after the last model has gone. */
static void open_once(void) {
    void *library = dlopen(LIBRARY_FILE(DNNL_VERSION_MAJOR), RTLD_NOW | RTLD_LOCAL);
    bool found = library;
    for (int32_t i = 0; found && i < PLAIT_COUNT(functions); i++) {
        void *address = dlsym(library, functions[i].symbol);
        memcpy(functions[i].field, &address, sizeof address);
        found = address;
    }
    if (!found)
        plait_text_add(&open_error, "oneDNN cannot be loaded: %s", dlerror());
}

plait_status dnn_open_library(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    PLAIT_TRY(plait_check_jit());
    pthread_once(&once, open_once);
    return open_error.text[0] ? PLAIT_FAIL("%s", open_error.text) : PLAIT_OK;
}

plait_status dnn_status(dnnl_status_t status) {
    if (status == dnnl_success)
        return PLAIT_OK;
    plait_set_error("oneDNN answers %s", dnnl.status2str(status));
    return status == dnnl_unimplemented || status == dnnl_invalid_arguments ? PLAIT_DECLINED
                                                                            : PLAIT_FAILED;
}
