/* A property chooses subgraphs. A plugin offers one, and `partition` does the cutting: it keeps
 * groups free of cycles and within one phase and one device, whatever the property answers. */
#ifndef PLAIT_EXT_PROPERTY_H
#define PLAIT_EXT_PROPERTY_H

#include "../base.h"

#define PLAIT_EXT_PROPERTY "plait.property/1"

/* A subgraph that is being chosen. */
typedef struct plait_selection plait_selection;
struct plait_selection {
    uint32_t size;
    void *plugin;             /* what plait_plugin.start made */
    plait_node *const *nodes; /* in the order they joined: the first is where it started */
    int32_t count;
    bool (*contains)(const plait_selection *selection, const plait_node *node);
};

enum { PLAIT_PROPERTY_INFERENCE_ONLY = 1 };

/* Only `starts` is required. All are called on the pass's thread, and only `replace` may edit. */
typedef struct plait_property {
    uint32_t size;
    uint32_t flags;
    /* Asked of each node that no subgraph has taken, in the graph's order. */
    bool (*starts)(void *plugin, const plait_node *node);
    /* Whether a neighbour of `member` should join. A yes may still be overruled. */
    bool (*grows_to_input)(const plait_selection *selection, const plait_node *member,
                           const plait_node *producer);
    bool (*grows_to_output)(const plait_selection *selection, const plait_node *member,
                            const plait_node *user);
    /* The last word: clears keep[i] for each of the nodes that should stay outside after all. */
    void (*filter)(const plait_selection *selection, bool *keep);
    /* Puts something in the subgraph's place, or declines. Without it, the nodes become a group
     * that goes to the plugin's own provider. */
    plait_status (*replace)(const plait_selection *selection);
} plait_property;

#endif
