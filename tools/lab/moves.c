#include "tools/lab/moves.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NOWHERE = -1 };

typedef struct {
    const char *key;
    plait_words names;
} list;

typedef struct {
    plait_arena *arena;
    const plait_recipe *from;
    const plait_ingredients *known;
    list passes, kernels;
    plait_moves *moves;
} listing;

static plait_status add_move(listing *l, const char *change, plait_setting setting) {
    plait_move move = {change, *l->from};
    PLAIT_TRY(change ? plait_recipe_set(l->arena, &move.result, setting) : PLAIT_FAILED);
    return PLAIT_PUSH(l->arena, *l->moves, move);
}

static bool has(const plait_words *names, const char *name) {
    return plait_find_word(names, name) >= 0;
}

static const char *joined(plait_arena *arena, const char *text, const char *word) {
    return text ? plait_format(arena, "%s%s%s", text, *text ? " " : "", word) : NULL;
}

/* ---- The two lists */

/* Takes out the name at `out`, and puts `name` before the one at `place`. Either may be NOWHERE. */
static plait_status add_edit(listing *l, const list *of, const char *name, int32_t out,
                             int32_t place) {
    const char *value = "";
    for (int32_t i = 0; i <= of->names.count; i++) {
        if (i == place)
            value = joined(l->arena, value, name);
        if (i != out && i < of->names.count)
            value = joined(l->arena, value, of->names.at[i]);
    }
    const char *verb = out != NOWHERE ? "move" : has(&of->names, name) ? "repeat" : "add";
    const char *change = place == NOWHERE ? plait_format(l->arena, "drop %s from %s", name, of->key)
                         : place == of->names.count
                             ? plait_format(l->arena, "%s %s at the end of %s", verb, name, of->key)
                             : plait_format(l->arena, "%s %s before %s in %s", verb, name,
                                            of->names.at[place], of->key);
    return add_move(l, change, (plait_setting){"pipeline", of->key, value});
}

static plait_status drop_each(listing *l, const list *of) {
    for (int32_t i = 0; i < of->names.count; i++)
        PLAIT_TRY(add_edit(l, of, of->names.at[i], i, NOWHERE));
    return PLAIT_OK;
}

/* The shortest moves first. Swapping two neighbours is listed once. */
static plait_status move_each(listing *l, const list *of) {
    int32_t count = of->names.count;
    for (int32_t distance = 1; distance < count; distance++)
        for (int32_t i = 0; i + distance < count; i++) {
            PLAIT_TRY(add_edit(l, of, of->names.at[i + distance], i + distance, i));
            if (distance > 1)
                PLAIT_TRY(add_edit(l, of, of->names.at[i], i, i + distance + 1));
        }
    return PLAIT_OK;
}

/* A provider counts most at the front, and a pass at the back, where it has seen the others' work.
 */
static plait_status add_each(listing *l, const list *of, bool again) {
    bool of_passes = of == &l->passes;
    for (int32_t turn = 0; turn <= (of_passes ? of->names.count : 0); turn++)
        for (const plait_ingredient *one = l->known->at; one < l->known->at + l->known->count;
             one++)
            if ((of_passes ? one->is_pass : one->is_provider) &&
                has(&of->names, one->name) == again)
                PLAIT_TRY(
                    add_edit(l, of, one->name, NOWHERE, of_passes ? of->names.count - turn : 0));
    return PLAIT_OK;
}

/* ---- Options */

static plait_status add_value(listing *l, const char *section, const plait_option *option,
                              const char *value) {
    const char *change = plait_format(l->arena, "set %s.%s = %s", section, option->key, value);
    return add_move(l, change,
                    (plait_setting){section, option->key, plait_arena_string(l->arena, value)});
}

static plait_status add_number(listing *l, const char *section, const plait_option *option,
                               int64_t now, int64_t number) {
    plait_text value = {""};
    number = PLAIT_MAX(PLAIT_MIN(number, option->max), option->min);
    plait_text_add(&value, "%" PRId64, number);
    return number == now ? PLAIT_OK : add_value(l, section, option, value.text);
}

