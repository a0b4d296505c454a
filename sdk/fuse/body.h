/* A group's body, or a lone node, as loops; and where their operands lie at today's sizes. */
#ifndef PLAIT_SDK_BODY_H
#define PLAIT_SDK_BODY_H

#include "sdk/fuse/roles.h"

/* Where one of a loop's operands lies. */
typedef struct plait_site {
    int32_t port;             /* the node's input or output */
    const plait_node *concat; /* if the operand is only a part of that output: its maker, */
    int32_t piece;            /* and which of that node's inputs */
} plait_site;

/* Results that have one shape, and all that they need. */
typedef struct plait_fused_loop {
    plait_loop loop;
    plait_site *sites; /* for each operand */
    const plait_value *domain;
} plait_fused_loop;

typedef struct plait_fused {
    plait_node *node;
    plait_folding folds;
    PLAIT_ARRAY(plait_fused_loop) loops;
} plait_fused;

/* ---- body.c: compiling */

/* Declines a node that the rules do not allow. The result lives in the arena. */
plait_status plait_fused_build(plait_arena *arena, const plait_fusion_rules *rules,
                               plait_node *node, plait_fused *fused);
/* Any strides, any request, and in place where that is safe. */
void plait_fused_describe_ports(const plait_fused *fused, plait_claim *claim);

/* ---- layout.c: preparing */

typedef struct plait_layout {
    /* The caller's, with room for each operand. Both count elements, and strides span the domain.
     */
    int64_t (*strides)[PLAIT_MAX_RANK];
    int64_t *offsets;

    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
    int32_t main; /* the first read that is broadcast along no axis; or else the first result */
} plait_layout;

/* Finds the domain and what the loop reads, and settles the layout of the outputs that start in it.
 */
plait_status plait_lay_out_reads(const plait_prepare *call, const plait_fused_loop *fused,
                                 plait_layout *layout);
/* Finds its results, once the reads of this loop and of those before it are laid out. */
void plait_lay_out_results(const plait_prepare *call, const plait_fused_loop *fused,
                           uint32_t folded, plait_layout *layout);

#endif
