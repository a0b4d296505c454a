/* What each graph pass did in one compilation, gathered from a model's events. */
#ifndef PLAIT_TOOLS_PASS_LOG_H
#define PLAIT_TOOLS_PASS_LOG_H

#include <plait/plait.h>

#include "sdk/base/plugin.h"
#include "tools/json.h"

enum { PLAIT_MOST_LOGGED_PASSES = 128 };

typedef struct plait_pass_entry {
    char name[64];
    double seconds;
    int32_t rewrites;
    int32_t nodes_before, nodes_after; /* a group is one node */
} plait_pass_entry;

/* Zero is an empty one. It holds no pointers, so a child process can send it as it is. */
typedef struct plait_pass_log {
    int32_t count;
    plait_pass_entry at[PLAIT_MOST_LOGGED_PASSES];
} plait_pass_log;

/* For plait_config.on_event, with the log as `user`, or to be called from there. */
bool plait_log_pass(void *log, const plait_event *event);

/* A list of objects with name, ms, rewrites, nodes_before and nodes_after. */
json_t *plait_pass_log_json(const plait_pass_log *log);

#endif
