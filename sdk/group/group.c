#include "sdk/group/group.h"

#include <string.h>

#include "sdk/group/explain.h"

/* These keep the work linear, whatever a property does. A node that has joined so many subgraphs
 * in vain may still start one, but is no longer offered as a neighbour. */
enum { MOST_JOINS = 8, MOST_FILTER_ROUNDS = 4 };

typedef struct grouping {
    plait_selection selection; /* first, so that `contains` finds the rest */
    plait_property property;
    const char *provider;
    plait_cuts *cuts;
    plait_node **members;
    bool *keep;
    uint8_t *joins;               /* by node_index */
    const plait_node **overruled; /* likewise: the member that wanted a node, which did not fit */
} grouping;

typedef bool (*growth_rule)(const plait_selection *selection, const plait_node *member,
                            const plait_node *neighbour);

static bool contains(const plait_selection *selection, const plait_node *node) {
    return plait_cuts_holds(((const grouping *)selection)->cuts, node);
}

static void offer(grouping *g, growth_rule grows, const plait_node *member,
                  plait_nodes neighbours) {
    for (int32_t i = 0; grows && i < neighbours.count; i++) {
        plait_node *node = neighbours.at[i];
        uint8_t *joins = &g->joins[host->node_index(node)];
        if (*joins >= MOST_JOINS || !plait_cuts_is_free(g->cuts, node) ||
            plait_cuts_holds(g->cuts, node) || !grows(&g->selection, member, node))
            continue;
        if (plait_cuts_add(g->cuts, node)) {
            g->members[g->selection.count++] = node;
            ++*joins;
        } else {
            g->overruled[host->node_index(node)] = member;
        }
    }
}

static void explain_outsiders(const grouping *g, const plait_node *member, plait_nodes neighbours) {
    for (int32_t i = 0; i < neighbours.count; i++) {
        const plait_node *node = neighbours.at[i];
        if (host->node_body(node))
            plait_keep_apart(member, node, PLAIT_ALREADY_CLAIMED);
        else if (g->overruled[host->node_index(node)] == member && !plait_cuts_holds(g->cuts, node))
            plait_keep_apart(
                member, node,
                host->node_phase(node) != host->node_phase(member)
                    ? "they are of different phases"
                    : "a path would leave the group and come back, or they lie on two devices");
    }
}

static void grow(grouping *g, plait_node *seed) {
    plait_cuts_open(g->cuts, &seed, 1);
    g->members[0] = seed;
    g->selection.count = 1;
    for (int32_t i = 0; i < g->selection.count; i++) {
        const plait_node *member = g->members[i];
        offer(g, g->property.grows_to_input, member, plait_cuts_producers(g->cuts, member));
        offer(g, g->property.grows_to_output, member, plait_cuts_users(g->cuts, member));
    }
    for (int32_t i = 0; i < g->selection.count; i++) {
        explain_outsiders(g, g->members[i], plait_cuts_producers(g->cuts, g->members[i]));
        explain_outsiders(g, g->members[i], plait_cuts_users(g->cuts, g->members[i]));
    }
}

/* Narrows the selection to the members in `keep`. Returns whether it lost any. */
static bool narrow(grouping *g) {
    int32_t before = g->selection.count;
    g->selection.count = 0;
    for (int32_t i = 0; i < before; i++)
        if (g->keep[i])
            g->members[g->selection.count++] = g->members[i];
    return g->selection.count < before;
}

/* Returns whether a subgraph is left that suits the filter and has no cycle. */
static bool filter(grouping *g) {
    if (!g->property.filter)
        return true;
    for (int32_t round = 0; round < MOST_FILTER_ROUNDS && g->selection.count > 0; round++) {
        memset(g->keep, true, g->selection.count);
        g->property.filter(&g->selection, g->keep);
        if (!narrow(g))
            return true;
        plait_cuts_open(g->cuts, g->members, g->selection.count);
        for (int32_t i = 0; i < g->selection.count; i++)
            g->keep[i] = plait_cuts_holds(g->cuts, g->members[i]);
        if (!narrow(g))
            return g->selection.count > 0;
    }
    return false;
}

static plait_status rewrite(grouping *g) {
    if (!host->may_rewrite(g->members[0], g->provider))
        return PLAIT_DECLINED;
    if (g->property.replace)
        return g->property.replace(&g->selection);
    return host->group_create(g->members, g->selection.count, g->provider, NULL) ? PLAIT_OK
                                                                                 : PLAIT_FAILED;
}

static bool has_backward_nodes(plait_nodes nodes) {
    for (int32_t i = 0; i < nodes.count; i++)
        if (host->node_phase(nodes.at[i]) == PLAIT_BACKWARD)
            return true;
    return false;
}

static plait_status group_all(grouping *g) {
    plait_nodes nodes = plait_cuts_nodes(g->cuts);
    if (g->property.flags & PLAIT_PROPERTY_INFERENCE_ONLY && has_backward_nodes(nodes))
        return PLAIT_UNCHANGED;
    plait_status result = PLAIT_UNCHANGED;
    for (int32_t i = 0; i < nodes.count; i++) {
        plait_node *seed = nodes.at[i];
        if (!plait_cuts_is_free(g->cuts, seed) || !g->property.starts(g->selection.plugin, seed))
            continue;
        grow(g, seed);
        plait_status status = filter(g) ? rewrite(g) : PLAIT_DECLINED;
        if (status == PLAIT_FAILED)
            return status;
        if (status == PLAIT_OK) {
            plait_cuts_close(g->cuts);
            result = PLAIT_OK;
        }
    }
    return result;
}

plait_status plait_group_by_property(plait_graph *graph, const plait_property *property,
                                     void *state, const char *provider) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t limit = host->graph_node_limit(graph);
    grouping g = {.provider = provider,
                  .cuts = plait_cuts_create(&arena, graph),
                  .members = PLAIT_NEW(&arena, plait_node *, limit),
                  .keep = PLAIT_NEW(&arena, bool, limit),
                  .joins = PLAIT_NEW(&arena, uint8_t, limit),
                  .overruled = PLAIT_NEW(&arena, const plait_node *, limit)};
    if (!g.cuts || !g.members || !g.keep || !g.joins || !g.overruled)
        return PLAIT_FAILED;
    g.selection = (plait_selection){
        .size = sizeof g.selection, .plugin = state, .nodes = g.members, .contains = contains};
    memcpy(&g.property, property, PLAIT_MIN(property->size, sizeof g.property));
    if (!g.property.starts)
        return PLAIT_FAIL("the property of %s has no `starts`, or its `size` is not set", provider);
    return group_all(&g);
}
