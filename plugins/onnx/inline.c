/* Puts a copy of a local function's body in the place of each call to it, so that the rest of the
 * reader meets operators only. What a body defines is named after the call: "call/name". */
#include <string.h>

#include "plugins/onnx/reader.h"

/* A few functions that each call the next one twice would fill any memory. Nodes are counted before
 * any is copied. Bytes are counted on the way, since names and attributes can multiply too. */
enum { DEEPEST = 100, MOST_NODES = 500000, MOST_MEGABYTES = 512 };

typedef struct {
    plait_arena *arena;
    plait_map functions; /* by function_key */
    plait_map taken;     /* the names of all values */
    int32_t depth, n_clashes;
    size_t bytes_copied;
} inliner;

/* A graph that is being copied. Outside any function it has no call, and keeps its names. */
typedef struct frame {
    inliner *all;
    const node_proto *call;
    const function_proto *function;
    const struct frame *outer; /* the graph around it, in the same function */
    plait_map names;           /* from each name that it defines to the copy's */
} frame;

static plait_status copy_nodes(frame *f, const graph_proto *from, graph_proto *to);

static plait_status charge(inliner *all, size_t bytes) {
    all->bytes_copied += bytes;
    if (all->bytes_copied >> 20 >= MOST_MEGABYTES)
        return PLAIT_FAIL("its functions expand past the limit of %d MB", MOST_MEGABYTES);
    return PLAIT_OK;
}

static void *duplicate(inliner *all, const void *original, size_t bytes) {
    return charge(all, bytes) == PLAIT_OK ? plait_arena_copy(all->arena, original, 1, bytes) : NULL;
}

static plait_status descend(inliner *all) {
    if (++all->depth > DEEPEST)
        return PLAIT_FAIL("its functions and graphs are nested past the limit of %d", DEEPEST);
    return PLAIT_OK;
}

/* ---- Finding and measuring functions */

/* NULL on failure. */
static char *function_key(inliner *all, const char *domain, const char *name,
                          const char *overload) {
    char *key = plait_format(all->arena, "%zu %zu %s%s%s", strlen(domain), strlen(name), domain,
                             name, overload);
    return key && charge(all, strlen(key)) == PLAIT_OK ? key : NULL;
}

static plait_status measure(inliner *all, const graph_proto *graph, int32_t *n_nodes);

static plait_status link_call(inliner *all, node_proto *node) {
    const char *key = function_key(all, node->domain, node->op, node->overload);
    function_proto *callee = node->callee = key ? get_named(&all->functions, key) : NULL;
    if (!callee || callee->is_measured)
        return key ? PLAIT_OK : PLAIT_FAILED;
    if (callee->is_open)
        return PLAIT_FAIL("the function %s calls itself", callee->name);
    callee->is_open = true;
    PLAIT_TRY(measure(all, &callee->body, &callee->n_nodes));
    for (int32_t i = 0; i < callee->defaults.count; i++)
        if (callee->defaults.at[i]->graph)
            PLAIT_TRY(measure(all, callee->defaults.at[i]->graph, &callee->n_nodes));
    callee->is_measured = true;
    return PLAIT_OK;
}

/* Gives each call its function, and adds the nodes, calls too, that a copy of the graph meets. */
static plait_status measure(inliner *all, const graph_proto *graph, int32_t *n_nodes) {
    PLAIT_TRY(descend(all));
    for (int32_t i = 0; i < graph->nodes.count; i++) {
        node_proto *node = graph->nodes.at[i];
        PLAIT_TRY(link_call(all, node));
        for (int32_t k = 0; k < node->attrs.count; k++)
            if (node->attrs.at[k]->graph)
                PLAIT_TRY(measure(all, node->attrs.at[k]->graph, n_nodes));
        *n_nodes += 1 + (node->callee ? node->callee->n_nodes : 0);
        if (*n_nodes > MOST_NODES)
            return PLAIT_FAIL("its functions expand past the limit of %d nodes", MOST_NODES);
    }
    all->depth--;
    return PLAIT_OK;
}

/* ---- Names */

static plait_status take(inliner *all, const char *name) {
    return put_named(all->arena, &all->taken, name, all);
}

static plait_status take_all(inliner *all, const graph_proto *graph) {
    for (int32_t i = 0; i < graph->inputs.count; i++)
        PLAIT_TRY(take(all, graph->inputs.at[i]->name));
    for (int32_t i = 0; i < graph->outputs.count; i++)
        PLAIT_TRY(take(all, graph->outputs.at[i]->name));
    for (int32_t i = 0; i < graph->initializers.count; i++)
        PLAIT_TRY(take(all, graph->initializers.at[i]->name));
    for (int32_t i = 0; i < graph->nodes.count; i++) {
        const node_proto *node = graph->nodes.at[i];
        for (int32_t k = 0; k < node->inputs.count; k++)
            PLAIT_TRY(take(all, node->inputs.at[k]));
        for (int32_t k = 0; k < node->outputs.count; k++)
            PLAIT_TRY(take(all, node->outputs.at[k]));
        for (int32_t k = 0; k < node->attrs.count; k++)
            if (node->attrs.at[k]->graph)
                PLAIT_TRY(take_all(all, node->attrs.at[k]->graph));
    }
    return PLAIT_OK;
}

