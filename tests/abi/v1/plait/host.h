/* The host's table of functions: all that a plugin can ask of Plait.
 *
 * Threads. Functions that only read a graph may be called from any thread. Those that edit or
 * allocate from one belong to the thread that the host called a reader, a pass or compile on.
 *
 * Lifetimes. Nodes, values, names and types live as long as their graph, even once removed.
 *
 * Failure. An edit that fails returns NULL or PLAIT_FAILED and marks the graph: every later edit
 * then fails too, and the first message stands. So a run of edits needs one check, at its end. */
#ifndef PLAIT_HOST_H
#define PLAIT_HOST_H

#include "op.h"

enum {
    PLAIT_COMPUTED = 0,
    PLAIT_INPUT = 1,
    PLAIT_CONSTANT = 2,
    PLAIT_PARAMETER = 3 /* an initializer that may be written between runs, so is never folded */
};

/* How a new constant comes by its row-major data. */
enum {
    PLAIT_DATA_COPY = 0,
    PLAIT_DATA_ADOPT = 1, /* it came from `allocate`, and is now the host's, even on failure */
    PLAIT_DATA_BORROW = 2 /* it lies in a reader's source or a mapped file, aligned or not */
};

typedef void (*plait_task_fn)(void *arg, int64_t index, int32_t worker);

/* Writes a weight in a plugin's format. `weight` is row-major, and its data may be unaligned. */
typedef plait_status (*plait_pack_fn)(void *arg, const plait_tensor *weight, void *packed);

