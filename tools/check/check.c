#include "tools/check/check.h"

#include <string.h>

#include "tools/timing.h"

enum {
    MOST_FAILURES = 3,
    MOST_WORK = 1 << 16, /* the product of a case's sizes, which the reference must get through */
    USUAL_DTYPES = 3
};

/* The first few are enough to meet nearly every operator. */
static const plait_dtype dtypes[] = {PLAIT_F32, PLAIT_I32, PLAIT_BOOL, PLAIT_F16, PLAIT_BF16,
                                     PLAIT_F64, PLAIT_I64, PLAIT_I8,   PLAIT_U8,  PLAIT_I16,
                                     PLAIT_U16, PLAIT_U32, PLAIT_U64};

typedef struct {
    plait_check *check;
    plait_patterns patterns;
    PLAIT_ARRAY(plait_sketch) claims;
    uint64_t random;
    int32_t failures;
} search;

/* ---- Keeping count */

static plait_status count_case(plait_check *check, const plait_defect *tried) {
    plait_coverage *c = &check->coverage;
    const plait_tested_plugin *subject = check->judge.subject;
    c->cases++;
    c->add_requests += tried->ruling.was_added;
    for (int32_t i = 0; i < PLAIT_CONDITIONS; i++)
        c->by_condition[i] += plait_holds(tried->test.conditions, i);
    if (!*c->warning.text)
        c->warning = tried->ruling.warning;
    for (int32_t i = 0; i < subject->operators.count && subject->operators.at[i].is_own; i++) {
        const char *name = subject->operators.at[i].name.text, *dot = strrchr(name, '.');
        plait_text node = {""};
        plait_text_add(&node, "= %s", name);
        const char *found = strstr(tried->test.graph, node.text);
        if (found && strchr("(<", found[strlen(node.text)]))
            PLAIT_TRY(plait_add_new_words(check->arena, &c->operators, dot ? dot + 1 : name));
    }
    PLAIT_TRY(plait_add_new_words(check->arena, &c->kernels, tried->ruling.kernels.text));
    return plait_add_new_words(check->arena, &c->rewrites, tried->ruling.rewrites.text);
}

/* Waiting for one hang after another would tell little. */
static plait_status report(search *s, plait_sketch sketch, plait_defect *defect) {
    plait_check *check = s->check;
    s->failures += defect->ruling.fault == PLAIT_HANG ? MOST_FAILURES : 1;
    PLAIT_TRY(plait_shrink_sketch(&check->judge, &sketch, defect));
    for (int32_t i = 0; i < check->defects.count; i++)
        if (check->defects.at[i].ruling.fault == defect->ruling.fault &&
            strcmp(check->defects.at[i].test.graph, defect->test.graph) == 0)
            return PLAIT_OK;
    return PLAIT_PUSH(check->arena, check->defects, *defect);
}

/* ---- Finding what it claims */

static bool has_size(const plait_pattern *pattern, int32_t letter) {
    return strchr(pattern->inputs, 'A' + letter) != NULL;
}

/* With sizes that a plugin will not think too small to bother with. */
static plait_status offer(search *s, const plait_pattern *pattern, plait_dtype dtype,
                          uint32_t conditions) {
    plait_sketch sketch = {pattern, dtype, .conditions = conditions | 1U << PLAIT_CONSTANTS};
    for (int32_t i = 0; i < PLAIT_LETTERS; i++)
        sketch.sizes[i] = !has_size(pattern, i)    ? 0
                          : strchr("MN", 'A' + i)  ? 48
                          : strchr("CKW", 'A' + i) ? 16
                          : 'A' + i == 'H'         ? 8
                                                   : 1;
    plait_defect tried;
    PLAIT_TRY(plait_write_case(&sketch, &tried.test));
    tried.test.is_offer = true;
    PLAIT_TRY(plait_judge_case(&s->check->judge, &tried.test, &tried.ruling));
    s->check->n_offered++;
    if (tried.ruling.fault)
        return report(s, sketch, &tried);
    if (!tried.ruling.is_claimed && (!pattern->is_own || tried.ruling.is_void))
        return PLAIT_OK;
    return PLAIT_PUSH(s->check->arena, s->claims, sketch);
}

/* A pattern is claimed once, in the first form that the plugin takes. The rarer dtypes are offered
 * only to a plugin that wants none of the usual ones. */
