/* Lowers row-sparse values to rows and values. Each one becomes a RowsToDense of its two arrays.
 * A reader that can do without the dense tensor then takes the arrays instead, and a RowsToDense
 * that is left is the dense copy that some other reader needs. */
#include "plugins/sparse/sparse.h"
#include "sdk/op/nested.h"

/* The inputs of the RowsToDense that makes a value, if one does. */
typedef struct {
    plait_value *rows, *values, *shape;
} lowered;

static lowered lowered_input(const plait_node *node, int32_t index) {
    const plait_node *dense = plait_made_by(host->node_input(node, index), "plait.RowsToDense");
    return dense ? (lowered){host->node_input(dense, ROWS), host->node_input(dense, VALUES),
                             host->node_input(dense, SHAPE)}
                 : (lowered){0};
}

static plait_status replace_with(plait_node *node, lowered result) {
    plait_value *dense = PLAIT_BUILD(plait_builder_at(node), "plait.RowsToDense", NULL, result.rows,
                                     result.values, result.shape);
    return plait_replace_node(node, &dense);
}

static bool is_float_on_cpu(const plait_type *type) {
    return type->dtype == PLAIT_F32 && type->rank >= 0 && type->device <= PLAIT_CPU;
}

static bool makes_rows(const plait_node *node) {
    const plait_type *output = plait_output_type(node, 0);
    return output && output->storage == PLAIT_ROW_SPARSE && is_float_on_cpu(output);
}

/* ---- Where such a value starts, and what it passes through */

static plait_status lower_gather_gradient(plait_node *node) {
    if (plait_input_type(node, 0)->rank < 0 || plait_input_type(node, 1)->rank < 0 ||
        !host->may_rewrite(node, "sum_rows"))
        return PLAIT_UNCHANGED;
    plait_value *inputs[] = {host->node_input(node, 0), host->node_input(node, 1),
                             host->node_input(node, SHAPE)};
    plait_node *sums =
        plait_build_node(plait_builder_at(node), "plait.SumRows", NULL, inputs, 3, 2);
    return sums ? replace_with(node, (lowered){host->node_output(sums, ROWS),
                                               host->node_output(sums, VALUES), inputs[SHAPE]})
                : PLAIT_FAILED;
}

/* The operator works on the values alone, and on the rest among them. */
static plait_status lower_pointwise(plait_node *node) {
    plait_builder b = plait_builder_at(node);
    int32_t count = host->node_input_count(node);
    lowered parts[] = {lowered_input(node, 0), lowered_input(node, 1)};
    lowered result = parts[!parts[0].rows];
    plait_value *operands[2] = {0};
    if (count > 2 || !result.rows)
        return PLAIT_UNCHANGED;
    for (int32_t i = 0; i < count; i++) {
        const plait_type *type = plait_input_type(node, i);
        if (!type || (parts[i].rows ? !plait_same_shape(type, plait_output_type(node, 0))
                                    : !plait_is_single(type)))
            return PLAIT_UNCHANGED;
        operands[i] = parts[i].rows ? parts[i].values : host->node_input(node, i);
    }
    if (!host->may_rewrite(node, "on_values"))
        return PLAIT_UNCHANGED;
    if (parts[1].rows && parts[1].rows != result.rows) {
        plait_value *both[] = {parts[0].rows, parts[0].values, parts[1].rows, parts[1].values};
        plait_node *aligned = plait_build_node(b, "plait.AlignRows", NULL, both, 4, 3);
        if (!aligned)
            return PLAIT_FAILED;
        result.rows = host->node_output(aligned, ROWS);
        operands[0] = host->node_output(aligned, 1);
        operands[1] = host->node_output(aligned, 2);
    }
    const plait_node *on_values = plait_build_like(b, node, operands, count);
    if (!on_values)
        return PLAIT_FAILED;
    result.values = host->node_output(on_values, 0);
    return replace_with(node, result);
}

/* ---- Where it ends */

/* Rows of zeros add nothing to these. */
static bool is_total(const plait_node *node) {
    bool sums = plait_is_op(node, "ReduceSum") || plait_is_op(node, "ReduceSumSquare") ||
                plait_is_op(node, "ReduceL1") || plait_is_op(node, "ReduceL2");
    return plait_is_op(node, "plait.SquaredNorm") ||
           (sums && !host->node_input(node, 1) && !plait_attr_int(node, "noop_with_empty_axes"));
}

