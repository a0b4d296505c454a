/* Which nodes a fused group can hold. A pass asks before it makes one, and a provider asks again.
 */
#ifndef PLAIT_SDK_ROLES_H
#define PLAIT_SDK_ROLES_H

#include "sdk/base/graph.h"
#include "sdk/loop/loop.h"

/* What a fuser's kernels can do. */
typedef struct plait_fusion_rules {
    int32_t device;
    int32_t most_inputs;   /* of a node; and of a group, if operands are limited */
    int32_t most_operands; /* of a loop, read and written; 0 for no limit */
    bool folds_any_dtype;  /* not only those that fold as f32 */
    bool knows_idioms;     /* those of loop.h */
} plait_fusion_rules;

typedef enum {
    PLAIT_ROLE_NONE,
    PLAIT_ROLE_POINTWISE,
    PLAIT_ROLE_VIEW,
    PLAIT_ROLE_FOLD,
    PLAIT_ROLE_CONCAT
} plait_role;

enum { PLAIT_MOST_VIEW_INPUTS = 8 };

plait_role plait_role_of(const plait_fusion_rules *rules, const plait_node *node);
/* Whether the host works the node out while it sizes the graph. */
bool plait_is_shape_arithmetic(const plait_node *node);
/* Whether no pass has meant the node for another device. */
bool plait_may_fuse(const plait_fusion_rules *rules, const plait_node *node);

/* What all the folds of a group have in common. */
typedef struct plait_folding {
    const plait_value *domain; /* a value of the shape that they fold; NULL if there are none */
    uint32_t axes;
} plait_folding;

plait_folding plait_folding_of(const plait_node *fold);
/* Whether a node of this role can share a loop with such folds. */
bool plait_lines_up(const plait_folding *folds, const plait_node *node, plait_role role);

#endif