static plait_status survey(search *s, int32_t first, int32_t end) {
    for (int32_t i = 0; i < s->patterns.count; i++) {
        const plait_pattern *pattern = &s->patterns.at[i];
        int32_t before = s->claims.count;
        for (int32_t k = first; k <= end && s->claims.count == before; k++) {
            if (s->failures >= MOST_FAILURES)
                return PLAIT_OK;
            if (k < end)
                PLAIT_TRY(offer(s, pattern, dtypes[k], 0));
            else if (first == 0)
                PLAIT_TRY(offer(s, pattern, PLAIT_F32, 1U << PLAIT_GRADIENT));
        }
    }
    return PLAIT_OK;
}

/* ---- Varying a claim */

static bool one_in(search *s, int64_t count) {
    return plait_draw(&s->random, count) == 0;
}

/* Around the widths of vectors and tiles, and sometimes one long enough to be split into tasks. */
static void draw_sizes(search *s, plait_sketch *sketch) {
    static const int64_t usual[] = {1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 48, 64, 67};
    int32_t letters[PLAIT_LETTERS], count = 0;
    for (int32_t i = 0; i < PLAIT_LETTERS; i++)
        if (has_size(sketch->pattern, i)) {
            letters[count++] = i;
            sketch->sizes[i] = usual[plait_draw(&s->random, PLAIT_COUNT(usual))];
        }
    if (count == 0)
        return;
    if (one_in(s, 4))
        sketch->sizes[letters[plait_draw(&s->random, count)]] = 100 + plait_draw(&s->random, 2000);
    for (;;) {
        int64_t work = 1;
        for (int32_t i = 0; i < count; i++)
            work *= sketch->sizes[letters[i]];
        if (work <= (count > 3 ? MOST_WORK / 4 : MOST_WORK))
            break;
        int64_t *size = &sketch->sizes[letters[plait_draw(&s->random, count)]];
        *size = plait_ceil_div(*size, 2);
    }
    if (one_in(s, 10))
        sketch->sizes[letters[plait_draw(&s->random, count)]] = 0;
}

/* Those that make sense for this sketch, and with each other. */
static uint32_t fitting(const plait_sketch *sketch, const plait_offers *o, uint32_t drawn) {
    bool is_wide = sketch->dtype == PLAIT_F32 || sketch->dtype == PLAIT_F64;
    bool trains = is_wide && plait_holds(drawn, PLAIT_GRADIENT);
    bool has_pass = o->graph_pass || o->property;
    bool differs = trains && sketch->pattern->is_own;
    const bool fits[PLAIT_CONDITIONS] = {
        [PLAIT_SPECIAL] = plait_is_float(sketch->dtype) && !trains,
        [PLAIT_STRIDED] = !differs,
        [PLAIT_THREADS] = true,
        [PLAIT_CALLERS] = true,
        [PLAIT_NO_PASS] = has_pass && o->provider,
        [PLAIT_DECLINING] = has_pass && !trains && !plait_holds(drawn, PLAIT_NO_PASS),
        [PLAIT_SYMBOLIC] = true,
        [PLAIT_CONSTANTS] = strpbrk(sketch->pattern->inputs, "uvw") != NULL,
        [PLAIT_BROADCAST] = strstr(sketch->pattern->inputs, "b[M,N]") != NULL,
        [PLAIT_SUMMED] = !trains && sketch->dtype != PLAIT_BOOL,
        [PLAIT_GRADIENT] = trains};
    uint32_t kept = differs ? 1U << PLAIT_DIFFERENCES : 0;
    for (int32_t i = 0; i < PLAIT_CONDITIONS; i++)
        kept |= fits[i] ? drawn & 1U << i : 0;
    return kept;
}

