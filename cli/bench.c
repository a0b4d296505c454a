/* plait bench */
#include <math.h>
#include <string.h>

#include "cli/job.h"
#include "cli/print.h"
#include "cli/terminal.h"
#include "tools/lab/facts.h"
#include "tools/lab/page.h"
#include "tools/profile.h"
#include "tools/timing.h"

enum { FLAG_PROFILE = FLAG_OWN };

typedef struct {
    bool profile;
} own_flags;

static own_flags *own(const arguments *args) {
    return args->own;
}

static error_t parse(int key, char *text, struct argp_state *state) {
    if (key != FLAG_PROFILE)
        return ARGP_ERR_UNKNOWN;
    own(state->input)->profile = true;
    return 0;
}

typedef struct findings {
    int32_t threads;
    double load_seconds, first_seconds;
    plait_results results;
    plait_timing steady;
    double peak_resident_bytes;
    /* With --profile or --report: */
    plait_pass_log passes;
    plait_profile profile;
    plait_peak peak;
} findings;

/* Not from getrusage, whose figure includes the peak of the process that started this one. */
static double peak_resident_bytes(void) {
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    double kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtod(line + strlen(label), NULL);
    fclose(status);
    return 1024 * kibibytes;
}

static plait_status measure(const arguments *args, const job *work, findings *found) {
    plait_results *results = &found->results;
    bool profiles = own(args)->profile || args->report;
    double budget = profiles ? args->seconds / 2 : args->seconds;
    found->threads = plait_model_threads(work->model);
    found->load_seconds = work->load_seconds;
    PLAIT_TRY(plait_time_run(work->model, work->inputs, results, &found->first_seconds));
    PLAIT_TRY(plait_time_steady_runs(work->model, work->inputs, results, budget, &found->steady));
    found->peak_resident_bytes = peak_resident_bytes();
    if (!profiles)
        return PLAIT_OK;
    PLAIT_TRY(plait_profile_measure(&found->profile, work->model, work->inputs, budget));
    return plait_measure_peak(found->threads, &found->peak);
}

static double ratio(double a, double b) {
    return b > 0 ? a / b : 0;
}

/* The time that the arithmetic alone would take at the machine's peak. */
static double floor_seconds(const findings *found, const plait_cost *cost) {
    return ratio(cost->flops, found->peak.flops_per_second);
}

/* ---- For people */

#define COST_HEADING "       ms   share  GFLOP/s  of peak    GB/s  of peak  floor ms"

static void print_cost(const findings *found, const plait_cost *cost) {
    double flops = ratio(cost->flops, cost->seconds);
    double bytes = ratio(cost->bytes, cost->seconds);
    printf("%9.3f  %5.1f%%  %7.1f  %6.0f%%  %6.1f  %6.0f%%  %8.3f", 1e3 * cost->seconds,
           100 * ratio(cost->seconds, found->profile.total.seconds), flops / 1e9,
           100 * ratio(flops, found->peak.flops_per_second), bytes / 1e9,
           100 * ratio(bytes, found->peak.bytes_per_second), 1e3 * floor_seconds(found, cost));
}

static void print_profile(const findings *found) {
    const plait_profile *profile = &found->profile;
    puts(" step" COST_HEADING "  provider    result and operators");
    for (int32_t i = 0; i < profile->report->n_steps; i++) {
        const plait_step_report *step = profile->report->steps[i];
        printf("%5d", i);
        print_cost(found, &profile->costs[i]);
        printf("  %-10s  %s %s\n", step->provider, layout_text(&step->output).text,
               plait_step_ops(step).text);
    }
    puts("\nsteps" COST_HEADING "  provider    operators");
    for (int32_t i = 0; i < profile->kinds.count; i++) {
        const plait_step_kind *kind = &profile->kinds.at[i];
        printf("%5d", kind->cost.steps);
        print_cost(found, &kind->cost);
        printf("  %-10s  %s\n", kind->provider, kind->ops.text);
    }
    printf("\nall steps    %9.3f ms, each the median of %d runs\n", 1e3 * profile->total.seconds,
           profile->runs);
    printf("floor        %9.3f ms, for %.3g GFLOP at the peak\n",
           1e3 * floor_seconds(found, &profile->total), profile->total.flops / 1e9);
    printf("peak         %9.1f GFLOP/s, and %.1f GB/s from memory\n\n",
           found->peak.flops_per_second / 1e9, found->peak.bytes_per_second / 1e9);
}

