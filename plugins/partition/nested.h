/* The provider for the default property's groups: it runs a body as a plan of its own. */
#ifndef PLAIT_PARTITION_NESTED_H
#define PLAIT_PARTITION_NESTED_H

#include "sdk/base/plugin.h"

extern const plait_provider nested_provider;

/* Whether a body may hold the node: all that crosses must be a dense tensor in the CPU's memory. */
bool nested_can_run(const plait_node *node);

#endif
