#include "tools/lab/search.h"

#include <math.h>
#include <string.h>

#include "sdk/base/map.h"
#include "tools/timing.h"

#define SCREENING_SECONDS 0.15
#define CONFIRMING_SECONDS 1.5
#define FINAL_SHARE 0.15
#define LONGEST_FINAL 10.0
#define PROMISING 1.02
#define LEAST_PATIENCE 10.0

typedef struct {
    plait_search *search;
    plait_recipe shipped;
    double start, end;
    double patience;
    plait_moves moves; /* from the best so far */
    /* For each change, 1 + how many moves had been kept when it was last tried. */
    plait_map tried;
    int32_t n_kept;
} climbing;

static bool stay_quiet(void *user, const plait_event *event) {
    return true;
}

static plait_status side_for(plait_search *search, plait_arena *arena, const plait_recipe *recipe,
                             const char *name, plait_side *side) {
    *side = (plait_side){.name = name, .config = search->config};
    side->config.on_event = stay_quiet;
    return plait_recipe_apply(arena, recipe, &side->config);
}

static void judge(plait_search *search, const plait_race *race, plait_status status,
                  plait_tried_move *trial) {
    const plait_side *side = &race->sides[1];
    trial->speedup = side->speedup.ratio;
    if (status != PLAIT_OK) {
        trial->outcome = PLAIT_MOVE_FAILS;
        trial->why = plait_arena_string(&search->arena, host->last_error());
    } else if (plait_race_changed_results(race, 1)) {
        trial->outcome = PLAIT_MOVE_CHANGES_RESULTS;
        trial->why = "changes the results";
    } else {
        bool wins = strcmp(plait_verdict(side->speedup), "b") == 0;
        trial->outcome = wins ? PLAIT_MOVE_KEPT : PLAIT_MOVE_NO_FASTER;
        trial->why = wins ? "kept" : "no faster";
    }
}

static plait_status race_best(climbing *c, const plait_move *move, double seconds,
                              plait_tried_move *trial) {
    PLAIT_SCOPED_ARENA(arena);
    plait_search *search = c->search;
    plait_side sides[2];
    PLAIT_TRY(side_for(search, &arena, &search->best, "the best so far", &sides[0]));
    PLAIT_TRY(side_for(search, &arena, &move->result, "fails", &sides[1]));
    plait_race race = {search->work,
                       sides,
                       2,
                       fmin(seconds, c->end - plait_seconds()),
                       c->patience,
                       search->tolerance,
                       &search->sides[0].outputs};
    judge(search, &race, plait_race_run(&race), trial);
    plait_side_free(&sides[0]);
    plait_side_free(&sides[1]);
    return trial->why ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status adopt(climbing *c, const plait_recipe *recipe) {
    plait_search *search = c->search;
    search->best = *recipe;
    return plait_list_moves(&search->arena, &search->best, &c->shipped, &search->known, &c->moves);
}

/* Among so many, some moves win a short race by chance. One that doubles the speed does not. */
static plait_status try_move(climbing *c, plait_move move) {
    plait_search *search = c->search;
    plait_tried_move trial = {.change = move.change};
    PLAIT_TRY(race_best(c, &move, SCREENING_SECONDS, &trial));
    if (trial.speedup > PROMISING && !(trial.outcome == PLAIT_MOVE_KEPT && trial.speedup > 2))
        PLAIT_TRY(race_best(c, &move, CONFIRMING_SECONDS, &trial));
    trial.second = plait_seconds() - c->start;
    PLAIT_TRY(PLAIT_PUSH(&search->arena, search->trials, trial));
    if (search->on_trial)
        search->on_trial(search, &trial);
    c->n_kept += trial.outcome == PLAIT_MOVE_KEPT;
    return trial.outcome == PLAIT_MOVE_KEPT ? adopt(c, &move.result) : PLAIT_OK;
}

static int32_t last_tried(const climbing *c, const plait_move *move) {
    const int32_t *when = plait_map_get(&c->tried, move->change, strlen(move->change));
    return when ? *when : 0;
}

/* The move that has waited longest, or NULL once all have been tried on the best so far. */
static const plait_move *next_move(const climbing *c) {
    const plait_move *next = NULL;
    for (const plait_move *move = c->moves.at; move < c->moves.at + c->moves.count; move++)
        if (last_tried(c, move) < (next ? last_tried(c, next) : c->n_kept + 1))
            next = move;
    return next;
}

static plait_status climb(climbing *c) {
    plait_arena *arena = &c->search->arena;
    for (const plait_move *move; (move = next_move(c));) {
        void **when = plait_map_slot(arena, &c->tried, move->change, strlen(move->change));
        if (!when ||
            !(*when = plait_arena_copy(arena, &(int32_t){c->n_kept + 1}, 1, sizeof(int32_t))))
            return PLAIT_FAILED;
        PLAIT_TRY(try_move(c, *move));
        if (plait_seconds() >= c->end)
            break;
    }
    return PLAIT_OK;
}

/* The start's results are what every candidate must give, and its pace sets the patience. */
static plait_status meet_start(climbing *c) {
    plait_search *search = c->search;
    plait_side *start = &search->sides[0];
    *start = (plait_side){.name = "the start", .config = search->config};
    PLAIT_TRY(plait_side_start(start, search->work, INFINITY));
    plait_side_stop(start);
    c->patience = fmax(10 * (plait_seconds() - c->start), LEAST_PATIENCE);
    plait_config shipped = {sizeof shipped,
                            .pipeline = start->has_gradients ? "train" : "pipeline"};
    PLAIT_TRY(plait_recipe_read(&search->arena, &shipped, &c->shipped));
    return plait_find_ingredients(&search->arena, &search->config, &search->known);
}

plait_status plait_search_run(plait_search *search) {
    climbing c = {.search = search, .start = plait_seconds()};
    double final_seconds = fmin(FINAL_SHARE * search->seconds, LONGEST_FINAL);
    plait_recipe first;
    PLAIT_TRY(plait_recipe_read(&search->arena, &search->config, &first));
    PLAIT_TRY(meet_start(&c));
    c.end = c.start + search->seconds - final_seconds - (plait_seconds() - c.start);
    PLAIT_TRY(adopt(&c, &first));
    PLAIT_TRY(climb(&c));

    search->final =
        (plait_race){search->work, search->sides, 2, final_seconds, 0, search->tolerance};
    PLAIT_TRY(side_for(search, &search->arena, &search->best, "the best found", &search->sides[1]));
    PLAIT_TRY(plait_race_run(&search->final));
    search->is_better = c.n_kept > 0 && !plait_race_changed_results(&search->final, 1) &&
                        strcmp(plait_verdict(search->sides[1].speedup), "b") == 0;
    if (!search->is_better)
        search->best = first;
    return PLAIT_OK;
}

void plait_search_free(plait_search *search) {
    plait_side_free(&search->sides[0]);
    plait_side_free(&search->sides[1]);
    plait_arena_free(&search->arena);
}
