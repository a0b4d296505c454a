/* Parses onnx.proto's messages from the model down to attributes: one function for each, with a
 * case for each field that Plait reads. value_info is not among them, since tools that edit models
 * often leave it stale. */
#include <string.h>

#include "plugins/onnx/fields.h"
#include "plugins/onnx/parser.h"

/* ---- Nodes and graphs */

static plait_status parse_graph(const parser *p, const field *f, graph_proto **graph);

static float float_from(uint64_t bits) {
    float number;
    memcpy(&number, &(uint32_t){bits}, sizeof number);
    return number;
}

static plait_status push_float(void *context, uint64_t bits) {
    const parser *p = context;
    return PLAIT_PUSH(p->arena, ((attr_proto *)p->message)->floats, float_from(bits));
}

static int32_t attr_kind(uint64_t attribute_type) {
    static const int32_t kinds[] = {
        [HOLDS_FLOAT] = PLAIT_ATTR_FLOAT,   [HOLDS_INT] = PLAIT_ATTR_INT,
        [HOLDS_STRING] = PLAIT_ATTR_STRING, [HOLDS_TENSOR] = PLAIT_ATTR_TENSOR,
        [HOLDS_GRAPH] = PLAIT_ATTR_GRAPH,   [HOLDS_FLOATS] = PLAIT_ATTR_FLOATS,
        [HOLDS_INTS] = PLAIT_ATTR_INTS,     [HOLDS_STRINGS] = PLAIT_ATTR_STRINGS,
        [HOLDS_TYPE] = PLAIT_ATTR_INTS};
    return attribute_type < PLAIT_COUNT(kinds) ? kinds[attribute_type] : 0;
}

/* A type becomes a list of three integers: its kind, its tensors' dtype, and their rank or -1. */
static plait_status parse_type_attr(const parser *p, const field *f, int_list *ints) {
    value_proto type = {0};
    PLAIT_TRY(descend(p, f, type_field, &type));
    int64_t parts[] = {type.kind, type.dtype, type.has_shape ? type.dims.count : -1};
    for (int32_t i = 0; i < PLAIT_COUNT(parts); i++)
        PLAIT_TRY(PLAIT_PUSH(p->arena, *ints, parts[i]));
    return PLAIT_OK;
}

static plait_status attr_field(void *context, const field *f) {
    const parser *p = context;
    attr_proto *attr = p->message;
    /* The oldest files give no type. Each of these fields is numbered one past its type. */
    if (!attr->kind && f->number >= ATTRIBUTE_F && f->number <= ATTRIBUTE_STRINGS)
        attr->kind = attr_kind(f->number - 1);
    switch (f->number) {
    case ATTRIBUTE_NAME:
        return parse_string(p, f, &attr->name);
    case ATTRIBUTE_F:
        attr->f = float_from(f->bits);
        return PLAIT_OK;
    case ATTRIBUTE_I:
        attr->i = (int64_t)f->bits;
        return PLAIT_OK;
    case ATTRIBUTE_S:
        return parse_string(p, f, &attr->s);
    case ATTRIBUTE_T:
        return parse_tensor(p, f, &attr->tensor);
    case ATTRIBUTE_SPARSE_TENSOR:
        return parse_sparse(p, f, &attr->tensor);
    case ATTRIBUTE_G:
        return parse_graph(p, f, &attr->graph);
    case ATTRIBUTE_FLOATS:
        return visit_numbers(f, PB_WT_32BIT, push_float, context);
    case ATTRIBUTE_INTS:
        return push_ints(p, f, &attr->ints);
    case ATTRIBUTE_STRINGS:
        return push_string(p, f, &attr->strings);
    case ATTRIBUTE_TP:
        return parse_type_attr(p, f, &attr->ints);
    case ATTRIBUTE_TYPE:
        attr->kind = attr_kind(f->bits);
        return PLAIT_OK;
    case ATTRIBUTE_REF:
        return parse_string(p, f, &attr->refers_to);
    default:
        return PLAIT_OK;
    }
}

static plait_status push_attr(const parser *p, const field *f, attr_list *attrs) {
    attr_proto *attr =
        NEW(p, attr_proto, .name = "", .s = "", .refers_to = "", .message_bytes = f->bytes.length);
    PLAIT_TRY(descend(p, f, attr_field, attr));
    return PLAIT_PUSH(p->arena, *attrs, attr);
}

static plait_status node_field(void *context, const field *f) {
    const parser *p = context;
    node_proto *node = p->message;
    switch (f->number) {
    case NODE_INPUT:
        return push_name(p, f, &node->inputs);
    case NODE_OUTPUT:
        return push_name(p, f, &node->outputs);
    case NODE_NAME:
        return parse_string(p, f, &node->name);
    case NODE_OP_TYPE:
        return parse_string(p, f, &node->op);
    case NODE_ATTRIBUTE:
        return push_attr(p, f, &node->attrs);
    case NODE_OVERLOAD:
        return parse_string(p, f, &node->overload);
    case NODE_DOMAIN:
        return parse_domain(p, f, &node->domain);
    default:
        return PLAIT_OK;
    }
}

static plait_status push_node(const parser *p, const field *f, node_list *nodes) {
    node_proto *node = NEW(p, node_proto, .name = "", .domain = "", .op = "", .overload = "");
    PLAIT_TRY(descend(p, f, node_field, node));
    return PLAIT_PUSH(p->arena, *nodes, node);
}