enum { GRADIENT = 1, MOST_INPUTS = 16 };

/* An optimiser NAME may have a twin NAMEOnRows, which takes a gradient's values, and its rows last.
 */
static plait_text twin_name(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    plait_text name = {""};
    plait_text_add(&name, "%s%s%sOnRows", op->domain ? op->domain : "", op->domain ? "." : "",
                   op->name);
    return name;
}

static const plait_op *twin_on_rows(const plait_node *node) {
    plait_text domain, full = twin_name(node);
    const char *name = plait_split_op_name(full.text, &domain);
    const plait_op *twin = host->find_op(host->node_graph(node), domain.text, name);
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (!is_float_on_cpu(plait_output_type(node, i)))
            return NULL;
    return twin && twin->max_inputs <= MOST_INPUTS && twin->max_outputs <= MOST_INPUTS ? twin
                                                                                       : NULL;
}

static plait_status lower_step(plait_node *node, const plait_op *twin, lowered gradient) {
    plait_value *inputs[MOST_INPUTS], *results[MOST_INPUTS];
    int32_t n_outputs = host->node_output_count(node);
    if (!host->may_rewrite(node, "step_on_rows"))
        return PLAIT_UNCHANGED;
    for (int32_t i = 0; i < twin->max_inputs; i++)
        inputs[i] = i == GRADIENT               ? gradient.values
                    : i == twin->max_inputs - 1 ? gradient.rows
                                                : host->node_input(node, i);
    plait_node *step =
        plait_build_node(plait_builder_at(node), twin_name(node).text, host->node_attrs(node),
                         inputs, twin->max_inputs, n_outputs);
    for (int32_t i = 0; step && i < n_outputs; i++)
        results[i] = host->node_output(step, i);
    return step ? plait_replace_node(node, results) : PLAIT_FAILED;
}

static plait_status lower_total(plait_node *node, plait_value *values) {
    plait_node *dense = host->value_producer(host->node_input(node, 0), NULL);
    if (!host->may_rewrite(node, "total_of_values"))
        return PLAIT_UNCHANGED;
    PLAIT_TRY(host->node_set_input(node, 0, values));
    return plait_prune(dense);
}

/* ---- The walk */

/* A sum that only dense readers want is better made in the dense tensor, by an add request. */
static bool leads_to_sparse_reader(const plait_node *node, const bool *leads) {
    const plait_value *value = host->node_output(node, 0);
    for (int32_t use = 0, position; use < host->value_use_count(value); use++) {
        const plait_node *user = host->value_user(value, use, &position);
        if (leads[host->node_index(user)] || is_total(user) ||
            (position == GRADIENT && twin_on_rows(user)))
            return true;
    }
    return false;
}

static plait_status lower_node(plait_node *node, bool leads) {
    if (makes_rows(node) && plait_is_op(node, "plait.GatherGradient"))
        return lower_gather_gradient(node);
    if (leads && host->node_op(node)->expr)
        return lower_pointwise(node);
    lowered first = lowered_input(node, 0), gradient = lowered_input(node, GRADIENT);
    if (first.rows && is_total(node))
        return lower_total(node, first.values);
    if (first.rows && host->node_op(node)->flags & PLAIT_OP_SHAPE_ONLY)
        return read_shape_alone(node, first.shape);
    const plait_op *twin = gradient.rows ? twin_on_rows(node) : NULL;
    return twin ? lower_step(node, twin, gradient) : PLAIT_UNCHANGED;
}

plait_status lower_rows(plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    bool *leads = PLAIT_NEW(&arena, bool, host->graph_node_limit(graph));
    if (!leads)
        return PLAIT_FAILED;
    PLAIT_EACH_NODE_BACKWARDS (node, graph)
        leads[host->node_index(node)] = makes_rows(node) && leads_to_sparse_reader(node, leads);
    plait_status result = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, graph) {
        plait_status status = lower_node(node, leads[host->node_index(node)]);
        PLAIT_TRY(status);
        result = PLAIT_MIN(result, status);
    }
    return result;
}
