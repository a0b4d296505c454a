/* plait opt */
#include <string.h>

#include "cli/job.h"
#include "cli/print.h"
#include "sdk/base/suggest.h"
#include "tools/pass_log.h"
#include "tools/save.h"
#include "tools/see/diff.h"
#include "tools/see/dot.h"

enum { FLAG_PASSES = FLAG_OWN, FLAG_BEFORE, FLAG_AFTER, FLAG_DIFF, FLAG_DOT, FLAG_FULL };
enum { BRIEF = PLAIT_PRINT_TYPES | PLAIT_PRINT_BRIEF };

typedef struct {
    int moment; /* the flag that names `pass`, or 0 */
    const char *pass;
    bool dot, full;
} own_flags;

static error_t parse(int key, char *text, struct argp_state *state) {
    arguments *args = state->input;
    own_flags *own = args->own;
    const char *setting;
    switch (key) {
    case FLAG_PASSES:
        setting = plait_format(args->arena, "pipeline.passes=%s", text);
        return stored(plait_add_word(args->arena, &args->settings, setting));
    case FLAG_BEFORE:
    case FLAG_AFTER:
    case FLAG_DIFF:
        if (own->moment)
            argp_error(state, "only one of --before, --after and --diff can be given");
        own->moment = key;
        own->pass = text;
        return 0;
    case FLAG_DOT:
    case FLAG_FULL:
        *(key == FLAG_DOT ? &own->dot : &own->full) = true;
        return 0;
    case ARGP_KEY_END:
        own->dot |= plait_ends_with(args->output, ".dot") || plait_ends_with(args->output, ".gv");
        if ((own->moment == FLAG_DIFF) + own->dot + plait_ends_with(args->output, ".onnx") > 1)
            argp_error(state, "the result can be only one of a diff, Graphviz and ONNX");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* The passes run twice: first to learn which there are, and then to show the graph at the chosen
 * stages. Stage 0 is the model's own graph, and stage n what the nth graph pass leaves. */
typedef struct {
    const arguments *args;
    job work;
    plait_pass_log log;
    bool is_showing;
    int32_t stage, first, last;

    const char *previous; /* the last stage's text, for a diff */
    plait_words texts;
    plait_status status;
} viewer;

static const char *graph_text(const viewer *v, plait_graph *graph, uint32_t flags) {
    char *text = plait_graph_print(graph, flags);
    const char *kept = text ? plait_arena_string(v->args->arena, text) : NULL;
    plait_free(text);
    return kept;
}

static plait_status show_change(viewer *v, plait_graph *graph) {
    plait_arena *arena = v->args->arena;
    const char *before = v->previous;
    if (!(v->previous = graph_text(v, graph, BRIEF)))
        return PLAIT_FAILED;
    if (!before)
        return PLAIT_OK;
    const char *pass = v->log.at[v->stage - 1].name,
               *hunks = plait_diff(arena, before, v->previous);
    if (!hunks)
        return PLAIT_FAILED;
    return plait_add_word(
        arena, &v->texts,
        *hunks ? plait_format(arena, "--- before %s\n+++ after %s\n%s", pass, pass, hunks)
               : plait_format(arena, "%s changes nothing that the text shows\n", pass));
}

static plait_status show(viewer *v, plait_graph *graph) {
    const arguments *args = v->args;
    const own_flags *own = args->own;
    if (v->stage < v->first || v->stage > v->last)
        return PLAIT_OK;
    if (own->moment == FLAG_DIFF)
        return show_change(v, graph);
    if (plait_ends_with(args->output, ".onnx"))
        return plait_save_graph(v->work.model, graph, args->output);
    uint32_t flags = own->full || args->output ? PLAIT_PRINT_TYPES : BRIEF;
    return plait_add_word(args->arena, &v->texts,
                          own->dot ? plait_graph_dot(args->arena, graph)
                                   : graph_text(v, graph, flags));
}

static bool observe(void *user, const plait_event *event) {
    viewer *v = user;
    if (!v->is_showing)
        return print_warning(NULL, event) && plait_log_pass(&v->log, event);
    if (event->kind == PLAIT_EVENT_PASS && v->status == PLAIT_OK) {
        v->stage++;
        v->status = show(v, event->graph);
    }
    return event->kind != PLAIT_EVENT_PASS_BEGINS || (v->stage < v->last && v->status == PLAIT_OK);
}

/* The stage that a pass leaves. NAME:2 is the second use of it. */
static plait_status find_stage(const plait_pass_log *log, const char *wanted, int32_t *stage) {
    plait_suggestion suggestion = {.typed = wanted};
    for (int32_t i = 0; i < log->count; i++) {
        int32_t use = 0;
        for (int32_t k = 0; k <= i; k++)
            use += strcmp(log->at[k].name, log->at[i].name) == 0;
        plait_text numbered = {""};
        plait_text_add(&numbered, "%s:%d", log->at[i].name, use);
        *stage = i + 1;
        if (strcmp(wanted, log->at[i].name) == 0 || strcmp(wanted, numbered.text) == 0)
            return PLAIT_OK;
        plait_suggestion_offer(&suggestion, use > 1 ? numbered.text : log->at[i].name);
    }
    return PLAIT_FAIL("the pipeline has no graph pass '%s'%s", wanted,
                      plait_suggestion_text(&suggestion).text);
}

static plait_status choose_stages(viewer *v) {
    const own_flags *own = v->args->own;
    bool is_all = !own->pass || (own->moment == FLAG_DIFF && strcmp(own->pass, "all") == 0);
    v->last = v->log.count;
    if (!is_all)
        PLAIT_TRY(find_stage(&v->log, own->pass, &v->last));
    v->last -= own->moment == FLAG_BEFORE;
    v->first = own->moment != FLAG_DIFF ? v->last : is_all ? 0 : v->last - 1;
    return PLAIT_OK;
}

static plait_status run_passes(viewer *v) {
    char *text = plait_model_print_optimised(v->work.model, v->work.inputs, PLAIT_PRINT_BRIEF);
    plait_free(text);
    return text ? v->status : PLAIT_FAILED;
}

static plait_status deliver(const viewer *v) {
    const arguments *args = v->args;
    const own_flags *own = args->own;
    const char *text = plait_join(args->arena, &v->texts, "");
    if (!text)
        return PLAIT_FAILED;
    if (args->output && !plait_ends_with(args->output, ".onnx"))
        PLAIT_TRY(plait_write_text(args->output, text));
    const char *key = args->output               ? "output"
                      : own->moment == FLAG_DIFF ? "diff"
                      : own->dot                 ? "dot"
                                                 : "graph";
    if (args->json)
        return print_json(json_pack("{so so}", "passes", plait_pass_log_json(&v->log), key,
                                    plait_json_text(args->output ? args->output : text)));
    fputs(args->output ? "" : text, stdout);
    return PLAIT_OK;
}

/* The graph needs no sizes, so without inputs those that are symbolic stay so. */
static plait_status view(viewer *v) {
    if (v->args->inputs.count || v->args->shapes.count)
        PLAIT_TRY(job_gather_inputs(&v->work, v->args));
    PLAIT_TRY(run_passes(v));
    PLAIT_TRY(choose_stages(v));
    v->is_showing = true;
    PLAIT_TRY(show(v, plait_model_graph(v->work.model)));
    PLAIT_TRY(run_passes(v));
    return deliver(v);
}

static plait_status opt(const arguments *args) {
    viewer *v = PLAIT_NEW(args->arena, viewer, 1);
    if (!v)
        return PLAIT_FAILED;
    v->args = args;
    plait_config config = config_from(args);
    config.compile_later = true;
    config.on_event = observe;
    config.user = v;
    PLAIT_TRY(job_load(&v->work, args, &config));
    plait_status status = view(v);
    plait_model_free(v->work.model);
    return status;
}

const command opt_command = {
    .name = "opt",
    .summary = "Run passes on a graph, and write it as text, a diff, Graphviz or ONNX",
    .examples = "  plait opt model.onnx --passes 'infer simplify' --output simple.onnx\n"
                "  plait opt model.onnx --diff fuser_cpu\n"
                "  plait opt graph.txt --after gemm --dot | dot -Tsvg > graph.svg",
    .operands = "MODEL\nGRAPH.txt",
    .options =
        (const struct argp_option[]){
            {"passes", FLAG_PASSES, "'A B ...'", 0, "The passes to run (default: the pipeline's)"},
            {"before", FLAG_BEFORE, "PASS", 0, "Stop before this pass. PASS:2 is its second use"},
            {"after", FLAG_AFTER, "PASS", 0, "Stop after this pass"},
            {"diff", FLAG_DIFF, "PASS|all", 0, "Show what this pass changes, or what each does"},
            {"dot", FLAG_DOT, NULL, 0, "Write Graphviz"},
            {"full", FLAG_FULL, NULL, 0,
             "Print large constants too, so that the text can be read back"},
            {"output", FLAG_OUTPUT, "FILE", 0,
             "Write to a file: ONNX for .onnx, Graphviz for .dot, or else the full text"},
            {0}},
    .parse = parse,
    .own_bytes = sizeof(own_flags),
    .run = opt,
    .loads_itself = true,
};
