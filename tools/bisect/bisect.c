/* The search for the plugin, and for its rewrite or kernel. It starts from the reference's lineup
 * and adds the pipeline's plugins in the order in which a model meets them, so that each is tried
 * on top of plugins that have been found sound. */
#include <string.h>

#include "tools/bisect/search.h"
#include "tools/timing.h"

/* A slow machine must not make a sound pipeline look hung, so the first trial gets long. Once that
 * has hung, many more will, and each is waited for less. */
#define FIRST_PATIENCE(reference_seconds) (60 + 20 * (reference_seconds))
#define LATER_PATIENCE(reference_seconds) (5 + 5 * (reference_seconds))

plait_status plait_halve_range(plait_probe_fn probe, void *arg, int32_t right, int32_t *wrong) {
    while (*wrong - right > 1) {
        int32_t middle = right + (*wrong - right) / 2;
        bool goes_wrong;
        PLAIT_TRY(probe(arg, middle, &goes_wrong));
        *(goes_wrong ? wrong : &right) = middle;
    }
    return PLAIT_OK;
}

plait_status plait_attempt(const plait_fault_search *s, const plait_subject *subject,
                           const plait_trial *trial, const char *what, plait_outcome *outcome) {
    PLAIT_TRY(what ? plait_try_out(subject, trial, outcome) : PLAIT_FAILED);
    if (s->asked->progress)
        s->asked->progress(what, outcome);
    return PLAIT_OK;
}

/* ---- The reference */

plait_model *plait_load_reference(plait_bisection *b) {
    b->reference = (plait_config){
        .size = sizeof b->reference, .threads = b->config.threads, .pipeline = "reference"};
    plait_words reading = {0};
    for (const char *const *setting = b->config.settings; setting && *setting; setting++)
        if (strncmp(*setting, "onnx.", strlen("onnx.")) == 0 &&
            plait_add_word(b->arena, &reading, *setting) != PLAIT_OK)
            return NULL;
    b->reference.settings = reading.at;
    plait_model *model = plait_subject_load(&b->subject, b->reference);
    plait_lineup plain, own;
    if (model || plait_read_lineup(b->arena, &b->reference, &plain) != PLAIT_OK ||
        plait_read_lineup(b->arena, &b->config, &own) != PLAIT_OK)
        return model;
    for (int32_t list = 0; list < PLAIT_LISTS; list++)
        for (int32_t i = 0; i < own.lists[list].count; i++) {
            const char *word = own.lists[list].at[i];
            if (plait_add_word(b->arena, &plain.lists[PLAIT_LOAD],
                               plait_format(b->arena, "%.*s", (int)strcspn(word, "."), word)) !=
                PLAIT_OK)
                return NULL;
        }
    b->reference = b->config;
    return plait_apply_lineup(b->arena, &plain, &b->reference) == PLAIT_OK
               ? plait_subject_load(&b->subject, b->reference)
               : NULL;
}

/* ---- The plugin */

typedef struct {
    plait_fault_search *search;
    plait_trial whole;
    plait_lineup own, plain;
    PLAIT_ARRAY(plait_suspect) suspects;
    plait_outcome worst; /* of the last probe that went wrong */
} lineup_search;

const char *plait_role_name(plait_role role) {
    static const char *const names[] = {"loaded plugin", "pass", "provider", "plan pass"};
    return names[role];
}

int32_t plait_role_list(plait_role role) {
    return role == PLAIT_AS_LOADED     ? PLAIT_LOAD
           : role == PLAIT_AS_PROVIDER ? PLAIT_KERNELS
                                       : PLAIT_PASSES;
}

/* Which passes work on the plan cannot be known without opening them, so each is listed again. */
static plait_status list_suspects(lineup_search *l) {
    for (plait_role role = PLAIT_AS_LOADED; role <= PLAIT_AS_PLAN_PASS; role++) {
        const plait_words *words = &l->own.lists[plait_role_list(role)];
        for (int32_t i = 0; i < words->count; i++) {
            plait_suspect next = {words->at[i], role, i};
            for (int32_t earlier = 0; earlier < i; earlier++)
                next.repeats += strcmp(words->at[earlier], next.name) == 0;
            PLAIT_TRY(PLAIT_PUSH(l->search->asked->arena, l->suspects, next));
        }
    }
    return PLAIT_OK;
}

