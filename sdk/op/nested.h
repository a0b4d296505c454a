/* Copying nested graphs, for rules that inline or differentiate them. */
#ifndef PLAIT_SDK_NESTED_H
#define PLAIT_SDK_NESTED_H

#include "sdk/base/arena.h"
#include "sdk/base/build.h"

/* Walks the graphs among a node's attributes. */
#define PLAIT_EACH_GRAPH(graph, node)                                                              \
    PLAIT_EACH_ROW (plait_attr, attr_, host->node_attrs(node))                                     \
        for (plait_graph * (graph) = attr_->kind == PLAIT_ATTR_GRAPH ? (void *)attr_->data : NULL; \
             (graph); (graph) = NULL)

/* Builds the nodes of `from` anew, with the graphs inside them, reading `inputs` for its inputs.
 * Stores what stands for each of its outputs. */
plait_status plait_build_graph(plait_builder b, plait_graph *from, plait_value *const *inputs,
                               plait_value **results);

/* A node like this one, with copies of its graphs, on other inputs. If there are more inputs than
 * it has, they are further captures, which each graph receives and does not read. */
plait_node *plait_build_like(plait_builder b, const plait_node *node, plait_value *const *inputs,
                             int32_t n_inputs);

#endif
