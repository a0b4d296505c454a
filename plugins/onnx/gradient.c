/* ONNX's training domain asks for a gradient by the names of values, which only the reader knows.
 * Such a node becomes a plait.Gradient, which takes the values themselves. */
#include <string.h>

#include "plugins/onnx/reader.h"

static bool is_request(const node_proto *node) {
    return strcmp(node->domain, "ai.onnx.preview.training") == 0 &&
           strcmp(node->op, "Gradient") == 0;
}

static const attr_proto *attr_or_empty(const node_proto *node, const char *name) {
    static const attr_proto empty = {.s = ""};
    const attr_proto *attr = attr_named(node->attrs, name);
    return attr ? attr : &empty;
}

/* ONNX also lets the variables be inner values, and be given other values than their own. */
static bool is_at_inputs(const node_proto *node, const plait_map *inputs) {
    string_list lists[] = {attr_or_empty(node, "xs")->strings, attr_or_empty(node, "zs")->strings};
    int32_t place = 0;
    for (const string_list *names = lists; names < lists + PLAIT_COUNT(lists); names++)
        for (int32_t i = 0; i < names->count; i++, place++)
            if (place == node->inputs.count || !get_named(inputs, names->at[i]) ||
                strcmp(names->at[i], node->inputs.at[place]) != 0)
                return false;
    return place == node->inputs.count;
}

static plait_status convert(plait_arena *arena, const graph_proto *graph, node_proto *node) {
    plait_map given = {0};
    for (int32_t i = 0; i < graph->inputs.count; i++)
        PLAIT_TRY(put_named(arena, &given, graph->inputs.at[i]->name, node));
    for (int32_t i = 0; i < graph->initializers.count; i++)
        PLAIT_TRY(put_named(arena, &given, graph->initializers.at[i]->name, node));
    if (!is_at_inputs(node, &given))
        return PLAIT_FAIL("Gradient node '%s': its inputs must be those that 'xs' and 'zs' name, "
                          "and be inputs or initializers of the model",
                          name_of(node));
    string_list xs = attr_or_empty(node, "xs")->strings;
    node->inputs.count = 0;
    PLAIT_TRY(PLAIT_PUSH(arena, node->inputs, attr_or_empty(node, "y")->s));
    for (int32_t i = 0; i < xs.count; i++)
        PLAIT_TRY(PLAIT_PUSH(arena, node->inputs, xs.at[i]));
    node->domain = "plait";
    node->opset = 1;
    node->attrs.count = 0;
    return PLAIT_OK;
}

plait_status convert_gradients(plait_arena *arena, const graph_proto *graph) {
    enum { MOST_REQUESTS = 64 }; /* each one goes over the graph */
    for (int32_t i = 0, n_requests = 0; i < graph->nodes.count; i++) {
        if (!is_request(graph->nodes.at[i]))
            continue;
        if (++n_requests > MOST_REQUESTS)
            return PLAIT_FAIL("its Gradient nodes are past the limit of %d", MOST_REQUESTS);
        PLAIT_TRY(convert(arena, graph, graph->nodes.at[i]));
    }
    return PLAIT_OK;
}
