/* plait ab */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/comparison.h"
#include "cli/job.h"
#include "cli/print.h"
#include "cli/roles.h"
#include "cli/terminal.h"
#include "tools/lab/facts.h"
#include "tools/lab/page.h"
#include "tools/settings.h"

enum { FLAG_SET_A = FLAG_OWN, FLAG_SET_B, FLAG_MODEL, FLAG_NEXT, FLAG_FAIL_IF_SLOWER };

/* A model with one set of inputs: the --input and --shape flags from these places on. */
typedef struct {
    const char *model; /* NULL for that of the case before */
    int32_t first_input, first_shape;
} case_start;

typedef struct {
    PLAIT_ARRAY(const char *) pipelines;
    PLAIT_ARRAY(const char *) settings[2];
    PLAIT_ARRAY(case_start) starts;
    PLAIT_ARRAY(const char *) models; /* further operands, which take the first set of inputs */
    bool fail_if_slower;
} own_flags;

/* What holds over all the cases. */
typedef struct {
    json_t *comparisons;
    plait_peak peak;
    plait_interval speedup; /* B's, as a geometric mean */
    double max_abs_diff;
    const char *changed, *slower; /* the first pipeline that did so, or NULL */
} tally;

static own_flags *own(const arguments *args) {
    return args->own;
}

static error_t parse_operand(struct argp_state *state, const char *text) {
    arguments *args = state->input;
    if (plait_ends_with(text, ".onnx"))
        return stored(PLAIT_PUSH(args->arena, own(args)->models, text));
    if (own(args)->pipelines.count == PLAIT_MOST_SIDES)
        argp_error(state, "at most %d pipelines can be compared", PLAIT_MOST_SIDES);
    return stored(PLAIT_PUSH(args->arena, own(args)->pipelines, text));
}

