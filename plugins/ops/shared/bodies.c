#include "plugins/ops/shared/bodies.h"

#include <string.h>

#include "plugins/ops/shared/lists.h"
#include "sdk/op/nested.h"
#include "sdk/op/rules.h"

/* Loops within loops multiply the work. Past this many rules, a trial counts as failed. */
enum { MOST_RULES = 1 << 18 };

static const nesting *nesting_of(const plait_node *node) {
    static const nesting *const all[] = {&if_nesting, &loop_nesting, &scan_nesting,
                                         &sequence_map_nesting};
    for (int32_t i = 0; i < PLAIT_COUNT(all); i++)
        if (plait_is_op(node, all[i]->op))
            return all[i];
    return NULL;
}

plait_status need_body(const plait_shape *call, int32_t n_results) {
    const plait_graph *body = plait_attr_graph(call->node, "body");
    int32_t n_captures = host->node_capture_count(call->node);
    if (host->graph_input_count(body) != call->n_inputs)
        return PLAIT_FAIL("it has %d inputs, but its body has %d", call->n_inputs - n_captures,
                          host->graph_input_count(body) - n_captures);
    if (host->graph_output_count(body) != n_results)
        return PLAIT_FAIL("its body has %d outputs, but must have %d",
                          host->graph_output_count(body), n_results);
    return PLAIT_OK;
}

static plait_type *new_results(plait_arena *arena, const plait_node *node) {
    size_t count = 0;
    PLAIT_EACH_GRAPH (graph, node)
        count += host->graph_output_count(graph);
    return PLAIT_NEW(arena, plait_type, count);
}

static plait_type *known_results(plait_arena *arena, const plait_node *node) {
    plait_type *results = new_results(arena, node), *next = results;
    PLAIT_EACH_GRAPH (graph, node)
        for (int32_t i = 0; results && i < host->graph_output_count(graph); i++) {
            const plait_value *result = host->graph_output(graph, i);
            *next++ = seen_as_empty(*host->value_type(result), result);
        }
    return results;
}

plait_status leave_graphs(const plait_shape *call, const nesting *form) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_type *results = known_results(&arena, call->node);
    return results ? form->leave(call, results) : PLAIT_FAILED;
}

static plait_text kind_text(const plait_type *type) {
    static const char *const kinds[] = {[PLAIT_SEQUENCE] = "a sequence of",
                                        [PLAIT_OPTIONAL] = "an optional",
                                        [PLAIT_OPAQUE] = "a container of",
                                        [PLAIT_OPTIONAL_SEQUENCE] = "an optional sequence of"};
    if (type->kind == PLAIT_TENSOR)
        return plait_type_text(type);
    plait_text text = {""};
    plait_text_add(&text, "%s %s", kinds[type->kind], plait_dtype_name(type->item_dtype));
    return text;
}

plait_status join_types(plait_type *type, const plait_type *other) {
    const plait_type *known = type->dtype ? type : other;
    if ((other->dtype && (known->dtype != other->dtype || known->kind != other->kind)) ||
        (type->item_dtype && other->item_dtype && type->item_dtype != other->item_dtype))
        return PLAIT_FAIL("it is %s on one side and %s on the other", kind_text(type).text,
                          kind_text(other).text);
    if (known->kind != PLAIT_TENSOR) {
        *type =
            plait_list_type(known->kind, type->item_dtype ? type->item_dtype : other->item_dtype,
                            join_item_ranks(type->item_rank, other->item_rank));
        return PLAIT_OK;
    }
    plait_type joined = PLAIT_UNKNOWN_TYPE;
    joined.dtype = known->dtype;
    joined.rank = type->rank == other->rank ? type->rank : -1;
    for (int32_t axis = 0; axis < joined.rank; axis++)
        joined.dims[axis] =
            type->dims[axis] == other->dims[axis] ? type->dims[axis] : PLAIT_DIM_UNKNOWN;
    *type = joined;
    return PLAIT_OK;
}

/* ---- Trials */

typedef struct {
    int64_t rules_left;
} trial;

static plait_status try_rule(trial *t, const plait_shape *call);

/* `types` goes by the index of each value. One that is not there has the type that the host knows.
 */
static const plait_type *type_in(const plait_type *const *types, const plait_value *value) {
    const plait_type *tried = value && types ? types[host->value_index(value)] : NULL;
    return tried || !value ? tried : host->value_type(value);
}