static plait_status vary_option(listing *l, const char *section, const plait_option *option,
                                const char *now) {
    if (option->kind == PLAIT_OPTION_INT) {
        int64_t number = strtoll(now, NULL, 10);
        PLAIT_TRY(add_number(l, section, option, number, number / 4));
        return add_number(l, section, option, number,
                          number == 0 ? 16
                                      : 4 * PLAIT_MAX(PLAIT_MIN(number, INT32_MAX), INT32_MIN));
    }
    const char *choices = option->kind == PLAIT_OPTION_BOOL     ? "true false"
                          : option->kind == PLAIT_OPTION_CHOICE ? option->choices
                                                                : "";
    for (plait_text choice; plait_next_word(&choices, &choice);)
        if (strcmp(choice.text, now) != 0)
            PLAIT_TRY(add_value(l, section, option, choice.text));
    return PLAIT_OK;
}

static plait_status vary_options(listing *l, const list *of) {
    for (int32_t i = 0; i < of->names.count; i++) {
        const char *use = of->names.at[i];
        const plait_ingredient *owner = plait_ingredient_of(l->known, use);
        PLAIT_EACH_ROW (plait_option, option, owner ? owner->options : NULL) {
            const char *now = plait_recipe_get(l->from, use, option->key);
            now = now ? now : plait_recipe_get(l->from, owner->name, option->key);
            now = now ? now : option->default_value;
            PLAIT_TRY(vary_option(l, use, option, now ? now : ""));
        }
    }
    return PLAIT_OK;
}

/* ---- All of them */

/* Providers that it lacks stay, in front: they may bring operators that the model needs. */
static plait_status leap_to(listing *l, const plait_recipe *shipped) {
    plait_move move = {"take the shipped passes, providers and options", *l->from};
    plait_words theirs;
    PLAIT_TRY(plait_recipe_list(l->arena, shipped, "kernels", &theirs));
    for (int32_t i = 0; i < shipped->count; i++)
        PLAIT_TRY(plait_recipe_set(l->arena, &move.result, shipped->at[i]));
    const char *kernels = "";
    for (int32_t i = 0; i < l->kernels.names.count; i++)
        if (!has(&theirs, l->kernels.names.at[i]))
            kernels = joined(l->arena, kernels, l->kernels.names.at[i]);
    for (int32_t i = 0; i < theirs.count; i++)
        kernels = joined(l->arena, kernels, theirs.at[i]);
    PLAIT_TRY(
        plait_recipe_set(l->arena, &move.result, (plait_setting){"pipeline", "kernels", kernels}));
    return PLAIT_PUSH(l->arena, *l->moves, move);
}

plait_status plait_list_moves(plait_arena *arena, const plait_recipe *from,
                              const plait_recipe *shipped, const plait_ingredients *known,
                              plait_moves *moves) {
    listing l = {arena, from, known, {"passes"}, {"kernels"}, moves};
    *moves = (plait_moves){0};
    PLAIT_TRY(plait_recipe_list(arena, from, l.passes.key, &l.passes.names));
    PLAIT_TRY(plait_recipe_list(arena, from, l.kernels.key, &l.kernels.names));
    PLAIT_TRY(leap_to(&l, shipped));
    PLAIT_TRY(drop_each(&l, &l.passes));
    PLAIT_TRY(drop_each(&l, &l.kernels));
    PLAIT_TRY(vary_options(&l, &l.passes));
    PLAIT_TRY(vary_options(&l, &l.kernels));
    PLAIT_TRY(add_each(&l, &l.kernels, false));
    PLAIT_TRY(move_each(&l, &l.kernels));
    PLAIT_TRY(move_each(&l, &l.passes));
    PLAIT_TRY(add_each(&l, &l.passes, false));
    return add_each(&l, &l.passes, true);
}
