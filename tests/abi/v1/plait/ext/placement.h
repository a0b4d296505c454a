/* What `place` asks of a provider whose kernels run on a device. It records its decisions in the
 * types of the nodes' outputs, as `device`; a provider leaves alone a node that is meant for the
 * CPU. */
#ifndef PLAIT_EXT_PLACEMENT_H
#define PLAIT_EXT_PLACEMENT_H

#include "../base.h"

#define PLAIT_EXT_PLACEMENT "plait.placement/1"

typedef struct plait_placement {
    uint32_t size;
    /* The device on which the plugin would run the node, alone or in a group, at every size; or
     * PLAIT_DEVICE_UNKNOWN. `plugin` is what plait_plugin.start made. It edits nothing. */
    int32_t (*device_for)(void *plugin, const plait_node *node);
} plait_placement;

#endif
