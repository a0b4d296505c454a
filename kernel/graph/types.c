/* What is known of each value. Knowledge only grows: from a node's shape rule, or from a pass. */
#include <inttypes.h>
#include <string.h>

#include "kernel/graph/graph.h"

plait_status type_accept(const plait_type *given, plait_type *type) {
    *type = PLAIT_UNKNOWN_TYPE;
    memcpy(type, given, PLAIT_MIN(given->size, sizeof *type));
    type->size = sizeof *type;
    if (type->rank < -1 || type->rank > PLAIT_MAX_RANK)
        return PLAIT_FAIL("rank %d is past the limit of %d", type->rank, PLAIT_MAX_RANK);
    if (type->kind < 0 || type->kind > PLAIT_OPTIONAL_SEQUENCE ||
        type->item_rank > PLAIT_MAX_RANK ||
        (type->kind == PLAIT_TENSOR && type->dtype == PLAIT_LIST))
        return PLAIT_FAIL("it is of no kind that a value can be");
    if (type->kind != PLAIT_TENSOR && type->dtype != PLAIT_LIST)
        *type = plait_list_type(type->kind, type->dtype, type->rank);
    if (type->dtype && !plait_dtype_bytes(type->dtype))
        return PLAIT_FAIL("dtype number %d is not supported", type->dtype);
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (plait_dim_is_number(type->dims[axis]) && type->dims[axis] < 0)
            return PLAIT_FAIL("axis %d has the negative size %" PRId64, axis, type->dims[axis]);
    if (type->n_contents > PLAIT_MAX_CONTENTS)
        type->n_contents = -1;
    return plait_type_is_fixed(type) ? plait_check_sizes(type->dtype, type->rank, type->dims)
                                     : PLAIT_OK;
}

void type_name_unknowns(plait_graph *graph, plait_type *type) {
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] == PLAIT_DIM_UNKNOWN)
            type->dims[axis] = symbols_leaf(&graph->family->symbols, NULL);
}

void type_carry(plait_type *type, const plait_tensor *tensor) {
    int64_t count = plait_tensor_count(tensor);
    if (!plait_is_computable(tensor->dtype) || plait_is_float(tensor->dtype) ||
        count > PLAIT_MAX_CONTENTS)
        return;
    type->n_contents = (int32_t)count;
    for (int32_t i = 0; i < count; i++) {
        int64_t number = plait_load_int(tensor->dtype, tensor->data, i);
        bool fits = plait_dim_is_number(number) && (number >= 0 || tensor->dtype != PLAIT_U64);
        type->contents[i] = fits ? number : PLAIT_DIM_UNKNOWN;
    }
}

bool type_admits(const plait_type *type, const plait_tensor *tensor) {
    if ((type->dtype ? type->dtype != tensor->dtype : tensor->dtype == PLAIT_LIST) ||
        (type->rank >= 0 && type->rank != tensor->rank))
        return false;
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (plait_dim_differs(type->dims[axis], tensor->dims[axis]))
            return false;
    return true;
}

plait_text type_text(const plait_graph *graph, const plait_type *type) {
    plait_text out = {""};
    plait_text_add(&out, "%s[%s", plait_dtype_name(type->dtype), type->rank < 0 ? "..." : "");
    for (int32_t axis = 0; axis < type->rank; axis++) {
        plait_text_add(&out, "%s", axis ? "," : "");
        symbols_describe(&graph->family->symbols, type->dims[axis], &out);
    }
    plait_text_add(&out, "]");
    return out;
}

/* ---- Merging */

static bool conflict(const plait_type *a, const plait_type *b) {
    if ((a->dtype && b->dtype && a->dtype != b->dtype) ||
        (a->rank >= 0 && b->rank >= 0 && a->rank != b->rank))
        return true;
    for (int32_t axis = 0; axis < PLAIT_MIN(a->rank, b->rank); axis++)
        if (plait_dim_differs(a->dims[axis], b->dims[axis]))
            return true;
    return false;
}

static bool merge_field(int32_t *field, int32_t news, bool overrides) {
    if (!news || *field == news || (*field && !overrides))
        return false;
    *field = news;
    return true;
}

/* A number beats a symbol. Between symbols the producer's wins, as it follows from the inputs. */
static bool merge_dims(plait_dim *dims, int32_t *count, const plait_dim *news, int32_t n_news,
                       bool from_producer) {
    if (n_news < 0)
        return false;
    bool changed = *count != n_news;
    for (int32_t i = 0; i < n_news; i++) {
        bool better = news[i] != PLAIT_DIM_UNKNOWN && news[i] != dims[i] &&
                      !plait_dim_is_number(dims[i]) &&
                      (from_producer || plait_dim_is_number(news[i]));
        if (better || *count != n_news)
            dims[i] = news[i];
        changed |= better;
    }
    *count = n_news;
    return changed;
}

