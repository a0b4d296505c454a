/* plait bisect */
#include "tools/bisect/bisect.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/bisect_time.h"
#include "cli/job.h"
#include "cli/print.h"
#include "cli/roles.h"
#include "tools/settings.h"

enum { FLAG_TIME = FLAG_OWN, FLAG_TIMEOUT };

typedef struct {
    bool time;
    double timeout;
} own_flags;

static error_t parse(int key, char *text, struct argp_state *state) {
    arguments *args = state->input;
    own_flags *own = args->own;
    switch (key) {
    case FLAG_TIME:
        own->time = true;
        return 0;
    case FLAG_TIMEOUT:
        own->timeout = parse_amount(state, "--timeout", text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const char *const symptoms[] = {"sound", "differs", "fails", "crashes", "hangs"};

static void show_progress(const char *what, const plait_outcome *outcome) {
    fprintf(stderr, "  %s: %s\n", printable(what).text, symptoms[outcome->symptom]);
}

/* ---- The command that shows the fault in the reproducer */

static plait_status add_flag(plait_arena *arena, plait_words *words, const char *flag,
                             const char *value) {
    PLAIT_TRY(plait_add_word(arena, words, flag));
    return plait_add_word(arena, words, value);
}

static plait_status reproducing_command(const arguments *args, const plait_bisection *b,
                                        const plait_finding *found, plait_words *words) {
    plait_arena *arena = args->arena;
    const plait_reproducer *files = &found->reproducer;
    plait_config config = b->config;
    PLAIT_TRY(plait_apply_lineup(arena, &found->lineup, &config));
    PLAIT_TRY(add_flag(arena, words, "plait", "bisect"));
    PLAIT_TRY(plait_add_word(arena, words, files->model));
    if (files->inputs)
        PLAIT_TRY(add_flag(arena, words, "--input", files->inputs));
    if (files->wrt.count)
        PLAIT_TRY(add_flag(arena, words, "--wrt", plait_join(arena, &files->wrt, ",")));
    if (args->pipeline)
        PLAIT_TRY(add_flag(arena, words, "--pipeline", args->pipeline));
    if (args->threads)
        PLAIT_TRY(add_flag(arena, words, "--threads", plait_format(arena, "%d", args->threads)));
    for (const char *const *setting = config.settings; *setting; setting++)
        if (strncmp(*setting, PLAIT_OVERRIDE_PREFIX, strlen(PLAIT_OVERRIDE_PREFIX)) != 0)
            PLAIT_TRY(add_flag(arena, words, "--set", *setting));
    if (b->seconds)
        PLAIT_TRY(add_flag(arena, words, "--timeout", plait_format(arena, "%g", b->seconds)));
    return add_flag(arena, words, "--tolerance", plait_format(arena, "%g", b->tolerance));
}

/* ---- For people */

static void print_outcome(const plait_outcome *outcome) {
    if (outcome->symptom == PLAIT_DIFFERS)
        printf("%s\n", plait_difference_text(&outcome->difference).text);
    else
        printf("%s\n", printable(outcome->error).text);
}

static void print_decision(const plait_finding *found) {
    const plait_decision *d = &found->decision;
    bool is_provider = found->culprit.role == PLAIT_AS_PROVIDER;
    if (found->decision_number == 0) {
        printf("%-11s none: it goes wrong even if all that it announces is declined\n",
               is_provider ? "kernel" : "rewrite");
        return;
    }
    if (is_provider)
        printf("kernel      number %d, for", found->decision_number);
    else
        printf("rewrite     number %d, '%s', at", found->decision_number,
               printable(d->rewrite.text).text);
    printf(" %s node '%s'\n", printable(d->op.text).text, printable(d->node.text).text);
    if (found->is_kernel && !is_provider)
        puts("            its group is right when run node by node, so the kernel is at fault");
}

static void print_finding(const plait_bisection *b, const plait_finding *found,
                          const plait_words *command_line) {
    if (!found->culprit.name) {
        printf("Nothing to blame: the results are within %.2g of the reference's, and the "
               "tolerance is %g.\n",
               found->whole.difference.relative, b->tolerance);
        return;
    }
    if (found->whole.symptom == PLAIT_DIFFERS)
        printf("output      '%s': ", printable(found->output).text);
    else
        printf("symptom     ");
    print_outcome(&found->whole);
    printf("culprit     the %s %s, number %d in `%s`\n", plait_role_name(found->culprit.role),
           printable(found->culprit.name).text, found->culprit.index + 1,
           plait_list_key(plait_role_list(found->culprit.role)));
    print_decision(found);
    if (found->value) {
        printf("first value %s'%s': ", found->is_gradient ? "the gradient by " : "",
               printable(found->value).text);
        print_outcome(&found->at_value);
    }
    if (found->reproducer.error) {
        printf("reproducer  none: %s\n", printable(found->reproducer.error).text);
        return;
    }
    printf("reproducer  %d node%s, tried from the file:\n\n", found->reproducer.n_nodes,
           found->reproducer.n_nodes == 1 ? "" : "s");
    print_for_shell(command_line);
}

/* ---- For programs */

static json_t *text_or_null(const char *text) {
    return text && *text ? plait_json_text(text) : json_null();
}

static json_t *reproducer_json(const plait_reproducer *files, const plait_words *command_line) {
    if (files->error)
        return json_pack("{so}", "error", plait_json_text(files->error));
    return json_pack("{so so si so}", "model", plait_json_text(files->model), "inputs",
                     text_or_null(files->inputs), "nodes", files->n_nodes, "command",
                     plait_json_texts(command_line->at));
}

static json_t *finding_json(const plait_bisection *b, const plait_finding *found,
                            const plait_words *command_line) {
    const plait_outcome *whole = &found->whole;
    bool was_compared = whole->symptom <= PLAIT_DIFFERS;
    json_t *verdict = json_pack(
        "{so ss sf so so so}", "pass", text_or_null(found->culprit.name), "symptom",
        symptoms[whole->symptom], "tolerance", b->tolerance, "difference",
        was_compared ? plait_json_number(whole->difference.relative) : json_null(), "output",
        text_or_null(was_compared ? found->output : NULL), "error", text_or_null(whole->error));
    if (!found->culprit.name)
        return verdict;
    const plait_decision *d = &found->decision;
    return plait_json_merge(
        verdict,
        json_pack("{ss si si so so so sb so sb so}", "role", plait_role_name(found->culprit.role),
                  "position", found->culprit.index + 1, "decision", found->decision_number,
                  "rewrite", text_or_null(d->rewrite.text), "op", text_or_null(d->op.text), "node",
                  text_or_null(d->node.text), "kernel", found->is_kernel, "value",
                  text_or_null(found->value), "gradient", found->is_gradient, "reproducer",
                  reproducer_json(&found->reproducer, command_line)));
}

/* ---- The whole */

static plait_status choose_reproducer(const arguments *args, const char **path) {
    const char *name = basename(args->model), *dot = strrchr(name, '.');
    int stem = (int)(dot ? (size_t)(dot - name) : strlen(name));
    if (!(*path = args->output ? args->output
                               : plait_format(args->arena, "%.*s.repro.onnx", stem, name)))
        return PLAIT_FAILED;
    const char *inputs = plait_reproducer_inputs(args->arena, *path);
    if (!inputs || plait_file_to_replace(*path, (char[PATH_MAX]){0}) != PLAIT_OK)
        return PLAIT_FAIL_IN("cannot write %s", *path);
    PLAIT_TRY(check_unread(*path, args, NULL));
    return check_unread(inputs, args, NULL);
}

static plait_status bisect_results(const arguments *args, plait_bisection *b, job *work) {
    plait_finding *found = PLAIT_NEW(args->arena, plait_finding, 1);
    PLAIT_TRY(check_unread(b->reproducer, args, work->model));
    PLAIT_TRY(found ? job_gather_inputs(work, args) : PLAIT_FAILED);
    b->subject.inputs = work->inputs;
    PLAIT_TRY(plait_bisect(b, work->model, found));
    plait_words command_line = {0};
    if (found->reproducer.model)
        PLAIT_TRY(reproducing_command(args, b, found, &command_line));
    if (args->json)
        return print_json(finding_json(b, found, &command_line));
    print_finding(b, found, &command_line);
    return PLAIT_OK;
}

static plait_status bisect(const arguments *args) {
    const own_flags *own = args->own;
    if (own->time)
        return bisect_time(args);
    plait_bisection b = {.arena = args->arena,
                         .subject = {.path = args->model, .wrt = args->wrt.at},
                         .config = config_from(args),
                         .tolerance = args->tolerance,
                         .seconds = own->timeout,
                         .progress = isatty(STDERR_FILENO) ? show_progress : NULL};
    PLAIT_TRY(choose_reproducer(args, &b.reproducer));
    job work = {.model = plait_load_reference(&b)};
    plait_status status = work.model ? bisect_results(args, &b, &work) : PLAIT_FAILED;
    plait_model_free(work.model);
    return status;
}

const command bisect_command = {
    .name = "bisect",
    .summary = "Find the pass that changes the results, crashes or costs time",
    .examples = "  plait bisect model.onnx --input inputs.npz --pipeline mine.ini\n"
                "  plait bisect model.onnx --wrt weights --tolerance 1e-3 --output small.onnx\n"
                "  plait bisect model.onnx --pipeline mine.ini --time",
    .options =
        (const struct argp_option[]){
            TOLERANCE_OPTION,
            {"timeout", FLAG_TIMEOUT, "S", 0,
             "Seconds after which a run counts as hung (default: by the reference's time)"},
            {"output", FLAG_OUTPUT, "OUT.onnx", 0,
             "The reproducer, whose inputs go to OUT.npz (default: MODEL.repro.onnx, in this "
             "folder)"},
            {"time", FLAG_TIME, NULL, 0, "Find the pass or provider that costs time instead"},
            {"seconds", FLAG_SECONDS, "S", 0, "The budget for --time (default: 30)"},
            {0}},
    .parse = parse,
    .seconds = 30,
    .own_bytes = sizeof(own_flags),
    .run = bisect,
    .loads_itself = true,
};
