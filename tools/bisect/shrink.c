/* The search for the first value that is wrong, and for the fewest nodes that show it. Making inner
 * values outputs would undo the very fusion or sharing of memory that is in doubt, so the model is
 * cut instead: first from its end, for as long as the culprit still spoils it, and then from its
 * start. What is left is the reproducer. */
#include <string.h>
#include <unistd.h>

#include "tools/bisect/search.h"
#include "tools/bisect/slice.h"
#include "tools/save.h"

typedef struct {
    const plait_fault_search *search;
    plait_slicer *slicer;
    plait_cut cut;            /* the least so far that shows the fault */
    const plait_value *wrong; /* the output of it that does */
} shrinking;

/* A slice with the reference's model of it, and its right answers. */
typedef struct {
    plait_arena arena;
    plait_slice slice;
    plait_model *model;
    plait_results wanted;
} specimen;

static void free_specimen(specimen *sample) {
    plait_results_free(&sample->wanted);
    plait_model_free(sample->model);
    plait_arena_free(&sample->arena);
}

#define SCOPED_SPECIMEN(name) __attribute__((cleanup(free_specimen))) specimen name = {0}

/* Declines one that the reference cannot run, as when it has nothing to differentiate. */
static plait_status prepare(const shrinking *k, plait_cut cut, specimen *sample) {
    plait_subject *subject = &sample->slice.subject;
    PLAIT_TRY(plait_slice_make(&sample->arena, k->slicer, cut, &sample->slice));
    subject->wanted = &sample->wanted.outputs;
    sample->model = plait_subject_load(subject, k->search->asked->reference);
    return sample->model && plait_results_compute(&sample->wanted, sample->model,
                                                  subject->inputs) == PLAIT_OK
               ? PLAIT_OK
               : PLAIT_DECLINED;
}

/* An inner value may be noisier than any output, so the culprit's absence is tried too. */
static plait_status shows_fault(const plait_fault_search *s, const plait_subject *subject,
                                const plait_trial *guilty, const char *what,
                                plait_outcome *outcome) {
    plait_outcome without;
    PLAIT_TRY(plait_attempt(s, subject, guilty, what, outcome));
    if (outcome->symptom == PLAIT_SOUND)
        return PLAIT_DECLINED;
    PLAIT_TRY(plait_try_out(subject, &s->innocent, &without));
    return without.symptom == PLAIT_SOUND ? PLAIT_OK : PLAIT_DECLINED;
}

