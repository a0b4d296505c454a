/* A fuser's pass: it expands what can then be fused, and gathers nodes into groups. */
#ifndef PLAIT_SDK_CHOOSE_H
#define PLAIT_SDK_CHOOSE_H

#include "sdk/fuse/roles.h"

typedef struct plait_fusion {
    const plait_fusion_rules *rules;
    const char *provider;
    const plait_attr *attrs; /* for each group, or NULL */
    int64_t max_nodes;
    bool fuses_rows;
    /* Also expands operators that change the shape, as a fuser must whose device has no kernels. */
    bool expands_all;
} plait_fusion;

/* Gives OK, UNCHANGED or FAILED. */
plait_status plait_fuse_graph(const plait_fusion *fusion, plait_graph *graph);
/* Its first step. */
plait_status plait_expand_for_fusion(const plait_fusion *how, plait_graph *graph);

#endif
