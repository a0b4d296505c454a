/* The graph, as the host sees it. The functions that share a name with an entry of plait_host are
 * that entry, and are described in abi/plait/host.h. */
#ifndef KERNEL_GRAPH_H
#define KERNEL_GRAPH_H

#include "kernel/graph/symbols.h"
#include "kernel/store/weight.h"
#include "sdk/base/attr.h"
#include "sdk/base/tensor.h"

enum { MAX_NESTING = 32, MAX_NODES = 1000000 };

/* What a graph shares with those nested in it. */
typedef struct {
    plait_arena arena;
    plait_arena nodes; /* side by side, so that a walk over them reads memory in order */
    module *module;
    symbols symbols;
    PLAIT_ARRAY(plait_value *) holders; /* the values that hold a reference to a weight */
    int64_t last_node_id;
    bool is_source; /* it is being read or edited, so its constants may still become parameters */
    bool has_new_parameters;
    bool failed;
    /* These two spare walks over the nodes, which in a large graph all miss the cache. */
    bool is_verified, has_nested_graphs;
} graph_family;

typedef struct {
    const char *name;
    plait_value *value;
    const plait_type *declared; /* may be NULL */
    plait_value *updates;       /* the parameter that it is the next value of, or NULL */
} graph_result;

struct plait_graph {
    graph_family *family;
    plait_node *owner; /* the node that it is an attribute of, or NULL */
    int32_t depth;
    PLAIT_ARRAY(plait_value *) inputs;
    PLAIT_ARRAY(graph_result) outputs; /* the last n_updates of them update parameters */
    int32_t n_updates;
    plait_node *first, *last;
    bool unsorted;
    int32_t node_limit, value_limit;
};

typedef struct {
    plait_node *node;
    int32_t position;
} use;

struct plait_value {
    plait_graph *graph;
    const char *name;
    int32_t index;
    int32_t position;     /* among its producer's outputs, or the graph's inputs */
    int32_t times_output; /* of the graph */
    bool is_input;
    bool is_updated;
    plait_node *producer;
    weight *weight;
    PLAIT_ARRAY(use) uses;
    plait_value *image; /* its copy, while nodes are being copied */
    plait_type type;
};

typedef struct {
    plait_value *value; /* NULL if it is left out */
    int32_t use;        /* where it stands in the value's list */
} operand;

/* The model's nodes that a node stands for, as a tree, so that joining two lists is one step. */
typedef struct lineage {
    const char *name;
    const struct lineage *left, *right;
} lineage;

struct plait_node {
    plait_graph *graph;
    const plait_op *op;
    const char *name;
    const plait_attr *attrs;
    const lineage *sources;
    operand *inputs;
    plait_value **outputs;
    int32_t n_inputs, n_captures, n_outputs;
    int32_t index, phase;
    int64_t id, forward_id;
    uint64_t stream; /* of random numbers: it stays the same under any pipeline */
    plait_node *prev, *next;
    bool removed;

    /* For a depth-first walk that needs no memory of its own. `mark` is zero outside one. */
    int32_t mark, cursor;
    plait_node *parent;
};

/* Walks a node's nested graphs. */
#define EACH_NESTED(nested, node)                                                                  \
    PLAIT_EACH_ROW (plait_attr, attr_, (node)->attrs)                                              \
        for (plait_graph * (nested) = attr_graph(attr_); (nested); (nested) = NULL)

static inline plait_graph *attr_graph(const plait_attr *attr) {
    return attr->kind == PLAIT_ATTR_GRAPH ? (plait_graph *)attr->data : NULL;
}

static inline plait_arena *graph_arena(const plait_graph *graph) {
    return &graph->family->arena;
}

/* The outputs that a caller sees. */
static inline int32_t graph_result_count(const plait_graph *graph) {
    return graph->outputs.count - graph->n_updates;
}

/* ---- graph.c */

plait_graph *graph_create_root(module *m);
void graph_destroy(plait_graph *root);
plait_graph *graph_create(plait_graph *parent);
plait_status graph_status(const plait_graph *graph);
/* Passes an edit's status on, and marks the graph as unverified, and as failed if it is. */
plait_status graph_record(plait_graph *graph, plait_status status);
/* The same for what an edit made, where NULL is the failure. */
void *graph_made(plait_graph *graph, void *result);
void *graph_allocate(plait_graph *graph, size_t bytes);
plait_value *graph_add_input(plait_graph *graph, const char *name, const plait_type *type);
plait_status graph_add_output(plait_graph *graph, const char *name, plait_value *value,
                              const plait_type *declared);
