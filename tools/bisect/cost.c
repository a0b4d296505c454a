#include "tools/bisect/cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Half of the budget screens them all. The best of many noisy ratios is too good, so the other half
 * measures these few afresh. */
enum { FINALISTS = 3 };

static plait_status add_omission(plait_cost_search *s, plait_lineup lineup, plait_role role,
                                 int32_t index) {
    plait_words *list = &lineup.lists[plait_role_list(role)], rest = {0};
    plait_omission omission = {{list->at[index], role, index}, s->config};
    for (int32_t i = 0; i < list->count; i++)
        if (i != index)
            PLAIT_TRY(plait_add_word(s->arena, &rest, list->at[i]));
    *list = rest;
    PLAIT_TRY(plait_apply_lineup(s->arena, &lineup, &omission.config));
    return PLAIT_PUSH(s->arena, s->omissions, omission);
}

static plait_status list_omissions(plait_cost_search *s) {
    plait_lineup lineup;
    PLAIT_TRY(plait_read_lineup(s->arena, &s->config, &lineup));
    for (plait_role role = PLAIT_AS_PASS; role <= PLAIT_AS_PROVIDER; role++)
        for (int32_t i = 0; i < lineup.lists[plait_role_list(role)].count; i++)
            PLAIT_TRY(add_omission(s, lineup, role, i));
    return PLAIT_OK;
}

static plait_status check_whole(const plait_cost_search *s) {
    plait_side whole = {"the pipeline", s->config};
    plait_status status = plait_side_start(&whole, &s->work, INFINITY);
    plait_side_free(&whole);
    return status;
}

static plait_status race(const plait_cost_search *s, plait_omission *omissions, int32_t count,
                         double seconds) {
    plait_side sides[FINALISTS + 1] = {{"the pipeline", s->config}};
    for (int32_t i = 0; i < count; i++)
        sides[i + 1] = (plait_side){"the rest", omissions[i].config};
    plait_race contest = {&s->work, sides, count + 1, seconds, .tolerance = s->tolerance};
    plait_status status = plait_race_run(&contest);
    for (int32_t i = 0; status == PLAIT_OK && i < count; i++) {
        omissions[i].slowing = sides[i + 1].speedup;
        if (plait_race_changed_results(&contest, i + 1))
            omissions[i].refusal = "the results change without it";
    }
    for (int32_t i = 0; i <= count; i++)
        plait_side_free(&sides[i]);
    return status;
}

static int costliest_first(const void *a, const void *b) {
    const plait_omission *x = a, *y = b;
    if (x->is_blamed != y->is_blamed)
        return y->is_blamed - x->is_blamed;
    double first = x->refusal ? 0 : x->slowing.ratio, second = y->refusal ? 0 : y->slowing.ratio;
    return (first < second) - (first > second);
}

static plait_status screen(plait_cost_search *s) {
    for (int32_t i = 0; i < s->omissions.count; i++) {
        plait_omission *next = &s->omissions.at[i];
        if (race(s, next, 1, s->seconds / 2 / s->omissions.count) != PLAIT_OK &&
            !(next->refusal = plait_arena_string(s->arena, plait_last_error())))
            return PLAIT_FAILED;
        if (s->progress)
            s->progress(next);
    }
    qsort(s->omissions.at, s->omissions.count, sizeof *s->omissions.at, costliest_first);
    return PLAIT_OK;
}

plait_status plait_find_cost(plait_cost_search *search) {
    PLAIT_TRY(check_whole(search));
    PLAIT_TRY(list_omissions(search));
    PLAIT_TRY(screen(search));
    plait_omission *best = search->omissions.at;
    int32_t count = 0;
    while (count < PLAIT_MIN(FINALISTS, search->omissions.count) && !best[count].refusal &&
           best[count].slowing.high > 1)
        count++;
    if (count == 0)
        return PLAIT_OK;
    PLAIT_TRY(race(search, best, count, search->seconds / 2));
    for (int32_t i = 0; i < count; i++)
        best[i].is_blamed = !best[i].refusal && strcmp(plait_verdict(best[i].slowing), "b") == 0;
    qsort(best, count, sizeof *best, costliest_first);
    return PLAIT_OK;
}
