/* The report of a run, laid out in one block so that the caller frees it with one call. It is built
 * twice: first only to measure it. */
#include <string.h>

#include "kernel/exec/runner.h"

enum { MOST_SOURCES = 64, MOST_LINEAGE = 1024 };

typedef struct {
    char *memory; /* NULL while measuring */
    size_t used;
} layout;

typedef PLAIT_ARRAY(const char *) texts;

static void *put(layout *out, const void *bytes, size_t length) {
    void *place = out->memory ? memcpy(out->memory + out->used, bytes, length) : NULL;
    out->used += plait_round_up((int64_t)length, sizeof(void *));
    return place;
}

static const char *put_text(layout *out, const char *text) {
    return put(out, text, strlen(text) + 1);
}

static const char *const *put_texts(layout *out, plait_arena *arena, texts list, bool *failed) {
    for (int32_t i = 0; i < list.count; i++)
        list.at[i] = put_text(out, list.at[i]);
    if (PLAIT_PUSH(arena, list, NULL) == PLAIT_OK)
        return put(out, list.at, list.count * sizeof *list.at);
    *failed = true;
    return NULL;
}

static plait_status list_ops(plait_arena *arena, const plait_node *node, texts *ops) {
    const plait_graph *body = node_body(node);
    if (!body)
        return PLAIT_PUSH(arena, *ops, node->op->name);
    for (const plait_node *inner = body->first; inner; inner = inner->next)
        PLAIT_TRY(list_ops(arena, inner, ops));
    return PLAIT_OK;
}

static bool is_listed(const texts *list, const char *text) {
    for (int32_t i = 0; i < list->count; i++)
        if (strcmp(list->at[i], text) == 0)
            return true;
    return false;
}

static plait_status list_sources(plait_arena *arena, const plait_node *node, texts *names_found) {
    PLAIT_ARRAY(const lineage *) pending = {0};
    PLAIT_TRY(PLAIT_PUSH(arena, pending, node->sources));
    for (int32_t visits = 0;
         pending.count > 0 && visits < MOST_LINEAGE && names_found->count < MOST_SOURCES;
         visits++) {
        const lineage *next = pending.at[--pending.count];
        if (next && next->name && !is_listed(names_found, next->name))
            PLAIT_TRY(PLAIT_PUSH(arena, *names_found, next->name));
        if (next && !next->name) {
            PLAIT_TRY(PLAIT_PUSH(arena, pending, next->right));
            PLAIT_TRY(PLAIT_PUSH(arena, pending, next->left));
        }
    }
    return PLAIT_OK;
}

/* What a broadcast reads many times counts once. */
static int64_t bytes_touched(const plait_tensor *tensor) {
    int64_t bytes = tensor ? (int64_t)plait_dtype_bytes(tensor->dtype) : 0;
    for (int32_t axis = 0; tensor && axis < tensor->rank; axis++)
        bytes *= tensor->strides[axis] ? tensor->dims[axis] : 1;
    return bytes;
}

/* Of a table only what is looked up is read, and of a slice's input only the slice. */
static int64_t step_bytes(const live_step *s) {
    uint32_t flags = s->step->node->op->flags;
    bool picks = flags & PLAIT_OP_LOOKS_UP || (s->step->node->op->view && s->run.n_outputs == 1);
    int64_t bytes = 0;
    for (int32_t i = 0; i < s->run.n_inputs && !(flags & PLAIT_OP_SHAPE_ONLY); i++)
        bytes += bytes_touched(i == 0 && picks ? s->run.outputs[0] : s->inputs[i]);
    for (int32_t i = 0; i < s->run.n_outputs; i++)
        bytes += bytes_touched(s->run.outputs[i]);
    return bytes;
}

/* Whether the job has called that one of its graphs. A group's body is listed as its operators. */
static bool lists_nested(const runner *r, const job *j, int32_t graph) {
    const live_step *s = &r->steps[j->step];
    return j->kind == JOB_KERNEL && !node_body(s->step->node) &&
           s->nested[graph].called_in == r->serial;
}

/* Without those of its graphs' steps, which are reported after it. */
static double own_seconds(const runner *r, const job *j) {
    const live_step *s = &r->steps[j->step];
    double seconds = j->seconds;
    for (int32_t i = 0; i < s->step->nested.count; i++) {
        const runner *inner = s->nested[i].runner;
        for (int32_t g = 0; lists_nested(r, j, i) && g < inner->plan->stages.count; g++)
            for (int32_t k = 0; k < inner->stages[g].n_jobs; k++)
                seconds -= inner->stages[g].jobs[k].seconds;
    }
    return PLAIT_MAX(seconds, 0);
}

