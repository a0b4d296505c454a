/* Products and convolutions that have taken in the nodes around them. Each is spelt out again, for
 * Plait's own passes to fuse. */
#include <string.h>

#include "plugins/contrib/pieces.h"

/* ---- Activations */

#define ACTIVATIONS                                                                                \
    "Relu Tanh Sigmoid LeakyRelu HardSigmoid HardSwish Clip Elu Selu Softplus Softsign "           \
    "ThresholdedRelu"

static plait_status check_activation(const plait_node *node) {
    return plait_attr_string(node, "activation")[0] ? need_choice(node, "activation", ACTIVATIONS)
                                                    : PLAIT_OK;
}

static plait_value *activated(plait_builder b, plait_value *x, const plait_attr *attrs) {
    const char *name = plait_attr_string(b.origin, "activation");
    return name[0] ? PLAIT_BUILD(b, name, attrs, x) : x;
}

/* Copies those of the named attributes that the node has into a zeroed table. Each loses `prefix`.
 */
static const plait_attr *picked(plait_attr *table, const plait_node *node, const char *prefix,
                                const char *names) {
    plait_attr *next = table;
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node))
        if (strncmp(attr->name, prefix, strlen(prefix)) == 0 &&
            plait_has_word(names, attr->name + strlen(prefix))) {
            *next = *attr;
            next++->name += strlen(prefix);
        }
    return table;
}

enum { PICKED_ROWS = 8 };

/* ---- FusedGemm */

static plait_status gemm_shape(const plait_shape *call) {
    PLAIT_TRY(check_activation(call->node));
    return shape_as(call, "Gemm", call->inputs, call->n_inputs);
}

static plait_status gemm_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_attr own[PICKED_ROWS] = {0}, activation[PICKED_ROWS] = {0};
    plait_value *y = PLAIT_BUILD(b, "Gemm", picked(own, node, "", "alpha beta transA transB"),
                                 operand(b, 0), operand(b, 1), operand(b, 2));
    results[0] = activated(b, y, picked(activation, node, "activation_", "alpha beta gamma"));
    return host->graph_status(b.graph);
}

/* ---- FusedMatMul */

/* With transBatch, the rows come before the batch axes. A vector is never transposed. */
static void order_axes(const plait_node *node, int32_t side, int32_t rank, int64_t *perm) {
    bool rows_lead = rank > 2 && plait_attr_int(node, side ? "transBatchB" : "transBatchA");
    for (int32_t axis = 0; axis < rank; axis++)
        perm[axis] = rows_lead && axis < rank - 1 ? (axis + 1) % (rank - 1) : axis;
    if (rank >= 2 && plait_attr_int(node, side ? "transB" : "transA")) {
        perm[rank - 1] = perm[rank - 2];
        perm[rank - 2] = rank - 1;
    }
}

static plait_status matmul_shape(const plait_shape *call) {
    plait_type sides[2];
    for (int32_t side = 0; side < 2; side++) {
        int64_t perm[PLAIT_MAX_RANK];
        PLAIT_TRY(plait_need_dtype(call, side, PLAIT_FLOAT_SET));
        order_axes(call->node, side, call->inputs[side]->rank, perm);
        sides[side] = permuted(call->inputs[side], perm);
    }
    return shape_as(call, "MatMul", (const plait_type *[]){&sides[0], &sides[1]}, 2);
}

static plait_status matmul_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *sides[2];
    for (int32_t side = 0; side < 2; side++) {
        int64_t perm[PLAIT_MAX_RANK];
        order_axes(node, side, rank_of(operand(b, side)), perm);
        sides[side] = transposed(b, widened(b, operand(b, side)), perm, rank_of(operand(b, side)));
    }
    double alpha = plait_attr_float(node, "alpha");
    plait_value *y = MAKE(MatMul, sides[0], sides[1]);
    return give(b, results, 0, alpha == 1 ? y : MAKE(Mul, y, number_like(b, y, alpha)));
}

/* ---- FusedConv, and NhwcConv, whose input, weights and output all have their channels last */

enum { X, W, BIAS, ADDEND };

static plait_value *convolved(plait_builder b, plait_value *x, plait_value *w) {
    plait_attr attrs[PICKED_ROWS] = {0};
    picked(attrs, b.origin, "", "auto_pad dilations group kernel_shape pads strides");
    return PLAIT_BUILD(b, "Conv", attrs, x, w, operand(b, BIAS));
}

