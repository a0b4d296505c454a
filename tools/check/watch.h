/* Following a compilation: what the plugin takes, and whether its pass keeps to its word. */
#ifndef PLAIT_TOOLS_CHECK_WATCH_H
#define PLAIT_TOOLS_CHECK_WATCH_H

#include <pthread.h>

#include "tools/check/case.h"
#include "tools/check/subject.h"

typedef struct plait_watch {
    const plait_tested_plugin *subject;
    const plait_case *test;
    plait_ruling *ruling;
    pthread_mutex_t lock; /* any caller may be the one that compiles */

    bool in_pass; /* the subject's is running, and began with a graph as follows */
    uint64_t nodes_before, types_before;
    bool was_typed, was_training;
} plait_watch;

/* For plait_config.on_event, with the watch as `user`. */
bool plait_watch_event(void *watch, const plait_event *event);

#endif
