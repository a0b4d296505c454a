#include "tools/pass_log.h"

#include <stdio.h>

#include "sdk/base/graph.h"

static int32_t count_nodes(plait_graph *graph) {
    int32_t count = 0;
    PLAIT_EACH_NODE (node, graph)
        count++;
    return count;
}

/* A plan pass begins too, but leaves no graph, so its entry is never counted. */
bool plait_log_pass(void *log, const plait_event *event) {
    plait_pass_log *passes = log;
    if (passes->count == PLAIT_MOST_LOGGED_PASSES)
        return true;
    plait_pass_entry *entry = &passes->at[passes->count];
    if (event->kind == PLAIT_EVENT_PASS_BEGINS) {
        *entry = (plait_pass_entry){.nodes_before = count_nodes(event->graph)};
        snprintf(entry->name, sizeof entry->name, "%s", event->name);
    } else if (event->kind == PLAIT_EVENT_REWRITE) {
        entry->rewrites++;
    } else if (event->kind == PLAIT_EVENT_PASS) {
        entry->seconds = event->seconds;
        entry->nodes_after = count_nodes(event->graph);
        passes->count++;
    }
    return true;
}

json_t *plait_pass_log_json(const plait_pass_log *log) {
    json_t *list = json_array();
    for (const plait_pass_entry *pass = log->at; pass < log->at + log->count; pass++)
        list = plait_json_append(
            list, json_pack("{so sf si si si}", "name", plait_json_text(pass->name), "ms",
                            pass->seconds * 1e3, "rewrites", pass->rewrites, "nodes_before",
                            pass->nodes_before, "nodes_after", pass->nodes_after));
    return list;
}
