#include "sdk/base/library.h"

#include <dlfcn.h>
#include <string.h>

static plait_status fill_table(const plait_library *library) {
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return PLAIT_FAIL("%s", dlerror());
    const char *symbols = library->symbols;
    char *field = library->table;
    for (plait_text symbol; plait_next_word(&symbols, &symbol); field += sizeof(void *)) {
        void *address = dlsym(handle, symbol.text);
        if (!address)
            return PLAIT_FAIL("%s is too old: it lacks %s", library->file, symbol.text);
        memcpy(field, &address, sizeof address);
    }
    return PLAIT_OK;
}

plait_status plait_library_open(plait_library *library) {
    pthread_mutex_lock(&library->lock);
    bool is_open = library->is_open = library->is_open || fill_table(library) == PLAIT_OK;
    pthread_mutex_unlock(&library->lock);
    return is_open ? PLAIT_OK : PLAIT_FAILED;
}
