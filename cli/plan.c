/* plait plan */
#include "tools/plan.h"

#include <stdlib.h>
#include <string.h>

#include "cli/job.h"
#include "cli/print.h"
#include "cli/roles.h"
#include "tools/pass_log.h"
#include "tools/see/trace.h"
#include "tools/see/why.h"
#include "tools/timing.h"

enum { FLAG_GRAPH = FLAG_OWN, FLAG_PASSES, FLAG_WHY, FLAG_SOURCE, FLAG_TRACE };

#define WARM_UP_SECONDS 0.2

typedef struct {
    int view;            /* the flag that chooses what to show, or 0 for the steps */
    const char *subject; /* and its value */

    plait_pass_log passes;
    plait_story story;
} planning;

static error_t parse(int key, char *text, struct argp_state *state) {
    planning *own = ((arguments *)state->input)->own;
    if (key < FLAG_GRAPH || key > FLAG_TRACE)
        return ARGP_ERR_UNKNOWN;
    if (own->view)
        argp_error(state,
                   "only one of --graph, --passes, --why, --source and --trace can be given");
    own->view = key;
    own->subject = text;
    return 0;
}

static bool observe(void *user, const plait_event *event) {
    planning *own = user;
    plait_story_follow(&own->story, event);
    return plait_log_pass(&own->passes, event) && print_warning(NULL, event);
}

/* ---- The steps, and the graph */

static plait_text remarks(const plait_step_report *step) {
    plait_text text = {""};
    if (step->n_outputs > 1)
        plait_text_add(&text, " and %d more", step->n_outputs - 1);
    if (step->n_skipped > 0)
        plait_text_add(&text, "  (skips %d)", step->n_skipped);
    if (step->overlaps)
        plait_text_add(&text, "  (overlaps)");
    return text;
}

static void print_plan(const plait_report *report) {
    int width = (int)strlen("result");
    for (int32_t i = 0; i < report->n_steps; i++) {
        int length = (int)strlen(layout_text(&report->steps[i]->output).text);
        width = PLAIT_MAX(width, length);
    }
    printf("step  segment  phase     %-10s  %-*s  operators\n", "provider", width, "result");
    for (int32_t i = 0; i < report->n_steps; i++) {
        const plait_step_report *step = report->steps[i];
        printf("%4d  %7d  %-8s  %-10s  %-*s  %s %s %s%s\n", i, step->segment,
               plait_phase_name(step->phase), step->provider, width,
               layout_text(&step->output).text, plait_step_ops(step).text, step->adds ? "+>" : "->",
               printable(plait_step_result(step).text).text, remarks(step).text);
    }
    printf("\n%d step%s, in an arena of %s\n", report->n_steps, report->n_steps == 1 ? "" : "s",
           bytes_text((double)report->arena_bytes).text);
}

/* The graph needs no sizes, so without inputs those that are symbolic stay so. */
static plait_status show_graph(const arguments *args, job *work) {
    if (args->inputs.count || args->shapes.count)
        PLAIT_TRY(job_gather_inputs(work, args));
    char *text = plait_model_print_optimised(work->model, work->inputs,
                                             PLAIT_PRINT_TYPES | PLAIT_PRINT_BRIEF);
    if (!text)
        return PLAIT_FAILED;
    plait_status status = PLAIT_OK;
    if (args->json)
        status = print_json(json_pack("{so}", "graph", plait_json_text(text)));
    else
        fputs(text, stdout);
    plait_free(text);
    return status;
}

static plait_status show_steps(const arguments *args, const plait_report *report) {
    if (args->json)
        return print_json(plait_plan_json(report));
    print_plan(report);
    return PLAIT_OK;
}

/* ---- The passes, and what they did to one node */

static plait_status show_passes(const arguments *args, const plait_pass_log *log) {
    if (args->json)
        return print_json(json_pack("{so}", "passes", plait_pass_log_json(log)));
    printf("%-16s %9s %9s %9s %9s\n", "pass", "ms", "rewrites", "nodes in", "nodes out");
    for (const plait_pass_entry *pass = log->at; pass < log->at + log->count; pass++)
        printf("%-16s %9.3f %9d %9d %9d\n", printable(pass->name).text, pass->seconds * 1e3,
               pass->rewrites, pass->nodes_before, pass->nodes_after);
    return PLAIT_OK;
}

static plait_status show_story(const arguments *args, plait_story *story,
                               const plait_report *report) {
    PLAIT_TRY(plait_story_end(story, report));
    const plait_story_line *end = story->lines.at + story->lines.count;
    if (!args->json) {
        for (const plait_story_line *line = story->lines.at; line < end; line++)
            printf("%-14s %s\n", printable(line->who).text, printable(line->what).text);
        return PLAIT_OK;
    }
    json_t *lines = json_array();
    for (const plait_story_line *line = story->lines.at; line < end; line++)
        lines = plait_json_append(lines,
                                  json_pack("{so ss so}", "who", plait_json_text(line->who), "kind",
                                            line->kind, "what", plait_json_text(line->what)));
    return print_json(json_pack("{so so}", "node", plait_json_text(story->name), "story", lines));
}

/* ---- Generated code, and the trace */