static void print_timing(const findings *found) {
    const plait_timing *steady = &found->steady;
    printf("load         %9.3f ms\n", 1e3 * found->load_seconds);
    printf("first run    %9.3f ms\n", 1e3 * found->first_seconds);
    printf("median       %9.3f ms over %d runs on %d thread%s (least %.3f, 90%% within %.3f)\n",
           1e3 * steady->median, steady->runs, found->threads, found->threads == 1 ? "" : "s",
           1e3 * steady->least, 1e3 * steady->p90);
    printf("peak memory  %12s\n", bytes_text(found->peak_resident_bytes).text);
}

/* ---- For programs */

static json_t *timing_json(const findings *found) {
    const plait_timing *steady = &found->steady;
    return json_pack("{sf sf sf sf sf si si sf}", "load_ms", 1e3 * found->load_seconds, "first_ms",
                     1e3 * found->first_seconds, "median_ms", 1e3 * steady->median, "min_ms",
                     1e3 * steady->least, "p90_ms", 1e3 * steady->p90, "runs", steady->runs,
                     "threads", found->threads, "peak_memory_mb", found->peak_resident_bytes / 1e6);
}

static plait_status report(const arguments *args, const findings *found) {
    if (args->json)
        return print_json(plait_json_merge(
            timing_json(found),
            own(args)->profile ? plait_profile_json(&found->profile, found->peak) : json_object()));
    if (own(args)->profile)
        print_profile(found);
    print_timing(found);
    return PLAIT_OK;
}

static plait_status write_page(const arguments *args, const job *work, const findings *found) {
    double compile_seconds =
        found->load_seconds + fmax(found->first_seconds - found->steady.median, 0);
    json_t *side = json_pack("{so sf}", "pipeline", plait_json_text(pipeline_name(args)),
                             "compile_ms", 1e3 * compile_seconds);
    side = plait_json_merge(
        side, plait_compilation_json(work->model, &found->passes, found->profile.report));
    side = plait_json_merge(side, plait_samples_json(found->steady.samples, found->steady.runs));
    side = plait_json_merge(side, plait_profile_json(&found->profile, found->peak));
    return plait_write_page(args->report, "bench", found->peak,
                            json_pack("{s[{so s[o]}]}", "comparisons", "model",
                                      plait_json_text(args->model), "sides", side));
}

static bool log_and_warn(void *passes, const plait_event *event) {
    return plait_log_pass(passes, event) && print_warning(NULL, event);
}

static plait_status load_and_report(const arguments *args, job *work, findings *found) {
    plait_config config = config_from(args);
    if (args->report) {
        config.on_event = log_and_warn;
        config.user = &found->passes;
    }
    PLAIT_TRY(plait_check_writable(args->report));
    PLAIT_TRY(job_load(work, args, &config));
    PLAIT_TRY(job_gather_inputs(work, args));
    show_status("timing, for about %g s", args->seconds);
    PLAIT_TRY(measure(args, work, found));
    clear_status();
    if (args->report)
        PLAIT_TRY(write_page(args, work, found));
    return report(args, found);
}

static plait_status bench(const arguments *args) {
    job work = {0};
    findings found = {0};
    plait_status status = load_and_report(args, &work, &found);
    plait_profile_free(&found.profile);
    plait_results_free(&found.results);
    plait_model_free(work.model);
    return status;
}

static const struct argp_option flags[] = {
    {"seconds", FLAG_SECONDS, "S", 0, "How long to keep running (default: 2)"},
    {"profile", FLAG_PROFILE, NULL, 0, "Time each step, against the machine's measured peak"},
    REPORT_OPTION,
    {0},
};

const command bench_command = {
    .name = "bench",
    .summary = "Time the load, the first run and the steady runs",
    .examples = "  plait bench model.onnx --threads 1 --seconds 5\n"
                "  plait bench model.onnx --input inputs.npz --profile",
    .options = flags,
    .parse = parse,
    .seconds = 2,
    .own_bytes = sizeof(own_flags),
    .loads_itself = true,
    .run = bench,
};
