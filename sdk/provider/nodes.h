/* What providers ask of the nodes that they take, and of their runs. */
#ifndef PLAIT_SDK_NODES_H
#define PLAIT_SDK_NODES_H

#include "sdk/base/graph.h"

enum { PLAIT_NO_PORT = -1 };

/* Which of the node's inputs a value is or, in a group's body, stands for. PLAIT_NO_PORT for NULL,
 * and for a value that the body computes. */
int32_t plait_port_of(const plait_node *node, const plait_value *value);
/* The node itself or, of a group, the first in its body. That may be NULL. */
plait_node *plait_first_inside(plait_node *node);

/* Whether it is a constant or a parameter, and so can be packed ahead of a run. */
bool plait_is_weight(const plait_value *value);
/* Whether it is a dense tensor of float32, of known rank. */
bool plait_is_dense_float(const plait_type *type);
/* Whether a list such as "strides" is absent, or holds only ones. */
bool plait_attr_is_ones(const plait_node *node, const char *name);

static inline void *plait_worker_scratch(const plait_run *run, int32_t worker) {
    return (char *)run->worker_scratch + worker * run->worker_bytes;
}

#endif