plait_status graph_remove_output(plait_graph *graph, int32_t index);
plait_status graph_add_update(plait_graph *graph, plait_value *parameter, plait_value *value);
plait_value *graph_add_constant(plait_graph *graph, const char *name, const plait_tensor *tensor,
                                int32_t data_mode);
plait_value *graph_share_weight(plait_graph *graph, const plait_value *value);
/* Lets go of the weights that nothing uses any more. */
void graph_collect_weights(plait_graph *root);

/* ---- order.c */

/* Before `anchor`, or at the end if that is NULL. */
void node_link(plait_node *node, plait_node *anchor);
void node_unlink(plait_node *node);
void node_move_last(plait_node *node);
/* Fails on a cycle. */
plait_status graph_sort(plait_graph *graph);
/* The nodes in an order in which they can run. The array is the arena's, and NULL on failure. */
plait_node **nodes_sorted(plait_arena *arena, plait_node *const *nodes, int32_t count);
plait_node *graph_first(plait_graph *graph);
plait_node *graph_last(plait_graph *graph);
plait_node *node_next(const plait_node *node);
plait_node *node_prev(const plait_node *node);

/* ---- value.c */

plait_value *value_create(plait_graph *graph, const char *name);
plait_status value_set_name(plait_value *value, const char *name);
/* Makes the value stand for the weight, of which it takes a reference of its own. */
plait_status value_hold(plait_value *value, weight *w);
plait_status value_make_parameter(plait_value *value);
void value_discard(plait_value *value);
int32_t value_role(const plait_value *value);
const plait_tensor *value_constant(const plait_value *value);
plait_status value_replace(plait_value *old, plait_value *value);

/* ---- node.c */

/* A node with no attributes and unknown outputs, which is not yet in the graph's list. */
plait_node *node_allocate(plait_graph *graph, const plait_op *op, plait_value *const *inputs,
                          int32_t n_inputs, int32_t n_outputs);
const plait_op *find_op(const plait_graph *graph, const char *domain, const char *name);
plait_node *node_create(plait_graph *graph, const plait_node_spec *spec);
plait_status node_set_input(plait_node *node, int32_t index, plait_value *value);
plait_status node_remove(plait_node *node);
/* Removes it though its outputs are still used, for a caller that is about to remove the users. */
void node_detach(plait_node *node);
plait_status node_add_sources(plait_node *node, const lineage *sources);
/* For messages: "Add node 'layer1/add'". */
plait_text node_text(const plait_node *node);

/* ---- attrs.c */

/* Checks the given attributes against the operator's, and keeps a copy with the defaults added. */
plait_status node_set_attrs(plait_node *node, const plait_attr *given);

/* ---- types.c */

/* A plugin's type, checked and grown to this host's size. A list may be given as its items'
 * type with another kind. */
plait_status type_accept(const plait_type *given, plait_type *type);
void type_name_unknowns(plait_graph *graph, plait_type *type);
/* Carries the elements of a row-major tensor, if it is small and integral. */
void type_carry(plait_type *type, const plait_tensor *tensor);
/* Whether the tensor has the dtype, rank and numbers that the type has. A list must be declared. */
bool type_admits(const plait_type *type, const plait_tensor *tensor);
/* For messages: "float32[batch,4]". */
plait_text type_text(const plait_graph *graph, const plait_type *type);
plait_status value_refine(plait_value *value, const plait_type *type);
plait_status node_infer(plait_node *node);
/* Reruns every shape rule once, in order. */
plait_status graph_infer(plait_graph *graph);

/* A call of a shape rule, with unknown outputs and room for its inputs, which the caller sets. */
typedef struct {
    plait_shape call;
    const plait_type **inputs;
    const plait_tensor **data;
} rule_call;

plait_status rule_call_init(rule_call *rule, plait_arena *arena, const plait_node *node);

/* ---- copy.c */

/* Copies a node, types and all, to before `anchor`. The copy reads the images of the node's inputs,
 * and its outputs become the images of the node's. */
plait_node *node_copy(plait_graph *graph, const plait_node *node, plait_node *anchor);
/* Forgets all that shape rules have found. */
void graph_forget_types(plait_graph *graph);
/* With `forget_types`, all that shape rules have found is left out. */
plait_graph *graph_copy_root(plait_graph *root, bool forget_types);

/* ---- group.c */

extern const plait_op group_op;

plait_graph *node_body(const plait_node *node);
plait_node *group_create(plait_node *const *nodes, int32_t count, const char *provider,
                         const plait_attr *attrs);
plait_status group_inline(plait_node *group);

/* ---- verify.c */

plait_status graph_verify(plait_graph *graph);

#endif
