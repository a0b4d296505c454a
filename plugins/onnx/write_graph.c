/* Writes a graph as a new model. Values keep their names where they can, but ONNX wants each name
 * once in a whole model, and lets a nested graph read what is outside it by name. */
#include <string.h>

#include "plugins/onnx/opset.h"
#include "plugins/onnx/writer.h"

typedef struct {
    writer *writer;
    plait_map value_names, node_names; /* those that are taken */
    int32_t names_made;
    int32_t opset;
} exporter;

/* One of Plait's graphs. A group's body writes to the GraphProto of the graph around it. */
typedef struct {
    exporter *all;
    plait_graph *graph;
    message *out;
    const char **names; /* by value_index; NULL until a value has one */
} scope;

static plait_status put_nodes(scope *s);

static plait_status open_scope(scope *s, exporter *all, plait_graph *graph, message *out) {
    *s = (scope){all, graph, out,
                 PLAIT_NEW(out->arena, const char *, host->graph_value_limit(graph))};
    return s->names ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Names */

/* The wish if it is free, or else that with a number. NULL on failure. */
static const char *take_name(exporter *all, plait_map *taken, const char *wish) {
    plait_arena *arena = all->writer->arena;
    while (wish && (!*wish || plait_map_get(taken, wish, strlen(wish)))) {
        plait_text numbered = {""};
        plait_text_add(&numbered, "%.200s_%d", wish, all->names_made++);
        wish = plait_arena_string(arena, numbered.text);
    }
    void **slot = wish ? plait_map_slot(arena, taken, wish, strlen(wish)) : NULL;
    if (slot)
        *slot = all;
    return slot ? wish : NULL;
}

static const char **name_slot(const scope *s, const plait_value *value) {
    return &s->names[host->value_index(value)];
}

static const char *name_value(scope *s, const plait_value *value) {
    const char **name = name_slot(s, value);
    if (!*name)
        *name = take_name(s->all, &s->all->value_names, host->value_name(value));
    return *name;
}

/* ---- Weights and types */

static plait_status copy_weight(void *arg, const plait_tensor *weight, void *packed) {
    if (plait_tensor_count(weight) > 0)
        memcpy(packed, weight->data, plait_tensor_bytes(weight));
    return PLAIT_OK;
}

/* Only the store shows a parameter's numbers. */
static plait_status put_weight(scope *s, const plait_value *value, const char *name) {
    const plait_type *type = host->value_type(value);
    plait_tensor now = plait_tensor_make(type->dtype, type->rank, type->dims, NULL);
    const plait_tensor *tensor = &now;
    if (plait_is_constant(value))
        tensor = host->value_constant(value);
    else if (!(now.data = (void *)host->value_pack(value, "onnx.raw", plait_tensor_bytes(&now),
                                                   copy_weight, NULL)))
        return PLAIT_FAILED;
    if (!tensor)
        return PLAIT_FAILED;
    put_initializer(s->all->writer, s->out, name, tensor);
    return PLAIT_OK;
}

/* The name to read a value by. A weight is written when it is first read. NULL on failure. */
static const char *use(scope *s, const plait_value *value) {
    if (!value || *name_slot(s, value))
        return value ? *name_slot(s, value) : "";
    const char *name = name_value(s, value);
    return name && put_weight(s, value, name) == PLAIT_OK ? name : NULL;
}

static void put_shape(const scope *s, message *tensor_type, const plait_type *type) {
    const plait_write_call *call = s->all->writer->call;
    message shape = {s->out->arena};
    for (int32_t axis = 0; axis < type->rank; axis++) {
        message dim = {s->out->arena};
        const char *name = call->dim_name(call->user, type->dims[axis]);
        if (plait_dim_is_number(type->dims[axis]))
            put_int(&dim, DIM_VALUE, type->dims[axis]);
        else if (name)
            put_string(&dim, DIM_PARAM, name);
        put_message(&shape, SHAPE_DIM, &dim);
    }
    put_message(tensor_type, TENSOR_TYPE_SHAPE, &shape);
}

static plait_status declare(scope *s, uint32_t role, const char *name, const plait_value *value) {
    const plait_type *type = host->value_type(value);
    if (type->kind != PLAIT_TENSOR)
        return PLAIT_FAIL("'%s' is not a tensor", name);
    message proto = {s->out->arena}, any_type = proto, tensor_type = proto;
    put_int(&tensor_type, TENSOR_TYPE_ELEM_TYPE, type->dtype);
    if (type->rank >= 0)
        put_shape(s, &tensor_type, type);
    put_message(&any_type, TYPE_TENSOR, &tensor_type);
    put_string(&proto, VALUE_NAME, name);
    if (type->dtype)
        put_message(&proto, VALUE_TYPE, &any_type);
    put_message(s->out, role, &proto);
    return PLAIT_OK;
}

/* ---- Graphs */

/* `holder` is the node of the scope `outer` that the graph belongs to, or NULL. */
static plait_status put_inputs(scope *s, scope *outer, const plait_node *holder) {
    int32_t count = host->graph_input_count(s->graph);
    int32_t own = count - (holder ? host->node_capture_count(holder) : 0);
    for (int32_t i = 0; i < count; i++) {
        const plait_value *input = host->graph_input(s->graph, i);
        if (i >= own)
            *name_slot(s, input) =
                use(outer, host->node_input(holder, host->node_input_count(holder) - count + i));
        if (i >= own ? !*name_slot(s, input) : !name_value(s, input))
            return PLAIT_FAILED;
        if (i < own)
            PLAIT_TRY(declare(s, GRAPH_INPUT, *name_slot(s, input), input));
    }
    return PLAIT_OK;
}

/* Has a computed value that is still without a name go by the one that its output has. */
static void offer_name(scope *s, int32_t output, const char *name) {
    const plait_value *value = host->graph_output(s->graph, output);
    if (host->value_role(value) == PLAIT_COMPUTED && !*name_slot(s, value))
        *name_slot(s, value) = name;
}

static plait_status put_outputs(scope *s, const char *const *names) {
    for (int32_t i = 0; i < host->graph_output_count(s->graph); i++) {
        const char *source = use(s, host->graph_output(s->graph, i));
        if (!source)
            return PLAIT_FAILED;
        if (source == names[i])
            continue;
        message node = {s->out->arena};
        put_string(&node, NODE_INPUT, source);
        put_string(&node, NODE_OUTPUT, names[i]);
        put_string(&node, NODE_OP_TYPE, "Identity");
        put_message(s->out, GRAPH_NODE, &node);
    }
    return PLAIT_OK;
}

/* An output of the model may be one of its inputs, or an earlier output, under the same name. */
static const char *name_output(scope *s, int32_t index, bool is_nested) {
    const char *wish = host->graph_output_name(s->graph, index);
    const char *given = *name_slot(s, host->graph_output(s->graph, index));
    if (!is_nested && given && strcmp(given, wish) == 0)
        return given;
    return take_name(s->all, &s->all->value_names, wish);
}

static plait_status put_graph(exporter *all, message *out, plait_graph *graph, scope *outer,
                              const plait_node *holder) {
    scope s;
    int32_t n_outputs = host->graph_output_count(graph);
    PLAIT_TRY(open_scope(&s, all, graph, out));
    const char **outputs = PLAIT_NEW(out->arena, const char *, n_outputs);
    if (!outputs)
        return PLAIT_FAILED;
    put_string(out, GRAPH_NAME, holder ? "body" : "main");
    PLAIT_TRY(put_inputs(&s, outer, holder));
    for (int32_t i = 0; i < n_outputs; i++) {
        if (!(outputs[i] = name_output(&s, i, holder != NULL)))
            return PLAIT_FAILED;
        offer_name(&s, i, outputs[i]);
        PLAIT_TRY(declare(&s, GRAPH_OUTPUT, outputs[i], host->graph_output(graph, i)));
    }
    PLAIT_TRY(put_nodes(&s));
    return put_outputs(&s, outputs);
}

static plait_status put_group(scope *s, const plait_node *group, const char *const *outputs) {
    scope body;
    PLAIT_TRY(open_scope(&body, s->all, host->node_body(group), s->out));
    PLAIT_TRY(put_inputs(&body, s, group));
    for (int32_t i = 0; i < host->node_output_count(group); i++)
        offer_name(&body, i, outputs[i]);
    PLAIT_TRY(put_nodes(&body));
    return put_outputs(&body, outputs);
}

/* ---- Nodes */

static void put_list(message *proto, const plait_attr *attr) {
    for (int64_t i = 0; i < attr->count; i++)
        if (attr->kind == PLAIT_ATTR_INTS)
            put_int(proto, ATTRIBUTE_INTS, ((const int64_t *)attr->data)[i]);
        else if (attr->kind == PLAIT_ATTR_FLOATS)
            put_float(proto, ATTRIBUTE_FLOATS, ((const float *)attr->data)[i]);
        else
            put_string(proto, ATTRIBUTE_STRINGS, ((const char *const *)attr->data)[i]);
}

static plait_status put_attr(scope *s, message *out, const plait_node *node,
                             const plait_attr *attr) {
    static const int32_t types[] = {
        [PLAIT_ATTR_INT] = HOLDS_INT,       [PLAIT_ATTR_FLOAT] = HOLDS_FLOAT,
        [PLAIT_ATTR_STRING] = HOLDS_STRING, [PLAIT_ATTR_INTS] = HOLDS_INTS,
        [PLAIT_ATTR_FLOATS] = HOLDS_FLOATS, [PLAIT_ATTR_STRINGS] = HOLDS_STRINGS,
        [PLAIT_ATTR_TENSOR] = HOLDS_TENSOR, [PLAIT_ATTR_GRAPH] = HOLDS_GRAPH};
    message proto = {out->arena}, inner = proto;
    put_string(&proto, ATTRIBUTE_NAME, attr->name);
    if (attr->kind == PLAIT_ATTR_INT) {
        put_int(&proto, ATTRIBUTE_I, attr->i);
    } else if (attr->kind == PLAIT_ATTR_FLOAT) {
        put_float(&proto, ATTRIBUTE_F, (float)attr->f);
    } else if (attr->kind == PLAIT_ATTR_STRING) {
        const char *string = standard_attr_string(node, attr);
        if (!string)
            return PLAIT_FAILED;
        put_string(&proto, ATTRIBUTE_S, string);
    } else if (attr->kind == PLAIT_ATTR_TENSOR) {
        put_tensor(s->all->writer, &inner, attr->data);
        put_message(&proto, ATTRIBUTE_T, &inner);
    } else if (attr->kind == PLAIT_ATTR_GRAPH) {
        PLAIT_TRY(put_graph(s->all, &inner, (plait_graph *)attr->data, s, node));
        put_message(&proto, ATTRIBUTE_G, &inner);
    } else {
        put_list(&proto, attr);
    }
    put_int(&proto, ATTRIBUTE_TYPE, types[attr->kind]);
    put_message(out, NODE_ATTRIBUTE, &proto);
    return PLAIT_OK;
}

static plait_status put_attrs(scope *s, message *out, const plait_node *node) {
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node))
        if (!attr_is_default(node, attr))
            PLAIT_TRY(put_attr(s, out, node, attr));
    if (plait_is_op(node, "Split") && !host->node_input(node, 1) &&
        !plait_attr_of(node, "num_outputs"))
        return put_attr(s, out, node,
                        &(plait_attr)PLAIT_INT("num_outputs", host->node_output_count(node)));
    return PLAIT_OK;
}

