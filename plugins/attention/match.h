/* Attention, as it stands in a graph: a product, pointwise nodes, a softmax along the last axis,
 * pointwise nodes, and a second product. Reshapes of the batch axes may come anywhere. */
#ifndef PLAIT_ATTENTION_MATCH_H
#define PLAIT_ATTENTION_MATCH_H

#include "sdk/base/graph.h"

enum { MOST_NODES = 48 };

/* Where a product's operand comes from, once scales, swaps and reshapes are seen through. */
typedef struct source {
    plait_value *value;
    const plait_value *operand; /* what the product reads */
    bool transposed;            /* in its last two axes */
    float scale;
    plait_node *scaling;   /* the node that applies it, or NULL, */
    plait_value *unscaled; /* and what to */
} source;

/* The nodes that lead from `start` to `end`. None of their values is used elsewhere. */
typedef struct stretch {
    plait_value *start, *end;
    int32_t first, count; /* among the match's nodes */
    bool reshapes;
} stretch;

typedef struct match {
    source queries, keys, values;
    const plait_value *product;
    float scale;        /* of the product, before the scores start */
    stretch scores;     /* ends in the softmax */
    stretch weights;    /* starts from it */
    bool keeps_numbers; /* the weights are the softmax's results, wherever those are not NaN */
    const plait_value *mixed; /* the second product */

    plait_node *nodes[MOST_NODES];
    int32_t count;
} match;

/* Whether attention starts with this node as its first product. */
bool match_attention(plait_node *node, match *m);

#endif
