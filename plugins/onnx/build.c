/* Builds Plait's graph from ONNX's, with each operator upgraded to its newest version. */
#include <string.h>

#include "plugins/onnx/reader.h"
#include "sdk/base/graph.h"

/* One graph, and the values that its names stand for. */
typedef struct scope {
    reader *reader;
    plait_graph *graph;
    plait_map values;
    int32_t first_input; /* the values with a lower index are its initializers */
} scope;

static plait_status build_graph(scope *s, const graph_proto *graph, const scope *outer,
                                const node_proto *holder);

/* NULL for the empty name, which leaves an input out. */
static plait_value *value_named(const scope *s, const char *name) {
    return name[0] ? get_named(&s->values, name) : NULL;
}

/* `value` is NULL if making it failed. */
static plait_status remember(scope *s, const char *name, plait_value *value) {
    return value ? put_named(s->reader->arena, &s->values, name, value) : PLAIT_FAILED;
}

/* For a check: a value in the place of one that cannot be built. */
static plait_status stand_in(scope *s, const char *name, const plait_type *type) {
    s->reader->n_gaps++;
    return remember(s, name, host->graph_add_input(s->graph, name, type));
}

/* ---- Constants */

static plait_status add_constant(scope *s, const char *name, const tensor_proto *proto) {
    plait_tensor tensor;
    int32_t data_mode;
    plait_value *sparse;
    if (proto->is_sparse)
        return add_sparse_constant(s->reader, s->graph, name, proto, &sparse) == PLAIT_OK
                   ? remember(s, name, sparse)
                   : PLAIT_FAIL_IN("the sparse weight '%s'", name);
    if (read_tensor(s->reader, proto, &tensor, &data_mode) != PLAIT_OK)
        return PLAIT_FAIL_IN("the weight '%s'", name);
    return remember(s, name, host->graph_add_constant(s->graph, name, &tensor, data_mode));
}

bool is_constant_node(const node_proto *node) {
    return !node->domain[0] && strcmp(node->op, "Constant") == 0;
}

static plait_status add_constant_node(scope *s, const node_proto *node) {
    if (node->inputs.count != 0 || node->outputs.count != 1 || node->attrs.count != 1)
        return PLAIT_FAIL("a Constant node takes no input, one attribute and one output");
    const char *name = node->outputs.at[0];
    attr_proto *attr = node->attrs.at[0];
    plait_tensor tensor;
    if (attr->tensor)
        return add_constant(s, name, attr->tensor);
    if (attr->kind == PLAIT_ATTR_INT)
        tensor = plait_tensor_make(PLAIT_I64, 0, NULL, &attr->i);
    else if (attr->kind == PLAIT_ATTR_FLOAT)
        tensor = plait_tensor_make(PLAIT_F32, 0, NULL, &attr->f);
    else if (attr->kind == PLAIT_ATTR_INTS)
        tensor = plait_tensor_make(PLAIT_I64, 1, &(int64_t){attr->ints.count}, attr->ints.at);
    else if (attr->kind == PLAIT_ATTR_FLOATS)
        tensor = plait_tensor_make(PLAIT_F32, 1, &(int64_t){attr->floats.count}, attr->floats.at);
    else if (attr->kind == PLAIT_ATTR_STRING)
        tensor = plait_tensor_make(PLAIT_STRING, 0, NULL, &attr->s);
    else if (attr->kind == PLAIT_ATTR_STRINGS)
        tensor =
            plait_tensor_make(PLAIT_STRING, 1, &(int64_t){attr->strings.count}, attr->strings.at);
    else
        return PLAIT_FAIL("the Constant '%s': '%s' is not supported", name, attr->name);
    return remember(s, name, host->graph_add_constant(s->graph, name, &tensor, PLAIT_DATA_COPY));
}

/* ---- Inputs and outputs */

typedef plait_dim (*dim_reader)(plait_graph *graph, dim_proto dim);

static const char *symbol_name(dim_proto dim) {
    return dim.name[0] && strcmp(dim.name, "?") != 0 && dim.name[0] != '-' ? dim.name : NULL;
}

