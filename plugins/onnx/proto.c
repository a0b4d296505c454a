/* Parses onnx.proto's messages: one function for each, with a case for each field that Plait reads.
 * value_info is not among them, since tools that edit models often leave it stale. */
#include "plugins/onnx/proto.h"

#include <string.h>

/* Messages within messages; a nested graph takes three. It bounds every recursion over graphs. */
enum { DEEPEST = 100 };

/* The message that is being filled. */
typedef struct parser {
    plait_arena *arena;
    int32_t depth;
    void *message;
} parser;

/* Fills `message`, which is NULL if its allocation failed. */
static plait_status descend(const parser *outer, const field *f, field_visitor visit,
                            void *message) {
    if (!message)
        return PLAIT_FAILED;
    if (outer->depth == DEEPEST)
        return PLAIT_FAIL("its graphs or types are nested too deeply: the limit is %d",
                          DEEPEST / 3);
    return visit_fields(f->bytes, visit, &(parser){outer->arena, outer->depth + 1, message});
}

/* A copy in the arena: NEW(p, dim_proto, .size = -1). */
#define NEW(p, type, ...)                                                                          \
    ((type *)plait_arena_copy((p)->arena, &(type){__VA_ARGS__}, 1, sizeof(type)))

static plait_status parse_string(const parser *p, const field *f, const char **string) {
    char *copy = PLAIT_NEW(p->arena, char, f->bytes.length + 1);
    if (!copy)
        return PLAIT_FAILED;
    *string = f->bytes.length ? memcpy(copy, f->bytes.at, f->bytes.length) : copy;
    return PLAIT_OK;
}

static plait_status parse_domain(const parser *p, const field *f, const char **domain) {
    PLAIT_TRY(parse_string(p, f, domain));
    if (strcmp(*domain, "ai.onnx") == 0)
        *domain = "";
    return PLAIT_OK;
}

static plait_status push_string(const parser *p, const field *f, string_list *list) {
    const char *string;
    PLAIT_TRY(parse_string(p, f, &string));
    return PLAIT_PUSH(p->arena, *list, string);
}

/* C's strings would take two such names for one. */
static plait_status parse_name(const parser *p, const field *f, const char **name) {
    PLAIT_TRY(parse_string(p, f, name));
    return strlen(*name) == f->bytes.length ? PLAIT_OK
                                            : PLAIT_FAIL("the name '%s' goes on past a NUL", *name);
}

static plait_status push_name(const parser *p, const field *f, string_list *list) {
    const char *name;
    PLAIT_TRY(parse_name(p, f, &name));
    return PLAIT_PUSH(p->arena, *list, name);
}

static plait_status push_int(void *context, uint64_t bits) {
    const parser *p = context;
    return PLAIT_PUSH(p->arena, *(int_list *)p->message, (int64_t)bits);
}

static plait_status push_ints(const parser *p, const field *f, int_list *list) {
    return visit_numbers(f, PB_WT_VARINT, push_int, &(parser){.arena = p->arena, .message = list});
}

static float float_from(uint64_t bits) {
    float number;
    memcpy(&number, &(uint32_t){bits}, sizeof number);
    return number;
}

/* ---- Tensors */

typedef struct entry_proto {
    const char *key, *value;
} entry_proto;

static plait_status entry_field(void *context, const field *f) {
    const parser *p = context;
    entry_proto *entry = p->message;
    return f->number > 2 ? PLAIT_OK
                         : parse_string(p, f, f->number == 1 ? &entry->key : &entry->value);
}

static plait_status parse_external_entry(const parser *p, const field *f, tensor_proto *tensor) {
    entry_proto entry = {"", ""};
    PLAIT_TRY(descend(p, f, entry_field, &entry));
    if (strcmp(entry.key, "location") == 0)
        tensor->location = entry.value;
    else if (strcmp(entry.key, "offset") == 0)
        tensor->offset = entry.value;
    else if (strcmp(entry.key, "length") == 0)
        tensor->length = entry.value;
    return PLAIT_OK;
}