static plait_status merge(plait_value *value, const plait_type *given, bool from_producer) {
    plait_type news;
    PLAIT_TRY(type_accept(given, &news));
    plait_type *type = &value->type;
    if (conflict(type, &news))
        return PLAIT_FAIL("'%s' is %s on one side and %s on the other", value->name,
                          type_text(value->graph, type).text, type_text(value->graph, &news).text);
    bool changed = merge_field(&type->kind, news.kind, false);
    changed |= merge_field(&type->dtype, news.dtype, false);
    changed |= merge_field(&type->item_dtype, news.item_dtype, false);
    if (type->item_rank < 0 && news.item_rank >= 0) {
        type->item_rank = news.item_rank;
        changed = true;
    }
    changed |= merge_field(&type->storage, news.storage, from_producer);
    changed |= merge_field(&type->device, news.device, false);
    changed |= merge_dims(type->dims, &type->rank, news.dims, news.rank, from_producer);
    if (!value->weight && (from_producer || type->n_contents < 0))
        changed |= merge_dims(type->contents, &type->n_contents, news.contents, news.n_contents,
                              from_producer);
    if (!from_producer && news.order && news.order != type->order) {
        type->order = news.order;
        changed = true;
    }
    type_name_unknowns(value->graph, type);
    return changed ? PLAIT_OK : PLAIT_UNCHANGED;
}

plait_status value_refine(plait_value *value, const plait_type *type) {
    PLAIT_TRY(graph_status(value->graph));
    return graph_record(value->graph, merge(value, type, false));
}

/* ---- Shape rules */

/* Adds a step's result to that of a whole: any change is a change. Returns it if it is
 * a failure. */
#define ACCUMULATE(total, call)                                                                    \
    do {                                                                                           \
        plait_status step_ = (call);                                                               \
        if (step_ > PLAIT_UNCHANGED)                                                               \
            return PLAIT_FAILED;                                                                   \
        (total) = PLAIT_MIN(total, step_);                                                         \
    } while (0)

plait_status rule_call_init(rule_call *rule, plait_arena *arena, const plait_node *node) {
    rule->inputs = PLAIT_NEW(arena, const plait_type *, node->n_inputs);
    rule->data = PLAIT_NEW(arena, const plait_tensor *, node->n_inputs);
    plait_type **outputs = PLAIT_NEW_EACH(arena, plait_type, node->n_outputs);
    if (!rule->inputs || !rule->data || !outputs)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < node->n_outputs; i++)
        *outputs[i] = PLAIT_UNKNOWN_TYPE;
    rule->call = (plait_shape){.size = sizeof rule->call,
                               .node = node,
                               .graph = node->graph,
                               .n_inputs = node->n_inputs,
                               .n_outputs = node->n_outputs,
                               .inputs = rule->inputs,
                               .data = rule->data,
                               .outputs = outputs};
    return PLAIT_OK;
}

static plait_status apply_rule(plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    rule_call rule;
    PLAIT_TRY(rule_call_init(&rule, &arena, node));
    for (int32_t i = 0; i < node->n_inputs; i++) {
        const plait_value *input = node->inputs[i].value;
        rule.inputs[i] = input ? &input->type : NULL;
        if (input && i < 32 && node->op->size_inputs >> i & 1)
            rule.data[i] = value_constant(input);
    }
    if (node->op->shape && node->op->shape(&rule.call) == PLAIT_FAILED)
        return PLAIT_FAILED;
    plait_status status = PLAIT_UNCHANGED;
    for (int32_t i = 0; i < node->n_outputs; i++) {
        plait_type *output = rule.call.outputs[i];
        if (!output->storage && !node->outputs[i]->type.storage)
            output->storage = PLAIT_DENSE;
        ACCUMULATE(status, merge(node->outputs[i], output, true));
    }
    return status;
}

static plait_status infer_nested(plait_node *node, plait_graph *nested) {
    plait_status status = PLAIT_UNCHANGED;
    for (int32_t back = 1; back <= node->n_captures; back++) {
        const plait_value *outside = node->inputs[node->n_inputs - back].value;
        plait_value *inside = nested->inputs.at[nested->inputs.count - back];
        ACCUMULATE(status, merge(inside, &outside->type, true));
        if (outside->weight && node->op == &group_op)
            ACCUMULATE(status, value_hold(inside, outside->weight));
    }
    ACCUMULATE(status, graph_infer(nested));
    return status;
}

static plait_status infer(plait_node *node) {
    plait_status status = PLAIT_UNCHANGED;
    EACH_NESTED(nested, node)
    ACCUMULATE(status, infer_nested(node, nested));
    ACCUMULATE(status, apply_rule(node));
    return status;
}

plait_status node_infer(plait_node *node) {
    PLAIT_TRY(graph_status(node->graph));
    plait_status status = graph_record(node->graph, infer(node));
    return status == PLAIT_FAILED ? PLAIT_FAIL_IN("%s", node_text(node).text) : status;
}

plait_status graph_infer(plait_graph *graph) {
    plait_status status = PLAIT_UNCHANGED;
    PLAIT_TRY(graph_sort(graph));
    for (plait_node *node = graph->first; node; node = node->next)
        ACCUMULATE(status, node_infer(node));
    return status;
}
