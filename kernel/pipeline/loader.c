#include "kernel/pipeline/loader.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/base/error.h"
#include "kernel/base/fork.h"
#include "sdk/base/suggest.h"

static char *library_path;

/* Now, because the loader's name for it may be relative to a folder that the process
 * then leaves. */
__attribute__((constructor)) static void locate_library(void) {
    Dl_info self;
    if (dladdr(&library_path, &self))
        library_path = realpath(self.dli_fname, NULL);
}

char *installed_folder(plait_arena *arena, const char *name) {
    if (!library_path) {
        plait_set_error("libplait cannot tell where it is installed");
        return NULL;
    }
    int length = (int)(strrchr(library_path, '/') - library_path);
    return plait_format(arena, "%.*s/plait/%s", length, library_path, name);
}

plait_status add_folders(plait_arena *arena, names *folders, const char *list, const char *base) {
    while (list && *(list += strspn(list, ":"))) {
        int length = (int)strcspn(list, ":");
        char *folder = plait_format(arena, "%s%.*s", *list == '/' ? "" : base, length, list);
        if (!folder)
            return PLAIT_FAILED;
        PLAIT_TRY(PLAIT_PUSH(arena, *folders, folder));
        list += length;
    }
    return PLAIT_OK;
}

static plait_status add_stem(plait_arena *arena, names *found, const char *file,
                             const char *suffix) {
    int length = (int)strlen(file) - (int)strlen(suffix);
    if (length <= 0 || strcmp(file + length, suffix) != 0)
        return PLAIT_OK;
    const char *stem = plait_format(arena, "%.*s", length, file);
    for (int32_t i = 0; stem && i < found->count; i++)
        if (strcmp(found->at[i], stem) == 0)
            return PLAIT_OK;
    return stem ? PLAIT_PUSH(arena, *found, stem) : PLAIT_FAILED;
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

plait_status list_files(plait_arena *arena, const names *folders, const char *suffix,
                        names *found) {
    plait_status status = PLAIT_OK;
    for (int32_t i = 0; i < folders->count; i++) {
        DIR *folder = opendir(folders->at[i]);
        if (!folder)
            continue;
        for (struct dirent *entry; status == PLAIT_OK && (entry = readdir(folder));)
            status = add_stem(arena, found, entry->d_name, suffix);
        closedir(folder);
    }
    if (found->count > 0)
        qsort(found->at, found->count, sizeof *found->at, by_name);
    return status;
}

const char *find_plugin(plait_arena *arena, const names *folders, const char *name) {
    for (int32_t i = 0; i < folders->count && !strchr(name, '/'); i++) {
        const char *path = plait_format(arena, "%s/%s.so", folders->at[i], name);
        if (!path || access(path, F_OK) == 0)
            return path;
    }
    names present = {0};
    if (list_files(arena, folders, ".so", &present) != PLAIT_OK)
        return NULL;
    plait_suggestion suggestion = {.typed = name};
    for (int32_t i = 0; i < present.count; i++)
        plait_suggestion_offer(&suggestion, present.at[i]);
    plait_set_error("there is no plugin '%s'%s", name, plait_suggestion_text(&suggestion).text);
    return NULL;
}

void *keep_sized(plait_arena *arena, const void *theirs, size_t bytes) {
    void *copy = plait_arena_allocate(arena, 1, bytes);
    if (copy)
        plait_copy_sized(copy, bytes, theirs);
    return copy;
}

/* The loader's own message starts with the file that is at fault, which may be another. */
static void explain_refusal(const char *path, const char *message) {
    size_t length = strlen(path);
    bool names_it = strncmp(message, path, length) == 0 && message[length] == ':';
    plait_set_error("%s is not a shared object that can be loaded:%s%s", path, names_it ? "" : " ",
                    names_it ? message + length + 1 : message);
}

static const plait_plugin *enter(const char *path) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    HOLD_FORK;
    void *library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (!library && (library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)))
        fork_watch_first();
    if (!library) {
        explain_refusal(path, dlerror());
        return NULL;
    }
    plait_plugin_entry_fn entry = (plait_plugin_entry_fn)dlsym(library, PLAIT_PLUGIN_ENTRY);
    dlclose(library);
    if (!entry) {
        plait_set_error("%s is not a plugin: it lacks %s", path, PLAIT_PLUGIN_ENTRY);
        return NULL;
    }
    pthread_mutex_lock(&one_at_a_time);
    error_set("its entry point gave nothing");
    const plait_plugin *offered = entry(host);
    pthread_mutex_unlock(&one_at_a_time);
    if (!offered)
        plait_prefix_error("%s", path);
    return offered;
}

static plait_status check_version(const plait_plugin *plugin) {
    if (plugin->abi_major != PLAIT_ABI_MAJOR)
        return PLAIT_FAIL(
            "it is built for version %d of the plugin ABI, and this host has version %d",
            plugin->abi_major, PLAIT_ABI_MAJOR);
    const char *needs = plugin->needs;
    for (plait_text need; needs && plait_next_word(&needs, &need);)
        if (!host_offers(need.text))
            return PLAIT_FAIL(
                "it needs %s, which this host lacks: it is built for version %d.%d of "
                "the plugin ABI, and this host has %d.%d",
                need.text, plugin->abi_major, plugin->abi_minor, PLAIT_ABI_MAJOR, PLAIT_ABI_MINOR);
    return PLAIT_OK;
}

static plait_status check_tables(const plait_plugin *plugin) {
    PLAIT_EACH_ROW (plait_option, option, plugin->options) {
        if (!option->key)
            return PLAIT_FAIL("one of its options has no key");
        if (option->kind < PLAIT_OPTION_BOOL || option->kind > PLAIT_OPTION_PLUGINS)
            return PLAIT_FAIL("its option '%s' is of kind %d, which this host lacks", option->key,
                              option->kind);
    }
    PLAIT_EACH_OP (op, plugin)
        if (!op->name)
            return PLAIT_FAIL("one of its operators has no name");
    return PLAIT_OK;
}

static plait_status check_and_copy_parts(plait_arena *arena, plait_plugin *plugin) {
    PLAIT_TRY(check_version(plugin));
    if ((plugin->pass && !(plugin->pass = keep_sized(arena, plugin->pass, sizeof(plait_pass)))) ||
        (plugin->provider &&
         !(plugin->provider = keep_sized(arena, plugin->provider, sizeof(plait_provider)))))
        return PLAIT_FAILED;
    if (plugin->pass && !plugin->pass->run_on_graph && !plugin->pass->run_on_plan)
        return PLAIT_FAIL("its pass has no function to run, or the pass's `size` is not set");
    if (plugin->provider && !plugin->provider->accept)
        return PLAIT_FAIL("its provider has no `accept`, or the provider's `size` is not set");
    return check_tables(plugin);
}

const plait_plugin *open_plugin(plait_arena *arena, const char *path) {
    const plait_plugin *offered = enter(path);
    if (offered && offered->size == 0) {
        plait_set_error("%s: its `size` is not set", path);
        return NULL;
    }
    plait_plugin *copy = offered ? keep_sized(arena, offered, sizeof *copy) : NULL;
    if (!copy || check_and_copy_parts(arena, copy) == PLAIT_OK)
        return copy;
    plait_prefix_error("%s", path);
    return NULL;
}
