#include "tools/lab/race.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/lab/facts.h"
#include "tools/timing.h"

enum { FEWEST_ROUNDS = 3, WANTED_HEATS = 10, FEWEST_HEATS_TO_END = 4 };

#define TIGHT 1.01 /* an interval's high over its low */

typedef struct {
    const plait_race *race;
    double patience;
    unsigned short random[3];
    int32_t order[PLAIT_MOST_SIDES];
    int32_t ends[PLAIT_MOST_HEATS];
    int32_t n_heats;
} running;

static void shuffle(running *r) {
    for (int32_t i = 0; i < r->race->count; i++) {
        int32_t other = (int32_t)(nrand48(r->random) % (i + 1));
        r->order[i] = r->order[other];
        r->order[other] = i;
    }
}

static plait_status start_sides(running *r) {
    shuffle(r);
    for (int32_t i = 0; i < r->race->count; i++) {
        plait_side *side = &r->race->sides[r->n_heats ? r->order[i] : i];
        plait_side_stop(side);
        PLAIT_TRY(plait_side_start(side, r->race->work, r->patience));
    }
    return PLAIT_OK;
}

bool plait_race_changed_results(const plait_race *race, int32_t side) {
    return race->sides[side].difference.relative >
           (race->tolerance > 0 ? race->tolerance : race->sides[0].tolerance);
}

static bool results_agree(const plait_race *race) {
    const plait_side *first = race->sides;
    bool agree = true;
    for (int32_t i = 1; i < race->count; i++) {
        race->sides[i].difference = plait_largest_difference(
            &race->sides[i].outputs, race->wanted ? race->wanted : &first->outputs,
            first->has_gradients);
        agree &= !plait_race_changed_results(race, i);
    }
    return agree;
}

static plait_status run_round(running *r) {
    shuffle(r);
    for (int32_t i = 0; i < r->race->count; i++) {
        plait_side *side = &r->race->sides[r->order[i]];
        double seconds;
        PLAIT_TRY(plait_side_take_turn(side, r->patience, &seconds));
        PLAIT_TRY(PLAIT_PUSH(&side->arena, side->samples, seconds));
    }
    return PLAIT_OK;
}

static plait_status run_heat(running *r, double end) {
    for (int32_t round = 0; round < FEWEST_ROUNDS || plait_seconds() < end; round++)
        PLAIT_TRY(run_round(r));
    r->ends[r->n_heats++] = r->race->sides[0].samples.count;
    return PLAIT_OK;
}

static plait_status estimate(const running *r, bool *all_tight) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_side *first = r->race->sides;
    double *ratios = PLAIT_NEW(&arena, double, first->samples.count);
    if (!ratios)
        return PLAIT_FAILED;
    *all_tight = r->n_heats >= FEWEST_HEATS_TO_END;
    for (plait_side *side = r->race->sides + 1; side < first + r->race->count; side++) {
        for (int32_t round = 0; round < first->samples.count; round++)
            ratios[round] = first->samples.at[round] / side->samples.at[round];
        side->speedup = plait_median_ratio(ratios, r->ends, r->n_heats);
        *all_tight &= side->speedup.high <= TIGHT * side->speedup.low;
    }
    return PLAIT_OK;
}

/* Starting all sides again takes their compilations, and two runs of each. */
static double restart_seconds(const plait_race *race) {
    double seconds = 0;
    for (const plait_side *side = race->sides; side < race->sides + race->count; side++)
        seconds += side->compile_seconds + 2 * side->run_seconds;
    return seconds;
}

/* No more than half of the budget goes on restarts, and the last heat takes what is left. */
static plait_status run_heats(running *r) {
    double end = plait_seconds() + r->race->seconds;
    for (;;) {
        double restart = restart_seconds(r->race);
        double length = fmax(r->race->seconds / WANTED_HEATS, restart);
        bool is_last = plait_seconds() + 2 * length + restart > end;
        bool all_tight;
        PLAIT_TRY(run_heat(r, is_last ? end : plait_seconds() + length));
        PLAIT_TRY(estimate(r, &all_tight));
        if (is_last || all_tight || plait_seconds() + restart > end ||
            r->n_heats == PLAIT_MOST_HEATS)
            return PLAIT_OK;
        PLAIT_TRY(start_sides(r));
    }
}

plait_status plait_race_run(const plait_race *race) {
    running r = {.race = race, .patience = race->patience > 0 ? race->patience : INFINITY};
    if (getentropy(r.random, sizeof r.random) != 0)
        return PLAIT_FAIL("the system gives no random numbers: %m");
    plait_status status = start_sides(&r);
    if (status == PLAIT_OK && (results_agree(race) || !race->wanted))
        status = run_heats(&r);
    for (int32_t i = 0; i < race->count; i++)
        plait_side_stop(&race->sides[i]);
    return status;
}

int32_t plait_race_threads(const plait_race *race) {
    return (int32_t)json_integer_value(json_object_get(race->sides[0].facts, "threads"));
}

plait_status plait_race_profile(const plait_race *race, plait_peak *peak) {
    if (peak->flops_per_second == 0)
        PLAIT_TRY(plait_measure_peak(plait_race_threads(race), peak));
    for (int32_t i = 0; i < race->count; i++)
        PLAIT_TRY(plait_side_profile(&race->sides[i], race->work, *peak));
    return PLAIT_OK;
}

/* ---- As JSON */

/* Each kind of step that this side has more of than the other, with how many more. */
static json_t *surplus(const plait_side *side, const plait_side *other) {
    const json_t *theirs = json_object_get(other->facts, "step_counts");
    json_t *more = json_object();
    const char *kind;
    json_t *count;
    json_object_foreach(json_object_get(side->facts, "step_counts"), kind, count) {
        json_int_t extra =
            json_integer_value(count) - json_integer_value(json_object_get(theirs, kind));
        if (extra > 0)
            more = plait_json_merge(more, json_pack("{sI}", kind, extra));
    }
    return more;
}

static json_t *against_first(const plait_race *race, int32_t index) {
    const plait_side *side = &race->sides[index];
    bool differ = plait_race_changed_results(race, index);
    const char *worst = differ ? race->sides[0].outputs.at[side->difference.output].name : "";
    json_t *results = json_pack("{sb so so}", "results_differ", differ, "max_abs_diff",
                                plait_json_number(side->difference.absolute), "worst_output",
                                differ ? plait_json_text(worst) : json_null());
    json_t *steps = json_pack("{so so}", "steps_only_here", surplus(side, race->sides),
                              "steps_only_in_a", surplus(race->sides, side));
    return plait_json_merge(plait_json_merge(results, plait_interval_json(side->speedup)), steps);
}

static json_t *side_json(const plait_race *race, int32_t index) {
    const plait_side *side = &race->sides[index];
    json_t *own = json_pack("{so sf}", "pipeline", plait_json_text(side->name), "compile_ms",
                            1e3 * side->compile_seconds);
    if (index > 0)
        own = plait_json_merge(own, against_first(race, index));
    own = plait_json_merge(own, json_incref(side->facts));
    return plait_json_merge(own, plait_samples_json(side->samples.at, side->samples.count));
}

json_t *plait_race_json(const plait_race *race, const char *inputs) {
    json_t *sides = json_array();
    for (int32_t i = 0; i < race->count; i++)
        sides = plait_json_append(sides, side_json(race, i));
    return json_pack("{so so so}", "model", plait_json_text(race->work->model), "inputs",
                     plait_json_text(inputs), "sides", sides);
}
