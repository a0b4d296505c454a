/* What a backward node takes from the forward node that it differentiates.
 *
 * The outputs of an operator named <Op>Gradient, whose forward node is an <Op>, have the types of
 * that node's first inputs. That of plait.InputGradient has the type of the input that it names. */
#ifndef PLAIT_INFER_LINKS_H
#define PLAIT_INFER_LINKS_H

#include "sdk/base/map.h"

/* Fills `by_id` with the graph's nodes, those in groups too, if any of them is a backward node. */
plait_status index_nodes(plait_arena *arena, plait_graph *graph, plait_map *by_id);

/* Gives OK, UNCHANGED or FAILED. A node with no link, or whose forward node is gone, is unchanged.
 */
plait_status follow_link(const plait_map *by_id, const plait_node *node);

#endif