typedef struct plait_host {
    uint32_t size;
    uint16_t abi_major, abi_minor;

    /* The host's side of a named extension (see ext/), or NULL. */
    const void *(*extension)(const char *id);

    /* ---- Errors, memory and threads. Any thread. */

    /* Copies the message as this thread's last error, and returns PLAIT_FAILED. */
    plait_status (*fail)(const char *message);
    const char *(*last_error)(void);
    /* Tells the user of something that costs speed, not correctness. */
    void (*warn)(const plait_graph *graph, const char *message);
    /* Says why a node is not fused or not claimed, for a user who asks. The host adds
     * who speaks. */
    void (*explain)(const plait_node *node, const char *reason);
    /* Uninitialised and aligned to 64 bytes; on failure NULL, with the error set. */
    void *(*allocate)(size_t bytes);
    void (*free)(void *memory);
    /* Calls fn for each index below count, on workers numbered below thread_count(). */
    void (*parallel_for)(int64_t count, plait_task_fn fn, void *arg);
    int32_t (*thread_count)(void);

    /* ---- The pipeline. Any thread. */

    /* The checked text of a declared option: see plait_option. It lives as long as the model. */
    const char *(*option)(const plait_options *options, const char *key);
    const plait_op *(*find_op)(const plait_graph *graph, const char *domain, const char *name);
    /* A loaded plugin's side of an extension, or NULL. `state` receives what its start made. */
    const void *(*find_extension)(const plait_graph *graph, const char *plugin, const char *id,
                                  void **state);

    /* ---- Reading a graph. */

    /* Nodes in an order in which they can run. first and last restore that order after edits. A
     * walk may go on from a node that it has removed. */
    plait_node *(*graph_first)(plait_graph *graph);
    plait_node *(*graph_last)(plait_graph *graph);
    plait_node *(*node_next)(const plait_node *node);
    plait_node *(*node_prev)(const plait_node *node);
    int32_t (*graph_input_count)(const plait_graph *graph);
    plait_value *(*graph_input)(const plait_graph *graph, int32_t index);
    int32_t (*graph_output_count)(const plait_graph *graph);
    plait_value *(*graph_output)(const plait_graph *graph, int32_t index);
    const char *(*graph_output_name)(const plait_graph *graph, int32_t index);
    /* Every node_index and value_index so far lies below these, to size side tables. */
    int32_t (*graph_node_limit)(const plait_graph *graph);
    int32_t (*graph_value_limit)(const plait_graph *graph);

    plait_graph *(*node_graph)(const plait_node *node); /* NULL once it is removed */
    const plait_op *(*node_op)(const plait_node *node); /* a group's is named "group" */
    const char *(*node_name)(const plait_node *node);   /* may be "" */
    int32_t (*node_index)(const plait_node *node);
    /* Unique in a compilation, and kept when the node moves into or out of a group. */
    int64_t (*node_id)(const plait_node *node);
    int32_t (*node_phase)(const plait_node *node);
    int64_t (*node_forward_id)(const plait_node *node);
    int32_t (*node_input_count)(const plait_node *node);
    int32_t (*node_capture_count)(const plait_node *node);
    int32_t (*node_output_count)(const plait_node *node);
    /* NULL for one that is left out or past the end. */
    plait_value *(*node_input)(const plait_node *node, int32_t index);
    plait_value *(*node_output)(const plait_node *node, int32_t index);
    /* A table, with defaults filled in, in the order of the operator's declaration. */
    const plait_attr *(*node_attrs)(const plait_node *node);
    plait_graph *(*node_body)(const plait_node *node); /* NULL unless it is a group */

    const plait_type *(*value_type)(const plait_value *value);
    const char *(*value_name)(const plait_value *value); /* may be "" */
    int32_t (*value_index)(const plait_value *value);
    /* An input of a group's body has the role and data of the constant or parameter it receives. */
    int32_t (*value_role)(const plait_value *value);
    /* The node that computes it, or NULL. `position` may be NULL; it receives which output or input
     * of the node this is. For an input of the graph it receives its place among those. */
    plait_node *(*value_producer)(const plait_value *value, int32_t *position);
    int32_t (*value_use_count)(const plait_value *value); /* by nodes; twice by one counts twice */
    plait_node *(*value_user)(const plait_value *value, int32_t use, int32_t *position);
    bool (*value_is_output)(const plait_value *value);

    /* ---- Weights. Any thread. */

    /* A constant's data, or NULL if it is not one. Asking may copy a mapped weight to align it: use
     * value_role to tell a constant, and value_pack to repack one. A kernel that keeps the data
     * past compile must not call that input PLAIT_PORT_UNREAD. */
    const plait_tensor *(*value_constant)(const plait_value *value);
    /* A constant or parameter in the caller's format, from the model's store: `pack` runs only if
     * this version of the weight has not been packed under that name. Aligned to 64 bytes, and
     * valid as long as the value. A parameter must be asked for in each prepare. NULL
     * on failure. */
    const void *(*value_pack)(const plait_value *value, const char *format, size_t bytes,
                              plait_pack_fn pack, void *arg);

    /* ---- Symbolic sizes. */

    /* Gives PLAIT_DIM_UNKNOWN for an unknown operand, an overflow, a division by zero or numbers
     * that do not broadcast. On two numbers it edits nothing, so any thread may call it. */
    plait_dim (*dim_apply)(plait_graph *graph, int32_t op, plait_dim a, plait_dim b);
    /* The size of that name, or for NULL a size equal to no other. */
    plait_dim (*dim_symbol)(plait_graph *graph, const char *name);
    /* Its value for the first inputs, or PLAIT_DIM_UNKNOWN if that depends on data. */
    plait_dim (*dim_hint)(const plait_graph *graph, plait_dim dim);
    /* As dim_hint, and makes it true: inputs that change it get a compilation of their own. */
    plait_dim (*dim_pin)(plait_graph *graph, plait_dim dim);

    /* ---- Editing a graph. */

    /* Announces a rewrite of `node` by name, before it is made. If false, leave the graph alone. */
    bool (*may_rewrite)(plait_node *node, const char *name);
    plait_status (*graph_status)(const plait_graph *graph); /* PLAIT_FAILED once an edit has */
    /* Zeroed and aligned to 16 bytes. It lasts as long as the graph, and so as any kernel of it. */
    void *(*graph_allocate)(plait_graph *graph, size_t bytes);
    /* Maps a file read-only for as long as the model lives. */
    const void *(*graph_map_file)(plait_graph *graph, const char *path, size_t *bytes);
    /* An empty graph, to become an attribute of a node of `parent`. */
    plait_graph *(*graph_create)(plait_graph *parent);
    plait_value *(*graph_add_input)(plait_graph *graph, const char *name, const plait_type *type);
    /* `declared` is what the model says of it, or NULL. It is shown to users and never trusted. */
    plait_status (*graph_add_output)(plait_graph *graph, const char *name, plait_value *value,
                                     const plait_type *declared);
    /* Later outputs move down by one. */
    plait_status (*graph_remove_output)(plait_graph *graph, int32_t index);
    /* An output that the caller never sees, and that becomes the parameter's next value. Every node
     * reads the old one. Where it can, the host has it computed in the parameter's own memory, by a
     * kernel whose port is `in_place` over it. These stay after all other outputs. */
    plait_status (*graph_add_update)(plait_graph *graph, plait_value *parameter,
                                     plait_value *value);
    plait_value *(*graph_add_constant)(plait_graph *graph, const char *name,
                                       const plait_tensor *tensor, int32_t data_mode);
    /* A constant or parameter of another graph of the model, without a copy. */
    plait_value *(*graph_share_weight)(plait_graph *graph, const plait_value *weight);

    /* Checks the node against its operator, fills in defaults, and runs its shape rule. */
    plait_node *(*node_create)(plait_graph *graph, const plait_node_spec *spec);
    /* The new input must hold the same numbers, or at least leave the outputs' types true. */
    plait_status (*node_set_input)(plait_node *node, int32_t index, plait_value *value);
    /* Nothing may use its outputs. */
    plait_status (*node_remove)(plait_node *node);
    /* Moves a node to the end, from where graph_first pulls it forward only as far as it must. */
    void (*node_move_last)(plait_node *node);
    /* Reruns its shape rule, after those of its nested graphs. PLAIT_UNCHANGED if nothing
     * is new. */
    plait_status (*node_infer)(plait_node *node);

    /* Every use of `old`, as an output too, goes to `value`, which takes its name if it has none
     * and its sources. The node that computes `value` keeps reading `old`, if it does. */
    plait_status (*value_replace)(plait_value *old, plait_value *value);
    /* Adds what `type` knows. Fails, naming both, if they conflict. Else OK or UNCHANGED. */
    plait_status (*value_refine)(plait_value *value, const plait_type *type);
    plait_status (*value_set_name)(plait_value *value, const char *name);
    /* Turns a constant into a parameter. Only for a reader or an embedder's edit, never a pass. */
    plait_status (*value_make_parameter)(plait_value *value);

    /* Moves nodes, given in any order, into the body of a new group that goes to the plugin named
     * `provider`. Each value from outside becomes one input, in the order of first use; each value
     * that is used outside becomes one output. `attrs` is a table for the provider, or NULL. No
     * path may leave the nodes and come back: the SDK's grouping sees to that. */
    plait_node *(*group_create)(plait_node *const *nodes, int32_t count, const char *provider,
                                const plait_attr *attrs);
    plait_status (*group_inline)(plait_node *group);

    /* Frees a constant that nothing uses at once, instead of after the pass, which must not use it
     * again. Any other value, and NULL, is left alone. */
    void (*value_discard)(plait_value *value);
} plait_host;

#endif
