/* FlexAttention, of the domain ai.onnx.preview: attention whose scores and probabilities each pass
 * through a graph. */
#include "plugins/ops/shared/gradients.h"
#include "sdk/op/heads.h"
#include "sdk/op/nested.h"
#include "sdk/op/rules.h"

enum { QUERY, KEY, VALUE, OWN_INPUTS };

static plait_status check_modifier(const plait_shape *call, const char *name) {
    const plait_graph *graph = plait_attr_graph(call->node, name);
    if (graph && (host->graph_input_count(graph) != 1 + call->n_inputs - OWN_INPUTS ||
                  host->graph_output_count(graph) != 1))
        return PLAIT_FAIL("%s must have one input and one output", name);
    return PLAIT_OK;
}

static plait_status flex_shape(const plait_shape *call) {
    const plait_type *q = call->inputs[QUERY], *k = call->inputs[KEY], *v = call->inputs[VALUE];
    plait_dtype precision;
    if (call->n_inputs - host->node_capture_count(call->node) != OWN_INPUTS)
        return PLAIT_FAIL("it must have %d inputs", OWN_INPUTS);
    PLAIT_TRY(plait_share_dtype(call, QUERY, OWN_INPUTS, PLAIT_FLOAT_SET));
    for (int32_t i = QUERY; i < OWN_INPUTS; i++)
        PLAIT_TRY(plait_need_rank(call, i, 4, 4));
    PLAIT_TRY(check_modifier(call, "score_mod"));
    PLAIT_TRY(check_modifier(call, "prob_mod"));
    if (plait_attr_of(call->node, "softmax_precision"))
        PLAIT_TRY(
            need_dtype_attr(call->node, "softmax_precision", PLAIT_COMPUTABLE_SET, &precision));
    plait_dim batch = dim_of(q, 0), heads = dim_of(k, 1);
    PLAIT_TRY(need_shape(call, KEY, SHAPE(batch, heads, dim_of(k, 2), dim_of(q, 3))));
    PLAIT_TRY(need_shape(call, VALUE, SHAPE(batch, heads, dim_of(k, 2), dim_of(v, 3))));
    PLAIT_TRY(need_positive(heads, "the number of the keys' heads"));
    if (plait_dim_differs(dim_of(q, 1), heads) && dim_of(q, 1) % heads)
        return plait_conflict(call, QUERY, KEY, "do not fit: the heads do not divide");
    plait_copy_shape(call->outputs[0], SHAPE(batch, dim_of(q, 1), dim_of(q, 2), dim_of(v, 3)));
    return PLAIT_OK;
}

static plait_status modify(plait_builder b, const char *name, plait_value **x) {
    PLAIT_SCOPED_ARENA(arena);
    plait_graph *graph = plait_attr_graph(b.origin, name);
    int32_t count = 1 + host->node_capture_count(b.origin);
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, count);
    if (!inputs || !*x)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++)
        inputs[i] = i ? host->node_input(b.origin, OWN_INPUTS + i - 1) : *x;
    return graph ? plait_build_graph(b, graph, inputs, x) : PLAIT_OK;
}

static plait_status flex_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *q = widened(b, host->node_input(node, QUERY));
    plait_value *k = shared_heads(b, host->node_input(node, KEY), q);
    plait_value *v = shared_heads(b, host->node_input(node, VALUE), q);
    plait_dtype precision = (plait_dtype)plait_attr_int(node, "softmax_precision");
    plait_value *scale = plait_attr_of(node, "scale")
                             ? number_like(b, q, plait_attr_float(node, "scale"))
                             : usual_scale(b, q);
    plait_value *weights = MAKE(Mul, MAKE(MatMul, q, plait_swap_last_axes(b, k)), scale);
    weights = precision ? plait_cast_to(b, weights, precision) : weights;
    PLAIT_TRY(modify(b, "score_mod", &weights));
    weights = MAKE(Softmax, weights);
    PLAIT_TRY(modify(b, "prob_mod", &weights));
    return give(b, results, 0, MAKE(MatMul, plait_cast_to(b, weights, dtype_of(q)), v));
}

const plait_op flex_attention_ops[] = {
    PLAIT_OP("FlexAttention", OWN_INPUTS, PLAIT_VARIADIC, .domain = "ai.onnx.preview",
             .attrs = PLAIT_ATTRS(
                 PLAIT_OMITTABLE(GRAPH, "score_mod"), PLAIT_OMITTABLE(GRAPH, "prob_mod"),
                 PLAIT_OMITTABLE(FLOAT, "scale"), PLAIT_OMITTABLE(INT, "softmax_precision")),
             .shape = flex_shape, .expand = flex_expand),
    {0},
};
