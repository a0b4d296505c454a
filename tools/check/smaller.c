/* Shrinking a case that goes wrong: fewer conditions, then fewer nodes, then smaller sizes. */
#include "tools/check/check.h"

enum { MOST_TRIES = 200, MOST_HANGS = 3 };

typedef struct {
    plait_judge *judge;
    plait_sketch *sketch;
    plait_defect *defect;
    int32_t tries, hangs;
    plait_status status;
} shrinker;

/* Takes the candidate if it has the same kind of fault. */
static bool adopt(shrinker *s, const plait_sketch *candidate) {
    if (s->status != PLAIT_OK || s->tries++ >= MOST_TRIES || s->hangs >= MOST_HANGS)
        return false;
    plait_defect found;
    if ((s->status = plait_write_case(candidate, &found.test)) != PLAIT_OK ||
        (s->status = plait_judge_case(s->judge, &found.test, &found.ruling)) != PLAIT_OK)
        return false;
    s->hangs += found.ruling.fault == PLAIT_HANG;
    if (found.ruling.fault != s->defect->ruling.fault)
        return false;
    *s->sketch = *candidate;
    *s->defect = found;
    return true;
}

static void drop_conditions(shrinker *s) {
    plait_sketch plain = *s->sketch;
    plain.conditions = 0;
    if (s->sketch->conditions == 0 || adopt(s, &plain))
        return;
    for (int32_t i = 0; i < PLAIT_CONDITIONS; i++) {
        plait_sketch fewer = *s->sketch;
        fewer.conditions &= ~(1U << i);
        if (fewer.conditions != s->sketch->conditions)
            adopt(s, &fewer);
    }
}

static void drop_nodes(shrinker *s) {
    int32_t length = plait_pattern_length(s->sketch->pattern);
    for (int32_t i = length - 1; i >= 0; i--) {
        plait_sketch fewer = *s->sketch;
        fewer.dropped |= 1U << i;
        if (fewer.dropped != (1U << length) - 1)
            adopt(s, &fewer);
    }
}

/* To 1 if it can, and else by ever smaller cuts. */
static void shrink_size(shrinker *s, int32_t letter) {
    for (int64_t cut = s->sketch->sizes[letter] - 1; cut > 0;) {
        plait_sketch smaller = *s->sketch;
        smaller.sizes[letter] -= cut;
        cut = adopt(s, &smaller) ? PLAIT_MIN(cut, smaller.sizes[letter] - 1) : cut / 2;
    }
}

plait_status plait_shrink_sketch(plait_judge *judge, plait_sketch *sketch, plait_defect *defect) {
    shrinker s = {judge, sketch, defect, .status = PLAIT_OK};
    drop_conditions(&s);
    drop_nodes(&s);
    for (int32_t letter = 0; letter < PLAIT_LETTERS; letter++)
        shrink_size(&s, letter);
    drop_conditions(&s);
    return s.status;
}
