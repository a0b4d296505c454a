/* What a node is made from: an operator's name, inputs and attributes. */
#ifndef PLAIT_NODE_H
#define PLAIT_NODE_H

#include "tensor.h"

enum {
    PLAIT_ATTR_INT = 1,     /* i */
    PLAIT_ATTR_FLOAT = 2,   /* f */
    PLAIT_ATTR_STRING = 3,  /* data is a NUL-terminated string */
    PLAIT_ATTR_INTS = 4,    /* data is `count` of int64_t */
    PLAIT_ATTR_FLOATS = 5,  /* data is `count` of float */
    PLAIT_ATTR_STRINGS = 6, /* data is `count` of const char * */
    PLAIT_ATTR_TENSOR = 7,  /* data is a row-major plait_tensor */
    PLAIT_ATTR_GRAPH = 8    /* data is a plait_graph */
};

/* What happens when a node lacks an attribute that its operator declares. */
enum { PLAIT_ATTR_DEFAULTED = 0, PLAIT_ATTR_OPTIONAL = 1, PLAIT_ATTR_REQUIRED = 2 };

typedef struct plait_attr {
    uint32_t size;
    int32_t kind;
    const char *name;
    int64_t i;
    double f;
    const void *data;
    int64_t count;
    int32_t presence; /* read only in an operator's declaration */
} plait_attr;

enum { PLAIT_FORWARD = 0, PLAIT_BACKWARD = 1, PLAIT_UPDATE = 2 };

/* The host copies all that this points to, except nested graphs, which the new node takes over. */
typedef struct plait_node_spec {
    uint32_t size;
    const char *domain; /* NULL or "" for ONNX's own */
    const char *op;
    const char *name;           /* may be NULL */
    plait_value *const *inputs; /* NULL stands for an optional input that is left out */
    int32_t n_inputs;
    int32_t n_outputs;
    const plait_attr *attrs; /* a table, or NULL */

    /* A nested graph sees nothing outside itself. The node's last `n_captures` inputs arrive as the
     * last inputs of each of its graphs. */
    int32_t n_captures;

    /* The node that this one replaces or helps to replace, or NULL. The new node stands before it,
     * and inherits its name, its sources and, unless `phase` is given, its phase and forward id. */
    plait_node *origin;
    int32_t phase;
    int64_t forward_id; /* of a backward node: the id of the node that it differentiates */
} plait_node_spec;

#endif
