/* The nodes that sum a gradient's contributions. A pass should take one only together with the
 * maker of its second input: the host can turn what is left into add requests, and a group that
 * held a whole chain of them would keep every contribution in memory until the last. */
#ifndef PLAIT_SDK_SUMS_H
#define PLAIT_SDK_SUMS_H

#include "sdk/base/graph.h"

enum { PLAIT_SUM_SO_FAR, PLAIT_CONTRIBUTION };

static inline bool plait_is_running_sum(const plait_node *node) {
    return plait_is_op(node, "Add") && host->node_phase(node) == PLAIT_BACKWARD &&
           plait_same_shape(plait_input_type(node, 0), plait_input_type(node, 1));
}

#endif
