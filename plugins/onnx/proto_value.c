/* Parses onnx.proto's tensors and types. */
#include "plugins/onnx/fields.h"
#include "plugins/onnx/parser.h"

/* ---- Tensors */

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
    const parser *p = context;
    tensor_proto *tensor = p->message;
    switch (f->number) {
    case TENSOR_DIMS:
        return push_ints(p, f, &tensor->dims);
    case TENSOR_DATA_TYPE:
        tensor->dtype = (plait_dtype)f->bits;
        return PLAIT_OK;
    case TENSOR_NAME:
        return parse_name(p, f, &tensor->name);
    case TENSOR_RAW_DATA:
        tensor->raw = f->bytes;
        return PLAIT_OK;
    case TENSOR_EXTERNAL_DATA:
        return parse_external_entry(p, f, tensor);
    case TENSOR_DATA_LOCATION:
        tensor->is_external = f->bits == 1;
        return PLAIT_OK;
    default:
        return PLAIT_OK;
    }
}

plait_status parse_tensor(const parser *p, const field *f, tensor_proto **tensor) {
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
    const parser *p = context;
    sparse_proto *sparse = p->message;
    if (f->number == SPARSE_VALUES || f->number == SPARSE_INDICES)
        return parse_tensor(p, f, f->number == SPARSE_VALUES ? &sparse->values : &sparse->indices);
    return f->number == SPARSE_DIMS ? push_ints(p, f, &sparse->dims) : PLAIT_OK;
}

plait_status parse_sparse(const parser *p, const field *f, tensor_proto **tensor) {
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
    const parser *p = context;
    dim_proto *dim = p->message;
    if (f->number == DIM_VALUE)
        dim->size = (int64_t)f->bits;
    return f->number == DIM_PARAM ? parse_string(p, f, &dim->name) : PLAIT_OK;
}

static plait_status shape_field(void *context, const field *f) {
    const parser *p = context;
    value_proto *value = p->message;
    if (f->number != SHAPE_DIM)
        return PLAIT_OK;
    dim_proto dim = {.size = -1, .name = ""};
    PLAIT_TRY(descend(p, f, dim_field, &dim));
    return PLAIT_PUSH(p->arena, value->dims, dim);
}

static plait_status tensor_type_field(void *context, const field *f) {
    const parser *p = context;
    value_proto *value = p->message;
    if (f->number == TENSOR_TYPE_ELEM_TYPE)
        value->dtype = (plait_dtype)f->bits;
    if (f->number != TENSOR_TYPE_SHAPE)
        return PLAIT_OK;
    value->has_shape = true;
    return descend(p, f, shape_field, value);
}

static plait_status container_field(void *context, const field *f) {
    const parser *p = context;
    return f->number == CONTAINER_ELEM_TYPE ? descend(p, f, type_field, p->message) : PLAIT_OK;
}

static int32_t kind_around(int32_t item_kind, bool is_optional) {
    if (item_kind == PLAIT_TENSOR)
        return is_optional ? PLAIT_OPTIONAL : PLAIT_SEQUENCE;
    return is_optional && item_kind == PLAIT_SEQUENCE ? PLAIT_OPTIONAL_SEQUENCE : PLAIT_OPAQUE;
}

plait_status type_field(void *context, const field *f) {
    const parser *p = context;
    value_proto *value = p->message;
    switch (f->number) {
    case TYPE_TENSOR:
    case TYPE_SPARSE_TENSOR:
        value->is_sparse = f->number == TYPE_SPARSE_TENSOR;
        return descend(p, f, tensor_type_field, value);
    case TYPE_SEQUENCE:
    case TYPE_OPTIONAL:
        PLAIT_TRY(descend(p, f, container_field, value));
        value->kind = kind_around(value->kind, f->number == TYPE_OPTIONAL);
        return PLAIT_OK;
    case TYPE_MAP:
    case TYPE_OPAQUE:
        value->kind = PLAIT_OPAQUE;
        return PLAIT_OK;
    default:
        return PLAIT_OK;
    }
}

plait_status value_field(void *context, const field *f) {
    const parser *p = context;
    value_proto *value = p->message;
    if (f->number == VALUE_NAME)
        return parse_name(p, f, &value->name);
    return f->number == VALUE_TYPE ? descend(p, f, type_field, value) : PLAIT_OK;
}
