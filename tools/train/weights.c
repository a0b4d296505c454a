/* An activation is a value that carries the model's data. Each other value is followed to where it
 * meets one, and the part that it plays there is handed back to the constants it was made of. */
#include "tools/train/weights.h"

#include <string.h>

#include "sdk/op/nested.h"

plait_status plait_map_value(plait_arena *arena, plait_map *map, plait_value *value) {
    const char *name = host->value_name(value);
    void **slot = plait_map_slot(arena, map, name, strlen(name));
    if (slot)
        *slot = value;
    return slot ? PLAIT_OK : PLAIT_FAILED;
}

plait_value *plait_value_named(const plait_map *map, const char *name) {
    return plait_map_get(map, name, strlen(name));
}

enum {
    LAYER = 1,     /* an operand of a product, a convolution, a norm or a look-up */
    ADDED = 2,     /* element by element */
    SCALES = 4,    /* likewise */
    DATA = 8,      /* where a layer expects an activation */
    SCORES = 16,   /* added to those of an attention */
    STATISTIC = 32 /* of a batch norm */
};

typedef struct {
    bool is_activation, is_fed, is_listed; /* an integer input is fed, but is no activation */
    uint8_t parts;
} facts;

static facts *facts_of(facts *table, const plait_value *value) {
    return &table[host->value_index(value)];
}

static bool is_among(const plait_node *node, const char *ops) {
    return plait_has_word(ops, host->node_op(node)->name);
}

static bool may_be_float(const plait_value *value) {
    plait_dtype dtype = host->value_type(value)->dtype;
    return !dtype || plait_is_float(dtype);
}

/* ---- Following the uses */

static void mark_activations(facts *table, plait_node *node) {
    bool any_fed = false, any_activation = false;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (input && !(host->node_op(node)->flags & PLAIT_OP_SHAPE_ONLY)) {
            any_fed |= facts_of(table, input)->is_fed;
            any_activation |= facts_of(table, input)->is_activation;
        }
    }
    any_activation |= any_fed && is_among(node, "Gather GatherND OneHot Conv Gemm");
    for (int32_t i = 0; i < host->node_output_count(node); i++) {
        const plait_value *output = host->node_output(node, i);
        facts_of(table, output)->is_fed = any_fed;
        facts_of(table, output)->is_activation = any_activation && may_be_float(output);
    }
}

/* As exporters do, with ones and zeros for the operands. The weights come after. */
static bool spells_group_norm(const plait_node *node) {
    return plait_is_op(node, "InstanceNormalization") &&
           plait_made_by(host->node_input(node, 0), "Reshape") &&
           plait_is_op(plait_only_user(host->node_output(node, 0)), "Reshape");
}

/* Bounds, offsets, divisors, angles and fillings are not learned. */
static bool takes_no_weight(const plait_node *node, int32_t index) {
    if (index < 32 && host->node_op(node)->size_inputs >> index & 1)
        return true;
    if (is_among(node,
                 "Sin Cos Sqrt Reciprocal Pow Min Max Range Where ScatterND ScatterElements") ||
        spells_group_norm(node))
        return true;
    if (is_among(node, "Attention"))
        return index >= 3;
    return index > 0 &&
           is_among(node, "Sub Div Clip Pad Resize GridSample RoiAlign RotaryEmbedding CastLike");
}

/* In a node that works element by element; else 0. */
static uint8_t pointwise_part(const plait_node *node) {
    return is_among(node, "Add Sub Sum") ? ADDED : is_among(node, "Mul Div") ? SCALES : 0;
}

static bool is_product(const plait_node *node) {
    return is_among(node, "Conv ConvTranspose Gemm MatMul");
}

static bool expects_activation(facts *table, const plait_node *node, int32_t index) {
    enum { FIRST_STATE = 5, FIRST_CELL };
    if (is_among(node, "RNN GRU LSTM"))
        return index == FIRST_STATE || index == FIRST_CELL;
    return index == 0 && is_product(node) &&
           !facts_of(table, host->node_input(node, 1))->is_activation;
}

static uint8_t part_in(facts *table, const plait_node *node, int32_t index) {
    const plait_value *result = host->node_output(node, 0);
    if (pointwise_part(node) == ADDED &&
        host->value_type(host->node_input(node, index))->rank > 2 &&
        plait_is_op(plait_only_user(result), "Softmax"))
        return ADDED | SCORES;
    if (pointwise_part(node))
        return pointwise_part(node);
    return expects_activation(table, node, index) ? DATA : LAYER;
}

