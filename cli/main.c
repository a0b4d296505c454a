/* The `plait` command: chooses a subcommand, and turns its outcome into an exit status. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "cli/job.h"
#include "cli/print.h"
#include "cli/roles.h"
#include "sdk/base/suggest.h"

const command *const commands[] = {&run_command,
                                   &check_command,
                                   &bench_command,
                                   &plan_command,
                                   &opt_command,
                                   &grad_command,
                                   &train_command,
                                   &ab_command,
                                   &bisect_command,
                                   &tune_command,
                                   &plugins_command,
                                   &new_plugin_command,
                                   &check_plugin_command,
                                   &config_command,
                                   &completion_command,
                                   &manual_command,
                                   NULL};

const command *find_command(const char *name) {
    const command *const *each = commands;
    while (*each && strcmp(name, (*each)->name) != 0)
        each++;
    return *each;
}

static void print_usage(FILE *to) {
    fputs("Usage: plait COMMAND [OPTION...]\nCompiles and runs ONNX models.\n\n", to);
    for (const command *const *each = commands; *each; each++)
        fprintf(to, "  %-13s %s\n", (*each)->name, (*each)->summary);
    fputs("\nExamples:\n"
          "  plait run model.onnx --input inputs.npz --output outputs.npz\n"
          "  plait bench model.onnx --shape x=1x3x224x224 --profile\n"
          "\n'plait COMMAND --help' gives a command's options, and 'plait --version' the "
          "version.\n" EXIT_STATUSES "\n",
          to);
}

static plait_status carry_out(const command *chosen, int argc, char **argv) {
    PLAIT_SCOPED_ARENA(arena);
    arguments args = {.arena = &arena, .command = chosen};
    PLAIT_TRY(parse_arguments(&args, argc, argv));
    PLAIT_TRY(check_roles(&args, NULL));
    PLAIT_TRY(override_initializers(&args));
    if (chosen->run)
        return chosen->run(&args);
    job work;
    plait_config config = config_from(&args);
    PLAIT_TRY(job_load(&work, &args, &config));
    plait_status status = chosen->run_on_model(&args, &work);
    plait_model_free(work.model);
    return status;
}

static int exit_status(plait_status status) {
    /* A reader that has seen enough, as `head` has, is no fault. */
    if (status == PLAIT_OK && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        status = PLAIT_FAIL("cannot write the standard output: %s", strerror(errno));
    if (status == PLAIT_OK)
        return STATUS_DONE;
    print_error(plait_last_error());
    return STATUS_REFUSED;
}

static void refuse_command(const char *word) {
    plait_suggestion suggestion = {.typed = word};
    for (const command *const *each = commands; *each; each++)
        plait_suggestion_offer(&suggestion, (*each)->name);
    plait_set_error("there is no command '%s'%s\n", word, plait_suggestion_text(&suggestion).text);
    print_error(plait_last_error());
}

int main(int argc, char **argv) {
    host = plait_host_table();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    const char *word = argc > 1 ? argv[1] : "";
    if (find_command(word))
        return exit_status(carry_out(find_command(word), argc - 1, argv + 1));
    if (argc > 2 && strcmp(word, "help") == 0 && find_command(argv[2]))
        return exit_status(
            carry_out(find_command(argv[2]), 2, (char *[]){argv[2], "--help", NULL}));
    if (plait_has_word("--help -h help", word)) {
        print_usage(stdout);
        return exit_status(PLAIT_OK);
    }
    if (plait_has_word("--version -V", word)) {
        printf("plait %s\n", plait_version());
        return exit_status(PLAIT_OK);
    }
    if (argc > 1)
        refuse_command(word);
    print_usage(stderr);
    return STATUS_WRONG_USAGE;
}
