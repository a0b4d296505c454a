/* The processes that train one model together. A plugin offers this, and with it the operator
 * plait.AllReduce, whose output is the sum of its input over all ranks.
 *
 * Every rank must make the same reductions in the same order, here and in graphs, so one thread at
 * a time may make them. A reduction fails, and does not hang, if another rank has made a different
 * one or has exited. */
#ifndef PLAIT_EXT_RANKS_H
#define PLAIT_EXT_RANKS_H

#include "../base.h"

#define PLAIT_EXT_RANKS "plait.ranks/1"

typedef struct plait_ranks {
    uint32_t size;
    /* Meets the others, once for the process. One that no launcher started is rank 0 of 1. */
    plait_status (*join)(int32_t *rank, int32_t *count);
    /* Replaces each number with its sum over all ranks. */
    plait_status (*sum)(double *numbers, int64_t count);
} plait_ranks;

#endif