static plait_status graph_field(void *context, const field *f) {
    const parser *p = context;
    graph_proto *graph = p->message;
    switch (f->number) {
    case GRAPH_NODE:
        return push_node(p, f, &graph->nodes);
    case GRAPH_NAME:
    case GRAPH_DOC:
        return parse_string(p, f, f->number == GRAPH_NAME ? &graph->name : &graph->doc);
    case GRAPH_INITIALIZER:
    case GRAPH_SPARSE_INITIALIZER: {
        tensor_proto *tensor;
        PLAIT_TRY((f->number == GRAPH_INITIALIZER ? parse_tensor : parse_sparse)(p, f, &tensor));
        return PLAIT_PUSH(p->arena, graph->initializers, tensor);
    }
    case GRAPH_INPUT:
    case GRAPH_OUTPUT: {
        value_proto *value = NEW(p, value_proto, .name = "");
        PLAIT_TRY(descend(p, f, value_field, value));
        return f->number == GRAPH_INPUT ? PLAIT_PUSH(p->arena, graph->inputs, value)
                                        : PLAIT_PUSH(p->arena, graph->outputs, value);
    }
    default:
        return PLAIT_OK;
    }
}

static plait_status parse_graph(const parser *p, const field *f, graph_proto **graph) {
    *graph = NEW(p, graph_proto, .name = "", .doc = "");
    return descend(p, f, graph_field, *graph);
}

/* ---- Functions and the model */

typedef struct opset_proto {
    const char *domain;
    int64_t version;
} opset_proto;

static plait_status opset_field(void *context, const field *f) {
    const parser *p = context;
    opset_proto *opset = p->message;
    if (f->number == OPSET_VERSION)
        opset->version = (int64_t)f->bits;
    return f->number == OPSET_DOMAIN ? parse_domain(p, f, &opset->domain) : PLAIT_OK;
}

static plait_status parse_opset(const parser *p, const field *f, plait_map *opsets) {
    opset_proto *opset = NEW(p, opset_proto, .domain = "");
    PLAIT_TRY(descend(p, f, opset_field, opset));
    return put_named(p->arena, opsets, opset->domain, opset);
}

static plait_status function_field(void *context, const field *f) {
    const parser *p = context;
    function_proto *function = p->message;
    switch (f->number) {
    case FUNCTION_NAME:
    case FUNCTION_OVERLOAD:
        return parse_string(p, f,
                            f->number == FUNCTION_NAME ? &function->name : &function->overload);
    case FUNCTION_INPUT:
    case FUNCTION_OUTPUT:
        return push_name(p, f,
                         f->number == FUNCTION_INPUT ? &function->inputs : &function->outputs);
    case FUNCTION_NODE:
        return push_node(p, f, &function->body.nodes);
    case FUNCTION_OPSET:
        return parse_opset(p, f, &function->opsets);
    case FUNCTION_DOMAIN:
        return parse_domain(p, f, &function->domain);
    case FUNCTION_DEFAULT:
        return push_attr(p, f, &function->defaults);
    default:
        return PLAIT_OK;
    }
}

static plait_status push_function(const parser *p, const field *f, model_proto *model) {
    function_proto *function = NEW(p, function_proto, .name = "", .domain = "", .overload = "");
    PLAIT_TRY(descend(p, f, function_field, function));
    return PLAIT_PUSH(p->arena, model->functions, function);
}

static plait_status push_entry(const parser *p, const field *f, string_list *list) {
    entry_proto entry = {"", ""};
    PLAIT_TRY(descend(p, f, entry_field, &entry));
    PLAIT_TRY(PLAIT_PUSH(p->arena, *list, entry.key));
    return PLAIT_PUSH(p->arena, *list, entry.value);
}

static plait_status model_field(void *context, const field *f) {
    const parser *p = context;
    model_proto *model = p->message;
    switch (f->number) {
    case MODEL_IR_VERSION:
    case MODEL_VERSION:
        *(f->number == MODEL_VERSION ? &model->version : &model->ir_version) = (int64_t)f->bits;
        return PLAIT_OK;
    case MODEL_PRODUCER_NAME:
        return parse_string(p, f, &model->producer);
    case MODEL_PRODUCER_VERSION:
        return parse_string(p, f, &model->producer_version);
    case MODEL_DOMAIN:
    case MODEL_DOC:
        return parse_string(p, f, f->number == MODEL_DOC ? &model->doc : &model->domain);
    case MODEL_GRAPH:
        return parse_graph(p, f, &model->graph);
    case MODEL_OPSET_IMPORT:
        return parse_opset(p, f, &model->opsets);
    case MODEL_METADATA:
        return push_entry(p, f, &model->metadata);
    case MODEL_FUNCTION:
        return push_function(p, f, model);
    default:
        return PLAIT_OK;
    }
}

plait_status parse_model(plait_arena *arena, span file, model_proto *model) {
    *model = (model_proto){.producer = "", .producer_version = "", .domain = "", .doc = ""};
    return visit_fields(file, model_field, &(parser){.arena = arena, .message = model});
}

/* ---- Looking things up */

int32_t opset_for(const plait_map *opsets, const char *domain) {
    const opset_proto *opset = get_named(opsets, domain);
    return opset ? (int32_t)PLAIT_MAX(0, PLAIT_MIN(opset->version, INT32_MAX)) : 0;
}

const attr_proto *attr_named(attr_list attrs, const char *name) {
    for (int32_t i = 0; i < attrs.count; i++)
        if (strcmp(attrs.at[i]->name, name) == 0)
            return attrs.at[i];
    return NULL;
}

plait_status put_named(plait_arena *arena, plait_map *map, const char *name, void *item) {
    void **slot = plait_map_slot(arena, map, name, strlen(name));
    if (!slot)
        return PLAIT_FAILED;
    *slot = item;
    return PLAIT_OK;
}
