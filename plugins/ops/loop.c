/* Loop and SequenceMap: operators that call a body over and over. Scan is in loop_scan.c. */
#include <inttypes.h>

#include "plugins/ops/shared/bodies.h"
#include "plugins/ops/shared/iterate.h"
#include "plugins/ops/shared/lists.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

/* ---- Loop */

enum { TRIPS, CONDITION, FIRST_CARRIED };

static int32_t loop_carried(const plait_node *node) {
    return own_input_count(node) - FIRST_CARRIED;
}

/* The counter and the condition have one element, at the rank that the body declares. */
static plait_tensor counter_for(const plait_node *node, int32_t index, void *data) {
    static const int64_t ones[PLAIT_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    int32_t rank = rank_of(host->graph_input(plait_attr_graph(node, "body"), index));
    return plait_tensor_make(index == TRIPS ? PLAIT_I64 : PLAIT_BOOL, PLAIT_MAX(rank, 0), ones,
                             data);
}

static plait_status loop_enter(const plait_shape *call, plait_type *inputs) {
    for (int32_t i = 0; i < FIRST_CARRIED; i++) {
        plait_tensor counter = counter_for(call->node, i, NULL);
        inputs[i] = plait_type_of(&counter);
    }
    for (int32_t i = FIRST_CARRIED; i < own_input_count(call->node); i++)
        inputs[i] = bare_type(input_seen(call, i));
    return PLAIT_OK;
}

static plait_status loop_leave(const plait_shape *call, const plait_type *results) {
    int32_t n_carried = loop_carried(call->node);
    if (results[0].dtype && results[0].dtype != PLAIT_BOOL)
        return PLAIT_FAIL("its body gives %s as the condition", plait_type_text(results).text);
    for (int32_t i = 0; i < call->n_outputs; i++)
        PLAIT_TRY(i < n_carried ? carried_type(call, FIRST_CARRIED + i, &results[1 + i], i)
                                : stacked_type(call, &results[1 + i], 0, PLAIT_DIM_UNKNOWN, i));
    return PLAIT_OK;
}

const nesting loop_nesting = {"Loop", loop_enter, loop_leave, loop_carried, 1, FIRST_CARRIED};

static plait_status loop_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_dtype(call, TRIPS, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_scalar(call, TRIPS));
    PLAIT_TRY(plait_need_dtype(call, CONDITION, PLAIT_BOOL_SET));
    PLAIT_TRY(plait_need_scalar(call, CONDITION));
    if (call->n_outputs < loop_carried(call->node))
        return PLAIT_FAIL("it carries %d values, but has %d outputs", loop_carried(call->node),
                          call->n_outputs);
    PLAIT_TRY(need_body(call, 1 + call->n_outputs));
    return leave_graphs(call, &loop_nesting);
}

static plait_status repeat(iteration *it) {
    const plait_run *run = it->run;
    int64_t trips = plait_integer_at(run->inputs[TRIPS], 0);
    bool goes_on = plait_load_int(PLAIT_BOOL, run->inputs[CONDITION]->data, 0);
    int64_t turn = 0;
    plait_tensor counter = counter_for(run->node, TRIPS, &turn);
    plait_tensor condition = counter_for(run->node, CONDITION, &goes_on);
    it->inputs[TRIPS] = &counter;
    it->inputs[CONDITION] = &condition;
    for (; turn < trips && goes_on; turn++) {
        PLAIT_TRY(iterate(it));
        if (it->results[0]->dtype != PLAIT_BOOL || plait_tensor_count(it->results[0]) != 1)
            return PLAIT_FAIL("its body gives %s as the condition, which must be one bool",
                              plait_tensor_text(it->results[0]).text);
        goes_on = *(const bool *)it->results[0]->data;
    }
    for (int32_t i = 0; i < run->n_outputs; i++)
        PLAIT_TRY(iteration_output(it, i, 0, false));
    return PLAIT_OK;
}

static plait_status loop_run(const plait_run *run) {
    return with_iteration(run, &loop_nesting, repeat);
}

static bool is_plain(const plait_value *value) {
    return value && dtype_of(value) && !plait_is_optional(host->value_type(value));
}

/* A body that takes an optional may be given a plain value, and may give one back. */
static plait_value *as_optional(plait_graph *graph, plait_value *value) {
    return is_plain(value) ? PLAIT_BUILD((plait_builder){graph}, "Optional", NULL, value) : value;
}

static bool takes_optional(const plait_graph *body, int32_t input, int32_t n_own) {
    return input >= FIRST_CARRIED && input < PLAIT_MIN(n_own, host->graph_input_count(body)) &&
           plait_is_optional(host->value_type(host->graph_input(body, input)));
}

/* Notes which of the node's outputs become optionals. A graph's outputs are replaced by going round
 * them all. */
static plait_status wrap_results(plait_graph *body, int32_t n_own, bool *is_wrapped) {
    int32_t count = host->graph_output_count(body);
    bool any = false;
    for (int32_t i = 1; i < count; i++)
        if (takes_optional(body, i + 1, n_own) && is_plain(host->graph_output(body, i)))
            any = is_wrapped[i - 1] = true;
    for (int32_t i = 0; any && i < count; i++) {
        plait_value *result = host->graph_output(body, 0);
        if (takes_optional(body, i + 1, n_own))
            result = as_optional(body, result);
        PLAIT_TRY(host->graph_add_output(body, host->graph_output_name(body, 0), result, NULL));
        PLAIT_TRY(host->graph_remove_output(body, 0));
    }
    return PLAIT_OK;
}

