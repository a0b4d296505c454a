/* A model in QDQ form is written in float operators, between a DequantizeLinear and a
 * QuantizeLinear. This pass has them work on the levels instead. It comes before simplify, which
 * would fold the weights into floats, and leaves to it all that is constant in what it builds. */
#include <string.h>

#include "plugins/qdq/rules.h"
#include "sdk/op/nbits.h"

bool read_quantised(const plait_node *node, quantised *q) {
    if (!node || !knows_inputs(node))
        return false;
    bool quantises = plait_is_op(node, "QuantizeLinear");
    *q = (quantised){quantises ? host->node_output(node, 0) : host->node_input(node, 0),
                     host->node_input(node, 1), host->node_input(node, 2), PER_TENSOR};
    const plait_type *scale = host->value_type(q->scale);
    if (q->zero_point && !plait_same_shape(scale, host->value_type(q->zero_point)))
        return plait_is_single(scale) && plait_is_single(host->value_type(q->zero_point));
    if (plait_is_single(scale))
        return true;
    if (!plait_type_is_fixed(scale))
        return false;
    q->axis = plait_axis(plait_attr_int(node, "axis"), rank_of(q->levels));
    q->block = plait_attr_int(node, "block_size");
    return true;
}

bool is_dequantised(const plait_value *value, quantised *q) {
    return read_quantised(plait_made_by(value, "DequantizeLinear"), q);
}

plait_value *as_parameter(plait_builder b, plait_value *parameter) {
    bool has_axes = rank_of(parameter) > 0 && plait_is_single(host->value_type(parameter));
    return has_axes ? MAKE(Squeeze, parameter) : parameter;
}

plait_value *dequantised(plait_builder b, const quantised *q, plait_dtype dtype) {
    const plait_attr *attrs = PLAIT_ATTRS(
        PLAIT_INT("axis", q->axis == PER_TENSOR ? 1 : q->axis), PLAIT_INT("block_size", q->block),
        PLAIT_INT("output_dtype", dtype == dtype_of(q->scale) ? 0 : dtype));
    plait_value *inputs[] = {q->levels, as_parameter(b, q->scale), as_parameter(b, q->zero_point)};
    return plait_build(b, "DequantizeLinear", attrs, inputs, q->zero_point ? 3 : 2);
}

typedef struct {
    const char *name, *ops;
    plait_status (*apply)(site s);
} rule;

#define ROW(name, ops) {#name, ops, name},
static const rule rules[] = {RULES(ROW)};

static plait_status apply_rules(plait_node *node, const char *skipped) {
    const char *op = host->node_op(node)->name;
    for (const rule *r = rules; r < rules + PLAIT_COUNT(rules); r++) {
        if (!plait_has_word(r->ops, op) || plait_has_word(skipped, r->name))
            continue;
        plait_status status = r->apply((site){node, r->name});
        if (status != PLAIT_DECLINED)
            return status;
    }
    return PLAIT_UNCHANGED;
}

/* Most models have nothing to do with this pass, and should not pay for trying its rules. */
static bool is_concerned(const plait_node *node) {
    if (plait_is_op(node, PLAIT_NBITS_OP))
        return true;
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (plait_made_by(host->node_input(node, i), "DequantizeLinear"))
            return !host->node_op(node)->domain && !host->node_body(node);
    return plait_is_op(node, "QuantizeLinear");
}

/* ONNX Runtime's QLinear operators are the QDQ form under another name. */
static bool is_operator_form(const plait_op *op) {
    return op->domain && strcmp(op->domain, "com.microsoft") == 0 && op->expand &&
           (strstr(op->name, "QLinear") ||
            plait_has_word("DequantizeLinear QuantizeLinear", op->name));
}

static plait_status expand_operator_form(plait_graph *graph) {
    plait_status result = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, graph) {
        const plait_op *op = host->node_op(node);
        if (!is_operator_form(op) || !host->may_rewrite(node, "operator_form"))
            continue;
        plait_value *value = NULL;
        plait_status status = op->expand(node, &value);
        if (status == PLAIT_DECLINED)
            continue;
        PLAIT_TRY(status);
        PLAIT_TRY(plait_replace_node(node, &value));
        result = PLAIT_OK;
    }
    return result;
}

static plait_status run_on_graph(const plait_pass_call *call) {
    plait_status result = expand_operator_form(call->graph);
    PLAIT_TRY(result);
    PLAIT_EACH_NODE (node, call->graph) {
        if (!is_concerned(node))
            continue;
        plait_status status = apply_rules(node, host->option(call->options, "skip"));
        PLAIT_TRY(status);
        if (status == PLAIT_OK)
            result = PLAIT_OK;
    }
    return result;
}

#define WORD(name, ops) " " #name

static const plait_option options[] = {
    PLAIT_OPTION(WORDS, "skip", "", "Rules to leave out", .choices = &RULES(WORD)[1]),
    {0},
};

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = run_on_graph};

PLAIT_PLUGIN(.summary = "Turns float operators on dequantised tensors into quantised ones",
             .options = options, .pass = &pass)