/* NULL on failure. */
static char *within_call(const frame *f, const char *name) {
    char *full = plait_format(f->all->arena, "%s/%s", name_of(f->call), name);
    return full && charge(f->all, strlen(full)) == PLAIT_OK ? full : NULL;
}

static plait_status define(frame *f, const char *name) {
    enum { ENTRY_BYTES = 256 }; /* about what a name takes in the two maps */
    inliner *all = f->all;
    if (!f->call || !name[0] || get_named(&f->names, name))
        return PLAIT_OK;
    char *wish = within_call(f, name), *fresh = wish;
    while (fresh && get_named(&all->taken, fresh))
        fresh = plait_format(all->arena, "%s_%d", wish, ++all->n_clashes);
    PLAIT_TRY(fresh ? charge(all, ENTRY_BYTES + 2 * strlen(fresh)) : PLAIT_FAILED);
    PLAIT_TRY(take(all, fresh));
    return put_named(all->arena, &f->names, name, fresh);
}

static plait_status define_all(frame *f, const graph_proto *graph) {
    for (int32_t i = 0; i < graph->inputs.count; i++)
        PLAIT_TRY(define(f, graph->inputs.at[i]->name));
    for (int32_t i = 0; i < graph->initializers.count; i++)
        PLAIT_TRY(define(f, graph->initializers.at[i]->name));
    for (int32_t i = 0; i < graph->nodes.count; i++)
        for (int32_t k = 0; k < graph->nodes.at[i]->outputs.count; k++)
            PLAIT_TRY(define(f, graph->nodes.at[i]->outputs.at[k]));
    return PLAIT_OK;
}

/* A function sees nothing of its caller's but its inputs. */
static plait_status translate(const frame *f, const char **name) {
    if (!f->call || !**name)
        return PLAIT_OK;
    const char *found = NULL;
    for (const frame *in = f; in && !found; in = in->outer)
        found = get_named(&in->names, *name);
    if (!found)
        return PLAIT_FAIL("the function %s uses the value '%s', but does not define it",
                          f->function->name, *name);
    *name = found;
    return PLAIT_OK;
}

static plait_status copy_names(const frame *f, string_list *names) {
    names->capacity = names->count;
    if (names->count && !(names->at = duplicate(f->all, names->at, names->count * sizeof(char *))))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < names->count; i++)
        PLAIT_TRY(translate(f, &names->at[i]));
    return PLAIT_OK;
}

/* ---- Nested graphs and attributes */

static plait_status copy_values(const frame *f, value_list from, value_list *to) {
    for (int32_t i = 0; i < from.count; i++) {
        value_proto *value = duplicate(f->all, from.at[i], sizeof *value);
        PLAIT_TRY(value ? translate(f, &value->name) : PLAIT_FAILED);
        PLAIT_TRY(PLAIT_PUSH(f->all->arena, *to, value));
    }
    return PLAIT_OK;
}

/* Raw data is used where it lies. Any other is decoded once for each copy. */
static size_t decoded_bytes(const tensor_proto *tensor) {
    return tensor ? tensor->message.length - tensor->raw.length : 0;
}

/* The frame is new, and the graph's own. */
static plait_status copy_graph(frame *f, const graph_proto *from, graph_proto **copy) {
    graph_proto *to = *copy = duplicate(f->all, &(graph_proto){0}, sizeof *to);
    PLAIT_TRY(to ? define_all(f, from) : PLAIT_FAILED);
    PLAIT_TRY(copy_values(f, from->inputs, &to->inputs));
    PLAIT_TRY(copy_values(f, from->outputs, &to->outputs));
    for (int32_t i = 0; i < from->initializers.count; i++) {
        tensor_proto *tensor = duplicate(f->all, from->initializers.at[i], sizeof *tensor);
        PLAIT_TRY(tensor ? translate(f, &tensor->name) : PLAIT_FAILED);
        PLAIT_TRY(charge(f->all, decoded_bytes(tensor)));
        PLAIT_TRY(PLAIT_PUSH(f->all->arena, to->initializers, tensor));
    }
    return copy_nodes(f, from, to);
}

