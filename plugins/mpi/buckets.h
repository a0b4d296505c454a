#ifndef PLAIT_MPI_BUCKETS_H
#define PLAIT_MPI_BUCKETS_H

#include "sdk/base/plugin.h"

/* Gathers AllReduce nodes into buckets of about so many bytes, each right after its last input. */
plait_status make_buckets(plait_graph *graph, int64_t bucket_bytes);

#endif
