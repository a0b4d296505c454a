#include "plugins/mkldnn/chain.h"

#include <math.h>
#include <string.h>

#include "sdk/group/explain.h"

/* oneDNN 2 generates code once for each algorithm, so a second use would get the alpha of the
 * first. */
static bool add_activation(dnn_chain *chain, dnnl_alg_kind_t algorithm, double alpha, double beta) {
    dnn_post_ops *post_ops = &chain->post_ops;
    if (post_ops->n_activations == DNN_MAX_ACTIVATIONS)
        return false;
    for (int32_t i = 0; i < post_ops->n_activations; i++)
        if (post_ops->activations[i].algorithm == algorithm)
            return false;
    post_ops->activations[post_ops->n_activations++] =
        (dnn_activation){algorithm, (float)alpha, (float)beta};
    return true;
}

/* Adding -0 changes nothing, not even a zero's sign. */
static bool add_scale(dnn_chain *chain, double factor) {
    return add_activation(chain, dnnl_eltwise_linear, factor, -0.0);
}

/* Whether it has one number for each channel or column of the result, and no other axis. */
static bool is_bias(const dnn_chain *chain, const plait_type *type) {
    const plait_type *result = host->value_type(chain->result);
    int32_t channels = chain->op->flags & DNN_CHANNELS_LAST ? 1 : result->rank - 1;
    int32_t own = channels - (result->rank - type->rank);
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (!plait_dim_same(type->dims[axis], axis == own ? result->dims[channels] : 1))
            return false;
    return own >= 0;
}

static void set_bias(dnn_chain *chain, const plait_value *bias) {
    chain->bias = bias;
    chain->post_ops.adds_bias = true;
}

static void set_addend(dnn_chain *chain, const plait_value *addend) {
    chain->addend = addend;
    chain->post_ops.adds_destination = true;
}

static bool start(dnn_chain *chain, const plait_node *head) {
    *chain = (dnn_chain){dnn_operator_for(head), head, .result = host->node_output(head, 0)};
    if (!chain->op || !(chain->op->flags & DNN_PRODUCT))
        return chain->op;
    const plait_value *added = host->node_input(head, 2);
    if (added && (chain->op->flags & DNN_CHANNELS_LAST || is_bias(chain, host->value_type(added))))
        set_bias(chain, added);
    else if (added)
        set_addend(chain, added);
    const plait_attr *alpha = plait_attr_of(head, "alpha");
    return !alpha || alpha->f == 1 || add_scale(chain, alpha->f);
}

/* A value enters a group once, so it can play only one part in it. */
static bool has_part(const dnn_chain *chain, const plait_value *value) {
    return value == host->node_input(chain->head, 0) || value == host->node_input(chain->head, 1) ||
           value == chain->bias || value == chain->addend || value == chain->result;
}

/* With AVX-512, oneDNN 2.6 crashes in adding the destination to a row of results whose windows have
 * no tap in the image. They may lie in the padding, or straddle an image that is small. */
static bool may_miss_the_image(const plait_node *head) {
    plait_window window;
    if (!plait_is_op(head, "Conv") ||
        plait_window_resolve(host->node_graph(head), head, plait_input_type(head, 0),
                             plait_input_type(head, 1), &window) != PLAIT_OK)
        return false;
    for (const plait_window_axis *a = window.axes; a < window.axes + window.rank; a++) {
        int64_t span = (a->kernel - 1) * a->dilation;
        bool is_wide = plait_dim_is_number(a->input) && a->input >= a->dilation;
        if (a->pad_before > span || a->pad_after > span ||
            (a->dilation > 1 && a->pad_before != 0 && a->pad_after != 0 && !is_wide))
            return true;
    }
    return false;
}

/* oneDNN's fast kernels add the bias first, and then the destination. */
static bool add_operand(dnn_chain *chain, const plait_value *operand) {
    const plait_type *type = host->value_type(operand);
    if (has_part(chain, operand) || !dnn_is_dense_float(type) || chain->post_ops.n_activations)
        return false;
    if (!chain->bias && is_bias(chain, type))
        set_bias(chain, operand);
    else if (!chain->addend && plait_same_shape(type, host->value_type(chain->result)) &&
             !may_miss_the_image(chain->head))
        set_addend(chain, operand);
    else
        return false;
    return true;
}

