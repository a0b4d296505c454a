/* Writes one node, with its attributes. */
#include "plugins/onnx/exporter.h"
#include "sdk/base/list.h"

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

/* The one attribute that is a type, which says no more than the node's output does. */
static void put_item_type(const scope *s, message *out, const plait_node *optional) {
    plait_type item = plait_item_type(plait_output_type(optional, 0));
    message proto = {out->arena}, type = type_proto(s, &item);
    put_string(&proto, ATTRIBUTE_NAME, "type");
    put_message(&proto, ATTRIBUTE_TP, &type);
    put_int(&proto, ATTRIBUTE_TYPE, HOLDS_TYPE);
    put_message(out, NODE_ATTRIBUTE, &proto);
}

static plait_status put_attrs(scope *s, message *out, const plait_node *node) {
    if (plait_is_op(node, "Optional")) {
        if (!host->node_input(node, 0))
            put_item_type(s, out, node);
        return PLAIT_OK;
    }
    const plait_attr *own =
        plait_is_op(node, "plait.CountNgrams") ? plait_attr_of(node, "order") : NULL;
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node))
        if (attr != own && !attr_is_default(node, attr))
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

plait_status put_operator(scope *s, const plait_node *node, const char *const *outputs) {
    const plait_op *op = host->node_op(node);
    if (!standard_op_name(node))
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
