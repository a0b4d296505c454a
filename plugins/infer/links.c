#include "plugins/infer/links.h"

#include <string.h>

#include "sdk/op/gradient.h"
#include "sdk/op/shape.h"

static plait_status add_nodes(plait_arena *arena, plait_graph *graph, plait_map *by_id) {
    PLAIT_EACH_NODE (node, graph) {
        void **slot =
            plait_map_slot(arena, by_id, &(int64_t){host->node_id(node)}, sizeof(int64_t));
        if (!slot)
            return PLAIT_FAILED;
        *slot = node;
        if (host->node_body(node))
            PLAIT_TRY(add_nodes(arena, host->node_body(node), by_id));
    }
    return PLAIT_OK;
}

plait_status index_nodes(plait_arena *arena, plait_graph *graph, plait_map *by_id) {
    return plait_graph_trains(graph) ? add_nodes(arena, graph, by_id) : PLAIT_OK;
}

/* The forward input whose gradient output 0 is, or -1. */
static int64_t first_input(const plait_node *backward, const plait_node *forward) {
    const char *name = host->node_op(backward)->name, *stem = host->node_op(forward)->name;
    if (plait_is_op(backward, "plait.InputGradient"))
        return plait_attr_int(backward, "input");
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && strcmp(name + length, "Gradient") == 0 ? 0 : -1;
}

static plait_status take_type(const plait_node *backward, int32_t output, const plait_node *forward,
                              int32_t input) {
    const plait_type *own = plait_output_type(backward, output);
    const plait_type *given = plait_input_type(forward, input);
    if (!given)
        return PLAIT_UNCHANGED;
    if (plait_shapes_differ(own, given) ||
        (own->dtype && given->dtype && own->dtype != given->dtype))
        return PLAIT_FAIL("%s gives %s as the gradient of input %d of %s, which is %s",
                          plait_node_text(backward).text, plait_type_text(own).text, input,
                          plait_node_text(forward).text, plait_type_text(given).text);
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.dtype = given->dtype;
    plait_copy_shape(&type, given);
    return host->value_refine(host->node_output(backward, output), &type);
}

plait_status follow_link(const plait_map *by_id, const plait_node *node) {
    if (host->node_phase(node) != PLAIT_BACKWARD)
        return PLAIT_UNCHANGED;
    const plait_node *forward =
        plait_map_get(by_id, &(int64_t){host->node_forward_id(node)}, sizeof(int64_t));
    int64_t first = forward ? first_input(node, forward) : -1;
    if (first < 0 || first >= host->node_input_count(forward))
        return PLAIT_UNCHANGED;
    plait_status result = PLAIT_UNCHANGED;
    for (int32_t i = 0; i < host->node_output_count(node); i++) {
        plait_status status = take_type(node, i, forward, (int32_t)first + i);
        PLAIT_TRY(status);
        result = PLAIT_MIN(result, status);
    }
    return result;
}
