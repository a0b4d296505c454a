/* A subcommand of `plait`, and what the user asked of it. To add one, define a `command` in a file
 * of its own and list it in main.c. */
#ifndef PLAIT_CLI_COMMAND_H
#define PLAIT_CLI_COMMAND_H

#include <argp.h>
#include <plait/plait.h>

#include "tools/text.h"

enum { STATUS_DONE = 0, STATUS_REFUSED = 1, STATUS_WRONG_USAGE = 2 };
#define EXIT_STATUSES                                                                              \
    "The exit status is 0 when done, 1 when an input is refused, and 2 for wrong usage."

/* Keys for argp. A command's own flags are numbered from FLAG_OWN, in its file. */
enum {
    FLAG_INPUT = 'i',
    FLAG_OUTPUT = 'o',
    FLAG_PIPELINE = 'p',
    FLAG_THREADS = 't',
    FLAG_SHAPE = 256,
    FLAG_SET,
    FLAG_JSON,
    FLAG_SECONDS,
    FLAG_WRT,
    FLAG_TOLERANCE,
    FLAG_REPORT,
    FLAG_OWN = 512
};

/* Rows for the `options` of the commands that take these. */
#define TOLERANCE_OPTION                                                                           \
    {                                                                                              \
        "tolerance", FLAG_TOLERANCE, "T", 0,                                                       \
            "Results differ past this share of an output's largest number (default: 1e-4, and "    \
            "more for gradients and half floats)"                                                  \
    }
#define REPORT_OPTION                                                                              \
    { "report", FLAG_REPORT, "OUT.html", 0, "Also write a page with the times, passes and steps" }

typedef struct input_file {
    const char *name; /* NULL for an archive, or for the model's only input */
    const char *path;
} input_file;

typedef struct input_shape {
    const char *name;
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
} input_shape;

typedef struct arguments {
    plait_arena *arena; /* lasts as long as the command */
    const struct command *command;
    const char *model;
    PLAIT_ARRAY(input_file) inputs;
    PLAIT_ARRAY(input_shape) shapes;
    plait_words settings;
    plait_words wrt;
    const char *pipeline;
    const char *output;
    const char *report;
    int32_t threads;
    double seconds;
    double tolerance; /* 0 unless given */
    bool json;
    void *own; /* the command's `own_bytes`, zeroed, for its `parse` to fill in */
} arguments;

typedef struct job job;

typedef struct command {
    const char *name;
    const char *summary;
    const char *examples;
    const char *operands;              /* for --help, if it takes more than a MODEL */
    const struct argp_option *options; /* those that not every command has, or NULL */
    /* An argp parser, whose input is the `arguments`, for its own flags and further operands. */
    argp_parser_t parse;
    size_t own_bytes;
    double seconds; /* the default of --seconds, if it takes that */
    /* It has one of these two. It takes a MODEL if it has the first, or loads one itself. */
    plait_status (*run_on_model)(const arguments *args, job *work);
    plait_status (*run)(const arguments *args);
    bool loads_itself;
} command;

extern const command ab_command, tune_command, config_command, new_plugin_command;
extern const command run_command, bench_command, plan_command, plugins_command;
extern const command bisect_command, opt_command, check_command, check_plugin_command;
extern const command grad_command, train_command, manual_command, completion_command;

extern const command *const commands[]; /* ends with NULL */
const command *find_command(const char *name);

static inline bool takes_model(const command *chosen) {
    return chosen->run_on_model || chosen->loads_itself;
}

/* NULL if it takes none. */
static inline const char *operands_of(const command *chosen) {
    return chosen->operands ? chosen->operands : takes_model(chosen) ? "MODEL" : NULL;
}

/* Walks a table, which may be NULL, past its headings. */
#define EACH_FLAG(flag, table)                                                                     \
    for (const struct argp_option *(flag) = (table); (flag) && (flag)->doc; (flag)++)              \
        if ((flag)->name)

/* Those of every command, and those of each that takes a model. */
extern const struct argp_option common_flags[], input_flags[];

/* Fills in all but `arena` and `command`. Wrong usage and --help end the process. */
plait_status parse_arguments(arguments *args, int argc, char **argv);

/* For a command's own `parse`. Wrong usage ends the process. */
error_t parse_names(struct argp_state *state, const char *flag, char *text, plait_words *names);
int64_t parse_count(struct argp_state *state, const char *flag, const char *text, int64_t least,
                    int64_t most);
void check_setting(struct argp_state *state, const char *text);
/* What a parser returns once it has stored something. */
error_t stored(plait_status status);
/* Finite, and not negative. */
double parse_amount(struct argp_state *state, const char *flag, const char *text);

#endif