static int64_t element_count(const plait_value *value) {
    const plait_type *type = host->value_type(value);
    int64_t count = 1;
    for (int32_t axis = 0; axis < type->rank && plait_type_is_fixed(type); axis++)
        count *= type->dims[axis];
    return plait_type_is_fixed(type) ? count : -1;
}

/* The weights tell, since the types after a new head are stale. */
static bool has_one_output(const plait_node *product) {
    const plait_type *weights = plait_input_type(product, 1);
    if (weights->rank < 2)
        return weights->rank == 1;
    if (plait_attr_int(product, "group") > 1)
        return false;
    bool leads = plait_is_op(product, "Conv") || plait_attr_int(product, "transB");
    return weights->dims[leads ? 0 : plait_is_op(product, "MatMul") ? weights->rank - 1 : 1] == 1;
}

/* A lone number is a weight only as a layer's, which the bias of a product with one output is. */
static bool is_lone_bias(const plait_node *node, int32_t index) {
    if (!plait_is_op(node, "Add"))
        return false;
    const plait_node *source = host->value_producer(host->node_input(node, 1 - index), NULL);
    while (source && is_among(source, "Reshape Flatten Squeeze Unsqueeze Transpose"))
        source = host->value_producer(host->node_input(source, 0), NULL);
    return source && is_product(source) && !host->node_input(source, 2) && has_one_output(source);
}

static void hand_parts_back(facts *table, plait_node *node) {
    bool meets_activation = false;
    uint8_t later = 0;
    for (int32_t i = 0; i < host->node_output_count(node); i++) {
        const plait_value *output = host->node_output(node, i);
        const facts *known = facts_of(table, output);
        meets_activation |= known->is_activation;
        if (may_be_float(output))
            later |= known->parts | (host->value_is_output(output) ? LAYER : 0);
    }
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (!input || takes_no_weight(node, i))
            continue;
        uint8_t *parts = &facts_of(table, input)->parts;
        if (plait_is_op(node, "BatchNormalization") && i >= 3)
            *parts |= STATISTIC;
        else if (element_count(input) == 1 && pointwise_part(node))
            *parts |= is_lone_bias(node, i) ? LAYER : 0;
        else if (meets_activation)
            *parts |= part_in(table, node, i);
        else if (later && is_product(node))
            *parts |= later & LAYER ? LAYER : part_in(table, node, i);
        else if (later)
            *parts |= later | pointwise_part(node);
    }
}

/* ---- Looking at the numbers */

static double element(const plait_tensor *tensor, int64_t index) {
    return plait_load_double(tensor->dtype, tensor->data, index);
}

static bool all_alike(const plait_tensor *tensor) {
    for (int64_t i = plait_tensor_count(tensor) - 1; i > 0; i--)
        if (element(tensor, i) != element(tensor, 0))
            return false;
    return true;
}

bool plait_is_uniform(const plait_value *value) {
    const plait_tensor *tensor = host->value_constant(value);
    return tensor && all_alike(tensor);
}

/* Zeros and numbers that rule a score out; or, among any others, one that no bias could reach. */
static bool is_additive_mask(const plait_tensor *tensor) {
    const double ruling_out = -100, unreachable = -1e4;
    bool has_others = false;
    double least = 0;
    for (int64_t i = 0; i < plait_tensor_count(tensor); i++) {
        has_others |= element(tensor, i) > ruling_out && element(tensor, i) != 0;
        least = PLAIT_MIN(least, element(tensor, i));
    }
    return least <= (has_others ? unreachable : ruling_out);
}

/* A mask of zeros and ones starts with such a row, and so does a table of sines or cosines. A table
 * that is added may be learned and start with zeros, for padding. */
static bool starts_with_bits(const plait_tensor *tensor, uint8_t parts) {
    bool has_one = false;
    for (int64_t i = 0; i < tensor->dims[tensor->rank - 1]; i++) {
        if (element(tensor, i) != 0 && element(tensor, i) != 1)
            return false;
        has_one |= element(tensor, i) == 1;
    }
    bool is_vector = plait_tensor_count(tensor) == tensor->dims[tensor->rank - 1];
    bool is_column = tensor->dims[tensor->rank - 1] == 1;
    return !is_column && !all_alike(tensor) && (parts & SCALES || (has_one && !is_vector));
}

static bool is_table(const plait_value *value, uint8_t parts) {
    const plait_tensor *tensor = parts == LAYER ? NULL : host->value_constant(value);
    if (!tensor)
        return false;
    /* A recurrence's first state, or a mask that rules nothing out. */
    bool is_blank = parts & (DATA | SCORES) && all_alike(tensor) && element(tensor, 0) == 0;
    return is_blank || (parts & ADDED && is_additive_mask(tensor)) ||
           (parts & (ADDED | SCALES) && starts_with_bits(tensor, parts));
}

