/* The table that plugins get. Most entries are the host's own functions; those here only unwrap a
 * handle. */
#include <string.h>

#include "kernel/base/threads.h"
#include "kernel/plan/plan.h"

static module *module_of(const plait_graph *graph) {
    return graph->family->module;
}

static const void *extension(const char *id) {
    return strcmp(id, PLAIT_EXT_PLAN) == 0 ? &plan_api : NULL;
}

static void warn(const plait_graph *graph, const char *message) {
    module_announce(module_of(graph), (plait_event){.kind = PLAIT_EVENT_WARNING, .name = message});
}

static void explain(const plait_node *node, const char *reason) {
    const module *m = module_of(node->graph);
    module_announce(m, (plait_event){.kind = PLAIT_EVENT_EXPLANATION,
                                     .name = m->speaker,
                                     .graph = node->graph,
                                     .node = node,
                                     .reason = reason});
}

static const void *find_extension(const plait_graph *graph, const char *name, const char *id,
                                  void **state) {
    const plugin *found = pipeline_find_plugin(module_of(graph)->pipeline, name);
    if (!found || !found->offers->extension)
        return NULL;
    *state = found->state;
    return found->offers->extension(id);
}

/* ---- Reading a graph */

#define READER(type, name, owner, field)                                                           \
    static type name(const plait_##owner *(owner)) {                                               \
        return (owner)->field;                                                                     \
    }

READER(int32_t, graph_input_count, graph, inputs.count)
READER(int32_t, graph_output_count, graph, outputs.count)
READER(int32_t, graph_node_limit, graph, node_limit)
READER(int32_t, graph_value_limit, graph, value_limit)
READER(const plait_op *, node_op, node, op)
READER(const char *, node_name, node, name)
READER(int32_t, node_index, node, index)
READER(int64_t, node_id, node, id)
READER(int32_t, node_phase, node, phase)
READER(int64_t, node_forward_id, node, forward_id)
READER(int32_t, node_input_count, node, n_inputs)
READER(int32_t, node_capture_count, node, n_captures)
READER(int32_t, node_output_count, node, n_outputs)
READER(const plait_attr *, node_attrs, node, attrs)
READER(const char *, value_name, value, name)
READER(int32_t, value_index, value, index)
READER(int32_t, value_use_count, value, uses.count)
READER(bool, value_is_output, value, times_output)

static plait_value *graph_input(const plait_graph *graph, int32_t index) {
    return index >= 0 && index < graph->inputs.count ? graph->inputs.at[index] : NULL;
}

static plait_value *graph_output(const plait_graph *graph, int32_t index) {
    return index >= 0 && index < graph->outputs.count ? graph->outputs.at[index].value : NULL;
}

static const char *graph_output_name(const plait_graph *graph, int32_t index) {
    return graph_output(graph, index) ? graph->outputs.at[index].name : NULL;
}

static plait_graph *node_graph(const plait_node *node) {
    return node->removed ? NULL : node->graph;
}

static plait_value *node_input(const plait_node *node, int32_t index) {
    return index >= 0 && index < node->n_inputs ? node->inputs[index].value : NULL;
}

static plait_value *node_output(const plait_node *node, int32_t index) {
    return index >= 0 && index < node->n_outputs ? node->outputs[index] : NULL;
}

static const plait_type *value_type(const plait_value *value) {
    return &value->type;
}

static plait_node *value_producer(const plait_value *value, int32_t *position) {
    if (position)
        *position = value->position;
    return value->producer;
}

static plait_node *value_user(const plait_value *value, int32_t index, int32_t *position) {
    if (index < 0 || index >= value->uses.count)
        return NULL;
    if (position)
        *position = value->uses.at[index].position;
    return value->uses.at[index].node;
}

static const void *value_pack(const plait_value *value, const char *format, size_t bytes,
                              plait_pack_fn pack, void *arg) {
    if (value->weight)
        return weight_pack(value->weight, format, bytes, pack, arg);
    plait_set_error("'%s' is not a weight, so it cannot be packed", value->name);
    return NULL;
}