static plait_status add_missing(plait_arena *arena, plait_words *to, const plait_words *from) {
    for (int32_t i = 0; i < from->count; i++)
        PLAIT_TRY(plait_add_new_words(arena, to, from->at[i]));
    return PLAIT_OK;
}

/* What the reference needs is always there. It keeps its place if the pipeline has it too. */
static plait_status pick_lineup(const lineup_search *l, int32_t count, plait_lineup *lineup,
                                plait_words *plan_passes) {
    plait_arena *arena = l->search->asked->arena;
    *lineup = (plait_lineup){0};
    for (int32_t i = 0; i < l->suspects.count; i++) {
        const plait_suspect *s = &l->suspects.at[i];
        int32_t list = plait_role_list(s->role);
        plait_words *words = s->role == PLAIT_AS_PLAN_PASS ? plan_passes : &lineup->lists[list];
        if (i < count || plait_find_word(&l->plain.lists[list], s->name) >= 0)
            PLAIT_TRY(plait_add_word(arena, words, s->name));
    }
    PLAIT_TRY(add_missing(arena, &lineup->lists[PLAIT_LOAD], &l->plain.lists[PLAIT_LOAD]));
    return add_missing(arena, &lineup->lists[PLAIT_KERNELS], &l->plain.lists[PLAIT_KERNELS]);
}

static plait_status trial_with(const lineup_search *l, int32_t count, plait_lineup *lineup,
                               plait_trial *trial) {
    plait_arena *arena = l->search->asked->arena;
    plait_words *plan_passes = PLAIT_NEW(arena, plait_words, 1);
    PLAIT_TRY(plan_passes ? pick_lineup(l, count, lineup, plan_passes) : PLAIT_FAILED);
    *trial = l->whole;
    trial->plan_passes = plan_passes;
    return plait_apply_lineup(arena, lineup, &trial->config);
}

static plait_status probe_suspects(void *arg, int32_t count, bool *goes_wrong) {
    lineup_search *l = arg;
    const plait_bisection *asked = l->search->asked;
    const plait_suspect *last = count > 0 ? &l->suspects.at[count - 1] : NULL;
    const char *what = last ? plait_format(asked->arena, "up to the %s %s",
                                           plait_role_name(last->role), last->name)
                            : "with the reference's plugins";
    plait_trial trial;
    plait_outcome outcome;
    PLAIT_TRY(trial_with(l, count, &(plait_lineup){0}, &trial));
    PLAIT_TRY(plait_attempt(l->search, &asked->subject, &trial, what, &outcome));
    if ((*goes_wrong = outcome.symptom != PLAIT_SOUND))
        l->worst = outcome;
    return PLAIT_OK;
}

static plait_status blame_nobody(const plait_outcome *outcome, const char *why) {
    return PLAIT_FAIL("%s: %s", why,
                      outcome->symptom == PLAIT_DIFFERS
                          ? plait_difference_text(&outcome->difference).text
                          : outcome->error);
}

static plait_status find_culprit(plait_fault_search *s, const plait_trial *whole) {
    const plait_bisection *asked = s->asked;
    lineup_search l = {s, *whole, .worst = s->found->whole};
    PLAIT_TRY(plait_read_lineup(asked->arena, &asked->config, &l.own));
    PLAIT_TRY(plait_read_lineup(asked->arena, &asked->reference, &l.plain));
    PLAIT_TRY(list_suspects(&l));
    int32_t count = l.suspects.count + 1;
    PLAIT_TRY(plait_halve_range(probe_suspects, &l, -1, &count));
    if (count == 0)
        return blame_nobody(&l.worst,
                            "it goes wrong with only the plugins that the reference has too");
    if (count > l.suspects.count)
        return blame_nobody(&l.worst, "it goes wrong only now and then, or for lack of a provider");
    s->found->culprit = l.suspects.at[count - 1];
    PLAIT_TRY(trial_with(&l, count - 1, &s->found->lineup, &s->innocent));
    return trial_with(&l, count, &s->found->lineup, &s->guilty);
}

/* ---- Its rewrite or kernel */

