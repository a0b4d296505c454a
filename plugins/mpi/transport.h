/* MPI, behind one table in a shared object of its own. One thread makes all the calls. Each returns
 * NULL, or a message that lasts until the next call. */
#ifndef PLAIT_MPI_TRANSPORT_H
#define PLAIT_MPI_TRANSPORT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct transport {
    const char *(*open)(int32_t *rank, int32_t *count);
    /* Replaces each number with its largest over all ranks. It sleeps while it waits for them. */
    const char *(*largest)(int64_t *numbers, int32_t count);
    /* Of floats or doubles. `from` may be `to`. */
    const char *(*sum)(const void *from, void *to, int64_t count, bool doubles);
    void (*close)(void);
} transport;

#define TRANSPORT_SYMBOL "plait_mpi_transport"

#endif
