/* Copying nodes and graphs. A copy shares names and attributes with the original, which therefore
 * must outlive it; only nested graphs are copied in turn. */
#include "kernel/graph/graph.h"

static plait_status copy_contents(plait_graph *to, plait_graph *from);

/* A weight has no node to be copied with, so it gets its image when it is first needed. */
static plait_value *image_in(plait_graph *graph, plait_value *value) {
    if (value->weight && !(value->image && value->image->graph == graph))
        value->image = graph_share_weight(graph, value);
    return value->image;
}

/* The originals may outlive their images. */
static void forget_images(const plait_graph *graph) {
    const graph_family *family = graph->family;
    for (int32_t i = 0; i < family->holders.count; i++)
        family->holders.at[i]->image = NULL;
}

static plait_status copy_nested(plait_node *copy) {
    int32_t count = 0;
    bool any = false;
    PLAIT_EACH_ROW (plait_attr, attr, copy->attrs) {
        any |= attr_graph(attr) != NULL;
        count++;
    }
    if (!any)
        return PLAIT_OK;
    plait_attr *attrs =
        plait_arena_copy(graph_arena(copy->graph), copy->attrs, count + 1, sizeof *attrs);
    if (!(copy->attrs = attrs))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++) {
        plait_graph *original = attr_graph(&attrs[i]);
        if (!original)
            continue;
        plait_graph *nested = graph_create(copy->graph);
        if (!(attrs[i].data = nested))
            return PLAIT_FAILED;
        nested->owner = copy;
        PLAIT_TRY(copy_contents(nested, original));
    }
    return PLAIT_OK;
}

plait_node *node_copy(plait_graph *graph, const plait_node *node, plait_node *anchor) {
    PLAIT_SCOPED_ARENA(arena);
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, node->n_inputs);
    if (!inputs)
        return NULL;
    for (int32_t i = 0; i < node->n_inputs; i++)
        if (node->inputs[i].value && !(inputs[i] = image_in(graph, node->inputs[i].value)))
            return NULL;
    plait_node *copy = node_allocate(graph, node->op, inputs, node->n_inputs, node->n_outputs);
    if (!copy)
        return NULL;
    copy->name = node->name;
    copy->attrs = node->attrs;
    copy->sources = node->sources;
    copy->n_captures = node->n_captures;
    copy->phase = node->phase;
    copy->id = node->id;
    copy->stream = node->stream;
    copy->forward_id = node->forward_id;
    for (int32_t i = 0; i < node->n_outputs; i++) {
        copy->outputs[i]->name = node->outputs[i]->name;
        copy->outputs[i]->type = node->outputs[i]->type;
        node->outputs[i]->image = copy->outputs[i];
    }
    node_link(copy, anchor);
    return copy_nested(copy) == PLAIT_OK ? copy : NULL;
}

static plait_status copy_contents(plait_graph *to, plait_graph *from) {
    PLAIT_TRY(graph_sort(from));
    for (int32_t i = 0; i < from->inputs.count; i++) {
        plait_value *input = from->inputs.at[i];
        if (!(input->image = graph_add_input(to, input->name, &input->type)))
            return PLAIT_FAILED;
        if (input->weight)
            PLAIT_TRY(value_hold(input->image, input->weight));
    }
    for (const plait_node *node = from->first; node; node = node->next)
        if (!node_copy(to, node, NULL))
            return PLAIT_FAILED;
    for (int32_t i = 0; i < from->outputs.count; i++) {
        graph_result result = from->outputs.at[i];
        plait_value *image = image_in(to, result.value);
        PLAIT_TRY(result.updates ? graph_add_update(to, image_in(to, result.updates), image)
                                 : graph_add_output(to, result.name, image, result.declared));
    }
    return PLAIT_OK;
}

/* Of an input of a loop's body, which no shape rule will give a type again. */
static void forget_symbols(plait_value *input) {
    for (int32_t axis = 0; axis < input->type.rank; axis++)
        if (!plait_dim_is_number(input->type.dims[axis]))
            input->type.dims[axis] = PLAIT_DIM_UNKNOWN;
    type_name_unknowns(input->graph, &input->type);
}

void graph_forget_types(plait_graph *graph) {
    for (plait_node *node = graph->first; node; node = node->next) {
        for (int32_t i = 0; i < node->n_outputs; i++)
            node->outputs[i]->type = PLAIT_UNKNOWN_TYPE;
        EACH_NESTED(nested, node) {
            for (int32_t i = 0; i < nested->inputs.count; i++)
                if (i < nested->inputs.count - node->n_captures)
                    forget_symbols(nested->inputs.at[i]);
                else if (!nested->inputs.at[i]->weight)
                    nested->inputs.at[i]->type = PLAIT_UNKNOWN_TYPE;
            graph_forget_types(nested);
        }
    }
}

plait_graph *graph_copy_root(plait_graph *root, bool forget_types) {
    plait_graph *copy = graph_create_root(root->family->module);
    bool copied = copy &&
                  symbols_copy(&copy->family->symbols, &root->family->symbols) == PLAIT_OK &&
                  copy_contents(copy, root) == PLAIT_OK;
    forget_images(root);
    if (!copied) {
        graph_destroy(copy);
        return NULL;
    }
    copy->family->last_node_id = root->family->last_node_id;
    if (forget_types)
        graph_forget_types(copy);
    return copy;
}