static plait_dim input_dim(plait_graph *graph, dim_proto dim) {
    return dim.size >= 0 ? dim.size : host->dim_symbol(graph, symbol_name(dim));
}

static plait_dim output_dim(plait_graph *graph, dim_proto dim) {
    return dim.size >= 0 || symbol_name(dim) ? input_dim(graph, dim) : PLAIT_DIM_UNKNOWN;
}

/* The inputs of a loop's body may change size on each turn, whatever the exporter saw. */
static plait_dim nested_dim(plait_graph *graph, dim_proto dim) {
    return PLAIT_DIM_UNKNOWN;
}

static plait_status read_type(scope *s, const value_proto *proto, dim_reader read_dim,
                              plait_type *type) {
    if (proto->dtype)
        PLAIT_TRY(check_dtype(proto->dtype));
    if (proto->dims.count > PLAIT_MAX_RANK)
        return PLAIT_FAIL("rank %d is past the limit of %d", proto->dims.count, PLAIT_MAX_RANK);
    *type = PLAIT_UNKNOWN_TYPE;
    type->kind = proto->kind;
    type->dtype = proto->dtype;
    type->storage = PLAIT_DENSE;
    type->rank = proto->has_shape ? proto->dims.count : -1;
    for (int32_t axis = 0; axis < type->rank; axis++)
        type->dims[axis] = read_dim(s->graph, proto->dims.at[axis]);
    return PLAIT_OK;
}

/* What a body declares of its inputs' shapes is often stale, so its operator works them out. Only a
 * Loop's counter and condition take their rank from the body. */
static value_proto trusted_part(const value_proto *input, const node_proto *holder, int32_t index) {
    value_proto trusted = *input;
    trusted.has_shape &= !holder || (strcmp(holder->op, "Loop") == 0 && index < 2);
    return trusted;
}

static plait_status add_input(scope *s, const value_proto *proto, bool is_nested) {
    const plait_value *known = value_named(s, proto->name);
    if (known)
        return host->value_index(known) < s->first_input
                   ? PLAIT_OK
                   : PLAIT_FAIL("two inputs are named '%s'", proto->name);
    plait_type type;
    if (read_type(s, proto, is_nested ? nested_dim : input_dim, &type) != PLAIT_OK)
        return PLAIT_FAIL_IN("the input '%s'", proto->name);
    if (!proto->is_sparse || is_nested || type.kind != PLAIT_TENSOR)
        return remember(s, proto->name, host->graph_add_input(s->graph, proto->name, &type));
    plait_value *sparse;
    return add_sparse_input(s->reader, s->graph, proto->name, &type, &sparse) == PLAIT_OK
               ? remember(s, proto->name, sparse)
               : PLAIT_FAIL_IN("the sparse input '%s'", proto->name);
}

static plait_status add_output(scope *s, const value_proto *proto, bool is_nested) {
    plait_type declared;
    if (read_type(s, proto, is_nested ? nested_dim : output_dim, &declared) != PLAIT_OK)
        return PLAIT_FAIL_IN("the output '%s'", proto->name);
    return host->graph_add_output(s->graph, proto->name, value_named(s, proto->name), &declared);
}

/* A constant is shared; any other value arrives as one more input. Each graph of a node gets them
 * all, even one whose name it uses for something of its own. */
static plait_status add_capture(scope *s, const char *name, const plait_value *outer) {
    bool is_hidden = value_named(s, name);
    plait_value *inner = plait_is_constant(outer)
                             ? host->graph_share_weight(s->graph, outer)
                             : host->graph_add_input(s->graph, name, host->value_type(outer));
    return is_hidden ? host->graph_status(s->graph) : remember(s, name, inner);
}

/* ---- Nodes */

static plait_status read_tensor_attr(scope *s, const tensor_proto *proto, plait_attr *attr) {
    int32_t data_mode;
    plait_tensor *tensor = PLAIT_NEW(s->reader->arena, plait_tensor, 1);
    attr->data = tensor;
    return tensor ? read_tensor(s->reader, proto, tensor, &data_mode) : PLAIT_FAILED;
}

