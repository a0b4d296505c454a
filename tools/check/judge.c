#include "tools/check/judge.h"

#include <math.h>
#include <string.h>

#include "tools/check/sample.h"
#include "tools/check/watch.h"
#include "tools/difference.h"

/* Three threads share no work evenly. Each caller has a sample to itself. */
enum { THREADS = 3, SAMPLES = 3, CALLS_EACH = 4 };

/* ---- In the child */

typedef struct {
    plait_model *model;
    plait_sample sample;
    double tolerance;
    plait_ruling ruling;
} caller;

static void *keep_calling(void *arg) {
    caller *c = arg;
    for (int32_t i = 0; i < CALLS_EACH && !c->ruling.fault; i++)
        plait_try_sample(c->model, &c->sample, c->tolerance, &c->ruling);
    return NULL;
}

static void call_at_once(caller *callers, int32_t count) {
    pthread_t threads[SAMPLES];
    int32_t started = 0;
    while (started < count &&
           pthread_create(&threads[started], NULL, keep_calling, &callers[started]) == 0)
        started++;
    for (int32_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
}

/* The first comes again at the end, to meet whatever the others left behind. */
static void call_in_turn(caller *callers, int32_t count) {
    for (int32_t i = 0; i <= count; i++) {
        caller *c = &callers[i % count];
        plait_try_sample(c->model, &c->sample, c->tolerance, &c->ruling);
    }
}

static bool has_add_request(plait_model *model, const plait_sample *sample, const char *provider) {
    plait_report *report = plait_model_report(model, sample->inputs);
    bool found = false;
    for (int32_t i = 0; report && i < report->n_steps; i++)
        found |= report->steps[i]->adds && strcmp(report->steps[i]->provider, provider) == 0;
    plait_free(report);
    return found;
}

static void declare_void(plait_ruling *ruling) {
    *ruling = (plait_ruling){.is_void = true};
    snprintf(ruling->detail, sizeof ruling->detail, "%s", plait_last_error());
}

/* `model` is NULL if it did not load, which is a fault only where the reference runs. */
static void compare(const plait_judge *judge, const plait_case *test, plait_model *model,
                    plait_model *reference, plait_ruling *ruling) {
    PLAIT_SCOPED_ARENA(arena);
    caller callers[SAMPLES] = {0};
    double tolerance =
        judge->tolerance ? judge->tolerance : plait_default_tolerance(plait_model_graph(reference));
    int32_t count = 0;
    while (count < SAMPLES &&
           plait_make_sample(&arena, reference, test, count, &callers[count].sample) == PLAIT_OK) {
        callers[count].model = model;
        callers[count++].tolerance = tolerance;
    }
    if (count == 0)
        declare_void(ruling);
    if (count == 0 || ruling->fault)
        return;
    (plait_holds(test->conditions, PLAIT_CALLERS) ? call_at_once : call_in_turn)(callers, count);
    for (int32_t i = 0; i < count; i++)
        if (callers[i].ruling.fault)
            plait_rule(ruling, callers[i].ruling.fault, "%s", callers[i].ruling.detail);
    if (ruling->fault)
        return;
    ruling->was_added = has_add_request(model, &callers[0].sample, judge->subject->name);
    if (plait_holds(test->conditions, PLAIT_DIFFERENCES))
        plait_try_differences(reference, &callers[0].sample, ruling);
}

static void try_case(const plait_judge *judge, const plait_case *test, plait_ruling *ruling) {
    plait_watch watch = {judge->subject, test, ruling, PTHREAD_MUTEX_INITIALIZER};
    plait_config config = judge->subject->tested;
    config.threads = plait_holds(test->conditions, PLAIT_THREADS) ? THREADS : 1;
    config.on_event = plait_watch_event;
    config.user = &watch;
    plait_model *model = plait_model_parse(test->graph, &config);
    if (test->is_offer) {
        ruling->is_void = !model;
        plait_model_free(model);
        return;
    }
    if (!model)
        plait_rule(ruling, PLAIT_FAILURE, "%s", plait_last_error());
    plait_model *reference = plait_model_parse(test->graph, &judge->subject->reference);
    if (reference)
        compare(judge, test, model, reference, ruling);
    else
        declare_void(ruling);
    plait_model_free(reference);
    plait_model_free(model);
}

static plait_status serve(void *judge, int socket) {
    for (plait_case test; plait_receive(socket, &test, sizeof test, INFINITY);) {
        plait_ruling ruling = {0};
        try_case(judge, &test, &ruling);
        plait_send(socket, &ruling, sizeof ruling);
    }
    return PLAIT_OK;
}

/* ---- In the parent */

plait_status plait_judge_case(plait_judge *judge, const plait_case *test, plait_ruling *ruling) {
    if (!judge->child.pid)
        PLAIT_TRY(plait_child_start(&judge->child, serve, judge));
    int socket = judge->child.socket;
    if (plait_send(socket, test, sizeof *test) &&
        plait_receive(socket, ruling, sizeof *ruling, judge->timeout)) {
        if (ruling->fault)
            plait_dismiss_judge(judge); /* its memory may be spoilt */
        return PLAIT_OK;
    }
    *ruling = (plait_ruling){.is_claimed = true};
    if (plait_child_finish(&judge->child, 0) == PLAIT_CHILD_HUNG)
        plait_rule(ruling, PLAIT_HANG, "there was no answer within %g s", judge->timeout);
    else
        plait_rule(ruling, PLAIT_CRASH, "%s", plait_last_error());
    return PLAIT_OK;
}

void plait_dismiss_judge(plait_judge *judge) {
    plait_child_finish(&judge->child, judge->timeout);
}
