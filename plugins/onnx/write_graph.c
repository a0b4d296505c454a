/* Writes a graph as a new model. Values keep their names where they can, but ONNX wants each name
 * once in a whole model, and lets a nested graph read what is outside it by name. */
#include <string.h>

#include "plugins/onnx/exporter.h"
#include "sdk/base/list.h"

static plait_status put_nodes(scope *s);

static plait_status open_scope(scope *s, exporter *all, plait_graph *graph, message *out) {
    *s = (scope){all, graph, out,
                 PLAIT_NEW(out->arena, const char *, host->graph_value_limit(graph))};
    return s->names ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Names */

const char *take_name(exporter *all, plait_map *taken, const char *wish) {
    plait_arena *arena = all->writer->arena;
    while (wish && (!*wish || get_named(taken, wish))) {
        plait_text numbered = {""};
        plait_text_add(&numbered, "%.200s_%d", wish, all->names_made++);
        wish = plait_arena_string(arena, numbered.text);
    }
    return wish && put_named(arena, taken, wish, all) == PLAIT_OK ? wish : NULL;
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

const char *use(scope *s, const plait_value *value) {
    if (!value || *name_slot(s, value))
        return value ? *name_slot(s, value) : "";
    const char *name = name_value(s, value);
    return name && put_weight(s, value, name) == PLAIT_OK ? name : NULL;
}

static message tensor_type(const scope *s, const plait_type *type) {
    const plait_write_call *call = s->all->writer->call;
    message proto = {s->out->arena}, tensor = proto, shape = proto;
    for (int32_t axis = 0; axis < type->rank; axis++) {
        message dim = {s->out->arena};
        const char *name = call->dim_name(call->user, type->dims[axis]);
        if (plait_dim_is_number(type->dims[axis]))
            put_int(&dim, DIM_VALUE, type->dims[axis]);
        else if (name)
            put_string(&dim, DIM_PARAM, name);
        put_message(&shape, SHAPE_DIM, &dim);
    }
    put_int(&tensor, TENSOR_TYPE_ELEM_TYPE, type->dtype);
    if (type->rank >= 0)
        put_message(&tensor, TENSOR_TYPE_SHAPE, &shape);
    put_message(&proto, TYPE_TENSOR, &tensor);
    return proto;
}

static message container_type(uint32_t kind, message item) {
    message proto = {item.arena}, container = proto;
    put_message(&container, CONTAINER_ELEM_TYPE, &item);
    put_message(&proto, kind, &container);
    return proto;
}

message type_proto(const scope *s, const plait_type *type) {
    if (type->kind == PLAIT_TENSOR)
        return tensor_type(s, type);
    plait_type item = plait_item_type(type);
    return container_type(plait_is_optional(type) ? TYPE_OPTIONAL : TYPE_SEQUENCE,
                          type_proto(s, &item));
}

static plait_status declare(scope *s, uint32_t role, const char *name, const plait_value *value) {
    const plait_type *type = host->value_type(value);
    if (type->kind == PLAIT_OPAQUE)
        return PLAIT_FAIL("'%s' is of a type that Plait does not know", name);
    message proto = {s->out->arena}, said = type_proto(s, type);
    put_string(&proto, VALUE_NAME, name);
    if (type->kind == PLAIT_TENSOR ? type->dtype : type->item_dtype)
        put_message(&proto, VALUE_TYPE, &said);
    put_message(s->out, role, &proto);
    return PLAIT_OK;
}

/* ---- Graphs */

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

plait_status put_graph(exporter *all, message *out, plait_graph *graph, scope *outer,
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