static bool is_chosen(const plait_report *report, int32_t step, const char *subject) {
    plait_text number = {""};
    plait_text_add(&number, "%d", step);
    return strcmp(subject, "all") == 0 || strcmp(subject, number.text) == 0 ||
           plait_step_stands_for(report->steps[step], subject);
}

static plait_status check_sources(const plait_report *report, const char *subject) {
    const plait_step_report *chosen = NULL;
    for (int32_t i = 0; i < report->n_steps; i++)
        if (is_chosen(report, i, subject) && (chosen = report->steps[i])->source)
            return PLAIT_OK;
    if (strcmp(subject, "all") == 0)
        return PLAIT_OK;
    return chosen ? PLAIT_FAIL("'%s' runs on %s, which has generated no code for it", subject,
                               chosen->provider)
                  : PLAIT_FAIL("no step has the number '%s', or stands for a node of that name",
                               subject);
}

static plait_status show_sources(const arguments *args, const plait_report *report,
                                 const char *subject) {
    PLAIT_TRY(check_sources(report, subject));
    json_t *kernels = args->json ? json_array() : NULL;
    for (int32_t i = 0; i < report->n_steps; i++) {
        const plait_step_report *step = report->steps[i];
        if (!step->source || !is_chosen(report, i, subject))
            continue;
        if (args->json)
            kernels = plait_json_append(
                kernels,
                plait_json_merge(plait_step_json(step), json_pack("{si so}", "step", i, "source",
                                                                  plait_json_text(step->source))));
        else
            printf("/* step %d, %s: %s */\n%s\n", i, step->provider, plait_step_ops(step).text,
                   step->source);
    }
    return args->json ? print_json(json_pack("{so}", "kernels", kernels)) : PLAIT_OK;
}

static plait_status write_trace(const arguments *args, const plait_report *report,
                                const char *path) {
    json_t *trace = plait_trace_json(report);
    char *text = json_dumps(trace, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(trace);
    plait_status status =
        text ? plait_write_text(path, text) : PLAIT_FAIL("out of memory for the trace");
    free(text);
    PLAIT_TRY(status);
    return show_steps(args, report);
}

/* ---- The whole */

static plait_status warm_up(const job *work) {
    PLAIT_SCOPED_RESULTS(results);
    PLAIT_TRY(plait_results_compute(&results, work->model, work->inputs));
    return plait_time_steady_runs(work->model, work->inputs, &results, WARM_UP_SECONDS,
                                  &(plait_timing){0});
}

static plait_status show_report(const arguments *args, const plait_report *report) {
    planning *own = args->own;
    switch (own->view) {
    case FLAG_PASSES:
        return show_passes(args, &own->passes);
    case FLAG_WHY:
        return show_story(args, &own->story, report);
    case FLAG_SOURCE:
        return show_sources(args, report, own->subject);
    case FLAG_TRACE:
        return write_trace(args, report, own->subject);
    default:
        return show_steps(args, report);
    }
}

static plait_status show(const arguments *args, job *work) {
    planning *own = args->own;
    if (own->view == FLAG_GRAPH)
        return show_graph(args, work);
    if (own->view == FLAG_WHY)
        PLAIT_TRY(plait_story_begin(&own->story, work->model, own->subject));
    PLAIT_TRY(job_gather_inputs(work, args));
    if (own->view == FLAG_TRACE) {
        PLAIT_TRY(check_unread(own->subject, args, work->model));
        PLAIT_TRY(warm_up(work));
    }
    plait_report *report = plait_model_report(work->model, work->inputs);
    plait_status status = report ? show_report(args, report) : PLAIT_FAILED;
    plait_free(report);
    return status;
}

static plait_status plan(const arguments *args) {
    planning *own = args->own;
    own->story.arena = args->arena;
    plait_config config = config_from(args);
    config.compile_later = true;
    config.on_event = observe;
    config.user = own;
    job work;
    PLAIT_TRY(job_load(&work, args, &config));
    plait_status status = show(args, &work);
    plait_model_free(work.model);
    return status;
}

const command plan_command = {
    .name = "plan",
    .summary = "Show what will run, after all passes, and why",
    .examples = "  plait plan model.onnx --shape x=1x3x224x224\n"
                "  plait plan model.onnx --why /layer1/Add\n"
                "  plait plan model.onnx --source 12\n"
                "  plait plan model.onnx --trace trace.json",
    .options =
        (const struct argp_option[]){
            {"graph", FLAG_GRAPH, NULL, 0, "Print the optimised graph, in place of the steps"},
            {"passes", FLAG_PASSES, NULL, 0,
             "Print each graph pass's time, rewrites and node counts"},
            {"why", FLAG_WHY, "NODE", 0,
             "Tell what became of a node, by its name or its output's, and why it was not fused or "
             "claimed"},
            {"source", FLAG_SOURCE, "STEP|NODE|all", 0,
             "Print the code that was generated for a fused kernel"},
            {"trace", FLAG_TRACE, "OUT.json", 0, "Also write a Chrome trace of a warm run"},
            {0}},
    .parse = parse,
    .own_bytes = sizeof(planning),
    .run = plan,
    .loads_itself = true,
};
