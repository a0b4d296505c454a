/* The second tier: the system's C compiler builds a shared object, which the disk cache keeps. It
 * is started without a shell, and gets a generated file, so nothing of a model reaches its command.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugins/fuser_cpu/compilers.h"
#include "sdk/base/map.h"
#include "sdk/cache/disk.h"
#include "sdk/loop/emit.h"

static const char flags[] = "-O2 -fno-fast-math -ffp-contract=off -fno-math-errno -fPIC -shared -w";
static const char *const isa_flags[] = {ISA_FLAGS};

/* ---- Settings */

static char **copy_environment(plait_arena *arena) {
    char *const *original = __real_environ;
    int32_t count = 0;
    while (original && original[count])
        count++;
    char **copy = PLAIT_NEW(arena, char *, count + 1);
    for (int32_t i = 0; copy && i < count; i++) {
        copy[i] = plait_arena_string(arena, original[i]);
        if (!copy[i])
            return NULL;
    }
    return copy;
}

plait_status cc_read_settings(plait_arena *arena, cc_settings *settings) {
    const char *cc = secure_getenv("CC");
    char *line = plait_format(arena, "%s %s %s", cc && cc[strspn(cc, " \t")] ? cc : "cc", flags,
                              isa_flags[plait_isa_best()]);
    *settings = (cc_settings){
        .command = line ? PLAIT_NEW(arena, char *, strlen(line) + CC_FURTHER_WORDS) : NULL,
        .environment = copy_environment(arena),
        .cache = plait_disk_folder(arena, "kernels"),
        .temporary_folder = plait_arena_string(arena, plait_folder_named("TMPDIR") ?: "/tmp")};
    if (!settings->command || !settings->environment || !settings->temporary_folder)
        return PLAIT_FAILED;
    for (char *word; (word = strtok_r(line, " \t", &line));)
        settings->command[settings->n_words++] = word;
    return PLAIT_OK;
}

/* ---- Fork and exit */

/* The files of one compilation. */
typedef struct {
    char *source, *object;
    const char *private_folder; /* that holds them, if the cache cannot be used */
    pid_t compiler;
} draft;

/* Guards `unattended`, and keeps fork and exit away from the dynamic loader while it is at work. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const draft *unattended;
static bool is_exiting;
static _Thread_local bool is_background;

void cc_enter_background(void) {
    is_background = true;
}

void cc_before_fork(void) {
    pthread_mutex_lock(&lock);
}

void cc_after_fork(bool in_child) {
    if (in_child)
        unattended = NULL;
    pthread_mutex_unlock(&lock);
}

static void remove_draft(const draft *d) {
    if (d->source)
        unlink(d->source);
    if (d->object)
        unlink(d->object);
    if (d->private_folder)
        rmdir(d->private_folder);
}

__attribute__((destructor)) static void stop_compiler(void) {
    pthread_mutex_lock(&lock);
    is_exiting = true;
    if (unattended) {
        kill(-unattended->compiler, SIGTERM);
        remove_draft(unattended);
    }
    pthread_mutex_unlock(&lock);
}

/* ---- Compiling */

