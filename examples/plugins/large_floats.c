/* A property for the `partition` pass, which chooses by dtype and shape: it gathers the pointwise
 * nodes whose results are float32 and large. It brings no kernel, and hands each subgraph to
 * `partition` itself, which runs it as a nested plan. Name a provider of your own there instead. */
#include <plait/ext/property.h>
#include <string.h>

#include "sdk/base/graph.h"

enum { LARGE = 1024 };

/* A symbolic size counts as what it was in the first inputs. That may steer a choice, as here, but
 * what is chosen must be right for every size. */
static bool is_large_float(void *plugin, const plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    if (!host->node_op(node)->expr || type->dtype != PLAIT_F32 || type->rank < 0)
        return false;
    plait_graph *graph = host->node_graph(node);
    plait_dim count = host->dim_hint(graph, plait_dim_product(graph, type, 0, type->rank));
    return plait_dim_is_number(count) && count >= LARGE;
}

static bool grows(const plait_selection *selection, const plait_node *member,
                  const plait_node *neighbour) {
    return is_large_float(selection->plugin, neighbour);
}

static plait_status replace(const plait_selection *selection) {
    return host->group_create(selection->nodes, selection->count, "partition", NULL) ? PLAIT_OK
                                                                                     : PLAIT_FAILED;
}

static const void *extension(const char *id) {
    static const plait_property property = {sizeof property, .starts = is_large_float,
                                            .grows_to_input = grows, .grows_to_output = grows,
                                            .replace = replace};
    return strcmp(id, PLAIT_EXT_PROPERTY) == 0 ? &property : NULL;
}

PLAIT_PLUGIN(.summary = "Chooses pointwise nodes on large float32 tensors", .extension = extension)
