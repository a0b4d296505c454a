/* Rules for what passes between a node and its nested graphs. A weight that arrives as an input is
 * no constant to the passes inside, so it could be neither folded nor packed. */
#include "plugins/simplify/rules.h"
#include "sdk/op/compose.h"
#include "sdk/op/nested.h"

/* A Loop's inputs, and its body's, start with the count and the condition, and its body's results
 * with the condition. */
enum { LOOP_INPUTS = 2, LOOP_RESULTS = 1 };

/* What becomes of an input of the node, and so of each of its graphs. One that is dropped is unused
 * inside, or is a constant, which the graphs then hold themselves. */
typedef enum { OWN, CAPTURED, DROPPED } fate;

typedef struct {
    plait_arena *arena;
    plait_node *node;
    int32_t n_inputs, n_outputs;
    fate *fates;
    bool *drops_output;
    plait_value **results; /* what stands for each output */
} rewiring;

static plait_status start_rewiring(plait_arena *arena, plait_node *node, rewiring *w) {
    int32_t n_inputs = host->node_input_count(node), n_outputs = host->node_output_count(node);
    *w = (rewiring){arena,
                    node,
                    n_inputs,
                    n_outputs,
                    PLAIT_NEW(arena, fate, n_inputs),
                    PLAIT_NEW(arena, bool, n_outputs),
                    PLAIT_NEW(arena, plait_value *, n_outputs)};
    if (!w->fates || !w->drops_output || !w->results)
        return PLAIT_FAILED;
    for (int32_t i = n_inputs - host->node_capture_count(node); i < n_inputs; i++)
        w->fates[i] = CAPTURED;
    return PLAIT_OK;
}

/* NULL for an input of the node that the graph does not get, as an If's condition. */
static plait_value *inside(const rewiring *w, const plait_graph *graph, int32_t input) {
    int32_t index = input - w->n_inputs + host->graph_input_count(graph);
    return index < 0 ? NULL : host->graph_input(graph, index);
}

/* NULL on failure. */
static plait_graph *rewired_graph(const rewiring *w, plait_graph *old) {
    int32_t n_results = host->graph_output_count(old);
    plait_graph *graph = host->graph_create(host->node_graph(w->node));
    plait_value **inputs = PLAIT_NEW(w->arena, plait_value *, w->n_inputs);
    plait_value **results = PLAIT_NEW(w->arena, plait_value *, n_results);
    if (!graph || !inputs || !results)
        return NULL;
    for (fate group = OWN; group <= DROPPED; group++)
        for (int32_t i = 0; i < w->n_inputs; i++) {
            const plait_value *input = w->fates[i] == group ? inside(w, old, i) : NULL;
            if (input && group != DROPPED)
                inputs[i] =
                    host->graph_add_input(graph, host->value_name(input), host->value_type(input));
            else if (input && plait_is_used(input))
                inputs[i] = host->graph_share_weight(graph, host->node_input(w->node, i));
        }
    if (plait_build_graph((plait_builder){graph}, old,
                          inputs + w->n_inputs - host->graph_input_count(old), results) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0, output = w->n_outputs - n_results; i < n_results; i++, output++)
        if (output < 0 || !w->drops_output[output])
            host->graph_add_output(graph, host->graph_output_name(old, i), results[i], NULL);
    return graph;
}

static plait_status rewired_spec(const rewiring *w, plait_node_spec *spec) {
    PLAIT_ARRAY(plait_attr) attrs = {0};
    PLAIT_ARRAY(plait_value *) inputs = {0};
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(w->node)) {
        plait_attr copy = *attr;
        if (attr->kind == PLAIT_ATTR_GRAPH && !(copy.data = rewired_graph(w, (void *)attr->data)))
            return PLAIT_FAILED;
        PLAIT_TRY(PLAIT_PUSH(w->arena, attrs, copy));
    }
    PLAIT_TRY(PLAIT_PUSH(w->arena, attrs, (plait_attr){0}));
    for (fate group = OWN; group < DROPPED; group++)
        for (int32_t i = 0; i < w->n_inputs; i++)
            if (w->fates[i] == group) {
                PLAIT_TRY(PLAIT_PUSH(w->arena, inputs, host->node_input(w->node, i)));
                spec->n_captures += group == CAPTURED;
            }
    spec->attrs = attrs.at;
    spec->inputs = inputs.at;
    spec->n_inputs = inputs.count;
    return PLAIT_OK;
}