static plait_status probe_decisions(void *arg, int32_t count, bool *goes_wrong) {
    plait_fault_search *s = arg;
    plait_trial trial = s->guilty;
    trial.watched = &s->found->culprit;
    trial.most_decisions = count;
    const char *things = trial.watched->role == PLAIT_AS_PROVIDER ? "kernels" : "rewrites";
    const char *what = count == INT32_MAX
                           ? plait_format(s->asked->arena, "with all of its %s", things)
                           : plait_format(s->asked->arena, "with %d of its %s", count, things);
    plait_outcome outcome;
    PLAIT_TRY(plait_attempt(s, &s->asked->subject, &trial, what, &outcome));
    if ((*goes_wrong = outcome.symptom != PLAIT_SOUND)) {
        s->found->decision_number = outcome.decisions;
        s->found->decision = outcome.last;
    }
    return PLAIT_OK;
}

static plait_status find_decision(plait_fault_search *s) {
    plait_finding *found = s->found;
    PLAIT_TRY(probe_decisions(s, INT32_MAX, &(bool){false}));
    PLAIT_TRY(plait_halve_range(probe_decisions, s, -1, &(int32_t){found->decision_number}));
    found->is_kernel = found->decision_number > 0 && found->culprit.role == PLAIT_AS_PROVIDER;
    if (found->decision_number == 0 || found->culprit.role != PLAIT_AS_PASS)
        return PLAIT_OK;
    plait_trial trial = s->guilty;
    trial.watched = &found->culprit;
    trial.most_decisions = found->decision_number;
    trial.inlines_groups = true;
    plait_outcome outcome;
    PLAIT_TRY(
        plait_attempt(s, &s->asked->subject, &trial, "with each group run node by node", &outcome));
    found->is_kernel = outcome.symptom == PLAIT_SOUND;
    return PLAIT_OK;
}

/* ---- The whole */

static plait_status name_outputs(plait_fault_search *s) {
    const plait_bisection *asked = s->asked;
    const plait_named_tensors *outputs = asked->subject.wanted;
    for (int32_t i = 1; asked->subject.wrt && i < outputs->count; i++)
        PLAIT_TRY(plait_add_word(asked->arena, &s->variables, outputs->at[i].name));
    s->found->output = outputs->count ? outputs->at[s->found->whole.difference.output].name : "";
    return PLAIT_OK;
}

static plait_status search(const plait_bisection *b, double reference_seconds,
                           plait_finding *found) {
    plait_fault_search s = {b, found};
    plait_trial trial = {.config = b->config,
                         .tolerance = b->tolerance,
                         .seconds = b->seconds ? b->seconds : FIRST_PATIENCE(reference_seconds),
                         .runs_twice = true};
    PLAIT_TRY(plait_attempt(&s, &b->subject, &trial, "the whole pipeline", &found->whole));
    PLAIT_TRY(name_outputs(&s));
    if (found->whole.symptom == PLAIT_SOUND)
        return PLAIT_OK;
    if (found->whole.symptom == PLAIT_FAILS && !found->whole.began_compiling)
        return host->fail(found->whole.error);
    trial.runs_twice = found->whole.sound_runs > 0;
    if (found->whole.symptom == PLAIT_HANGS && !b->seconds && !trial.runs_twice)
        trial.seconds = LATER_PATIENCE(reference_seconds);
    PLAIT_TRY(find_culprit(&s, &trial));
    PLAIT_TRY(find_decision(&s));
    if (plait_shrink(&s) == PLAIT_OK)
        return PLAIT_OK;
    found->reproducer = (plait_reproducer){plait_arena_string(b->arena, plait_last_error())};
    return found->reproducer.error ? PLAIT_OK : PLAIT_FAILED;
}

plait_status plait_bisect(plait_bisection *b, plait_model *reference, plait_finding *finding) {
    PLAIT_SCOPED_RESULTS(wanted);
    double seconds;
    *finding = (plait_finding){0};
    if (plait_time_run(reference, b->subject.inputs, &wanted, &seconds) != PLAIT_OK)
        return PLAIT_FAIL_IN("under the reference");
    if (b->tolerance == 0)
        b->tolerance = plait_default_tolerance(plait_model_graph(reference));
    plait_bisection asked = *b;
    asked.subject.wanted = &wanted.outputs;
    return search(&asked, seconds, finding);
}