/* The name of a new constant, or NULL on failure. */
static const char *put_one(scope *s, plait_dtype dtype) {
    void *one = PLAIT_NEW(s->out->arena, double, 1);
    const char *name = one ? take_name(s->all, &s->all->value_names, "one") : NULL;
    if (!name)
        return NULL;
    plait_store_double(dtype, one, 0, 1);
    plait_tensor tensor = plait_tensor_make(dtype, 0, NULL, one);
    put_initializer(s->all->writer, s->out, name, &tensor);
    return name;
}

static plait_status put_formula(scope *s, const plait_node *node, const formula_node *formula,
                                const char *output) {
    plait_dtype dtype = plait_output_type(node, 0)->dtype;
    const char *results[MOST_FORMULA_NODES] = {0};
    if (!dtype)
        return PLAIT_FAIL("its dtype is not known");
    for (int32_t i = 0; formula[i].op; i++) {
        message proto = {s->out->arena};
        for (const char *letter = formula[i].operands; *letter; letter++) {
            const char *input = *letter == '1'   ? put_one(s, dtype)
                                : *letter >= 'x' ? use(s, host->node_input(node, *letter - 'x'))
                                                 : results[*letter - 'a'];
            if (!input)
                return PLAIT_FAILED;
            put_string(&proto, NODE_INPUT, input);
        }
        if (!(results[i] =
                  formula[i + 1].op ? take_name(s->all, &s->all->value_names, output) : output))
            return PLAIT_FAILED;
        put_string(&proto, NODE_OUTPUT, results[i]);
        put_string(&proto, NODE_OP_TYPE, formula[i].op);
        if (i == 0)
            PLAIT_TRY(put_attrs(s, &proto, node));
        put_message(s->out, GRAPH_NODE, &proto);
    }
    return PLAIT_OK;
}

