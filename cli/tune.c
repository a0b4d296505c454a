/* plait tune */

#include "cli/comparison.h"
#include "cli/job.h"
#include "cli/print.h"
#include "cli/terminal.h"
#include "tools/lab/facts.h"
#include "tools/lab/page.h"
#include "tools/lab/search.h"

static error_t parse(int key, char *text, struct argp_state *state) {
    arguments *args = state->input;
    if (key == ARGP_KEY_END && args->model && !args->output)
        argp_error(state, "--output is needed, as in --output best.ini");
    return ARGP_ERR_UNKNOWN;
}

/* A line for each move that is kept or discarded for its results; a terminal sees the
 * others pass. */
static void show_trial(const plait_search *search, const plait_tried_move *trial) {
    bool stays = trial->outcome == PLAIT_MOVE_KEPT || trial->outcome == PLAIT_MOVE_CHANGES_RESULTS;
    plait_text line = {""};
    plait_text_add(&line, "%4.0f/%.0f s  trial %d: %s: %s", trial->second, search->seconds,
                   search->trials.count, trial->change, trial->why);
    if (trial->outcome == PLAIT_MOVE_KEPT)
        plait_text_add(&line, ", %.2f times as fast", trial->speedup);
    clear_status();
    if (stays)
        fprintf(stderr, "%s\n", printable(line.text).text);
    else
        show_status("%s", line.text);
}

static plait_status write_best(const arguments *args, const plait_search *search) {
    plait_words remarks = {0};
    plait_interval gain = search->sides[1].speedup;
    const char *line =
        search->is_better
            ? plait_format(args->arena,
                           "Tuned for %s on %d threads.\nIt is %.3f times as fast as the start "
                           "(95%% interval %.3f to %.3f), by these changes:",
                           args->model, plait_race_threads(&search->final), gain.ratio, gain.low,
                           gain.high)
            : plait_format(args->arena, "Nothing beat this pipeline on %s.", args->model);
    PLAIT_TRY(plait_add_word(args->arena, &remarks, line));
    for (int32_t i = 0; search->is_better && i < search->trials.count; i++) {
        const plait_tried_move *trial = &search->trials.at[i];
        if (trial->outcome != PLAIT_MOVE_KEPT)
            continue;
        line = plait_format(args->arena, "  %s (%.2f times)", trial->change, trial->speedup);
        PLAIT_TRY(plait_add_word(args->arena, &remarks, line));
    }
    return plait_recipe_write(args->output, &search->best, &search->known, &remarks);
}

static json_t *findings_json(const plait_search *search) {
    json_t *trials = json_array();
    for (const plait_tried_move *t = search->trials.at;
         t < search->trials.at + search->trials.count; t++)
        trials = plait_json_append(
            trials, json_pack("{sf so so so}", "second", t->second, "change",
                              plait_json_text(t->change), "outcome", plait_json_text(t->why),
                              "ratio", t->speedup > 0 ? json_real(t->speedup) : json_null()));
    json_t *all = plait_json_merge(json_pack("{sb}", "improved", search->is_better),
                                   plait_interval_json(search->sides[1].speedup));
    return plait_json_merge(all, json_pack("{so s[o]}", "trials", trials, "comparisons",
                                           plait_race_json(&search->final, "")));
}

static plait_status conclude(const arguments *args, const plait_search *search) {
    plait_peak peak = {0};
    PLAIT_TRY(write_best(args, search));
    if (args->report) {
        PLAIT_TRY(plait_race_profile(&search->final, &peak));
        PLAIT_TRY(plait_write_page(args->report, "tune", peak, findings_json(search)));
    }
    if (args->json)
        return print_json(findings_json(search));
    json_t *findings = plait_race_json(&search->final, "");
    if (findings && search->is_better)
        print_race(&search->final, findings);
    json_decref(findings);
    printf(search->is_better ? "\nThe best of %d trials is in %s\n"
                             : "Nothing beat the start in %d trials, so %s holds the start\n",
           search->trials.count, printable(args->output).text);
    return PLAIT_OK;
}

static plait_status tune(const arguments *args) {
    PLAIT_TRY(plait_check_writable(args->output));
    PLAIT_TRY(plait_check_writable(args->report));
    plait_workload work = workload_from(args);
    plait_search search = {&work, config_from(args), args->seconds, args->tolerance, show_trial};
    plait_status status = plait_search_run(&search);
    clear_status();
    if (status == PLAIT_OK)
        status = conclude(args, &search);
    plait_search_free(&search);
    return status;
}

static const struct argp_option flags[] = {
    {"output", FLAG_OUTPUT, "BEST.ini", 0, "Where to write the best pipeline"},
    {"seconds", FLAG_SECONDS, "S", 0, "How long to search (default: 60)"},
    TOLERANCE_OPTION,
    REPORT_OPTION,
    {0},
};

const command tune_command = {
    .name = "tune",
    .summary = "Search pass orders, providers and options for a faster pipeline",
    .examples =
        "  plait tune model.onnx --output best.ini\n"
        "  plait tune model.onnx --pipeline mine.ini --seconds 300 -o best.ini --report tune.html",
    .options = flags,
    .parse = parse,
    .seconds = 60,
    .loads_itself = true,
    .run = tune,
};