/* An operator's upgrade is what gives its body the types of its inputs. */
static plait_status create(const plait_op *op, const plait_node_spec *spec, plait_value **outputs) {
    plait_graph *graph = host->node_graph(spec->origin);
    plait_status status =
        op->upgrade ? op->upgrade(graph, spec, INT32_MAX, outputs) : PLAIT_DECLINED;
    const plait_node *node = status == PLAIT_DECLINED ? host->node_create(graph, spec) : NULL;
    for (int32_t i = 0; node && i < spec->n_outputs; i++)
        outputs[i] = host->node_output(node, i);
    return status == PLAIT_FAILED ? status : host->graph_status(graph);
}

static plait_status rewire(simplifier *s, const rewiring *w) {
    const plait_op *op = host->node_op(w->node);
    plait_node_spec spec = {.size = sizeof spec, .op = op->name, .origin = w->node};
    for (int32_t i = 0; i < w->n_outputs; i++)
        spec.n_outputs += !w->drops_output[i];
    plait_value **kept = PLAIT_NEW(w->arena, plait_value *, spec.n_outputs);
    if (!kept || !may_rewrite(s, w->node))
        return kept ? PLAIT_DECLINED : PLAIT_FAILED;
    if (spec.n_outputs > 0) {
        PLAIT_TRY(rewired_spec(w, &spec));
        PLAIT_TRY(create(op, &spec, kept));
    }
    for (int32_t i = 0; i < w->n_outputs; i++)
        if (!w->drops_output[i])
            w->results[i] = *kept++;
    return finish(s, w->node, w->results);
}

/* A value that a Loop's body gives back as it came is the same in every iteration. */
plait_status unchanged_carry(simplifier *s, plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_graph *body = plait_attr_graph(node, "body");
    rewiring w;
    PLAIT_TRY(start_rewiring(&arena, node, &w));
    bool any = false;
    for (int32_t i = LOOP_INPUTS; i < w.n_inputs && w.fates[i] == OWN; i++) {
        int32_t output = i - LOOP_INPUTS;
        const plait_value *result = host->graph_output(body, LOOP_RESULTS + output);
        for (const plait_node *copy; (copy = plait_made_by(result, "Identity"));)
            result = host->node_input(copy, 0);
        if (result != host->graph_input(body, i))
            continue;
        w.fates[i] = CAPTURED;
        w.results[output] = host->node_input(node, i);
        any = w.drops_output[output] = true;
    }
    return any ? rewire(s, &w) : PLAIT_DECLINED;
}

static bool is_needed(const rewiring *w, int32_t capture) {
    bool is_used = false;
    PLAIT_EACH_GRAPH (graph, w->node)
        is_used |= plait_is_used(inside(w, graph, capture));
    return is_used && !plait_is_constant(host->node_input(w->node, capture));
}

/* A capture that is a constant, or that no graph reads, need not be passed in. Nor need an If or a
 * Loop give an output that nothing reads, unless it is carried. */
plait_status needless_ports(simplifier *s, plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    rewiring w;
    PLAIT_TRY(start_rewiring(&arena, node, &w));
    bool any = false;
    for (int32_t i = 0; i < w.n_inputs; i++)
        if (w.fates[i] == CAPTURED && !is_needed(&w, i)) {
            w.fates[i] = DROPPED;
            any = true;
        }
    int32_t n_own = w.n_inputs - host->node_capture_count(node);
    int32_t first = plait_is_op(node, "If")     ? 0
                    : plait_is_op(node, "Loop") ? n_own - LOOP_INPUTS
                                                : w.n_outputs;
    for (int32_t i = first; i < w.n_outputs; i++)
        any |= w.drops_output[i] = !plait_is_used(host->node_output(node, i));
    return any ? rewire(s, &w) : PLAIT_DECLINED;
}

/* A body's input has no rank, though the node's has come to have one. Rebuilding the node finds
 * it, unless the loop changes it, so a node that this pass has built is left alone. */
plait_status known_ranks(simplifier *s, plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    rewiring w;
    PLAIT_TRY(start_rewiring(&arena, node, &w));
    bool any = false;
    for (int32_t i = 0; i < w.n_inputs && w.fates[i] == OWN; i++)
        any |= rank_of(host->node_input(node, i)) >= 0 &&
               rank_of(inside(&w, plait_attr_graph(node, "body"), i)) < 0;
    return any && host->node_index(node) < s->n_old_nodes ? rewire(s, &w) : PLAIT_DECLINED;
}