/* The compiler gets none of this process's files or blocked signals, and a process group. */
static int spawn(pid_t *child, char *const *command, char *const *environment) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int error = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    for (int file = STDIN_FILENO; !error && file <= STDERR_FILENO; file++)
        error = posix_spawn_file_actions_addopen(&files, file, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawnp(child, command[0], &files, &attributes, command, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static plait_status run_compiler(const cc_settings *settings, draft *d) {
    char **command = settings->command;
    char *further[CC_FURTHER_WORDS] = {"-o", d->object, d->source};
    memcpy(command + settings->n_words, further, sizeof further);
    pthread_mutex_lock(&lock);
    int error = is_exiting ? ECANCELED : spawn(&d->compiler, command, settings->environment);
    if (is_background && !error)
        unattended = d;
    pthread_mutex_unlock(&lock);
    if (error)
        return PLAIT_FAIL("cannot start the C compiler %s: %s", command[0], strerror(error));

    /* If the program reaps children itself the status is lost, and loading shows any failure. */
    int status = 0;
    while (waitpid(d->compiler, &status, 0) < 0 && errno == EINTR)
        continue;
    pthread_mutex_lock(&lock);
    if (is_background)
        unattended = NULL;
    pthread_mutex_unlock(&lock);
    return status == 0 ? PLAIT_OK : PLAIT_FAIL("the C compiler %s failed on a kernel", command[0]);
}

static plait_status write_source(plait_arena *arena, draft *d, const char *folder,
                                 const char *source) {
    char *path = plait_format(arena, "%s/draft-XXXXXX.c", folder);
    int file = path ? mkostemps(path, (int)strlen(".c"), O_CLOEXEC) : -1;
    if (file < 0)
        return PLAIT_FAIL("cannot write in %s: %s", folder, strerror(errno));
    d->source = path;
    d->object = plait_format(arena, "%s.so", path);
    bool is_written = write(file, source, strlen(source)) == (ssize_t)strlen(source);
    close(file);
    return is_written && d->object ? PLAIT_OK : PLAIT_FAIL("cannot write %s", path);
}

static plait_status open_object(const char *path, module *m) {
    pthread_mutex_lock(&lock);
    void *image = is_exiting ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    bool is_whole = image;
    for (int32_t s = 0; is_whole && s < m->n_stages; s++) {
        m->stages[s] = (plait_stage_code *)dlsym(image, stage_name(s).text);
        is_whole = m->stages[s];
    }
    plait_status status =
        is_whole ? PLAIT_OK : PLAIT_FAIL("cannot load a kernel: %s", dlerror() ?: "it is too late");
    if (is_whole)
        m->image = image;
    else if (image)
        dlclose(image);
    pthread_mutex_unlock(&lock);
    return status;
}

/* Leaves a sound shared object at the draft's `object`. */
static plait_status compile(plait_arena *arena, const cc_settings *settings, draft *d,
                            const char *source, uint64_t key) {
    PLAIT_TRY(write_source(arena, d, d->private_folder ?: settings->cache, source));
    PLAIT_TRY(run_compiler(settings, d));
    return plait_disk_seal(d->object, key);
}

static plait_status load_without_cache(plait_arena *arena, const cc_settings *settings,
                                       const char *source, module *m) {
    char *folder = plait_format(arena, "%s/plait-XXXXXX", settings->temporary_folder);
    if (!folder || !mkdtemp(folder))
        return PLAIT_FAIL("cannot write in %s: %s", settings->temporary_folder, strerror(errno));
    draft d = {.private_folder = folder};
    plait_status status = compile(arena, settings, &d, source, 0);
    if (status == PLAIT_OK)
        status = open_object(d.object, m);
    remove_draft(&d);
    return status;
}

static plait_status load_with_cache(plait_arena *arena, const cc_settings *settings,
                                    const char *source, module *m) {
    uint64_t key = plait_hash(source, strlen(source), 0);
    for (int32_t i = 0; i < settings->n_words; i++)
        key = plait_hash(settings->command[i], strlen(settings->command[i]), key);
    const char *path = plait_format(arena, "%s/%016" PRIx64 ".so", settings->cache, key);
    if (!path)
        return PLAIT_FAILED;
    if (plait_disk_is_sound(path, key) && open_object(path, m) == PLAIT_OK) {
        plait_disk_touch(path);
        return PLAIT_OK;
    }
    draft d = {0};
    plait_status status = compile(arena, settings, &d, source, key);
    if (status == PLAIT_OK)
        status = open_object(rename(d.object, path) == 0 ? path : d.object, m);
    remove_draft(&d);
    plait_disk_trim(settings->cache);
    return status;
}

plait_status cc_load(const cc_settings *settings, const char *vectors, module *m) {
    char *source = NULL;
    size_t length;
    FILE *out = open_memstream(&source, &length);
    if (!out)
        return PLAIT_FAIL("out of memory");
    plait_emit_headers(out);
    fputs(vectors, out);
    plait_status status = close_text(out);
    PLAIT_SCOPED_ARENA(arena);
    if (status == PLAIT_OK)
        status = settings->cache && plait_disk_open(settings->cache)
                     ? load_with_cache(&arena, settings, source, m)
                     : load_without_cache(&arena, settings, source, m);
    free(source);
    return status;
}

void cc_unload(module *m) {
    if (!m->image)
        return;
    pthread_mutex_lock(&lock);
    dlclose(m->image);
    pthread_mutex_unlock(&lock);
}