static plait_status put_operator(scope *s, const plait_node *node, const char *const *outputs) {
    const plait_op *op = host->node_op(node);
    if (op->domain)
        return PLAIT_FAIL("%s.%s is not a standard operator", op->domain, op->name);
    s->all->opset = PLAIT_MAX(s->all->opset, opset_of(node));
    const formula_node *formula = formula_for(node);
    if (formula)
        return put_formula(s, node, formula, outputs[0]);
    message proto = {s->out->arena};
    for (int32_t i = 0; i < host->node_input_count(node) - host->node_capture_count(node); i++) {
        const char *input = use(s, host->node_input(node, i));
        if (!input)
            return PLAIT_FAILED;
        put_string(&proto, NODE_INPUT, input);
    }
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        put_string(&proto, NODE_OUTPUT, outputs[i]);
    const char *name = take_name(s->all, &s->all->node_names, host->node_name(node));
    if (!name)
        return PLAIT_FAILED;
    put_string(&proto, NODE_NAME, name);
    put_string(&proto, NODE_OP_TYPE, standard_op_name(node));
    PLAIT_TRY(put_attrs(s, &proto, node));
    put_message(s->out, GRAPH_NODE, &proto);
    return PLAIT_OK;
}

static plait_status put_nodes(scope *s) {
    PLAIT_EACH_NODE (node, s->graph) {
        const char **outputs =
            PLAIT_NEW(s->out->arena, const char *, host->node_output_count(node));
        for (int32_t i = 0; outputs && i < host->node_output_count(node); i++)
            if (!(outputs[i] = name_value(s, host->node_output(node, i))))
                return PLAIT_FAILED;
        if (!outputs)
            return PLAIT_FAILED;
        if (host->node_body(node))
            PLAIT_TRY(put_group(s, node, outputs));
        else if (put_operator(s, node, outputs) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s node '%s'", host->node_op(node)->name, host->node_name(node));
    }
    return PLAIT_OK;
}

static plait_status encode_graph(writer *w, const void *arg, message *model) {
    exporter all = {.writer = w, .opset = OLDEST_WRITTEN_OPSET};
    message graph = {w->arena}, opset = graph;
    PLAIT_TRY(put_graph(&all, &graph, w->call->graph, NULL, NULL));
    put_string(&opset, OPSET_DOMAIN, "");
    put_int(&opset, OPSET_VERSION, all.opset);
    put_int(model, MODEL_IR_VERSION, ir_version_of(all.opset));
    put_string(model, MODEL_PRODUCER_NAME, "plait");
    put_message(model, MODEL_GRAPH, &graph);
    put_message(model, MODEL_OPSET_IMPORT, &opset);
    return PLAIT_OK;
}

plait_status write_graph(const plait_write_call *call) {
    return write_model(call, encode_graph, NULL);
}