static plait_status new_call(plait_arena *arena, const plait_node *node,
                             const plait_type *const *types, plait_shape *call) {
    int32_t n_inputs = host->node_input_count(node), n_outputs = host->node_output_count(node);
    const plait_type **inputs = PLAIT_NEW(arena, const plait_type *, n_inputs);
    const plait_tensor **data = PLAIT_NEW(arena, const plait_tensor *, n_inputs);
    plait_type **outputs = PLAIT_NEW(arena, plait_type *, n_outputs);
    plait_type *found = PLAIT_NEW(arena, plait_type, n_outputs);
    if (!inputs || !data || !outputs || !found)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_inputs; i++) {
        const plait_value *input = host->node_input(node, i);
        inputs[i] = type_in(types, input);
        if (input && i < 32 && host->node_op(node)->size_inputs >> i & 1)
            data[i] = host->value_constant(input);
    }
    for (int32_t i = 0; i < n_outputs; i++) {
        found[i] = PLAIT_UNKNOWN_TYPE;
        outputs[i] = &found[i];
    }
    *call = (plait_shape){sizeof *call, node,   host->node_graph(node), n_inputs, n_outputs, inputs,
                          data,         outputs};
    return PLAIT_OK;
}

/* `own` are the graph's first inputs, and the captures of `call` the rest. */
static plait_status try_graph(trial *t, const plait_shape *call, plait_graph *graph,
                              const plait_type *own, plait_type *results) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_type **types =
        PLAIT_NEW(&arena, const plait_type *, host->graph_value_limit(graph));
    if (!types)
        return PLAIT_FAILED;
    int32_t count = host->graph_input_count(graph);
    int32_t n_own = count - host->node_capture_count(call->node);
    for (int32_t i = 0; i < count; i++)
        types[host->value_index(host->graph_input(graph, i))] =
            i < n_own ? &own[i] : call->inputs[call->n_inputs - count + i];
    PLAIT_EACH_NODE (node, graph) {
        plait_shape inner;
        PLAIT_TRY(new_call(&arena, node, types, &inner));
        PLAIT_TRY(try_rule(t, &inner));
        for (int32_t i = 0; i < inner.n_outputs; i++)
            types[host->value_index(host->node_output(node, i))] = inner.outputs[i];
    }
    for (int32_t i = 0; i < host->graph_output_count(graph); i++)
        results[i] = *type_in(types, host->graph_output(graph, i));
    return PLAIT_OK;
}

static plait_status try_graphs(trial *t, const plait_shape *call, const plait_type *own,
                               plait_type *results) {
    PLAIT_EACH_GRAPH (graph, call->node) {
        PLAIT_TRY(try_graph(t, call, graph, own, results));
        results += host->graph_output_count(graph);
    }
    return PLAIT_OK;
}

static bool says_the_same(const plait_type *a, const plait_type *b) {
    return a->rank == b->rank && a->item_rank == b->item_rank &&
           (a->rank < 0 || memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0);
}

/* Each round takes something from the carried inputs' types, so it ends. */
static plait_status widen_to_fit(trial *t, const plait_shape *call, const nesting *form,
                                 plait_type *own, plait_type *results) {
    int32_t n_carried = form->n_carried ? form->n_carried(call->node) : 0;
    for (bool fits = false; !fits;) {
        PLAIT_TRY(try_graphs(t, call, own, results));
        fits = true;
        for (int32_t i = 0; i < n_carried; i++) {
            plait_type *carried = &own[form->first_input + i], before = *carried;
            PLAIT_TRY(join_types(carried, &results[form->first_result + i]));
            fits &= says_the_same(carried, &before);
        }
    }
    return PLAIT_OK;
}

enum { KEEP_SIZES, KEEP_RANKS, KEEP_DTYPES };

static void blur(plait_type *type, int32_t level) {
    if (level == KEEP_DTYPES)
        type->item_rank = -1;
    if (level > KEEP_SIZES && type->kind == PLAIT_TENSOR)
        plait_set_rank(type, level == KEEP_RANKS ? type->rank : -1);
}

/* A body need not fit the types of its first call: that may never be made, or the part that does
 * not fit may lie under an If. Less is then said of its inputs, and at last only what is certain.
 * Declines if even that fails. */
static plait_status find_types(trial *t, const plait_shape *call, const nesting *form,
                               plait_type *own, plait_type *results) {
    for (int32_t level = KEEP_SIZES; level <= KEEP_DTYPES; level++) {
        PLAIT_TRY(form->enter(call, own));
        for (int32_t i = form->first_input; i < own_input_count(call->node); i++)
            blur(&own[i], level);
        if (widen_to_fit(t, call, form, own, results) == PLAIT_OK)
            return PLAIT_OK;
    }
    return PLAIT_DECLINED;
}

