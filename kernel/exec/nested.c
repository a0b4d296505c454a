/* A step's nested graphs, each with a runner of its own, and the memory that strings and lists
 * point to.
 *
 * What a runner's kernels keep passes to the runner around it when that one's run ends, and so on
 * outwards. Until then only a nested graph's latest results can point to it, so a loop that has
 * kept much more than those need moves them, and frees the rest. */
#include <string.h>

#include "kernel/exec/runner.h"
#include "sdk/base/deep.h"
#include "sdk/op/random.h"

enum { FIRST_SWEEP_BYTES = 1 << 20 };

/* ---- Kept memory */

struct kept_piece {
    kept_piece *next;
    _Alignas(16) char bytes[];
};

/* Leaves `from` empty. */
static void heap_take(heap *to, heap *from) {
    if (!from->first)
        return;
    from->last->next = to->first;
    *to = (heap){from->first, to->first ? to->last : from->last, to->bytes + from->bytes};
    *from = (heap){0};
}

static void *heap_allocate(heap *h, size_t bytes) {
    size_t total = sizeof(kept_piece) + PLAIT_MIN(bytes, SIZE_MAX / 2);
    kept_piece *piece = memory_allocate(total);
    if (!piece)
        return NULL;
    heap_take(h, &(heap){piece, piece, total});
    return piece->bytes;
}

static void heap_free(heap *h) {
    for (kept_piece *piece = h->first, *next; piece; piece = next) {
        next = piece->next;
        plait_free(piece);
    }
    *h = (heap){0};
}

void *step_keep(const plait_run *run, size_t bytes) {
    void *memory = heap_allocate(&((const live_step *)run)->runner->kept, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void kept_end_run(runner *r) {
    for (nested_runner *nested = r->called; nested; nested = nested->next_called)
        heap_take(&r->kept, &nested->runner->kept);
    r->called = NULL;
    if (!r->outer)
        heap_free(&r->kept);
}

/* The next sweep waits until the heap is twice what this one had to look at, so that all of them
 * together take time in proportion to what was kept. */
static plait_status sweep(nested_runner *nested, int32_t n_results) {
    heap *kept = &nested->runner->kept;
    size_t live = 0;
    for (int32_t i = 0; i < n_results; i++)
        if (plait_is_pointer(nested->results[i]->dtype))
            live += plait_deep_bytes(nested->results[i]);
    if (live > kept->bytes / 2) {
        nested->sweep_bytes = 2 * PLAIT_MAX(live, kept->bytes);
        return PLAIT_OK;
    }
    heap fresh = {0};
    char *memory = heap_allocate(&fresh, live);
    if (!memory)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_results; i++)
        if (plait_is_pointer(nested->results[i]->dtype)) {
            *nested->results[i] = plait_deep_copy(nested->results[i], memory);
            memory += plait_deep_bytes(nested->results[i]);
        }
    heap_free(kept);
    *kept = fresh;
    nested->sweep_bytes = 2 * live + FIRST_SWEEP_BYTES;
    return PLAIT_OK;
}

/* ---- Calling a graph */

/* A capture has its type from outside. Any other input's was only declared. */
static plait_status check_arguments(const plait_node *node, const plait_graph *graph,
                                    const plait_tensor *const *inputs) {
    for (int32_t i = 0; i < graph->inputs.count - node->n_captures; i++)
        if (!type_admits(&graph->inputs.at[i]->type, inputs[i]))
            return PLAIT_FAIL("input %d of its graph is %s, but is given %s", i,
                              type_text(graph, &graph->inputs.at[i]->type).text,
                              plait_tensor_text(inputs[i]).text);
    return PLAIT_OK;
}

static nested_runner *find_nested(const live_step *s, const plait_graph *graph) {
    for (int32_t i = 0; i < s->step->nested.count; i++)
        if (s->step->nested.at[i].graph == graph)
            return &s->nested[i];
    return NULL;
}

/* Each output changes places with the block that holds its result. */
static plait_status adopt_results(const live_step *s, const nested_runner *nested) {
    runner *inner = nested->runner;
    if (!s->step->sizes_itself || s->step->claim.device != PLAIT_CPU ||
        inner->plan->graph->outputs.count != s->run.n_outputs)
        return PLAIT_FAIL("its kernel cannot take its graph's results for its outputs");
    for (int32_t i = 0; i < s->run.n_outputs; i++) {
        live_slot *output = &s->runner->slots[s->step->outputs[i]];
        const plait_tensor *result = nested->results[i];
        if (result->dtype != output->tensor.dtype)
            return PLAIT_FAIL("output %d is %s, but must be %s", i, plait_tensor_text(result).text,
                              plait_dtype_name(output->tensor.dtype));
        if (!plait_same_dims(result, &output->tensor))
            runner_mark_changed(s->runner, output);
        block *turn = output_turn(inner, i), spare = output->own;
        output->own = *turn;
        *turn = spare;
        output->tensor = *result;
    }
    return PLAIT_OK;
}

plait_status step_call_graph(const plait_run *run, const plait_graph *graph,
                             const plait_tensor *const *inputs, const plait_tensor **results) {
    const live_step *s = (const live_step *)run;
    nested_runner *nested = find_nested(s, graph);
    if (!nested)
        return PLAIT_FAIL("its kernel called a graph that has no plan");
    PLAIT_TRY(check_arguments(run->node, graph, inputs));
    if (nested->called_in != s->runner->serial) {
        nested->called_in = s->runner->serial;
        nested->n_calls = 0;
        nested->next_called = s->runner->called;
        s->runner->called = nested;
        nested->sweep_bytes = FIRST_SWEEP_BYTES;
    }
    nested->runner->is_timing = s->runner->is_timing && nested->n_calls == 0;
    nested->n_calls++;
    plait_call call = *s->runner->call;
    call.inputs = inputs;
    call.outputs = nested->fresh;
    for (int32_t i = 0; i < graph->outputs.count; i++)
        nested->fresh[i]->data = NULL;
    nested->runner->seed = plait_random_bits(plait_random_bits(run->seed, 0), nested->n_calls);
    PLAIT_TRY(runner_run(nested->runner, &call));

    nested->fresh = nested->results;
    nested->results = (plait_tensor **)call.outputs;
    if (!results)
        return adopt_results(s, nested);
    if (nested->n_calls > 1 && nested->runner->kept.bytes > nested->sweep_bytes)
        PLAIT_TRY(sweep(nested, graph->outputs.count));
    for (int32_t i = 0; i < graph->outputs.count; i++)
        results[i] = nested->results[i];
    return PLAIT_OK;
}

/* ---- Making one */

plait_status nested_init(runner *r, nested_runner *nested, const plait_plan *plan) {
    nested->results = PLAIT_NEW_EACH(&r->arena, plait_tensor, plan->graph->outputs.count);
    nested->fresh = PLAIT_NEW_EACH(&r->arena, plait_tensor, plan->graph->outputs.count);
    if (!nested->results || !nested->fresh || !(nested->runner = runner_create(plan, r->threads)))
        return PLAIT_FAILED;
    nested->runner->outer = r;
    return PLAIT_OK;
}
