/* What the two halves of writing a graph share. */
#ifndef PLAIT_ONNX_EXPORTER_H
#define PLAIT_ONNX_EXPORTER_H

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

/* ---- write_graph.c */

/* The wish if it is free, or else that with a number. NULL on failure. */
const char *take_name(exporter *all, plait_map *taken, const char *wish);
/* The name to read a value by. A weight is written when it is first read. NULL on failure. */
const char *use(scope *s, const plait_value *value);
/* Of a type that is not opaque. */
message type_proto(const scope *s, const plait_type *type);
/* A nested graph belongs to the node `holder` of the scope `outer`; else both are NULL. */
plait_status put_graph(exporter *all, message *out, plait_graph *graph, scope *outer,
                       const plait_node *holder);

/* ---- write_node.c */

/* Of a node that is not a group. `outputs` are the names that it is to define. */
plait_status put_operator(scope *s, const plait_node *node, const char *const *outputs);

#endif
