/* Cutting a graph into groups, as a property chooses them. For sets of nodes that a pass has
 * matched by itself, see cuts.h. */
#ifndef PLAIT_SDK_GROUP_H
#define PLAIT_SDK_GROUP_H

#include <plait/ext/property.h>

#include "sdk/group/cuts.h"

/* Starts a subgraph wherever the property likes, grows it breadth first, and filters it. Then, if
 * host->may_rewrite(first node, provider) agrees, the property replaces it, or else it becomes a
 * group for `provider`. `state` reaches the property as `plugin`. Gives OK, UNCHANGED or FAILED.
 *
 *   - Groups, and the nodes that `replace` makes, are never offered.
 *   - A neighbour is offered once along each edge, so one that is overruled may yet join.
 *   - If what the filter keeps has a cycle, the nodes that close it go, and it is asked again.
 *   - What `replace` builds may depend only on what the subgraph depended on.
 *   - An inference-only property does nothing to a graph that has backward nodes. */
plait_status plait_group_by_property(plait_graph *graph, const plait_property *property,
                                     void *state, const char *provider);

#endif