static int64_t count_parameters(const char *activation) {
    return plait_has_word("Clip HardSigmoid", activation) ? 2
                                                          : plait_has_word("LeakyRelu", activation);
}

static plait_status conv_shape(const plait_shape *call) {
    const plait_attr *given = plait_attr_of(call->node, "activation_params");
    const char *activation = plait_attr_string(call->node, "activation");
    PLAIT_TRY(check_activation(call->node));
    if ((given ? given->count : 0) != count_parameters(activation))
        return PLAIT_FAIL("activation_params does not fit the activation \"%s\"", activation);
    PLAIT_TRY(shape_as(call, "Conv", call->inputs, PLAIT_MIN(call->n_inputs, ADDEND)));
    return need_shape(call, ADDEND, call->outputs[0]);
}

static plait_status conv_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *y = convolved(b, operand(b, X), operand(b, W));
    if (operand(b, ADDEND))
        y = MAKE(Add, y, operand(b, ADDEND));
    const plait_attr *given = plait_attr_of(node, "activation_params");
    const float *numbers = given ? given->data : NULL;
    plait_attr attrs[3] = {0};
    for (int32_t i = 0; given && i < given->count; i++)
        attrs[i] = (plait_attr)PLAIT_FLOAT(i == 0 ? "alpha" : "beta", numbers[i]);
    results[0] = strcmp(plait_attr_string(node, "activation"), "Clip") == 0
                     ? MAKE(Clip, y, number_like(b, y, attrs[0].f), number_like(b, y, attrs[1].f))
                     : activated(b, y, attrs);
    return host->graph_status(b.graph);
}

static plait_status nhwc_shape(const plait_shape *call) {
    plait_type x = with_channels_moved(call->inputs[X], false),
               w = with_channels_moved(call->inputs[W], false);
    PLAIT_TRY(shape_as(call, "Conv", (const plait_type *[]){&x, &w, plait_shape_input(call, BIAS)},
                       call->n_inputs));
    *call->outputs[0] = with_channels_moved(call->outputs[0], true);
    return PLAIT_OK;
}

static plait_status nhwc_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *y = convolved(b, channels_moved(b, operand(b, X), false),
                               channels_moved(b, operand(b, W), false));
    return give(b, results, 0, channels_moved(b, y, true));
}

#define PRODUCT_ATTRS PLAIT_FLOAT("alpha", 1), PLAIT_INT("transA", 0), PLAIT_INT("transB", 0)
#define CONV_ATTRS WINDOW_ATTRS, PLAIT_INT("group", 1), PLAIT_OMITTABLE(INTS, "kernel_shape")
#define MATMUL(name, ...)                                                                          \
    CONTRIB_OP(name, 2, 2, .attrs = PLAIT_ATTRS(__VA_ARGS__), .shape = matmul_shape,               \
               .reverse = reverse_dtypes, .expand = matmul_expand)

const plait_op fused_ops[] = {
    CONTRIB_OP("FusedGemm", 2, 3,
               .attrs = PLAIT_ATTRS(PRODUCT_ATTRS, PLAIT_FLOAT("beta", 1),
                                    PLAIT_STRING("activation", ""),
                                    PLAIT_OMITTABLE(FLOAT, "activation_alpha"),
                                    PLAIT_OMITTABLE(FLOAT, "activation_beta"),
                                    PLAIT_OMITTABLE(FLOAT, "activation_gamma")),
               .shape = gemm_shape, .reverse = reverse_dtypes, .expand = gemm_expand),
    MATMUL("FusedMatMul", PRODUCT_ATTRS, PLAIT_INT("transBatchA", 0), PLAIT_INT("transBatchB", 0)),
    MATMUL("TransposeMatMul", PRODUCT_ATTRS),
    CONTRIB_OP("FusedConv", 2, 4,
               .attrs = PLAIT_ATTRS(CONV_ATTRS, PLAIT_STRING("activation", ""),
                                    PLAIT_OMITTABLE(FLOATS, "activation_params")),
               .shape = conv_shape, .reverse = reverse_dtypes, .expand = conv_expand),
    CONTRIB_OP("NhwcConv", 2, 3, .attrs = PLAIT_ATTRS(CONV_ATTRS), .shape = nhwc_shape,
               .reverse = reverse_dtypes, .expand = nhwc_expand),
    {0},
};
