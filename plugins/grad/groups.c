/* A group is differentiated by opening it, so that its nodes are like any others, and closing it
 * again once the backward nodes are there to show which of its inner values they need. */
#include <string.h>

#include "plugins/grad/grad.h"

plait_status list_new_nodes(plait_arena *arena, const plait_node *node, int32_t first_new,
                            node_list *nodes) {
    const plait_node *first = node;
    while (host->node_prev(first) && host->node_index(host->node_prev(first)) >= first_new)
        first = host->node_prev(first);
    for (; first != node && first != host->node_next(node); first = host->node_next(first))
        PLAIT_TRY(PLAIT_PUSH(arena, *nodes, (plait_node *)first));
    return PLAIT_OK;
}

plait_status group_open(plait_arena *arena, plait_node *group, open_group *opened,
                        plait_value **results) {
    int32_t n_outputs = host->node_output_count(group);
    struct use {
        const plait_node *user;
        int32_t position;
    } *uses = PLAIT_NEW(arena, struct use, n_outputs);
    if (!uses)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_outputs; i++)
        if (host->value_use_count(host->node_output(group, i)) > 0)
            uses[i].user = host->value_user(host->node_output(group, i), 0, &uses[i].position);

    int32_t first_new = host->graph_node_limit(host->node_graph(group));
    *opened = (open_group){.attrs = host->node_attrs(group)};
    PLAIT_TRY(host->group_inline(group));
    for (int32_t i = 0; i < n_outputs; i++)
        results[i] = uses[i].user ? host->node_input(uses[i].user, uses[i].position) : NULL;
    return list_new_nodes(arena, group, first_new, &opened->members);
}

plait_status group_close(plait_arena *arena, const open_group *opened) {
    for (int32_t i = 0; i < opened->members.count; i++)
        if (!host->node_graph(opened->members.at[i]))
            return PLAIT_UNCHANGED;
    if (opened->members.count == 0)
        return PLAIT_UNCHANGED;
    PLAIT_ARRAY(plait_attr) own = {0};
    PLAIT_EACH_ROW (plait_attr, attr, opened->attrs)
        if (strcmp(attr->name, "provider") != 0 && strcmp(attr->name, "body") != 0)
            PLAIT_TRY(PLAIT_PUSH(arena, own, *attr));
    PLAIT_TRY(PLAIT_PUSH(arena, own, (plait_attr){0}));
    const char *provider = plait_attr_find(opened->attrs, "provider")->data;
    return host->group_create(opened->members.at, opened->members.count, provider, own.at)
               ? PLAIT_OK
               : PLAIT_FAILED;
}
