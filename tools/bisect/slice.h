/* Cutting a run of nodes out of a model, as a model of its own. What the nodes read from before the
 * cut comes from the reference's run of the whole. */
#ifndef PLAIT_TOOLS_BISECT_SLICE_H
#define PLAIT_TOOLS_BISECT_SLICE_H

#include "tools/bisect/trial.h"

typedef struct plait_slicer plait_slicer;

/* Runs the subject's forward nodes and keeps every value. Gradients are taken by the values that
 * `variables` names, if any. NULL on failure. */
plait_slicer *plait_slicer_create(const plait_subject *subject, const plait_config *reference,
                                  const plait_words *variables);
void plait_slicer_free(plait_slicer *slicer);

int32_t plait_slicer_node_count(const plait_slicer *slicer);
/* The place of the first node of that name, or -1. */
int32_t plait_slicer_find_node(const plait_slicer *slicer, const char *name);

/* The nodes from `first` up to, but without, `end`. */
typedef struct plait_cut {
    int32_t first, end;
    /* The only output; or NULL for all that later nodes read. Nodes that no output needs are left
     * out. With gradients there is always one output: that of the last node that has any. */
    const plait_value *result;
} plait_cut;

typedef struct plait_slice {
    plait_subject subject;                    /* without `wanted` */
    PLAIT_ARRAY(const plait_value *) outputs; /* as values of the whole model */
    plait_named_tensors inputs;
    int32_t n_nodes;
} plait_slice;

/* Declines a cut that has no output, or goes through a value that a .npz file cannot hold. */
plait_status plait_slice_make(plait_arena *arena, const plait_slicer *slicer, plait_cut cut,
                              plait_slice *slice);

#endif