static plait_sketch vary(search *s, plait_sketch sketch) {
    static const int64_t rarity[PLAIT_CONDITIONS] = {
        [PLAIT_SPECIAL] = 3,   [PLAIT_STRIDED] = 3,   [PLAIT_THREADS] = 3,  [PLAIT_CALLERS] = 6,
        [PLAIT_NO_PASS] = 5,   [PLAIT_DECLINING] = 8, [PLAIT_SYMBOLIC] = 3, [PLAIT_CONSTANTS] = 2,
        [PLAIT_BROADCAST] = 2, [PLAIT_SUMMED] = 4,    [PLAIT_GRADIENT] = 5};
    uint32_t drawn = sketch.conditions & 1U << PLAIT_GRADIENT;
    for (int32_t i = 0; i < PLAIT_CONDITIONS; i++)
        drawn |= rarity[i] && one_in(s, rarity[i]) ? 1U << i : 0;
    if (one_in(s, 3))
        sketch.dtype = dtypes[plait_draw(&s->random, one_in(s, 2) ? 6 : PLAIT_COUNT(dtypes))];
    sketch.conditions = fitting(&sketch, &s->check->judge.subject->offers, drawn);
    sketch.seed = plait_draw(&s->random, 1000000);
    if (!one_in(s, 8))
        draw_sizes(s, &sketch);
    return sketch;
}

static plait_status try_sketch(search *s, plait_sketch sketch) {
    plait_check *check = s->check;
    plait_defect tried;
    PLAIT_TRY(plait_write_case(&sketch, &tried.test));
    PLAIT_TRY(plait_judge_case(&check->judge, &tried.test, &tried.ruling));
    if (!tried.ruling.is_void && (tried.ruling.is_claimed || sketch.pattern->is_own)) {
        PLAIT_TRY(count_case(check, &tried));
        check->coverage.by_dtype[sketch.dtype]++;
        for (int32_t i = 0; i < PLAIT_LETTERS; i++)
            check->coverage.empty += has_size(sketch.pattern, i) && sketch.sizes[i] == 0;
    }
    return tried.ruling.fault ? report(s, sketch, &tried) : PLAIT_OK;
}

/* In rounds, so that every claim has its turn before any has a second. */
static plait_status try_claims(search *s, double deadline) {
    for (int64_t i = 0; i < s->check->most_cases && s->claims.count; i++) {
        if (s->failures >= MOST_FAILURES || plait_seconds() > deadline)
            break;
        plait_sketch *next = &s->claims.at[i % s->claims.count];
        plait_sketch *chosen = next + plait_draw(&s->random, s->claims.count - i % s->claims.count);
        plait_sketch claim = *chosen;
        *chosen = *next;
        *next = claim;
        PLAIT_TRY(try_sketch(s, vary(s, claim)));
    }
    return PLAIT_OK;
}

/* ---- The whole */

static plait_status run_search(search *s) {
    plait_check *check = s->check;
    PLAIT_TRY(plait_list_patterns(check->arena, check->judge.subject, &s->patterns));
    PLAIT_TRY(survey(s, 0, USUAL_DTYPES));
    if (s->claims.count == 0)
        PLAIT_TRY(survey(s, USUAL_DTYPES, PLAIT_COUNT(dtypes)));
    check->n_claimed = s->claims.count;
    return try_claims(s, plait_seconds() + check->seconds);
}

/* An offer that fails counts as not claimed, so a pipeline that cannot work must show here. */
static plait_status try_pipeline(plait_check *check) {
    plait_defect tried = {{.graph = "graph (x: f32[1]) { return x }"}};
    PLAIT_TRY(plait_judge_case(&check->judge, &tried.test, &tried.ruling));
    return tried.ruling.fault ? PLAIT_PUSH(check->arena, check->defects, tried) : PLAIT_OK;
}

plait_status plait_check_plugin(plait_check *check) {
    search s = {check, .random = plait_hash(&check->seed, sizeof check->seed, 0)};
    plait_status status = try_pipeline(check);
    const plait_offers *o = &check->judge.subject->offers;
    bool can_claim = o->graph_pass || o->plan_pass || o->provider || o->property || o->operators;
    if (status == PLAIT_OK && check->defects.count == 0 && can_claim)
        status = run_search(&s);
    plait_dismiss_judge(&check->judge);
    return status;
}

plait_status plait_check_case(plait_check *check, const plait_case *test) {
    plait_defect tried = {*test};
    PLAIT_TRY(plait_judge_case(&check->judge, test, &tried.ruling));
    plait_dismiss_judge(&check->judge);
    if (tried.ruling.is_void)
        return PLAIT_FAIL("the reference cannot run the graph: %s", tried.ruling.detail);
    check->n_offered = 1;
    PLAIT_TRY(count_case(check, &tried));
    check->n_claimed = tried.ruling.is_claimed || check->coverage.operators.count;
    return tried.ruling.fault ? PLAIT_PUSH(check->arena, check->defects, tried) : PLAIT_OK;
}