/* These are the post-ops that keep NaN, infinities and the sign of zero. oneDNN's relu and clip
 * turn NaN into 0, as its logistic does in some kernels; its elu and gelu_erf turn -0 into 0. */
static bool add_post_op(dnn_chain *chain, const plait_node *node) {
    const plait_value *other = host->node_input(node, host->node_input(node, 0) == chain->result);
    double factor = 0;
    if (plait_is_op(node, "Add"))
        return add_operand(chain, other);
    if (plait_is_op(node, "Mul"))
        return plait_constant_scalar(other, &factor) && !has_part(chain, other) &&
               add_scale(chain, factor);
    if (plait_is_op(node, "LeakyRelu")) {
        double slope = plait_attr_float(node, "alpha");
        return slope > 0 && isfinite(slope) && add_activation(chain, dnnl_eltwise_relu, slope, 0);
    }
    if (plait_is_op(node, "Gelu"))
        return strcmp(plait_attr_string(node, "approximate"), "tanh") == 0 &&
               add_activation(chain, dnnl_eltwise_gelu_tanh, 0, 0);
    if (plait_is_op(node, "HardSwish"))
        return add_activation(chain, dnnl_eltwise_hardswish, 1.0 / 6, 0.5);
    return plait_is_op(node, "Tanh") && add_activation(chain, dnnl_eltwise_tanh, 0, 0);
}

static bool extend(dnn_chain *chain, const plait_node *node) {
    if (!(chain->op->flags & DNN_POST_OPS) || plait_only_user(chain->result) != node ||
        !plait_same_shape(plait_output_type(node, 0), host->value_type(chain->result)) ||
        !add_post_op(chain, node))
        return false;
    chain->result = host->node_output(node, 0);
    return true;
}

bool dnn_chain_of(const plait_node *node, dnn_chain *chain) {
    plait_graph *body = host->node_body(node);
    if (!body)
        return start(chain, node);
    const plait_node *head = host->graph_first(body);
    if (!head || !start(chain, head) || chain->op->part.direction)
        return false;
    for (const plait_node *next = host->node_next(head); next; next = host->node_next(next))
        if (!extend(chain, next))
            return false;
    return host->graph_output_count(body) == 1 && host->graph_output(body, 0) == chain->result;
}

void dnn_chain_pose(const dnn_chain *chain, const plait_tensor *source, const plait_tensor *weights,
                    dnn_problem *problem) {
    chain->op->pose(chain->head, source, weights, problem);
    problem->direction = (int16_t)chain->op->part.direction;
    problem->post_ops = chain->post_ops;
    if (problem->direction == DNN_BACKWARD_WEIGHTS)
        problem->post_ops.adds_bias = host->node_output_count(chain->head) > 1;
}

/* ---- The property */

static bool starts(void *plugin, const plait_node *node) {
    const dnn_operator *op = dnn_operator_for(node);
    const plait_value *source = host->node_input(node, 0), *weights = host->node_input(node, 1);
    const plait_value *added = host->node_input(node, 2);
    return op && op->flags & DNN_POST_OPS && source != weights && added != source &&
           added != weights;
}

static bool grows_to_output(const plait_selection *selection, const plait_node *member,
                            const plait_node *user) {
    dnn_chain chain;
    bool fits = start(&chain, selection->nodes[0]);
    for (int32_t i = 1; fits && i < selection->count; i++)
        fits = extend(&chain, selection->nodes[i]);
    return (fits && extend(&chain, user)) ||
           plait_keep_apart(
               member, user,
               plait_only_user(chain.result) == user
                   ? "oneDNN has no post-op for it that keeps NaNs and the sign of zero"
                   : PLAIT_NEEDED_ELSEWHERE);
}

/* A node by itself stays free for whichever provider comes first. */
static void filter(const plait_selection *selection, bool *keep) {
    keep[0] = selection->count > 1;
}

const plait_property dnn_property = {
    .size = sizeof dnn_property,
    .flags = PLAIT_PROPERTY_INFERENCE_ONLY,
    .starts = starts,
    .grows_to_output = grows_to_output,
    .filter = filter,
};
