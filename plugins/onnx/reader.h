/* What the parts of the reader share. */
#ifndef PLAIT_ONNX_READER_H
#define PLAIT_ONNX_READER_H

#include "plugins/onnx/proto.h"
#include "sdk/base/map.h"

/* The plugin's, for one model. The writer finds external data here as the reader found it, even
 * once a save has replaced the files. */
typedef struct onnx_state {
    plait_arena arena;
    plait_map files; /* from a location of external data to its span */
    size_t largest_file;
} onnx_state;

typedef struct reader {
    onnx_state *state;
    plait_arena *arena; /* lasts until the model is read */
    plait_graph *model;
    const char *path; /* NULL for a model in memory */
    plait_map opsets; /* from a domain to its opset_proto */
} reader;

/* ---- tensor.c */

plait_status check_dtype(plait_dtype dtype);
/* The data lasts at least as long as the reader's arena, and may be unaligned. `data_mode` receives
 * how a constant should take it. */
plait_status read_tensor(reader *r, const tensor_proto *proto, plait_tensor *tensor,
                         int32_t *data_mode);

/* ---- sparse.c */

/* Both give the value of that name. A matrix of floats becomes a plait.CSR of its arrays, and any
 * other sparse tensor a dense constant. */
plait_status add_sparse_constant(reader *r, plait_graph *graph, const char *name,
                                 const tensor_proto *proto, plait_value **value);
/* The graph gets one input for each array, named as in sdk/sparse/csr.h. */
plait_status add_sparse_input(reader *r, plait_graph *graph, const char *name,
                              const plait_type *type, plait_value **value);

/* ---- order.c */

/* Sorts the nodes so that they can run, and fills in their captures, in nested graphs too. Fails on
 * a cycle, and on a name that is defined twice or never. */
plait_status order_graph(plait_arena *arena, graph_proto *graph);

/* ---- build.c */

/* Constant nodes become constants here, so that their data need not be copied. */
bool is_constant_node(const node_proto *node);
/* The graph is in order, and its operators and their domains' opsets are known to exist. */
plait_status build_model(reader *r, const graph_proto *graph);

#endif