static plait_status tensor_field(void *context, const field *f) {
    enum { DIMS = 1, DATA_TYPE, NAME = 8, RAW_DATA, EXTERNAL_DATA = 13, DATA_LOCATION };
    const parser *p = context;
    tensor_proto *tensor = p->message;
    switch (f->number) {
    case DIMS:
        return push_ints(p, f, &tensor->dims);
    case DATA_TYPE:
        tensor->dtype = (plait_dtype)f->bits;
        return PLAIT_OK;
    case NAME:
        return parse_name(p, f, &tensor->name);
    case RAW_DATA:
        tensor->raw = f->bytes;
        return PLAIT_OK;
    case EXTERNAL_DATA:
        return parse_external_entry(p, f, tensor);
    case DATA_LOCATION:
        tensor->is_external = f->bits == 1;
        return PLAIT_OK;
    default:
        return PLAIT_OK;
    }
}

static plait_status parse_tensor(const parser *p, const field *f, tensor_proto **tensor) {
    *tensor = NEW(p, tensor_proto, .name = "", .message = f->bytes, .location = "", .offset = "",
                  .length = "");
    return descend(p, f, tensor_field, *tensor);
}

plait_status parse_tensor_message(plait_arena *arena, span message, tensor_proto **tensor) {
    return parse_tensor(&(parser){.arena = arena}, &(field){.bytes = message}, tensor);
}

typedef struct sparse_proto {
    tensor_proto *values, *indices;
    int_list dims;
} sparse_proto;

static plait_status sparse_field(void *context, const field *f) {
    enum { VALUES = 1, INDICES, DIMS };
    const parser *p = context;
    sparse_proto *sparse = p->message;
    if (f->number == VALUES || f->number == INDICES)
        return parse_tensor(p, f, f->number == VALUES ? &sparse->values : &sparse->indices);
    return f->number == DIMS ? push_ints(p, f, &sparse->dims) : PLAIT_OK;
}

static plait_status parse_sparse(const parser *p, const field *f, tensor_proto **tensor) {
    sparse_proto sparse = {0};
    PLAIT_TRY(descend(p, f, sparse_field, &sparse));
    if (!sparse.values)
        return PLAIT_FAIL("a sparse tensor has no values");
    *tensor = sparse.values;
    (*tensor)->is_sparse = true;
    (*tensor)->dense_dims = sparse.dims;
    (*tensor)->indices = sparse.indices;
    return PLAIT_OK;
}

/* ---- Types */

static plait_status dim_field(void *context, const field *f) {
    enum { DIM_VALUE = 1, DIM_PARAM };
    const parser *p = context;
    dim_proto *dim = p->message;
    if (f->number == DIM_VALUE)
        dim->size = (int64_t)f->bits;
    return f->number == DIM_PARAM ? parse_string(p, f, &dim->name) : PLAIT_OK;
}

static plait_status shape_field(void *context, const field *f) {
    enum { DIM = 1 };
    const parser *p = context;
    value_proto *value = p->message;
    if (f->number != DIM)
        return PLAIT_OK;
    dim_proto dim = {.size = -1, .name = ""};
    PLAIT_TRY(descend(p, f, dim_field, &dim));
    return PLAIT_PUSH(p->arena, value->dims, dim);
}

static plait_status tensor_type_field(void *context, const field *f) {
    enum { ELEM_TYPE = 1, SHAPE };
    const parser *p = context;
    value_proto *value = p->message;
    if (f->number == ELEM_TYPE)
        value->dtype = (plait_dtype)f->bits;
    if (f->number != SHAPE)
        return PLAIT_OK;
    value->has_shape = true;
    return descend(p, f, shape_field, value);
}

static plait_status type_field(void *context, const field *f);

static plait_status container_field(void *context, const field *f) {
    enum { ELEM_TYPE = 1 };
    const parser *p = context;
    return f->number == ELEM_TYPE ? descend(p, f, type_field, p->message) : PLAIT_OK;
}

