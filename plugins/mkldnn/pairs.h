/* Pairs of a forward and a backward primitive with something to pass between them. That is a value
 * of the graph, so they are operators of their own, in the domain `mkldnn`:
 *
 *     y, workspace      = MaxPool(x)
 *     dx                = MaxPoolGradient(dy, x, y, workspace)
 *     y, mean, variance = LayerNormalization(x, scale, bias)
 *     dx, dscale, dbias = LayerNormalizationGradient(dy, x, scale, mean, variance)
 *
 * Each expands into ordinary nodes where oneDNN does not run it. */
#ifndef PLAIT_MKLDNN_PAIRS_H
#define PLAIT_MKLDNN_PAIRS_H

#include "sdk/base/attr.h"

extern const plait_op dnn_paired_ops[];

/* The pass. After `grad`, it pairs the maximum pools that no group has taken. Before, it marks the
 * layer norms, whose gradient would otherwise be spelt out in small nodes. */
plait_status dnn_pair_nodes(const plait_pass_call *call);

/* The node's operator, or the ordinary one that a pool or a forward node above stands for. */
const plait_op *dnn_standard_op(const plait_node *node);

/* Whether a byte can number the taps of such a window. */
bool dnn_fits_workspace(plait_ints kernel);

#endif
