/* The parts of onnx.proto that Plait reads, as C structs. Strings are never NULL, and tensors' data
 * stays in the file. `is_faulty` marks what a check has reported. */
#ifndef PLAIT_ONNX_PROTO_H
#define PLAIT_ONNX_PROTO_H

#include <string.h>

#include "plugins/onnx/wire.h"
#include "sdk/base/map.h"

typedef PLAIT_ARRAY(const char *) string_list;
typedef PLAIT_ARRAY(int64_t) int_list;

typedef struct tensor_proto {
    const char *name;
    plait_dtype dtype;
    int_list dims;
    span message; /* for its typed data fields */
    span raw;
    bool is_external, is_overridden, is_faulty;
    const char *location, *offset, *length;

    /* A SparseTensorProto is its values, with these. */
    bool is_sparse;
    int_list dense_dims;
    struct tensor_proto *indices; /* may be NULL */
} tensor_proto;

typedef struct dim_proto {
    int64_t size; /* negative if it is not a number */
    const char *name;
} dim_proto;

/* A ValueInfoProto, with its TypeProto flattened. */
typedef struct value_proto {
    const char *name;
    int32_t kind;
    plait_dtype dtype;
    bool has_shape, is_sparse, is_faulty;
    PLAIT_ARRAY(dim_proto) dims;
} value_proto;

typedef struct attr_proto {
    const char *name;
    int32_t kind; /* as in plait_attr, or 0 for one that Plait lacks */
    int64_t i;
    float f;
    const char *s;
    int_list ints;
    PLAIT_ARRAY(float) floats;
    string_list strings;
    tensor_proto *tensor;
    struct graph_proto *graph;
    const char *refers_to; /* in a function: the attribute of the call that gives its value */
    size_t message_bytes;
} attr_proto;

typedef PLAIT_ARRAY(attr_proto *) attr_list;

typedef struct node_proto {
    const char *name, *domain, *op, *overload;
    string_list inputs, outputs;
    attr_list attrs;
    string_list captures;          /* the names that its nested graphs take from outside */
    int32_t opset;                 /* of its domain; 0 until it has been looked up */
    struct function_proto *callee; /* NULL unless it is known to call one */
    bool is_faulty;
} node_proto;

typedef PLAIT_ARRAY(node_proto *) node_list;
typedef PLAIT_ARRAY(value_proto *) value_list;

typedef struct graph_proto {
    const char *name, *doc;
    node_list nodes;
    PLAIT_ARRAY(tensor_proto *) initializers;
    value_list inputs, outputs;
} graph_proto;

typedef struct function_proto {
    const char *name, *domain, *overload;
    string_list inputs, outputs;
    attr_list defaults;
    graph_proto body; /* only its nodes */
    plait_map opsets;
    bool is_open, is_measured; /* the counting of its nodes has begun, and has ended */
    int32_t n_nodes;
} function_proto;

typedef struct model_proto {
    graph_proto *graph; /* may be NULL */
    plait_map opsets;
    PLAIT_ARRAY(function_proto *) functions;
    int64_t ir_version, version;
    const char *producer, *producer_version, *domain, *doc;
    string_list metadata; /* a key, its value, and so on */
} model_proto;

/* ONNX's own domain, which has two spellings, comes out as "". */
plait_status parse_model(plait_arena *arena, span file, model_proto *model);
plait_status parse_tensor_message(plait_arena *arena, span message, tensor_proto **tensor);

/* The version that a model's or a function's `opsets` give the domain, or 0. */
int32_t opset_for(const plait_map *opsets, const char *domain);
/* NULL if it is absent. */
const attr_proto *attr_named(attr_list attrs, const char *name);

/* A node without a name goes by that of its first output. */
static inline const char *name_of(const node_proto *node) {
    return node->name[0] || !node->outputs.count ? node->name : node->outputs.at[0];
}

static inline void *get_named(const plait_map *map, const char *name) {
    return plait_map_get(map, name, strlen(name));
}

plait_status put_named(plait_arena *arena, plait_map *map, const char *name, void *item);

#endif