static const plait_step_report *put_job(layout *out, const runner *r, const job *j, int32_t segment,
                                        bool *failed) {
    PLAIT_SCOPED_ARENA(arena);
    const live_step *s = &r->steps[j->step];
    const plait_node *node = s->step->node;
    bool is_copy = j->kind == JOB_COPY;
    int32_t result = is_copy ? s->reads[j->input] : node->n_outputs ? s->step->outputs[0] : NONE;
    texts ops = {0};
    texts sources = {0};
    *failed |=
        (is_copy ? PLAIT_PUSH(&arena, ops, "copy") : list_ops(&arena, node, &ops)) != PLAIT_OK;
    *failed |= list_sources(&arena, node, &sources) != PLAIT_OK;

    plait_step_report report = {.size = sizeof report,
                                .phase = node->phase,
                                .segment = segment,
                                .flops = is_copy ? 0 : s->flops,
                                .bytes = is_copy ? 2 * bytes_touched(s->inputs[j->input])
                                                 : step_bytes(s),
                                .seconds = own_seconds(r, j),
                                .start = j->start,
                                .overlaps = j->overlaps};
    report.n_outputs = is_copy ? 1 : node->n_outputs;
    for (int32_t i = 0; !is_copy && i < node->n_outputs; i++) {
        report.adds |= s->requests[i] == PLAIT_ADD;
        report.n_skipped += s->requests[i] == PLAIT_SKIP;
    }
    const char *source =
        is_copy || !s->step->kernel->source ? NULL : s->step->kernel->source(s->run.kernel);
    report.source = source ? put_text(out, source) : NULL;
    report.provider = put_text(out, is_copy ? "host" : s->step->provider->name);
    report.ops = put_texts(out, &arena, ops, failed);
    report.sources = put_texts(out, &arena, sources, failed);
    report.result = put_text(out, result == NONE ? "" : r->plan->slots.at[result].value->name);
    if (result != NONE)
        report.output = r->slots[result].tensor;
    report.output.data = NULL;
    return put(out, &report, sizeof report);
}

/* Of the copies that end a run, those that leave their device. */
static bool output_crosses(const runner *r, int32_t index) {
    const live_output *output = &r->outputs[index];
    return !output->is_direct &&
           r->slots[output_slot(r->plan, index)].tensor.device != output->device;
}

static const plait_step_report *put_crossing(layout *out, const runner *r, int32_t index,
                                             int32_t segment) {
    int32_t slot_index = output_slot(r->plan, index),
            producer = r->plan->slots.at[slot_index].producer;
    const plait_tensor *from = &r->slots[slot_index].tensor;
    const char *ops[] = {put_text(out, "copy"), NULL};
    plait_step_report report = {
        .size = sizeof report,
        .phase = producer == NONE ? PLAIT_FORWARD : r->plan->steps.at[producer].node->phase,
        .segment = segment,
        .output = plait_tensor_make(from->dtype, from->rank, from->dims, NULL),
        .bytes = 2 * (int64_t)plait_tensor_bytes(from)};
    report.output.device = r->outputs[index].device;
    report.provider = put_text(out, "host");
    report.ops = put(out, ops, sizeof ops);
    report.sources = put(out, ops + 1, sizeof *ops);
    report.result = put_text(out, r->plan->graph->outputs.at[index].name);
    return put(out, &report, sizeof report);
}

typedef struct {
    plait_arena *arena;
    PLAIT_ARRAY(const plait_step_report *) steps;
    int32_t segment;
    size_t arena_bytes;
    bool failed;
} listing;

/* A step that called a nested graph is followed by the steps of one call. */
static plait_status put_steps(layout *out, const runner *r, listing *l) {
    for (const live_stage *g = r->stages; g < r->stages + r->plan->stages.count; g++) {
        l->arena_bytes += g->arena_bytes;
        for (const job *j = g->jobs; j < g->jobs + g->n_jobs; j++) {
            const live_step *s = &r->steps[j->step];
            if (j->kind == JOB_WAIT)
                continue;
            l->segment += !j->continues;
            PLAIT_TRY(PLAIT_PUSH(l->arena, l->steps, put_job(out, r, j, l->segment, &l->failed)));
            for (int32_t i = 0; i < s->step->nested.count; i++)
                if (lists_nested(r, j, i))
                    PLAIT_TRY(put_steps(out, s->nested[i].runner, l));
        }
    }
    for (int32_t i = 0; i < r->plan->graph->outputs.count; i++)
        if (output_crosses(r, i))
            PLAIT_TRY(PLAIT_PUSH(l->arena, l->steps, put_crossing(out, r, i, ++l->segment)));
    return PLAIT_OK;
}

static plait_status put_report(layout *out, const runner *r) {
    PLAIT_SCOPED_ARENA(arena);
    listing l = {.arena = &arena, .segment = -1};
    plait_report report = {.size = sizeof report};
    plait_report *placed = put(out, &report, sizeof report);
    PLAIT_TRY(put_steps(out, r, &l));
    report.arena_bytes = l.arena_bytes;
    report.n_steps = l.steps.count;
    report.steps = l.steps.count ? put(out, l.steps.at, l.steps.count * sizeof *l.steps.at) : NULL;
    if (placed)
        *placed = report;
    return l.failed ? PLAIT_FAILED : PLAIT_OK;
}

plait_report *runner_report(const runner *r) {
    layout measured = {0};
    if (put_report(&measured, r) != PLAIT_OK)
        return NULL;
    layout out = {.memory = memory_allocate(measured.used)};
    if (out.memory && put_report(&out, r) == PLAIT_OK)
        return (plait_report *)out.memory;
    plait_free(out.memory);
    return NULL;
}
