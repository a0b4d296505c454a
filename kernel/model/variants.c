/* Compiling a model for its inputs, and the bounded cache of those compilations. */
#include <string.h>

#include "kernel/model/model.h"

/* Fixes the input's dtype and rank, and gives its symbols their hints. True if its type changed. */
static bool specialise(plait_value *input, const plait_tensor *given, bool names_hold) {
    plait_type *type = &input->type;
    bool changed = !names_hold || !type->dtype || type->rank < 0;
    for (int32_t axis = 0; axis < given->rank; axis++)
        if (type->rank < 0 || (!names_hold && !plait_dim_is_number(type->dims[axis])))
            type->dims[axis] = PLAIT_DIM_UNKNOWN;
    type->dtype = given->dtype;
    type->rank = given->rank;
    type_name_unknowns(input->graph, type);
    for (int32_t axis = 0; axis < given->rank; axis++)
        symbols_set_hint(&input->graph->family->symbols, type->dims[axis], given->dims[axis]);
    return changed;
}

static plait_status optimise(plait_graph *graph, const plait_tensor *const *inputs,
                             bool names_hold) {
    bool changed = false;
    for (int32_t i = 0; inputs && i < graph->inputs.count; i++)
        changed |= specialise(graph->inputs.at[i], inputs[i], names_hold);
    symbols_spread_hints(&graph->family->symbols);
    if (changed)
        PLAIT_TRY(graph_infer(graph));
    return run_graph_passes(graph);
}

plait_graph *optimised_graph(plait_model *model, const plait_tensor *const *inputs) {
    bool names_hold = size_names_hold(model->source, inputs);
    plait_graph *graph = graph_copy_root(model->source, !names_hold);
    if (graph && optimise(graph, inputs, names_hold) == PLAIT_OK)
        return graph;
    graph_destroy(graph);
    return NULL;
}

static void release_variant(variant *v) {
    if (!v || --v->references > 0)
        return;
    while (v->idle) {
        runner *next = v->idle->next_idle;
        runner_destroy(v->idle);
        v->idle = next;
    }
    plan_release(v->plan);
    graph_destroy(v->graph);
}

/* A pass that pins a size may go on to put the number in the input's type, so the source's symbol
 * is asked too. */
static plait_status make_key(const plait_model *model, variant *v,
                             const plait_tensor *const *inputs) {
    const symbols *table = &v->graph->family->symbols;
    if (!(v->key = PLAIT_NEW(graph_arena(v->graph), plait_type, v->graph->inputs.count)))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < v->graph->inputs.count; i++) {
        const plait_type *declared = &model->source->inputs.at[i]->type;
        plait_type *key = &v->key[i];
        *key = v->graph->inputs.at[i]->type;
        for (int32_t axis = 0; axis < key->rank; axis++) {
            bool pinned = symbols_is_pinned(table, key->dims[axis]) ||
                          (axis < declared->rank && symbols_is_pinned(table, declared->dims[axis]));
            key->dims[axis] = pinned && inputs ? inputs[i]->dims[axis] : PLAIT_DIM_UNKNOWN;
        }
    }
    return PLAIT_OK;
}

static variant *compile(plait_model *model, const plait_tensor *const *inputs, bool names_hold) {
    plait_graph *graph = optimised_graph(model, inputs);
    variant *v = graph ? graph_allocate(graph, sizeof *v) : NULL;
    if (!v) {
        graph_destroy(graph);
        return NULL;
    }
    *v = (variant){.graph = graph, .names_hold = names_hold, .references = 1};
    if (!(v->plan = plan_create(graph)) || make_key(model, v, inputs) != PLAIT_OK) {
        release_variant(v);
        return NULL;
    }
    for (int32_t i = 0; i < graph->family->holders.count; i++)
        weight_trim(graph->family->holders.at[i]->weight);
    return v;
}

static bool serves(const variant *v, const plait_tensor *const *inputs, bool names_hold) {
    for (int32_t i = 0; inputs && i < v->graph->inputs.count; i++) {
        const plait_type *key = &v->key[i];
        if (key->dtype != inputs[i]->dtype || key->rank != inputs[i]->rank)
            return false;
        for (int32_t axis = 0; axis < key->rank; axis++)
            if (plait_dim_differs(key->dims[axis], inputs[i]->dims[axis]))
                return false;
    }
    return v->names_hold == names_hold;
}

static variant *find_or_compile(plait_model *model, const plait_tensor *const *inputs) {
    bool names_hold = size_names_hold(model->source, inputs);
    variant **all = model->variants;
    int32_t place = 0;
    while (place < MOST_VARIANTS - 1 && all[place] && !serves(all[place], inputs, names_hold))
        place++;
    variant *v = all[place];
    if (!v || !serves(v, inputs, names_hold)) {
        if (!(v = compile(model, inputs, names_hold)))
            return NULL;
        release_variant(all[place]);
    }
    memmove(all + 1, all, place * sizeof *all);
    return all[0] = v;
}

runner *borrow_runner(plait_model *model, const plait_tensor *const *inputs, variant **from) {
    household_lock(model->home);
    variant *v = *from = find_or_compile(model, inputs);
    runner *r = !v ? NULL : v->idle ? v->idle : runner_create(v->plan, model->home->threads);
    if (r) {
        v->idle = r->next_idle;
        v->references++;
    }
    household_unlock(model->home);
    return r;
}

void return_runner(plait_model *model, variant *to, runner *r) {
    household_lock(model->home);
    r->next_idle = to->idle;
    to->idle = r;
    release_variant(to);
    household_unlock(model->home);
}

plait_status compile_variant(plait_model *model, const plait_tensor *const *inputs) {
    variant *v;
    runner *r = borrow_runner(model, inputs, &v);
    if (r)
        return_runner(model, v, r);
    return r ? PLAIT_OK : PLAIT_FAILED;
}

void drop_variants(plait_model *model) {
    for (int32_t i = 0; i < MOST_VARIANTS; i++)
        release_variant(model->variants[i]);
}
