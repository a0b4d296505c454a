/* plait config */
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/print.h"
#include "tools/text.h"

enum { FLAG_CFLAGS = FLAG_OWN, FLAG_LIBS, FLAG_EMBED };

typedef struct {
    bool cflags, libs, embed;
} own_flags;

static error_t parse(int key, char *text, struct argp_state *state) {
    own_flags *own = ((arguments *)state->input)->own;
    own->cflags |= key == FLAG_CFLAGS;
    own->libs |= key == FLAG_LIBS;
    own->embed |= key == FLAG_EMBED;
    if (key == ARGP_KEY_END && !own->cflags && !own->libs)
        own->cflags = own->libs = true;
    return key >= FLAG_CFLAGS && key <= FLAG_EMBED ? 0 : ARGP_ERR_UNKNOWN;
}

/* The program is PREFIX/bin/plait, wherever the installation has been moved. */
static const char *find_prefix(plait_arena *arena) {
    char *program = PLAIT_NEW(arena, char, PATH_MAX);
    if (!program || !realpath("/proc/self/exe", program)) {
        plait_set_error("the program cannot tell where it is: %m");
        return NULL;
    }
    const char *prefix = dirname(dirname(program));
    const char *header = plait_format(arena, "%s/" INCLUDE_DIR "/plait/plugin.h", prefix);
    if (!header || access(header, R_OK) == 0)
        return header ? prefix : NULL;
    plait_set_error("there is no %s: install Plait, by pip or by meson, and ask that copy", header);
    return NULL;
}

/* In each, @ stands for the prefix. */
static const char *templates(const own_flags *own, bool libs) {
    if (own->embed)
        return libs ? "-L@/" LIB_DIR " -Wl,-rpath,@/" LIB_DIR " " EMBED_LIBS : "-I@/" INCLUDE_DIR;
    return libs ? "-L@/" LIB_DIR " " PLUGIN_LIBS
                : "-I@/" INCLUDE_DIR " -I@/" INCLUDE_DIR "/plait-sdk " PLUGIN_CFLAGS;
}

static plait_status add_flags(plait_arena *arena, plait_words *flags, const char *list,
                              const char *prefix) {
    for (plait_text word; plait_next_word(&list, &word);)
        PLAIT_TRY(plait_add_word(arena, flags, plait_replace(arena, word.text, "@", prefix)));
    return PLAIT_OK;
}

/* Escaped for a shell, as pkg-config does. */
static void print_flags(const plait_words *flags) {
    for (int32_t i = 0; i < flags->count; i++) {
        for (const char *c = flags->at[i]; *c; c++)
            printf(strchr(" \t\"#$&'()*;<>?[\\]`{|}~!", *c) ? "\\%c" : "%c", *c);
        putchar(i + 1 < flags->count ? ' ' : '\n');
    }
}

static plait_status config(const arguments *args) {
    const own_flags *own = args->own;
    const char *prefix = find_prefix(args->arena);
    plait_words flags = {0};
    if (!prefix)
        return PLAIT_FAILED;
    if (own->cflags)
        PLAIT_TRY(add_flags(args->arena, &flags, templates(own, false), prefix));
    if (own->libs)
        PLAIT_TRY(add_flags(args->arena, &flags, templates(own, true), prefix));
    if (args->json)
        return print_json(json_pack("{so so}", "prefix", plait_json_text(prefix), "flags",
                                    plait_json_texts(flags.at)));
    print_flags(&flags);
    return PLAIT_OK;
}

static const struct argp_option flags[] = {
    {"cflags", FLAG_CFLAGS, NULL, 0, "The compiler's flags"},
    {"libs", FLAG_LIBS, NULL, 0, "The linker's flags"},
    {"embed", FLAG_EMBED, NULL, 0, "For a program that embeds Plait, and not for a plugin"},
    {0},
};

const command config_command = {
    .name = "config",
    .summary = "Print the flags for building against this installation",
    .examples = "  cc -shared mine.c $(plait config --cflags --libs) -o mine.so\n"
                "  cc main.c $(plait config --embed --cflags --libs) -o main",
    .options = flags,
    .parse = parse,
    .own_bytes = sizeof(own_flags),
    .run = config,
};
