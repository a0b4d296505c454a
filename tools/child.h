/* Running a function in a child process, so that a plugin can crash or hang there and be reported.
 * The child is a fork: it sees the caller's memory, but none of its threads. */
#ifndef PLAIT_TOOLS_CHILD_H
#define PLAIT_TOOLS_CHILD_H

#include <sys/types.h>

#include "sdk/base/plugin.h"

typedef enum plait_ending {
    PLAIT_CHILD_DONE,
    PLAIT_CHILD_FAILED,  /* its function did */
    PLAIT_CHILD_CRASHED, /* a signal ended it, or it called exit */
    PLAIT_CHILD_HUNG     /* it ran out of time, and was killed */
} plait_ending;

/* Zero is one that has not been started. */
typedef struct plait_child {
    pid_t pid;
    int socket; /* to and from it; its own end closes when it ends */
    struct plait_last_words *last_words;
} plait_child;

typedef plait_status (*plait_child_fn)(void *arg, int socket);

plait_status plait_child_start(plait_child *child, plait_child_fn work, void *arg);
/* Gives it so long to end, and cleans up. For all but DONE, the last error says what happened. */
plait_ending plait_child_finish(plait_child *child, double seconds);

/* For either end. They give false if the other has gone, or is silent for so long, which may be
 * INFINITY. The parent then asks plait_child_finish why. */
bool plait_send(int socket, const void *bytes, size_t length);
bool plait_receive(int socket, void *bytes, size_t length, double seconds);

#endif
