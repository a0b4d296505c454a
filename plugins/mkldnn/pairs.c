#include "plugins/mkldnn/pairs.h"

#include <string.h>

#include "plugins/mkldnn/operator.h"
#include "sdk/op/compose.h"

/* The backward nodes' inputs. */
enum { DY, X, Y, WORKSPACE };
enum { SCALE = Y, MEAN, VARIANCE };

const plait_op *dnn_standard_op(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (!op->domain || strcmp(op->domain, "mkldnn") != 0)
        return op;
    return host->find_op(host->node_graph(node), strstr(op->name, "Gradient") ? "plait" : NULL,
                         op->name);
}

static plait_status need_op(const plait_op *op) {
    return op ? PLAIT_OK : PLAIT_FAIL("the pipeline lacks the standard operators");
}

/* Builds another operator with the node's attributes and its first inputs, and then `extra`, unless
 * that is NULL. */
static plait_status rebuild(plait_node *node, const char *op, int32_t n_inputs, plait_value *extra,
                            int32_t n_outputs, plait_value **results) {
    plait_value *inputs[DNN_MAX_INPUTS];
    for (int32_t i = 0; i < n_inputs; i++)
        inputs[i] = host->node_input(node, i);
    inputs[n_inputs] = extra;
    plait_node *made = plait_build_node(plait_builder_at(node), op, host->node_attrs(node), inputs,
                                        n_inputs + (extra != NULL), n_outputs);
    for (int32_t i = 0; made && i < n_outputs; i++)
        results[i] = host->node_output(made, i);
    return made ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- MaxPool */

bool dnn_fits_workspace(plait_ints kernel) {
    int64_t taps = 1;
    for (int32_t i = 0; i < kernel.count && taps <= UINT8_MAX; i++)
        taps *= kernel.at[i];
    return taps <= UINT8_MAX;
}

static plait_status pool_shape(const plait_shape *call) {
    const plait_op *standard = dnn_standard_op(call->node);
    PLAIT_TRY(need_op(standard));
    PLAIT_TRY(standard->shape(call));
    call->outputs[1]->dtype = PLAIT_U8;
    return PLAIT_OK;
}

static plait_status pool_gradient_shape(const plait_shape *call) {
    const plait_op *standard = dnn_standard_op(call->node);
    plait_shape without_workspace = *call;
    without_workspace.n_inputs = WORKSPACE;
    PLAIT_TRY(need_op(standard));
    PLAIT_TRY(plait_need_dtype(call, WORKSPACE, PLAIT_ONLY(PLAIT_U8)));
    return standard->shape(&without_workspace);
}

/* Nothing will read this workspace. */
static plait_status pool_expand(plait_node *node, plait_value **results) {
    PLAIT_TRY(rebuild(node, "MaxPool", 1, NULL, 1, results));
    results[1] = PLAIT_BUILD(plait_builder_at(node), "Cast", PLAIT_ATTRS(PLAIT_INT("to", PLAIT_U8)),
                             results[0]);
    return host->graph_status(host->node_graph(node));
}

static plait_status pool_gradient_expand(plait_node *node, plait_value **results) {
    return rebuild(node, "plait.MaxPoolGradient", WORKSPACE, NULL, 1, results);
}

static plait_status pair_pools(plait_node *backward) {
    plait_node *forward = plait_made_by(host->node_input(backward, Y), "MaxPool");
    if (!forward || !dnn_operator_for(forward) || !plait_same_attrs(forward, backward) ||
        !dnn_fits_workspace(plait_attr_ints(forward, "kernel_shape")) ||
        !host->may_rewrite(forward, "pair"))
        return PLAIT_UNCHANGED;
    plait_value *results[2], *dx;
    PLAIT_TRY(rebuild(forward, "mkldnn.MaxPool", 1, NULL, 2, results));
    PLAIT_TRY(plait_replace_node(forward, results));
    PLAIT_TRY(rebuild(backward, "mkldnn.MaxPoolGradient", WORKSPACE, results[1], 1, &dx));
    return plait_replace_node(backward, &dx);
}

/* ---- LayerNormalization */

static plait_status layer_shape(const plait_shape *call) {
    const plait_op *standard =
        host->find_op(host->node_graph(call->node), NULL, "LayerNormalization");
    PLAIT_TRY(need_op(standard));
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_ONLY(PLAIT_F32)));
    return standard->shape(call);
}

static plait_status layer_gradient_shape(const plait_shape *call) {
    plait_type y = PLAIT_UNKNOWN_TYPE, statistic = PLAIT_UNKNOWN_TYPE;
    plait_shape forward = *call;
    forward.inputs += X;
    forward.n_inputs = forward.n_outputs = 2;
    forward.outputs = (plait_type *[]){&y, &statistic};
    PLAIT_TRY(layer_shape(&forward));
    for (int32_t i = DY; i <= VARIANCE; i++)
        if (i != SCALE && plait_shapes_differ(call->inputs[i], i < MEAN ? &y : &statistic))
            return plait_conflict(call, i, X, "do not belong together");
    for (int32_t i = 0; i < call->n_outputs; i++) {
        call->outputs[i]->dtype = PLAIT_F32;
        plait_copy_shape(call->outputs[i], call->inputs[i == 0 ? X : SCALE]);
    }
    return plait_share_dtype(call, 0, call->n_inputs, PLAIT_ONLY(PLAIT_F32));
}

static plait_value *epsilon_of(plait_builder b) {
    return plait_build_scalar(b, PLAIT_F32, plait_attr_float(b.origin, "epsilon"));
}

