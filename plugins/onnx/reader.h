/* What the parts of the reader share. */
#ifndef PLAIT_ONNX_READER_H
#define PLAIT_ONNX_READER_H

#include <plait/ext/inspect.h>

#include "plugins/onnx/proto.h"

enum { NEWEST_OPSET = 29 };

/* The plugin's, for one model. The writer finds external data here as the reader found it, even
 * once a save has replaced the files. */
typedef struct onnx_state {
    plait_arena arena;
    plait_map files; /* from a location of external data to its span */
    size_t largest_file;
    const char *overrides, *sizes; /* the options */
} onnx_state;

typedef struct checker checker;

typedef struct reader {
    onnx_state *state;
    plait_arena *arena; /* lasts until the model is read */
    plait_graph *model;
    const char *path; /* NULL for a model in memory */
    checker *check;   /* NULL, unless faults are to be listed */
    int64_t n_nodes_built;
    int64_t n_gaps; /* values and outputs that a check has had to do without */
} reader;

/* ---- onnx.c */

plait_status parse_source(plait_arena *arena, const plait_source *source, model_proto *model);
/* Takes it through all the steps before build_model. */
plait_status prepare_model(reader *r, model_proto *model);

/* ---- lookalikes.c */

/* Fails if it is what a failed download leaves in a file's place. */
plait_status refuse_placeholder(span file);
/* What else it seems to be, as in "a tar archive"; or NULL. */
const char *other_format(span file);

/* ---- inline.c, gradient.c and survey.c */

plait_status inline_functions(plait_arena *arena, model_proto *model);
plait_status convert_gradients(plait_arena *arena, const graph_proto *graph);
/* Also gives each node its opset. */
plait_status survey_model(reader *r, const model_proto *model);

/* ---- describe.c */

plait_status describe_model(const plait_source *source, plait_description_fn use, void *user);
/* Marks the initializers that the option names. */
plait_status apply_overrides(const reader *r, const model_proto *model);
/* Gives numbers to the sizes that the option `sizes` names. */
plait_status fix_sizes(const reader *r, const graph_proto *graph);

/* ---- check.c */

plait_status check_model(const plait_check_call *call);
/* In a check, reports the last error and lets the reading go on. In a load, it fails. `node` may be
 * NULL. */
plait_status report_fault(const reader *r, int32_t kind, const node_proto *node, const char *name);
/* The same for a part that could not be built, which it marks. It fails if the graph is spoilt. */
plait_status blame(const reader *r, int32_t kind, const node_proto *node, const char *name,
                   bool *is_faulty);

/* ---- external.c */

/* `length` is taken where the tensor gives none. */
plait_status find_external(reader *r, const tensor_proto *proto, size_t length, span *data);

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