/* ---- Sizes and edits */

static plait_dim dim_apply(plait_graph *graph, int32_t op, plait_dim a, plait_dim b) {
    bool numbers = plait_dim_is_number(a) && plait_dim_is_number(b);
    if (!graph && !numbers)
        return PLAIT_DIM_UNKNOWN;
    return symbols_apply(graph ? &graph->family->symbols : NULL, op, a, b);
}

static plait_dim dim_symbol(plait_graph *graph, const char *name) {
    return symbols_leaf(&graph->family->symbols, name);
}

static plait_dim dim_hint(const plait_graph *graph, plait_dim dim) {
    return symbols_hint(&graph->family->symbols, dim);
}

static plait_dim dim_pin(plait_graph *graph, plait_dim dim) {
    plait_dim hint = dim_hint(graph, dim);
    if (hint != PLAIT_DIM_UNKNOWN)
        symbols_pin(&graph->family->symbols, dim);
    return hint;
}

static bool may_rewrite(plait_node *node, const char *name) {
    plait_event event = {
        .kind = PLAIT_EVENT_REWRITE, .name = name, .graph = node->graph, .node = node};
    return module_announce(module_of(node->graph), event);
}

static const void *graph_map_file(plait_graph *graph, const char *path, size_t *bytes) {
    const void *start = mappings_add(&module_of(graph)->files, path, bytes);
    if (!start)
        plait_prefix_error("%s", path);
    return start;
}

// clang-format off
#define ENTRIES(X) \
    X(extension) X(warn) X(explain) X(find_op) X(find_extension) X(graph_first) X(graph_last) \
    X(node_next) X(node_prev) X(graph_input_count) X(graph_input) X(graph_output_count) \
    X(graph_output) X(graph_output_name) X(graph_node_limit) \
    X(graph_value_limit) X(node_graph) X(node_op) X(node_name) X(node_index) X(node_id) \
    X(node_phase) X(node_forward_id) X(node_input_count) X(node_capture_count) \
    X(node_output_count) X(node_input) X(node_output) X(node_attrs) X(node_body) X(value_type) \
    X(value_name) X(value_index) X(value_role) X(value_producer) X(value_use_count) \
    X(value_user) X(value_is_output) X(value_constant) X(value_pack) X(dim_apply) X(dim_symbol) \
    X(dim_hint) X(dim_pin) X(may_rewrite) X(graph_status) X(graph_allocate) X(graph_map_file) \
    X(graph_create) X(graph_add_input) X(graph_add_output) X(graph_remove_output) \
    X(graph_add_update) X(graph_add_constant) X(graph_share_weight) X(node_create) \
    X(node_set_input) X(node_remove) X(node_move_last) X(node_infer) X(value_replace) \
    X(value_refine) X(value_set_name) X(value_make_parameter) X(group_create) X(group_inline) \
    X(value_discard)
#define RENAMED_ENTRIES(X) \
    X(fail, error_set) X(last_error, plait_last_error) X(allocate, memory_allocate) \
    X(free, plait_free) X(parallel_for, threads_for) X(thread_count, threads_count) \
    X(option, options_get)
// clang-format on
#define ENTRY(name) .name = (name),
#define RENAMED_ENTRY(name, function) .name = (function),
#define WORD(name, ...) #name " "

static const plait_host table = {.size = sizeof table,
                                 .abi_major = PLAIT_ABI_MAJOR,
                                 .abi_minor = PLAIT_ABI_MINOR,
                                 ENTRIES(ENTRY) RENAMED_ENTRIES(RENAMED_ENTRY)};

bool host_offers(const char *name) {
    return plait_has_word(ENTRIES(WORD) RENAMED_ENTRIES(WORD), name) || extension(name);
}

/* The host uses the SDK's helpers as a plugin does, through the table. */
__attribute__((constructor)) static void introduce(void) {
    host = &table;
}

const plait_host *plait_host_table(void) {
    return &table;
}