static plait_status layer_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    PLAIT_TRY(rebuild(node, "LayerNormalization", 3, NULL, 3, results));
    results[2] = MAKE(Sub, MAKE(Reciprocal, MAKE(Mul, results[2], results[2])), epsilon_of(b));
    return host->graph_status(b.graph);
}

static plait_value *mean_of_row(plait_builder b, plait_value *x) {
    int32_t rank = plait_input_type(b.origin, X)->rank, count = 0;
    int64_t axes[PLAIT_MAX_RANK];
    for (int32_t axis = plait_axis(plait_attr_int(b.origin, "axis"), rank); axis < rank; axis++)
        axes[count++] = axis;
    return MAKE(ReduceMean, x, plait_build_ints(b, axes, count));
}

static plait_status layer_gradient_expand(plait_node *node, plait_value **results) {
    if (plait_input_type(node, X)->rank < 0)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *dy = host->node_input(node, DY), *scale = host->node_input(node, SCALE);
    plait_value *deviation = MAKE(Sqrt, MAKE(Add, host->node_input(node, VARIANCE), epsilon_of(b)));
    plait_value *centred = MAKE(Sub, host->node_input(node, X), host->node_input(node, MEAN));
    plait_value *standard = MAKE(Div, centred, deviation), *scaled = MAKE(Mul, dy, scale);
    plait_value *along = MAKE(Mul, standard, mean_of_row(b, MAKE(Mul, scaled, standard)));
    results[0] = MAKE(Div, MAKE(Sub, scaled, MAKE(Add, along, mean_of_row(b, scaled))), deviation);
    results[1] = plait_sum_to(b, MAKE(Mul, dy, standard), scale);
    results[2] = plait_sum_to(b, dy, scale);
    return host->graph_status(b.graph);
}

static plait_status layer_gradient(plait_node *node, plait_value *const *output_grads,
                                   const bool *wanted, plait_value **input_grads) {
    if (output_grads[1] || output_grads[2] || !dnn_operator_for(node))
        return PLAIT_DECLINED;
    plait_value *inputs[] = {output_grads[0], host->node_input(node, 0), host->node_input(node, 1),
                             host->node_output(node, 1), host->node_output(node, 2)};
    plait_node *all =
        plait_build_node(plait_builder_backward(node), "mkldnn.LayerNormalizationGradient",
                         host->node_attrs(node), inputs, PLAIT_COUNT(inputs), 3);
    for (int32_t i = 0; all && i < host->node_input_count(node); i++)
        input_grads[i] = wanted[i] ? host->node_output(all, i) : NULL;
    return PLAIT_OK;
}

static plait_status mark_layer_norm(plait_node *node) {
    if (!dnn_operator_for(node) || !host->may_rewrite(node, "pair"))
        return PLAIT_UNCHANGED;
    plait_value *results[3];
    PLAIT_TRY(rebuild(node, "mkldnn.LayerNormalization", 3, NULL, 3, results));
    return plait_replace_node(node, results);
}

/* ---- The pass */

plait_status dnn_pair_nodes(const plait_pass_call *call) {
    plait_status status = PLAIT_UNCHANGED;
    bool awaits_gradient = false;
    PLAIT_EACH_NODE_BACKWARDS (node, call->graph) {
        plait_status made = PLAIT_UNCHANGED;
        awaits_gradient |= plait_is_op(node, "plait.Gradient");
        if (plait_is_op(node, "plait.MaxPoolGradient"))
            made = pair_pools(node);
        else if (awaits_gradient && plait_is_op(node, "LayerNormalization"))
            made = mark_layer_norm(node);
        PLAIT_TRY(made);
        status = PLAIT_MIN(status, made);
    }
    return status;
}

#define POOL_ATTRS                                                                                 \
    PLAIT_ATTRS(PLAIT_STRING("auto_pad", "NOTSET"), PLAIT_OMITTABLE(INTS, "dilations"),            \
                PLAIT_OMITTABLE(INTS, "pads"), PLAIT_OMITTABLE(INTS, "strides"),                   \
                PLAIT_INT("ceil_mode", 0), PLAIT_REQUIRED(INTS, "kernel_shape"),                   \
                PLAIT_INT("storage_order", 0))
#define LAYER_ATTRS                                                                                \
    PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_FLOAT("epsilon", 1e-5), PLAIT_INT("stash_type", 1))
#define PAIRED(name_, fewest, most, outputs, ...)                                                  \
    {                                                                                              \
        .size = sizeof(plait_op), .domain = "mkldnn", .name = (name_), .min_inputs = (fewest),     \
        .max_inputs = (most), .min_outputs = (outputs), .max_outputs = (outputs), __VA_ARGS__      \
    }

const plait_op dnn_paired_ops[] = {
    PAIRED("MaxPool", 1, 1, 2, .attrs = POOL_ATTRS, .shape = pool_shape, .expand = pool_expand),
    PAIRED("MaxPoolGradient", 4, 4, 1, .attrs = POOL_ATTRS, .shape = pool_gradient_shape,
           .expand = pool_gradient_expand),
    PAIRED("LayerNormalization", 2, 3, 3, .attrs = LAYER_ATTRS, .shape = layer_shape,
           .expand = layer_expand, .gradient = layer_gradient),
    PAIRED("LayerNormalizationGradient", 5, 5, 3, .attrs = LAYER_ATTRS,
           .shape = layer_gradient_shape, .expand = layer_gradient_expand),
    {0},
};