static error_t parse(int key, char *text, struct argp_state *state) {
    arguments *args = state->input;
    own_flags *flags = own(args);
    case_start start = {text, args->inputs.count, args->shapes.count};
    switch (key) {
    case ARGP_KEY_INIT:
        return stored(PLAIT_PUSH(args->arena, flags->starts, (case_start){0}));
    case FLAG_SET_A:
    case FLAG_SET_B:
        check_setting(state, text);
        return stored(PLAIT_PUSH(args->arena, flags->settings[key == FLAG_SET_B], text));
    case FLAG_MODEL:
    case FLAG_NEXT:
        return stored(PLAIT_PUSH(args->arena, flags->starts, start));
    case FLAG_FAIL_IF_SLOWER:
        flags->fail_if_slower = true;
        return 0;
    case ARGP_KEY_ARG:
        return parse_operand(state, text);
    case ARGP_KEY_END:
        if (args->model &&
            flags->pipelines.count + flags->settings[0].count + flags->settings[1].count == 0)
            argp_error(state, "nothing to compare: give two pipelines, or --set-b");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* ---- Cases and sides */

static arguments case_at(const arguments *args, int32_t index) {
    const own_flags *flags = own(args);
    arguments one = *args;
    if (index >= flags->starts.count) {
        one = case_at(args, 0);
        one.model = flags->models.at[index - flags->starts.count];
        return one;
    }
    for (int32_t i = 0; i <= index; i++)
        one.model = flags->starts.at[i].model ? flags->starts.at[i].model : one.model;
    case_start start = flags->starts.at[index];
    case_start end = index + 1 < flags->starts.count
                         ? flags->starts.at[index + 1]
                         : (case_start){NULL, args->inputs.count, args->shapes.count};
    one.inputs.count = end.first_input - start.first_input;
    one.shapes.count = end.first_shape - start.first_shape;
    one.inputs.at = one.inputs.count ? one.inputs.at + start.first_input : NULL;
    one.shapes.at = one.shapes.count ? one.shapes.at + start.first_shape : NULL;
    return one;
}

static plait_text inputs_text(const arguments *one) {
    plait_text text = {""};
    for (int32_t i = 0; i < one->inputs.count; i++)
        plait_text_add(&text, "%s%s", *text.text ? " " : "", one->inputs.at[i].path);
    for (const input_shape *shape = one->shapes.at; shape < one->shapes.at + one->shapes.count;
         shape++) {
        plait_text_add(&text, "%s%s=", *text.text ? " " : "", shape->name);
        for (int32_t axis = 0; axis < shape->rank; axis++)
            plait_text_add(&text, "%s%" PRId64, axis ? "x" : "", shape->dims[axis]);
    }
    return text;
}

/* With fewer than two pipelines, the first sides have the one that any command would use. */
static plait_status side_at(const arguments *args, int32_t index, int32_t count, plait_side *side) {
    const own_flags *flags = own(args);
    int32_t given = index - (count - flags->pipelines.count);
    arguments one = *args;
    one.pipeline = given >= 0 ? flags->pipelines.at[given] : args->pipeline;
    const char *name = pipeline_name(&one);
    plait_config config = config_from(&one);
    for (int32_t i = 0; name && index < 2 && i < flags->settings[index].count; i++) {
        PLAIT_TRY(plait_add_setting(args->arena, &config, flags->settings[index].at[i]));
        name = plait_format(args->arena, "%s, %s", name, flags->settings[index].at[i]);
    }
    *side = (plait_side){name, config, plait_format(args->arena, "side-%c", 'a' + index)};
    return name && side->cache ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Comparing */

static void count_in(tally *t, const plait_race *race, int32_t n_cases) {
    plait_interval b = race->sides[1].speedup;
    t->speedup.ratio *= pow(b.ratio, 1.0 / n_cases);
    t->speedup.low *= pow(b.low, 1.0 / n_cases);
    t->speedup.high *= pow(b.high, 1.0 / n_cases);
    for (int32_t i = 1; i < race->count; i++) {
        const plait_side *side = &race->sides[i];
        t->max_abs_diff = fmax(t->max_abs_diff, side->difference.absolute);
        if (!t->changed && plait_race_changed_results(race, i))
            t->changed = side->name;
        if (!t->slower && strcmp(plait_verdict(side->speedup), "a") == 0)
            t->slower = side->name;
    }
}

static plait_status run_case(const arguments *one, const plait_race *race, int32_t n_cases,
                             tally *t) {
    for (int32_t i = 0; i < race->count; i++)
        PLAIT_TRY(side_at(one, i, race->count, &race->sides[i]));
    show_status("racing on %s, for about %.3g s", one->model, race->seconds);
    PLAIT_TRY(plait_race_run(race));
    if (one->report)
        PLAIT_TRY(plait_race_profile(race, &t->peak));
    clear_status();
    count_in(t, race, n_cases);
    plait_text inputs = inputs_text(one);
    json_t *findings = plait_race_json(race, inputs.text);
    if (findings && !one->json && n_cases > 1)
        printf("%s== %s %s\n", json_array_size(t->comparisons) ? "\n" : "",
               printable(one->model).text, printable(inputs.text).text);
    if (findings && !one->json)
        print_race(race, findings);
    t->comparisons = plait_json_append(t->comparisons, findings);
    return t->comparisons ? PLAIT_OK : PLAIT_FAIL("out of memory");
}

static plait_status run_cases(const arguments *args, tally *t) {
    int32_t n_cases = own(args)->starts.count + own(args)->models.count;
    int32_t n_sides = PLAIT_MAX(own(args)->pipelines.count, 2);
    plait_status status = PLAIT_OK;
    for (int32_t index = 0; index < n_cases && status == PLAIT_OK; index++) {
        arguments one = case_at(args, index);
        plait_workload work = workload_from(&one);
        plait_race race = {&work, PLAIT_NEW(args->arena, plait_side, n_sides), n_sides,
                           args->seconds / n_cases, .tolerance = args->tolerance};
        status = race.sides ? run_case(&one, &race, n_cases, t) : PLAIT_FAILED;
        for (int32_t i = 0; race.sides && i < n_sides; i++)
            plait_side_free(&race.sides[i]);
    }
    if (status == PLAIT_OK && n_cases > 1 && !args->json)
        printf("\nIn the geometric mean, A takes %.3f times as long as B (%.3f to %.3f)\n",
               t->speedup.ratio, t->speedup.low, t->speedup.high);
    return status;
}

static plait_status conclude(const arguments *args, const tally *t) {
    if (args->report)
        PLAIT_TRY(plait_write_page(args->report, "ab", t->peak,
                                   json_pack("{sO}", "comparisons", t->comparisons)));
    if (args->json) {
        json_t *all = json_pack("{sb so}", "results_differ", t->changed != NULL, "max_abs_diff",
                                plait_json_number(t->max_abs_diff));
        all = plait_json_merge(all, plait_interval_json(t->speedup));
        PLAIT_TRY(
            print_json(plait_json_merge(all, json_pack("{sO}", "comparisons", t->comparisons))));
    }
    if (t->changed)
        return PLAIT_FAIL("%s changes the results; `plait bisect` can find where", t->changed);
    return t->slower && own(args)->fail_if_slower ? PLAIT_FAIL("%s is slower", t->slower)
                                                  : PLAIT_OK;
}

static plait_status ab(const arguments *args) {
    const own_flags *flags = own(args);
    PLAIT_TRY(plait_check_writable(args->report));
    for (int32_t i = 0; i < flags->starts.count + flags->models.count; i++)
        PLAIT_TRY(check_apart(args->report, case_at(args, i).model, "a model"));
    for (int32_t i = 0; i < flags->pipelines.count; i++)
        PLAIT_TRY(check_apart(args->report, flags->pipelines.at[i], "a pipeline"));
    tally t = {.comparisons = json_array(), .speedup = {1, 1, 1}};
    plait_status status = run_cases(args, &t);
    if (status == PLAIT_OK)
        status = conclude(args, &t);
    json_decref(t.comparisons);
    return status;
}

static const struct argp_option flags[] = {
    {"set-a", FLAG_SET_A, "SECTION.KEY=VALUE", 0, "Change one key of the first pipeline"},
    {"set-b", FLAG_SET_B, "SECTION.KEY=VALUE", 0, "Change one key of the second"},
    {"next", FLAG_NEXT, NULL, 0, "Also compare on the set of inputs that follows this flag"},
    {"model", FLAG_MODEL, "FILE", 0, "Also compare on this model, with the inputs that follow"},
    {"seconds", FLAG_SECONDS, "S", 0, "The most time to spend timing (default: 10)"},
    {"fail-if-slower", FLAG_FAIL_IF_SLOWER, NULL, 0,
     "Exit with 1 if any pipeline is slower than the first"},
    TOLERANCE_OPTION,
    REPORT_OPTION,
    {0},
};

const command ab_command = {
    .name = "ab",
    .summary = "Compare pipelines, for results and then for speed",
    .examples = "  plait ab model.onnx pipeline mine.ini --report ab.html\n"
                "  plait ab model.onnx --set-b conv.winograd=false\n"
                "  plait ab model.onnx old.ini new.ini -i short.npz --next -i long.npz\n"
                "  plait ab models/*.onnx old.ini new.ini --fail-if-slower",
    .operands = "MODEL [MODEL.onnx...] [A] [B] [C...]",
    .options = flags,
    .parse = parse,
    .seconds = 10,
    .own_bytes = sizeof(own_flags),
    .loads_itself = true,
    .run = ab,
};