static int32_t kind_around(int32_t item_kind, bool is_optional) {
    if (item_kind == PLAIT_TENSOR)
        return is_optional ? PLAIT_OPTIONAL : PLAIT_SEQUENCE;
    return is_optional && item_kind == PLAIT_SEQUENCE ? PLAIT_OPTIONAL_SEQUENCE : PLAIT_OPAQUE;
}

static plait_status type_field(void *context, const field *f) {
    enum { TENSOR = 1, SEQUENCE = 4, MAP, OPAQUE = 7, SPARSE_TENSOR, OPTIONAL };
    const parser *p = context;
    value_proto *value = p->message;
    switch (f->number) {
    case TENSOR:
    case SPARSE_TENSOR:
        value->is_sparse = f->number == SPARSE_TENSOR;
        return descend(p, f, tensor_type_field, value);
    case SEQUENCE:
    case OPTIONAL:
        PLAIT_TRY(descend(p, f, container_field, value));
        value->kind = kind_around(value->kind, f->number == OPTIONAL);
        return PLAIT_OK;
    case MAP:
    case OPAQUE:
        value->kind = PLAIT_OPAQUE;
        return PLAIT_OK;
    default:
        return PLAIT_OK;
    }
}

static plait_status value_field(void *context, const field *f) {
    enum { NAME = 1, TYPE };
    const parser *p = context;
    value_proto *value = p->message;
    if (f->number == NAME)
        return parse_name(p, f, &value->name);
    return f->number == TYPE ? descend(p, f, type_field, value) : PLAIT_OK;
}

/* ---- Nodes and graphs */

static plait_status parse_graph(const parser *p, const field *f, graph_proto **graph);

static plait_status push_float(void *context, uint64_t bits) {
    const parser *p = context;
    return PLAIT_PUSH(p->arena, ((attr_proto *)p->message)->floats, float_from(bits));
}

