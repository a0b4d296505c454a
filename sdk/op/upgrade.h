/* Rewriting a node of an older opset. Nothing has checked it yet, so anything may be missing. */
#ifndef PLAIT_SDK_UPGRADE_H
#define PLAIT_SDK_UPGRADE_H

#include "sdk/op/op.h"

enum { DRAFT_INPUTS = 8, DRAFT_ATTRS = 16 };

/* A node that is being rewritten. Once it is finished, the host checks what is left of it. */
typedef struct {
    plait_builder builder;
    plait_node_spec spec;
    plait_value *inputs[DRAFT_INPUTS];
    plait_attr attrs[DRAFT_ATTRS];
    int32_t n_attrs;
} draft;

/* Declines a node that lacks its first input or is too large to be valid. */
plait_status draft_start(draft *d, plait_graph *graph, const plait_node_spec *old);
/* Removes the attribute if it has that kind, and gives it; or else gives one whose size is 0. */
plait_attr draft_take(draft *d, const char *name, int32_t kind);
void draft_set_attr(draft *d, plait_attr attr);
void draft_set_input(draft *d, int32_t index, plait_value *value);
/* Turns an attribute of kind INTS, if it is there, into a constant input. */
void draft_move_ints(draft *d, const char *name, int32_t index);
plait_status draft_finish(draft *d, plait_value **results);

/* Defines the upgrade of the opsets before `since`. The block that follows has the draft `d`. */
#define UPGRADE(name, since)                                                                       \
    static plait_status name##_draft(draft *d, plait_value **results);                             \
    static plait_status name(plait_graph *graph, const plait_node_spec *old, int32_t opset,        \
                             plait_value **results) {                                              \
        draft d;                                                                                   \
        PLAIT_TRY(opset < (since) ? draft_start(&d, graph, old) : PLAIT_DECLINED);                 \
        return name##_draft(&d, results);                                                          \
    }                                                                                              \
    static plait_status name##_draft(draft *d, plait_value **results)

#endif