/* Outputs come in the order of their nodes, and a crash is laid to the last. */
static plait_status note_fault(shrinking *k, const specimen *sample, const plait_outcome *outcome) {
    const plait_slice *slice = &sample->slice;
    plait_finding *found = k->search->found;
    int32_t output =
        outcome->symptom == PLAIT_DIFFERS ? outcome->difference.output : slice->outputs.count - 1;
    found->is_gradient = output >= slice->outputs.count;
    k->wrong = slice->outputs.at[found->is_gradient ? 0 : output];
    found->at_value = *outcome;
    found->value =
        plait_arena_string(k->search->asked->arena, sample->wanted.outputs.at[output].name);
    return found->value ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status probe(shrinking *k, plait_cut cut, bool *goes_wrong) {
    SCOPED_SPECIMEN(sample);
    plait_outcome outcome;
    const char *what = plait_format(&sample.arena, "nodes %d to %d", cut.first, cut.end - 1);
    plait_status status = prepare(k, cut, &sample);
    if (status == PLAIT_OK)
        status = shows_fault(k->search, &sample.slice.subject, &k->search->guilty, what, &outcome);
    if (!(*goes_wrong = status == PLAIT_OK))
        return status == PLAIT_FAILED ? status : PLAIT_OK;
    k->cut = cut;
    return note_fault(k, &sample, &outcome);
}

static plait_status probe_end(void *arg, int32_t end, bool *goes_wrong) {
    return probe(arg, (plait_cut){0, end}, goes_wrong);
}

static plait_status probe_length(void *arg, int32_t length, bool *goes_wrong) {
    shrinking *k = arg;
    return probe(k, (plait_cut){k->cut.end - length, k->cut.end, k->cut.result}, goes_wrong);
}

/* The answer is likely just above `right`, so steps start small. Nothing goes wrong if `most`
 * does not. */
static plait_status gallop(plait_probe_fn try_size, shrinking *k, int32_t right, int32_t most) {
    for (int32_t step = 1; right < most; step *= 2) {
        int32_t next = right + PLAIT_MIN(step, most - right);
        bool goes_wrong;
        PLAIT_TRY(try_size(k, next, &goes_wrong));
        if (goes_wrong)
            return plait_halve_range(try_size, k, right, &next);
        right = next;
    }
    return PLAIT_OK;
}

static plait_status find_least_cut(shrinking *k) {
    int32_t count = plait_slicer_node_count(k->slicer);
    int32_t decided = plait_slicer_find_node(k->slicer, k->search->found->decision.node.text);
    PLAIT_TRY(gallop(probe_end, k, PLAIT_MAX(decided, 0), count));
    if (!k->wrong)
        return PLAIT_FAIL("the fault does not show in a copy of the model's nodes");
    PLAIT_TRY(probe(k, (plait_cut){0, k->cut.end, k->wrong}, &(bool){false}));
    return gallop(probe_length, k, 0, k->cut.end - 1);
}

/* ---- The reproducer */

static plait_status write_model(const plait_bisection *asked, plait_subject subject) {
    subject.wrt = NULL;
    plait_model *model = plait_subject_load(&subject, asked->reference);
    plait_status status =
        model ? plait_save_graph(model, plait_model_graph(model), asked->reproducer) : PLAIT_FAILED;
    plait_model_free(model);
    return status;
}

const char *plait_reproducer_inputs(plait_arena *arena, const char *reproducer) {
    size_t suffix = plait_ends_with(reproducer, ".onnx") ? strlen(".onnx") : 0;
    return plait_format(arena, "%.*s.npz", (int)(strlen(reproducer) - suffix), reproducer);
}

static plait_status describe(const plait_bisection *asked, const plait_slice *slice,
                             plait_reproducer *files) {
    const char *path = asked->reproducer;
    plait_words wrt = {0};
    for (const char *const *name = slice->subject.wrt; name && *name; name++)
        PLAIT_TRY(plait_add_word(asked->arena, &wrt, plait_arena_string(asked->arena, *name)));
    *files = (plait_reproducer){.model = path, .n_nodes = slice->n_nodes, .wrt = wrt};
    if (slice->inputs.count > 0 && !(files->inputs = plait_reproducer_inputs(asked->arena, path)))
        return PLAIT_FAILED;
    return PLAIT_OK;
}

/* It is tried from its file, and as a command line can ask for it: with no plan pass held back. */
static plait_status write_reproducer(const shrinking *k) {
    const plait_fault_search *s = k->search;
    plait_reproducer *files = &s->found->reproducer;
    SCOPED_SPECIMEN(sample);
    PLAIT_TRY(prepare(k, k->cut, &sample));
    PLAIT_TRY(describe(s->asked, &sample.slice, files));
    PLAIT_TRY(write_model(s->asked, sample.slice.subject));

    plait_subject saved = sample.slice.subject;
    plait_trial trial = s->guilty;
    saved.path = files->model;
    trial.plan_passes = NULL;
    plait_status status = shows_fault(s, &saved, &trial, files->model, &(plait_outcome){0});
    if (status == PLAIT_DECLINED)
        status = PLAIT_FAIL("the fault does not show once the nodes are saved as ONNX");
    if (status == PLAIT_OK && files->inputs)
        status = plait_write_npz(files->inputs, &sample.slice.inputs);
    if (status != PLAIT_OK)
        unlink(files->model);
    return status;
}

plait_status plait_shrink(const plait_fault_search *s) {
    shrinking k = {s, plait_slicer_create(&s->asked->subject, &s->asked->reference, &s->variables)};
    plait_status status = k.slicer ? find_least_cut(&k) : PLAIT_FAILED;
    if (status == PLAIT_OK)
        status = write_reproducer(&k);
    plait_slicer_free(k.slicer);
    return status;
}
