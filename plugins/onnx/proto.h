/* The parts of onnx.proto that Plait reads, as C structs. Strings are never NULL, and tensors' data
 * stays in the file. */
#ifndef PLAIT_ONNX_PROTO_H
#define PLAIT_ONNX_PROTO_H

#include "plugins/onnx/wire.h"
#include "sdk/base/arena.h"

typedef PLAIT_ARRAY(const char *) string_list;
typedef PLAIT_ARRAY(int64_t) int_list;

typedef struct tensor_proto {
    const char *name;
    plait_dtype dtype;
    int_list dims;
    span message; /* for its typed data fields */
    span raw;
    bool is_external;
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
    bool has_shape, is_sparse;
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
} attr_proto;

typedef struct node_proto {
    const char *name, *domain, *op;
    string_list inputs, outputs;
    PLAIT_ARRAY(attr_proto *) attrs;
    string_list captures; /* the names that its nested graphs take from outside */
} node_proto;

typedef struct graph_proto {
    PLAIT_ARRAY(node_proto *) nodes;
    PLAIT_ARRAY(tensor_proto *) initializers;
    PLAIT_ARRAY(value_proto *) inputs, outputs;
} graph_proto;

typedef struct opset_proto {
    const char *domain;
    int64_t version;
} opset_proto;

typedef struct model_proto {
    graph_proto *graph; /* may be NULL */
    PLAIT_ARRAY(opset_proto *) opsets;
} model_proto;

/* ONNX's own domain, which has two spellings, comes out as "". */
plait_status parse_model(plait_arena *arena, span file, model_proto *model);
plait_status parse_tensor_message(plait_arena *arena, span message, tensor_proto **tensor);

#endif