static plait_status read_graph_attr(scope *s, const node_proto *node, const graph_proto *proto,
                                    plait_attr *attr) {
    scope nested = {.reader = s->reader, .graph = host->graph_create(s->graph)};
    attr->data = nested.graph;
    return nested.graph ? build_graph(&nested, proto, s, node) : PLAIT_FAILED;
}

static plait_status read_attr(scope *s, const node_proto *node, const attr_proto *proto,
                              plait_attr *attr) {
    *attr = (plait_attr){.size = sizeof *attr, .kind = proto->kind, .name = proto->name};
    if (proto->refers_to[0])
        return PLAIT_FAIL("it refers to a function's attribute, and is in no function");
    switch (proto->kind) {
    case PLAIT_ATTR_INT:
        attr->i = proto->i;
        return PLAIT_OK;
    case PLAIT_ATTR_FLOAT:
        attr->f = proto->f;
        return PLAIT_OK;
    case PLAIT_ATTR_STRING:
        attr->data = proto->s;
        return PLAIT_OK;
    case PLAIT_ATTR_INTS:
        attr->data = proto->ints.at;
        attr->count = proto->ints.count;
        return PLAIT_OK;
    case PLAIT_ATTR_FLOATS:
        attr->data = proto->floats.at;
        attr->count = proto->floats.count;
        return PLAIT_OK;
    case PLAIT_ATTR_STRINGS:
        attr->data = proto->strings.at;
        attr->count = proto->strings.count;
        return PLAIT_OK;
    case PLAIT_ATTR_TENSOR:
        return proto->tensor ? read_tensor_attr(s, proto->tensor, attr) : PLAIT_FAIL("it is empty");
    case PLAIT_ATTR_GRAPH:
        return proto->graph ? read_graph_attr(s, node, proto->graph, attr)
                            : PLAIT_FAIL("it is empty");
    default:
        return PLAIT_FAIL("its type is not supported");
    }
}

static plait_status fail_in_node(const node_proto *node) {
    return PLAIT_FAIL_IN("%s node '%s'", node->op, name_of(node));
}

static plait_status read_attrs(scope *s, const node_proto *node, plait_node_spec *spec) {
    if (node->attrs.count == 0)
        return PLAIT_OK;
    plait_attr *attrs = PLAIT_NEW(s->reader->arena, plait_attr, node->attrs.count + 1);
    if (!attrs)
        return PLAIT_FAILED;
    spec->attrs = attrs;
    for (int32_t i = 0; i < node->attrs.count; i++) {
        /* Any operator might have this hint about memory, until opset 6. */
        if (node->opset < 6 && strcmp(node->attrs.at[i]->name, "consumed_inputs") == 0)
            continue;
        if (read_attr(s, node, node->attrs.at[i], attrs++) != PLAIT_OK) {
            plait_prefix_error("attribute '%s'", node->attrs.at[i]->name);
            return fail_in_node(node);
        }
    }
    return PLAIT_OK;
}

/* Empty names at the end say no more than their absence, except in a list of any length. */
static int32_t count_that_matters(string_list names, int32_t least, int32_t most) {
    int32_t count = names.count;
    while (most != PLAIT_VARIADIC && count > least && !names.at[count - 1][0])
        count--;
    return count;
}

static plait_status read_inputs(scope *s, const node_proto *node, plait_node_spec *spec) {
    plait_value **inputs =
        PLAIT_NEW(s->reader->arena, plait_value *, spec->n_inputs + node->captures.count);
    if (!inputs)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < spec->n_inputs; i++)
        inputs[i] = value_named(s, node->inputs.at[i]);
    for (int32_t i = 0; i < node->captures.count; i++) {
        plait_value *captured = value_named(s, node->captures.at[i]);
        if (!plait_is_constant(captured))
            inputs[spec->n_inputs + spec->n_captures++] = captured;
    }
    spec->inputs = inputs;
    spec->n_inputs += spec->n_captures;
    return PLAIT_OK;
}

