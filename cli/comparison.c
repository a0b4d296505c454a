#include "cli/comparison.h"

#include <string.h>

#include "cli/job.h"
#include "cli/print.h"
#include "cli/roles.h"

enum { MOST_STEPS_SHOWN = 12 };

#define NOISY 1.2 /* an interval's high over its low */

static plait_status gather(const void *args, plait_model *model,
                           const plait_tensor *const **inputs) {
    job work = {.model = model};
    PLAIT_TRY(check_roles(args, model));
    PLAIT_TRY(job_gather_inputs(&work, args));
    *inputs = work.inputs;
    return PLAIT_OK;
}

plait_workload workload_from(const arguments *args) {
    return (plait_workload){args->model, gather, args};
}

static void print_results(const plait_race *race, int32_t index) {
    const plait_difference *difference = &race->sides[index].difference;
    if (plait_race_changed_results(race, index))
        printf("%c CHANGES THE RESULTS: in output '%s', %s\n", 'A' + index,
               printable(race->sides[0].outputs.at[difference->output].name).text,
               plait_difference_text(difference).text);
    else
        printf("%c gives A's results; the largest difference is %.3g\n", 'A' + index,
               difference->absolute);
}

static void print_verdict(const plait_side *side, int32_t index) {
    const char *verdict = plait_verdict(side->speedup);
    if (strcmp(verdict, "same") == 0 && side->speedup.high > NOISY * side->speedup.low)
        printf("It is too noisy to tell A from %c", 'A' + index);
    else if (strcmp(verdict, "same") == 0)
        printf("A and %c are the same, as far as can be told", 'A' + index);
    else
        printf("%c is %s", 'A' + index, *verdict == 'b' ? "faster" : "slower");
    printf(": A takes %.3f times as long (95%% interval %.3f to %.3f, from %d rounds)\n",
           side->speedup.ratio, side->speedup.low, side->speedup.high, side->samples.count);
}

static double number_in(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static void print_side(const json_t *side, int32_t index) {
    printf("%c  %9.3f  %10.1f  %10s  %7.0f  %s\n", 'A' + index, number_in(side, "median_ms"),
           number_in(side, "compile_ms"), bytes_text(number_in(side, "arena_bytes")).text,
           number_in(side, "kernels"),
           printable(json_string_value(json_object_get(side, "pipeline"))).text);
}

static void print_steps(json_t *steps, int32_t in, int32_t not_in) {
    if (json_object_size(steps) > 0)
        printf("\nSteps in %c and not in %c:\n", 'A' + in, 'A' + not_in);
    size_t shown = 0;
    const char *kind;
    json_t *count;
    json_object_foreach(steps, kind, count) {
        if (shown++ < MOST_STEPS_SHOWN)
            printf("%6d  %s\n", (int)json_integer_value(count), printable(kind).text);
    }
    if (shown > MOST_STEPS_SHOWN)
        printf("        and %zu more kinds, which --json lists\n", shown - MOST_STEPS_SHOWN);
}

void print_race(const plait_race *race, const json_t *findings) {
    const json_t *sides = json_object_get(findings, "sides");
    for (int32_t i = 1; i < race->count; i++)
        print_results(race, i);
    for (int32_t i = 1; i < race->count; i++)
        print_verdict(&race->sides[i], i);
    puts("\n   median ms  compile ms       arena  kernels  pipeline");
    for (int32_t i = 0; i < race->count; i++)
        print_side(json_array_get(sides, i), i);
    for (int32_t i = 1; i < race->count; i++) {
        print_steps(json_object_get(json_array_get(sides, i), "steps_only_in_a"), 0, i);
        print_steps(json_object_get(json_array_get(sides, i), "steps_only_here"), i, 0);
    }
}