static int32_t attr_kind(uint64_t attribute_type) {
    static const int32_t kinds[] = {0,
                                    PLAIT_ATTR_FLOAT,
                                    PLAIT_ATTR_INT,
                                    PLAIT_ATTR_STRING,
                                    PLAIT_ATTR_TENSOR,
                                    PLAIT_ATTR_GRAPH,
                                    PLAIT_ATTR_FLOATS,
                                    PLAIT_ATTR_INTS,
                                    PLAIT_ATTR_STRINGS};
    enum { TYPE_PROTO = 13 };
    if (attribute_type == TYPE_PROTO)
        return PLAIT_ATTR_INTS;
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
    enum { NAME = 1, F, I, S, T, G, FLOATS, INTS, STRINGS, TP = 14, TYPE = 20, REF, SPARSE_TENSOR };
    const parser *p = context;
    attr_proto *attr = p->message;
    /* The oldest files give no type. Each of these fields is numbered one past its type. */
    if (!attr->kind && f->number >= F && f->number <= STRINGS)
        attr->kind = attr_kind(f->number - 1);
    switch (f->number) {
    case NAME:
        return parse_string(p, f, &attr->name);
    case F:
        attr->f = float_from(f->bits);
        return PLAIT_OK;
    case I:
        attr->i = (int64_t)f->bits;
        return PLAIT_OK;
    case S:
        return parse_string(p, f, &attr->s);
    case T:
        return parse_tensor(p, f, &attr->tensor);
    case SPARSE_TENSOR:
        return parse_sparse(p, f, &attr->tensor);
    case G:
        return parse_graph(p, f, &attr->graph);
    case FLOATS:
        return visit_numbers(f, PB_WT_32BIT, push_float, context);
    case INTS:
        return push_ints(p, f, &attr->ints);
    case STRINGS:
        return push_string(p, f, &attr->strings);
    case TP:
        return parse_type_attr(p, f, &attr->ints);
    case TYPE:
        attr->kind = attr_kind(f->bits);
        return PLAIT_OK;
    case REF:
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
    enum { INPUT = 1, OUTPUT, NAME, OP_TYPE, ATTRIBUTE, DOMAIN = 7, OVERLOAD };
    const parser *p = context;
    node_proto *node = p->message;
    switch (f->number) {
    case INPUT:
        return push_name(p, f, &node->inputs);
    case OUTPUT:
        return push_name(p, f, &node->outputs);
    case NAME:
        return parse_string(p, f, &node->name);
    case OP_TYPE:
        return parse_string(p, f, &node->op);
    case ATTRIBUTE:
        return push_attr(p, f, &node->attrs);
    case OVERLOAD:
        return parse_string(p, f, &node->overload);
    case DOMAIN:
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
    enum { NODE = 1, NAME, INITIALIZER = 5, DOC = 10, INPUT, OUTPUT, SPARSE_INITIALIZER = 15 };
    const parser *p = context;
    graph_proto *graph = p->message;
    switch (f->number) {
    case NODE:
        return push_node(p, f, &graph->nodes);
    case NAME:
    case DOC:
        return parse_string(p, f, f->number == NAME ? &graph->name : &graph->doc);
    case INITIALIZER:
    case SPARSE_INITIALIZER: {
        tensor_proto *tensor;
        PLAIT_TRY((f->number == INITIALIZER ? parse_tensor : parse_sparse)(p, f, &tensor));
        return PLAIT_PUSH(p->arena, graph->initializers, tensor);
    }
    case INPUT:
    case OUTPUT: {
        value_proto *value = NEW(p, value_proto, .name = "");
        PLAIT_TRY(descend(p, f, value_field, value));
        return f->number == INPUT ? PLAIT_PUSH(p->arena, graph->inputs, value)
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
    enum { DOMAIN = 1, VERSION };
    const parser *p = context;
    opset_proto *opset = p->message;
    if (f->number == VERSION)
        opset->version = (int64_t)f->bits;
    return f->number == DOMAIN ? parse_domain(p, f, &opset->domain) : PLAIT_OK;
}

static plait_status parse_opset(const parser *p, const field *f, plait_map *opsets) {
    opset_proto *opset = NEW(p, opset_proto, .domain = "");
    PLAIT_TRY(descend(p, f, opset_field, opset));
    return put_named(p->arena, opsets, opset->domain, opset);
}

static plait_status function_field(void *context, const field *f) {
    enum { NAME = 1, INPUT = 4, OUTPUT, NODE = 7, OPSET = 9, DOMAIN, DEFAULT, OVERLOAD = 13 };
    const parser *p = context;
    function_proto *function = p->message;
    switch (f->number) {
    case NAME:
    case OVERLOAD:
        return parse_string(p, f, f->number == NAME ? &function->name : &function->overload);
    case INPUT:
    case OUTPUT:
        return push_name(p, f, f->number == INPUT ? &function->inputs : &function->outputs);
    case NODE:
        return push_node(p, f, &function->body.nodes);
    case OPSET:
        return parse_opset(p, f, &function->opsets);
    case DOMAIN:
        return parse_domain(p, f, &function->domain);
    case DEFAULT:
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
    enum { IR_VERSION = 1, PRODUCER, PRODUCER_VERSION, DOMAIN, VERSION, DOC, GRAPH, OPSET };
    enum { METADATA = 14, FUNCTION = 25 };
    const parser *p = context;
    model_proto *model = p->message;
    switch (f->number) {
    case IR_VERSION:
    case VERSION:
        *(f->number == VERSION ? &model->version : &model->ir_version) = (int64_t)f->bits;
        return PLAIT_OK;
    case PRODUCER:
        return parse_string(p, f, &model->producer);
    case PRODUCER_VERSION:
        return parse_string(p, f, &model->producer_version);
    case DOMAIN:
    case DOC:
        return parse_string(p, f, f->number == DOC ? &model->doc : &model->domain);
    case GRAPH:
        return parse_graph(p, f, &model->graph);
    case OPSET:
        return parse_opset(p, f, &model->opsets);
    case METADATA:
        return push_entry(p, f, &model->metadata);
    case FUNCTION:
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
