/* plait plan */
#include "tools/plan.h"

#include <string.h>

#include "cli/job.h"
#include "cli/print.h"

enum { FLAG_GRAPH = FLAG_OWN };

typedef struct {
    bool graph;
} own_flags;

static own_flags *own(const arguments *args) {
    return args->own;
}

static error_t parse(int key, char *text, struct argp_state *state) {
    if (key != FLAG_GRAPH)
        return ARGP_ERR_UNKNOWN;
    own(state->input)->graph = true;
    return 0;
}

static void print_plan(const plait_report *report) {
    int width = (int)strlen("result");
    for (int32_t i = 0; i < report->n_steps; i++) {
        int own = (int)strlen(layout_text(&report->steps[i]->output).text);
        width = PLAIT_MAX(width, own);
    }
    printf("step  segment  phase     %-10s  %-*s  operators\n", "provider", width, "result");
    for (int32_t i = 0; i < report->n_steps; i++) {
        const plait_step_report *step = report->steps[i];
        printf("%4d  %7d  %-8s  %-10s  %-*s  %s -> %s\n", i, step->segment,
               plait_phase_name(step->phase), step->provider, width,
               layout_text(&step->output).text, plait_step_ops(step).text,
               printable(step->result).text);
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

static plait_status show_steps(const arguments *args, job *work) {
    PLAIT_TRY(job_gather_inputs(work, args));
    plait_report *report = plait_model_report(work->model, work->inputs);
    if (!report)
        return PLAIT_FAILED;
    plait_status status = PLAIT_OK;
    if (args->json)
        status = print_json(plait_plan_json(report));
    else
        print_plan(report);
    plait_free(report);
    return status;
}

static plait_status plan(const arguments *args, job *work) {
    return own(args)->graph ? show_graph(args, work) : show_steps(args, work);
}

const command plan_command = {
    .name = "plan",
    .summary = "Show what will run, after all passes",
    .examples = "  plait plan model.onnx --shape x=1x3x224x224\n"
                "  plait plan model.onnx --graph --set 'pipeline.passes=infer simplify'",
    .options = (const struct argp_option[]){{"graph", FLAG_GRAPH, NULL, 0,
                                             "Print the optimised graph, in place of the steps"},
                                            {0}},
    .parse = parse,
    .own_bytes = sizeof(own_flags),
    .run_on_model = plan,
};
