/* plait manual: the manual page, made from the commands' own tables. */
#include <string.h>

#include "cli/command.h"

/* As roff reads it. No text here has a line that starts with a dot or an apostrophe. */
static void print_text(const char *text) {
    for (; *text; text++)
        if (strchr("-'`\\", *text))
            fputs(*text == '-'    ? "\\-"
                  : *text == '\'' ? "\\(aq"
                  : *text == '`'  ? "\\(ga"
                                  : "\\e",
                  stdout);
        else
            putchar(*text);
}

static void print_line(const char *text) {
    print_text(text);
    putchar('\n');
}

static void print_flags(const struct argp_option *flags) {
    EACH_FLAG (flag, flags) {
        fputs(".TP\n\\fB\\-\\-", stdout);
        print_text(flag->name);
        fputs("\\fR \\fI", stdout);
        print_text(flag->arg ?: "");
        puts("\\fR");
        print_line(flag->doc);
    }
}

static void print_command(const command *shown) {
    printf(".SS plait %s %s\n", shown->name, operands_of(shown) ?: "");
    print_text(shown->summary);
    puts(".");
    print_flags(shown->options);
    puts(".PP\n.EX");
    print_line(shown->examples);
    puts(".EE");
}

static const char *const environment[][2] = {
    {"PLAIT_PIPELINE", "The default pipeline: a file, or a shipped name."},
    {"PLAIT_PLUGIN_PATH", "Further folders of plugins, with colons between."},
    {"PLAIT_ISA", "The best instruction set to use, such as baseline or avx2."},
    {"CC", "The C compiler that rebuilds hot fused kernels. None is needed."},
    {"XDG_CACHE_HOME", "Compiled kernels are kept in plait/ there. The default is ~/.cache."},
    {"NO_COLOR", "Turns colour off."},
};

static plait_status print_manual(const arguments *args) {
    printf(".TH PLAIT 1 \"\" \"plait %s\"\n", plait_version());
    puts(".SH NAME\nplait \\- compile, run and train ONNX models\n"
         ".SH SYNOPSIS\n\\fBplait\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR...]\n"
         ".SH OPTIONS\nEach command that loads a pipeline takes these:");
    print_flags(common_flags);
    puts(".PP\nEach that takes a \\fIMODEL\\fR takes these too:");
    print_flags(input_flags);
    puts(".SH COMMANDS");
    for (const command *const *each = commands; *each; each++)
        print_command(*each);
    puts(".SH ENVIRONMENT");
    for (int32_t i = 0; i < PLAIT_COUNT(environment); i++)
        printf(".TP\n.B %s\n%s\n", environment[i][0], environment[i][1]);
    puts(".SH EXIT STATUS\n" EXIT_STATUSES);
    return PLAIT_OK;
}

const command manual_command = {
    .name = "manual",
    .summary = "Print the manual page",
    .examples = "  plait manual | man -l -",
    .run = print_manual,
};
