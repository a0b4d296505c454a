/* plait new-plugin: one of examples/plugins, under the user's name. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/print.h"
#include "tools/file.h"
#include "tools/text.h"

enum { LONGEST_NAME = 64 };

#define KINDS(X)                                                                                   \
    X(fuser, tiny_fuser)                                                                           \
    X(pass, add_negated)                                                                           \
    X(kernel, task_relu) X(operator, distance_op) X(property, large_floats) X(device, toy_device)
#define DECLARE(kind, example) extern const char text_of_##example##_c[], text_of_##example##_ini[];
#define DESCRIBE(kind, example) {#kind, #example, text_of_##example##_c, text_of_##example##_ini},
#define WORD(kind, example) " " #kind

KINDS(DECLARE)
extern const char text_of_Makefile[];

static const struct start {
    const char *kind, *example, *source, *pipeline;
} starts[] = {KINDS(DESCRIBE)};

typedef struct {
    const struct start *start;
    const char *name;
} operands;

static const struct start *start_for(struct argp_state *state, const char *kind) {
    for (int32_t i = 0; i < PLAIT_COUNT(starts); i++)
        if (strcmp(starts[i].kind, kind) == 0)
            return &starts[i];
    argp_error(state, "'%s' is not one of" KINDS(WORD), kind);
    return NULL;
}

static void check_name(struct argp_state *state, const char *name) {
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (name[length] || length == 0 || length > LONGEST_NAME || *name == '-' ||
        strcmp(name, "pipeline") == 0)
        argp_error(state,
                   "a plugin's name is up to %d letters, digits, _ and -, and not 'pipeline'",
                   LONGEST_NAME);
}

static error_t parse(int key, char *text, struct argp_state *state) {
    operands *own = ((arguments *)state->input)->own;
    if (key == ARGP_KEY_END && !own->name)
        argp_error(state, "it takes a KIND, one of" KINDS(WORD) ", and a NAME");
    if (key != ARGP_KEY_ARG || own->name)
        return ARGP_ERR_UNKNOWN;
    if (own->start)
        check_name(state, own->name = text);
    else
        own->start = start_for(state, text);
    return 0;
}

static plait_status write_files(plait_arena *arena, const operands *own, plait_words *paths) {
    const char *files[][2] = {
        {plait_format(arena, "%s/%s.c", own->name, own->name), own->start->source},
        {plait_format(arena, "%s/%s.ini", own->name, own->name), own->start->pipeline},
        {plait_format(arena, "%s/Makefile", own->name), text_of_Makefile}};
    for (int32_t i = 0; i < PLAIT_COUNT(files); i++) {
        const char *text = plait_replace(arena, files[i][1], own->start->example, own->name);
        PLAIT_TRY(text ? plait_add_word(arena, paths, files[i][0]) : PLAIT_FAILED);
        PLAIT_TRY(plait_write_text(files[i][0], text));
    }
    return PLAIT_OK;
}

static plait_status new_plugin(const arguments *args) {
    const operands *own = args->own;
    const char *name = own->name;
    plait_words paths = {0};
    if (mkdir(name, 0777) != 0)
        return PLAIT_FAIL("cannot make the folder %s: %m", name);
    if (write_files(args->arena, own, &paths) != PLAIT_OK) {
        for (int32_t i = 0; i < paths.count; i++)
            unlink(paths.at[i]);
        rmdir(name);
        return PLAIT_FAILED;
    }
    if (args->json)
        return print_json(json_pack("{so}", "files", plait_json_texts(paths.at)));
    printf("Wrote a working %s in %s/. Next:\n"
           "  make -C %s\n"
           "  plait check-plugin %s/%s.so\n"
           "  plait plan MODEL --pipeline %s/%s.ini\n",
           own->start->kind, name, name, name, name, name, name);
    return PLAIT_OK;
}

const command new_plugin_command = {
    .name = "new-plugin",
    .summary = "Write a working plugin to start from",
    .examples =
        "  plait new-plugin fuser my_fuser && make -C my_fuser\n\nA KIND is one of" KINDS(WORD),
    .operands = "KIND NAME",
    .parse = parse,
    .own_bytes = sizeof(operands),
    .run = new_plugin,
};
