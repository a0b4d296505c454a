/* The flags of all subcommands, read by argp. */
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "tools/text.h"

enum { FLAG_GROUPS = 3 };

const struct argp_option input_flags[] = {
    {"input", FLAG_INPUT, "FILE", 0,
     "Inputs, as FILE.npz, NAME=FILE.npy, or NAME=FILE.npz for a sparse one. Any that is not given "
     "is seeded random values"},
    {"shape", FLAG_SHAPE, "NAME=SIZES", 0, "The sizes of a random input, as in x=1x3x224x224"},
    {"threads", FLAG_THREADS, "N", 0, "Threads for one run (default: all usable cores)"},
    {"wrt", FLAG_WRT, "NAME,...", 0,
     "Take gradients by these inputs and initializers. A name may be a glob, or the word weights"},
    {0},
};

const struct argp_option common_flags[] = {
    {"pipeline", FLAG_PIPELINE, "FILE|NAME", 0,
     "An INI file, or a shipped pipeline such as reference (default: $PLAIT_PIPELINE, or "
     "pipeline, or train where there are gradients)"},
    {"set", FLAG_SET, "SECTION.KEY=VALUE", 0, "Change one key of the pipeline"},
    {"json", FLAG_JSON, NULL, 0, "Print JSON"},
    {0},
};

/* Reads digits, and moves past them. */
static bool read_count(const char **text, int64_t *count) {
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    errno = 0;
    *count = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

/* An archive's own name may hold an equals sign. */
static input_file read_input(char *text) {
    bool is_archive = plait_ends_with(text, ".npz") && access(text, F_OK) == 0;
    char *equals = is_archive ? NULL : strchr(text, '=');
    if (!equals)
        return (input_file){.path = text};
    *equals = '\0';
    return (input_file){.name = text, .path = equals + 1};
}

static bool read_shape(char *text, input_shape *shape) {
    char *equals = strrchr(text, '=');
    if (!equals)
        return false;
    *shape = (input_shape){.name = text};
    for (const char *at = equals + 1; *at; shape->rank++)
        if (shape->rank == PLAIT_MAX_RANK || (shape->rank && *at++ != 'x') ||
            !read_count(&at, &shape->dims[shape->rank]))
            return false;
    *equals = '\0';
    return true;
}

int64_t parse_count(struct argp_state *state, const char *flag, const char *text, int64_t least,
                    int64_t most) {
    int64_t count = 0;
    const char *rest = text;
    if (!read_count(&rest, &count) || *rest || count < least || count > most)
        argp_error(state, "%s takes a number from %" PRId64 " to %" PRId64 ", not '%s'", flag,
                   least, most, text);
    return count;
}

double parse_amount(struct argp_state *state, const char *flag, const char *text) {
    char *end;
    double amount = strtod(text, &end);
    if (end == text || *end || !isfinite(amount) || amount < 0)
        argp_error(state, "%s takes a number that is not negative, not '%s'", flag, text);
    return amount;
}

void check_setting(struct argp_state *state, const char *text) {
    if (!strchr(text, '=') || strcspn(text, ".") > strcspn(text, "="))
        argp_error(state, "--set takes SECTION.KEY=VALUE, not '%s'", text);
}

error_t stored(plait_status status) {
    return status == PLAIT_OK ? 0 : ENOMEM;
}

error_t parse_names(struct argp_state *state, const char *flag, char *text, plait_words *names) {
    plait_arena *arena = ((arguments *)state->input)->arena;
    for (const char *name; (name = strsep(&text, ","));) {
        if (!*name)
            argp_error(state, "%s takes names with commas between, and one is empty", flag);
        if (plait_add_word(arena, names, name) != PLAIT_OK)
            return ENOMEM;
    }
    return 0;
}

static error_t parse_flag(int key, char *text, struct argp_state *state) {
    arguments *args = state->input;
    input_shape shape = {0};
    switch (key) {
    case FLAG_INPUT:
        return stored(PLAIT_PUSH(args->arena, args->inputs, read_input(text)));
    case FLAG_SHAPE:
        if (!read_shape(text, &shape))
            argp_error(state, "--shape takes NAME=SIZES, as in x=1x3x224x224, not '%s'", text);
        return stored(PLAIT_PUSH(args->arena, args->shapes, shape));
    case FLAG_SET:
        check_setting(state, text);
        return stored(plait_add_word(args->arena, &args->settings, text));
    case FLAG_THREADS:
        args->threads = (int32_t)parse_count(state, "--threads", text, 1, PLAIT_MAX_THREADS);
        return 0;
    case FLAG_SECONDS:
        args->seconds = parse_amount(state, "--seconds", text);
        return 0;
    case FLAG_TOLERANCE:
        args->tolerance = fmax(parse_amount(state, "--tolerance", text), DBL_MIN);
        return 0;
    case FLAG_REPORT:
        args->report = text;
        return 0;
    case FLAG_WRT:
        return parse_names(state, "--wrt", text, &args->wrt);
    case FLAG_PIPELINE:
        args->pipeline = text;
        return 0;
    case FLAG_OUTPUT:
        args->output = text;
        return 0;
    case FLAG_JSON:
        args->json = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_own(int key, char *text, struct argp_state *state) {
    const command *chosen = ((const arguments *)state->input)->command;
    error_t error = chosen->parse ? chosen->parse(key, text, state) : ARGP_ERR_UNKNOWN;
    if (error == ARGP_ERR_UNKNOWN && key == ARGP_KEY_ARG)
        argp_error(state, "unexpected argument '%s'", text);
    return error == ARGP_ERR_UNKNOWN ? parse_flag(key, text, state) : error;
}

/* The root parser, whose children are the groups of flags. */
static error_t parse_operand(int key, char *text, struct argp_state *state) {
    arguments *args = state->input;
    bool lacks_model = takes_model(args->command) && !args->model;
    switch (key) {
    case ARGP_KEY_INIT:
        for (int i = 0; i < FLAG_GROUPS; i++)
            state->child_inputs[i] = args;
        return 0;
    case ARGP_KEY_ARG:
        if (!lacks_model)
            return ARGP_ERR_UNKNOWN;
        args->model = text;
        return 0;
    case ARGP_KEY_END:
        if (lacks_model)
            argp_error(state, "no model was given");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

plait_status parse_arguments(arguments *args, int argc, char **argv) {
    const command *chosen = args->command;
    const char *help =
        plait_format(args->arena, "%s.\vExamples:\n%s", chosen->summary, chosen->examples);

    const struct argp own = {chosen->options, parse_own};
    const struct argp inputs = {takes_model(chosen) ? input_flags : NULL, parse_flag};
    const struct argp common = {common_flags, parse_flag};
    const struct argp_child groups[FLAG_GROUPS + 1] = {{&own}, {&inputs}, {&common}, {0}};
    const struct argp root = {
        .parser = parse_operand, .args_doc = operands_of(chosen), .doc = help, .children = groups};
    args->seconds = chosen->seconds;
    argv[0] = plait_format(args->arena, "plait %s", chosen->name);
    argp_err_exit_status = STATUS_WRONG_USAGE;
    args->own = plait_arena_allocate(args->arena, 1, chosen->own_bytes);
    error_t error =
        help && argv[0] && args->own ? argp_parse(&root, argc, argv, 0, NULL, args) : ENOMEM;
    return error ? PLAIT_FAIL("%s", strerror(error)) : PLAIT_OK;
}