/* One that refers to an attribute which the call lacks, and which has no default, is left out. */
static plait_status copy_attr(const frame *f, const attr_proto *attr, node_proto *to) {
    frame inner = {f->all, f->call, f->function, .outer = f};
    const attr_proto *source = attr;
    if (attr->refers_to[0] && f->call) {
        PLAIT_TRY(charge(f->all, (size_t)f->call->attrs.count + f->function->defaults.count));
        source = attr_named(f->call->attrs, attr->refers_to);
        if (source)
            inner = (frame){f->all};
        else
            source = attr_named(f->function->defaults, attr->refers_to);
    }
    if (!source)
        return PLAIT_OK;
    attr_proto *copy = duplicate(f->all, source, sizeof *copy);
    PLAIT_TRY(copy ? PLAIT_PUSH(f->all->arena, to->attrs, copy) : PLAIT_FAILED);
    copy->name = attr->name;
    if (copy->graph)
        return copy_graph(&inner, source->graph, &copy->graph);
    return charge(f->all, copy->tensor ? decoded_bytes(copy->tensor) : copy->message_bytes);
}

/* ---- Nodes and calls */

/* An input that the call leaves out is left out wherever the body names it. */
static plait_status bind_inputs(frame *f) {
    string_list formal = f->function->inputs, actual = f->call->inputs;
    PLAIT_TRY(charge(f->all, formal.count * sizeof(value_proto)));
    for (int32_t i = 0; i < formal.count; i++)
        PLAIT_TRY(put_named(f->all->arena, &f->names, formal.at[i],
                            (void *)(i < actual.count ? actual.at[i] : "")));
    return PLAIT_OK;
}

/* An output that is also an input, or an earlier output, needs a node of its own. */
static plait_status bind_output(frame *f, const char *formal, const char *actual, graph_proto *to) {
    plait_arena *arena = f->all->arena;
    const char *bound = get_named(&f->names, formal);
    if (!bound)
        return put_named(arena, &f->names, formal, (void *)actual);
    node_proto identity = {
        .name = "", .domain = "", .op = "Identity", .overload = "", .opset = NEWEST_OPSET};
    node_proto *node = duplicate(f->all, &identity, sizeof identity);
    PLAIT_TRY(node ? PLAIT_PUSH(arena, node->inputs, bound) : PLAIT_FAILED);
    PLAIT_TRY(PLAIT_PUSH(arena, node->outputs, actual));
    return PLAIT_PUSH(arena, to->nodes, node);
}

static plait_status expand(inliner *all, const node_proto *call, graph_proto *to) {
    const function_proto *function = call->callee;
    if (call->inputs.count > function->inputs.count ||
        call->outputs.count > function->outputs.count)
        return PLAIT_FAIL("%s node '%s' has %d inputs and %d outputs, and its function %d and %d",
                          call->op, name_of(call), call->inputs.count, call->outputs.count,
                          function->inputs.count, function->outputs.count);
    frame f = {all, call, function};
    PLAIT_TRY(bind_inputs(&f));
    for (int32_t i = 0; i < call->outputs.count; i++)
        if (call->outputs.at[i][0])
            PLAIT_TRY(bind_output(&f, function->outputs.at[i], call->outputs.at[i], to));
    PLAIT_TRY(define_all(&f, &function->body));
    return copy_nodes(&f, &function->body, to);
}

static plait_status copy_node(const frame *f, const node_proto *from, graph_proto *to) {
    inliner *all = f->all;
    node_proto *node = duplicate(all, from, sizeof *node);
    if (!node || (f->call && from->name[0] && !(node->name = within_call(f, from->name))))
        return PLAIT_FAILED;
    if (f->call)
        node->opset = opset_for(&f->function->opsets, node->domain);
    PLAIT_TRY(copy_names(f, &node->inputs));
    PLAIT_TRY(copy_names(f, &node->outputs));
    node->attrs = (attr_list){0};
    for (int32_t i = 0; i < from->attrs.count; i++)
        PLAIT_TRY(copy_attr(f, from->attrs.at[i], node));
    return node->callee ? expand(all, node, to) : PLAIT_PUSH(all->arena, to->nodes, node);
}

static plait_status copy_nodes(frame *f, const graph_proto *from, graph_proto *to) {
    PLAIT_TRY(descend(f->all));
    for (int32_t i = 0; i < from->nodes.count; i++)
        PLAIT_TRY(copy_node(f, from->nodes.at[i], to));
    f->all->depth--;
    return PLAIT_OK;
}

plait_status inline_functions(plait_arena *arena, model_proto *model) {
    if (model->functions.count == 0)
        return PLAIT_OK;
    inliner all = {.arena = arena};
    for (int32_t i = 0; i < model->functions.count; i++) {
        function_proto *function = model->functions.at[i];
        const char *key = function_key(&all, function->domain, function->name, function->overload);
        if (key && get_named(&all.functions, key))
            return PLAIT_FAIL("the function %s is defined twice", function->name);
        PLAIT_TRY(key ? put_named(arena, &all.functions, key, function) : PLAIT_FAILED);
    }
    PLAIT_TRY(measure(&all, model->graph, &(int32_t){0}));
    PLAIT_TRY(take_all(&all, model->graph));
    graph_proto original = *model->graph;
    model->graph->nodes = (node_list){0};
    return copy_nodes(&(frame){&all}, &original, model->graph);
}