static plait_status try_rule(trial *t, const plait_shape *call) {
    const plait_op *op = host->node_op(call->node);
    const nesting *form = nesting_of(call->node);
    if (--t->rules_left < 0)
        return PLAIT_DECLINED;
    if (!form && !host->node_body(call->node))
        return op->shape && op->shape(call) == PLAIT_FAILED ? PLAIT_FAILED : PLAIT_OK;
    PLAIT_SCOPED_ARENA(arena);
    plait_type *own = PLAIT_NEW(&arena, plait_type, own_input_count(call->node));
    plait_type *results = new_results(&arena, call->node);
    if (!own || !results)
        return PLAIT_FAILED;
    PLAIT_TRY(form && form->enter ? find_types(t, call, form, own, results)
                                  : try_graphs(t, call, own, results));
    for (int32_t i = 0; !form && i < call->n_outputs; i++)
        *call->outputs[i] = results[i];
    return form ? form->leave(call, results) : PLAIT_OK;
}

/* ---- Their uses */

static plait_status type_own_inputs(trial *t, const plait_node *node, const nesting *form) {
    PLAIT_SCOPED_ARENA(arena);
    plait_shape call;
    plait_type *own = PLAIT_NEW(&arena, plait_type, own_input_count(node));
    plait_type *results = new_results(&arena, node);
    if (!own || !results || new_call(&arena, node, NULL, &call) != PLAIT_OK ||
        find_types(t, &call, form, own, results) == PLAIT_FAILED)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < own_input_count(node); i++)
        if (host->value_refine(host->graph_input(plait_attr_graph(node, "body"), i), &own[i]) ==
            PLAIT_FAILED)
            return PLAIT_FAIL_IN("%s node '%s'", form->op, host->node_name(node));
    return PLAIT_OK;
}

/* The loops inside were settled when less was known of what they are given. */
static plait_status settle(trial *t, plait_node *node) {
    const nesting *form = nesting_of(node);
    if (form && form->enter)
        PLAIT_TRY(type_own_inputs(t, node, form));
    PLAIT_TRY(host->node_infer(node));
    if (!form)
        return PLAIT_OK;
    PLAIT_EACH_GRAPH (graph, node)
        PLAIT_EACH_NODE (inner, graph)
            PLAIT_TRY(settle(t, inner));
    return host->node_infer(node);
}

plait_status settle_body(plait_graph *graph, const plait_node_spec *spec, int32_t opset,
                         plait_value **results) {
    plait_node *node = host->node_create(graph, spec);
    if (!node || settle(&(trial){MOST_RULES}, node) == PLAIT_FAILED)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < spec->n_outputs; i++)
        results[i] = host->node_output(node, i);
    return PLAIT_OK;
}

static plait_type type_today(const plait_run *run, int32_t index) {
    const plait_tensor *input = run->inputs[index];
    if (input->dtype == PLAIT_LIST)
        return *plait_input_type(run->node, index);
    plait_type type = plait_type_of(input);
    if (plait_is_signed(input->dtype) && plait_tensor_count(input) <= PLAIT_MAX_CONTENTS)
        type.n_contents = (int32_t)plait_tensor_count(input);
    for (int32_t i = 0; i < type.n_contents; i++) {
        int64_t number = plait_integer_at(input, i);
        type.contents[i] = plait_dim_is_number(number) ? number : PLAIT_DIM_UNKNOWN;
    }
    return type;
}

const plait_type *foreseen_results(plait_arena *arena, const plait_run *run) {
    plait_shape call;
    const plait_type **inputs = PLAIT_NEW(arena, const plait_type *, run->n_inputs);
    plait_type *today = PLAIT_NEW(arena, plait_type, run->n_inputs);
    plait_type *own = PLAIT_NEW(arena, plait_type, run->n_inputs);
    plait_type *results = new_results(arena, run->node), *known = known_results(arena, run->node);
    if (!inputs || !today || !own || !results || !known ||
        new_call(arena, run->node, NULL, &call) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0; i < run->n_inputs; i++) {
        today[i] = type_today(run, i);
        inputs[i] = &today[i];
    }
    call.inputs = inputs;
    if (find_types(&(trial){MOST_RULES}, &call, nesting_of(run->node), own, results) != PLAIT_OK)
        return known;
    for (int32_t i = 0; i < host->graph_output_count(plait_attr_graph(run->node, "body")); i++) {
        learn_rank(&known[i], results[i].rank);
        for (int32_t axis = 0; known[i].rank == results[i].rank && axis < known[i].rank; axis++)
            learn_dim(&known[i], axis, results[i].dims[axis]);
    }
    return known;
}
