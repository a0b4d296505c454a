/* The verifier, run after the reader and after each pass that edits. Each edit checks itself; this
 * catches what only shows in the whole: cycles, and uses of values that are gone. */
#include "kernel/graph/graph.h"

static plait_status check_defined(const plait_graph *graph, const plait_value *value) {
    bool computed = value->producer && !value->producer->removed &&
                    value->producer->outputs[value->position] == value;
    if (value->graph != graph || !(computed || value->is_input || value->weight))
        return PLAIT_FAIL("'%s' is used, but nothing in the graph defines it", value->name);
    return PLAIT_OK;
}

static plait_status verify_node(const plait_node *node) {
    for (int32_t i = 0; i < node->n_inputs; i++) {
        operand input = node->inputs[i];
        if (!input.value)
            continue;
        PLAIT_TRY(check_defined(node->graph, input.value));
        if (input.use >= input.value->uses.count || input.value->uses.at[input.use].node != node)
            return PLAIT_FAIL("the users of '%s' do not list it", input.value->name);
    }
    EACH_NESTED(nested, node) {
        if (nested->owner != node)
            return PLAIT_FAIL("its graph belongs to another node");
        PLAIT_TRY(graph_verify(nested));
    }
    return PLAIT_OK;
}

plait_status graph_verify(plait_graph *graph) {
    PLAIT_TRY(graph_sort(graph));
    for (const plait_node *node = graph->first; node; node = node->next)
        if (verify_node(node) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s", node_text(node).text);
    for (int32_t i = 0; i < graph->outputs.count; i++)
        PLAIT_TRY(check_defined(graph, graph->outputs.at[i].value));
    return PLAIT_OK;
}
