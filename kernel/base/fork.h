/* Making fork safe. A child has only the thread that forked, so a lock that another held would stay
 * locked, over something half changed. Whatever takes a lock, in the host or in a plugin, therefore
 * holds fork off: loading, compiling, preparing and writing parameters. A run does not, since it
 * may never end. */
#ifndef KERNEL_FORK_H
#define KERNEL_FORK_H

#include <stdint.h>

/* These nest. Between them nothing may wait for the program, which may be in fork. */
void fork_hold(void);
void fork_allow(void);

static inline void fork_allow_at_end(const int *scope) {
    fork_allow();
}

/* For the rest of the scope. */
#define HOLD_FORK __attribute__((cleanup(fork_allow_at_end))) const int held = (fork_hold(), 0)

/* How many forks lie between the first process and this one. */
int32_t fork_generation(void);

/* For after a library is loaded. The newest handlers run first, and one of the library's must not
 * take a lock that is needed by a thread which the host's handler then waits for. */
void fork_watch_first(void);

#endif
