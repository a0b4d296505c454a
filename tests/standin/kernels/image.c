#include "tests/standin/kernels/image.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdk/base/embed.h"
#include "sdk/base/map.h"
#include "sdk/cache/disk.h"
#include "tests/standin/kernels/dialect.cuh"

PLAIT_EMBED(machine_text, "tests/standin/kernels/machine.h");
PLAIT_EMBED(dialect_text, "tests/standin/kernels/dialect.cuh");

/* The sanitizers need no library in this form: see dialect.cuh. */
static const char flags[] =
    "-xc++ -std=c++17 -Og -w -pipe -shared -fPIC -nodefaultlibs -fvisibility=hidden "
    "-fno-exceptions -fno-asynchronous-unwind-tables -fno-strict-aliasing -ffp-contract=off "
    "-fno-math-errno -fsanitize=kernel-address --param=asan-stack=0 --param=asan-globals=0 "
    "--param=asan-instrumentation-with-call-threshold=0 "
    "-fsanitize=signed-integer-overflow,integer-divide-by-zero,shift,bounds,float-cast-overflow";

enum { MOST_WORDS = 32 };

/* The SDK's helpers ask this much of a host. */
static plait_status print_error(const char *message) {
    fprintf(stderr, "stand-in: %s\n", message);
    return PLAIT_FAILED;
}

__attribute__((constructor)) static void play_host(void) {
    static const plait_host table = {.fail = print_error, .allocate = malloc, .free = free};
    host = &table;
}

static bool write_file(const char *path, const char *text) {
    FILE *out = fopen(path, "we");
    bool is_written = out && fputs(text, out) >= 0;
    return out && fclose(out) == 0 && is_written;
}

void image_publish(const char *image) {
    const char *folder = plait_folder_named("STANDIN_SOURCES");
    char *path;
    if (!folder || !plait_disk_open(folder) ||
        asprintf(&path, "%s/%016" PRIx64 ".cu", folder, plait_hash(image, strlen(image), 0)) < 0)
        return;
    if (!write_file(path, image))
        perror(path);
    free(path);
}

/* asm("code" : "=h"(a) : "f"(b)); becomes ptx("code" , "=h",(a) , "f",(b)); */
static void write_with_calls_for_asm(FILE *out, const char *source) {
    for (const char *statement; (statement = strstr(source, " asm("));) {
        fprintf(out, "%.*s ptx", (int)(statement - source), source);
        for (source = statement + strlen(" asm"); *source && *source != '\n'; source++) {
            if (source[0] == '(' && source[-1] == '"')
                fputc(',', out);
            fputc(*source == ':' ? ',' : *source, out);
        }
    }
    fputs(source, out);
}

/* For the caller to free. */
static char *translate(const char *image, const char *name) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fprintf(out, "%s%s#line 0 \"plait.cu\"\n", machine_text, dialect_text);
    write_with_calls_for_asm(out, strchr(image, '\n'));
    fprintf(out, "\nSTANDIN_DESCRIBE(%s)\n", name);
    fclose(out);
    return text;
}

static bool run_compiler(const char *source, const char *object) {
    char line[sizeof flags];
    char *command[MOST_WORDS] = {"g++", "-o", (char *)object};
    int count = 3;
    for (char *rest = memcpy(line, flags, sizeof flags); (command[count] = strsep(&rest, " "));)
        count++;
    command[count++] = (char *)source;
    command[count++] = "-lm";
    command[count++] = "-lc";
    command[count] = "-lgcc";
    pid_t child;
    int status;
    return posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static bool build(const char *folder, const char *text, uint64_t key, const char *path) {
    plait_text source = {0}, object = {0};
    plait_text_add(&source, "%s/draft-%d.cu", folder, getpid());
    plait_text_add(&object, "%s/draft-%d.so", folder, getpid());
    bool is_built = write_file(source.text, text) && run_compiler(source.text, object.text) &&
                    plait_disk_seal(object.text, key) == PLAIT_OK && rename(object.text, path) == 0;
    unlink(source.text);
    plait_disk_trim(folder);
    return is_built;
}

const standin_kernel *image_build(const char *image, const char *name) {
    PLAIT_SCOPED_ARENA(arena);
    const char *folder =
        plait_folder_named("STANDIN_CACHE") ?: plait_disk_folder(&arena, "standin");
    char *text = folder && plait_disk_open(folder) ? translate(image, name) : NULL;
    if (!text) {
        fputs("the stand-in has no private folder to build kernels in\n", stderr);
        return NULL;
    }
    uint64_t key = plait_hash(text, strlen(text), plait_hash(flags, sizeof flags, 0));
    plait_text path = {0};
    plait_text_add(&path, "%s/%016" PRIx64 ".so", folder, key);
    bool is_there = plait_disk_is_sound(path.text, key) || build(folder, text, key, path.text);
    free(text);
    plait_disk_touch(path.text);
    void *object = is_there ? dlopen(path.text, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!object)
        fprintf(stderr, "%s\n", is_there ? dlerror() : "g++ did not build a kernel");
    return object ? dlsym(object, "standin_description") : NULL;
}
