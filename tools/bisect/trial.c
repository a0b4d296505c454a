/* The child sends its outcome so far at each step, so the parent knows where it stood if
 * it dies. */
#include "tools/bisect/trial.h"

#include <stdio.h>
#include <string.h>

#include "tools/child.h"
#include "tools/open.h"
#include "tools/timing.h"
#include "tools/train/gradients.h"

typedef struct {
    const plait_subject *subject;
    const plait_trial *trial;
    int socket;
    plait_outcome outcome;
    bool is_planning; /* kernels are being chosen, so the graph passes are over */
    bool in_watched_pass;
    int32_t namesakes_seen; /* passes that have begun under the watched one's name */
} observer;

plait_model *plait_subject_load(const plait_subject *subject, plait_config config) {
    config.compile_later = true;
    config.edit = subject->wrt ? plait_add_gradient_outputs : NULL;
    config.edit_arg = (void *)subject->wrt;
    return subject->path ? plait_open_model(subject->path, &config)
                         : plait_model_build(subject->build, subject->build_arg, &config);
}

/* ---- In the child */

static void report(const observer *o) {
    plait_send(o->socket, &o->outcome, sizeof o->outcome);
}

static bool watches(const observer *o, plait_role role, const char *name) {
    const plait_suspect *watched = o->trial->watched;
    return watched && watched->role == role && strcmp(watched->name, name) == 0;
}

static bool decide(observer *o, const char *rewrite, const plait_node *node) {
    if (o->outcome.decisions == o->trial->most_decisions)
        return false;
    plait_decision *last = &o->outcome.last;
    *last = (plait_decision){0};
    plait_text_add(&last->rewrite, "%s", rewrite);
    plait_text_add(&last->op, "%s", host->node_op(node)->name);
    plait_text_add(&last->node, "%s", host->node_name(node));
    o->outcome.decisions++;
    report(o);
    return true;
}

static bool begin_pass(observer *o, const char *name) {
    const plait_words *allowed = o->trial->plan_passes;
    if (o->is_planning) {
        o->in_watched_pass = watches(o, PLAIT_AS_PLAN_PASS, name);
        return !allowed || plait_find_word(allowed, name) >= 0;
    }
    o->in_watched_pass =
        watches(o, PLAIT_AS_PASS, name) && o->namesakes_seen++ == o->trial->watched->repeats;
    return true;
}

/* A group's kernel comes with the rewrite that made the group, so it is no decision of its own. */
static bool take_kernel(observer *o, const char *provider, const plait_node *node) {
    o->is_planning = true;
    o->in_watched_pass = false;
    if (host->node_body(node))
        return !o->trial->inlines_groups;
    return !watches(o, PLAIT_AS_PROVIDER, provider) || decide(o, "", node);
}

static bool observe(void *user, const plait_event *event) {
    observer *o = user;
    if (event->kind != PLAIT_EVENT_WARNING)
        o->outcome.began_compiling = true;
    switch (event->kind) {
    case PLAIT_EVENT_PASS_BEGINS:
        return begin_pass(o, event->name);
    case PLAIT_EVENT_REWRITE:
        return !o->in_watched_pass || decide(o, event->name, event->node);
    case PLAIT_EVENT_KERNEL:
        return take_kernel(o, event->name, event->node);
    default:
        return true;
    }
}

static plait_status run_and_judge(observer *o, plait_model *model) {
    PLAIT_SCOPED_RESULTS(results);
    PLAIT_TRY(plait_results_compute(&results, model, o->subject->inputs));
    o->outcome.difference =
        plait_largest_difference(&results.outputs, o->subject->wanted, o->subject->wrt != NULL);
    if (o->outcome.difference.relative > o->trial->tolerance)
        o->outcome.symptom = PLAIT_DIFFERS;
    else
        o->outcome.sound_runs++;
    report(o);
    return PLAIT_OK;
}

static plait_status work(void *arg, int socket) {
    observer *o = arg;
    o->socket = socket;
    plait_config config = o->trial->config;
    config.on_event = observe;
    config.user = o;
    plait_model *model = plait_subject_load(o->subject, config);
    plait_status status = model ? run_and_judge(o, model) : PLAIT_FAILED;
    if (status == PLAIT_OK && o->outcome.symptom == PLAIT_SOUND && o->trial->runs_twice) {
        plait_model_settle(model);
        status = run_and_judge(o, model);
    }
    report(o);
    plait_model_free(model);
    return status;
}

/* ---- In the parent */

plait_status plait_try_out(const plait_subject *subject, const plait_trial *trial,
                           plait_outcome *outcome) {
    static const plait_symptom symptoms[] = {[PLAIT_CHILD_FAILED] = PLAIT_FAILS,
                                             [PLAIT_CHILD_CRASHED] = PLAIT_CRASHES,
                                             [PLAIT_CHILD_HUNG] = PLAIT_HANGS};
    double deadline = plait_seconds() + trial->seconds;
    plait_child child = {0};
    PLAIT_TRY(plait_child_start(&child, work, &(observer){subject, trial}));
    *outcome = (plait_outcome){0};
    for (plait_outcome next;
         plait_seconds() < deadline &&
         plait_receive(child.socket, &next, sizeof next, deadline - plait_seconds());)
        *outcome = next;
    plait_ending ending = plait_child_finish(&child, deadline - plait_seconds());
    if (ending != PLAIT_CHILD_DONE) {
        outcome->symptom = symptoms[ending];
        snprintf(outcome->error, sizeof outcome->error, "%s", plait_last_error());
    }
    return PLAIT_OK;
}