static plait_leaf_kind kind_of(const plait_value *constant, uint8_t parts) {
    if (parts & STATISTIC)
        return PLAIT_LEAF_STATISTIC;
    if (host->value_type(constant)->rank == 0 || !element_count(constant))
        return PLAIT_LEAF_SCALAR;
    return parts && !is_table(constant, parts) ? PLAIT_LEAF_WEIGHT : PLAIT_LEAF_TABLE;
}

/* ---- Listing */

static plait_status list_constants(plait_arena *arena, facts *table, const plait_node *node,
                                   plait_leaves *leaves) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        plait_value *value = host->node_input(node, i);
        if (!value || host->value_role(value) < PLAIT_CONSTANT || !may_be_float(value) ||
            !*host->value_name(value) || facts_of(table, value)->is_listed)
            continue;
        facts_of(table, value)->is_listed = true;
        plait_leaf leaf = {value, kind_of(value, facts_of(table, value)->parts)};
        PLAIT_TRY(PLAIT_PUSH(arena, *leaves, leaf));
    }
    return PLAIT_OK;
}

/* A reader adds a file's initializers before its inputs, and the numbers that stand among its nodes
 * after them. Those are no weights, unless the file keeps all of its weights so. */
static void demote_literals(plait_graph *graph, plait_leaves *leaves) {
    int32_t first_input =
        host->graph_input_count(graph) ? host->value_index(host->graph_input(graph, 0)) : 0;
    bool has_initializers = false;
    for (int32_t i = 0; i < leaves->count; i++)
        has_initializers |= leaves->at[i].kind == PLAIT_LEAF_WEIGHT &&
                            host->value_index(leaves->at[i].value) < first_input;
    for (int32_t i = 0; has_initializers && i < leaves->count; i++)
        if (leaves->at[i].kind == PLAIT_LEAF_WEIGHT &&
            host->value_role(leaves->at[i].value) == PLAIT_CONSTANT &&
            host->value_index(leaves->at[i].value) > first_input)
            leaves->at[i].kind = PLAIT_LEAF_TABLE;
}

static plait_status list_leaves(plait_arena *arena, plait_graph *graph, plait_leaves *leaves) {
    facts *table = PLAIT_NEW(arena, facts, host->graph_value_limit(graph));
    if (!table)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < host->graph_input_count(graph); i++) {
        plait_value *input = host->graph_input(graph, i);
        *facts_of(table, input) = (facts){.is_fed = true, .is_activation = may_be_float(input)};
        if (may_be_float(input))
            PLAIT_TRY(PLAIT_PUSH(arena, *leaves, (plait_leaf){input, PLAIT_LEAF_INPUT}));
    }
    PLAIT_EACH_NODE (node, graph)
        mark_activations(table, node);
    PLAIT_EACH_NODE_BACKWARDS (node, graph)
        hand_parts_back(table, node);
    PLAIT_EACH_NODE (node, graph)
        PLAIT_TRY(list_constants(arena, table, node, leaves));
    return PLAIT_OK;
}

/* The weights that nested graphs read, as values of the model's own graph. */
static plait_status list_nested(plait_arena *arena, plait_graph *root, plait_graph *graph,
                                plait_map *listed, plait_leaves *leaves) {
    plait_leaves inner = {0};
    if (graph != root)
        PLAIT_TRY(list_leaves(arena, graph, &inner));
    for (int32_t i = 0; i < inner.count; i++) {
        plait_leaf leaf = inner.at[i];
        if (leaf.kind == PLAIT_LEAF_INPUT ||
            plait_value_named(listed, host->value_name(leaf.value)))
            continue;
        if (!(leaf.value = host->graph_share_weight(root, leaf.value)))
            return PLAIT_FAILED;
        PLAIT_TRY(plait_map_value(arena, listed, leaf.value));
        PLAIT_TRY(PLAIT_PUSH(arena, *leaves, leaf));
    }
    PLAIT_EACH_NODE (node, graph)
        PLAIT_EACH_GRAPH (nested, node)
            PLAIT_TRY(list_nested(arena, root, nested, listed, leaves));
    return PLAIT_OK;
}

plait_status plait_find_leaves(plait_arena *arena, plait_graph *graph, plait_leaves *leaves) {
    PLAIT_TRY(list_leaves(arena, graph, leaves));
    demote_literals(graph, leaves);
    plait_map listed = {0};
    for (int32_t i = 0; i < leaves->count; i++)
        PLAIT_TRY(plait_map_value(arena, &listed, leaves->at[i].value));
    return list_nested(arena, graph, graph, &listed, leaves);
}