/* A count or a condition that is left out becomes one that never ends the loop. */
static plait_status loop_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                 plait_value **results) {
    PLAIT_SCOPED_ARENA(arena);
    plait_builder b = {graph, old->origin, old->name};
    plait_graph *body = body_in(old);
    if (!body)
        return PLAIT_DECLINED;
    int32_t n_given = old->n_inputs - old->n_captures, n_own = PLAIT_MAX(n_given, FIRST_CARRIED);
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, n_own + old->n_captures);
    bool *is_wrapped = PLAIT_NEW(&arena, bool, n_own + old->n_outputs);
    if (!inputs || !is_wrapped)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < old->n_inputs; i++)
        inputs[i < n_given ? i : i - n_given + n_own] =
            takes_optional(body, i, n_given) ? as_optional(graph, old->inputs[i]) : old->inputs[i];
    plait_tensor endless = plait_tensor_make(PLAIT_I64, 0, NULL, &(int64_t){INT64_MAX});
    if (!inputs[TRIPS])
        inputs[TRIPS] = host->graph_add_constant(graph, NULL, &endless, PLAIT_DATA_COPY);
    if (!inputs[CONDITION])
        inputs[CONDITION] = plait_build_scalar(b, PLAIT_BOOL, true);
    PLAIT_TRY(wrap_results(body, n_own, is_wrapped));
    plait_node_spec spec = *old;
    spec.inputs = inputs;
    spec.n_inputs = n_own + old->n_captures;
    PLAIT_TRY(settle_body(graph, &spec, opset, results));
    for (int32_t i = 0; i < old->n_outputs; i++)
        if (is_wrapped[i])
            results[i] = MAKE(OptionalGetElement, results[i]);
    return PLAIT_OK;
}

/* ---- SequenceMap */

static plait_status map_enter(const plait_shape *call, plait_type *inputs) {
    for (int32_t i = 0; i < own_input_count(call->node); i++)
        inputs[i] = call->inputs[i]->kind == PLAIT_SEQUENCE ? plait_item_type(call->inputs[i])
                                                            : bare_type(*call->inputs[i]);
    return PLAIT_OK;
}

static plait_status map_leave(const plait_shape *call, const plait_type *results) {
    for (int32_t i = 0; i < call->n_outputs; i++) {
        if (results[i].kind != PLAIT_TENSOR)
            return PLAIT_FAIL("output %d of its body is not a tensor", i);
        *call->outputs[i] = plait_list_type(PLAIT_SEQUENCE, results[i].dtype, results[i].rank);
    }
    return PLAIT_OK;
}

const nesting sequence_map_nesting = {"SequenceMap", map_enter, map_leave};

static plait_status map_shape(const plait_shape *call) {
    PLAIT_TRY(need_sequence(call, 0));
    for (int32_t i = 1; i < own_input_count(call->node); i++)
        if (call->inputs[i]->kind != PLAIT_SEQUENCE)
            PLAIT_TRY(plait_need_dtype(call, i, PLAIT_ANY_SET));
    PLAIT_TRY(need_body(call, call->n_outputs));
    return leave_graphs(call, &sequence_map_nesting);
}

static plait_status take_items(iteration *it, int64_t index) {
    for (int32_t i = 0; i < own_input_count(it->run->node); i++)
        if (it->run->inputs[i]->dtype == PLAIT_LIST)
            it->inputs[i] = plait_list_of(it->run->inputs[i])->items[index];
    return call_body(it);
}

static plait_status map(iteration *it) {
    const plait_run *run = it->run;
    int64_t count = plait_list_of(run->inputs[0])->count;
    for (int32_t i = 1; i < own_input_count(run->node); i++)
        if (run->inputs[i]->dtype == PLAIT_LIST && plait_list_of(run->inputs[i])->count != count)
            return PLAIT_FAIL("input 0 has %" PRId64 " items, but input %d has %" PRId64, count, i,
                              plait_list_of(run->inputs[i])->count);
    const plait_tensor ***items = PLAIT_NEW(it->arena, const plait_tensor **, run->n_outputs);
    for (int32_t i = 0; i < run->n_outputs; i++)
        if (!items || !(items[i] = new_items(run, run->outputs[i], count)))
            return PLAIT_FAILED;
    for (int64_t index = 0; index < count; index++) {
        PLAIT_TRY(take_items(it, index));
        for (int32_t i = 0; i < run->n_outputs; i++)
            if (!(items[i][index] = kept_copy(run, it->results[i])))
                return PLAIT_FAILED;
    }
    return PLAIT_OK;
}

static plait_status map_run(const plait_run *run) {
    return with_iteration(run, &sequence_map_nesting, map);
}

const plait_op loop_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("Loop", 2, PLAIT_VARIADIC, PLAIT_VARIADIC, .flags = PLAIT_OP_SIZES_ITSELF,
                          .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(GRAPH, "body")),
                          .upgrade = loop_upgrade, .shape = loop_shape, .run = loop_run),
    PLAIT_OP_WITH_OUTPUTS("SequenceMap", 1, PLAIT_VARIADIC, PLAIT_VARIADIC,
                          .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(GRAPH, "body")),
                          .upgrade = settle_body, .shape = map_shape, .run = map_run),
    {0},
};
