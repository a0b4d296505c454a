/* What one primitive computes: a node, and the pointwise nodes after it that become post-ops. */
#ifndef PLAIT_MKLDNN_CHAIN_H
#define PLAIT_MKLDNN_CHAIN_H

#include <plait/ext/property.h>

#include "plugins/mkldnn/operator.h"

typedef struct dnn_chain {
    const dnn_operator *op;
    const plait_node *head;
    const plait_value *bias;   /* may be NULL */
    const plait_value *addend; /* may be NULL; it broadcasts to the result */
    const plait_value *result;
    dnn_post_ops post_ops;
} dnn_chain;

/* Reads a single node, or a group's body. Returns whether oneDNN can compute all of it. */
bool dnn_chain_of(const plait_node *node, dnn_chain *chain);
/* As its operator's `pose`, with the direction and the post-ops. */
void dnn_chain_pose(const dnn_chain *chain, const plait_tensor *source, const plait_tensor *weights,
                    dnn_problem *problem);

/* Gathers chains into groups. */
extern const plait_property dnn_property;

#endif
