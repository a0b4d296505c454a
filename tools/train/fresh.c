/* Weights that the file does not have: copies of those that an exporter merged, and a new head. */
#include <math.h>
#include <string.h>

#include "sdk/base/copy.h"
#include "sdk/base/map.h"
#include "tools/train/edits.h"

plait_value *plait_add_parameter(plait_graph *graph, const char *name, plait_tensor *shape) {
    if (plait_check_sizes(shape->dtype, shape->rank, shape->dims) != PLAIT_OK)
        return NULL;
    *shape = plait_tensor_make(shape->dtype, shape->rank, shape->dims,
                               host->allocate(plait_tensor_bytes(shape)));
    if (!shape->data)
        return NULL;
    memset(shape->data, 0, plait_tensor_bytes(shape));
    plait_value *value = host->graph_add_constant(graph, name, shape, PLAIT_DATA_ADOPT);
    return value && host->value_make_parameter(value) != PLAIT_FAILED ? value : NULL;
}

/* ---- Untying */

static plait_value *copy_of(plait_graph *graph, const plait_value *constant, const char *name) {
    plait_tensor copy = *host->value_constant(constant);
    plait_value *value = plait_add_parameter(graph, name, &copy);
    if (value)
        plait_copy(&copy, host->value_constant(constant));
    return value;
}

/* One exporter leaves an Identity behind, whose result has the lost name. */
static plait_status untie_identity(plait_node *node) {
    plait_value *copy = copy_of(host->node_graph(node), host->node_input(node, 0),
                                host->value_name(host->node_output(node, 0)));
    return copy ? plait_replace_node(node, &copy) : PLAIT_FAILED;
}

static plait_status untie_input(plait_node *node, int32_t index, int32_t number) {
    plait_value *shared = host->node_input(node, index);
    plait_text name = {""};
    plait_text_add(&name, "%.200s.copy%d", host->value_name(shared), number);
    plait_value *copy = copy_of(host->node_graph(node), shared, name.text);
    return copy ? host->node_set_input(node, index, copy) : PLAIT_FAILED;
}

/* The first use that is not an Identity keeps the original. */
static plait_status untie_inputs(plait_node *node, int32_t *uses_seen) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        int32_t *seen = plait_is_constant(input) ? &uses_seen[host->value_index(input)] : NULL;
        if (!seen || *seen < 0)
            continue;
        if (plait_is_op(node, "Identity"))
            return untie_identity(node);
        if (++*seen > 1)
            PLAIT_TRY(untie_input(node, i, *seen - 1));
    }
    return PLAIT_OK;
}

plait_status plait_untie_uniform_weights(plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    plait_leaves leaves = {0};
    PLAIT_TRY(plait_find_leaves(&arena, graph, &leaves));
    int32_t *uses_seen = PLAIT_NEW(&arena, int32_t, host->graph_value_limit(graph));
    if (!uses_seen)
        return PLAIT_FAILED;
    memset(uses_seen, -1, host->graph_value_limit(graph) * sizeof *uses_seen);
    for (int32_t i = 0; i < leaves.count; i++) {
        const plait_leaf *leaf = &leaves.at[i];
        if ((leaf->kind == PLAIT_LEAF_WEIGHT || leaf->kind == PLAIT_LEAF_STATISTIC) &&
            (host->value_use_count(leaf->value) > 1 ||
             plait_is_op(plait_only_user(leaf->value), "Identity")) &&
            plait_is_uniform(leaf->value))
            uses_seen[host->value_index(leaf->value)] = 0;
    }
    PLAIT_EACH_NODE (node, graph)
        PLAIT_TRY(untie_inputs(node, uses_seen));
    return PLAIT_OK;
}

/* ---- A new head */

typedef struct {
    plait_node *layer;
    plait_node *adds_bias; /* the layer itself, an Add after it, or NULL */
    int32_t bias_index;
} head;

static bool is_linear(const plait_node *node) {
    return plait_is_op(node, "Gemm") || plait_is_op(node, "MatMul") ||
           (plait_is_op(node, "Conv") && plait_attr_int(node, "group") == 1);
}

/* What may stand after a head, since it works at any width. */
static bool passes_any_width(const plait_node *node) {
    return plait_has_word("Softmax LogSoftmax Sigmoid Relu Tanh Identity Cast Dropout Flatten "
                          "Squeeze Unsqueeze Transpose GlobalAveragePool ReduceMean",
                          host->node_op(node)->name);
}

static head find_head(const plait_value *output) {
    plait_node *node = host->value_producer(output, NULL);
    while (node && passes_any_width(node))
        node = host->value_producer(host->node_input(node, 0), NULL);
    if (is_linear(node))
        return (head){node, host->node_input(node, 2) ? node : NULL, 2};
    for (int32_t side = 0; side < 2 && plait_is_op(node, "Add"); side++) {
        plait_node *product = plait_made_by(host->node_input(node, side), "MatMul");
        if (product && plait_input_type(node, 1 - side)->rank == 1)
            return (head){product, node, 1 - side};
    }
    return (head){0};
}

/* Uniform within 1 / sqrt(fan_in). It takes the old one's name, unless others use that too. */
static plait_status renew_input(plait_node *node, int32_t index, plait_tensor shape, int64_t fan_in,
                                const char *other_name, uint64_t seed) {
    const plait_value *old = host->node_input(node, index);
    bool keeps_name = !host->value_producer(old, NULL) && plait_only_user(old) == node;
    plait_value *value = plait_add_parameter(
        host->node_graph(node), keeps_name ? host->value_name(old) : other_name, &shape);
    if (!value)
        return PLAIT_FAILED;
    seed = plait_hash(other_name, strlen(other_name), seed);
    for (int64_t i = 0; i < plait_tensor_count(&shape); i++) {
        double unit = (double)(plait_hash(&i, sizeof i, seed) >> 11) * 0x1p-52 - 1;
        plait_store_double(shape.dtype, shape.data, i, unit / sqrt((double)fan_in));
    }
    return host->node_set_input(node, index, value);
}

plait_status plait_replace_head(plait_value *output, int64_t width, uint64_t seed) {
    head found = find_head(output);
    const plait_type *old = found.layer ? plait_input_type(found.layer, 1) : NULL;
    bool is_conv = plait_is_op(found.layer, "Conv");
    if (!old || !plait_type_is_fixed(old) || (old->rank != 2 && !is_conv))
        return PLAIT_FAIL(
            "a new head needs a linear layer to replace, and '%s' does not end in one",
            host->value_name(output));
    int32_t axis = is_conv || plait_attr_int(found.layer, "transB") ? 0 : 1;
    plait_tensor weight = plait_tensor_make(old->dtype, old->rank, old->dims, NULL);
    weight.dims[axis] = 1;
    int64_t fan_in = plait_tensor_count(&weight);
    weight.dims[axis] = width;
    PLAIT_TRY(renew_input(found.layer, 1, weight, fan_in, "new_head.weight", seed));
    if (!found.adds_bias)
        return PLAIT_OK;
    return renew_input(found.adds_bias, found.bias_index,
                       plait_tensor_make(old->dtype, 1, &width, NULL), fan_in, "new_head.bias",
                       seed);
}