static plait_status create_upgraded(scope *s, const plait_op *op, const node_proto *node,
                                    const plait_node_spec *spec, plait_value **results) {
    plait_status status =
        op->upgrade ? op->upgrade(s->graph, spec, node->opset, results) : PLAIT_DECLINED;
    PLAIT_TRY(host->graph_status(s->graph));
    if (status != PLAIT_DECLINED)
        return status == PLAIT_FAILED ? fail_in_node(node) : PLAIT_OK;
    const plait_node *created = host->node_create(s->graph, spec);
    for (int32_t i = 0; created && i < spec->n_outputs; i++)
        results[i] = host->node_output(created, i);
    return created ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status stand_in_for_outputs(scope *s, const node_proto *node) {
    for (int32_t i = 0; i < node->outputs.count; i++)
        PLAIT_TRY(stand_in(s, node->outputs.at[i], NULL));
    return PLAIT_OK;
}

static plait_status add_node(scope *s, const node_proto *node) {
    const plait_op *op = host->find_op(s->graph, node->domain, node->op);
    plait_node_spec spec = {
        .size = sizeof spec,
        .domain = node->domain,
        .op = node->op,
        .name = name_of(node),
        .n_inputs = count_that_matters(node->inputs, op->min_inputs, op->max_inputs),
        .n_outputs = count_that_matters(node->outputs, op->min_outputs, op->max_outputs)};
    plait_value **results = PLAIT_NEW(s->reader->arena, plait_value *, spec.n_outputs + 1);
    if (!results)
        return PLAIT_FAILED;
    PLAIT_TRY(read_inputs(s, node, &spec));
    int64_t n_gaps = s->reader->n_gaps;
    PLAIT_TRY(read_attrs(s, node, &spec));
    if (s->reader->n_gaps > n_gaps) /* in one of its graphs, which then does not fit it */
        return stand_in_for_outputs(s, node);
    PLAIT_TRY(create_upgraded(s, op, node, &spec, results));
    for (int32_t i = 0; i < spec.n_outputs; i++) {
        const char *name = node->outputs.at[i];
        if (!name[0])
            continue;
        if (!results[i]) {
            plait_set_error("output %d is not supported", i);
            return fail_in_node(node);
        }
        if (!host->value_name(results[i])[0])
            PLAIT_TRY(host->value_set_name(results[i], name));
        PLAIT_TRY(remember(s, name, results[i]));
    }
    return PLAIT_OK;
}

/* ---- Graphs */

static plait_status add_nodes(scope *s, const graph_proto *graph);

static plait_status stand_in_for_weight(scope *s, const tensor_proto *proto) {
    int_list dims = proto->is_sparse ? proto->dense_dims : proto->dims;
    if (check_dtype(proto->dtype) != PLAIT_OK ||
        plait_check_sizes(proto->dtype, dims.count, dims.at) != PLAIT_OK)
        return stand_in(s, proto->name, NULL);
    plait_tensor tensor = plait_tensor_make(proto->dtype, dims.count, dims.at, NULL);
    plait_type type = plait_type_of(&tensor);
    return stand_in(s, proto->name, &type);
}

static plait_status add_initializers(scope *s, const graph_proto *graph) {
    for (int32_t i = 0; i < graph->initializers.count; i++) {
        tensor_proto *proto = graph->initializers.at[i];
        if (!proto->is_overridden && !proto->is_faulty &&
            add_constant(s, proto->name, proto) != PLAIT_OK)
            PLAIT_TRY(blame(s->reader, PLAIT_FAULT_WEIGHT, NULL, proto->name, &proto->is_faulty));
        if (proto->is_faulty)
            PLAIT_TRY(stand_in_for_weight(s, proto));
    }
    s->first_input = host->graph_value_limit(s->graph);
    return PLAIT_OK;
}

/* The branch that an If is already known to take, or NULL. The other one often does not fit its
 * inputs, as when the condition asks whether an axis can be squeezed, so it must not be built. */
static const graph_proto *taken_branch(const scope *s, const node_proto *node) {
    if (node->domain[0] || strcmp(node->op, "If") != 0 || node->inputs.count != 1)
        return NULL;
    const plait_value *condition = value_named(s, node->inputs.at[0]);
    const plait_type *type = condition ? host->value_type(condition) : NULL;
    if (!type || type->n_contents != 1 || !plait_dim_is_number(type->contents[0]))
        return NULL;
    for (int32_t i = 0; i < node->attrs.count; i++) {
        const graph_proto *graph = node->attrs.at[i]->graph;
        if (strcmp(node->attrs.at[i]->name, type->contents[0] ? "then_branch" : "else_branch") == 0)
            return graph && !graph->inputs.count && graph->outputs.count == node->outputs.count
                       ? graph
                       : NULL;
    }
    return NULL;
}

static plait_status add_branch(scope *s, const node_proto *holder, const graph_proto *branch) {
    scope inner = {.reader = s->reader, .graph = s->graph};
    for (int32_t i = 0; i < holder->captures.count; i++)
        PLAIT_TRY(remember(&inner, holder->captures.at[i], value_named(s, holder->captures.at[i])));
    PLAIT_TRY(add_initializers(&inner, branch));
    PLAIT_TRY(add_nodes(&inner, branch));
    for (int32_t i = 0; i < holder->outputs.count; i++)
        PLAIT_TRY(
            remember(s, holder->outputs.at[i], value_named(&inner, branch->outputs.at[i]->name)));
    return PLAIT_OK;
}

static plait_status add_or_blame(scope *s, node_proto *node) {
    if (is_constant_node(node) && add_constant_node(s, node) != PLAIT_OK)
        return blame(s->reader, PLAIT_FAULT_WEIGHT, NULL,
                     node->outputs.count ? node->outputs.at[0] : node->name, &node->is_faulty);
    if (is_constant_node(node))
        return PLAIT_OK;
    const graph_proto *branch = taken_branch(s, node);
    if ((branch ? add_branch(s, node, branch) : add_node(s, node)) != PLAIT_OK)
        return blame(s->reader, PLAIT_FAULT_NODE, node, name_of(node), &node->is_faulty);
    return PLAIT_OK;
}

static plait_status add_nodes(scope *s, const graph_proto *graph) {
    for (int32_t i = 0; i < graph->nodes.count; i++, s->reader->n_nodes_built++) {
        node_proto *node = graph->nodes.at[i];
        if (!node->is_faulty)
            PLAIT_TRY(add_or_blame(s, node));
        if (node->is_faulty)
            PLAIT_TRY(stand_in_for_outputs(s, node));
    }
    return PLAIT_OK;
}

static plait_status add_inputs(scope *s, const graph_proto *graph, const node_proto *holder) {
    for (int32_t i = 0; i < graph->inputs.count; i++) {
        value_proto *proto = graph->inputs.at[i], input = trusted_part(proto, holder, i);
        if (!proto->is_faulty && add_input(s, &input, holder != NULL) != PLAIT_OK)
            PLAIT_TRY(blame(s->reader, PLAIT_FAULT_TYPE, NULL, proto->name, &proto->is_faulty));
        if (proto->is_faulty)
            PLAIT_TRY(stand_in(s, proto->name, NULL));
    }
    return PLAIT_OK;
}

static plait_status add_outputs(scope *s, const graph_proto *graph, const node_proto *holder) {
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        value_proto *proto = graph->outputs.at[i];
        if (!proto->is_faulty && add_output(s, proto, holder != NULL) != PLAIT_OK)
            PLAIT_TRY(blame(s->reader, PLAIT_FAULT_TYPE, NULL, proto->name, &proto->is_faulty));
        s->reader->n_gaps += proto->is_faulty;
    }
    return PLAIT_OK;
}

/* A nested graph belongs to the node `holder` of the scope `outer`; else both are NULL. */
static plait_status build_graph(scope *s, const graph_proto *graph, const scope *outer,
                                const node_proto *holder) {
    PLAIT_TRY(add_initializers(s, graph));
    PLAIT_TRY(add_inputs(s, graph, holder));
    for (int32_t i = 0; holder && i < holder->captures.count; i++) {
        const char *name = holder->captures.at[i];
        PLAIT_TRY(add_capture(s, name, value_named(outer, name)));
    }
    PLAIT_TRY(add_nodes(s, graph));
    PLAIT_TRY(add_outputs(s, graph, holder));
    return host->graph_status(s->graph);
}

plait_status build_model(reader *r, const graph_proto *graph) {
    return build_graph(&(scope){.reader = r, .graph = r->model}, graph, NULL, NULL);
}
