/* Choosing the order in which nodes run. */
#ifndef MEMORY_SCHEDULE_H
#define MEMORY_SCHEDULE_H

#include <plait/base.h>

/* Reorders the nodes if that shrinks the working set. PLAIT_UNCHANGED if it does not. */
plait_status schedule(plait_graph *graph);

#endif
